//! Calls of functions that no module in sight exports.
//!
//! `erlc` accepts them, and code may be loaded later, so these warnings are apart from the
//! [`diagnostics`](super::diagnostics) that a build goes by, and no option makes them errors. They
//! are left out wherever the code shows that it expects the function to be missing.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use erlcast_sema::check::{Behaviour, Declarations, Subject, likely_spelling};
use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::{Attribute, Expr, ExprId, Form, Item, NameArity, Nodes};
use erlcast_term::text::AtomText;
use erlcast_term::{Atom, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::autoexport::is_runner;
use super::files::{Kind, beam_interface, kind, parse, stem, syntax};
use super::lints::{behaviour, declarations, deprecations, otp_file};
use super::modules::{ModuleId, Origin, exports, fingerprint, library_modules, source};
use super::outlines::{file_fingerprint, outline};
use super::transform::lacks_transforms;
use crate::{Db, File, Key};

/// The code of the warning for a call into a module that does not exist.
pub const UNDEFINED_MODULE: &str = "undefined_module";
const UNDEFINED_FUNCTION: &str = "undefined_remote_function";

/// The functions that find out what exists, and the atoms that show code to be ready for a missing
/// function, or to go by the release of OTP.
const PRECAUTIONS: [&str; 9] = [
    "ensure_loaded",
    "function_exported",
    "is_builtin",
    "is_loaded",
    "load_file",
    "module_loaded",
    "otp_release",
    "undef",
    "which",
];

/// The endings of the files that a module can come from.
const SOURCES: [&str; 7] = ["erl", "beam", "yrl", "xrl", "asn1", "asn", "proto"];

/// [`undefined_calls`] for a command that runs once. A file that had none is not read again while
/// the modules that it calls stay the same.
pub fn undefined_calls_once(db: &dyn Db, file: File) -> &[Diagnostic] {
    let Some(cache) = db.cache().filter(|_| kind(db, file) != Kind::Beam) else {
        return undefined_calls(db, file);
    };
    let outline = outline(db, file);
    let modules = outline.remote_calls.iter().map(|(module, _)| module).chain(&outline.related);
    let state = |name: &Atom| {
        let module = ModuleId::new(db, name);
        // A file's fingerprint covers the installation of OTP.
        let is_otps = source(db, module).map(|source| source.origin == Origin::Otp);
        match is_otps {
            Some(true) => (None, true),
            Some(false) => (Some(fingerprint(db, module)), true),
            None => (None, is_nearby(db, file, name)),
        }
    };
    let states: Vec<_> = BTreeSet::from_iter(modules).into_iter().map(state).collect();
    let key = Key::of(("calls what exists", file_fingerprint(db, file), states));
    if cache.recall::<()>(key).is_some() {
        return &[];
    }
    let found = undefined_calls(db, file);
    if found.is_empty() {
        // If the cache cannot be written, the next run only takes longer.
        _ = cache.remember(key, &());
    }
    found
}

/// A warning for each call in `file` of a function or a module that does not exist.
#[salsa::tracked(returns(deref))]
pub fn undefined_calls(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    // Without OTP, nearly every call would be one.
    if db.otp().is_none() || kind(db, file) == Kind::Beam || lacks_transforms(db, file) {
        return Vec::new();
    }
    let (module, declarations) = (syntax(db, file), declarations(db, file));
    // With the option, the checks of the language report these calls, without exception.
    if declarations.warns_of(UNDEFINED_FUNCTION).is_some() {
        return Vec::new();
    }

    let own_name = module.name();
    let mut offers = FxHashMap::default();
    let expectations = OnceCell::new();
    let mut found = Vec::new();
    for item in module.items.iter().filter(|item| !item.recovered) {
        let Some(nodes) = item.form.nodes() else { continue };
        for call in calls(declarations, nodes).filter(|call| Some(call.module) != own_name) {
            let look_up = || offer(db, ModuleId::new(db, call.module));
            let offer = *offers.entry(call.module).or_insert_with(look_up);
            if offer.is_some_and(|offer| offer.has(&call.function))
                || item.source[call.at].generated
                || may_exist(db, file, &call)
                || expectations.get_or_init(|| Expectations::of(db, file)).excuse(&call, offer)
                || is_careful(nodes, call.module)
            {
                continue;
            }
            found.push(match offer {
                Some(offer) => no_function(item, &call, offer),
                None => no_module(db, item, &call),
            });
        }
    }
    // A macro can repeat its argument.
    let mut seen = FxHashSet::default();
    found.retain(|warning| seen.insert(warning.clone()));
    found
}

/// A call or a fun that names a function of some module.
struct Call<'a> {
    at: ExprId,
    module: &'a Atom,
    function: NameArity,
    /// The nodes of the two names, unless the function is imported.
    written: Option<[ExprId; 2]>,
}

fn calls<'a>(declarations: &'a Declarations, nodes: &'a Nodes) -> impl Iterator<Item = Call<'a>> {
    nodes.exprs.iter().filter_map(|(at, expr)| {
        let (module, name, arity) = match *expr {
            Expr::Call { callee, ref args } => match nodes[callee] {
                Expr::Remote { module, function } => (Some(module), function, args.len() as u32),
                _ => (None, callee, args.len() as u32),
            },
            Expr::ExternalFun { module, function, arity } => {
                (Some(module), function, nodes[arity].literal()?.as_int()?.try_into().ok()?)
            }
            _ => return None,
        };
        let function = NameArity { name: nodes[name].as_atom()?.clone(), arity };
        let written = module.map(|module| [module, name]);
        let module = match module {
            Some(module) => nodes[module].as_atom()?,
            None => declarations.import_of(&function)?,
        };
        Some(Call { at, module, function, written })
    })
}

/// What a module exports, as far as that shows without running its parse transforms.
#[derive(Debug, Default, PartialEq, Eq)]
struct Exports {
    listed: BTreeSet<NameArity>,
    private: BTreeSet<NameArity>,
    /// Whether any call may succeed, because of a syntax error or a handler of undefined functions.
    is_open: bool,
}

type Offer<'db> = &'db Exports;

impl Exports {
    fn has(&self, function: &NameArity) -> bool {
        self.is_open || self.listed.contains(function)
    }
}

fn offer<'db>(db: &'db dyn Db, module: ModuleId<'db>) -> Option<Offer<'db>> {
    let source = source(db, module)?;
    // A module that takes the place of one of OTP's may lack functions, which a build reports.
    let original = (source.origin == Origin::Shipped).then(|| otp_file(db, module.name(db)));
    Some(written_exports(db, original.flatten().unwrap_or(source.file)))
}

#[salsa::tracked]
fn written_exports(db: &dyn Db, file: File) -> Exports {
    let mut exports = Exports::default();
    if kind(db, file) == Kind::Beam {
        match beam_interface(db, file) {
            Some(interface) => exports.listed.extend(interface.exports.iter().cloned()),
            None => exports.is_open = true,
        }
    } else {
        let parse = &parse(db, file).parse;
        let interface = erlcast_sema::interface(&parse.module);
        exports.private = interface.functions.difference(&interface.exports).cloned().collect();
        exports.listed = interface.exports;
        exports.is_open = parse.diagnostics.iter().any(Diagnostic::is_error);
    }
    exports.is_open |= exports.listed.iter().any(|it| it.name == "$handle_undefined_function");
    exports
}

/// Looks for a function in the places that take longer to look into.
fn may_exist(db: &dyn Db, file: File, call: &Call) -> bool {
    let module = ModuleId::new(db, call.module);
    // One that OTP has removed has a warning of its own.
    if deprecations(db).get(Subject::Function, call.module, &call.function).is_some() {
        return true;
    }
    let is_exported = u8::try_from(call.function.arity)
        .is_ok_and(|arity| exports(db, module).contains_key(&(call.function.name.clone(), arity)));
    match source(db, module) {
        _ if is_exported => true,
        None => call.module.starts_with("Elixir.") || is_nearby(db, file, call.module),
        Some(source) if kind(db, source.file) == Kind::Beam => false,
        // EUnit adds `test/0` when the tests are compiled.
        Some(source) => is_runner(&call.function) || lacks_transforms(db, source.file),
    }
}

/// Whether the source of `module` lies beside `file`, as when the user checks one file of many.
fn is_nearby(db: &dyn Db, file: File, module: &str) -> bool {
    let beside = |ending| file.path(db).with_file_name(format!("{module}.{ending}"));
    SOURCES.iter().any(|ending| db.file(&beside(ending)).contents(db).is_some())
}

/// Whether a function tests what exists, or is ready for a call that fails. A test of one module
/// often stands for the version of others.
fn is_careful(nodes: &Nodes, module: &Atom) -> bool {
    nodes.exprs.values().any(|expr| match *expr {
        Expr::Remote { module: asked, function }
            if nodes[function].as_atom().is_some_and(|it| it == "module_info") =>
        {
            nodes[asked].as_atom().is_none_or(|asked| asked == module)
        }
        _ => expr.as_atom().is_some_and(|atom| PRECAUTIONS.contains(&atom.as_str())),
    })
}

/// What a module as a whole shows of expecting code to be missing.
#[derive(Default)]
struct Expectations<'a> {
    /// The atoms that are data, or that `-ignore_xref` has.
    data: FxHashSet<&'a Atom>,
    /// Whether it is written for an application that is out of sight, as a behaviour or a header is.
    has_unknown_host: bool,
}

impl<'a> Expectations<'a> {
    fn of(db: &'a dyn Db, file: File) -> Expectations<'a> {
        let lacks_header =
            parse(db, file).parse.diagnostics.iter().any(|it| it.code == "missing_include");
        let mut expectations = Expectations { has_unknown_host: lacks_header, ..<_>::default() };
        for item in &syntax(db, file).items {
            match &item.form {
                Form::Function(function) => expectations.note_data(&function.nodes),
                Form::Attribute(attribute) => expectations.note_attribute(db, attribute),
                _ => {}
            }
        }
        expectations
    }

    fn note_data(&mut self, nodes: &'a Nodes) {
        let mut names = FxHashSet::default();
        for expr in nodes.exprs.values() {
            match *expr {
                Expr::Call { callee, .. } => names.extend([callee]),
                Expr::Remote { module, function } | Expr::ExternalFun { module, function, .. } => {
                    names.extend([module, function]);
                }
                _ => {}
            }
        }
        let data = nodes.exprs.iter().filter(|(id, _)| !names.contains(id));
        self.data.extend(data.filter_map(|(_, expr)| expr.as_atom()));
    }

    fn note_attribute(&mut self, db: &dyn Db, attribute: &'a Attribute) {
        let Attribute::Other { name, value } = attribute else { return };
        match (name.as_str(), value) {
            ("ignore_xref", _) => self.data.extend(value.subterms().filter_map(Term::as_atom)),
            ("behaviour" | "behavior", Term::Atom(name)) => {
                self.has_unknown_host |=
                    *behaviour(db, ModuleId::new(db, name)) == Behaviour::Unknown;
            }
            _ => {}
        }
    }

    /// A test in another function, or code that makes the module, has the missing name as data.
    fn excuse(&self, call: &Call, offer: Option<Offer>) -> bool {
        let names_module = self.data.contains(call.module);
        match offer {
            Some(_) => names_module && self.data.contains(&call.function.name),
            None => names_module || self.has_unknown_host,
        }
    }
}

fn no_function(item: &Item, call: &Call, offer: Offer) -> Diagnostic {
    let Call { module, function, .. } = call;
    let shown =
        |it: &NameArity| format!("`{}:{}/{}`", AtomText(module), AtomText(&it.name), it.arity);
    let is_private = offer.private.contains(function);
    let fault = if is_private { "is not exported" } else { "does not exist" };
    let name = call.written.map(|[_, name]| name);
    let title = format!("function {} {fault}", shown(function));
    let warning = warning(UNDEFINED_FUNCTION, title, item, call, name);
    if is_private {
        return warning;
    }

    let namesakes = offer.listed.iter().filter(|it| it.name == function.name);
    let namesakes: Vec<_> = namesakes.map(shown).collect();
    if !namesakes.is_empty() {
        return warning.with_hint(format!("did you mean {}?", namesakes.join(" or ")));
    }
    let alike = offer.listed.iter().filter(|it| it.arity == function.arity).map(|it| &it.name);
    respelled(warning, item, name, likely_spelling(&function.name, alike))
}

fn no_module(db: &dyn Db, item: &Item, call: &Call) -> Diagnostic {
    let name = call.written.map(|[module, _]| module);
    let title = format!("module `{}` does not exist", AtomText(call.module));
    let warning = warning(UNDEFINED_MODULE, title, item, call, name);

    let inputs: Vec<_> = db.project().inputs(db).iter().map(|path| stem(path)).collect();
    let in_otp = db.otp().into_iter().flat_map(|otp| otp.modules()).map(|(module, _)| module);
    let known = inputs.iter().chain(library_modules(db)).chain(in_otp);
    let near = known.filter(|&known| likely_spelling(call.module, [known]).is_some());
    let fitting = near.filter(|&known| {
        offer(db, ModuleId::new(db, known)).is_some_and(|it| it.listed.contains(&call.function))
    });
    respelled(warning, item, name, likely_spelling(call.module, fitting))
}

/// A warning that marks the `name` that is wrong, on the line and column of the call.
fn warning(
    code: &'static str,
    title: String,
    item: &Item,
    call: &Call,
    name: Option<ExprId>,
) -> Diagnostic {
    let span = item.source[name.unwrap_or(call.at)].span;
    Diagnostic::warning(code, title, span).at(&item.source[call.at], &item.source)
}

fn respelled(
    warning: Diagnostic,
    item: &Item,
    name: Option<ExprId>,
    likely: Option<&Atom>,
) -> Diagnostic {
    let Some(likely) = likely.map(|likely| AtomText(likely).to_string()) else { return warning };
    let warning = warning.with_hint(format!("did you mean `{likely}`?"));
    match name.map(|name| item.source[name]) {
        Some(place) if !place.is_from_macro() && place.span.start < place.span.end => {
            warning.with_fix(format!("Write `{likely}`"), place.span, likely)
        }
        _ => warning,
    }
}
