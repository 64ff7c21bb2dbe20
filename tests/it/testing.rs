//! `erlcast test`: EUnit and Common Test as rebar3 runs them, and the files of results.

use std::fs;

use expect_test::{Expect, expect};

use crate::project::Project;

const RESOURCE: &str = r#"{application, m, [{vsn, "1"}, {env, [{db, "production"}, {pool, 4}]}]}."#;
const MODULE: &str = "-module(m).
-export([sign/1]).
sign(0) -> zero;
sign(N) when N > 0 -> plus;
sign(_) -> minus.
";

/// A project with the application `m`, and the files of `fixture`.
fn project(fixture: &str) -> Project {
    let project = Project::new(fixture);
    project.write("src/m.app.src", RESOURCE);
    project.write("src/m.erl", MODULE);
    project
}

#[track_caller]
fn check(project: &Project, arguments: &str, expect: Expect) {
    let said = project.erlcast(&format!("test {arguments}")).transcript();
    expect.assert_eq(&without_folder(project, &said));
}

fn without_folder(project: &Project, text: &str) -> String {
    text.replace(&format!("{}/", project.folder().canonicalize().unwrap().display()), "")
}

fn eunit_module(name: &str, body: &str) -> String {
    format!("-module({name}). -export([a_test/0]). a_test() -> {body}.")
}

pub(crate) fn suite(name: &str, body: &str) -> String {
    format!("-module({name}). -export([all/0, a/1]). all() -> [a]. a(_Config) -> {body}.")
}

#[test]
fn eunit_tests_and_their_configuration_are_honoured() {
    let project = project(
        r#"
        %%- rebar.config
        {eunit_tests, [{application, m}, {dir, "itest"}, {generator, m_props, all}]}.
        {eunit_opts, [{sys_config, ["test/test.config"]}]}.
        %%- test/test.config
        [{m, [{db, "scratch"}]}].
        %%- test/m_props.erl
        -module(m_props). -export([all/0]). all() -> [fun() -> error(broken) end].
        "#,
    );
    let reads = r#"[{db, "scratch"}, {pool, 4}] = lists:sort(application:get_all_env(m))"#;
    project.write("test/m_tests.erl", eunit_module("m_tests", reads));
    project.write("test/unlisted.erl", eunit_module("unlisted", "error(unlisted)"));
    project.write("itest/slow_tests.erl", eunit_module("slow_tests", "error(slow)"));
    let said = project.erlcast("test").transcript();
    assert!(said.ends_with("Failed: 2.  Skipped: 0.  Passed: 1.\nstatus 1\n"), "{said}");

    project.write("other.config", r#"[{m, [{db, "other"}]}]."#);
    let said = project.erlcast("test --module m --sys-config other.config").transcript();
    assert!(said.contains(r#"{db,"other"}"#) && said.ends_with("status 1\n"), "{said}");
}

#[test]
fn status_is_0_only_if_tests_ran_and_passed() {
    let project = project("");
    check(
        &project,
        "",
        expect![[r#"
              There were no tests to run.
            error: there are no tests to run
            status 1
        "#]],
    );
    project.write("test/a_SUITE.erl", suite("a_SUITE", "{skip, \"not today\"}"));
    check(
        &project,
        "",
        expect![[r#"
            a_SUITE
              a *skipped* not today
              Failed: 0.  Skipped: 1.  Passed: 0.
            error: every test was skipped
            status 1
        "#]],
    );
    project.write("test/a_SUITE.erl", suite("a_SUITE", "halt(0)"));
    check(
        &project,
        "",
        expect![[r#"
            a_SUITE
            error: the program ended before the tests did, with exit status: 0
            status 1
        "#]],
    );
    project.write("test/a_SUITE.erl", "-module(a_SUITE). -export([all/0]). all() -> [{group, g}].");
    let said = project.erlcast("test").transcript();
    assert!(said.contains("*failed*") && said.ends_with("status 1\n"), "{said}");

    // A module of EUnit tests may be named like a suite.
    project.write("test/a_SUITE.erl", suite("a_SUITE", "ok"));
    project.write("test/b_SUITE.erl", eunit_module("b_SUITE", "error(broken)"));
    let said = project.erlcast("test").transcript();
    let end = "  The case passed.\nerror: some of the EUnit tests did not pass\nstatus 1\n";
    assert!(said.contains("Failed: 1.") && said.ends_with(end), "{said}");
}

const BOTH: &str = r#"
    %%- rebar.config
    {erl_opts, [export_all, nowarn_export_all]}.
    {eunit_compile_opts, [{d, 'BY', eunit}]}.
    {ct_compile_opts, [{d, 'BY', ct}]}.
    {ct_opts, [{config, ["test/ct.config"]}, {sys_config, "test/sys.config.src"}, {ct_hooks, [{hook, 7}]}]}.
    %%- test/ct.config
    {port, 8080}.
    %%- test/sys.config.src
    [{m, [{pool, ${ERLCAST_NO_SUCH_VARIABLE:-9}}]}].
    %%- test/hook.erl
    -module(hook).
    init(_, Number) -> {ok, Number}.
    pre_init_per_suite(_, Config, Number) -> {[{hooked, Number} | Config], Number}.
    %%- test/m_tests.erl
    -module(m_tests).
    -ifndef(COMMON_TEST).
    macros_test() -> {eunit, true} = {?BY, ?EUNIT}.
    -endif.
    zero_test_() -> [{"<zero>", fun() -> zero = m:sign(0) end}].
    %%- test/a_SUITE_data/input.txt
    data
    %%- test/a_SUITE_data/broken.erl
    This is no module.
    %%- test/a_SUITE.erl
    -module(a_SUITE).
    all() -> [surroundings, {group, outer}].
    groups() -> [{outer, [parallel], [plus, {inner, [], [depth]}]}].
    init_per_group(Name, Config) -> [{path, proplists:get_value(path, Config, []) ++ [Name]} | Config].
    end_per_group(_, _) -> ok.
    surroundings(Config) ->
        #{data_dir := Data, priv_dir := Private, hooked := 7} = maps:from_list(Config),
        {ok, <<"data\n">>} = file:read_file(filename:join(Data, "input.txt")),
        true = filelib:is_file(?FILE),
        ok = file:write_file(filename:join(Private, "output.txt"), "written"),
        {ct, 8080, {ok, 9}} = {?BY, ct:get_config(port), application:get_env(m, pool)}.
    plus(_) -> plus = m:sign(1).
    depth(Config) -> [outer, inner] = proplists:get_value(path, Config).
"#;

#[test]
fn both_frameworks_run_in_their_own_surroundings() {
    let project = project(BOTH);
    check(
        &project,
        "",
        expect![[r#"
          2 tests passed.
        a_SUITE
          All 3 cases passed.
    "#]],
    );
    assert!(project.path("_build/test/logs/index.html").is_file());
    assert!(project.path("_build/test/logs/last/ctlog.html").is_file());

    assert_eq!(project.output("test --framework eunit").trim(), "2 tests passed.");
    assert_eq!(project.output("test --module m --case zero_test_").trim(), "Test passed.");
    assert_eq!(project.output("test --module m_tests --case macros_test").trim(), "Test passed.");
    check(
        &project,
        "--suite a_SUITE --case surroundings",
        expect![[r#"
        a_SUITE
          The case passed.
    "#]],
    );
    check(
        &project,
        "--suite test/a_SUITE.erl --group outer",
        expect![[r#"
        a_SUITE
          All 2 cases passed.
    "#]],
    );
    check(
        &project,
        "--suite a --group [outer,inner] --case depth",
        expect![[r#"
        a_SUITE
          The case passed.
    "#]],
    );
    check(
        &project,
        "--filter a_SUITE:dep",
        expect![[r#"
        a_SUITE
          The case passed.
    "#]],
    );
    check(
        &project,
        "--case nothing",
        expect![[r#"
        error: no test matches `nothing`
        status 1
    "#]],
    );
    check(
        &project,
        "--suite nothing",
        expect![[r#"
        error: the project has no suite `nothing`
        status 1
    "#]],
    );
    check(
        &project,
        "--module nothing",
        expect![[r#"
        error: the project has no module `nothing`
        status 1
    "#]],
    );
}

#[test]
fn coverage_adds_up_over_the_frameworks() {
    let project = project(BOTH);
    check(
        &project,
        "--cover",
        expect![[r#"
          2 tests passed.
        a_SUITE
          All 3 cases passed.

          Module    Lines  Covered
          m             3      66%
          Total         3      66%
    "#]],
    );
    let lcov = fs::read_to_string(project.path("_build/test/cover/lcov.info")).unwrap();
    expect![[r#"
        TN:
        SF:src/m.erl
        DA:3,1
        DA:4,1
        DA:5,0
        LF:3
        LH:2
        end_of_record
    "#]]
    .assert_eq(&without_folder(&project, &lcov));

    project.edit("rebar.config", "{ct_opts", "{cover_opts, [{min_coverage, 50}]}. {ct_opts");
    check(
        &project,
        "--framework eunit --lcov out/eunit.info",
        expect![[r#"
          2 tests passed.

          Module    Lines  Covered
          m             3      33%
          Total         3      33%
        error: 33% of the lines are covered, and `min_coverage` is 50
        status 1
    "#]],
    );
    assert!(project.path("out/eunit.info").is_file());
}

#[test]
fn failures_are_shown_and_written_as_junit() {
    let project = project(
        r#"
        %%- test/m_tests.erl
        -module(m_tests).
        -export([all_test_/0]).
        all_test_() -> [{"<a> & \e", fun() -> ok end}, {test, absent, f}].
        %%- test/a_SUITE.erl
        -module(a_SUITE).
        -export([all/0, groups/0, init_per_group/2, end_per_group/2, good/1, bad/1, later/1]).
        all() -> [good, bad, later, {group, broken}].
        groups() -> [{broken, [], [good]}].
        init_per_group(_, _) -> exit(no_server).
        end_per_group(_, _) -> ok.
        good(_) -> ct:pal("Nobody sees this.").
        bad(_) -> ct:print(default, 50, "A clue.", [], [{heading, ""}]), plus = m:sign(0).
        later(_) -> {skip, "not today"}.
        "#,
    );
    check(
        &project,
        "--framework ct",
        expect![[r#"
        a_SUITE
          bad *failed*
            exception error: no match of right hand side value zero
              in function  a_SUITE:bad/1 (test/a_SUITE.erl:8)
            output:
            A clue.
          later *skipped* not today
          broken.init_per_group *failed*
            no_server
          broken.good *cancelled* init_per_group failed
          Failed: 1.  Skipped: 2.  Passed: 1.
          The logs are in _build/test/logs/index.html
        status 1
    "#]],
    );
    assert_eq!(project.erlcast("test --junit out/all.xml").status, Some(1));
    let xml = fs::read_to_string(project.path("out/all.xml")).unwrap();
    let without_time = |part: &'_ str| part.split_once('"').unwrap().1.to_owned();
    let mut parts = xml.split(" time=\"");
    let xml = parts.next().unwrap().to_owned() + &parts.map(without_time).collect::<String>();
    expect![[r#"
        <?xml version="1.0" encoding="UTF-8"?>
        <testsuites tests="6" failures="1" errors="2" skipped="1">
          <testsuite name="a_SUITE" tests="4" failures="1" errors="1" skipped="1">
            <testcase classname="a_SUITE" name="good"/>
            <testcase classname="a_SUITE" name="bad">
              <failure message="exception error: no match of right hand side value zero">exception error: no match of right hand side value zero
          in function  a_SUITE:bad/1 (test/a_SUITE.erl:8)</failure>
            </testcase>
            <testcase classname="a_SUITE" name="later">
              <skipped message="not today">not today</skipped>
            </testcase>
            <testcase classname="a_SUITE" name="broken.good">
              <error message="init_per_group failed">init_per_group failed</error>
            </testcase>
          </testsuite>
          <testsuite name="absent" tests="1" failures="0" errors="1" skipped="0">
            <testcase classname="absent" name="f">
              <error message="{module_not_found,absent}">{module_not_found,absent}</error>
            </testcase>
          </testsuite>
          <testsuite name="m_tests" tests="1" failures="0" errors="0" skipped="0">
            <testcase classname="m_tests" name="all_test_ (&lt;a&gt; &amp; �)"/>
          </testsuite>
        </testsuites>
    "#]].assert_eq(&without_folder(&project, &xml));
}

#[test]
fn suites_are_found_where_the_settings_say() {
    let project = project(
        r#"
        %%- rebar.config
        {ct_opts, [{dir, "ct"}, {include, "headers"}, {logdir, "logs"}]}.
        %%- headers/h.hrl
        -define(FILE_NAME, "here.txt").
        %%- ct/a_SUITE_data/here.txt
        here
        %%- ct/a_SUITE.erl
        -module(a_SUITE).
        -include("h.hrl").
        -export([all/0, a/1]).
        all() -> [a].
        a(Config) -> true = filelib:is_file(proplists:get_value(data_dir, Config) ++ ?FILE_NAME).
        %%- specs/some.spec
        {suites, "../more", all}.
        {skip_suites, "../more", [d_SUITE], "slow"}.
        "#,
    );
    project.write("test/b_SUITE.erl", suite("b_SUITE", "error(not_named)"));
    project.write("test/fixtures/broken.erl", "This is no module.");
    project.write("more/c_SUITE.erl", suite("c_SUITE", "ok"));
    project.write("more/d_SUITE.erl", suite("d_SUITE", "ok"));
    check(
        &project,
        "",
        expect![[r#"
        a_SUITE
          The case passed.
    "#]],
    );
    assert!(project.path("logs/index.html").is_file());
    check(
        &project,
        "--spec specs/some.spec",
        expect![[r#"
            c_SUITE
            d_SUITE *skipped* slow
              Failed: 0.  Skipped: 1.  Passed: 1.
        "#]],
    );
    check(
        &project,
        "--dir more",
        expect![[r#"
        c_SUITE
        d_SUITE
          All 2 cases passed.
    "#]],
    );
}

#[test]
fn test_modules_may_share_a_name() {
    let project = project(
        r#"
        %%- rebar.config
        {profiles, [{test, [{extra_src_dirs, [{"test", [{recursive, true}]}]}]}]}.
        "#,
    );
    project.write("test/one/empty.erl", eunit_module("empty", "one"));
    project.write("test/two/empty.erl", eunit_module("empty", "two"));
    check(
        &project,
        "--ignore rebar3",
        expect![[r#"
          Test passed.
        warning: `test/two/empty.erl` is left out, since `test/one/empty.erl` also holds `empty`
    "#]],
    );
}

#[test]
fn each_application_of_an_umbrella_has_its_suites() {
    let project = Project::new(
        r#"
        %%- rebar.config
        {erl_opts, []}.
        %%- apps/a/src/a.app.src
        {application, a, [{vsn, "1"}, {applications, [kernel, stdlib, crypto]}]}.
        %%- apps/a/src/a.erl
        -module(a).
        "#,
    );
    // crypto runs in rebar3's VM, so tests need not start it.
    project.write("apps/a/test/a_SUITE.erl", suite("a_SUITE", "ok = application:start(a)"));
    project.write("test/top_SUITE.erl", suite("top_SUITE", "ok"));
    check(
        &project,
        "",
        expect![[r#"
        top_SUITE
        a_SUITE
          All 2 cases passed.
    "#]],
    );
}

#[test]
fn deterministic_modules_do_not_tell_where_they_were_built() {
    let project = project("%%- rebar.config\n{erl_opts, [deterministic]}.");
    let body = r#"{[{version, _}], "m_tests.erl"} = {m:module_info(compile), ?FILE}"#;
    project.write("test/m_tests.erl", eunit_module("m_tests", body));
    assert_eq!(project.output("test").trim(), "Test passed.");
}

#[test]
fn nodes_that_tests_start_have_the_projects_modules() {
    let project = project("%%- priv/file\ntext");
    // This node is reached through its standard streams, and so listens nowhere.
    let body = r#"{ok, Peer, _} = peer:start_link(#{connection => standard_io, wait_boot => 60000}),
        true = peer:call(Peer, code, add_path, [filename:dirname(code:which(m))], 60000),
        plus = peer:call(Peer, m, sign, [1], 60000),
        ok = peer:call(Peer, application, load, [m], 60000),
        true = filelib:is_file(peer:call(Peer, code, priv_dir, [m], 60000) ++ "/file"),
        peer:stop(Peer)"#;
    project.write("test/a_SUITE.erl", suite("a_SUITE", body));
    assert_eq!(project.shell("erlcast test").transcript(), "a_SUITE\n  The case passed.\n");
}
