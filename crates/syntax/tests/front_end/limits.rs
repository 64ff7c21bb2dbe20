//! Large input works, and runaway input ends in an error.

use erlcast_syntax::ast::MAX_NESTING;
use erlcast_syntax::{
    FileId, MAX_FILE_SIZE, Options, abstract_format, decode_source, parse_text, print_module,
};
use erlcast_term::MAX_INTEGER_BITS;

use crate::Fixture;

#[track_caller]
fn check_works(text: &str) {
    let parse = parse_text(text);
    assert_eq!(parse.diagnostics, []);
    let back = abstract_format::decode(FileId(0), &abstract_format::encode(&parse.module)).unwrap();
    assert!(print_module(&back) == print_module(&parse.module));
}

#[track_caller]
fn check_fails(text: &str, code: &str) {
    let codes: Vec<_> = parse_text(text).diagnostics.iter().map(|error| error.code).collect();
    assert_eq!(codes, [code]);
}

#[test]
fn long_and_deep_code_works() {
    check_works(&format!("f() -> [{}0].", "1,".repeat(100_000)));
    check_works(&format!("f() -> {}0{}.", "case x of _ -> ".repeat(2_000), " end".repeat(2_000)));
    check_works(&format!("f() -> [0{}, x].", " + 1".repeat(15_000)));
}

#[test]
fn nesting_has_a_limit() {
    check_fails(&format!("f() -> {}", "(".repeat(MAX_NESTING as usize + 1)), "nesting_too_deep");
    check_fails(&format!("-a({}{}).", "[".repeat(10_000), "]".repeat(10_000)), "bad_attribute");
}

#[test]
fn expansion_has_a_limit() {
    let body = "X, ".repeat(2_000);
    check_fails(&format!("-define(A(X), [{body}0]). f() -> ?A([{body}0])."), "macro_too_large");
}

#[test]
fn macros_nest_within_a_limit() {
    let chain = |depth| {
        let links: String = (0..depth).map(|n| format!("-define(M{n}, ?M{}). ", n + 1)).collect();
        format!("{links} -define(M{depth}, 1). f() -> ?M0.")
    };
    assert_eq!(parse_text(&chain(10_000)).diagnostics, []);
    check_fails(&chain(10_001), "macro_too_large");
}

#[test]
fn includes_have_limits() {
    let codes = |text: &str| -> Vec<_> {
        let parse = Fixture::new(text).parse(&Options::default());
        parse.diagnostics.iter().map(|error| error.code).collect()
    };
    let chain =
        |depth| (0..depth).map(|n| format!("-include(\"{n}\").\n%%- {n}\n")).collect::<String>();
    assert!(codes(&chain(8)).is_empty());
    assert_eq!(codes(&chain(9)), ["include_too_deep"]);
    let repeated = |count| "-include(\"a\").\n".repeat(count) + "%%- a\n";
    assert!(codes(&repeated(10_000)).is_empty());
    assert_eq!(codes(&repeated(10_001)), ["include_too_deep"]);
}

#[test]
fn files_have_a_limit() {
    let error = decode_source(FileId(0), &vec![0; MAX_FILE_SIZE + 1]).unwrap_err();
    assert_eq!(error.title, "the file is larger than 256 MiB");
}

#[test]
fn names_have_a_limit() {
    check_works(&format!("f() -> '{}'.", "é".repeat(255)));
    check_fails(&format!("f() -> {}.", "a".repeat(256)), "name_too_long");
    check_fails(&format!("f({}) -> 1.", "A".repeat(256)), "name_too_long");
}

#[test]
fn integers_have_a_limit() {
    let digits = "v".repeat(MAX_INTEGER_BITS as usize / 5);
    assert_eq!(parse_text(&format!("f() -> 32#{digits}.")).diagnostics, []);
    check_fails(&format!("f() -> 32#1{digits}."), "bad_number");
}

#[test]
fn sizes_in_a_constant_have_a_limit_together() {
    assert_eq!(parse_text("-a([<<0:8388608>>, <<0:8388608>>]).").diagnostics, []);
    check_fails("-a([<<0:8388608>>, <<0:8388609>>]).", "bad_attribute");
    check_fails(&format!("-a(<<\"{}\":16777216>>).", "a".repeat(10_000)), "bad_attribute");
}
