//! A lint of your own, as queries over the compiler's database: it finds functions with many
//! clauses. After an edit it looks again only at the functions that have changed.
//!
//! ```text
//! cargo run --package erlcast-db --example lint -- FILE.erl...
//! ```

use std::path::PathBuf;

use erlcast_db::queries::{self, FunctionId};
use erlcast_db::{Database, Db, File, Settings};
use erlcast_project::Otp;
use erlcast_term::Mfa;

const MOST_CLAUSES: usize = 3;

fn main() {
    let mut settings = Settings::default();
    settings.inputs = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let mut db = Database::new(Otp::find().ok(), None);
    db.configure(settings.clone());
    for path in &settings.inputs {
        for finding in findings(&db, db.file(path)) {
            println!("{}:{finding}", path.display());
        }
    }
}

/// The lint proper. A function's syntax holds no position, so moving it does not run this again.
#[salsa::tracked(returns(copy))]
fn excess_clauses<'db>(db: &'db dyn Db, function: FunctionId<'db>) -> Option<usize> {
    let clauses = queries::function_syntax(db, function)?.clauses.len();
    (clauses > MOST_CLAUSES).then_some(clauses)
}

/// Gives the lint's results their lines. This runs after every edit of the file, and is cheap.
#[salsa::tracked]
fn findings(db: &dyn Db, file: File) -> Vec<String> {
    let module = queries::module_name(db, file);
    let mut found = Vec::new();
    for (function, source) in queries::syntax(db, file).functions() {
        let Ok(arity) = function.arity.try_into() else { continue };
        let name = Mfa::new(module.clone(), function.name.clone(), arity);
        if let Some(clauses) = excess_clauses(db, FunctionId::new(db, &name)) {
            found.push(format!("{}: `{name}` has {clauses} clauses", source.form.line));
        }
    }
    found
}

#[test]
fn edit_lints_only_the_function_that_changed() {
    use std::sync::{Arc, Mutex};

    let executed = Arc::new(Mutex::new(Vec::new()));
    let log = executed.clone();
    let mut db = Database::observed(None, None, move |event| {
        if let salsa::EventKind::WillExecute { database_key } = event.kind {
            log.lock().unwrap().push(database_key.ingredient_index());
        }
    });
    let path = PathBuf::from("m.erl");
    let mut settings = Settings::default();
    settings.inputs.push(path.clone());
    db.configure(settings);

    let mut lint = |text: &str| {
        db.set_overlay(&path, Some(text.as_bytes().into()));
        let found = findings(&db, db.file(&path)).join("\n");
        let executed = std::mem::take(&mut *executed.lock().unwrap());
        let names = executed.into_iter().map(|it| salsa::Database::ingredient_debug_name(&db, it));
        (found, names.filter(|name| name == "excess_clauses").count())
    };
    let many = "g(1) -> a; g(2) -> b; g(3) -> c; g(_) -> d.";
    let finding = |line| format!("{line}: `m:g/1` has 4 clauses");
    assert_eq!(lint(&format!("-module(m).\nf() -> 1.\n{many}")), (finding(3), 2));
    assert_eq!(lint(&format!("-module(m).\nf() ->\n  2.\n{many}")), (finding(4), 1));
}
