//! What a debugger needs, under [`Options::debug`](crate::Options::debug).
//!
//! A native backtrace shows one Erlang function, so gdb gets a [script] that reads the rest from
//! the process. For that to work wherever the program stops, all code keeps some state in memory:
//!
//! | Where | What |
//! |---|---|
//! | The thread-local [`symbols::RUNNING`] | The process |
//! | Its [`Frame`](erlcast_abi::process::Field::Frame) | The frame of the running function's caller |
//! | Its [`Resume`](erlcast_abi::process::Field::Resume) | 0 while the `x` registers in memory still hold that function's arguments; the address of its own frame once it has been resumed; otherwise [`NO_TERMS`] |
//!
//! Between a return and the switch that follows it, both fields are as the transfer left them.

mod dwarf;
mod script;

use std::collections::BTreeMap;

use erlcast_abi::symbols;
use erlcast_term::Mfa;
use inkwell::values::PointerValue;

pub(crate) use self::dwarf::Dwarf;
pub(crate) use self::script::define_script;
use crate::llvm::Llvm;

/// In the place of a resume index: neither the registers nor a frame have the function's terms.
pub(crate) const NO_TERMS: i64 = -1;

/// The source of each unit that is compiled, or that was inlined into one that is. A unit that is
/// left out has no lines.
pub type Sources = BTreeMap<Mfa, Source>;

/// Where a unit was written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    /// The folder that `file` is relative to.
    pub folder: String,
    /// The file.
    pub file: String,
    /// The line on which the function starts.
    pub start: u32,
    /// The line for each row that a [`Location`](erlcast_ir::Location) can name.
    pub rows: Vec<u32>,
}

pub(crate) fn define_running<'ctx>(llvm: &Llvm<'ctx>) -> PointerValue<'ctx> {
    let global = llvm.global(symbols::RUNNING, llvm.word, llvm.word_bytes());
    global.set_constant(false);
    global.set_thread_local(true);
    global.set_initializer(&llvm.int(0));
    global.as_pointer_value()
}
