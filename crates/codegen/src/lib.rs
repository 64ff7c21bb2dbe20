//! Machine code for IR units, through frame lowering and LLVM.
//!
//! [`compile_unit`] gives one object for each unit, which names everything outside it by symbol.
//! [`compile_program`] gives the one object that completes a program: atoms, exports, line tables
//! and `main`. This crate knows nothing of syntax or files, and no LLVM type leaves it.

mod options;
mod program;
mod references;

pub use options::{OptLevel, Options, Output, Target, Transfers};
pub use program::{Export, Program};
pub use references::{References, references};
