mod settings;

use std::fmt::Write;
use std::fs;

use erlcast_term::Term;
use expect_test::{Expect, expect};

use super::*;

/// Shows the applications in a folder with `files`, where `*` marks the inputs.
#[track_caller]
fn check(goal: Goal, files: &[(&str, &str)], expect: Expect) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let sources = Sources { inputs: &[folder.path().into()], ..Sources::default() };
    let (mut text, inputs, applications) =
        match read(&Disk::default(), sources, &goal, &mut Listings::default()) {
            Ok(Contents { start: Start { main, name, .. }, inputs, applications, .. }) => {
                (format!("main {main:?}, name {name:?}\n"), inputs, applications)
            }
            Err(error) => (format!("{error}\n"), Vec::new(), Vec::new()),
        };
    for application in applications {
        for path in &application.modules {
            let mark = if inputs.contains(path) { "*" } else { "" };
            write!(text, "{mark}{} ", path.display()).unwrap();
        }
        writeln!(text, "{}", Term::list(application.options.clone())).unwrap();
        application.properties.iter().for_each(|it| writeln!(text, "  {it}").unwrap());
    }
    let current = Term::string(&std::env::current_dir().unwrap().to_string_lossy());
    let text = text.replace(&format!(",{{absolute_source,{current}}}"), "");
    let text = text.replace(&format!("{}/", folder.path().display()), "");
    expect.assert_eq(&text.replace(&*folder.path().to_string_lossy(), "."));
}

const PROGRAM: Goal = Goal::Program { main: None };

#[test]
fn umbrella_passes_its_options_to_its_applications_but_not_to_dependencies() {
    let config = r#"{erl_opts, [{d, root}]}. {escript_main_app, b}. {escript_name, "tool"}.
        {escript_emu_args, "%%! +sbtu -escript main b_cli\n"}."#;
    check(
        PROGRAM,
        &[
            ("rebar.config", config),
            ("apps/a/src/a.app.src", "{application, a, [{applications, [dep]}]}."),
            ("apps/a/src/deep/a.erl", ""),
            ("apps/b/rebar.config", "{erl_opts, [own]}. {src_dirs, [\"code\"]}."),
            ("apps/b/code/b.app.src", "{application, b, [{vsn, {file, \"VERSION\"}}]}."),
            ("apps/b/code/b_cli.erl", ""),
            ("apps/b/VERSION", "1.2\n"),
            ("_checkouts/dep/rebar.config", "{erl_opts, [warnings_as_errors, kept]}."),
            ("_checkouts/dep/src/dep.erl", ""),
            ("_build/default/lib/dep/src/shadowed.erl", ""),
            ("_build/default/lib/unused/src/unused.erl", ""),
        ],
        expect![[r#"
            main Some("b_cli"), name Some("tool")
            *apps/b/code/b_cli.erl [{d,root},own]
              [{vsn,"1.2"},{modules,[b_cli]}]
            *apps/a/src/deep/a.erl [{d,root}]
              [{applications,[dep]},{vsn,"0.0.0"},{modules,[a]}]
            _checkouts/dep/src/dep.erl [kept]
        "#]],
    );
}

#[test]
fn tests_have_their_profile_and_folder() {
    check(
        Goal::Tests(Tests::default()),
        &[
            ("rebar.config", "{profiles, [{test, [{erl_opts, [export_all]}, {deps, [mock]}]}]}."),
            ("src/a.app.src", "{application, a, []}."),
            ("src/a.erl", ""),
            ("test/a_tests.erl", ""),
            ("test/a_SUITE.erl", ""),
            ("test/a_SUITE_data/broken.erl", ""),
            ("_checkouts/mock/ebin/mock.beam", ""),
        ],
        expect![[r#"
            main Some("erlcast_run_tests"), name None
            *src/a.erl [{d,'EUNIT'},{d,'TEST'},export_all]
              [{vsn,"0.0.0"},{modules,[a]}]
            _checkouts/mock/ebin/mock.beam []
            *test/a_SUITE.erl *test/a_tests.erl [{d,'EUNIT'},{d,'TEST'},export_all]
            *<entry>/erlcast_run_tests.erl *<entry>/erlcast_run_eunit.erl [{d,'ERLCAST_MODULES',[a,a_SUITE,a_tests]},{d,'ERLCAST_OPTIONS',[]},{d,'ERLCAST_RUNNER',erlcast_run_eunit},{d,'ERLCAST_SYS_CONFIGS',[]},{d,'ERLCAST_STARTED',["crypto","asn1","public_key","ssl","inets"]}]
        "#]],
    );
}

#[test]
fn gleam_package_starts_in_its_namesake() {
    check(
        PROGRAM,
        &[
            ("gleam.toml", "name = \"b\"\n"),
            ("build/dev/erlang/a/_gleam_artefacts/a@list.erl", ""),
            (
                "build/dev/erlang/b/_gleam_artefacts/b.erl",
                "-module(b). -export([main/0]). main() -> 1.",
            ),
            ("build/dev/erlang/b/_gleam_artefacts/gleam@@compile.erl", ""),
            ("build/dev/erlang/b/ebin/b.app", "{application, b, [{applications, [a]}]}."),
            ("build/dev/erlang/b/ebin/b.beam", ""),
        ],
        expect![[r#"
            main Some("erlcast_run_gleam"), name Some("b")
            build/dev/erlang/a/_gleam_artefacts/a@list.erl []
            build/dev/erlang/b/_gleam_artefacts/b.erl []
              [{applications,[a]},{vsn,"0.0.0"},{modules,[b]}]
            *<entry>/erlcast_run_gleam.erl [{d,'ERLCAST_MAIN',b}]
        "#]],
    );
}

#[test]
fn mistakes_are_named() {
    check(
        PROGRAM,
        &[
            ("rebar.config", "{deps, [{gone, \"1.0\"}]}."),
            ("src/a.app.src", "{application, a, []}."),
            ("src/a.erl", ""),
        ],
        expect![[r#"
            `a` depends on `gone`, which is not in `_checkouts`, `_build` or `deps`, nor part of OTP. To fetch it takes an entry in `deps`, and rebar3 on the PATH.
        "#]],
    );
    check(
        PROGRAM,
        &[("rebar.config", "{a, b}.\n{deps, [}.")],
        expect![[r#"
            rebar.config:2: expected an expression, found `}`
        "#]],
    );
    check(
        PROGRAM,
        &[("src/a.app.src", "a.")],
        expect![[r#"
            `src/a.app.src` does not hold `{application, Name, Properties}.`
        "#]],
    );
    check(
        PROGRAM,
        &[("src/a.erl", ""), ("src/b/a.erl", "")],
        expect![[r#"
            both `src/a.erl` and `src/b/a.erl` hold the module `a`
        "#]],
    );
    check(
        PROGRAM,
        &[("gleam.toml", "")],
        expect![[r#"
            `.` has not been built: run `gleam build`, or put gleam on the PATH
        "#]],
    );
    check(
        PROGRAM,
        &[("notes.txt", "")],
        expect![[r#"
            `.` holds no modules
        "#]],
    );
    check(
        Goal::Service { release: None, applications: vec!["b".into()], config: None },
        &[("a.erl", "")],
        expect![[r#"
            there is no application `b`: no input has `b.app.src` or `b.app`
        "#]],
    );
}

#[test]
fn makefile_marks_a_project_only_if_it_uses_erlang_mk() {
    let folder = tempfile::tempdir().unwrap();
    for (text, expected) in [("all:", false), ("include ../erlang.mk", true)] {
        fs::write(folder.path().join("Makefile"), text).unwrap();
        assert_eq!(is_project(folder.path()), expected);
    }
}

#[test]
fn new_module_makes_the_listings_stale() {
    let folder = tempfile::tempdir().unwrap();
    let sources = Sources { inputs: &[folder.path().into()], ..Sources::default() };
    let mut listings = Listings::default();
    assert!(read(&Disk::default(), sources, &PROGRAM, &mut listings).is_err());
    fs::write(folder.path().join("output"), "").unwrap();
    assert!(!listings.are_stale());
    fs::write(folder.path().join("a.erl"), "").unwrap();
    assert!(listings.are_stale());
}
