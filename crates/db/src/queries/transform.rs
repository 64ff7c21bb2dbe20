//! Parse transforms, which are Erlang programs, and so run on the installed OTP.

use std::path::{Path, PathBuf};

use erlcast_project::{Answer, Application, Code, Transformation};
use erlcast_syntax::ast::{Attribute, Form, Item, Module};
use erlcast_syntax::{Diagnostic, Span, abstract_format};
use erlcast_term::{Atom, Term};

use super::files::{Kind, beam_interface, kind, parse, start, stem};
use super::modules::library;
use super::options::{file_options, owners};
use crate::cache::Key;
use crate::workspace::DatabaseHost;
use crate::{Db, File};

/// The code of the warning for a transform that is not run, since its folder is not trusted.
pub const UNTRUSTED: &str = "untrusted_transform";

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
    /// A hash of the result, if it does not follow from the module and those files.
    pub(super) unrepeatable: Option<Key>,
}

/// Why transforms gave no answer.
enum Failure {
    Untrusted,
    Other(String),
}

/// This query starts a VM. Its answer follows from what the query reads, unless a transform looks
/// outside: then the query also reads the project's epoch, and nothing made from it outlasts that.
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
    let outcome = run(db, file, &names, &mut result.sources).and_then(|answer| {
        if !answer.is_repeatable {
            db.project().epoch(db);
            result.unrepeatable = Some(Key::of(&answer.value));
        }
        let Some([forms, messages]) = answer.value.as_tuple() else {
            return Err(Failure::Other(answer.value.to_string()));
        };
        let messages = messages.as_list().unwrap_or_default().iter();
        result.diagnostics.extend(messages.filter_map(|message| diagnostic(db, file, message)));
        let module = forms.as_list().map(|forms| abstract_format::from_terms(file.id(db), forms));
        module.transpose().map_err(|it| Failure::Other(format!("its result is malformed: {it}")))
    });
    let place = &first.source.form;
    let diagnostic = match outcome {
        Ok(module) => {
            let features = parse.module.features.clone();
            result.module = module.map(|module| Module { features, ..module });
            return result;
        }
        Err(Failure::Untrusted) => {
            let title = "this module is not checked, since that would run a parse transform";
            Diagnostic::warning(UNTRUSTED, title, place.span)
                .with_hint("trust the folder, if you trust all code in it")
        }
        Err(Failure::Other(why)) => {
            let title = format!("a parse transform could not be run: {why}");
            Diagnostic::error("parse_transform", title, place.span)
        }
    };
    db.project().epoch(db);
    result.unrepeatable = Some(Key::of(diagnostic.code));
    result.diagnostics.push(diagnostic.at(place, &first.source));
    result
}

/// Runs `transforms` on `file`, and notes in `sources` the files of the code that they were given.
fn run(
    db: &dyn Db,
    file: File,
    transforms: &[Atom],
    sources: &mut Vec<File>,
) -> Result<Answer, Failure> {
    let (project, options) = (db.project(), file_options(db, file));
    let forms = abstract_format::to_terms(&parse(db, file).parse.module);
    let forms = forms.map_err(|why| Failure::Other(why.to_string()))?;
    let trust = project.trust(db);
    let code_path = project.code_path(db).iter().filter(|folder| trust.covers(folder));
    let mut code_path: Vec<_> = code_path.cloned().collect();
    // rebar3 has a test's folder on the path, and PropEr's transform finds sources by that.
    code_path.extend(file.path(db).parent().filter(|it| it.ends_with("test")).map(Into::into));
    let told = compiler_options(db, file);
    let is_visible = |it: &&Application| it.properties.is_some() && trust.covers(&it.folder);
    let applications: Vec<_> = project.applications(db).iter().filter(is_visible).collect();

    let mut wanted = transforms.to_vec();
    loop {
        sources.clear();
        let code = gather_code(db, file, &wanted, sources);
        let transformation = Transformation {
            transforms,
            options: &told,
            forms: &forms,
            code,
            applications: applications.clone(),
            code_path: &code_path,
            folder: &options.root,
        };
        let mut files = transformation.code.iter().filter_map(|code| module_file(db, &code.module));
        let is_trusted = |file: File| trust.covers(file.path(db));
        let may_run = transformation.is_inert() || (is_trusted(file) && files.all(is_trusted));
        if !may_run {
            return Err(Failure::Untrusted);
        }
        let answer = transformation.run(&DatabaseHost { db, trust });
        let answer = answer.map_err(|why| Failure::Other(why.to_string()))?;

        // A transform can work out the name of a module, as from the forms. Each round adds one.
        let is_new = |name: &&Atom| !wanted.contains(name) && module_file(db, name).is_some();
        let missed: Vec<_> = answer.modules.iter().filter(is_new).cloned().collect();
        if missed.is_empty() {
            return Ok(answer);
        }
        wanted.extend(missed);
    }
}

/// The options that OTP's compiler would tell a transform.
fn compiler_options(db: &dyn Db, file: File) -> Vec<Term> {
    let options = file_options(db, file);
    let path = |key, path: &Path| {
        let path = erlcast_project::system::openable(path).to_string_lossy();
        Term::tuple([Term::atom(key), Term::string(&path)])
    };
    let mut told = options.compile.clone();
    let given = owners(db).get(file.path(db)).map(|&index| &db.project().applications(db)[index]);
    let given = given.iter().flat_map(|application| &application.options);
    told.extend(given.filter(|option| option.is_atom("debug_info")).cloned());
    let transform =
        |name: &Atom| Term::tuple([Term::atom("parse_transform"), Term::Atom(name.clone())]);
    told.extend(options.transforms.iter().map(transform));
    for (name, value) in &options.defines {
        let value = Some(value.clone()).filter(|value| !value.is_atom("true"));
        told.push(Term::tuple(
            [Term::atom("d"), Term::Atom(name.clone())].into_iter().chain(value),
        ));
    }
    told.extend(options.include_dirs.iter().map(|folder| path("i", folder)));
    told.push(path("outdir", &output_folder(db, file)));
    told
}

/// Where a build tool would put the `.beam` file for `file`.
fn output_folder(db: &dyn Db, file: File) -> PathBuf {
    let path = file.path(db);
    let application = owners(db).get(path).map(|&index| &db.project().applications(db)[index]);
    match application.filter(|it| it.properties.is_some() && kind(db, file) != Kind::Beam) {
        Some(application) => application.folder.join("ebin"),
        None => path.parent().unwrap_or(path).to_owned(),
    }
}

/// The file of one of the user's modules, if a VM lets it take that name.
fn module_file(db: &dyn Db, name: &Atom) -> Option<File> {
    let application = db.otp().and_then(|otp| otp.application_of(name));
    if application.is_some_and(|it| STICKY.contains(&it.as_str())) {
        return None;
    }
    let input = db.project().inputs(db).iter().find(|path| stem(path) == *name);
    input.map(|path| db.file(path)).or_else(|| Some(library(db, name)?.file))
}

/// Whether `file` asks for transforms that have not given a tree.
pub(super) fn lacks_transforms(db: &dyn Db, file: File) -> bool {
    transformed(db, file).module.is_none() && has_transforms(db, file)
}

/// Whether `file` asks for any transform.
pub(super) fn has_transforms(db: &dyn Db, file: File) -> bool {
    !requested(db, file).is_empty()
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

/// The user's modules that the transforms may need, with each before those that name it.
fn gather_code(db: &dyn Db, user: File, transforms: &[Atom], sources: &mut Vec<File>) -> Vec<Code> {
    let (mut pending, mut code) = (transforms.to_vec(), Vec::new());
    let mut seen = vec![user];
    while let Some(name) = pending.pop() {
        let Some(file) = module_file(db, &name) else { continue };
        if seen.contains(&file) {
            continue;
        }
        seen.push(file);
        sources.push(file);
        let mut named = Vec::new();
        let given = if kind(db, file) == Kind::Beam {
            named.extend(beam_interface(db, file).iter().flat_map(|it| &it.atoms).cloned());
            Term::binary(file.contents(db).unwrap_or_default())
        } else {
            let parsed = parse(db, file);
            let module = &parsed.parse.module;
            sources.extend(&parsed.headers);
            let exprs = module.functions().flat_map(|(function, _)| function.nodes.exprs.values());
            named.extend(exprs.filter_map(|expr| expr.as_atom()).cloned());
            named.extend(module.items.iter().flat_map(self::transforms).map(|(name, _)| name));
            Term::list(abstract_format::to_terms(module).unwrap_or_default())
        };
        named.sort_unstable();
        named.dedup();
        pending.extend(named);
        let path = output_folder(db, file).join(format!("{name}.beam"));
        code.push(Code { module: name, path, text: given });
    }
    code.reverse();
    code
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
