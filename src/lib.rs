//! An ahead-of-time compiler for Erlang/OTP 29, as a library.
//!
//! `Build` goes from files, or from IR that another compiler made, to an executable. Each stage is a
//! crate of its own, which is named here and can be used alone.
//!
//! | Feature | Adds |
//! |---|---|
//! | none | Checks, IR, frames and editor queries, with no need of LLVM |
//! | `codegen` | `Build`, `codegen` and `driver` |
//! | `server` | The language server in [`ide`] |
//! | `cli`, the default | Both, and the command |
//!
//! ```
//! use std::path::Path;
//!
//! use erlcast::db::{Database, Db, queries};
//! use erlcast::report::{Format, render};
//!
//! let mut db = Database::new(None, None);
//! let path = Path::new("m.erl");
//! db.set_overlay(path, Some(b"-module(m). -export([f/0]). f() -> X.".as_slice().into()));
//! let found = &queries::diagnostics(&db, db.file(path))[0];
//! assert_eq!(render(&db, found, Format::Short), "m.erl:1:36: error: variable `X` is unbound\n");
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "codegen")]
mod build;
pub mod report;

pub use erlcast_abi as abi;
#[cfg(feature = "codegen")]
pub use erlcast_codegen as codegen;
pub use erlcast_db as db;
#[cfg(feature = "codegen")]
pub use erlcast_driver as driver;
pub use erlcast_frames as frames;
pub use erlcast_framing as framing;
pub use erlcast_ide as ide;
pub use erlcast_ir as ir;
pub use erlcast_lower as lower;
pub use erlcast_opt as opt;
pub use erlcast_project as project;
pub use erlcast_sema as sema;
pub use erlcast_syntax as syntax;
pub use erlcast_target as target;
pub use erlcast_term as term;

#[cfg(feature = "codegen")]
pub use crate::build::{Build, Failure};
