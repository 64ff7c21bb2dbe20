//! Projects that need rebar3. Each expected result is that of `rebar3 escriptize` and a run of the
//! escript. Without rebar3 on the PATH they run on its [recorded](crate::recorded) answers.

use std::fs;
use std::process::Command;

use expect_test::expect;

use crate::process::{Ended, finish};
use crate::project::Project;
use crate::recorded;

/// A project with `fixture`'s files, and an application `m` whose `main` prints `expression`.
fn project(fixture: &str, expression: &str) -> Project {
    let project = Project::new(fixture);
    add_main(&project, ".", expression);
    recorded::provide(&project, "rebar3");
    project
}

fn add_main(project: &Project, folder: &str, expression: &str) {
    add_application(project, folder, "m");
    project.write(
        &format!("{folder}/src/m.erl"),
        format!(
            "-module(m).\n-export([main/1]).\n\
             main(_) -> io:format(\"~0p\", [{expression}]).\n"
        ),
    );
}

/// Adds an application, with a module `NAME_flag` whose `v/0` tells whether `FAST` is defined.
fn add_application(project: &Project, folder: &str, name: &str) {
    let resource = format!("{folder}/src/{name}.app.src");
    if !project.path(&resource).exists() {
        let properties = r#"{description, "x"}, {vsn, "1.0"}, {applications, [kernel, stdlib]}"#;
        project.write(&resource, format!("{{application, {name}, [{properties}]}}."));
    }
    project.write(
        &format!("{folder}/src/{name}_flag.erl"),
        format!(
            "-module({name}_flag).\n-export([v/0]).\n\
             -ifdef(FAST).\nv() -> defined.\n-else.\nv() -> not_defined.\n-endif.\n"
        ),
    );
}

/// The compiler, with a rebar3 that has no settings of this user's.
pub(crate) fn command(project: &Project, arguments: &str) -> Command {
    let mut command = project.command(arguments);
    command.env("REBAR_GLOBAL_CONFIG_DIR", project.path(".home")).env("ERLCAST_LOG", "debug");
    command.env("REBAR_CACHE_DIR", project.path(".home")).env("PATH", recorded::path(project));
    command
}

/// What the program prints, and whether rebar3 was started for it.
#[track_caller]
pub(crate) fn outcome(command: &mut Command) -> (String, bool) {
    let Ended { status, stdout, stderr } = finish(command, b"");
    assert_eq!(status, Some(0), "{stderr}");
    (String::from_utf8(stdout).unwrap(), stderr.contains("asking the build tool"))
}

#[track_caller]
pub(crate) fn check(project: &Project, printed: &str, starts_tool: bool) {
    assert_eq!(outcome(&mut command(project, "run -O0")), (printed.into(), starts_tool));
}

#[track_caller]
fn git(project: &Project, folder: &str, script: &str) {
    let git = "git() { command git -c user.name=a -c user.email=a@localhost \"$@\"; }";
    let ended = project.shell(&format!("{git}; cd {folder}; {script}"));
    assert_eq!(ended.status, Some(0), "{}", ended.stderr);
}

#[test]
fn profiles_and_variables_choose_the_options() {
    let fixture = r#"
        %%- rebar.config
        {erl_opts, [{d, 'FAST'}]}.
        {erl_opts, [debug_info]}.
        {profiles, [{prod, [{erl_opts, [{d, 'FAST'}]}]}]}.
        %%- rebar.config.script
        false = rebar_utils:is_arch("^R16"),
        case erlang:function_exported(rebar3, main, 1) andalso os:getenv("HURRY") of
            false -> CONFIG;
            _ -> CONFIG ++ [{erl_opts, [{d, 'FAST'}]}]
        end.
    "#;
    let project = project(fixture, "m_flag:v()");
    let run = || command(&project, "run -O0");
    check(&project, "not_defined", true);
    assert_eq!(outcome(run().env("UNRELATED", "1")), ("not_defined".into(), false));
    assert_eq!(outcome(run().args(["--profile", "prod"])).0, "defined");
    for (name, value) in
        [("REBAR_PROFILE", "prod"), ("ERL_COMPILER_OPTIONS", "[{d,'FAST'}]"), ("HURRY", "1")]
    {
        assert_eq!(outcome(run().env(name, value)).0, "defined", "{name}");
    }
}

#[test]
fn umbrella_has_its_overrides_folders_and_order_of_headers() {
    let fixture = r#"
        %%- rebar.config
        {project_app_dirs, ["apps/*", "libs/*/*"]}.
        {checkouts_dir, "vendor"}.
        {escript_main_app, m}.
        {erl_opts, [{i, "include"}]}.
        {deps, [d, f]}.
        {overrides, [{add, core, [{erl_opts, [{d, 'FAST'}]}]},
                     {del, [{erl_opts, [{d, 'FAST'}]}]},
                     {add, d, [{erl_opts, [{d, 'FAST'}]}]},
                     {override, f, [{erl_opts, [no_debug_info]}]}]}.
        %%- include/h.hrl
        -define(WHOSE, root).
        %%- apps/m/include/h.hrl
        -define(WHOSE, application).
        %%- apps/m/src/whose.erl
        -module(whose).
        -export([v/0]).
        -include("h.hrl").
        v() -> ?WHOSE.
        %%- vendor/d/rebar.config
        {deps, [e]}.
        {overrides, [{add, e, [{erl_opts, [{d, 'FAST'}]}]}]}.
        %%- vendor/d/rebar.lock
        [].
        %%- vendor/f/rebar.config
        {profiles, [{prod, [{erl_opts, [{d, 'FAST'}]}]}]}.
        %%- vendor/d/src/util.erl
        -module(util). -export([v/0]). v() -> d.
        %%- vendor/e/src/util.erl
        -module(util). -export([v/0]). v() -> e.
    "#;
    let project = project(fixture, "unused");
    fs::remove_dir_all(project.path("src")).unwrap();
    let calls =
        "[M:v() || M <- [m_flag, core_flag, d_flag, e_flag]] ++ [f_flag:v(), whose:v(), util:v()]";
    add_main(&project, "apps/m", calls);
    add_application(&project, "libs/base/core", "core");
    for name in ["d", "e", "f"] {
        add_application(&project, &format!("vendor/{name}"), name);
    }
    check(&project, "[not_defined,defined,defined,defined,defined,root,e]", true);

    project.edit("vendor/e/src/util.erl", "-> e", "-> edited");
    check(&project, "[not_defined,defined,defined,defined,defined,root,edited]", true);
}

#[test]
fn modules_come_and_change_without_the_tool_and_its_inputs_do_not() {
    let fixture = r#"
        %%- rebar.config
        {pre_hooks, [{compile, "echo \"-define(WORD, $(cat WORD)).\" > include/word.hrl"}]}.
        %%- WORD
        new
        %%- include/word.hrl
        -define(WORD, old).
        %%- src/word.erl
        -module(word). -export([v/0]). -include("word.hrl"). v() -> ?WORD.
        %%- VERSION
        4.5.6
        %%- src/m.app.src.script
        Version = case file:read_file("VERSION") of {ok, Text} -> string:trim(Text); _ -> <<"dev">> end,
        [{application, m, Properties}] = CONFIG,
        {application, m, lists:keystore(vsn, 1, Properties, {vsn, binary_to_list(Version)})}.
    "#;
    let keys = "begin application:load(m), [element(2, application:get_key(m, K)) || K <- [vsn, modules]] end";
    let project = project(fixture, &format!("[word:v() | {keys}]"));
    check(&project, r#"[new,"4.5.6",[m,m_flag,word]]"#, true);
    assert!(!outcome(&mut command(&project, "build -O0")).1);

    project.edit("src/word.erl", "?WORD", "{?WORD}");
    project.write("src/deep/added.erl", "-module(added).");
    check(&project, r#"[{new},"4.5.6",[added,m,m_flag,word]]"#, false);

    project.write("WORD", "newer");
    project.write("VERSION", "5");
    check(&project, r#"[{newer},"5",[added,m,m_flag,word]]"#, true);
}

#[test]
fn dependencies_are_fetched_and_follow_their_tags() {
    let version = "begin application:load(m), element(2, application:get_key(m, vsn)) end";
    let fixture = "%%- src/m.app.src\n{application, m, [{vsn, git}, {applications, [d, s]}]}.";
    let project = project(fixture, &format!("{{d:v(), s_flag:v(), {version}}}"));
    add_application(&project, ".origin/d", "d");
    add_application(&project, ".origin/s/apps/s", "s");
    project.write(".origin/d/src/d.erl", "-module(d). -export([v/0]). v() -> v1.");
    let commit = "git init -qb main; git add -A .; git commit -qm first";
    git(&project, ".origin/s", commit);
    git(&project, ".origin/d", &format!("{commit}; git tag v1; sed -i s/v1/v2/ src/d.erl"));
    git(&project, ".origin/d", "git commit -qam second; git tag v2");
    git(&project, ".", "git init -q; git add src; git commit -qm first; git tag 1.2.3");
    let origin = project.path(".origin").display().to_string();
    project.write(
        "rebar.config",
        format!(
            r#"{{deps, [{{d, {{git, "file://{origin}/d", {{tag, "v1"}}}}}},
                       {{s, {{git_subdir, "file://{origin}/s", {{branch, "main"}}, "apps/s"}}}}]}}."#
        ),
    );
    check(&project, r#"{v1,not_defined,"1.2.3"}"#, true);
    check(&project, r#"{v1,not_defined,"1.2.3"}"#, false);

    project.edit("rebar.config", "v1", "v2");
    let lock = "sed -i $(git -C .origin/d rev-parse v1 v2 | xargs printf s/%s/%s/) rebar.lock";
    git(&project, ".", lock);
    check(&project, r#"{v2,not_defined,"1.2.3"}"#, true);
    git(&project, ".", "git commit -q --allow-empty -m second; git tag 2.0.0");
    check(&project, r#"{v2,not_defined,"2.0.0"}"#, true);
}

#[test]
fn transforms_have_the_dependencies_and_priv_is_carried() {
    let fixture = r#"
        %%- rebar.config
        {deps, [d]}.
        {escript_name, cli}.
        {escript_emu_args, "%%! +sbtu +A1\n"}.
        %%- _checkouts/d/priv/n.txt
        7
        %%- _checkouts/d/src/d_pt.erl
        -module(d_pt).
        -export([parse_transform/2]).
        parse_transform(Forms, _) ->
            {ok, N} = file:read_file(filename:dirname(filename:dirname(code:which(?MODULE))) ++ "/priv/n.txt"),
            {ok, N} = file:read_file(code:priv_dir(d) ++ "/n.txt"),
            [Named] = [Module || {attribute, _, ask, Module} <- Forms],
            Value = erl_parse:abstract({N, Named:v()}),
            lists:droplast(Forms) ++ [{function, 1, data, 0, [{clause, 1, [], [], [Value]}]}].
        %%- priv/own
        found
        %%- src/cli.erl
        -module(cli).
        -export([main/1]).
        -compile({parse_transform, d_pt}).
        -ask(d_flag).
        main(_) ->
            Own = file:read_file(filename:dirname(filename:dirname(code:which(?MODULE))) ++ "/priv/own"),
            io:format("~0p", [{data(), Own, file:read_file(code:priv_dir(d) ++ "/n.txt")}]).
    "#;
    let project = project(fixture, "wrong_main");
    add_application(&project, "_checkouts/d", "d");
    outcome(&mut command(&project, "build -O0"));
    for folder in ["priv", "_checkouts", "_build"] {
        fs::remove_dir_all(project.path(folder)).unwrap();
    }
    let ended = finish(Command::new(project.path("cli")).current_dir("/"), b"");
    expect![[r#"{{<<"7\n">>,not_defined},{ok,<<"found\n">>},{ok,<<"7\n">>}}"#]]
        .assert_eq(&ended.transcript());
}

#[test]
fn plugin_generates_a_module_and_a_failure_is_shown() {
    let fixture = r#"
        %%- rebar.config
        {plugins, [maker]}.
        {provider_hooks, [{pre, [{compile, maker}]}]}.
        %%- src/value.txt
        1
        %%- _checkouts/maker/src/maker.erl
        -module(maker).
        -export([init/1, do/1, format_error/1]).
        init(State) ->
            {ok, rebar_state:add_provider(State, providers:create([{name, maker}, {module, maker}]))}.
        do(State) ->
            {ok, Value} = file:read_file("src/value.txt"),
            ok = file:write_file("src/value.erl", ["-module(value). -export([v/0]). v() -> ", Value, "."]),
            {ok, State}.
        format_error(Reason) -> Reason.
    "#;
    let project = project(fixture, "value:v()");
    add_application(&project, "_checkouts/maker", "maker");
    check(&project, "1", true);
    check(&project, "1", false);
    fs::remove_file(project.path("src/value.erl")).unwrap();
    check(&project, "1", true);
    fs::remove_dir_all(project.path("_build")).unwrap();
    check(&project, "1", true);

    project.write("rebar.config", r#"{pre_hooks, [{compile, "sh -c 'echo no good; false'"}]}."#);
    let ended = finish(command(&project, "run -O0").env_remove("ERLCAST_LOG"), b"");
    assert!(ended.stdout.is_empty() && ended.stderr.contains("no good\n"), "{}", ended.stderr);
    assert!(
        ended
            .transcript()
            .ends_with("error: rebar3 could not prepare the project in `.`\nstatus 1\n")
    );
}

#[test]
fn tests_have_their_profile_and_leave_data_folders_alone() {
    let fixture = r#"
        %%- rebar.config
        {escript_incl_apps, [absent]}.
        {eunit_compile_opts, [{d, 'FAST'}]}.
        {profiles, [{test, [{deps, [d]}]}, {escript, [{deps, [absent]}]}]}.
        %%- test/one/empty.erl
        -module(empty).
        %%- test/two/empty.erl
        -module(empty).
        %%- test/m_tests.erl
        -module(m_tests).
        -include_lib("eunit/include/eunit.hrl").
        flags_test() -> {true, defined, not_defined} = {?TEST, m_flag:v(), d_flag:v()}.
    "#;
    let project = project(fixture, "ok");
    add_application(&project, "_checkouts/d", "d");
    outcome(&mut command(&project, "check"));
    let (printed, has_started_tool) = outcome(&mut command(&project, "test"));
    assert!(printed.contains("passed") && has_started_tool, "{printed}");
    project.write("test/more.erl", "-module(more).");
    assert!(!outcome(&mut command(&project, "test")).1);
}

#[test]
fn hooks_follow_tests_that_have_passed() {
    let fixture = r#"
        %%- rebar.config
        {pre_hooks, [{eunit, "touch server"}]}.
        {post_hooks, [{eunit, "rm server"}]}.
        %%- test/m_tests.erl
        -module(m_tests).
        -export([a_test/0]).
        a_test() -> true = filelib:is_file("server").
    "#;
    let project = project(fixture, "ok");
    outcome(&mut command(&project, "test"));
    assert!(!project.path("server").exists());

    project.edit("test/m_tests.erl", "true", "false");
    assert_eq!(finish(&mut command(&project, "test"), b"").status, Some(1));
    assert!(project.path("server").exists());
}
