//! Each pass by example, and all of them against the interpreter.

mod declared;
mod examples;
mod oracle;
mod programs;
mod properties;
mod returns;
mod transcript;

use std::cell::Cell;
use std::sync::Arc;

use erlcast_ir::{Unit, resolve};
use erlcast_lower::lower_function;
use erlcast_sema::interface;
use erlcast_term::Mfa;
use proptest::prelude::{Strategy, TestCaseError};
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};
use rustc_hash::FxHashMap;

use crate::{Callees, Passes, is_inline_candidate, optimise, simplify};

struct Candidates(FxHashMap<Mfa, Arc<Unit>>);

impl Callees for Candidates {
    fn candidate(&self, name: &Mfa) -> Option<Arc<Unit>> {
        self.0.get(name).cloned()
    }
}

impl Candidates {
    fn among(units: &[Unit]) -> Candidates {
        let candidates = units.iter().filter(|unit| is_inline_candidate(unit));
        Candidates(candidates.map(|unit| (unit.name.clone(), Arc::new(unit.clone()))).collect())
    }
}

/// The functions of the module `m`, given without its `-module`, as they come from lowering.
fn lower_unresolved(source: &str) -> Vec<Unit> {
    let parse = erlcast_syntax::parse_text(&format!("-module(m).\n{source}"));
    assert_eq!(parse.diagnostics, [], "{source}");
    let interface = interface(&parse.module);
    let functions = parse.module.functions();
    functions.map(|(function, _)| lower_function(&interface, function).unit).collect()
}

/// The same with every call resolved to the function that it names.
fn lower(source: &str) -> Vec<Unit> {
    let units = lower_unresolved(source).into_iter();
    units.map(|unit| resolve(unit, |name, _| Some(name.clone()))).collect()
}

fn optimise_all(units: &[Unit], passes: &Passes) -> Vec<Unit> {
    let simplified: Vec<_> = units.iter().map(|unit| simplify(unit.clone(), passes)).collect();
    let candidates = Candidates::among(&simplified);
    simplified.into_iter().map(|unit| optimise(unit, passes, &candidates)).collect()
}

/// A seeded runner of `cases` cases, unless `PROPTEST_CASES` or `PROPTEST_RNG_SEED` say otherwise.
fn runner(cases: u32) -> TestRunner {
    TestRunner::new(contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }))
}

/// Checks `property`, which says whether the pass under test changed its input, and that this was
/// so in at least `percent` of the cases. A pass that never fires would satisfy any property.
#[track_caller]
fn check_and_count<S: Strategy>(
    cases: u32,
    inputs: S,
    percent: u32,
    property: impl Fn(S::Value) -> Result<bool, TestCaseError>,
) {
    let (fired, total) = (Cell::new(0), Cell::new(0));
    let result = runner(cases).run(&inputs, |input| {
        fired.set(fired.get() + u32::from(property(input)?));
        total.set(total.get() + 1);
        Ok(())
    });
    if let Err(error) = result {
        panic!("{error}");
    }
    let share = 100 * fired.get() / total.get();
    eprintln!("fired on {share}% of {} inputs", total.get());
    assert!(share >= percent, "fired on {share}% of the inputs, and not on {percent}%");
}
