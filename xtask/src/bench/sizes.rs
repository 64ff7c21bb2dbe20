//! How a build's time and memory grow with the size of one function or module.

use std::process::Command;

use super::Bench;
use super::builds::{empty_cache, write};
use super::measure::once;
use crate::shell::Result;

/// What is measured, its full size, and the function `f/1` of a given size.
type Shape = (&'static str, usize, fn(usize) -> String);

const SHAPES: &[Shape] = &[
    ("List", 100_000, |n| format!("f(_) -> [{}].", each(n, "N", ","))),
    ("List with a variable", 100_000, |n| format!("f(X) -> [{}, X].", each(n, "N", ","))),
    ("Tuple", 100_000, |n| format!("f(_) -> {{{}}}.", each(n, "N", ","))),
    ("Tuple with a variable", 100_000, |n| format!("f(X) -> {{{}, X}}.", each(n, "N", ","))),
    ("Map", 100_000, |n| format!("f(_) -> #{{{}}}.", each(n, "N => a", ","))),
    ("Map with a variable", 100_000, |n| {
        format!("f(X) -> #{{{}, a => X}}.", each(n, "N => a", ","))
    }),
    ("Binary", 100_000, |n| format!("f(_) -> <<{}>>.", each(n, "N:32", ","))),
    ("Binary with a variable", 100_000, |n| format!("f(X) -> <<{}, X>>.", each(n, "N:32", ","))),
    ("String", 100_000, |n| format!("f(_) -> \"{}\".", each(n, "a", ""))),
    ("String with a variable", 100_000, |n| format!("f(X) -> \"{}\" ++ X.", each(n, "a", ""))),
    ("Clauses on atoms", 10_000, |n| clauses(n, "f(aN) -> g(N)")),
    ("Clauses on integers", 10_000, |n| clauses(n, "f(N) -> g(N)")),
    ("Clauses on tuples", 10_000, |n| clauses(n, "f({aN, X}) -> {X, N}")),
    ("Clauses on binaries", 10_000, |n| clauses(n, "f(<<\"kN:\", X/binary>>) -> {X, N}")),
    ("Clauses on strings", 10_000, |n| clauses(n, "f(\"kN:\" ++ X) -> {X, N}")),
    ("Clauses with guards", 10_000, |n| clauses(n, "f({X, Y}) when X > N, Y < N -> {X, N}")),
    ("Calls, results unused", 10_000, |n| format!("f(X) -> {}, X.", each(n, "g(N)", ",\n"))),
    ("Calls, all results used", 10_000, |n| format!("f(_) -> {{{}}}.", each(n, "g(N)", ",\n"))),
    ("Nested `case`s", 2_000, |n| {
        let levels = each(n, "case g(N) of X -> N; VN -> {VN,", "\n");
        format!("f(X) -> {levels} X {}.", each(n, "} end", "\n"))
    }),
    ("Functions", 10_000, |n| {
        format!(
            "-compile([export_all, nowarn_export_all]).\n{}",
            each(n, "fN(X) -> {g(X), N}.", "\n")
        ) + "\nf(X) -> X."
    }),
];

/// `count` copies of `text`, each with its number for `N`.
fn each(count: usize, text: &str, separator: &str) -> String {
    (0..count).map(|it| text.replace('N', &it.to_string())).collect::<Vec<_>>().join(separator)
}

fn clauses(count: usize, clause: &str) -> String {
    each(count, clause, ";\n") + ";\nf(X) -> X."
}

/// A program in which nothing is known of the argument of `f/1`, or of what `g/1` does.
fn program(function: &str) -> String {
    format!(
        "-module(sizes).
-export([main/1, f/1, g/1]).
{function}
main(Args) -> put(g, fun abs/1), f(length(Args)).
g(X) -> (get(g))(X).
"
    )
}

pub(super) fn sizes(bench: &Bench) -> Result {
    let (cache, source) = (empty_cache(bench), bench.folder.join("sizes.erl"));
    let build = |function: &str, level: &str| {
        write(&source, program(function))?;
        let run =
            once(bench.erlcast("build").arg(&source).arg(level).env("ERLCAST_CACHE", &cache))?;
        once(&mut Command::new(bench.folder.join("sizes")))?;
        Ok::<_, String>(format!(" {:.2} s, {:.0} MB |", run.seconds, run.megabytes))
    };
    let levels = ["-O2", "-O0"];
    // What every program needs of OTP is then in the cache.
    levels.iter().try_for_each(|level| build("f(X) -> X.", level).map(drop))?;
    println!("| Source | Size | `-O2`, a tenth | `-O2` | `-O0`, a tenth | `-O0` |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, size, function) in SHAPES {
        let cells =
            levels.map(|level| [size / 10, *size].map(|size| build(&function(size), level)));
        println!("| {name} | {size} |{}", cells.into_iter().flatten().collect::<Result<String>>()?);
    }
    Ok(())
}
