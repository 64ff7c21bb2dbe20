//! What a unit's object needs from the rest of the program.

use std::collections::BTreeSet;

use erlcast_ir::{Callee, Terminator, Unit};
use erlcast_term::{Atom, Mfa, Term};

/// The symbols that a unit's object may leave undefined, apart from the runtime's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct References {
    /// The units that it calls.
    pub functions: BTreeSet<Mfa>,
    /// Its atoms.
    pub atoms: BTreeSet<Atom>,
    /// Its literals `fun M:F/A`.
    pub external_funs: BTreeSet<Mfa>,
    /// The units whose line tables it reads.
    pub lines: BTreeSet<Mfa>,
}

/// What the object for `unit` needs.
pub fn references(unit: &Unit) -> References {
    let mut found = References::default();
    // A test for a boolean names these without a constant.
    found.atoms.extend(["true", "false"].map(Atom::new_static));
    for body in unit.bodies.values() {
        found.name(&body.name);
        for site in body.sites.values() {
            found.name(&site.function);
            found.lines.extend(site.location.iter().map(|location| location.unit.clone()));
        }
        body.values.values().flat_map(|value| &value.constant).for_each(|term| found.term(term));
        for block in body.blocks.values() {
            block.callees().for_each(|callee| found.callee(callee));
            if let Terminator::Switch { cases, .. } = &block.terminator {
                cases.iter().for_each(|it| found.term(&it.0));
            }
        }
    }
    found
}

impl References {
    fn name(&mut self, name: &Mfa) {
        self.atoms.extend([name.module.clone(), name.function.clone()]);
    }

    fn callee(&mut self, callee: &Callee) {
        if let Callee::Function(name) | Callee::Remote(name) = callee {
            self.functions.insert(name.clone());
        }
    }

    fn term(&mut self, term: &Term) {
        for term in term.subterms() {
            match term {
                Term::Atom(atom) => drop(self.atoms.insert(atom.clone())),
                Term::ExternalFun(name) => drop(self.external_funs.insert(Mfa::clone(name))),
                _ => {}
            }
        }
    }
}
