//! Integers against `dashu_int`'s signed ones, which share no code with the short paths.

use dashu_int::{IBig, Sign};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::vm::process::Process;

/// Words that make carries, borrows and wrong guesses in a division likely.
fn word() -> impl Strategy<Value = usize> {
    let top = 1usize << (BITS - 1);
    let edges = vec![0, 1, 2, top >> 2, top - 1, top, top + 1, usize::MAX - 1, usize::MAX];
    prop_oneof![2 => prop::sample::select(edges), 1 => any::<usize>()]
}

fn model() -> impl Strategy<Value = IBig> {
    let words = |most| prop::collection::vec(word(), 0..most);
    (any::<bool>(), prop_oneof![8 => words(4), 8 => words(20), 1 => words(200)])
        .prop_map(|(negative, words)| IBig::from_parts(Sign::from(negative), to_library(&words)))
}

fn term<'a>(heap: &'a Heap, model: &IBig) -> Term<'a> {
    let (sign, words) = model.as_sign_words();
    heap.big(sign == Sign::Negative, &words.iter().map(|&word| word as usize).collect::<Vec<_>>())
}

fn integer<'a>(heap: &'a Heap, model: &IBig) -> Integer<'a> {
    term(heap, model).as_integer().unwrap()
}

/// Equal terms also have the same form, so this checks that a result is normalised.
#[track_caller]
fn check(heap: &Heap, actual: Outcome<'_>, expected: IBig) {
    assert!(actual.is_ok_and(|actual| actual == term(heap, &expected)), "expected {expected}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arithmetic_agrees_with_the_model(a in model(), b in model()) {
        let p = &Process::for_test();
        let (x, y) = (integer(p, &a), integer(p, &b));
        check(p, add(p, x, y), &a + &b);
        check(p, add(p, x, y.negated()), &a - &b);
        check(p, multiply(p, x, y), &a * &b);
        check(p, multiply(p, x, x), &a * &a);
        check(p, bitwise(p, Bitwise::And, x, y), &a & &b);
        check(p, bitwise(p, Bitwise::Or, x, y), &a | &b);
        check(p, bitwise(p, Bitwise::Xor, x, y), &a ^ &b);
    }

    #[test]
    fn division_agrees_with_the_model(a in model(), b in model(), nudge in -1..=1) {
        let p = &Process::for_test();
        let y = integer(p, &b);
        // Next to a multiple, the leading words do not settle the quotient.
        for a in [&a * &b + nudge, a] {
            let x = integer(p, &a);
            if b.is_zero() {
                prop_assert!(quotient(p, x, y).is_err() && remainder(p, x, y).is_err());
            } else {
                check(p, quotient(p, x, y), &a / &b);
                check(p, remainder(p, x, y), &a % &b);
            }
        }
    }

    #[test]
    fn shifts_agree_with_the_model(a in model(), count in 0..300usize) {
        let p = &Process::for_test();
        let (x, distance) = (integer(p, &a), integer(p, &count.into()));
        check(p, shift(p, x, distance), &a << count);
        let unit = IBig::ONE << count;
        check(p, shift(p, x, distance.negated()), (&a - (&a & (&unit - 1))) / unit);
    }

    #[test]
    fn wide_values_agree_with_the_model(a in model()) {
        let p = &Process::for_test();
        let value = u128::try_from(&a).ok();
        prop_assert_eq!(term(p, &a).as_wide(), value.filter(|_| a.as_sign_words().1.len() <= 2));
        if let Some(value) = value {
            check(p, Ok(from_wide(p, value)), a);
        }
    }

    #[test]
    fn text_reads_back(a in model(), base in 2..=36u8) {
        let p = &Process::for_test();
        let printed = text::print(integer(p, &a), base, <[u8]>::to_vec);
        prop_assert_eq!(&printed, &a.in_radix(base).to_string().to_uppercase().into_bytes());
        check(p, text::parse(p, &printed, base), a);
    }

    #[test]
    fn a_float_keeps_its_integer_part(value in prop::num::f64::NORMAL) {
        let p = &Process::for_test();
        check(p, Ok(from_float(p, value)), format!("{:.0}", value.trunc()).parse().unwrap());
        prop_assert_eq!(from_float(p, value).to_float(), Some(value.trunc()));
    }
}

#[test]
fn results_stop_at_the_limit() {
    let p = &Process::for_test();
    let (one, largest) = (integer(p, &IBig::ONE), integer(p, &((IBig::ONE << BIT_LIMIT) - 1)));
    check(p, multiply(p, largest, one), (IBig::ONE << BIT_LIMIT) - 1);
    for outcome in [add(p, largest, one), multiply(p, largest, largest), shift(p, largest, one)] {
        assert!(matches!(outcome, Err(Fault::TooLarge)));
    }
}
