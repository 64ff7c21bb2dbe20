//! From a database of queries to an executable: reachability, objects and linking. This crate knows
//! nothing of the terminal.
//!
//! A [`Compiler`] owns a [`Database`](erlcast_db::Database) and the threads that run its queries.
//! It needs LLVM, and carries the runtime that it links into each program.
//!
//! ```
//! use erlcast_codegen::Target;
//! use erlcast_db::{Cache, Database, Settings};
//! use erlcast_driver::{Compiler, Request, Stage};
//! use erlcast_project::Otp;
//!
//! let folder = tempfile::tempdir()?;
//! let source = folder.path().join("shapes.erl");
//! std::fs::write(&source, "-module(shapes). -export([area/1]). area(Side) -> Side * Side.")?;
//!
//! let mut db = Database::new(Some(Otp::find()?), Some(Cache::at(folder.path())?));
//! let mut settings = Settings::default();
//! settings.inputs.push(source);
//! db.configure(settings);
//!
//! // `build` in the place of `emit` gives an executable.
//! let request = Request::new(Target::X86_64Linux);
//! let assembly = Compiler::new(db, 0)?.emit(Stage::Asm, &request, &|_event| {})?;
//! assert!(String::from_utf8(assembly)?.contains("shapes:area/1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod build;
mod embedded;
mod error;

pub use build::{
    Compiler, Event, Executable, HEADER, Linker, Phase, Report, Request, Runtime, Stage,
    write_output,
};
pub use error::Error;
