//! The passes of the compiler as memoised queries, and their cache on disk. This crate knows nothing
//! of LLVM, of linking or of the terminal.
//!
//! A [`Database`] holds the files and memoises the [`queries`] on them, for the command and for an
//! editor alike. A [`Workspace`] fills a database from project folders.
//!
//! ```
//! use std::path::Path;
//!
//! use erlcast_db::{Database, Db, queries};
//!
//! let mut db = Database::new(None, None);
//! let path = Path::new("shapes.erl");
//! db.set_overlay(path, Some(b"-module(shapes). area( -> 0.".as_slice().into()));
//! assert!(queries::diagnostics(&db, db.file(path))[0].is_error());
//! ```

#![forbid(unsafe_code)]

mod cache;
mod db;
mod embedded;
mod keep;
pub mod queries;
mod workspace;
mod world;

pub use cache::{Cache, Encoded, Key, Scratch};
pub use db::{Database, Db, File, Project, Settings, Trust};
pub use embedded::FRONT_END;
pub use keep::Keep;
pub use workspace::Workspace;
pub use world::{Replaceable, World};
