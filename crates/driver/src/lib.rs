//! From a database of queries to an executable: reachability, objects and linking. This crate knows
//! nothing of the terminal.
//!
//! A [`Compiler`] owns a [`Database`](erlcast_db::Database) and the threads that run its queries.
//! It needs LLVM, and carries the runtime that it links into each program.

#![forbid(unsafe_code)]

mod build;
mod embedded;
mod error;

pub use build::{
    Compiler, Event, Executable, HEADER, Linker, Phase, Report, Request, Stage, write_output,
};
pub use error::Error;
