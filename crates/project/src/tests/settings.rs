//! Each setting gives what its build tool gives, or is refused. A fixture is one string, in which
//! `%- PATH` begins a file and `%- $NAME` an environment variable.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use erlcast_term::Term;
use expect_test::{Expect, expect};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::PROGRAM;
use crate::{Contents, Disk, Goal, Host, Listings, Otp, Sources, read};

const APPLICATION: &str = "%- src/m.app.src\n{application, m, []}.\n%- src/m.erl\n";

struct Fixture {
    folder: tempfile::TempDir,
    disk: Disk,
    variables: BTreeMap<String, String>,
}

impl Host for Fixture {
    fn otp(&self) -> Option<&Otp> {
        self.disk.otp()
    }

    fn read(&self, path: &Path) -> Option<Arc<[u8]>> {
        self.disk.read(path)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }
}

impl Fixture {
    fn new(text: &str) -> Fixture {
        let (folder, mut variables) = (tempfile::tempdir().unwrap(), BTreeMap::new());
        for (name, text) in text.split("%- ").filter_map(|file| file.split_once('\n')) {
            let text = text.replace("\n        ", "\n");
            if let Some(variable) = name.strip_prefix('$') {
                variables.insert(variable.to_owned(), text.trim().to_owned());
                continue;
            }
            let path = folder.path().join("p").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.trim().to_owned() + "\n").unwrap();
        }
        Fixture { folder, disk: Disk { otp: Otp::find().ok() }, variables }
    }

    /// What `view` makes of the project, or its error.
    fn show(&self, goal: &Goal, ignored: &[&str], view: impl Fn(Contents) -> String) -> String {
        let root = self.folder.path().join("p");
        let ignored: Vec<_> = ignored.iter().map(|&name| name.into()).collect();
        let inputs = std::slice::from_ref(&root);
        let sources = Sources { inputs, ignored: &ignored, ..Sources::default() };
        let contents = read(self, sources, goal, &mut Listings::default());
        contents
            .map_or_else(|error| error.to_string(), view)
            .replace(&format!("{}/", root.display()), "")
    }
}

fn options(contents: Contents) -> String {
    let shown = contents
        .applications
        .iter()
        .map(|it| format!("{} {}", it.name, Term::list(it.options.clone())));
    shown.collect::<Vec<_>>().join("; ")
}

fn properties(contents: Contents) -> String {
    let application = &contents.applications[0];
    format!("{} {}", application.name, application.properties.as_ref().unwrap())
}

/// The options of each application of a project that has `APPLICATION` and `files`.
#[track_caller]
fn check(files: &str, expect: Expect) {
    check_goal(&PROGRAM, files, expect);
}

#[track_caller]
fn check_goal(goal: &Goal, files: &str, expect: Expect) {
    expect.assert_eq(&Fixture::new(&format!("{APPLICATION}{files}")).show(goal, &[], options));
}

#[test]
fn profile_and_compiler_options_come_from_the_environment() {
    check(
        "%- rebar.config
        {profiles, [{prod, [{erl_opts, [{d, 'FAST'}]}]}]}.
        %- $REBAR_PROFILE
        prod
        %- $ERL_COMPILER_OPTIONS
        [{d, 'MORE'}]",
        expect!["m [{d,'FAST'},{d,'MORE'}]"],
    );
}

#[test]
fn later_of_two_settings_replaces_the_earlier() {
    check(
        "%- rebar.config\n{erl_opts, [{d, 'FAST'}]}. {erl_opts, [inline]}.",
        expect!["m [inline]"],
    );
}

#[test]
fn misshapen_configuration_is_an_error() {
    check(
        "%- rebar.config\n[{erl_opts, [inline]}].",
        expect!["rebar.config: expected `{Key, Value}`, found `[{erl_opts,[inline]}]`"],
    );
    check(
        "%- rebar.config\n{erl_opts, {d, 'FAST'}}.",
        expect!["rebar.config: `erl_opts` must be a list, not `{d,'FAST'}`"],
    );
    check(
        "%- src/m.app.src\n{application, m, []}. {env, []}.",
        expect!["`src/m.app.src` does not hold `{application, Name, Properties}.`"],
    );
}

#[test]
fn scripts_run_in_the_projects_folder_and_as_under_rebar3() {
    check(
        r#"%- rebar.config.script
        Inside = erlang:function_exported(rebar3, main, 1).
        [{erl_opts, [{d, 'INSIDE', Inside}, {d, 'OLD', rebar_utils:is_arch("^R16")}]} | CONFIG]."#,
        expect!["m [{d,'INSIDE',true},{d,'OLD',false}]"],
    );
    check(
        "%- rebar.config.script\napplication:get_key(rebar, vsn).",
        expect![
            "rebar.config.script: the script asks `application:get_key` about `rebar`, which only rebar3 can answer. Put the settings that it would choose into the file beside it."
        ],
    );
    let fixture = Fixture::new(
        r#"%- src/m.erl
        %- VERSION
        4.5.6
        %- src/m.app.src.script
        {ok, Text} = file:read_file("VERSION"),
        {application, m, [{vsn, binary_to_list(string:trim(Text))}]}."#,
    );
    expect![[r#"m [{vsn,"4.5.6"},{modules,[m]}]"#]].assert_eq(&fixture.show(
        &PROGRAM,
        &[],
        properties,
    ));
}

#[test]
fn overrides_apply_in_rebar3s_order_and_reach() {
    check(
        "%- rebar.config
        {deps, [d]}.
        {overrides, [{add, core, [{erl_opts, [own]}]},
                     {add, d, [{erl_opts, [fast]}]}, {del, [{erl_opts, [fast]}]},
                     {override, e, [{erl_opts, [replaced]}]}]}.
        %- apps/core/src/core.erl
        %- _build/default/lib/d/src/d.erl
        %- _build/default/lib/d/rebar.config
        {deps, [e]}. {overrides, [{add, e, [{erl_opts, [from_d]}]}]}.
        %- _build/default/lib/e/src/e.erl
        %- _build/default/lib/e/rebar.config
        {erl_opts, [lost]}. {profiles, [{prod, [{erl_opts, [prod]}]}]}.",
        expect!["m []; core [own]; d [fast]; e [replaced,from_d,prod]"],
    );
}

#[test]
fn escript_with_its_own_arguments_starts_in_its_namesake() {
    let fixture = Fixture::new(&format!(
        r#"{APPLICATION}%- src/cli.erl
        %- rebar.config
        {{escript_name, cli}}. {{escript_emu_args, "%%! +sbtu +A1\n"}}."#
    ));
    assert_eq!(fixture.show(&PROGRAM, &[], |it| it.start.main.unwrap().into()), "cli");
    check(
        r#"%- rebar.config
        {escript_emu_args, "%%! +pc unicode -pa m/ebin -myapp mode strict\n"}."#,
        expect![
            "rebar.config: `escript_emu_args` has `+pc`, `-myapp`, which erlcast does not apply. Set that up in the program itself or in its environment, or go on with `--ignore escript_emu_args`."
        ],
    );
}

#[test]
fn named_include_folder_is_the_projects_before_the_applications() {
    let fixture =
        Fixture::new("%- rebar.config\n{erl_opts, [{i, \"include\"}]}.\n%- apps/m/src/m.erl\n");
    let first = |contents: Contents| contents.applications[0].include_dirs[0].display().to_string();
    assert_eq!(fixture.show(&PROGRAM, &[], first), "include");
}

#[test]
fn dependencies_are_found_where_the_settings_put_them() {
    check(
        r#"%- rebar.config
        {checkouts_dir, "vendor"}. {project_app_dirs, ["libs/*/*", "."]}.
        {deps, [v, {d, {git_subdir, "url", {branch, "main"}, "apps/d"}}]}.
        %- libs/base/core/src/core.erl
        %- vendor/v/rebar.config
        {erl_opts, [vendored]}.
        %- _build/default/lib/v/src/v.erl
        %- _build/default/lib/d/apps/d/rebar.config
        {erl_opts, [inner]}."#,
        expect!["m []; core []; v [vendored]; d [inner]"],
    );
}

#[test]
fn dependency_of_another_version_than_the_lock_is_refused() {
    let files = |commit, version| {
        format!(
            r#"%- rebar.config
        {{deps, [d, h]}}.
        %- rebar.lock
        {{"1.2.0", [{{<<"d">>, {{git, "url", {{ref, "{commit}"}}}}, 0}},
                   {{<<"h">>, {{pkg, <<"h">>, <<"{version}">>}}, 0}}]}}.
        %- _build/default/lib/d/.git/HEAD
        1111
        %- _build/default/lib/h/src/h.app.src
        {{application, h, [{{vsn, "1.0"}}]}}."#
        )
    };
    check(&files("1111", "1.0"), expect!["m []; d []; h []"]);
    check(
        &files("2222", "2.0"),
        expect![[r#"
        _build/default/lib/d: this is 1111 of `d`, and `deps` asks for 2222. Run `rebar3 get-deps`, or go on with `--ignore deps`.
        _build/default/lib/h: this is 1.0 of `h`, and `deps` asks for 2.0. Run `rebar3 get-deps`, or go on with `--ignore deps`."#]],
    );
}

#[test]
fn module_in_two_dependencies_is_refused() {
    check(
        "%- rebar.config
        {deps, [d, e]}.
        %- deps/d/src/util.erl
        d.
        %- deps/e/src/util.erl
        e.",
        expect![
            "deps/e/src/util.erl: `deps/d/src/util.erl` holds the module `util` too. Rename one, or drop one of the `deps`, or go on with `--ignore duplicate_modules`."
        ],
    );
}

#[test]
fn hooks_are_refused_unless_they_are_ignored_or_have_done_their_work() {
    let hooks =
        r#"{pre_hooks, [{compile, "./gen"}, {clean, "rm x"}, {"win32", compile, "gen.bat"}]}."#;
    let fixture = Fixture::new(&format!("{APPLICATION}%- rebar.config\n{hooks}"));
    expect!["rebar.config: `pre_hooks` has `./gen`, which erlcast does not run. Take it out and do its work before the build, or go on with `--ignore pre_hooks`."].assert_eq(&fixture.show(&PROGRAM, &[], options));
    assert_eq!(fixture.show(&PROGRAM, &["pre_hooks"], options), "m []");

    let dependency = format!("%- rebar.config\n{{deps, [d]}}.\n%- deps/d/rebar.config\n{hooks}\n");
    check(
        &dependency,
        expect![
            "deps/d/rebar.config: `pre_hooks` has `./gen`, which erlcast does not run. Run `rebar3 compile` once, or go on with `--ignore pre_hooks`."
        ],
    );
    check(&format!("{dependency}%- deps/d/ebin/d.beam\n"), expect!["m []; d []"]);
    check(
        "%- rebar.config\n{provider_hooks, [{pre, [{compile, {protobuf, compile}}]}]}.",
        expect![
            "rebar.config: `provider_hooks` has `{protobuf,compile}`, which erlcast does not run. Take it out and do its work before the build, or go on with `--ignore provider_hooks`."
        ],
    );
}

#[test]
fn release_gives_its_configuration_and_the_rest_is_refused() {
    let service = Goal::Service { application: "m".into(), config: None };
    check_goal(
        &service,
        r#"%- rebar.config
        {relx, [{release, {m, "1"}, [m, sasl]}, {sys_config, "my.config"}]}.
        %- my.config
        [{m, [{auth, on}]}].
        %- config/vm.args
        +K true # -name m"#,
        expect!["m [];  [{d,'ERLCAST_APPLICATION',m},{d,'ERLCAST_CONFIG',[{m,[{auth,on}]}]}]"],
    );
    check_goal(
        &service,
        r#"%- rebar.config
        {relx, [{release, {m, "1"}, [m, b, {c, load}]}]}.
        %- config/vm.args
        -m level 3"#,
        expect![[r#"
            rebar.config: the release in `relx` starts `b`, and `--app m` would not. Add it to the `applications` of `m`, or go on with `--ignore relx`.
            config/vm.args: `vm_args` has `-m`, which erlcast does not apply. Set that up in the program itself or in its environment, or go on with `--ignore vm_args`."#]],
    );
    check_goal(
        &service,
        r#"%- rebar.config
        {relx, [{release, {m, "1"}, [m]}]}.
        %- config/sys.config.src
        [{m, [{password, "${PASSWORD}"}]}]."#,
        expect![
            "`config/sys.config.src` has `${...}`, which relx's start script fills in and erlcast does not. Give `--config` a file without them, and the rest with `-config FILE` at the start."
        ],
    );
}

#[test]
fn makefile_is_read_as_make_reads_it() {
    let fixture = Fixture::new(
        r#"%- src/m.erl
        %- src/broken.erl
        %- Makefile
        PROJECT_VERSION ?= 2 # the version
        define PROJECT_ENV
        [{dir,"$(DATA)/db"},{log,"${LOGS}/x"}]
        endef
        DATA = /var/lib/m
        include more.mk
        ifndef DEBUG
        ERLC_OPTS += -DFAST +'{parse_transform, t}' -Werror
        else
        ERLC_OPTS += -DSLOW
        endif
        ifeq ($(LEVEL),1)
        ERLC_OPTS += -DONE
        else ifneq "$(LEVEL)" "2"
        ERLC_OPTS += $(if $(LEVEL),-DLEVEL=$(LEVEL)) -I inc
        endif
        ERLC_EXCLUDE = broken
        include erlang.mk
        ERLC_OPTS := $(filter-out -W%,$(ERLC_OPTS))
        %- more.mk
        LOGS := /var/log
        %- $LEVEL
        3"#,
    );
    expect![[r#"p [{d,'FAST',true},{parse_transform,t},{d,'LEVEL',3},{i,"inc"}]"#]]
        .assert_eq(&fixture.show(&PROGRAM, &[], options));
    expect![[r#"p [{description,[]},{registered,[]},{applications,[kernel,stdlib]},{optional_applications,[]},{env,[{dir,"/var/lib/m/db"},{log,"/var/log/x"}]},{vsn,"2"},{modules,[m]}]"#]].assert_eq(&fixture.show(&PROGRAM, &[], properties));
}

#[test]
fn what_only_make_can_work_out_is_refused() {
    let fixture = Fixture::new(
        "%- src/m.erl
        %- Makefile
        PROJECT = m
        PROJECT_VERSION = $(shell cat VERSION)
        UNUSED = $(shell date)
        ifeq ($(shell uname),Linux)
        ERLC_OPTS += -DLINUX
        endif
        include erlang.mk
        app:: generate",
    );
    expect![[r#"
        Makefile: `ERLC_OPTS` depends on `$(shell uname)`, which only make can work out. Write the value out, or go on with `--ignore ERLC_OPTS`.
        Makefile: `rules` has `app`, which erlcast does not run. Take it out and do its work before the build, or go on with `--ignore rules`.
        Makefile: `PROJECT_VERSION` depends on `$(shell cat VERSION)`, which only make can work out. Write the value out, or go on with `--ignore PROJECT_VERSION`."#]].assert_eq(&fixture.show(&PROGRAM, &[], options));
}

#[test]
fn makefile_beside_a_rebar_config_still_gives_the_application_and_the_tests_options() {
    let fixture = Fixture::new(
        "%- src/m.erl
        %- rebar.config
        {deps, []}.
        %- Makefile
        PROJECT = m
        TEST_ERLC_OPTS += +'{parse_transform, eunit_autoexport}'
        include erlang.mk",
    );
    assert!(fixture.show(&PROGRAM, &[], properties).starts_with("m [{description"));
    let options = fixture.show(&Goal::Tests(<_>::default()), &[], options);
    assert!(options.contains("{parse_transform,eunit_autoexport}"), "{options}");
}

#[test]
fn gleam_build_that_is_older_than_a_source_is_refused() {
    let fixture = Fixture::new(
        "%- gleam.toml
        name = \"g\"
        %- src/g.gleam
        %- build/dev/erlang/g/_gleam_artefacts/g.erl
        ",
    );
    let source = fs::File::open(fixture.folder.path().join("p/src/g.gleam")).unwrap();
    source.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    expect!["src/g.gleam: it has changed since the project was built. Run `gleam build`, or go on with `--ignore gleam_sources`."].assert_eq(&fixture.show(&PROGRAM, &[], options));
    source.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert!(fixture.show(&PROGRAM, &[], options).starts_with("g []"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn earlier_lines_of_a_makefile_leave_an_assignment_alone(
        noise in r##"(ERLC_OPTS|PROJECT|A|[$(){}=+?:!,'"#é \n]|\$\(A\)|-D|\\.){0,40}"##,
    ) {
        let fixture = Fixture::new(&format!("%- src/m.erl\n%- Makefile\n{noise}\n\nPROJECT = a\n"));
        let name = |contents: Contents| contents.applications[0].name.to_string();
        prop_assert_eq!(fixture.show(&PROGRAM, &["ERLC_OPTS"], name), "a");
    }
}
