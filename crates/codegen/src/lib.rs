//! Machine code for units in frame form, through LLVM.
//!
//! [`compile_unit`] gives one object for each unit, which names everything outside it by symbol.
//! A program also needs [`compile_start`] for `main`, and the [`Data`] of its atoms, exports and
//! line tables. This crate knows nothing of syntax or files, and no LLVM type leaves it.
//!
//! ```
//! use erlcast_codegen::{Options, Output, Target, compile_unit};
//! use erlcast_ir::{BodyBuilder, Callee, Unit};
//! use erlcast_term::Mfa;
//!
//! let mut body = BodyBuilder::function(Mfa::new("m", "ping", 0));
//! body.tail_call(Callee::Function(Mfa::new("m", "pong", 0)), &[]);
//! let target = Target::X86_64Linux;
//! let form = erlcast_framing::frame_form(Unit::from(body.finish()), target.word());
//! let assembly = compile_unit(&form, &Options::new(target), Output::Assembly)?;
//! let assembly = String::from_utf8_lossy(&assembly);
//! assert!(assembly.lines().any(|line| line.starts_with("\tj") && line.contains("m:pong/0")));
//! # Ok::<(), erlcast_codegen::Error>(())
//! ```

mod binaries;
mod body;
mod convention;
mod current;
mod data;
mod debug;
mod descriptor;
mod equality;
mod fun_section;
mod huge;
mod llvm;
mod machine;
mod operators;
mod options;
mod order;
mod program;
mod references;
mod stubs;
mod tables;
#[cfg(test)]
mod tests;
mod unit;

use std::fmt;

pub use current::with_current_name;
pub use debug::{Source, Sources};
pub use erlcast_target::Target;
pub use machine::{llvm_version, set_llvm_flags};
pub use options::{OptLevel, Options, Output, Transfers};
pub use program::{compile_assembly, compile_data, compile_start};
pub use references::{References, references};
pub use tables::{Address, Bytecode, Data, Export, Item, Program, Referent};
pub use unit::{compile_unit, compile_units};

/// Why no code was generated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Error {
    /// The options do not go together, or a function is too large for a frame to describe.
    Unsupported(String),
    /// The input breaks a rule of the IR, or this crate has a bug.
    Internal(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Error::Unsupported(message) | Error::Internal(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}
