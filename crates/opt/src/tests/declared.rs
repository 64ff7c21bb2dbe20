//! The inlining that a module asks for.

use erlcast_ir::verify;
use expect_test::{Expect, expect};

use super::lower;
use crate::inline_declared;

/// Shows the first function, where all the others are declared inline.
#[track_caller]
fn check(source: &str, expect: Expect) {
    let units = lower(source);
    let declared = |name: &_| units[1..].iter().find(|unit| unit.name == *name);
    let unit = inline_declared(units[0].clone(), declared);
    assert_eq!(verify(&unit), Ok(()));
    expect.assert_eq(&unit.to_string());
}

#[test]
fn code_counts_as_the_callers() {
    check(
        "f(X) -> {g(X)}. g(a) -> error(badarg, [a]).",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0 of m:g/1
          @1 = m:'-inlined-g/1-'/1 row 1 of m:g/1
        b0(%0):
          jump b1(%0)
        b1(%1):
          if exact(%1, a) then b2 else b3
        b2:
          raise error(badarg, [a]) @0
        b3:
          raise function_clause(%1) @1
        }
    "#]],
    );
}

#[test]
fn exceptions_go_to_the_callers_handler() {
    check(
        "f(X) -> try g(X) catch _:_ -> no end. g(X) -> m:h(X + 1).",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0 of m:g/1
          @1 = m:f/1 row 0
        b0(%0):
          jump b1(%0)
        b1(%1):
          invoke %2 = add(%1, 1) @0 then b2 catch b6
        b2:
          invoke %3 = call m:h/1(%2) @1 then b3 catch b6
        b3:
          jump b4(%3)
        b4(%4):
          jump b5
        b5:
          return %4
        b6:
          return no
        }
    "#]],
    );
}

#[test]
fn recursion_is_unrolled_once() {
    check(
        "f(X) -> g(X). g(X) -> g(fun() -> X end).",
        expect![[r#"
        body0 m:f/1 {
        b0(%0):
          jump b1(%0)
        b1(%1):
          %2 = fun body1(%1)
          tail_call m:g/1(%2)
        }
        body1 m:'-g/1-fun-0-'/0 is_fun {
        b0(%0):
          %1 = captured[0](%0)
          return %1
        }
    "#]],
    );
}
