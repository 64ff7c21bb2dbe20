//! The section in which a linker gathers the records of local funs, and the symbols around it.

use std::ffi::CString;

use erlcast_abi::code::fun::SECTION;
use erlcast_target::System;
use inkwell::llvm_sys::core::LLVMSetSection;
use inkwell::values::{AsValueRef, GlobalValue};

use crate::Target;
use crate::llvm::Llvm;

pub(crate) fn add(record: GlobalValue<'_>, target: Target) {
    match target.system() {
        System::MacOs => set_section(record, format!("__DATA,{SECTION}")),
        _ if target.is_windows() => set_section(record, coff_part(1)),
        _ => set_section(record, SECTION.into()),
    }
}

/// The symbols of its start and its end. A linker for ELF or Mach-O defines them.
pub(crate) fn bounds(target: Target) -> [String; 2] {
    match target.system() {
        // The first byte keeps LLVM from adding an underscore.
        System::MacOs => {
            ["start", "end"].map(|side| format!("\x01section${side}$__DATA${SECTION}"))
        }
        _ => ["start", "stop"].map(|side| format!("__{side}_{SECTION}")),
    }
}

/// Defines those symbols, where no linker does.
pub(crate) fn define_bounds(llvm: &Llvm<'_>) {
    if !llvm.options.target.is_windows() {
        return;
    }
    for (symbol, place) in bounds(llvm.options.target).iter().zip([0, 2]) {
        let nothing = llvm.word.array_type(0);
        let bound = llvm.global(symbol, nothing, llvm.word_bytes());
        bound.set_initializer(&nothing.const_zero());
        bound.set_constant(false);
        set_section(bound, coff_part(place));
    }
}

/// A linker for COFF sorts the parts of a section by what follows the `$`.
fn coff_part(place: u8) -> String {
    format!(".data${SECTION}{place}")
}

/// inkwell 0.11 would change the name to suit the machine that compiles.
fn set_section(global: GlobalValue<'_>, name: String) {
    let name = CString::new(name).expect("the name has no zero");
    // SAFETY: one is a global, and the other a C string, which LLVM copies.
    unsafe { LLVMSetSection(global.as_value_ref(), name.as_ptr()) }
}
