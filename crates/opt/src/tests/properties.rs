//! Each pass alone, and all together, keep what the reference interpreter makes of a program.

use erlcast_abi::Word;
use erlcast_ir::compact::compact;
use erlcast_ir::interpret::{Interpreter, Stop};
use erlcast_ir::{Callee, Unit, parse, resolve, verify};
use erlcast_term::{Mfa, Term};
use proptest::collection::vec;
use proptest::prelude::*;

use super::programs::{RUNS, generate};
use super::{Candidates, check_and_count, lower, lower_unresolved, optimise_all};
use crate::{Passes, inline_declared};

const FUEL: u64 = 20_000;

/// Checks that `entry` gives the same in both programs. With `main`, that includes the traces.
fn compare(entry: &str, before: &[Unit], after: &[Unit], word: Word) -> Result<(), TestCaseError> {
    for unit in after {
        prop_assert_eq!(verify(unit), Ok(()));
    }
    for run in 0..RUNS {
        let outcome = |units, fuel| {
            let mut interpreter = Interpreter::new(units, word, fuel);
            let result = interpreter.call(&Mfa::new("m", entry, 1), vec![Term::Int(run)]);
            result.map(|term| term.to_string())
        };
        let expected = outcome(before, FUEL);
        if expected == Err(Stop::OutOfFuel) {
            continue;
        }
        prop_assert!(expected.is_ok(), "run {run}: {expected:?}");
        prop_assert_eq!(outcome(after, 20 * FUEL), expected, "run {}", run);
    }
    Ok(())
}

pub(super) fn sources() -> impl Strategy<Value = String> {
    vec(any::<u8>(), 0..500).prop_map(|choices| generate(&choices))
}

fn words() -> impl Strategy<Value = Word> {
    prop_oneof![Just(Word::Bits64), Just(Word::Bits32)]
}

/// Whether a generated function differs. The others are the same in every program.
fn differ(before: &[Unit], after: &[Unit]) -> bool {
    let is_generated = |unit: &Unit| matches!(&*unit.name.function, "f0" | "f1" | "f2");
    before.iter().zip(after).any(|(before, after)| is_generated(before) && before != after)
}

/// Runs the pass `name` alone on freshly lowered code, and on what all the other passes make of
/// that, for users' code and for a library. In each mode it must change `percent` of the programs.
#[track_caller]
fn check_pass(name: &str, percent: u32) {
    for is_library in [false, true] {
        // The seed is the same for both modes, which are to see different programs.
        let sources = vec(any::<u8>(), 100..500).prop_map(move |mut choices| {
            choices.rotate_left(usize::from(is_library));
            generate(&choices)
        });
        check_and_count(32, (sources, words()), percent, |(source, word)| {
            let passes =
                if is_library { Passes::all(word).for_library() } else { Passes::all(word) };
            let lowered = lower(&source);
            let prepared = optimise_all(&lowered, &passes.without(name).unwrap());
            let mut has_fired = false;
            for mut before in [lowered, prepared] {
                before.iter_mut().for_each(compact);
                let callees = Candidates::among(&before);
                let run = |unit: &Unit| passes.run(unit.clone(), &[name], &callees).unwrap();
                let after: Vec<_> = before.iter().map(run).collect();
                compare("main", &before, &after, word)?;
                has_fired |= differ(&before, &after);
            }
            Ok(has_fired)
        });
    }
}

macro_rules! passes {
    ($($test:ident: $name:literal fires on $percent:literal;)*) => {
        $(#[test]
        fn $test() {
            check_pass($name, $percent);
        })*

        #[test]
        fn every_pass_has_a_property() {
            assert_eq!(Passes::names().collect::<Vec<_>>(), [$($name),*]);
        }
    };
}

passes! {
    clean_alone_keeps_the_meaning: "clean" fires on 90;
    fold_alone_keeps_the_meaning: "fold" fires on 90;
    thread_alone_keeps_the_meaning: "thread" fires on 20;
    unbox_alone_keeps_the_meaning: "unbox" fires on 30;
    natives_alone_keeps_the_meaning: "natives" fires on 20;
    share_alone_keeps_the_meaning: "share" fires on 15;
    cons_loops_alone_keeps_the_meaning: "cons-loops" fires on 20;
    tail_loops_alone_keeps_the_meaning: "tail-loops" fires on 70;
    inline_alone_keeps_the_meaning: "inline" fires on 50;
    speculate_alone_keeps_the_meaning: "speculate" fires on 40;
    base_cases_alone_keeps_the_meaning: "base-cases" fires on 15;
    list_loops_alone_keeps_the_meaning: "list-loops" fires on 30;
    sink_alone_keeps_the_meaning: "sink" fires on 50;
}

#[test]
fn the_optimiser_keeps_the_meaning() {
    check_and_count(64, (sources(), words(), any::<bool>()), 90, |(source, word, is_library)| {
        let passes = if is_library { Passes::all(word).for_library() } else { Passes::all(word) };
        let units = lower(&source);
        let optimised = optimise_all(&units, &passes);
        compare("main", &units, &optimised, word)?;
        for unit in &optimised {
            prop_assert_eq!(parse(&unit.to_string()), Ok(unit.clone()));
        }
        Ok(differ(&units, &optimised))
    });
}

#[test]
fn no_pass_needs_another_to_be_right() {
    check_and_count(64, (sources(), words(), any::<[u16; 2]>()), 80, |(source, word, off)| {
        let names = Passes::names().enumerate().filter(|(at, _)| (off[0] & off[1]) >> at & 1 == 1);
        let passes =
            names.fold(Passes::all(word), |passes, (_, name)| passes.without(name).unwrap());
        let units = lower(&source);
        let optimised = optimise_all(&units, &passes);
        compare("main", &units, &optimised, word)?;
        Ok(differ(&units, &optimised))
    });
}

/// It changes traces by design, and the reason `function_clause` stays.
#[test]
fn declared_inlining_keeps_results_and_effects() {
    check_and_count(64, (sources(), any::<u16>()), 30, |(source, declared)| {
        let units = lower(&source);
        let find = |name: &Mfa| {
            let at = units.iter().position(|unit| unit.name == *name)?;
            (declared >> at & 1 == 1).then(|| &units[at])
        };
        let inlined: Vec<_> =
            units.iter().map(|unit| inline_declared(unit.clone(), find)).collect();
        compare("outcome", &units, &inlined, Word::Bits64)?;
        Ok(differ(&units, &inlined))
    });
}

/// A resolved program does what one does whose source names the functions that were found.
#[test]
fn resolved_calls_reach_what_was_found_and_raise_undef_otherwise() {
    const CALLED: [&str; 4] = ["note", "find", "fold", "map"];
    check_and_count(64, (sources(), any::<[bool; 4]>()), 30, |(source, is_exported)| {
        let (library, generated) = source.split_at(source.find("\nf0(").unwrap());
        let (mut remote, mut direct) = (generated.to_owned(), generated.to_owned());
        for (name, is_exported) in CALLED.into_iter().zip(is_exported) {
            for before in [' ', '('] {
                let call = |module: &str| format!("{before}{module}{name}(");
                remote = remote.replace(&call(""), &call("other:"));
                direct = direct.replace(&call(""), &call(if is_exported { "" } else { "other:" }));
            }
        }
        // The module `other` is `m` under another name, and exports only some of its functions.
        let find = |name: &Mfa, is_remote: bool| {
            let at = CALLED.iter().position(|called| name.function == *called);
            let is_found = !is_remote || at.is_some_and(|at| is_exported[at]);
            is_found.then(|| Mfa { module: "m".into(), ..name.clone() })
        };
        let unresolved = lower_unresolved(&format!("{library}{remote}"));
        let resolved: Vec<_> = unresolved.iter().map(|unit| resolve(unit.clone(), find)).collect();
        let blocks =
            resolved.iter().flat_map(|it| it.bodies.values()).flat_map(|it| it.blocks.values());
        prop_assert!(
            !blocks.flat_map(|block| block.callees()).any(|it| matches!(it, Callee::Remote(_)))
        );
        compare("main", &lower_unresolved(&format!("{library}{direct}")), &resolved, Word::Bits64)?;
        Ok(differ(&unresolved, &resolved))
    });
}
