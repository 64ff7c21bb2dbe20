use erlcast_abi::Word;
use erlcast_ir::interpret::{Interpreter, Stop};
use erlcast_ir::{Unit, parse};
use erlcast_term::{Mfa, Term};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::programs::{RUNS, generate};
use super::{lower, optimise_all};
use crate::Passes;

const FUEL: u64 = 20_000;

/// Checks that both programs give the same results, effects and traces.
fn compare(source: &str, before: &[Unit], after: &[Unit], word: Word) -> Result<(), TestCaseError> {
    for run in 0..RUNS {
        let outcome = |units, fuel| {
            Interpreter::new(units, word, fuel)
                .call(&Mfa::new("m", "main", 1), vec![Term::Int(run)])
        };
        let show = |it: Result<Term, Stop>| it.map(|term| term.to_string());
        match outcome(before, FUEL) {
            Err(Stop::OutOfFuel) => {}
            expected => {
                prop_assert!(expected.is_ok(), "run {run} of {source}: {expected:?}");
                prop_assert_eq!(
                    show(outcome(after, 20 * FUEL)),
                    show(expected),
                    "run {} of {}",
                    run,
                    source
                );
            }
        }
    }
    Ok(())
}

fn programs() -> impl Strategy<Value = (String, Word)> {
    let source = prop::collection::vec(any::<u8>(), 0..500).prop_map(|it| generate(&it));
    (source, prop_oneof![Just(Word::Bits64), Just(Word::Bits32)])
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        cases: 64,
        ..Default::default()
    })]

    #[test]
    fn the_optimiser_keeps_the_meaning((source, word) in programs()) {
        let units = lower(&source);
        let optimised = optimise_all(&units, &Passes::all(word));
        compare(&source, &units, &optimised, word)?;
        for unit in optimised {
            prop_assert_eq!(parse(&unit.to_string()), Ok(unit));
        }
    }

    #[test]
    fn no_pass_needs_another_to_be_right((source, word) in programs(), off in any::<[u16; 2]>()) {
        let names = Passes::names().enumerate().filter(|(at, _)| (off[0] & off[1]) >> at & 1 == 1);
        let passes = names.fold(Passes::all(word), |passes, (_, name)| passes.without(name).unwrap());
        let units = lower(&source);
        compare(&source, &units, &optimise_all(&units, &passes), word)?;
    }
}
