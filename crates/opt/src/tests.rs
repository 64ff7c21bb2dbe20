//! Each pass by example, and all of them against the interpreter.

mod declared;
mod examples;
mod programs;
mod properties;

use std::sync::Arc;

use erlcast_ir::{Unit, resolve};
use erlcast_lower::lower_function;
use erlcast_sema::interface;
use erlcast_term::Mfa;
use rustc_hash::FxHashMap;

use crate::{Callees, Passes, is_inline_candidate, optimise, simplify};

struct Candidates(FxHashMap<Mfa, Arc<Unit>>);

impl Callees for Candidates {
    fn candidate(&self, name: &Mfa) -> Option<Arc<Unit>> {
        self.0.get(name).cloned()
    }
}

/// The functions of the module `m`, given without its attributes.
fn lower(source: &str) -> Vec<Unit> {
    let parse = erlcast_syntax::parse_text(&format!("-module(m).\n{source}"));
    assert_eq!(parse.diagnostics, [], "{source}");
    let interface = interface(&parse.module);
    let units =
        parse.module.functions().map(|(function, _)| lower_function(&interface, function).unit);
    units.map(|unit| resolve(unit, |name, _| Some(name.clone()))).collect()
}

fn optimise_all(units: &[Unit], passes: &Passes) -> Vec<Unit> {
    let simplified: Vec<_> = units.iter().map(|unit| simplify(unit.clone(), passes)).collect();
    let candidates = simplified.iter().filter(|unit| is_inline_candidate(unit));
    let candidates =
        Candidates(candidates.map(|it| (it.name.clone(), Arc::new(it.clone()))).collect());
    simplified.into_iter().map(|unit| optimise(unit, passes, &candidates)).collect()
}
