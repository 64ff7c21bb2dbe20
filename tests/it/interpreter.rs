//! Compiled IR against the reference interpreter, on the programs that test the optimiser.
//!
//! They all go into one executable, since linking costs more than any of them does.

#[path = "../../crates/opt/src/tests/programs.rs"]
mod programs;
#[path = "../../crates/opt/src/tests/transcript.rs"]
mod transcript;

use std::process::Command;

use erlcast::Build;
use erlcast::ir::Unit;
use erlcast::lower::lower_function;
use erlcast::sema::interface;
use erlcast::syntax::parse_text;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

use self::transcript::Transcript;
use crate::process::{finish, shared_cache};
use crate::project::Project;

#[test]
fn compiled_units_agree_with_the_interpreter() {
    let quick = Config { cases: 32, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let mut runner = TestRunner::new(contextualize_config(quick));
    let choices = prop::collection::vec(any::<u8>(), 100..500);
    let mut sources = Vec::new();
    for number in 0..runner.config().cases {
        let forms = programs::generate(&choices.new_tree(&mut runner).unwrap().current());
        sources.push(format!("-module(p{number}).\n{forms}"));
    }
    let modules: Vec<_> = sources.iter().map(|source| lower(source)).collect();
    let transcript = Transcript::of(&modules);

    let project = Project::new("");
    project.write("batch.erl", transcript.driver());
    let build = Build::new().cache(shared_cache()).input(project.path("batch.erl"));
    let build = modules.into_iter().flatten().fold(build, Build::unit);
    build.main("batch").write(project.path("batch")).unwrap();
    for is_stressed in [false, true] {
        let mut command = Command::new(project.path("batch"));
        command.envs(is_stressed.then_some(("ERLCAST_GC_STRESS", "1")));
        let printed = finish(&mut command, b"").transcript();
        transcript.check(&printed, |module| sources[module[1..].parse::<usize>().unwrap()].clone());
    }
}

/// The units of a module, without the rows of line tables that only its source could fill.
fn lower(source: &str) -> Vec<Unit> {
    let module = parse_text(source).module;
    let interface = interface(&module);
    let mut units = Vec::new();
    for (function, _) in module.functions() {
        let mut unit = lower_function(&interface, function).unit;
        for site in unit.bodies.values_mut().flat_map(|body| body.sites.values_mut()) {
            site.location = None;
        }
        units.push(unit);
    }
    units
}
