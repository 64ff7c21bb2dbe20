use std::path::Path;

use super::{check_manifest, check_runtime_file};

#[track_caller]
fn check(file: &str, text: &str, expected: &[&str]) {
    assert_eq!(check_runtime_file(Path::new(file), text, &["entry".into()]).unwrap(), expected);
}

#[test]
fn upward_import_fails_however_it_is_written() {
    for text in [
        "use crate::vm::Process;",
        "use crate::{sys, vm::{Process, code}};",
        "use super::super::vm;",
        "fn f() { crate::vm::wake(); }",
        "macro_rules! wake { () => { $crate::vm::wake() }; }",
        "mod inner { use super::super::super::vm::*; }",
        "#[cfg(test)] mod tests; use crate::vm;",
    ] {
        check("heap/atom.rs", text, &["heap/atom.rs:1: `heap` may not import `vm`"]);
    }
    check("vm.rs", "\nuse crate::entry;", &["vm.rs:2: `vm` may not import `entry`"]);
    check("io.rs", "use crate::bytecode;", &["io.rs:1: `io` may not import `bytecode`"]);
}

#[test]
fn downward_imports_tests_and_prose_pass() {
    check("natives/io.rs", "use crate::{heap, io, sys}; use super::vm::Local;", &[]);
    check("entry.rs", "use crate::natives;", &[]);
    check("heap.rs", "/// See [crate::vm].\nconst A: &str = \"libc::exit\";", &[]);
    check("heap.rs", "#[cfg(test)] mod tests { use crate::vm; use std::fs; }", &[]);
    check("heap/tests.rs", "use crate::vm;", &[]);
}

#[test]
fn only_sys_touches_the_operating_system() {
    check("sys/file.rs", "use std::{fs, os::fd}; use libc::open;", &[]);
    check("io.rs", "use std::{fmt, fs};", &["io.rs:1: only `sys` may use `std::fs`"]);
    check("entry.rs", "fn f() { libc::exit(0) }", &["entry.rs:1: only `sys` may use `libc`"]);
}

#[test]
fn crate_may_depend_only_on_those_below_it() {
    let opt = |rest: &str| check_manifest(&format!("name = \"erlcast-opt\"\n{rest}"));
    assert!(opt("[dependencies]\nerlcast-term.workspace = true").is_empty());
    assert!(opt("[dev-dependencies]\nerlcast-syntax.workspace = true").is_empty());
    for upward in
        ["[dependencies]\nerlcast-syntax.workspace = true", "[dependencies.erlcast-syntax]"]
    {
        assert_eq!(opt(upward), ["`opt` may not depend on `erlcast-syntax`"]);
    }
    assert_eq!(opt("[dependencies]\nsalsa = \"1\""), ["`opt` may not depend on `salsa`"]);
    assert_eq!(check_manifest("name = \"erlcast-new\"").len(), 1);
}
