//! What a debugger needs, under [`Options::debug`](crate::Options::debug).
//!
//! A native backtrace shows one Erlang function, so gdb gets a [script] that reads the rest from
//! the process. For that to work wherever the program stops, all code keeps some state in memory:
//!
//! | Where | What |
//! |---|---|
//! | The variable [`RUNNING`], in the native frame of [`ENTER`] | The process |
//! | Its [`Frame`](erlcast_abi::process::Field::Frame) | The frame of the running function's caller |
//! | Its [`Resume`](erlcast_abi::process::Field::Resume) | 0 while the `x` registers in memory still hold that function's arguments; the address of its own frame once it has been resumed; otherwise [`NO_TERMS`] |
//!
//! Between a return and the switch that follows it, both fields are as the transfer left them.

mod dwarf;
mod script;

use std::collections::BTreeMap;

use erlcast_term::Mfa;
use inkwell::debug_info::AsDIScope;
use inkwell::values::FunctionValue;

pub(crate) use self::dwarf::Dwarf;
pub(crate) use self::script::define_script;
use crate::llvm::{Int, Llvm, built};

/// What a debugger calls the function by which a scheduler enters generated code.
const ENTER: &str = "erlcast_enter";
/// Its variable with the address of the process.
const RUNNING: &str = "process";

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

/// Gives `enter`, the function that is being defined, the variable [`RUNNING`].
///
/// A thread-local would be simpler, but gdb 13 cannot find one in a static program.
pub(crate) fn declare_running<'ctx>(
    llvm: &Llvm<'ctx>,
    enter: FunctionValue<'ctx>,
    process: Int<'ctx>,
) {
    let (sources, nowhere) =
        (Sources::new(), Source { file: "<erlcast>".into(), ..Source::default() });
    let dwarf = Dwarf::new(llvm, &sources, &nowhere);
    let function = dwarf.function(ENTER, &nowhere, 0);
    enter.set_subprogram(function);
    let location = dwarf.location(0, function.as_debug_info_scope(), None);
    llvm.builder.set_current_debug_location(location);
    let cell = built(llvm.builder.build_alloca(llvm.word, ""));
    dwarf.variable(RUNNING, &nowhere, location, (cell, 0));
    llvm.store_volatile(cell, process);
}
