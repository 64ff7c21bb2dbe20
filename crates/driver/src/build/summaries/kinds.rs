//! What is noted of a function, before and after it is optimised.

use std::collections::BTreeSet;

use erlcast_abi::natives::INTERNAL;
use erlcast_codegen::References;
use erlcast_db::Key;
use erlcast_db::queries::Lines;
use erlcast_ir::{Callee, Op, Terminator, Unit};
use erlcast_term::{Atom, Mfa, Term};
use serde::{Deserialize, Serialize};

/// What a function can lead to, before anything is inlined.
#[derive(Debug, Default, Hash, Serialize, Deserialize)]
pub(in crate::build) struct Uses {
    /// The units that it calls.
    pub(in crate::build) calls: BTreeSet<Mfa>,
    /// The natives that it calls.
    pub(in crate::build) natives: BTreeSet<Mfa>,
    /// Its literals `fun M:F/A`.
    pub(in crate::build) funs: BTreeSet<Mfa>,
    /// The atoms that it has as values, and does not just match or compare.
    pub(in crate::build) atoms: BTreeSet<Atom>,
    /// The modules in which it calls a function whose name is in a variable.
    pub(in crate::build) targets: BTreeSet<Atom>,
    /// Whether it has a text that could be a format with `~p` or `~P`.
    pub(in crate::build) prints_terms: bool,
    pub(in crate::build) lines: Lines,
    /// A hash of what callers may inline of it, if it is an input's.
    pub(in crate::build) candidate: Option<Key>,
}

/// What the object of a function is made from, and what it needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::build) struct Code {
    /// A hash of the final IR.
    pub(in crate::build) ir: Key,
    /// The number of its instructions, which is about what LLVM's time goes by.
    pub(in crate::build) size: u32,
    #[serde(with = "StoredReferences")]
    pub(in crate::build) references: References,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "References")]
struct StoredReferences {
    functions: BTreeSet<Mfa>,
    atoms: BTreeSet<Atom>,
    external_funs: BTreeSet<Mfa>,
    lines: BTreeSet<Mfa>,
}

impl Code {
    pub(in crate::build) fn of(unit: &Unit) -> Code {
        let blocks = unit.bodies.values().flat_map(|body| body.blocks.values());
        Code {
            // Unlike the `Hash` of a unit, its text outlasts a change to the types of the IR.
            ir: Key::of(unit.to_string()),
            size: blocks.map(|block| block.insts.len() as u32 + 1).sum(),
            references: erlcast_codegen::references(unit),
        }
    }
}

impl Uses {
    pub(super) fn of(unit: &Unit) -> Uses {
        let mut uses = Uses::default();
        for body in unit.bodies.values() {
            let mut values = Vec::new();
            for block in body.blocks.values() {
                block.callees().for_each(|callee| uses.callee(callee));
                for inst in block.all_insts() {
                    match &inst.op {
                        Op::Line(_) => continue,
                        // Keys are only compared. Clauses that give constants become such a table.
                        Op::MapGet => {
                            if let Some(Term::Map(table)) = body.constant(inst.args[0]) {
                                table.iter().for_each(|(_, value)| uses.constant(value));
                            }
                            continue;
                        }
                        Op::Native(native)
                            if (native.module, native.name) == (INTERNAL, "lookup") =>
                        {
                            let module = body.constant(inst.args[0]).and_then(Term::as_atom);
                            uses.targets.extend(module.cloned());
                        }
                        Op::Native(native) => uses.callee(&Callee::Native(native)),
                        _ => {}
                    }
                    values.extend_from_slice(&inst.args);
                }
                if !matches!(
                    block.terminator,
                    Terminator::Branch { .. } | Terminator::Invoke { .. }
                ) {
                    values.extend_from_slice(block.terminator.uses());
                }
            }
            values.sort_unstable();
            values.dedup();
            values.into_iter().filter_map(|it| body.constant(it)).for_each(|it| uses.constant(it));
        }
        uses
    }

    /// Adds what `other` leads to.
    pub(in crate::build) fn merge(&mut self, other: &Uses) {
        let Uses { calls, natives, funs, atoms, targets, prints_terms, lines: _, candidate: _ } =
            other;
        self.calls.extend(calls.iter().cloned());
        self.natives.extend(natives.iter().cloned());
        self.funs.extend(funs.iter().cloned());
        self.atoms.extend(atoms.iter().cloned());
        self.targets.extend(targets.iter().cloned());
        self.prints_terms |= prints_terms;
    }

    fn callee(&mut self, callee: &Callee) {
        match callee {
            Callee::Function(name) | Callee::Remote(name) => self.calls.insert(name.clone()),
            Callee::Native(it) => self.natives.insert(Mfa::new(it.module, it.name, it.arity)),
            Callee::Body(_) | Callee::Fun => false,
        };
    }

    pub(in crate::build) fn constant(&mut self, term: &Term) {
        for term in term.subterms() {
            match term {
                Term::Atom(atom) => drop(self.atoms.insert(atom.clone())),
                Term::ExternalFun(name) => drop(self.funs.insert(Mfa::clone(name))),
                Term::List(_) | Term::Bits(_) if !self.prints_terms => {
                    self.prints_terms =
                        term.to_text().is_some_and(|text| has_pretty_control(&text));
                }
                _ => {}
            }
        }
    }
}

fn has_pretty_control(format: &str) -> bool {
    let is_modifier = |char: char| char.is_ascii_digit() || "-.*tlkK".contains(char);
    let mut controls = format.split('~').skip(1);
    controls.any(|control| control.trim_start_matches(is_modifier).starts_with(['p', 'P']))
}
