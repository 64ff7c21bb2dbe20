//! What erlcast compiles: the installed OTP, and rebar3, erlang.mk, Gleam and Mix projects.
//!
//! This crate has a project's own build tool fetch and compile the dependencies and describe the
//! rest, and runs on OTP's own VM the steps of a build that are Erlang programs. It knows nothing of
//! IR or of queries: files come from a [`Host`]. A setting that could change the program, and that
//! it cannot honour for want of the tool, is an error.
//!
//! ```
//! use erlcast_project::{Disk, Goal, Listings, Sources, read};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("shapes.erl"), "-module(shapes).")?;
//! let sources = Sources { inputs: &[folder.path().into()], ..Sources::default() };
//! let goal = Goal::Program { main: None };
//! let contents = read(&Disk::default(), sources, &goal, &mut Listings::default())?;
//! assert_eq!(contents.inputs, [folder.path().join("shapes.erl")]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod application;
mod build_tool;
mod config;
mod contents;
mod description;
mod elixir;
mod entry;
mod error;
mod host;
pub mod launch;
mod layout;
mod object_code;
mod otp;
pub mod private;
mod reader;
mod release;
mod script;
pub mod system;
mod testing;
#[cfg(test)]
mod tests;
mod tools;
mod transform;
mod twins;
mod vm;

pub use application::Application;
pub use contents::{Contents, Goal, Sources, Start, Survey, finish_tests, read, survey};
pub use elixir::{Elixir, elixir_forms};
pub use error::Error;
pub use host::{Disk, Host};
pub use layout::is_project;
pub use object_code::object_code;
pub use otp::Otp;
pub use reader::Listings;
pub use testing::{Framework, TestPlan, Tests};
pub use transform::{Code, Transformation};
pub use twins::{DualModule, NativeFun, add_twins};
pub use vm::Answer;
