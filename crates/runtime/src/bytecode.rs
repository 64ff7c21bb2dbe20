//! The loader and interpreter of BEAM code.
//!
//! ```text
//! .beam ─ container ─ module ─ translate ─ interpret
//!          chunks     tables   for each    on the process's own stack
//!                              function
//! ```
//!
//! A frame of bytecode is an ordinary frame whose slots are BEAM's `y` registers, and whose
//! descriptor is the [continuation](op::Continuation) of the call that it is in. So calls go both
//! ways between native code and bytecode, and the collector, exceptions, traces and yielding have
//! no second version. Natives are reached through the C functions that generated code calls.
//!
//! The loader checks the form of a file, its indices and the use of its frames, and refuses any
//! file that fails. Like BEAM's, it trusts the compiler about the types of terms.

pub(crate) mod container;
mod interpret;
mod lines;
mod module;
mod natives;
mod op;
mod opcode;
mod operand;
mod profile;
mod records;
#[cfg(test)]
mod tests;
mod translate;

use crate::vm::modules::Loader;

/// What is wrong with a `.beam` file.
type Damage = &'static str;

/// [`erlcast_abi::symbols::LOADER`].
#[unsafe(export_name = "erlcast_loader")]
static LOADER: Loader = Loader {
    prepare: module::prepare,
    native: natives::entry,
    watch_native: natives::watch,
    profile: profile::report,
};

/// Panics unless `file` is refused, or gives a module that can describe itself.
#[cfg(feature = "fuzzing")]
pub fn check_loading(file: &[u8]) {
    if let Ok(image) = module::prepare(file, crate::vm::modules::Provenance::Loaded) {
        assert!(
            image
                .info(&crate::heap::Heap::default(), crate::heap::term::Term::NIL)
                .length()
                .is_ok()
        );
    }
}
