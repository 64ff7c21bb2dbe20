//! What call tracing needs of the module table: to see a module's functions, and to have its
//! exports lead somewhere else than to their usual code.

use std::collections::BTreeSet;

use super::{Image, Target, Version, built, current, read, row, write};
use crate::heap::atom::Atom;
use crate::heap::statics;
use crate::heap::term::FunRecord;
use crate::vm::code::Descriptor;
use crate::vm::program;
use crate::vm::tracing::probe::{Mfa, Probe};

#[derive(Default, PartialEq)]
pub(crate) struct Detours {
    /// Whether the exports of the built version lead to its bytecode, and not to its native code.
    pub(crate) is_interpreted: bool,
    /// What to enter in the place of some exports, in the order of name and arity.
    pub(crate) gates: Vec<(Atom, u8, Descriptor)>,
}

impl Detours {
    pub(super) fn gate(&self, record: &FunRecord) -> Option<Descriptor> {
        let key = (record.name(), record.arity());
        let found = self.gates.binary_search_by_key(&key, |&(name, arity, _)| (name, arity));
        found.ok().map(|at| self.gates[at].2)
    }
}

pub(crate) struct Signature {
    pub(crate) name: Atom,
    pub(crate) arity: u8,
    pub(crate) is_exported: bool,
}

/// Gives the probe, if any, for the entry of the function with this name and arity.
pub(crate) type Probes<'a> = &'a dyn Fn(Atom, u8) -> Option<&'static Probe>;

/// Sets the detours of a module, and tells whether it was not interpreted before and is now.
pub(crate) fn detour(name: Atom, detours: Detours) -> bool {
    let mut table = write();
    let module = row(&mut table, name);
    let is_switched = detours.is_interpreted && !module.detours.is_interpreted;
    if module.detours != detours {
        module.detours = detours;
        module.unlink(name);
    }
    is_switched && matches!(module.current, Some(Version::Built))
}

/// What the cell `record` would lead to without its gate.
pub(crate) fn behind_gate(record: &FunRecord) -> Option<Target> {
    read().get(&record.module())?.export(record).ok()
}

fn with_image<T>(name: Atom, work: impl FnOnce(&dyn Image) -> T) -> Option<T> {
    current(name)?.image(name).map(work)
}

/// The functions of the current version. Without bytecode, only the exports are known.
pub(crate) fn functions(module: Atom) -> Vec<Signature> {
    if let Some(functions) = with_image(module, |image| image.functions()) {
        return functions;
    }
    let is_own = |it: &&FunRecord| it.module() == module && it.is_compiled();
    let signature =
        |it: &FunRecord| Signature { name: it.name(), arity: it.arity(), is_exported: true };
    statics::exports().filter(|it| is_own(it) && super::is_loaded(module)).map(signature).collect()
}

/// Gives the functions of the current version's bytecode their probes.
pub(crate) fn watch(module: Atom, probes: Probes<'_>) {
    with_image(module, |image| image.watch(probes));
}

/// Whether the current version's bytecode calls any of `functions` by name.
pub(crate) fn calls_any(module: Atom, functions: &BTreeSet<Mfa>) -> bool {
    with_image(module, |image| image.calls_any(functions)) == Some(true)
}

pub(crate) fn has_bytecode(module: Atom) -> bool {
    built::provenance(module).is_some() || matches!(current(module), Some(Version::Loaded(_)))
}

pub(crate) fn is_of_otp(module: Atom) -> bool {
    built::provenance(module) == Some(super::Provenance::CarriedFromOtp)
}

/// Whether its functions can be listed without reading a carried file.
pub(crate) fn is_in_use(module: Atom) -> bool {
    let is_loaded = matches!(current(module), Some(Version::Loaded(_)));
    is_loaded || built::provenance(module).is_none() || built::has_been_read(module)
}

/// Whether one of the runtime's own modules has a function in the place of this one.
pub(crate) fn is_overridden(function: Mfa) -> bool {
    program::overrides().iter().any(|it| (it.module(), it.name(), it.arity()) == function)
}
