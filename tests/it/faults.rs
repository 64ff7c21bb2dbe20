//! Builds that go wrong, and what they leave behind.

use std::fs;
use std::os::unix::fs::symlink;

use erlcast::codegen::Target;
use erlcast::driver::{Error, Event, Request};
use expect_test::expect;

use crate::project::{HELLO, Project};

#[test]
fn missing_input_is_named() {
    let project = Project::new(HELLO);
    let script = "
        mkfifo pipe.erl && touch rebar.config && set +e
        erlcast build pipe.erl
        erlcast build rebar.config
        erlcast build hello.erl --main nobody
        cp hello.erl x.EX; erlcast build x.EX || true
        erlcast build hello.erl --app kernel --config nothing";
    expect![[r#"
        error: cannot read `pipe.erl`: it is not a file
        error: `rebar.config` is not a module: name its project's folder
        error: there is no module `nobody` to start in
        error: `x.EX` would be read as Erlang: if it is Elixir, call it `x.ex`
        error: cannot read `nothing`: No such file or directory (os error 2)
        status 1
    "#]]
    .assert_eq(&project.shell(script).transcript());
    project.check(
        "build nothing.erl",
        expect![[r#"
        error: cannot read `nothing.erl`: No such file or directory (os error 2)
        status 1
    "#]],
    );
    project.check(
        "run hello.erl Ada",
        expect![[r#"
        error: there is no input `Ada`. The program's arguments go after `--`.
        status 1
    "#]],
    );
}

#[test]
fn output_never_replaces_a_source() {
    let project = Project::new(HELLO);
    project.write("header", "");
    project.write("other.erl", "");
    project.write("script", "#!/usr/bin/env escript\nmain(_) -> ok.\n");
    project.edit("hello.erl", "-export", "-include(\"header\").\n-export");
    symlink("hello.erl", project.path("link")).unwrap();
    for (arguments, output) in [
        ("hello.erl -o ./hello.erl", "./hello.erl"),
        ("hello.erl -o header", "header"),
        ("hello.erl -o link", "link"),
        ("hello.erl --emit ir -o hello.erl", "hello.erl"),
        ("-o other.erl hello.erl", "other.erl"),
        ("script", "script"),
    ] {
        let before = fs::read(project.path(output)).unwrap();
        assert_eq!(
            project.erlcast(&format!("build -O0 {arguments}")).transcript(),
            format!(
                "error: the output would replace the source `{output}`: name another with `-o`\nstatus 1\n"
            )
        );
        assert_eq!(fs::read(project.path(output)).unwrap(), before);
    }
}

#[test]
fn output_goes_through_a_link_to_a_file_or_a_pipe() {
    let script = "
        ln -s /proc/self/fd/1 stdout && ln -s real link && touch real
        erlcast build hello.erl --emit forms -o stdout | grep -c module
        erlcast build hello.erl -o link && ./real
        test -L stdout -a -L link";
    assert_eq!(Project::new(HELLO).shell(script).transcript(), "1\nhello []\n");
}

#[test]
fn failed_or_killed_build_leaves_the_old_executable() {
    let project = Project::new(HELLO);
    project.output("build -O0 hello.erl -o new");
    let attempt = |script: &str| {
        project.write("hello", "old");
        let said = project.shell(script).transcript();
        assert_eq!(fs::read(project.path("hello")).unwrap(), b"old");
        said
    };
    // The cache has the executable, so only the output is past this limit.
    let full = attempt("trap '' XFSZ; ulimit -f 64; erlcast build -O0 hello.erl || ls -A");
    expect![[r#"
        hello
        hello.erl
        new
        error: cannot write `hello`: File too large (os error 27)
    "#]]
    .assert_eq(&full);
    assert_eq!(
        attempt("ulimit -c 0; ulimit -f 64; exec erlcast build -O0 hello.erl"),
        "ended by a signal\n"
    );
    assert!(attempt("echo 'f(' >> hello.erl; erlcast build -O0 hello.erl").ends_with("status 1\n"));
}

#[test]
fn output_that_cannot_be_written_names_the_cause() {
    let script = "
        erlcast build hello.erl -o nowhere/hello || true
        mkdir folder && erlcast build hello.erl -o folder || true
        erlcast build hello.erl --emit ir > /dev/full";
    expect![[r#"
        error: cannot write `nowhere/hello`: No such file or directory (os error 2)
        error: cannot write `folder`: Is a directory (os error 21)
        error: cannot write to `standard output`: No space left on device (os error 28)
        status 1
    "#]]
    .assert_eq(&Project::new(HELLO).shell(script).transcript());
}

#[test]
fn cache_that_cannot_be_written_names_the_cause() {
    let project = Project::new(HELLO);
    // The limit on a file's size would hold for standard error too, if that were no pipe.
    let script = "
        ERLCAST_CACHE=hello.erl/cache erlcast check hello.erl || true
        export ERLCAST_CACHE=cache
        (trap '' XFSZ; ulimit -f 0; erlcast check hello.erl) 2>&1 | sed \"s|$(pwd -P)/||\" >&2
        find cache -type f";
    expect![[r#"
        error: cannot use the cache in `hello.erl/cache`: Not a directory (os error 20)
        error: cannot write to the cache in `cache`: File too large (os error 27)
    "#]]
    .assert_eq(&project.shell(script).transcript());
}

#[test]
fn names_from_the_source_are_only_data() {
    let project = Project::new(
        r#"
        %%- -o @x $(touch hit);.erl
        -module('-o @x $(touch hit);').
        -compile([export_all, nowarn_export_all]).
        main(_) -> io:format("~w", [[?MODULE:F() || {F, 0} <- ?MODULE:module_info(exports), F =/= module_info]]).
        ''() -> 1.
        '\0\n"; .section .init'() -> 2.
        '--wrap=main'() -> 3.
        'f@@GLIBC_2.2.5'() -> 4.
        malloc() -> erlcast_main.
        "#,
    );
    let script = "erlcast build ./*.erl && ./*\\; && test ! -e hit";
    assert_eq!(project.shell(script).transcript(), "[1,2,3,4,erlcast_main]");
}

#[test]
fn what_is_unpacked_is_private_whatever_the_umask() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        -compile({parse_transform, spy}).
        main(_) -> ok.
        %%- spy.erl
        -module(spy).
        -export([parse_transform/2]).
        parse_transform(Forms, _) -> os:cmd("stat -c 'vm %a' $ERLCAST_REQUEST >> $SEEN"), Forms.
        %%- bin/cc
        #!/bin/sh
        stat -c 'linker %a' . >> "$SEEN"
        exit 1
        "#,
    );
    // Absolute paths are new to the shared cache, so the transform runs.
    let script = r#"
        umask 0; chmod +x bin/cc; export SEEN=$PWD/seen
        PATH=$PWD/bin:$PATH erlcast build "$PWD/m.erl" "$PWD/spy.erl" 2> /dev/null || true
        grep -m1 vm seen; grep -m1 linker seen
        ERLCAST_CACHE=cache erlcast check spy.erl
        find cache -printf 'cache %m\n' | sort -u"#;
    assert_eq!(project.shell(script).transcript(), "vm 700\nlinker 700\ncache 700\n");
}

#[test]
fn panic_names_the_function_and_asks_for_a_report() {
    let project = Project::new("%%- m.erl\n-module(m).\n-export([main/1]).\nmain(_) -> ok.");
    let request = Request::new(Target::host().unwrap());
    let build =
        |listener: &(dyn Fn(Event) + Sync)| project.compiler("m.erl", 1).build(&request, listener);
    build(&|_| {}).unwrap();
    project.edit("m.erl", "ok", "changed");
    // The listener runs as a part of the work on each function.
    let error = build(&|event| assert!(!matches!(event, Event::Done(_)), "a bug")).unwrap_err();
    // Other tests write to the cache, so the edited function need not be the only one with work.
    let Error::Internal { function: Some(function), .. } = &error else { panic!("{error}") };
    let report = error.to_string().replace(&function.to_string(), "FUNCTION");
    expect![[r#"
        internal compiler error in `FUNCTION`: a bug
        This is a bug in erlcast. Please report it, with this message and the source that caused it."#]].assert_eq(&report);
}

#[test]
fn crash_in_llvm_names_the_function_and_asks_for_a_report() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1, doomed/0]).
        main(_) -> ok.
        doomed() -> ok.
        %%- broken.c
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        void *LLVMModuleCreateWithNameInContext(const char *name, void *context) {
            void *(*real)(const char *, void *) = dlsym(RTLD_NEXT, __func__);
            if (strstr(name, "doomed")) *(volatile int *) 8 = 0;
            return real(name, context);
        }
        "#,
    );
    let script = "
        cc -shared -fPIC broken.c -o broken.so -ldl
        ulimit -c 0; LD_PRELOAD=$PWD/broken.so exec erlcast build m.erl";
    expect![[r#"
        error: internal compiler error in `m:doomed/0`: LLVM crashed
        This is a bug in erlcast. Please report it, with this message and the source that caused it.
        ended by a signal
    "#]]
    .assert_eq(&project.shell(script).transcript());
}
