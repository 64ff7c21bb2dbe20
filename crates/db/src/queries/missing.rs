//! Calls of functions that OTP has and a built program lacks.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use erlcast_sema::{Env, Resolution};
use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::{Expr, Form, NameArity, Nodes};
use erlcast_term::Atom;

use super::code_loading::remote_calls;
use super::files::{beam_interface, interface, syntax};
use super::linkage::origin;
use super::modules::{ModuleId, Origin, exports, fingerprint, source};
use super::outlines::{Local, file_fingerprint, local};
use crate::{Db, File, Key, embedded};

/// A warning for each call in `file` of a function that the runtime lacks. A file that had none is
/// not read again.
pub fn calls_of_missing_functions(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    static SHIPPED: LazyLock<Key> = LazyLock::new(|| Key::of(embedded::SHIPPED));
    // A module of the user's may stand in for one of OTP's.
    let called = remote_calls(db, file).iter().map(|(module, _)| ModuleId::new(db, module));
    let origins: Vec<_> = called.map(|module| origin(db, module)).collect();
    let key = Key::of(("lacks nothing", *SHIPPED, file_fingerprint(db, file), origins));
    if db.cache().is_some_and(|cache| cache.recall::<()>(key).is_some()) {
        return Vec::new();
    }

    let mut found = Vec::new();
    for item in &syntax(db, file).items {
        let Form::Function(function) = &item.form else { continue };
        for (id, expr) in function.nodes.exprs.iter() {
            let Some((module, name)) = callee(interface(db, file), &function.nodes, expr) else {
                continue;
            };
            if local(&name).is_some_and(|it| missing(db, ModuleId::new(db, &module)).contains(&it))
            {
                let title =
                    format!("erlcast's runtime lacks `{module}:{}/{}`", name.name, name.arity);
                let place = &item.source[id];
                let warning = Diagnostic::warning("missing_native", title, place.span)
                    .with_label("this call will raise an error");
                found.push(warning.at(place, &item.source));
            }
        }
    }
    if let Some(cache) = db.cache().filter(|_| found.is_empty()) {
        // If the cache cannot be written, the build's next write says so.
        _ = cache.remember(key, &());
    }
    found
}

/// The function of another module that `expr` calls or makes a fun of, if it names one.
fn callee(env: &dyn Env, nodes: &Nodes, expr: &Expr) -> Option<(Atom, NameArity)> {
    let (module, function, arity) = match *expr {
        Expr::Call { callee, ref args } => match nodes[callee] {
            Expr::Remote { module, function } => (Some(module), function, args.len() as u32),
            _ => (None, callee, args.len() as u32),
        },
        Expr::ExternalFun { module, function, arity } => {
            (Some(module), function, nodes[arity].literal()?.as_int()?.try_into().ok()?)
        }
        _ => return None,
    };
    let name = NameArity { name: nodes[function].as_atom()?.clone(), arity };
    let module = match module {
        Some(module) => nodes[module].as_atom()?.clone(),
        None => match env.resolve(&name) {
            Resolution::Local => return None,
            Resolution::Imported(module) => module,
            Resolution::Bif => "erlang".into(),
        },
    };
    Some((module, name))
}

/// The exports of one of OTP's modules that are only stubs here, or that its replacement lacks.
#[salsa::tracked]
fn missing<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> BTreeSet<Local> {
    let is_otps =
        source(db, module).is_some_and(|it| matches!(it.origin, Origin::Otp | Origin::Shipped));
    let Some(beam) = db.otp().and_then(|otp| otp.beam(module.name(db))).filter(|_| is_otps) else {
        return BTreeSet::new();
    };
    let key = Key::of(("missing", module.name(db), &beam, fingerprint(db, module)));
    if let Some(missing) = db.cache().and_then(|cache| cache.load(key)) {
        return missing;
    }

    let original = beam_interface(db, db.file(&beam)).iter().flat_map(|it| &it.exports);
    let absent = original.filter_map(local).filter(|it| !exports(db, module).contains_key(it));
    let stubs = super::missing_natives(db, module).into_iter().map(|it| (it.function, it.arity));
    let missing: BTreeSet<_> = absent.chain(stubs).collect();
    if let Some(cache) = db.cache() {
        _ = cache.save(key, &missing);
    }
    missing
}
