//! The disk cache, from one process to the next.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::process::finish;
use crate::project::{Project, files};
use crate::running::Running;

const PROGRAM: &str = r#"
    %%- m.erl
    -module(m).
    -export([main/1]).
    main(_) -> io:format("~w", [{other:small(), catch other:late()}]).
    %%- other.erl
    -module(other).
    -export([small/0]).
    -include("value.hrl").
    small() -> ?VALUE.
    %%- include/value.hrl
    -define(VALUE, 1).
"#;

#[test]
fn every_kind_of_change_is_noticed() {
    let project = Project::new(PROGRAM);
    project.edit("m.erl", "catch other:late()", "try other:late() catch _:Why -> Why end");
    let run = |options| project.output(&format!("run m.erl other.erl -I include {options}"));
    assert_eq!(run(""), "{1,undef}");
    project.edit("include/value.hrl", "1", "2");
    assert_eq!(run(""), "{2,undef}");
    project.write("value.hrl", "-ifndef(VALUE). -define(VALUE, nearer). -endif.");
    assert_eq!(run(""), "{nearer,undef}");
    assert_eq!(run("-DVALUE=given"), "{given,undef}");
    project.edit("other.erl", "small/0]).", "small/0, late/0]).\nlate() -> here.");
    fs::remove_file(project.path("value.hrl")).unwrap();
    assert_eq!(run(""), "{2,here}");
}

#[test]
fn second_build_does_nothing() {
    let project = Project::new(PROGRAM);
    project.edit("m.erl", "catch other:late()", "ok");
    project.output("build m.erl other.erl -I include");
    let timings = project.erlcast("build m.erl other.erl -I include --timings").stderr;
    assert_eq!(timings.matches(": 0 done").count(), 5, "{timings}");
}

#[test]
fn log_tells_the_phases_and_what_the_cache_lacked() {
    let project = Project::new(PROGRAM);
    project.edit("m.erl", "catch other:late()", &format!("{:?}", project.folder()));
    let log = |level| {
        let mut command = project.command("build m.erl other.erl -I include");
        finish(command.env("ERLCAST_LOG", level), b"").stderr
    };
    let (first, second) = (log("debug"), log("debug"));
    let is_main = |line: &str| line.contains("generating") && line.contains("m:main/1");
    assert!(first.lines().any(|line| is_main(line) && line.contains("\"generate\"")), "{first}");
    assert!(!second.lines().any(is_main), "{second}");
    assert_eq!(log("info").lines().count(), 5);
    assert!(log("loud").starts_with("error: ERLCAST_LOG must be"));
}

/// These share one test because each needs a cache of its own, which takes long to fill.
#[test]
fn executable_is_the_same_on_any_threads_after_a_kill_two_builds_at_once_and_damage() {
    let project = Project::new(PROGRAM);
    let cache = project.path("cache");
    let arguments = |output| format!("build -O0 m.erl other.erl -I include -o {output}");
    project.output(&arguments("expected"));
    let command = |output| {
        let mut command = project.command(&arguments(output));
        command.env("ERLCAST_CACHE", &cache);
        command
    };
    let build = |output, threads| {
        let ended = finish(command(output).args(["-j", threads]), b"");
        assert_eq!(ended.status, Some(0), "{}", ended.stderr);
        assert!(
            fs::read(project.path(output)).unwrap() == fs::read(project.path("expected")).unwrap()
        );
    };

    let mut killed = Running::start(&mut command("killed"));
    while files(&cache).len() < 300 && !killed.has_ended() {
        std::thread::sleep(Duration::from_millis(20));
    }
    drop(killed);
    std::thread::scope(|scope| {
        scope.spawn(|| build("one", "1"));
        build("two", "5");
    });

    for (number, path) in files(&cache).into_iter().enumerate() {
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        match number % 16 {
            _ if bytes.starts_with(b"\x7fELF") && bytes.len() > 500_000 => bytes[middle] ^= 1,
            0 => bytes.truncate(middle),
            1 if middle > 0 => bytes[middle] ^= 1,
            _ => continue,
        }
        fs::write(path, bytes).unwrap();
    }
    build("mended", "2");

    let size = || files(&cache).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>();
    assert!(size() > 2 << 20);
    project.edit("include/value.hrl", "1", "2");
    assert_eq!(finish(command("bounded").env("ERLCAST_CACHE_LIMIT", "1"), b"").status, Some(0));
    assert!(size() <= 1 << 20);
    assert_eq!(finish(project.command("clean").env("ERLCAST_CACHE", &cache), b"").status, Some(0));
    assert_eq!(files(&cache), Vec::<PathBuf>::new());
}

/// A program as lines, each with its file and its alternatives. Between them they change what is
/// inlined, exported, reached and defined across modules, and where the lines are.
const CHOICES: &[(&str, &[&str])] = &[
    ("a.erl", &["-module(a). -export([main/1, g/1]). -include(\"c.hrl\")."]),
    ("a.erl", &["", "% A comment.\n"]),
    ("a.erl", &["main(X) -> g(X).", "main(X) -> b:h(X).", "main(X) -> {b:k(X), #r{x = X}}."]),
    ("a.erl", &["g(X) -> {X, ?C}.", "g(_) -> fun b:h/1.", "g(X) -> [b:k(Y) || Y <- X]."]),
    (
        "b.erl",
        &["-module(b). -export([big/1]). -compile(nowarn_unused_function). -include(\"c.hrl\")."],
    ),
    ("b.erl", &["-export([h/1, k/1]).", "-export([h/1]).", "-export([k/1])."]),
    ("b.erl", &["h(X) -> k(X).", "h(X) -> a:g(X).", "h(X) -> {X, 0.0}.", "h(X) -> {X, -0.0}."]),
    ("b.erl", &["k(X) -> X * 2.", "k(X) -> X#r.x.", "k(X) -> lists:reverse(X, ?C)."]),
    (
        "b.erl",
        &[
            "big(X) -> [{Y, one} || Y <- X] ++ [k(Y) || Y <- X].",
            "big(X) -> [{Y, two} || Y <- X] ++ [k(Y) || Y <- X].",
            "big(X) -> lists:sort(fun(A, B) -> k(A) < k(B) end, X).",
            "big(X) -> {X, <<0:80000>>, ordsets, union}.",
        ],
    ),
    ("c.hrl", &["-define(C, 1).", "-define(C, b:h(2))."]),
    ("c.hrl", &["-record(r, {x}).", "-record(r, {y = 1, x})."]),
];

/// Builds the program that `picks` choose. A macro is a part of the key of all that the cache has on
/// a source, so under a new `history` none of that is found, and no earlier output either. OTP's part
/// stays warm, for speed.
fn build_choices(project: &Project, picks: &[usize], history: &str) -> Vec<u8> {
    for file in ["a.erl", "b.erl", "c.hrl"] {
        let lines = CHOICES.iter().zip(picks).filter(|((name, _), _)| *name == file);
        let lines =
            lines.map(|((_, choices), pick)| format!("{}\n", choices[pick % choices.len()]));
        project.write(file, lines.collect::<String>());
    }
    let (output, history) = (history, project.path(history));
    project.output(&format!("build a.erl b.erl -DHISTORY={history:?} -o {output}"));
    fs::read(history).unwrap()
}

proptest! {
    #![proptest_config(Config {
        cases: 3,
        max_shrink_iters: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn after_any_edits_a_warm_build_has_the_bytes_of_a_cold_one(
        mut picks in prop::collection::vec(0..12usize, CHOICES.len()),
        edits in prop::collection::vec((1..CHOICES.len(), 1..3usize), 6..10),
    ) {
        let project = Project::new("");
        build_choices(&project, &picks, "warm");
        for (step, (line, change)) in edits.into_iter().enumerate() {
            picks[line] += change;
            let warm = build_choices(&project, &picks, "warm");
            let cold = build_choices(&project, &picks, &format!("cold{step}"));
            prop_assert!(warm == cold, "they differ after edit {step}");
        }
    }
}
