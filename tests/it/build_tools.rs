//! Projects of erlang.mk and Gleam, and rebar3's recorded answer, which needs no rebar3.
//!
//! The tests of erlang.mk use a stand-in for it, or the file that `ERLCAST_TEST_ERLANG_MK` names.
//! Their expected results are those of `make` with the real one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use erlcast::project::system::programs;
use erlcast::project::{Disk, Host, Otp, survey};
use erlcast::term::Term;
use expect_test::expect;

use crate::process::finish;
use crate::project::{Project, skip};
use crate::rebar3::{check, command, outcome};

/// The variables and targets of erlang.mk that erlcast relies on.
const STAND_IN: &str = r#"
PROJECT ?= $(notdir $(CURDIR))
PROJECT_ENV ?= []
DEPS_DIR ?= $(CURDIR)/deps
TEST_DIR ?= $(CURDIR)/test
TEST_ERLC_OPTS += -DTEST=1
core_find = $(wildcard $1$2)
ALL_DEPS_DIRS = $(addprefix $(DEPS_DIR)/,$(BUILD_DEPS) $(DEPS))
ALL_APPS_DIRS = $(wildcard $(CURDIR)/apps/*)
.PHONY: app deps test-build
test-build:: app
app:: deps
	@mkdir -p ebin
	@echo '{application, $(PROJECT), [{vsn, "$(PROJECT_VERSION)"}, {env, $(PROJECT_ENV)}]}.' > ebin/$(PROJECT).app
deps::
	@for folder in $(ALL_DEPS_DIRS); do $(MAKE) -C $$folder; done
	@for folder in $(ALL_APPS_DIRS); do $(MAKE) -C $$folder app; done
"#;

fn has(program: &str) -> bool {
    let is_there = programs(program).next().is_some();
    if !is_there {
        skip(&format!("{program} is not on the PATH"));
    }
    is_there
}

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
    if !has("make") {
        return;
    }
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
    if !has("make") {
        return;
    }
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
    if !has("make") {
        return;
    }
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
        %%- checks/quick_SUITE.erl
        -module(quick_SUITE). -export([all/0, a/1]).
        all() -> [a]. a(_) -> 7 = persistent_term:get(hooked).
        %%- checks/slow_SUITE.erl
        -module(slow_SUITE). -export([all/0, a/1]).
        all() -> [a]. a(_) -> error(left_out).
        "#,
    );
    assert_eq!(project.output("test"), "quick_SUITE\n  The case passed.\n");
}

#[test]
fn gleam_builds_again_after_each_edit() {
    if !has("gleam") {
        return;
    }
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
    check(&project, "hello!", true);
    check(&project, "hello!", false);
    project.edit("src/greet/log/mark.gleam", "!", "?");
    check(&project, "hello?", true);
    project.edit("words/src/words.gleam", "\"hello", "\"héllo");
    check(&project, "héllo?", true);
}

const DESCRIBED: &str = r#"
    %%- rebar.config
    {deps, [d]}.
    {escript_name, renamed}.
    {profiles, [{prod, [{erl_opts, [{d, 'WORD', fast}]}]}]}.
    %%- src/m.app.src
    {application, m, [{description, "x"}, {vsn, {cmd, "echo 1.2"}}, {applications, [kernel, stdlib, d]}]}.
    %%- src/m.erl
    -module(m).
    -export([main/1]).
    main(_) -> application:load(m), io:format("~p", [{?WORD, d:v(), application:get_key(m, vsn)}]).
    %%- _checkouts/d/src/d.app.src
    {application, d, [{description, "x"}, {vsn, "1"}, {applications, [kernel, stdlib]}]}.
    %%- _checkouts/d/src/d.erl
    -module(d). -export([v/0]). v() -> built.
"#;

/// What rebar3 answers for that project, under its profile. Of the inputs it has those that do not
/// depend on the machine.
const RECORDED: &str = include_str!("rebar3.answer");

/// A command for which `rebar3` is a shell script with this `body`.
fn with_rebar3(project: &Project, body: &str, arguments: &str) -> Command {
    project.write(
        ".bin/rebar3",
        format!("#!/bin/sh -e\nanswer=$(dirname $REBAR_CONFIG)/answer\n{body}\n"),
    );
    fs::set_permissions(project.path(".bin/rebar3"), fs::Permissions::from_mode(0o755)).unwrap();
    on_path(project, arguments)
}

fn on_path(project: &Project, arguments: &str) -> Command {
    let mut command = command(project, arguments);
    let path = std::env::var("PATH").unwrap();
    command.env("PATH", format!("{}:{path}", project.path(".bin").display()));
    command
}

#[test]
fn recorded_answer_of_rebar3_builds_and_is_kept() {
    let project = Project::new(DESCRIBED);
    project.write(".recorded", RECORDED);
    let replay = r#"test "$*" = "as prod erlcast"
        ebin=_build/prod/checkouts/d/ebin
        mkdir -p $ebin
        erlc -o $ebin _checkouts/d/src/d.erl
        cp _checkouts/d/src/d.app.src $ebin/d.app
        cp .recorded $answer"#;
    let arguments = "build -O0 --profile prod";
    let build = || {
        let has_started_tool = outcome(&mut on_path(&project, arguments)).1;
        (finish(&mut Command::new(project.path("renamed")), b"").transcript(), has_started_tool)
    };
    with_rebar3(&project, replay, arguments);
    assert_eq!(build(), (r#"{fast,built,{ok,"1.2"}}"#.into(), true));
    project.edit("src/m.erl", "?WORD", "edited");
    assert_eq!(build(), (r#"{edited,built,{ok,"1.2"}}"#.into(), false));
    project.edit("_checkouts/d/src/d.erl", "built", "again");
    assert_eq!(build(), (r#"{edited,again,{ok,"1.2"}}"#.into(), true));
    fs::remove_dir_all(project.path("_build")).unwrap();
    assert!(build().1);

    let mut failing = with_rebar3(&project, "echo its reason; false", arguments);
    expect![[r#"
        its reason
        error: rebar3 could not prepare the project in `.`
        status 1
    "#]]
    .assert_eq(&finish(failing.env_remove("ERLCAST_LOG"), b"").transcript());
}

#[test]
fn recorded_answer_is_what_rebar3_gives() {
    let Some(real) = programs("rebar3").next() else { return skip("rebar3 is not on the PATH") };
    let project = Project::new(DESCRIBED);
    let record = format!("'{}' \"$@\"\ncp $answer .given", real.display());
    outcome(&mut with_rebar3(&project, &record, "check --profile prod"));

    let parse = |text: &str| {
        erlcast::syntax::parse_terms(erlcast::syntax::FileId(0), text).unwrap().remove(0)
    };
    let (given, recorded) =
        (parse(&fs::read_to_string(project.path(".given")).unwrap()), parse(RECORDED));
    for key in ["own", "dependencies"] {
        assert_eq!(given.property(key), recorded.property(key), "{given}");
    }
    for key in ["settings", "inputs"] {
        let [given, recorded] =
            [&given, &recorded].map(|it| it.property(key).and_then(Term::as_list).unwrap());
        assert!(recorded.iter().all(|entry| given.contains(entry)), "{given:?}");
    }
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
        let bin = self.project.path(".bin");
        (name == "PATH").then(|| format!("{}:{}", bin.display(), std::env::var(name).unwrap()))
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
    with_rebar3(&project, "touch .ran; false", "");
    assert_eq!(look(false), ("'ALWAYS' 'EUNIT' 'TEST' 'TESTED'".into(), 1, 0));
    assert!(!project.path(".ran").exists());
    assert_eq!(look(true), ("'ALWAYS' 'EUNIT' 'TEST' 'TESTED'".into(), 0, 1));
    assert!(project.path(".ran").exists());

    fs::remove_file(project.path(".bin/rebar3")).unwrap();
    if has("rebar3") {
        assert_eq!(look(true), ("'ALWAYS' 'EUNIT' 'SCRIPT' 'TEST' 'TESTED'".into(), 0, 1));
    }
}
