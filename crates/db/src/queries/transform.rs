//! Parse transforms, which are Erlang programs, and so run on the installed OTP.

use erlcast_project::vm;
use erlcast_syntax::ast::{Attribute, Form, Item, Module};
use erlcast_syntax::{Diagnostic, Span, abstract_format};
use erlcast_term::{Atom, Term, etf};

use super::files::{Kind, digest, kind, parse, start, stem};
use super::modules::library;
use super::options::file_options;
use crate::cache::Key;
use crate::{Db, File};

/// The module that the VM runs. Its comment has the form of the request and of the reply.
const RUNNER: &str = include_str!("erlcast_transform.erl");

/// The applications whose modules a VM does not let others replace.
const STICKY: [&str; 4] = ["erts", "kernel", "stdlib", "compiler"];

/// What the parse transforms of a source file did.
#[derive(Default)]
pub(super) struct Transformed {
    /// The new tree, unless there are no transforms or one failed.
    pub(super) module: Option<Module>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The files of the transforms that are not OTP's, and of what they may call.
    pub(super) sources: Vec<File>,
}

#[salsa::tracked(no_eq)]
pub(super) fn transformed(db: &dyn Db, file: File) -> Transformed {
    let parse = &parse(db, file).parse;
    let uses = requested(db, file);
    let mut result = Transformed::default();
    let Some(&(_, first)) = uses.first() else { return result };
    if parse.diagnostics.iter().any(Diagnostic::is_error) {
        return result;
    }

    let names: Vec<_> = uses.iter().map(|(name, _)| name.clone()).collect();
    let code = gather_code(db, file, &names, &mut result.sources);
    let outcome = abstract_format::to_terms(&parse.module).map_err(|it| it.to_string());
    let outcome = outcome.and_then(|forms| {
        let names = Term::list(names.into_iter().map(Term::Atom));
        let options = Term::list(file_options(db, file).compile.iter().cloned());
        let request = Term::tuple([names, options, Term::list(forms), code]);
        let reply = run(db, &request, &result.sources)?;
        let Some([forms, messages]) = reply.as_tuple() else { return Err(reply.to_string()) };
        let messages = messages.as_list().unwrap_or_default().iter();
        result.diagnostics.extend(messages.filter_map(|message| diagnostic(db, file, message)));
        let module = forms.as_list().map(|forms| abstract_format::from_terms(file.id(db), forms));
        module.transpose().map_err(|it| format!("its result is malformed: {it}"))
    });
    match outcome {
        Ok(module) => {
            let features = parse.module.features.clone();
            result.module = module.map(|module| Module { features, ..module });
        }
        Err(why) => {
            let title = format!("a parse transform could not be run: {why}");
            let place = &first.source.form;
            let error = Diagnostic::error("parse_transform", title, place.span);
            result.diagnostics.push(error.at(place, &first.source));
        }
    }
    result
}

/// Whether `file` asks for transforms that have not given a tree.
pub(super) fn lacks_transforms(db: &dyn Db, file: File) -> bool {
    transformed(db, file).module.is_none() && !requested(db, file).is_empty()
}

/// The transforms of the file's application and then its own, each with the item to blame.
fn requested(db: &dyn Db, file: File) -> Vec<(Atom, &Item)> {
    let items = &parse(db, file).parse.module.items;
    let given = file_options(db, file).transforms.iter().cloned();
    given
        .filter_map(|name| Some((name, items.first()?)))
        .chain(items.iter().flat_map(transforms))
        .collect()
}

/// The transforms that an item asks for.
fn transforms(item: &Item) -> Vec<(Atom, &Item)> {
    let Form::Attribute(attribute) = &item.form else { return Vec::new() };
    let Attribute::Other { name, value } = &**attribute else { return Vec::new() };
    let options = value.as_list().unwrap_or(std::slice::from_ref(value));
    let transform = |option: &Term| match option.as_tuple()? {
        [key, Term::Atom(module)] if key.is_atom("parse_transform") => Some((module.clone(), item)),
        _ => None,
    };
    options.iter().filter(|_| name == "compile").filter_map(transform).collect()
}

/// The user's modules that the transforms may need, as `{Module, Forms | Beam}`, with each before
/// those that name it. The VM finds those of the code path itself.
fn gather_code(db: &dyn Db, user: File, transforms: &[Atom], sources: &mut Vec<File>) -> Term {
    let inputs = db.project().inputs(db);
    let (mut pending, mut code) = (transforms.to_vec(), Vec::new());
    let mut seen = vec![user];
    while let Some(name) = pending.pop() {
        let application = db.otp().and_then(|otp| otp.application_of(&name));
        if application.is_some_and(|it| STICKY.contains(&it.as_str())) {
            continue;
        }
        let input = inputs.iter().find(|path| stem(path) == name).map(|path| db.file(path));
        let Some(file) = input.or_else(|| Some(library(db, &name)?.file)) else { continue };
        if seen.contains(&file) {
            continue;
        }
        seen.push(file);
        sources.push(file);
        let (module, given) = if kind(db, file) == Kind::Beam {
            (super::syntax(db, file), Term::binary(file.contents(db).unwrap_or_default()))
        } else {
            let parsed = parse(db, file);
            sources.extend(&parsed.headers);
            let forms = abstract_format::to_terms(&parsed.parse.module).unwrap_or_default();
            (&parsed.parse.module, Term::list(forms))
        };
        let exprs = module.functions().flat_map(|(function, _)| function.nodes.exprs.values());
        let mut named: Vec<_> = exprs.filter_map(|expr| expr.as_atom()).cloned().collect();
        named.extend(module.items.iter().flat_map(self::transforms).map(|(name, _)| name));
        named.sort_unstable();
        named.dedup();
        pending.extend(named);
        code.push(Term::tuple([Term::Atom(name), given]));
    }
    Term::list(code.into_iter().rev())
}

/// The VM's reply to `request`, from the cache if it has been asked before.
fn run(db: &dyn Db, request: &Term, sources: &[File]) -> Result<Term, String> {
    let otp = db.otp().ok_or("OTP was not found")?;
    let request = etf::encode(request);
    let digests: Vec<_> = sources.iter().map(|&file| digest(db, file)).collect();
    let key = Key::of(("transform", RUNNER, otp.root(), otp.version(), &request, digests));
    if let Some(reply) = db.cache().and_then(|cache| etf::decode(&cache.get(key)?).ok()) {
        return Ok(reply);
    }
    let bytes = vm::ask(
        &|| db.unwind_if_revision_cancelled(),
        otp,
        RUNNER,
        db.project().code_path(db),
        &request,
    )
    .map_err(|it| it.to_string())?;
    let reply = etf::decode(&bytes).map_err(|it| it.to_string())?;
    let succeeded = reply.as_tuple().and_then(|it| it.first()?.as_list()).is_some();
    if let Some(cache) = db.cache().filter(|_| succeeded) {
        // A query cannot fail. If the cache cannot be written, the build's next write says so.
        _ = cache.put(key, &bytes);
    }
    Ok(reply)
}

/// A message of a transform, `{Severity, Line, Column, Text}`.
fn diagnostic(db: &dyn Db, file: File, message: &Term) -> Option<Diagnostic> {
    let [severity, line, column, title] = message.as_tuple()? else { return None };
    let (line, column) = (line.as_int()?.try_into().ok()?, column.as_int()?.try_into().ok()?);
    let title = String::from_utf8_lossy(title.as_binary()?).into_owned();
    let span: Span = start(db, file);
    let mut diagnostic = match severity.is_atom("error") {
        true => Diagnostic::error("parse_transform", title, span),
        false => Diagnostic::warning("parse_transform", title, span),
    };
    diagnostic.location = Some((line, column)).filter(|_| line > 0);
    Some(diagnostic)
}
