//! The checks of the language, with the answers that they need about other modules.
//!
//! The clauses of each function are checked by a query of their own, which holds no position, and
//! sees the module's other functions through a narrow query for each name. So an edit checks again
//! the function that it is in, and those that call one that it has added or removed.

use std::cell::RefCell;
use std::collections::BTreeSet;

use erlcast_sema::check::{
    Behaviour, CheckedFunction, Declarations, Deprecations, FunctionForm, FunctionTable, Functions,
    Modules, Obsolete, Subject, check, check_function, check_with,
};
use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::NameArity;
use erlcast_term::Atom;
use rustc_hash::FxHashMap;

use super::files::{Kind, interface, kind, parse, syntax};
use super::modules::{ModuleId, Origin, exports, source};
use super::transform::lacks_transforms;
use crate::{Db, File};

/// What `erl_lint` would say about the source in `file`.
pub(super) fn lints(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    // What a transform is meant to rewrite need not be legal before.
    if lacks_transforms(db, file) {
        return Vec::new();
    }
    let (declarations, functions) = (declarations(db, file), function_table(db, file));
    let known = |name| checked_function(db, LocalId::new(db, file, name));
    let mut found = check_with(syntax(db, file), declarations, functions, &Program(db), known);
    let earlier = &parse(db, file).parse.diagnostics;
    if earlier.iter().any(|it| it.code == "missing_include") {
        // The header may well define these, and use those.
        found.retain(|it| {
            !matches!(it.code, "undefined_record" | "undefined_type" | "unused_function")
        });
    }
    if earlier.iter().any(Diagnostic::is_error) && syntax(db, file).name().is_none() {
        found.retain(|it| it.code != "missing_module");
    }
    found
}

/// A function of the module in a file, which need not exist. Two files may hold one module.
#[salsa::interned(revisions = usize::MAX)]
struct LocalId<'db> {
    #[returns(copy)]
    file: File,
    name: NameArity,
}

#[salsa::tracked]
pub(super) fn declarations(db: &dyn Db, file: File) -> Declarations {
    Declarations::gather(syntax(db, file), &[])
}

#[salsa::tracked]
fn function_table(db: &dyn Db, file: File) -> FunctionTable {
    FunctionTable::gather(syntax(db, file), declarations(db, file))
}

#[salsa::tracked(no_eq, lru = 0)]
fn function_forms(db: &dyn Db, file: File) -> FxHashMap<NameArity, FunctionForm> {
    erlcast_sema::check::function_forms(syntax(db, file))
}

#[salsa::tracked(returns(as_ref), lru = 0)]
fn function_form<'db>(db: &'db dyn Db, function: LocalId<'db>) -> Option<FunctionForm> {
    function_forms(db, function.file(db)).get(function.name(db)).cloned()
}

#[salsa::tracked(returns(as_ref))]
fn checked_function<'db>(db: &'db dyn Db, function: LocalId<'db>) -> Option<CheckedFunction> {
    let (form, file) = (function_form(db, function)?, function.file(db));
    Some(check_function(form, declarations(db, file), &Siblings { db, file }, &Program(db)))
}

/// Keeps through a change the clauses of only about as many functions as `files` modules have.
pub(crate) fn limit_functions(db: &mut dyn Db, files: usize) {
    const FUNCTIONS_IN_A_FILE: usize = 200;
    function_forms::set_lru_capacity(db, files);
    function_form::set_lru_capacity(db, files * FUNCTIONS_IN_A_FILE);
}

/// The functions of a module, with a firewall query for each question.
struct Siblings<'db> {
    db: &'db dyn Db,
    file: File,
}

impl Functions for Siblings<'_> {
    fn defines(&self, function: &NameArity) -> bool {
        is_defined(self.db, LocalId::new(self.db, self.file, function))
    }

    fn exports(&self, function: &NameArity) -> bool {
        is_exported(self.db, LocalId::new(self.db, self.file, function))
    }

    fn names(&self) -> Vec<NameArity> {
        function_table(self.db, self.file).names()
    }
}

#[salsa::tracked(returns(copy))]
fn is_defined<'db>(db: &'db dyn Db, function: LocalId<'db>) -> bool {
    function_table(db, function.file(db)).defines(function.name(db))
}

#[salsa::tracked(returns(copy))]
fn is_exported<'db>(db: &'db dyn Db, function: LocalId<'db>) -> bool {
    function_table(db, function.file(db)).exports(function.name(db))
}

/// The modules whose exports [`lints`] reads.
pub(super) fn callees(db: &dyn Db, file: File) -> BTreeSet<Atom> {
    let asked = Asked::default();
    let options = &interface(db, file).options;
    if options.iter().any(|option| option.is_atom("warn_undefined_remote_function")) {
        check(syntax(db, file), &[], &asked);
    }
    asked.0.into_inner()
}

struct Program<'db>(&'db dyn Db);

impl Modules for Program<'_> {
    fn behaviour(&self, module: &Atom) -> Behaviour {
        behaviour(self.0, ModuleId::new(self.0, module)).clone()
    }

    fn obsolete(&self, subject: Subject, module: &Atom, name: &NameArity) -> Option<&Obsolete> {
        deprecations(self.0).get(subject, module, name)
    }

    fn exports(&self, module: &Atom, function: &NameArity) -> bool {
        let exports = exports(self.0, ModuleId::new(self.0, module));
        u8::try_from(function.arity)
            .is_ok_and(|arity| exports.contains_key(&(function.name.clone(), arity)))
    }
}

/// Notes the modules whose exports are asked for.
#[derive(Default)]
struct Asked(RefCell<BTreeSet<Atom>>);

impl Modules for Asked {
    fn behaviour(&self, _: &Atom) -> Behaviour {
        Behaviour::Unknown
    }

    fn obsolete(&self, _: Subject, _: &Atom, _: &NameArity) -> Option<&Obsolete> {
        None
    }

    fn exports(&self, module: &Atom, _: &NameArity) -> bool {
        self.0.borrow_mut().insert(module.clone());
        true
    }
}

/// What `module` asks of those that name it in `-behaviour`.
#[salsa::tracked]
pub fn behaviour<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Behaviour {
    let Some(source) = source(db, module) else { return Behaviour::Unknown };
    // A module that takes the place of one of OTP's stands for the same behaviour.
    let original = (source.origin == Origin::Shipped).then(|| otp_file(db, module.name(db)));
    let file = original.flatten().unwrap_or(source.file);
    match Behaviour::of(syntax(db, file)) {
        // A `.beam` file without abstract code does not say what it asks for.
        Behaviour::Unknown
            if kind(db, file) == Kind::Beam
                && exports(db, module).contains_key(&("behaviour_info".into(), 1)) =>
        {
            Behaviour::Callbacks { all: Vec::new(), optional: Some(Vec::new()) }
        }
        known => known,
    }
}

#[salsa::tracked]
pub(super) fn deprecations(db: &dyn Db) -> Deprecations {
    otp_file(db, "otp_internal")
        .map(|file| Deprecations::read(syntax(db, file)))
        .unwrap_or_default()
}

pub(super) fn otp_file(db: &dyn Db, module: &str) -> Option<File> {
    Some(db.file(&db.otp()?.beam(module)?))
}
