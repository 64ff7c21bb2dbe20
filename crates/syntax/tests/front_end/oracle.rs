//! Generated modules must give `epp`'s forms, or else an error on the line of its first.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use erlcast_syntax::{abstract_format, parse_text};
use erlcast_term::{Term, etf};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{TestRunner, contextualize_config};

use crate::properties::{expression, form, noise};
use crate::{TOUR, config};

const RUN_EPP: &str = r#"
    {ok, Cases} = file:read_file("cases"),
    Parse = fun(Text) ->
        ok = file:write_file("nofile", Text),
        {ok, Forms} = epp:parse_file("nofile", [{location, {1, 1}}, {features, [maybe_expr]}]),
        case [Line || {error, {{Line, _}, _, _}} <- Forms] of
            [] -> Forms;
            [Line | _] -> Line
        end
    end,
    ok = file:write_file("results", term_to_binary(lists:map(Parse, binary_to_term(Cases)))),
    halt().
"#;

fn macros() -> impl Strategy<Value = String> {
    const INNER: &[&str] = &["X", "Y", "a", "??X", "?LINE", "?N", "?ID(Y)", "?ID(\nX)", "1.0e3"];
    #[rustfmt::skip]
    const OUTER: &[&str] = &[
        "V", "'a b'", "$\\n", "?N", "?N", "?M(1,\nV)", "?M(fun (A) -> A, A end, <<1, 2>>)", "?M(?M(a, b), \"s\")",
        "?ID(?FUNCTION_ARITY)", "?M", "?MODULE_STRING", "?FEATURE_ENABLED(maybe_expr)", "?M(~b\"x\", [1,\n2])",
    ];
    let constant =
        select(&["1", "f", "?ID", "?ID(2)", "x, y", "?N", "?LINE", "?FUNCTION_NAME"][..]);
    (constant, expression(INNER), expression(OUTER)).prop_map(|(n, m, body)| {
        format!(
            "-module(m).\n-define(ID(X), X).\n-define(N, {n}).\n-define(M, none).\n\
             -define(M(X, Y), ({m})).\nf({{_, _}}, _) -> {body}.\n"
        )
    })
}

fn condition() -> impl Strategy<Value = String> {
    let operands = "1 2.0 -3 a true false [1] {a,1} <<1,2>> #{a=>1} X defined(MODULE) defined(x) node() \
                    length(\"ab\") is_atom(a) element(1,{2}) max(1,1.0) round(2.5) erlang:'+'(1,2) f()";
    let operators = "+ - * / div rem band bsl bsr == =:= < >= and xor andalso orelse ++";
    let pick = |words: &'static str| select(words.split(' ').collect::<Vec<_>>());
    (vec(pick(operands), 3), pick(operators), pick("< >= =/=")).prop_map(|(x, op, test)| {
        format!(
            "-if(({} {op} {}) {test} {}).\nyes() -> 1.\n-else.\nno() -> 1.\n-endif.\n",
            x[0], x[1], x[2]
        )
    })
}

#[test]
fn generated_modules_agree_with_epp() {
    let literal = noise().prop_map(|text| format!("f() -> {text} .\n"));
    let strategy = prop_oneof![macros(), condition(), form(), literal];
    let mut runner = TestRunner::new(contextualize_config(config()));
    let mut cases: Vec<_> =
        (0..1_000).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    cases.push(TOUR.into());

    let folder = tempfile::tempdir().unwrap();
    let texts = Term::list(cases.iter().map(|text| Term::binary(text.as_str())));
    fs::write(folder.path().join("cases"), etf::encode(&texts)).unwrap();
    let erl =
        env::var_os("ERLCAST_OTP").map_or("erl".into(), |otp| PathBuf::from(otp).join("bin/erl"));
    let status =
        Command::new(erl).args(["-noshell", "-eval", RUN_EPP]).current_dir(&folder).status();
    assert!(status.expect("this test needs OTP 29, in ERLCAST_OTP or on the PATH").success());
    let results = etf::decode(&fs::read(folder.path().join("results")).unwrap()).unwrap();

    let results = results.as_list().unwrap();
    assert!(results.iter().filter(|result| result.as_list().is_some()).count() > cases.len() / 3);
    let mut differences = Vec::new();
    for (text, theirs) in cases.iter().zip(results) {
        let parse = parse_text(text);
        let ours = match parse.diagnostics.first() {
            Some(error) => Term::Int(error.location.unwrap().0.into()),
            None => Term::list(abstract_format::to_terms(&parse.module).unwrap()),
        };
        if ours != *theirs {
            differences.push(format!("{text}\nours: {ours}\nepp:  {theirs}\n"));
        }
    }
    differences.sort_by_key(String::len);
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(8)].join("\n")
    );
}
