//! NIFs. Each `.out` file in `nifs` is what OTP 29 prints for its program.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use erlcast::project::Otp;
use expect_test::expect;

use crate::process::finish;
use crate::project::{Project, checkout};

/// A module that loads the library in its application's `priv`, and that library.
const DEPENDENCY: &str = r#"
    %%- rebar.config
    {deps, [fast]}.
    %%- src/app.app.src
    {application, app, [{vsn, "1"}, {applications, [kernel, stdlib, fast]}]}.
    %%- src/app.erl
    -module(app).
    -export([main/1]).
    main(_) -> io:format("~w~n", [{fast:both(), apply(fast, list_to_atom("answer"), [])}]).
    %%- _checkouts/fast/src/fast.app.src
    {application, fast, [{vsn, "1"}]}.
    %%- _checkouts/fast/src/fast.erl
    -module(fast).
    -export([answer/0, both/0]).
    -on_load(load/0).
    load() -> erlang:load_nif(filename:join(code:priv_dir(fast), "fast"), 0).
    both() -> [answer(), answer()].
    answer() -> erlang:nif_error(not_loaded).
    %%- fast.c
    #include <erl_nif.h>
    static ERL_NIF_TERM answer(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[]) { return enif_make_int(env, 42); }
    static ErlNifFunc functions[] = {{"answer", 0, answer}};
    ERL_NIF_INIT(fast, functions, NULL, NULL, NULL, NULL)
    "#;

fn headers() -> PathBuf {
    Otp::find().unwrap().root().join("usr/include")
}

/// A project with these files of `nifs`.
fn project_with(names: &[&str]) -> Project {
    let project = Project::new("");
    for name in names {
        project.write(name, fs::read(checkout().join("tests/it/nifs").join(name)).unwrap());
    }
    project
}

#[track_caller]
fn succeed(project: &Project, script: &str) -> String {
    let ended = project.shell(script);
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());
    String::from_utf8(ended.stdout).unwrap()
}

#[track_caller]
fn compile_library(project: &Project, arguments: &str) {
    succeed(project, &format!("cc -shared -fPIC -I '{}' {arguments}", headers().display()));
}

/// The functions of the NIF API that an executable exports.
fn exported(project: &Project, program: &str) -> BTreeSet<String> {
    let symbols = succeed(project, &format!("nm --dynamic --defined-only {program}"));
    symbols.split_whitespace().filter(|word| word.starts_with("enif_")).map(String::from).collect()
}

#[test]
fn api_behaves_as_on_otp() {
    let project = project_with(&["api.c", "api.erl"]);
    compile_library(&project, "api.c -o api.so");
    project.output("build -O0 api.erl -o api");
    for script in ["./api", "ERLCAST_GC_STRESS=1 ./api", "ERLCAST_SCHEDULERS=1 ./api"] {
        assert_eq!(succeed(&project, script), include_str!("nifs/api.out"), "{script}");
    }
}

#[test]
fn libraries_follow_the_versions_of_their_module() {
    let project = project_with(&["versions.c", "versions.erl", "versioned.erl"]);
    for (name, flags) in [
        ("one", "-DVERSION=1"),
        ("two", "-DVERSION=2"),
        ("fixed", "-DVERSION=3 -DNO_UPGRADE"),
        ("missing", r#"-DVERSION=4 '-DEXTRA={"version", 1, version}'"#),
        ("undeclared", r#"-DVERSION=4 '-DEXTRA={"loader", 0, version}'"#),
        ("twice", r#"-DVERSION=4 '-DEXTRA={"thing", 0, version}'"#),
        ("flags", r#"-DVERSION=4 '-DEXTRA={"thing", 0, version, 3}'"#),
    ] {
        compile_library(&project, &format!("versions.c {flags} -o {name}.so"));
    }
    fs::create_dir(project.path("next")).unwrap();
    project.erlc("-DNEXT -o next versioned.erl");
    project.output("build -O0 versions.erl versioned.erl -o versions");
    let ended = project.shell("./versions");
    assert_eq!(String::from_utf8_lossy(&ended.stdout), include_str!("nifs/versions.out"));
    assert_eq!(ended.status, Some(3), "{}", ended.stderr);
}

#[test]
fn executable_exports_each_function_of_the_header() {
    let project = project_with(&["api.erl"]);
    project.output("build -O0 api.erl -o api");
    project.write("list.c", "#include <erl_nif.h>\n");
    let mut preprocess = Command::new("cc");
    preprocess.current_dir(project.folder()).args(["-E", "-I"]).arg(headers()).arg("list.c");
    let header = String::from_utf8(finish(&mut preprocess, b"").stdout).unwrap();
    let declarations = header.lines().filter(|line| line.contains("extern "));
    let words =
        declarations.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let declared: BTreeSet<_> =
        words.filter(|word| word.starts_with("enif_")).map(String::from).collect();
    assert!(declared.len() > 170);
    assert_eq!(exported(&project, "api"), declared);
}

#[test]
fn program_without_the_api_says_how_to_get_it() {
    let project = project_with(&["versioned.erl"]);
    project.erlc("versioned.erl");
    project.write(
        "plain.erl",
        r#"-module(plain).
        -export([main/1]).
        main([Add]) ->
            apply(code, list_to_atom(Add), ["."]),
            {error, {Reason, _}} = apply(list_to_atom("versioned"), load, ["./one", 0]),
            io:format("~p ~p~n", [Reason, erl_ddll:load_driver(".", some_drv)]).
        "#,
    );
    project.output("build -O0 plain.erl -o plain");
    assert_eq!(exported(&project, "plain"), BTreeSet::new());
    let ended = project.shell("./plain add_patha");
    assert_eq!(String::from_utf8_lossy(&ended.stdout), "load_failed {error,notsup}\n");
    expect![[r#"
        erlcast: this program cannot load NIFs. Build it with `--replaceable own`, and without `--static`
        erlcast: linked-in port drivers cannot be loaded. Use a NIF, or a port program
    "#]]
    .assert_eq(&ended.stderr);
}

#[test]
fn library_of_a_dependency_travels_in_the_executable() {
    let project = Project::new(DEPENDENCY);
    fs::create_dir(project.path("_checkouts/fast/priv")).unwrap();
    compile_library(&project, "fast.c -o _checkouts/fast/priv/fast.so");
    project.output("build -O0 . -o app");
    let printed = succeed(&project, "rm -rf _checkouts _build && ./app");
    assert_eq!(printed, "{[42,42],42}\n");
}

#[test]
fn static_program_that_needs_a_nif_is_refused() {
    let project = project_with(&["api.erl"]);
    project.check("build -O0 --static api.erl", expect![[r#"
        error: `api` loads a NIF, and an executable that is linked statically cannot load a shared library. Build without `--static`.
        status 1
    "#]]);
}
