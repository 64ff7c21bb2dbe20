//! The commands and their options.

use std::fs;
use std::process::Command;

use expect_test::expect;

use crate::process::finish;
use crate::project::{HELLO, Project};
use crate::running::Running;

const BROKEN: &str = "
    %%- broken.erl
    -module(broken).
    -export([main/1]).
    main(_) -> {'é', ?NOWHERE}.
";

#[test]
fn run_passes_on_what_follows_the_dashes() {
    Project::new(HELLO).check(
        "run hello.erl -- a -pa --help",
        expect![[r#"
        hello ["a","-pa","--help"]
    "#]],
    );
}

#[test]
fn executable_is_named_after_its_module_and_needs_no_environment() {
    let project = Project::new(HELLO);
    assert_eq!(project.erlcast("build hello.erl").transcript(), "");
    let ended = finish(Command::new(project.path("hello")).env_clear(), b"");
    assert_eq!(ended.transcript(), "hello []\n");
}

#[test]
fn error_shows_its_line() {
    Project::new(BROKEN).check(
        "build broken.erl",
        expect![[r#"
        error[undefined_macro]: macro `?NOWHERE` is undefined
         --> broken.erl:3:18
          |
        3 | main(_) -> {'é', ?NOWHERE}.
          |                  ^^^^^^^^

        status 1
    "#]],
    );
}

#[test]
fn short_messages_count_columns_in_characters() {
    Project::new(BROKEN).check(
        "check --message-format short broken.erl",
        expect![[r#"
        broken.erl:3:19: error: macro `?NOWHERE` is undefined
        status 1
    "#]],
    );
}

#[test]
fn json_messages_are_one_object_a_line() {
    let ended = Project::new(BROKEN).erlcast("check --message-format json broken.erl");
    let message: serde_json::Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!((ended.status, ended.stderr.as_str()), (Some(1), ""));
    assert_eq!(ended.stdout.iter().filter(|&&byte| byte == b'\n').count(), 1);
    assert_eq!(message["code"], "undefined_macro");
    assert_eq!(message["labels"][0]["span"]["start"]["line"], 3);
}

#[test]
fn warning_is_repeated_from_a_warm_cache_and_can_be_denied() {
    let project = Project::new("%%- m.erl\n-module(m).\n-warning(careful).");
    let warned = project.erlcast("check --message-format short m.erl").transcript();
    expect![[r#"
        m.erl:2:2: warning: careful
    "#]]
    .assert_eq(&warned);
    assert_eq!(project.erlcast("check --message-format short m.erl").transcript(), warned);
    project.check(
        "check --message-format short -Werror m.erl",
        expect![[r#"
        m.erl:2:2: error: careful
        status 1
    "#]],
    );
}

#[test]
fn wrong_call_gives_status_2() {
    let project = Project::new(HELLO);
    for options in [
        "--no-such-option",
        "-O7",
        "-j0",
        "-DX=(",
        "--emit nothing",
        "--keep m:f",
        "--no-pass nothing",
        "--target mips",
        "--static --lib",
        "--target i686-unknown-linux-gnu --transfers registers",
    ] {
        assert_eq!(
            project.erlcast(&format!("build hello.erl {options}")).status,
            Some(2),
            "{options}"
        );
    }
    assert_eq!(project.erlcast("build").status, Some(2));
    assert!(project.erlcast("hello.erl").stderr.contains("use 'erlcast build hello.erl'"));
}

#[test]
fn program_needs_a_main() {
    let project = Project::new(HELLO);
    project.write("library.erl", "-module(library).\n");
    project.check("build library.erl hello.erl", expect![[r#"
        error: `library` does not export `main/1`, which is where a program starts. Export it, or name another module with `--main`.
        status 1
    "#]]);
    assert_eq!(project.output("run library.erl hello.erl --main hello"), "hello []\n");
}

#[test]
fn each_stage_can_be_shown() {
    let project = Project::new("%%- m.erl\n-module(m).\n-export([f/1]).\nf(X) -> {?LINE, X}.");
    for (stage, expected) in [
        ("tokens", "3:11 Var \"LINE\""),
        ("forms", "{3, X}"),
        ("ir", "m:f/1"),
        ("frames", "m:f/1"),
        ("llvm", "@\"m:f/1\""),
        ("asm", "\"m:f/1\":"),
    ] {
        let shown = project.output(&format!("build m.erl --emit {stage}"));
        assert!(shown.contains(expected), "{stage}:\n{shown}");
    }
}

#[test]
fn other_system_gives_an_object_but_does_not_link() {
    let project = Project::new(HELLO);
    project.output("build hello.erl --target armv7-unknown-linux-gnueabihf --emit obj -o hello.o");
    assert!(fs::read(project.path("hello.o")).unwrap().starts_with(b"\x7fELF\x01"));
    project.check("build hello.erl --target x86_64-pc-windows-msvc", expect![[r#"
        error: cannot link for x86_64-pc-windows-msvc: build for x86_64-pc-windows-gnu, or give `--emit obj` for the objects.
        status 1
    "#]]);
}

#[test]
fn zsh_can_split_each_option_at_its_colons() {
    let script = Project::new("").output("completions zsh");
    let options: Vec<_> = script.lines().filter(|it| it.starts_with("'*--")).collect();
    assert!(options.iter().any(|it| it.starts_with("'*--keep=")), "{script}");
    // clap_complete 4.6 does not escape a colon in the name of a value.
    for option in options {
        assert_eq!(option.replace("\\:", "").matches(':').count(), 2, "{option}");
    }
}

#[test]
fn opt_runs_the_named_passes() {
    let project =
        Project::new("%%- f.ir\nbody0 m:f/1 {\nb0(%0):\n  %1 = tuple(%0)\n  return %0\n}");
    project.check(
        "opt f.ir --passes fold",
        expect![[r#"
        body0 m:f/1 {
        b0(%0):
          return %0
        }
    "#]],
    );
    assert!(project.output("opt --list").lines().any(|name| name == "fold"));
    project.edit("f.ir", "return %0", "return");
    project.check(
        "opt f.ir",
        expect![[r#"
        error: f.ir: line 5: expected a term
        status 1
    "#]],
    );
}

#[test]
fn native_is_listed_as_present_or_missing_but_not_both() {
    let project = Project::new("");
    let [present, missing] = ["natives", "natives --missing"].map(|it| project.output(it));
    assert!(present.lines().any(|name| name == "erlang:abs/1"));
    assert!(missing.lines().any(|name| name.starts_with("erl_ddll:")));
    assert!(missing.lines().all(|name| present.lines().all(|it| it != name)));
}

#[test]
fn watch_builds_again_after_each_change() {
    let project = Project::new(HELLO);
    project.edit("hello.erl", "-export", "-include(\"late.hrl\").\n-export");
    let mut command = project.command("build --watch --message-format short hello.erl");
    let mut running = Running::start(&mut command);
    let mut lines = running.stderr();
    let mut round = || lines.by_ref().take_while(|it| it != "waiting for changes").count();
    let replace = |name, text: &str| {
        project.write("staged", text);
        fs::rename(project.path("staged"), project.path(name)).unwrap();
    };
    let run = || finish(&mut Command::new(project.path("hello")), b"").transcript();

    assert_eq!(round(), 1);
    replace("late.hrl", "");
    assert_eq!((round(), run().as_str()), (0, "hello []\n"));
    replace("hello.erl", "-module(hello). -export([main/0]). main() -> io:put_chars(\"new\").");
    assert_eq!((round(), run().as_str()), (0, "new"));
}
