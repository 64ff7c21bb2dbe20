//! Projects of erlang.mk and Gleam, and what an editor sees of a project.
//!
//! The tests of erlang.mk use a stand-in for it, or the file that `ERLCAST_TEST_ERLANG_MK` names.
//! Their expected results are those of `make` with the real one.

use std::fs;

use erlcast::project::{Disk, Host, Otp, survey};

use crate::project::Project;
use crate::rebar3::{check, command, outcome};
use crate::recorded;
use crate::testing::suite;

/// The variables and targets of erlang.mk that erlcast relies on.
const STAND_IN: &str = r#"
PROJECT ?= $(notdir $(CURDIR))
PROJECT_ENV ?= []
DEPS_DIR ?= $(CURDIR)/deps
TEST_DIR ?= $(CURDIR)/test
TEST_ERLC_OPTS += -DTEST=1
ESCRIPT_NAME ?= $(PROJECT)
core_find = $(wildcard $1$2)
ALL_DEPS_DIRS = $(addprefix $(DEPS_DIR)/,$(BUILD_DEPS) $(DEPS))
ALL_APPS_DIRS = $(wildcard $(CURDIR)/apps/*)
.PHONY: app deps rel-deps test-build
test-build:: app
app:: deps
	@mkdir -p ebin
	@echo '{application, $(PROJECT), [{vsn, "$(PROJECT_VERSION)"}, {env, $(PROJECT_ENV)}]}.' > ebin/$(PROJECT).app
deps::
	@for folder in $(ALL_DEPS_DIRS); do $(MAKE) -C $$folder; done
	@for folder in $(ALL_APPS_DIRS); do $(MAKE) -C $$folder app; done
"#;

fn erlang_mk(fixture: &str) -> Project {
    let project = Project::new(fixture);
    match std::env::var_os("ERLCAST_TEST_ERLANG_MK") {
        Some(real) => project.write("erlang.mk", fs::read(real).unwrap()),
        None => project.write("erlang.mk", STAND_IN),
    }
    project
}

#[test]
fn make_works_out_the_variables_and_builds_the_dependencies() {
    let project = erlang_mk(
        r#"
        %%- Makefile
        PROJECT = m
        PROJECT_VERSION = $(shell cat VERSION)
        define PROJECT_ENV
        [{dir,"$(DATA)/db"},{log,"${LOGS}/x"}]
        endef
        DATA = /var/lib/m
        LOGS = /var/log
        BUILD_DEPS = d
        dep_d = cp unused
        ERLC_EXCLUDE = broken
        include erlang.mk
        ifndef DEBUG
        ERLC_OPTS += -DFAST -DWORDS='"a b"' +'{i, "headers"}'
        endif
        %%- rebar.config
        {deps, []}.
        %%- VERSION
        4.5.6
        %%- deps/d/Makefile
        all: ; @mkdir -p ebin && erlc -o ebin src/d.erl
        %%- deps/d/include/d.hrl
        -define(HEADER, found).
        %%- deps/d/src/d.erl
        -module(d). -export([v/0]). v() -> without_debug_info.
        %%- apps/inner/Makefile
        ERLC_OPTS = -DOWN=own
        include ../../erlang.mk
        %%- apps/inner/src/inner.erl
        -module(inner). -export([v/0]). v() -> ?OWN.
        %%- headers/fast.hrl
        -define(SPEED, ?WORDS).
        %%- src/broken.erl
        not Erlang
        %%- src/m.erl
        -module(m).
        -export([main/1]).
        -include_lib("d/include/d.hrl").
        -ifdef(FAST).
        -include("fast.hrl").
        -else.
        -define(SPEED, slow).
        -endif.
        main(_) ->
            ok = application:load(m),
            ok = application:load(inner),
            {ok, Version} = application:get_key(m, vsn),
            Env = [Value || {_, Value} <- lists:sort(application:get_all_env(m))],
            io:format("~0p", [[Version, Env, ?SPEED, ?HEADER, d:v(), inner:v()]]).
        "#,
    );
    let printed = r#"["4.5.6",["/var/lib/m/db","/var/log/x"],"a b",found,without_debug_info,own]"#;
    check(&project, printed, true);

    project.edit("apps/inner/src/inner.erl", "?OWN", "edited");
    project.write("src/added.erl", "-module(added).");
    let printed = printed.replace("own", "edited");
    check(&project, &printed, false);

    project.write("VERSION", "5");
    let printed = printed.replace("4.5.6", "5");
    check(&project, &printed, true);
    let slow = outcome(command(&project, "run -O0").env("DEBUG", "1")).0;
    assert_eq!(slow, printed.replace(r#""a b""#, "slow"));
}

#[test]
fn makefile_beside_a_rebar_config_gives_the_options_of_tests() {
    let project = erlang_mk(
        r#"
        %%- Makefile
        PROJECT = m
        TEST_ERLC_OPTS += +'{parse_transform, eunit_autoexport}'
        include erlang.mk
        %%- rebar.config
        {deps, []}.
        %%- src/m.erl
        -module(m).
        -ifdef(TEST).
        failing_test() -> error(broken).
        -endif.
        "#,
    );
    let said = project.erlcast("test").transcript();
    assert!(said.contains("Failed: 1.") && said.ends_with("status 1\n"), "{said}");
}

#[test]
fn makefile_says_which_suites_run_and_with_which_hooks() {
    let project = erlang_mk(
        r#"
        %%- Makefile
        PROJECT = m
        TEST_DIR = $(CURDIR)/checks
        CT_SUITES = quick
        CT_OPTS = -ct_hooks hook '[7]'
        # Without a folder for logs the node gets no name, and so does not listen.
        CT_LOGS_DIR =
        include erlang.mk
        %%- src/m.erl
        -module(m).
        %%- checks/hook.erl
        -module(hook). -export([init/2]).
        init(_, [Number]) -> {persistent_term:put(hooked, Number), none}.
        "#,
    );
    project
        .write("checks/quick_SUITE.erl", suite("quick_SUITE", "7 = persistent_term:get(hooked)"));
    project.write("checks/slow_SUITE.erl", suite("slow_SUITE", "error(left_out)"));
    assert_eq!(project.output("test"), "quick_SUITE\n  The case passed.\n");
}

#[test]
fn makefile_with_a_relx_config_builds_as_that_release() {
    let project = erlang_mk(
        r#"
        %%- Makefile
        PROJECT = m
        include erlang.mk
        %%- relx.config
        {release, {m_release, "7"}, [m]}.
        %%- src/m.erl
        -module(m).
        "#,
    );
    project.output("build -O0");
    assert_eq!(project.shell("./m_release --version").transcript(), "m_release 7\n");
}

#[test]
fn gleam_builds_again_after_each_edit() {
    let project = Project::new(
        r#"
        %%- gleam.toml
        name = "greet"
        version = "1.0.0"
        [dependencies]
        words = { path = "words" }
        %%- src/greet.gleam
        import greet/log/mark
        import words
        @external(erlang, "io", "put_chars")
        fn print(text: String) -> Nil
        pub fn main() { print(words.hello() <> mark.mark()) }
        %%- src/greet/log/mark.gleam
        pub fn mark() { "!" }
        %%- words/gleam.toml
        name = "words"
        version = "1.0.0"
        %%- words/src/words.gleam
        pub fn hello() { "hello" }
        "#,
    );
    recorded::provide(&project, "gleam");
    check(&project, "hello!", true);
    check(&project, "hello!", false);
    project.edit("src/greet/log/mark.gleam", "!", "?");
    check(&project, "hello?", true);
    project.edit("words/src/words.gleam", "\"hello", "\"héllo");
    check(&project, "héllo?", true);
}

/// An editor's view of a project, in which `rebar3` leaves a mark and fails.
struct Editor<'a> {
    disk: Disk,
    project: &'a Project,
    is_trusted: bool,
}

impl Host for Editor<'_> {
    fn otp(&self) -> Option<&Otp> {
        self.disk.otp()
    }

    fn read(&self, path: &std::path::Path) -> Option<std::sync::Arc<[u8]>> {
        self.disk.read(path)
    }

    fn variable(&self, name: &str) -> Option<String> {
        (name == "PATH").then(|| recorded::path(self.project))
    }

    fn may_run(&self, _: &std::path::Path) -> bool {
        self.is_trusted
    }
}

#[test]
fn editor_keeps_the_options_whatever_becomes_of_the_tool() {
    let project = Project::new(
        r#"
        %%- rebar.config
        {erl_opts, [{d, 'ALWAYS'}]}.
        {deps, [{unfetched, {git, "file:///nowhere", {branch, "main"}}}]}.
        {profiles, [{test, [{erl_opts, [{d, 'TESTED'}]}]}]}.
        %%- rebar.config.script
        CONFIG ++ [{erl_opts, [{d, 'ALWAYS'}, {d, 'SCRIPT'}]}].
        %%- src/m.app.src
        {application, m, [{vsn, "1"}, {applications, [unfetched]}]}.
        %%- src/m.erl
        -module(m).
        "#,
    );
    let look = |is_trusted| {
        let editor = Editor { disk: Disk { otp: Otp::find().ok() }, project: &project, is_trusted };
        let survey = survey(&editor, project.folder());
        let options = survey.applications.unwrap().remove(0).options;
        let mut macros: Vec<_> =
            options.iter().filter_map(|it| Some(it.as_tuple()?[1].to_string())).collect();
        macros.sort();
        (macros.join(" "), survey.withheld.len(), survey.complaints.len())
    };
    recorded::script(&project, "rebar3", "touch .ran; false");
    assert_eq!(look(false), ("'ALWAYS' 'EUNIT' 'TEST' 'TESTED'".into(), 1, 0));
    assert!(!project.path(".ran").exists());
    assert_eq!(look(true), ("'ALWAYS' 'EUNIT' 'TEST' 'TESTED'".into(), 0, 1));
    assert!(project.path(".ran").exists());

    fs::remove_file(project.path(".bin/rebar3")).unwrap();
    recorded::provide(&project, "rebar3");
    assert_eq!(look(true), ("'ALWAYS' 'EUNIT' 'SCRIPT' 'TEST' 'TESTED'".into(), 0, 1));
}
