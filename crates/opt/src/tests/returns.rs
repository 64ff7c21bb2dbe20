//! The tail calls that follow from what functions return.

use erlcast_abi::Word;
use erlcast_ir::interpret::{Interpreter, Stop};
use erlcast_ir::{Unit, verify};
use erlcast_term::{Mfa, Term};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{check_and_count, lower_unresolved};
use crate::returns::{Returns, Terms, find_passed_on_calls, find_returns, make_tail_calls};

/// The returns of `units`, taken as one group.
fn returns(units: &[Unit]) -> Vec<Returns> {
    find_returns(&units.iter().collect::<Vec<_>>(), |_| Terms::ANY)
}

/// Whether the recursive call in `again` becomes a tail call, if the loop ends with `end`.
fn is_tail_call(end: &str, again: &str) -> bool {
    let source = format!("loop(S) -> receive stop -> {end}; _ -> {again} end.");
    !returns(&lower_unresolved(&source))[0].tail_calls.is_empty()
}

#[test]
fn a_call_whose_result_is_known_need_not_return() {
    for (end, again) in [
        ("ok", "loop(S), ok"),
        ("ok", "ok = loop(S)"),
        ("ok = io:nl()", "ok = loop(S)"),
        ("7", "7 = loop(S), 7"),
        ("{ok, []}", "loop(S), {ok, []}"),
        ("{ok, S + 1}", "{ok, T} = loop(S), {ok, T}"),
        ("{ok, _} = io:read(S)", "{ok, _} = loop(S)"),
        ("S > 1", "case loop(S) of true -> true; false -> false end"),
        ("length(S)", "N = loop(S), true = is_integer(N), N"),
        ("S", "loop(S), S"),
        ("ok", "maybe ok ?= loop(S), ok end"),
        ("ok", "try io:nl() of _ -> loop(S) catch _ -> loop(S) end, ok"),
        ("ok", "F = fun() -> loop(S) end, F(), ok"),
        ("exit(normal)", "loop(S), io:nl()"),
        ("erlang:raise(exit, normal, [])", "1 + loop(S)"),
        ("receive after infinity -> ok end", "loop(S), io:nl()"),
    ] {
        assert!(is_tail_call(end, again), "{end}; {again}");
    }
}

#[test]
fn a_call_returns_if_anything_depends_on_it() {
    for (end, again) in [
        ("error", "loop(S), ok"),
        ("io:nl()", "ok = loop(S)"),
        ("ok", "m:loop(S), ok"),
        ("ok", "loop(S), io:nl(), ok"),
        ("ok", "loop(S), S + 1, ok"),
        ("ok", "try loop(S) catch _ -> ok end"),
        ("exit(normal)", "catch loop(S)"),
        ("0.0", "loop(S), -0.0"),
        ("1", "loop(S), 1.0"),
        ("S", "loop(S + 1), S"),
        ("{S, a}", "{A, B} = loop(S), {B, A}"),
        ("erlang:raise(S, normal, [])", "loop(S), io:nl()"),
    ] {
        assert!(!is_tail_call(end, again), "{end}; {again}");
    }
}

#[test]
fn any_call_need_not_return_if_every_result_is_passed_on() {
    let is_passed_on = |clauses: &str| {
        let source = format!("f() -> case other:f() of {clauses} end.");
        !find_passed_on_calls(&lower_unresolved(&source)[0]).is_empty()
    };
    assert!(is_passed_on("ok -> ok; Error -> Error"));
    assert!(is_passed_on("{ok, {A, B}} -> {ok, {A, B}}; {error, _} = E -> E; Other -> Other"));
    assert!(is_passed_on("[H | T] -> [H | T]; Other -> Other"));
    assert!(!is_passed_on("[H | T] -> [T | H]; Other -> Other"));
    assert!(!is_passed_on("ok -> ok; {error, _} = E -> E"));
    assert!(!is_passed_on("{ok, X} -> X; Error -> Error"));
    assert!(!is_passed_on("X when X == 1 -> 1; X -> X"));
}

#[test]
fn a_runaway_recursion_keeps_its_frames() {
    assert_eq!(returns(&lower_unresolved("f(N) -> 1 + f(N + 1)."))[0].tail_calls, []);
}

const RESULTS: &[&str] = &[
    "ok",
    "ok",
    "ok",
    "ok",
    "error",
    "S",
    "{ok, S}",
    "{ok, 1}",
    "{ok, get(log)}",
    "{error, S}",
    "S =:= ok",
    "throw(S)",
    "exit(done)",
    "ok = S",
    "{ok, _} = S",
    "erlang:raise(S, a, [])",
];

/// `CALL` stands for a recursive call, and `RESULT` for one of [`RESULTS`].
const STEPS: &[&str] = &[
    "CALL",
    "CALL, ok",
    "CALL, RESULT",
    "ok = CALL",
    "{ok, X} = CALL, {ok, X}",
    "{T, X} = CALL, {X, T}",
    "case CALL of ok -> ok; error -> RESULT; X -> X end",
    "case CALL of {ok, X} -> {ok, X}; {error, _} = E -> E; _ -> RESULT end",
    "case CALL of X when is_atom(X) -> X; _ -> RESULT end",
    "case S of ok -> CALL; _ -> RESULT end, ok",
    "CALL, put(log, [S | get(log)]), RESULT",
    "try CALL catch _ -> RESULT end",
    "[CALL || _ <- [1, 2]], RESULT",
    "(fun(S) -> CALL, RESULT end)(S), ok",
    "(fun Again(0) -> CALL; Again(N) -> Again(N - 1), RESULT end)(2)",
];

/// Three functions that call each other for as long as there are messages.
fn servers() -> impl Strategy<Value = String> {
    let call = (0..3, select(&["S", "S", "ok", "error", "{ok, S}"][..]));
    let step = (select(STEPS), call, select(RESULTS)).prop_map(|(step, (callee, arg), result)| {
        step.replace("CALL", &format!("f{callee}({arg})")).replace("RESULT", result)
    });
    // With one end for all three, it is likelier that their results are known.
    let end = prop::option::weighted(0.2, select(RESULTS));
    (select(RESULTS), vec((step.clone(), step, end), 3)).prop_map(|(shared_end, functions)| {
        let mut source = String::new();
        for (number, (a, b, end)) in functions.into_iter().enumerate() {
            let end = end.unwrap_or(shared_end);
            source +=
                &format!("f{number}(S) -> receive a -> {a}; b -> {b} after 0 -> {end} end.\n");
        }
        source
    })
}

const START: &str = "start(Messages, F, S) ->
    put(log, []), [self ! M || M <- Messages], {try {returned, F(S)} catch C:R -> {C, R} end, get(log)}.";

#[test]
fn results_are_among_those_found_and_tail_calls_keep_them() {
    let messages = vec(select(&["a", "b"][..]).prop_map(Term::atom), 0..5).prop_map(Term::list);
    let state = select(&["ok", "error", "{ok,1}", "2"][..]).prop_map(|text| text.parse().unwrap());
    let runs = vec((messages, 0..3usize, state), 12);
    check_and_count(256, (servers(), runs), 40, |(source, runs): (_, Vec<(Term, usize, Term)>)| {
        let (before, start) = (lower_unresolved(&source), lower_unresolved(START));
        let returns = returns(&before);
        let rewrite = |(unit, found): (&Unit, &Returns)| {
            let calls = [find_passed_on_calls(unit), found.tail_calls.clone()].concat();
            make_tail_calls(unit.clone(), &calls)
        };
        let after: Vec<_> = before.iter().zip(&returns).map(rewrite).collect();
        for unit in &after {
            prop_assert_eq!(verify(unit), Ok(()));
        }
        for (messages, first, state) in runs {
            let args = [messages, Term::ExternalFun(before[first].name.clone().into()), state];
            let run = |units: &[Unit]| -> Result<Term, Stop> {
                let mut interpreter =
                    Interpreter::new(units.iter().chain(&start), Word::Bits64, 100_000);
                interpreter.call(&Mfa::new("m", "start", 3), args.to_vec())
            };
            let expected = run(&before).unwrap();
            if let [how, result] = expected.as_tuple().unwrap()[0].as_tuple().unwrap()
                && how.is_atom("returned")
            {
                prop_assert!(returns[first].terms.may_contain(result), "{result}");
            }
            prop_assert_eq!(run(&after), Ok(expected));
        }
        Ok(before != after)
    });
}
