use erlcast_abi::Word;
use erlcast_term::Term;
use expect_test::{Expect, expect};

use super::{Interpreter, Stop};
use crate::{parse, verify};

/// Calls the first of the units, which blank lines separate.
#[track_caller]
fn check(word: Word, text: &str, args: &str, expect: Expect) {
    let units: Vec<_> = text.split("\n\n").map(|it| parse(it).unwrap()).collect();
    units.iter().for_each(|unit| verify(unit).unwrap());
    let args = args.parse::<Term>().unwrap().as_list().unwrap().to_vec();
    expect.assert_eq(&match Interpreter::new(&units, word, 10_000).call(&units[0].name, args) {
        Ok(result) => result.to_string(),
        Err(Stop::Raised(it)) => format!("{}:{} {}", it.class, it.reason, it.trace),
        Err(stop) => format!("{stop:?}"),
    });
}

#[test]
fn trace_shows_inlined_calls_and_counts_recursion_once() {
    let sum = "body0 m:sum/1 {
          @0 = m:sum/1 row 0
          @1 = m:sum/1 row 1
          @2 = m:stop/1 row 0 in @1
        b0(%0): if is_cons(%0) then b1 else b2
        b1: %1 = tail(%0) %2 = call m:sum/1(%1) @0 return %2
        b2: raise function_clause(%0) @2 }";
    check(
        Word::Bits64,
        sum,
        "[[1,2,3|x]]",
        expect![
            "error:function_clause [{m,stop,[x],[{row,0}]},{m,sum,1,[{row,1}]},{m,sum,1,[{row,0}]}]"
        ],
    );
}

#[test]
fn handler_catches_from_a_closure_in_another_unit() {
    let text = "body0 m:f/1 {
        b0(%0): %1 = fun body1(%0) invoke %2 = call m:run/1(%1) then b1 catch b2
        b1: return %2
        b2: %3 = caught_class() %4 = caught_reason() %5 = tuple(%3, %4) return %5 }
        body1 m:'-f/1-fun-0-'/1 is_fun { b0(%0, %1): %2 = captured[0](%1) %3 = cons(%0, %2) raise throw(%3) }

        body0 m:run/1 { b0(%0): tail_call fun(a, %0) }";
    check(Word::Bits64, text, "[b]", expect!["{throw,[a|b]}"]);
}

#[test]
fn raw_integers_have_the_size_of_a_word() {
    let square =
        "body0 m:f/1 { b0(%0): %1 = untag(%0) %2 = int_mul(%1, %1) %3 = box_int(%2) return %3 }";
    check(Word::Bits64, square, "[65537]", expect!["4295098369"]);
    check(Word::Bits32, square, "[65537]", expect!["131073"]);
    check(Word::Bits32, square, "[1000000000]", expect![[r#"Undefined("Untag on [1000000000]")"#]]);
}

#[test]
fn bits_are_built_and_read() {
    let text = "body0 m:f/2 { b0(%0, %1):
          %2 = bits_build[integer little sized, utf16](%0, 12, %1)
          %3 = bits_read[integer little signed](%2, int(0), int(12))
          invoke %4 = bits_read_utf[utf16](%2, int(12)) then b1 else b2
        b1: %5 = tuple(%2, %3, %4) return %5
        b2: unreachable }";
    check(
        Word::Bits64,
        text,
        "[-300, 128512]",
        expect!["{<<212,237,131,221,224,0:4>>,-300,128512}"],
    );
    check(Word::Bits64, text, "[1, 55296]", expect!["error:badarg []"]);
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    check(Word::Bits64, "body0 m:f/0 { b0: jump b1 b1: jump b1 }", "[]", expect!["OutOfFuel"]);
}
