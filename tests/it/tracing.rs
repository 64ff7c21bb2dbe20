//! What a build lets call tracing reach, and what a program says of the rest.

use std::process::Command;

use expect_test::expect;

use crate::process::finish;
use crate::project::Project;

/// What a program prints that is built with `flags`, and whose `main/1` shows the value of `body`.
/// There, `Set(Function, Flags)` sets a pattern in a way that the build does not see.
#[track_caller]
fn transcript(body: &str, flags: &str) -> String {
    let project = Project::new(&format!(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(_) ->
            Name = list_to_atom("trace_pattern"),
            Set = fun(Function, Flags) -> apply(erlang, Name, [Function, true, Flags]) end,
            io:format("~0p~n", [begin {body} end]).
        %%- idler.erl
        -module(idler).
        -export([run/1]).
        run(Parent) -> Parent ! erlang:phash2(Parent), loop().
        loop() -> receive _ -> loop() end.
        "#
    ));
    project.output(&format!("build m.erl idler.erl -O0 {flags}"));
    finish(Command::new(project.path("m")).current_dir(project.folder()), b"").transcript()
}

#[test]
fn pattern_on_sealed_code_names_the_cure() {
    let body = "[Set({idler, run, 1}, []), Set({erlang, phash2, 1}, [])]";
    expect![[r#"
        [0,1]
        erlcast: calls of functions in `idler` are not traced, since that is native code that cannot be switched to bytecode. Build with `--replaceable own`, or `--replaceable all` for a module of kernel, stdlib or compiler
        erlcast: calls of built-in functions in `idler`, `m` are not traced, since that is native code that cannot be switched to bytecode. Build with `--replaceable own`, or `--replaceable all` for a module of kernel, stdlib or compiler
    "#]].assert_eq(&transcript(body, "--keep idler"));
    assert_eq!(transcript(body, "--keep idler --replaceable own"), "[1,1]\n");
}

#[test]
fn process_in_native_code_is_pointed_out() {
    let body = "spawn(idler, run, [self()]), receive _ -> Set({idler, loop, 0}, [local]) end";
    expect![[r#"
        1
        erlcast: 1 of the processes are in the native code of `idler`. Their local calls there are traced only once they have entered it again, by a remote call
    "#]].assert_eq(&transcript(body, "--replaceable own"));
}
