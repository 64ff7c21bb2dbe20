//! The queries of the compiler, and all that touches the outside: files, the installed OTP, the
//! disk cache and the linker. This crate knows nothing of the terminal.
//!
//! A [`Database`] holds the files and memoises the [`queries`] on them, for the command and for an
//! editor alike. With the feature `codegen`, which is on by default and needs LLVM, a `Compiler`
//! drives a database to an executable. A [`Workspace`] fills a database from project folders.
//!
//! ```
//! use std::path::Path;
//!
//! use erlcast_driver::{Database, Db, queries};
//!
//! let mut db = Database::new(None, None);
//! let path = Path::new("shapes.erl");
//! db.set_overlay(path, Some(b"-module(shapes). area( -> 0.".as_slice().into()));
//! assert!(queries::diagnostics(&db, db.file(path))[0].is_error());
//! ```

#[cfg(feature = "codegen")]
mod build;
mod cache;
mod db;
mod embedded;
mod error;
mod keep;
mod otp;
mod private;
pub mod queries;
mod system;
mod vm;
mod workspace;

#[cfg(feature = "codegen")]
pub use build::{
    Compiler, Event, Executable, HEADER, Linker, Phase, Report, Request, Stage, write_output,
};
pub use cache::Cache;
pub use db::{Database, Db, File, Project, Settings};
pub use error::Error;
pub use keep::Keep;
pub use otp::Otp;
pub use workspace::{Application, Goal, Start, Workspace};
