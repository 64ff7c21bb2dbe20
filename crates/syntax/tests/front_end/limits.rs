//! Large input works, and runaway input ends in an error.

use erlcast_syntax::ast::MAX_NESTING;
use erlcast_syntax::{FileId, abstract_format, parse_text, print_module};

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
    check_works(&format!("f() -> [0{}, x].", " + 1".repeat(20_000)));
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
