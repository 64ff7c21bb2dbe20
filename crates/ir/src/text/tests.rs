use expect_test::{Expect, expect};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{parse, verify};

const SAMPLE: &str = r#"unit m:g/1
body0 m:f/1 {
  @0 = m:f/1 row 0
  @1 = native:'-g/1-fun-0-'/2 row 3 of native:g/1 in @0
b0(%0):
  %1 = fun body1(%0, "a'b", <<1,2:3>>, #{a => {-1.5e-7,[x|y]}}, fun a:b/3)
  %2 = update_tuple[3: 0, 2]({1,2,3}, int, %1)
  %3 = bits_build[integer little signed sized unit 8, utf8](1, 2, 3) @1
  invoke %4 = call remote remote:f/1(%2) @0 then b1 catch b5
b1:
  switch %4 [[]: b2, 'a: b': b3, -7: b2] else b3
b2:
  jump b4(int(1), float(0.5))
b3:
  if is_tuple[2](%4) then b2 else b6
b4(%5: int, %6: float):
  tail_call fun(1, %1)
b5:
  %7 = caught_reason()
  raise tagged(badmatch, %7) @0
b6:
  %8 = map_update[exact, put](#{}, a, 1, b, 2)
  tail_call native erlang:apply/2(%1, %8)
}
body1 m:'-f/1-fun-0-'/1 is_fun {
b0(%0, %1):
  return ok
}
"#;

#[test]
fn every_form_prints_as_it_was_read() {
    let unit = parse(SAMPLE).unwrap();
    assert_eq!(verify(&unit), Ok(()));
    assert_eq!(unit.to_string(), SAMPLE);
}

/// Shows what the parser or the verifier has against each of the bodies of `m:f/1`.
#[track_caller]
fn check(bodies: &[&str], expect: Expect) {
    let complaint = |blocks: &&str| match parse(&format!("body0 m:f/1 {{ b0(%0): {blocks} }}")) {
        Ok(unit) => format!("{}\n", verify(&unit).unwrap_err()),
        Err(error) => format!("{error}\n"),
    };
    expect.assert_eq(&bodies.iter().map(complaint).collect::<String>());
}

#[test]
fn bad_text_is_explained() {
    check(
        &[
            "return %1",
            "\n%1 = nothing(%0)",
            "jump b2 b2: return a",
            "%0 = tuple() return {a",
            "%0 = tuple() return a",
        ],
        expect![[r#"
            line 1: expected a definition of %1 in this body
            line 2: expected an operation
            line 1: expected b1
            line 1: expected `b` and a number
            line 1: expected only one definition of %0 in this body
        "#]],
    );
}

#[test]
fn broken_rules_are_explained() {
    check(
        &[
            "jump b7",
            "jump b0(%0)",
            "if is_atom(%0) then b1 else b2 b1: %1 = tuple() jump b2 b2: return %1",
            "%1 = cons(%0) return %1",
            "%1 = untag(%0) return %1",
            "%1 = map_get(%0, a) return %1",
            "%1 = caught_class() return %1",
            "if is_atom(%0) then b1 else b1 b1(%1): return %1",
            "invoke %1 = call m:g/0() then b1 else b2 b1: return a b2: return b",
            "invoke %1 = negate(%0) then b1 catch b2 b1: jump b2 b2: return b",
            "invoke %1 = negate(%0) then b1 else b2 b1: return a b2: return %1",
            "switch %0 [a: b1, a: b1] else b1 b1: return a",
        ],
        expect![[r#"
            in m:f/1: there is no b7
            in m:f/1, b0: an edge leads to the entry
            in m:f/1, b2, `return %1`: no definition of %1 dominates this use
            in m:f/1, b0, `%1 = cons(%0)`: it has 1 operands, and needs 2
            in m:f/1, b0, `return %1`: operand 0 is held as Int, and not as Term
            in m:f/1, b0, `%1 = map_get(%0, a)`: it fails quietly, so a guard must invoke it
            in m:f/1, b0, `%1 = caught_class()`: it is not at the start of a handler
            in m:f/1, b1: an edge that is no jump leads to a block with parameters
            in m:f/1, b0, `invoke %1 = call m:g/0() then b1 else b2`: a guard calls
            in m:f/1, b2: an edge without an exception leads to a handler
            in m:f/1, b2, `return %1`: no definition of %1 dominates this use
            in m:f/1, b0, `switch %0 [a: b1, a: b1] else b1`: a case is repeated
        "#]],
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_text_causes_no_panic(at in 0..SAMPLE.len(), cut in 0..6usize, new in "[0-9%@b\\\\'\"é(){}:, ]{0,2}") {
        let text = [&SAMPLE[..at], &new, SAMPLE.get(at + cut..).unwrap_or("")].concat();
        if let Ok(unit) = parse(&text) {
            let again = parse(&unit.to_string()).unwrap();
            prop_assert_eq!(verify(&again), verify(&unit));
            prop_assert_eq!(again, unit);
        }
    }
}
