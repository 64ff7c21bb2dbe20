//! Matching the atoms that code has with the exports that they might name.

use std::collections::BTreeMap;

use erlcast_db::queries::Local;
use erlcast_term::{Atom, Mfa};
use rustc_hash::{FxHashMap, FxHashSet};

/// The atoms that some part of the program has as values, and the modules that are open to them.
#[derive(Default)]
pub(super) struct Names {
    pub(super) atoms: FxHashSet<Atom>,
    open: FxHashSet<Atom>,
    /// The exports of open modules that wait for their name.
    waiting: FxHashMap<Atom, Vec<Mfa>>,
}

impl Names {
    /// Adds an atom, and returns the exports that waited for it.
    pub(super) fn add(&mut self, atom: &Atom) -> Vec<Mfa> {
        self.atoms.insert(atom.clone());
        self.waiting.remove(atom).unwrap_or_default()
    }

    /// Opens a module, and returns those of its exports that are named already.
    pub(super) fn open(&mut self, module: &Atom, exports: &BTreeMap<Local, Mfa>) -> Vec<Mfa> {
        let mut named = Vec::new();
        if self.open.insert(module.clone()) {
            for (name, arity) in exports.keys() {
                let list = match self.atoms.contains(name) {
                    true => &mut named,
                    false => self.waiting.entry(name.clone()).or_default(),
                };
                list.push(Mfa::new(module.clone(), name.clone(), *arity));
            }
        }
        named
    }
}
