//! Large functions give code of a proportionate size, on a small native stack.

use erlcast_ir::Unit;
use erlcast_sema::check::{NoModules, check};
use erlcast_syntax::parse_text;

use super::{lower, size};

/// The size of the code for `function`.
fn size_of(function: String) -> usize {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(move || size(&lower(&function)[0])).unwrap().join().unwrap()
}

fn clauses(count: usize, clause: impl Fn(usize) -> String) -> String {
    (0..count).map(clause).collect::<Vec<_>>().join(";\n") + "."
}

fn nested(depth: usize, level: impl Fn(usize) -> (String, String)) -> String {
    let (before, after): (Vec<_>, Vec<_>) = (0..depth).map(level).unzip();
    format!("f(X) -> {} X {}.", before.concat(), after.into_iter().rev().collect::<String>())
}

#[test]
fn many_clauses_that_test_different_arguments() {
    let clause = |n| if n % 2 == 0 { format!("f({n}, X) -> X") } else { format!("f(X, {n}) -> X") };
    assert!(size_of(clauses(10_000, clause)) < 5 * 10_000);
}

#[test]
fn clauses_whose_full_tree_is_exponential() {
    let clause = |row: usize| {
        let pattern = |column: usize| match (row * 7 + column * column * 3 + row * column) % 8 {
            0 => "true",
            1 => "false",
            _ => "_",
        };
        format!("f({}) -> m:g({row})", (0..40).map(pattern).collect::<Vec<_>>().join(", "))
    };
    assert!(size_of(clauses(200, clause)) < 200 * 40);
}

#[test]
fn constant_clauses_become_data() {
    let dense = |n| format!("f({n}) -> {{{n}}}");
    let sparse = |n| format!("f(X) when is_integer(X, {n}00, {n}05) -> {{{n}}}");
    let pairs = |n| format!("f(a{n}, \"{n}\") -> {n}");
    for function in [clauses(2_000, dense), clauses(2_000, sparse), clauses(2_000, pairs)] {
        assert!(size_of(function) < 40);
    }
}

#[test]
fn deeply_nested_cases() {
    let level = |n| (format!("case X of {n} -> {n}; _ -> "), " end".to_owned());
    assert!(size_of(nested(2_000, level)) < 5 * 2_000);
}

#[test]
fn nested_after_bodies_are_not_copied() {
    let level = |_| ("try m:g() after ".to_owned(), " end".to_owned());
    assert!(size_of(nested(200, level)) < 15 * 200);
}

#[test]
fn long_patterns() {
    let items = vec!["1"; 5_000].join(", ");
    assert!(size_of(format!("f([{items}, a]) -> a; f([{items} | T]) -> T.")) < 5 * 5_000);
}

#[test]
fn constants_of_wide_literals_stay_data() {
    let each = |part: &str| (0..5_000).map(|n| format!("{n}{part},")).collect::<String>();
    let (plain, pairs) = (each(""), each(" => a"));
    let (list, tail) = (format!("[{plain} X]"), format!("[{plain} 0 | X]"));
    let (map, bits) = (format!("#{{{pairs} X => 1}}"), format!("<<{plain} X>>"));
    for literal in [list, tail, format!("{{{plain} X}}"), map, bits] {
        let unit = &lower(&format!("f(X) -> {literal}."))[0];
        assert!(size(unit) < 5 && unit.bodies[Unit::MAIN].values.len() < 10);
    }
}

#[test]
fn deep_constants() {
    for (open, close) in [("{", "}"), ("[1 | ", "]"), ("#{a => ", "}"), ("\"a\" ++ ", "")] {
        let function = format!("f() -> {}[]{}.", open.repeat(5_000), close.repeat(5_000));
        assert!(size_of(function) < 5_000);
    }
}

#[test]
fn records_that_double_are_not_spelled_out() {
    let record = |n| format!("-record(r{}, {{a = #r{n}{{}}, b = #r{n}{{}}}}).\n", n + 1);
    let records = "-record(r0, {a, b}).\n".to_owned() + &(0..99).map(record).collect::<String>();
    let filled = format!("{}X{}", "#r0{_ = ".repeat(99), "}".repeat(99));
    for function in ["f() -> #r99{}.", &format!("f(X) -> {filled}."), &format!("f({filled}) -> X.")]
    {
        let forms = format!("{records}{function}");
        assert!(lower(&forms)[0].to_string().contains("raise error(system_limit)"));
        let found = check(&parse_text(&format!("-module(m). {forms}")).module, &[], &NoModules);
        let errors: Vec<_> = found.iter().filter(|it| it.is_error()).map(|it| it.code).collect();
        assert_eq!(errors, ["function_too_large"]);
    }
}
