//! Headers, macros, escripts, `.beam` files and parse transforms.

use std::fs;

use expect_test::expect;

use crate::process::finish;
use crate::project::Project;

const CALLER: &str = r#"
    %%- m.erl
    -module(m).
    -export([main/1]).
    main(_) -> io:format("~p~n", [shapes:area(3)]).
    %%- src/shapes.erl
    -module(shapes).
    -export([area/1]).
    area(Side) -> Side * Side.
"#;

#[test]
fn headers_and_macros_come_from_where_erlc_takes_them() {
    let project = Project::new(
        r#"
        %%- src/m.erl
        -module(m).
        -export([main/1]).
        -include("outer.hrl").
        -include_lib("kernel/include/file.hrl").
        -include_lib("dep/include/dep.hrl").
        main(_) -> io:format("~w~n", [{?INNER, ?DEP, ?FLAG, ?TERM, #file_info.size}]).
        %%- headers/outer.hrl
        -include("deep/middle.hrl").
        %%- headers/deep/middle.hrl
        -include("inner.hrl").
        %%- headers/deep/inner.hrl
        -define(INNER, inner).
        %%- dep-1.0/include/dep.hrl
        -define(DEP, dep).
        "#,
    );
    let output = project.output("run -Iheaders -pa dep-1.0/ebin -D FLAG -DTERM={a,[1]} src/m.erl");
    assert_eq!(output, "{inner,dep,true,{a,[1]},2}\n");
}

#[test]
fn path_may_hold_spaces_and_any_script() {
    let project = Project::new(CALLER);
    fs::rename(project.path("src"), project.path("мой код")).unwrap();
    let mut command = project.command("run m.erl");
    assert_eq!(finish(command.arg("мой код/shapes.erl"), b"").transcript(), "9\n");
}

#[test]
fn module_is_named_after_its_file_and_given_once() {
    let project = Project::new(CALLER);
    project.write("other.erl", "-module(shapes).\n");
    project.write("shapes.erl", "-module(shapes).\n");
    project.check(
        "check other.erl",
        expect![[r#"
        error[module_name_mismatch]: the module `shapes` is not named after its file
         --> other.erl:1:9
          |
        1 | -module(shapes).
          |         ^^^^^^
          |
          = hint: call the module `other`, or the file `shapes.erl`

        status 1
    "#]],
    );
    project.check(
        "build m.erl shapes.erl src/shapes.erl",
        expect![[r#"
        error: both `shapes.erl` and `src/shapes.erl` hold the module `shapes`
        status 1
    "#]],
    );
}

#[test]
fn escript_needs_no_module_and_no_export() {
    let project = Project::new(
        r#"
        %%- my-tool
        #!/usr/bin/env escript
        %%! +A0
        main(Arguments) -> io:format("~p~n", [{?MODULE, ?LINE, Arguments}]).
        %%- named.escript
        #!/usr/bin/env escript
        -module(another).
        -mode(compile).
        main(_) -> ?MODULE:main().
        main() -> ok.
        "#,
    );
    assert_eq!(project.output("run my-tool -- x"), "{'my-tool',3,[\"x\"]}\n");
    project.edit("named.escript", "-mode", "-export([main/0]).\n-mode");
    assert_eq!(project.output("run named.escript"), "");
}

#[test]
fn beam_file_is_an_input_or_a_library() {
    let project = Project::new(CALLER);
    project.erlc("+debug_info -o src m.erl src/shapes.erl");
    assert_eq!(project.output("run src/m.beam src/shapes.beam"), "9\n");
    assert_eq!(project.output("run m.erl -pa src"), "9\n");
}

#[test]
fn erlang_module_with_a_name_for_elixir_needs_no_elixir() {
    let project = Project::new(CALLER);
    project.write("src/Elixir.Shapes.erl", "-module('Elixir.Shapes').\n");
    project.erlc("+debug_info -o src src/shapes.erl src/Elixir.Shapes.erl");
    let ended = project.shell("ERLCAST_ELIXIR=nowhere erlcast run m.erl -pa src");
    assert_eq!(String::from_utf8_lossy(&ended.stdout), "9\n", "{}", ended.transcript());
}

#[test]
fn beam_file_without_debug_info_is_interpreted_or_reported() {
    let project = Project::new(CALLER);
    project.erlc("-o src src/shapes.erl");
    assert_eq!(project.output("run m.erl -pa src"), "9\n");
    project.check(
        "build m.erl -pa src --closed",
        expect![[r#"
        error[bad_beam]: the BEAM file has no debug information; compile it with `erlc +debug_info`
        --> src/shapes.beam

        status 1
    "#]],
    );
    project.write("junk.beam", "junk");
    project.check(
        "check --message-format short junk.beam",
        expect![[r#"
        junk.beam:1:1: error: this is not a BEAM file
        status 1
    "#]],
    );
}

#[test]
fn on_load_runs_before_main_and_can_stop_it() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        -on_load(prepare/0).
        prepare() -> io:format("loaded~n"), ?RESULT.
        main(_) -> io:format("main~n").
        "#,
    );
    assert_eq!(project.output("run m.erl -DRESULT=ok"), "loaded\nmain\n");
    let ended = project.erlcast("run m.erl -DRESULT=no");
    assert_eq!((ended.status, &ended.stdout[..]), (Some(127), &b"loaded\n"[..]));
    assert!(ended.stderr.contains("{on_load_function_failed,m,no}"), "{}", ended.stderr);
}

#[test]
fn otp_parse_transform_runs_and_reports() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        -include_lib("stdlib/include/ms_transform.hrl").
        main(_) -> io:format("~w~n", [ets:fun2ms(fun({K, V}) when V > 1 -> K end)]).
        "#,
    );
    assert_eq!(project.output("run m.erl"), "[{{'$1','$2'},[{'>','$2',1}],['$1']}]\n");
    project.edit("m.erl", "-> K end", "-> main(K) end");
    project.check("check m.erl", expect![[r#"
        error[parse_transform]: fun containing the local function call 'main/1' (called in body) cannot be translated into match_spec
         --> m.erl:4:68
          |
        4 | main(_) -> io:format("~w~n", [ets:fun2ms(fun({K, V}) when V > 1 -> main(K) end)]).
          |                                                                    ^

        status 1
    "#]]);
}

#[test]
fn transform_does_not_get_the_inputs_that_stand_for_core_modules() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -compile({parse_transform, same}).
        %%- same.erl
        -module(same).
        -export([parse_transform/2]).
        parse_transform(Forms, _) ->
            io:format("a transform may print~n"),
            io:format(user, "in either way~n", []),
            ok = file:write_file("runs", io_lib:write(queue:to_list(queue:new())), [append]),
            Forms.
        %%- queue.erl
        -module(queue).
        "#,
    );
    assert_eq!(project.output("check m.erl same.erl queue.erl"), "");
    project.edit("queue.erl", "(queue).", "(queue). % edited");
    assert_eq!(project.output("check m.erl same.erl queue.erl"), "");
    // It writes a file, so it runs each time, and each time with OTP's `queue`.
    assert_eq!(fs::read_to_string(project.path("runs")).unwrap(), "[][]");
}

#[test]
fn users_parse_transform_runs_again_when_what_it_calls_changes() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        -compile({parse_transform, answer}).
        main(_) -> io:format("~p~n", [answer()]).
        %%- answer.erl
        -module(answer).
        -export([parse_transform/2]).
        parse_transform(Forms, _) ->
            Forms ++ [{function, 1, answer, 0, [{clause, 1, [], [], [value:form()]}]}].
        %%- value.erl
        -module(value).
        -export([form/0]).
        form() -> {integer, 1, 41}.
        "#,
    );
    assert_eq!(project.output("run m.erl answer.erl value.erl"), "41\n");
    project.edit("value.erl", "41", "42");
    assert_eq!(project.output("run m.erl answer.erl value.erl"), "42\n");
    project.check("check --message-format short m.erl", expect![[r#"
        m.erl:1:1: error: the parse transform `answer` was not found: give its source as an input, or its folder with -pa
        status 1
    "#]]);
}
