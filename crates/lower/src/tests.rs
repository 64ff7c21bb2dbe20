//! Tests of lowering.

mod marks;
mod matching;
mod names;
mod properties;
mod scale;
mod snapshots;

use erlcast_ir::{Unit, verify};
use erlcast_sema::interface;
use erlcast_syntax::parse_text;
use proptest::test_runner::{Config, RngSeed};

use crate::lower_function;

/// The verified unit of each function in `forms`, which need not be correct Erlang.
#[track_caller]
fn lower_any(forms: &str) -> Vec<Unit> {
    let module = parse_text(&format!("-module(m).\n{forms}\n")).module;
    let env = interface(&module);
    let units: Vec<_> = module.functions().map(|(it, _)| lower_function(&env, it).unit).collect();
    for unit in &units {
        if let Err(error) = verify(unit) {
            panic!("{error}\n{forms}\n{unit}");
        }
    }
    units
}

/// The same for forms that parse.
#[track_caller]
fn lower(forms: &str) -> Vec<Unit> {
    assert_eq!(parse_text(&format!("-module(m).\n{forms}\n")).diagnostics, []);
    lower_any(forms)
}

/// The number of blocks and instructions.
fn size(unit: &Unit) -> usize {
    unit.bodies.values().flat_map(|body| body.blocks.values()).map(|it| 1 + it.insts.len()).sum()
}

fn config() -> Config {
    Config {
        cases: 128,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..Config::default()
    }
}
