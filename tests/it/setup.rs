//! A machine that lacks something, or has it all.

use expect_test::expect;

use crate::process::finish;
use crate::project::{HELLO, Project};

#[test]
fn wrong_otp_gets_one_message_that_says_what_to_install() {
    let project = Project::new("%%- otp/releases/25/OTP_VERSION\n25.2.3");
    let ended = finish(project.command("check m.erl").env("ERLCAST_OTP", "otp"), b"");
    let folder = project.folder().canonicalize().unwrap();
    expect![[r#"
        error: Erlang/OTP 29 was not found (ERLCAST_OTP: `./otp` is OTP 25.2.3).
        Install it with
            micromamba create -p ~/.local/share/erlcast/otp-29 -c conda-forge erlang=29
        or set ERLCAST_OTP to a folder that has its `bin/erl`.
        status 1
    "#]]
    .assert_eq(&ended.transcript().replace(folder.to_str().unwrap(), "."));
}

#[test]
fn missing_linker_gets_one_message_that_says_what_to_install() {
    let project = Project::new(HELLO);
    let otp = erlcast::project::Otp::find().unwrap();
    let mut command = project.command("build hello.erl");
    command.env("ERLCAST_OTP", otp.root()).env("PATH", project.folder());
    expect![[r#"
        error: no C compiler (`cc`) is on the PATH, and erlcast links through one.
        Install it with `apt install gcc libc6-dev` or `dnf install gcc`.
        status 1
    "#]]
    .assert_eq(&finish(&mut command, b"").transcript());
}

#[test]
fn doctor_names_what_it_found() {
    let found = Project::new("").output("doctor");
    for expected in ["LLVM     22.", "OTP      29.", "linker   /", "cache    "] {
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn missing_c_library_gets_one_message_that_says_what_to_install() {
    let project = Project::new(HELLO);
    project.write(
        "bin/cc",
        "#!/bin/sh\ncase $1 in -print-file-name=*) echo ${1#*=};; *) exit 1;; esac\n",
    );
    let script = r#"
        chmod +x bin/cc && PATH=$PWD/bin:$PATH && export ERLCAST_RUNTIMES=none
        for call in 'build hello.erl' 'build hello.erl --static' doctor; do
            erlcast $call 2>&1 > /dev/null | sed "s|$PWD/||"
        done"#;
    expect![[r#"
        error: `bin/cc` cannot find the C library's `crt1.o`.
        Install it with `apt install libc6-dev` or `dnf install glibc-devel`.
        error: `bin/cc` cannot find the C library's `libc.a`.
        Install it with `apt install libc6-dev` or `dnf install glibc-static`.
        error: `bin/cc` cannot find the C library's `crt1.o`.
        Install it with `apt install libc6-dev` or `dnf install glibc-devel`.
    "#]]
    .assert_eq(&project.shell(script).transcript());
}
