//! A status of 0 means that all was done as asked: every test ran, and no setting was passed over.
//! `crates/project` has a test for each setting.

use expect_test::expect;

use crate::project::Project;

const APPLICATION: &str = r#"
    %%- src/m.app.src
    {application, m, [{env, [{db, "production"}]}]}.
    %%- src/m.erl
    -module(m).
"#;

fn test_module(name: &str, body: &str) -> String {
    format!("-module({name}). -export([a_test/0]). a_test() -> {body}.")
}

#[test]
fn eunit_tests_and_their_configuration_are_honoured() {
    let project = Project::new(APPLICATION);
    project.write(
        "rebar.config",
        r#"{eunit_tests, [{application, m}, {dir, "itest"}, {generator, m_props, all}]}.
           {eunit_opts, [{sys_config, ["test/test.config"]}]}."#,
    );
    project.write("test/test.config", r#"[{m, [{db, "scratch"}]}]."#);
    let reads = r#"ok = application:load(m), {ok, "scratch"} = application:get_env(m, db)"#;
    project.write("test/m_tests.erl", test_module("m_tests", reads));
    project.write("itest/slow_tests.erl", test_module("slow_tests", "error(slow)"));
    project.write(
        "test/m_props.erl",
        "-module(m_props). -export([all/0]). all() -> [fun() -> error(broken) end].",
    );
    let said = project.erlcast("test -O0").transcript();
    assert!(said.ends_with("Failed: 2.  Skipped: 0.  Passed: 1.\nstatus 1\n"), "{said}");
}

#[test]
fn no_tests_and_suites_that_were_not_run_are_failures() {
    let project = Project::new(APPLICATION);
    project.check(
        "test -O0",
        expect![[r#"
          There were no tests to run.
        error: there are no tests to run
        status 1
    "#]],
    );

    project.write("test/a_SUITE.erl", "-module(a_SUITE). -export([all/0]). all() -> [].");
    project.write("test/b_SUITE.erl", test_module("b_SUITE", "ok"));
    project.check("test -O0", expect![[r#"
          Test passed.
        error: Common Test suites were not run: `a_SUITE`. Run them with `rebar3 ct` or `make ct`, and leave them out here with `--ignore common_test`.
        status 1
    "#]]);
    assert_eq!(project.output("test -O0 --ignore common_test").trim(), "Test passed.");
}

#[test]
fn scripts_arguments_for_erl_are_refused_and_its_name_hides_no_module() {
    let project = Project::new(
        r#"
        %%- lists.escript
        #!/usr/bin/env escript
        %%! +A1 -env LEVEL 3
        main(Words) -> io:format("~p", [lists:reverse(Words)]).
        "#,
    );
    project.check("build lists.escript", expect![[r#"
        error: lists.escript: `emu_args` has `-env`, which erlcast does not apply. Set that up in the program itself or in its environment, or go on with `--ignore emu_args`.
        status 1
    "#]]);
    let ended = project.shell("erlcast build lists.escript --ignore emu_args && ./lists a b");
    assert_eq!(ended.transcript(), r#"["b","a"]"#);
}

#[test]
fn build_tells_of_a_call_that_the_runtime_lacks() {
    let project = Project::new(
        "
        %%- m.erl
        -module(m).
        -export([main/1]).
        main([]) -> lists:reverse([], []);
        main(_) -> erl_ddll:loaded_drivers().
        ",
    );
    let warning = "m.erl:4:12: warning: erlcast's runtime lacks `erl_ddll:loaded_drivers/0`\n";
    for _cold_and_warm in 0..2 {
        assert_eq!(project.erlcast("build m.erl --message-format short").transcript(), warning);
    }
    assert_eq!(project.erlcast("build m.erl -W error").status, Some(1));
}
