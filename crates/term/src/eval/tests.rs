//! The evaluator against OTP, on every combination of some awkward operands.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::{Failure, Segment, SegmentType, call, update_map};
use crate::{Bits, Term, etf};

const MAX_BITS: u64 = 1 << 12;

const OPERANDS: &str = r#"[0, 1, 2, -1, -7, 64, 16#d800, 16#1f600, 9007199254740993,
    -9223372036854775808, 18446744073709551617, -340282366920938463463374607431768211456,
    0.0, -0.0, 1.0, 2.5, -0.5, 1.0004882812509095, 6.0e-8, 65520.0, 1.0e308,
    true, false, a, fun m:f/2, [], [1, 2], [a | b], {}, {a, 1}, {1, 2}, #{}, #{1 => a, a => b},
    <<>>, <<1, 2, 3>>, <<1, 2:3>>]"#;

/// Fewer, for where there are three.
const FEW_OPERANDS: &str =
    "[0, 1, 2, -1, 18446744073709551617, 1.0, a, {a, 1}, #{1 => a}, <<1, 2, 3>>, <<1, 2:3>>]";

const UNARY: &str = "+ - bnot not abs float trunc round floor ceil hd tl length size tuple_size \
    byte_size bit_size map_size tuple_to_list list_to_tuple is_atom is_binary is_bitstring \
    is_boolean is_float is_function is_integer is_list is_map is_number is_tuple is_pid is_port \
    is_record is_reference";
const BINARY: &str = "+ - * / div rem band bor bxor bsl bsr and or xor =:= =/= == /= < =< > >= min \
    max element ++ binary_part is_record is_function is_map_key map_get";
const TERNARY: &str = "setelement binary_part is_integer is_record";

/// Each question is `{Source, Args}`, where the source is that of a fun.
const ASK: &str = r#"
    {ok, Questions} = file:read_file("questions"),
    Fun = fun(Source) ->
        {ok, Tokens, _} = erl_scan:string(Source ++ "."),
        {ok, [Expr]} = erl_parse:parse_exprs(Tokens),
        element(2, erl_eval:expr(Expr, []))
    end,
    Answers = [try {ok, apply(Fun(Source), Args)} catch error:Reason -> {error, Reason} end
               || {Source, Args} <- binary_to_term(Questions)],
    ok = file:write_file("answers", term_to_binary(Answers)),
    halt().
"#;

struct Case {
    source: String,
    args: Vec<Term>,
    ours: Result<Term, Failure>,
}

#[track_caller]
fn check(mut cases: Vec<Case>) {
    let total = cases.len();
    cases.retain(|case| case.ours != Err(Failure::Unknown));
    assert!(cases.len() * 10 > total * 9, "only {} of {total} are evaluated", cases.len());

    let folder = tempfile::tempdir().unwrap();
    let question =
        |case: &Case| Term::tuple([Term::string(&case.source), Term::list(case.args.clone())]);
    let questions = Term::list(cases.iter().map(question));
    fs::write(folder.path().join("questions"), etf::encode(&questions)).unwrap();
    let erl =
        env::var_os("ERLCAST_OTP").map_or("erl".into(), |otp| PathBuf::from(otp).join("bin/erl"));
    let status = Command::new(erl).args(["-noshell", "-eval", ASK]).current_dir(&folder).status();
    assert!(status.expect("this test needs OTP 29, in ERLCAST_OTP or on the PATH").success());
    let answers = etf::decode(&fs::read(folder.path().join("answers")).unwrap()).unwrap();
    let answers = answers.as_list().unwrap();
    assert_eq!(answers.len(), cases.len());

    let mut differences = Vec::new();
    for (Case { source, args, ours }, theirs) in cases.into_iter().zip(answers) {
        let ours = match ours {
            Ok(value) => Term::tuple([Term::atom("ok"), value]),
            Err(Failure::Error(reason)) => Term::tuple([Term::atom("error"), reason]),
            Err(Failure::Unknown) => unreachable!("those were left out"),
        };
        if ours != *theirs {
            differences.push(format!("{source} on {}: {ours}, OTP {theirs}", Term::list(args)));
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}

/// Every list of `count` of the `operands`.
fn combinations(operands: &str, count: usize) -> Vec<Vec<Term>> {
    let operands: Term = operands.parse().unwrap();
    let operands = operands.as_list().unwrap();
    (0..count).fold(vec![Vec::new()], |shorter, _| {
        let extend = |args: &Vec<Term>| {
            Vec::from_iter(
                operands.iter().map(|last| [&args[..], std::slice::from_ref(last)].concat()),
            )
        };
        shorter.iter().flat_map(extend).collect()
    })
}

#[test]
fn functions_agree_with_otp() {
    let mut cases = Vec::new();
    for (arity, functions, operands) in
        [(1, UNARY, OPERANDS), (2, BINARY, OPERANDS), (3, TERNARY, FEW_OPERANDS)]
    {
        for function in functions.split(' ') {
            for args in combinations(operands, arity) {
                let ours = call(function, &args, MAX_BITS);
                cases.push(Case { source: format!("fun erlang:'{function}'/{arity}"), args, ours });
            }
        }
    }
    for (operator, is_exact) in [("=>", false), (":=", true)] {
        for args in combinations(FEW_OPERANDS, 3) {
            let ours = update_map(&args[0], &args[1], &args[2], is_exact);
            let source = format!("fun(M, K, V) -> M#{{K {operator} V}} end");
            cases.push(Case { source, args, ours });
        }
    }
    check(cases);
}

#[test]
fn segments_agree_with_otp() {
    use SegmentType::{Float, Integer, Utf8, Utf16, Utf32};
    let layouts = [
        ("/integer", Integer, 1, None),
        (":0/integer", Integer, 1, Some(0)),
        (":13/integer", Integer, 1, Some(13)),
        (":72/integer", Integer, 1, Some(72)),
        ("/float", Float, 1, None),
        (":16/float", Float, 1, Some(16)),
        (":32/float", Float, 1, Some(32)),
        (":24/float", Float, 1, Some(24)),
        ("/binary", SegmentType::Bits, 8, None),
        (":2/binary", SegmentType::Bits, 8, Some(16)),
        ("/bits", SegmentType::Bits, 1, None),
        (":9/bits", SegmentType::Bits, 1, Some(9)),
        ("/utf8", Utf8, 1, None),
        ("/utf16", Utf16, 1, None),
        ("/utf32", Utf32, 1, None),
    ];
    let mut cases = Vec::new();
    for (specifiers, ty, unit, bits) in layouts {
        for (order, is_little) in [("big", false), ("little", true)] {
            for args in combinations(OPERANDS, 1) {
                let mut built = Bits::default();
                built.push_bit(true);
                let ours =
                    match (Segment { ty, is_little, unit, bits }).append(&args[0], &mut built) {
                        Some(()) => Ok(Term::Bits(built.into())),
                        None => Err(Failure::error("badarg")),
                    };
                let source = format!("fun(X) -> <<1:1, X{specifiers}-{order}>> end");
                cases.push(Case { source, args, ours });
            }
        }
    }
    check(cases);
}
