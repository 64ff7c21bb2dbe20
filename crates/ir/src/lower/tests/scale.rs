//! Large functions give code of a proportionate size, on a small native stack.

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
