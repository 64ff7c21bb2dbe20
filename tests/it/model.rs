//! The execution model itself, on a native stack of 256 KB.

use std::process::Command;

use crate::process::{Ended, finish};
use crate::project::Project;

const PROGRAM: &str = r#"
    %%- model.erl
    -module(model).
    -export([main/1]).

    main(["deep"]) -> io:format("~w", [sum(1000000)]);
    main(["tail"]) -> io:format("~w", [even(10000000, fun odd/2)]);
    main(["caught"]) -> io:format("~w", [try ping(100000) catch error:Why -> Why end]);
    main(["uncaught"]) -> ping(100000);
    main(["endless"]) -> try sum(-1) catch _:_ -> io:format("caught") after io:format("after") end;
    main(["slices"]) ->
        Parent = self(),
        [spawn(fun() -> count(Parent, Name, 20000) end) || Name <- [$a, $b]],
        io:put_chars([receive Name -> Name end || _ <- lists:seq(1, 40000)]).

    sum(0) -> 0;
    sum(N) -> {Sum} = {sum(N - 1)}, max(Sum, 0) + N.

    even(0, _) -> even;
    even(N, Odd) -> Odd(N - 1, Odd).
    odd(N, Odd) -> even(N - 1, Odd).

    ping(0) -> error(bottom);
    ping(N) -> {pong(N - 1)}.
    pong(N) -> {ping(N - 1)}.

    count(_, _, 0) -> ok;
    count(Parent, Name, N) -> Parent ! Name, count(Parent, Name, N - 1).
"#;

/// Runs one part of the program after the shell commands in `setup`, in each mode of transfer.
fn run(part: &str, setup: &str, check: impl Fn(Ended)) {
    let project = Project::new(PROGRAM);
    for options in ["", "-O0", "--transfers plain"] {
        project.output(&format!("build model.erl {options}"));
        let script = format!("ulimit -s 256; {setup} exec ./model {part}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(project.folder()).env("ERLCAST_SCHEDULERS", "1");
        check(finish(&mut shell, b""));
    }
}

#[test]
fn recursion_goes_a_million_deep() {
    run("deep", "", |ended| assert_eq!(ended.transcript(), "500000500000"));
}

#[test]
fn tail_calls_take_no_stack() {
    run("tail", "export ERLCAST_STACK_LIMIT=1000;", |ended| assert_eq!(ended.transcript(), "even"));
}

#[test]
fn error_from_deep_down_is_caught() {
    run("caught", "", |ended| assert_eq!(ended.transcript(), "bottom"));
}

#[test]
fn uncaught_error_shows_eight_frames() {
    run("uncaught", "", |ended| {
        assert_eq!(ended.status, Some(127));
        assert!(ended.stderr.contains("bottom"), "{}", ended.stderr);
        let frames = ["ping/1", "pong/1"].map(|name| ended.stderr.matches(name).count());
        assert_eq!(frames, [4, 4], "{}", ended.stderr);
    });
}

#[test]
fn processes_take_turns_in_slices() {
    run("slices", "", |ended| {
        assert_eq!(ended.stdout.len(), 40000, "{}", ended.stderr);
        let turns: Vec<_> = ended.stdout.chunk_by(|a, b| a == b).map(<[u8]>::len).collect();
        // A round of the loop costs one reduction, and its send four.
        assert!(turns.len() >= 50, "{turns:?}");
        assert!(turns[2..48].iter().all(|&rounds| rounds == 4000 / 5), "{turns:?}");
    });
}

#[test]
fn resource_limit_passes_every_handler() {
    run("endless", "export ERLCAST_STACK_LIMIT=100000;", |ended| {
        assert_eq!((ended.status, &ended.stdout[..]), (Some(70), &b""[..]), "{}", ended.stderr);
        assert!(ended.stderr.contains("resource_limit"), "{}", ended.stderr);
    });
}

#[test]
fn refused_memory_is_reported() {
    run("endless", "ulimit -v 400000;", |ended| {
        assert_eq!((ended.status, &ended.stdout[..]), (Some(70), &b""[..]), "{}", ended.stderr);
        assert!(ended.stderr.contains("out_of_memory"), "{}", ended.stderr);
    });
}

#[test]
fn every_transfer_is_a_guaranteed_tail_call() {
    let project = Project::new(PROGRAM);
    for options in ["", "-O0", "--transfers plain"] {
        let llvm = project.output(&format!("build model.erl --emit llvm {options}"));
        // Code returns nothing, while the runtime's helpers and leaves return a word.
        let is_transfer = |line: &&str| line.contains("call ") && line.contains(" void ");
        let transfers = llvm.lines().filter(is_transfer).filter(|line| !line.contains("@llvm."));
        let transfers: Vec<_> = transfers.collect();
        assert!(transfers.len() > 20, "{llvm}");
        for transfer in transfers {
            assert!(transfer.trim_start().starts_with("musttail call"), "{transfer}");
        }
    }
}
