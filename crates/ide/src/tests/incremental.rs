//! Which functions are checked again after an edit.

use std::path::Path;
use std::sync::{Arc, Mutex};

use erlcast_db::{Database, Db, queries};
use salsa::{Database as _, EventKind};

/// How many functions `after` has checked once `before` was, which must agree with a fresh check.
#[track_caller]
fn rechecked(before: &str, after: &str) -> usize {
    let executed = Arc::new(Mutex::new(Vec::new()));
    let log = executed.clone();
    let mut db = Database::observed(None, None, move |event| {
        if let EventKind::WillExecute { database_key } = event.kind {
            log.lock().unwrap().push(database_key.ingredient_index());
        }
    });
    let diagnostics = |db: &mut Database, text: &str| {
        db.set_overlay(Path::new("m.erl"), Some(text.as_bytes().into()));
        queries::diagnostics(db, db.file(Path::new("m.erl"))).to_vec()
    };
    diagnostics(&mut db, before);
    executed.lock().unwrap().clear();
    assert_eq!(diagnostics(&mut db, after), diagnostics(&mut Database::new(None, None), after));
    let executed = executed.lock().unwrap();
    executed.iter().filter(|&&query| db.ingredient_debug_name(query) == "checked_function").count()
}

/// A module of 10,000 lines. Each function calls the next, has a warning, and makes a record.
fn large_module() -> String {
    let function =
        |n| format!("f{n}(A, Unused) ->\n    B = #r{{a = A}},\n    f{}(B, {n}).\n\n", n + 1);
    let functions: String = (0..2_500).map(function).collect();
    format!("-module(m).\n-export([f0/2]).\n-record(r, {{a}}).\n{functions}f2500(_, _) -> ok.\n")
}

#[test]
fn edit_in_one_function_rechecks_it_alone() {
    let module = large_module();
    assert_eq!(rechecked(&module, &module.replace("(B, 7)", "(\n\nC, 7)")), 1);
}

#[test]
fn moving_code_rechecks_nothing() {
    let module = large_module();
    assert_eq!(
        rechecked(&module, &module.replace("-record", "% Note.\n-type t() :: 1.\n-record")),
        0
    );
}

#[test]
fn new_interface_rechecks_its_callers() {
    let module = large_module();
    assert_eq!(rechecked(&module, &module.replace("f7(A, Unused)", "f7(A)")), 2);
    assert_eq!(
        rechecked(&module, &module.replace("f7(A, Unused)", "new() -> ok.\nf7(A, Unused)")),
        1
    );
    assert_eq!(rechecked(&module, &module.replace("[f0/2]", "[f0/2, f9/2]")), 0);
}

#[test]
fn new_record_definition_reaches_its_users() {
    let module = "-module(m). -record(r, {a}). f() -> #r{a = 1}.";
    assert_eq!(rechecked(module, &module.replace("{a}", "{b}")), 1);
}
