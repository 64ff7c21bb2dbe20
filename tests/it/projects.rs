//! Folders as inputs: projects that need no build tool, services, and `erlcast test`.

use std::fs;
use std::process::Command;

use expect_test::expect;

use crate::process::{erlcast, finish};
use crate::project::{Project, checkout};
use crate::running::Running;

const TESTED: &str = r#"
    %%- src/shapes.app.src
    {application, shapes, []}.
    %%- src/shapes.erl
    -module(shapes).
    -export([area/1]).
    area(Side) -> Side * Side.
    -ifdef(TEST).
    -include_lib("eunit/include/eunit.hrl").
    inner_test() -> ?assertEqual(4, area(2)).
    -endif.
    %%- test/shapes_tests.erl
    -module(shapes_tests).
    -include_lib("eunit/include/eunit.hrl").
    outer_test_() -> [?_assertEqual(9, shapes:area(3)), ?_assert(filelib:is_dir("src"))].
"#;

#[test]
fn rebar3_project_builds_without_rebar3_with_each_applications_own_options() {
    let project = Project::new(
        r#"
        %%- rebar.config
        {erl_opts, [{d, 'WHO', root}, {i, "headers"}, {parse_transform, answer}, nowarn_unused_vars,
                    {platform_define, "^29", 'NEW', yes}, {platform_define, "^R16", 'NEW', no}]}.
        {deps, [{dep, "1.0"}]}.
        {escript_name, "renamed"}.
        %%- headers/outer.hrl
        -define(OUTER, outer).
        %%- apps/tool/src/tool.app.src
        {application, tool, [{vsn, "1"}, {applications, [dep]}, {env, [{plugin, dep_plugin}]}]}.
        %%- apps/tool/src/cli/tool_cli.erl
        -module(tool_cli).
        -export([main/1]).
        -include("outer.hrl").
        -include_lib("dep/include/dep.hrl").
        main(Unused) ->
            ok = application:load(tool),
            {ok, Plugin} = application:get_env(tool, plugin),
            io:format("~w~n", [{?WHO, ?NEW, ?OUTER, ?DEP, dep:who(), answer(), Plugin:name()}]),
            io:format("~w~n", [application:get_key(tool, modules)]).
        %%- deps/dep/rebar.config
        {erl_opts, [{d, 'WHO', its_own}]}.
        %%- deps/dep/include/dep.hrl
        -define(DEP, dep).
        %%- deps/dep/src/dep.app.src
        {application, dep, []}.
        %%- deps/dep/src/dep.erl
        -module(dep).
        -export([who/0]).
        who() -> Unused = 1, ?WHO.
        %%- deps/dep/src/dep_plugin.erl
        -module(dep_plugin).
        -export([name/0]).
        name() -> plugin.
        %%- deps/dep/src/unreached.erl
        not Erlang
        %%- deps/dep/src/answer.erl
        -module(answer).
        -export([parse_transform/2]).
        parse_transform(Forms, _) ->
            lists:droplast(Forms) ++ [{function, 1, answer, 0, [{clause, 1, [], [], [{integer, 1, 42}]}]}].
        "#,
    );
    project.check("build -O0 --ignore rebar3", expect![[""]]);
    expect![[r#"
        {root,yes,outer,dep,its_own,42,plugin}
        {ok,[tool_cli]}
    "#]]
    .assert_eq(&finish(&mut Command::new(project.path("renamed")), b"").transcript());

    project.edit("deps/dep/src/dep.erl", "?WHO", "Unbound");
    project.check(
        "build -O0 --ignore rebar3 --message-format short",
        expect![[r#"
        deps/dep/src/dep.erl:3:22: error: variable `Unbound` is unbound
        status 1
    "#]],
    );
    fs::remove_dir_all(project.path("deps")).unwrap();
    project.check("check --ignore rebar3", expect![[r#"
        error: `tool` depends on `dep`, which is not in `_checkouts`, `_build` or `deps`, nor part of OTP. To fetch it takes an entry in `deps`, and rebar3 on the PATH.
        status 1
    "#]]);
}

#[test]
fn project_carries_its_priv_files() {
    let project = Project::new(
        r#"
        %%- tool/rebar.config
        {erl_opts, [{d, 'FILE_NAME', "deep/word"}]}.
        %%- tool/src/tool.app.src
        {application, tool, []}.
        %%- tool/priv/deep/word
        carried
        %%- tool/src/tool.erl
        -module(tool).
        -export([main/1]).
        main(_) ->
            {ok, Word} = file:read_file(filename:join(code:priv_dir(tool), ?FILE_NAME)),
            io:put_chars(Word).
        "#,
    );
    project.check(
        "build -O0 tool",
        expect![[r#"
        note: `tool` is a folder, so the output is `tool/tool`
    "#]],
    );
    fs::rename(project.path("tool"), project.path("moved")).unwrap();
    let ended = finish(&mut Command::new(project.path("moved/tool")), b"");
    assert_eq!(ended.transcript(), "carried\n");
}

#[test]
fn plain_folder_of_sources_or_beams_starts_at_its_only_main() {
    let project = Project::new(
        r#"
        %%- a.erl
        -module(a).
        -export([word/0]).
        word() -> "found".
        %%- b.erl
        -module(b).
        -export([main/0]).
        main() -> io:put_chars(a:word()).
        %%- ebin/notes
        "#,
    );
    project.erlc("+debug_info -o ebin a.erl b.erl");
    assert_eq!(project.output("run -O0 ."), "found");
    assert_eq!(project.output("run -O0 ebin"), "found");

    project.erlc("-o ebin a.erl");
    project.check("build ebin --message-format short", expect![[r#"
        ebin/a.beam:1:1: error: the BEAM file has no debug information; compile it with `erlc +debug_info`
        status 1
    "#]]);
    project.write("c.erl", "-module(c). -export([main/1]). main(_) -> ok.");
    project.check(
        "build .",
        expect![[r#"
        error: both `b` and `c` export `main`: choose one with `--main`
        status 1
    "#]],
    );
}

#[test]
fn gleam_build_folder_runs_without_its_beams() {
    let project = Project::new(
        r#"
        %%- gleam.toml
        name = "greet"
        %%- build/dev/erlang/greet/_gleam_artefacts/greet.erl
        -module(greet).
        -export([main/0]).
        main() -> words@io:print(<<"héllo ✓"/utf8>>).
        %%- build/dev/erlang/greet/ebin/greet.beam
        stripped
        %%- build/dev/erlang/words/_gleam_artefacts/words@io.erl
        -module(words@io).
        -export([print/1]).
        print(Text) -> io:put_chars(Text).
        "#,
    );
    assert_eq!(project.output("run -O0"), "héllo ✓");
    assert_eq!(project.output("run -O0 build/dev/erlang"), "héllo ✓");
    project.check(
        "build --main words/io",
        expect![[r#"
        error: `words@io` has no public function `main`: name another module with `--main`
        status 1
    "#]],
    );
}

#[test]
fn mistake_in_a_grammar_is_reported_with_its_place() {
    let project = Project::new(
        "
        %%- src/p.yrl
        Nonterminals a.
        Terminals b.
        Rootsymbol a.
        a -> c.
        ",
    );
    project.check(
        "check .",
        expect![[r#"
        error: src/p.yrl:4:6: undefined rhs symbol c
        status 1
    "#]],
    );
}

#[test]
#[cfg(unix)]
fn service_takes_its_configuration_and_stops_in_order() {
    let project = Project::new(
        r#"
        %%- apps/front/src/front.app.src
        {application, front, [{applications, [store]}, {mod, {part, front}}, {env, [{a, app}, {b, app}, {c, app}]}]}.
        %%- apps/store/src/store.app.src
        {application, store, [{mod, {part, store}}]}.
        %%- apps/store/src/part.erl
        -module(part).
        -export([start/2, stop/1, init/1]).
        start(_, Name) ->
            {ok, Supervisor} = supervisor:start_link(?MODULE, []),
            io:format("start ~w ~w~n", [Name, lists:sort(application:get_all_env(Name))]),
            {ok, Supervisor, Name}.
        init([]) -> {ok, {#{}, []}}.
        stop(Name) -> io:format("stop ~w~n", [Name]).
        %%- sys.config
        [{front, [{b, built}, {c, built}]}, "more"].
        %%- more.config
        [{kernel, [{logger_level, error}]}].
        %%- late.config
        [{front, [{c, run}]}].
        "#,
    );
    project.output("build -O0 . --app front --config sys.config");
    let service = |config| {
        let mut command = Command::new(project.path("front"));
        command.current_dir(project.folder()).args(["-config", config]);
        command
    };
    expect![[r#"
        error: error in config file "./nothing.config" (none): configuration file not found
        status 1
    "#]]
    .assert_eq(&finish(&mut service("nothing"), b"").transcript());

    project.write("later.config", "[{front, [{d, second}]}].");
    let mut command = service("late");
    command.args(["later", "-front", "e", "{1, 2}"]).env("ERL_FLAGS", "-store f flags");
    let mut running = Running::start(&mut command);
    let mut lines = running.stdout();
    let mut said: Vec<_> = lines.by_ref().take(2).collect();
    assert_eq!(running.terminate(), Some(0));
    said.extend(lines);
    expect![[r#"
        start store [{f,flags}]
        start front [{a,app},{b,built},{c,run},{d,second},{e,{1,2}}]
        stop front
        stop store"#]]
    .assert_eq(&said.join("\n"));
}

#[test]
fn service_fails_with_its_application_and_logs_as_configured() {
    let project = Project::new(
        r#"
        %%- src/frail.app.src
        {application, frail, [{mod, {frail, []}}]}.
        %%- src/frail.erl
        -module(frail).
        -export([start/2, stop/1]).
        start(_, _) ->
            logger:info("starting"),
            case application:get_env(frail, starts, true) of
                true -> {ok, spawn_link(fun() -> receive after 500 -> exit(worn_out) end end)};
                false -> {error, refused}
            end.
        stop(_) -> ok.
        %%- sys.config
        [{kernel, [{logger_level, info},
                   {logger, [{handler, default, logger_std_h,
                              #{formatter => {logger_formatter, #{template => ["<", msg, ">\n"]}}}}]}]}].
        %%- refuse.config
        [{frail, [{starts, false}]}].
        "#,
    );
    project.output("build -O0 --app frail --config sys.config");
    for (arguments, reason) in [(&[][..], "worn_out"), (&["-config", "refuse"], "refused")] {
        let mut command = Command::new(project.path("frail"));
        let ended = finish(command.current_dir(project.folder()).args(arguments), b"");
        let said = ended.transcript();
        assert!(said.contains("<starting>") && ended.stderr.contains(reason), "{said}");
        assert_eq!(ended.status, Some(1), "{said}");
    }
}

#[test]
fn eunit_runs_each_test_once_and_gives_the_status() {
    let project = Project::new(TESTED);
    assert_eq!(project.output("test -O0").trim(), "All 3 tests passed.");
    assert_eq!(project.output("test -O0 --filter outer").trim(), "2 tests passed.");
    project.check(
        "test -O0 --filter nothing",
        expect![[r#"
        error: no test matches `nothing`
        status 1
    "#]],
    );
    project.edit("src/shapes.erl", "Side * Side", "Side + Side");
    let ended = project.erlcast("test -O0");
    assert_eq!(ended.status, Some(1));
    assert!(ended.transcript().contains("Failed: 1.  Skipped: 0.  Passed: 2."));
}

#[test]
fn watching_tests_sees_a_new_file() {
    let project = Project::new(TESTED);
    let mut command = project.command("test -O0 --watch");
    let mut running = Running::start(&mut command);
    let mut lines = running.stdout();
    assert_eq!(lines.next().unwrap().trim(), "All 3 tests passed.");
    project.write("staged", "-module(more). -export([new_test/0]). new_test() -> ok.");
    fs::rename(project.path("staged"), project.path("test/more.erl")).unwrap();
    assert_eq!(lines.next().unwrap().trim(), "All 4 tests passed.");
}

#[test]
fn calculator_example_works() {
    let calc = |command: &str, arguments: &[&str], input: &str| {
        let mut erlcast = erlcast();
        erlcast.current_dir(checkout().join("examples"));
        finish(erlcast.args([command, "-O0", "calc"]).args(arguments), input.as_bytes())
            .transcript()
    };
    assert_eq!(calc("run", &["--", "third = 1/3", "third + 0.5"], ""), "5/6\n");
    assert_eq!(
        calc("run", &[], "2^70\n\n1/0\n"),
        "1180591620717411303424\ncalc: division by zero\nstatus 1\n"
    );
    assert!(calc("run", &["--", "--help"], "").starts_with("usage: calc"));
    assert_eq!(calc("test", &[], "").trim(), "All 7 tests passed.");
}
