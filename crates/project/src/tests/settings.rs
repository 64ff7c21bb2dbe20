//! Each setting gives what its build tool gives, or is refused. A fixture is one string, in which
//! `%- PATH` begins a file and `%- $NAME` an environment variable.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use erlcast_term::Term;
use expect_test::{Expect, expect};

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
fn what_only_rebar3_can_do_is_refused_without_it() {
    let fixture = Fixture::new(
        r#"%- src/m.erl
        %- src/m.app.src
        {application, m, [{vsn, git}]}.
        %- src/m.app.src.script
        CONFIG.
        %- rebar.config
        {plugins, [pc]}. {overrides, [{del, [{erl_opts, [a]}]}]}. {project_plugins, [erlfmt]}.
        {pre_hooks, [{"linux", compile, "./gen"}]}. {post_hooks, [{clean, "rm x"}]}.
        {provider_hooks, [{post, [{compile, {pc, compile}}]}]}."#,
    );
    expect![[r#"
        rebar.config: `overrides` needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore overrides`.
        rebar.config: `plugins` needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore plugins`.
        rebar.config: `pre_hooks` needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore pre_hooks`.
        rebar.config: `provider_hooks` needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore provider_hooks`.
        src/m.app.src.script: a script needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore script`.
        src/m.app.src: `{vsn, git}` needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore vsn`."#]].assert_eq(&fixture.show(&PROGRAM, &[], options));
    let ignored = ["overrides", "plugins", "pre_hooks", "provider_hooks", "script", "vsn"];
    assert_eq!(fixture.show(&PROGRAM, &ignored, properties), r#"m [{vsn,"0.0.0"},{modules,[m]}]"#);
}

#[test]
fn escript_with_its_own_arguments_starts_in_its_namesake() {
    let fixture = Fixture::new(&format!(
        r#"{APPLICATION}%- src/cli.erl
        %- rebar.config
        {{escript_name, cli}}. {{escript_emu_args, "%%! +sbtu +A1\n"}}."#
    ));
    assert_eq!(fixture.show(&PROGRAM, &[], |it| it.start.main.unwrap().into()), "cli");
}

#[test]
fn named_include_folder_is_the_projects_before_the_applications() {
    let fixture =
        Fixture::new("%- rebar.config\n{erl_opts, [{i, \"include\"}]}.\n%- apps/m/src/m.erl\n");
    let first = |contents: Contents| contents.applications[0].include_dirs[0].display().to_string();
    assert_eq!(fixture.show(&PROGRAM, &[], first), "include");
}

#[test]
fn without_rebar3_checkouts_are_taken_and_what_was_fetched_is_doubted() {
    let fixture = Fixture::new(&format!(
        r#"{APPLICATION}%- rebar.config
        {{checkouts_dir, "vendor"}}. {{project_app_dirs, ["libs/*/*", "."]}}. {{deps, [v, d]}}.
        %- libs/base/core/src/core.erl
        %- vendor/v/rebar.config
        {{erl_opts, [vendored]}}.
        %- _build/default/lib/v/src/v.erl
        %- _build/default/lib/d/rebar.config
        {{erl_opts, [fetched]}}."#
    ));
    expect!["rebar.config: seeing that the fetched `deps` are the right ones needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore deps`."].assert_eq(&fixture.show(&PROGRAM, &[], options));
    expect!["m []; core []; v [vendored]; d [fetched]"].assert_eq(&fixture.show(
        &PROGRAM,
        &["deps"],
        options,
    ));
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
            "deps/e/src/util.erl: choosing between two modules `util` needs rebar3, which is not on the PATH. Install rebar3, or go on with `--ignore duplicate_modules`."
        ],
    );
}

#[test]
fn erlang_mk_is_refused_without_make() {
    check(
        "%- Makefile\ninclude erlang.mk",
        expect![
            "Makefile: erlang.mk needs make, which is not on the PATH. Install make, or go on with `--ignore make`."
        ],
    );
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
    expect!["src/g.gleam: a change since the last build needs gleam, which is not on the PATH. Install gleam, or go on with `--ignore gleam_sources`."].assert_eq(&fixture.show(&PROGRAM, &[], options));
    source.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert!(fixture.show(&PROGRAM, &[], options).starts_with("g []"));
}
