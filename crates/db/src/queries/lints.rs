//! The checks of the language, with the answers that they need about other modules.

use std::cell::RefCell;
use std::collections::BTreeSet;

use erlcast_sema::check::{Behaviour, Deprecations, Modules, Obsolete, Subject, check};
use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::NameArity;
use erlcast_term::Atom;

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
    let mut found = check(syntax(db, file), &[], &Program(db));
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

#[salsa::tracked]
fn behaviour<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Behaviour {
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
fn deprecations(db: &dyn Db) -> Deprecations {
    otp_file(db, "otp_internal")
        .map(|file| Deprecations::read(syntax(db, file)))
        .unwrap_or_default()
}

fn otp_file(db: &dyn Db, module: &str) -> Option<File> {
    Some(db.file(&db.otp()?.beam(module)?))
}
