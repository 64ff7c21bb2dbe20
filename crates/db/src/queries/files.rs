//! From the bytes of a file to its syntax tree.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use erlcast_sema::Interface;
use erlcast_syntax::ast::{Attribute, Form, Item, Module, NameArity};
use erlcast_syntax::{
    Diagnostic, FileId, IncludeKind, Includes, Lexed, Options, Parse, SourceFile, Span, beam,
};
use erlcast_term::{Atom, Term};

use super::options::file_options;
use super::transform::transformed;
use crate::cache::Key;
use crate::workspace::DatabaseHost;
use crate::{Db, File, embedded};

/// What a file of a module holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Erlang source.
    Source,
    /// An escript, which needs no `-module` and exports `main/1` unasked.
    Script,
    /// A compiled module.
    Beam,
}

/// What `file` holds, going by its name and its first line.
#[salsa::tracked(returns(copy))]
pub fn kind(db: &dyn Db, file: File) -> Kind {
    match file.path(db).extension().and_then(|it| it.to_str()) {
        Some("beam") => Kind::Beam,
        Some("escript") => Kind::Script,
        _ if file.contents(db).is_some_and(|bytes| bytes.starts_with(b"#!")) => Kind::Script,
        Some("erl" | "hrl") => Kind::Source,
        // `escript` takes a file of any name.
        _ if db.project().inputs(db).iter().any(|input| input == file.path(db)) => Kind::Script,
        _ => Kind::Source,
    }
}

/// A hash of the contents of `file`.
#[salsa::tracked(returns(copy))]
pub(crate) fn digest(db: &dyn Db, file: File) -> Key {
    Key::of(file.contents(db))
}

/// The decoded text of `file`, which its spans index.
#[salsa::tracked]
pub fn text(db: &dyn Db, file: File) -> Result<Arc<str>, Box<Diagnostic>> {
    let bytes = file.contents(db).ok_or_else(|| unreadable(db, file))?;
    erlcast_syntax::decode_source(file.id(db), bytes).map(Arc::from)
}

/// The tokens of `file`, before preprocessing. There are none if it has no [`text`].
#[salsa::tracked(lru = 0)]
pub fn tokens(db: &dyn Db, file: File) -> Arc<Lexed> {
    Arc::new(erlcast_syntax::lex(text(db, file).clone().unwrap_or_default()))
}

/// A source file after preprocessing and parsing.
pub struct Parsed {
    /// Its tree, before any parse transform, and its mistakes.
    pub parse: Parse,
    /// Each place where a header was looked for, whether or not it was there.
    pub headers: Vec<File>,
    /// Whether the name of a header came from an environment variable.
    pub(super) reads_environment: bool,
}

/// Preprocesses and parses the source in `file`.
#[salsa::tracked(no_eq, lru = 0)]
pub fn parse(db: &dyn Db, file: File) -> Parsed {
    let mut headers = Headers { db, root: file, tried: Vec::new(), reads_environment: false };
    let given = file_options(db, file);
    let options = Options {
        defines: given.defines.clone(),
        features: given.features.clone(),
        module: (kind(db, file) == Kind::Script).then(|| script_name(db, file)),
    };
    let mut source = source_file(db, file);
    if options.module.is_some()
        && let Some(body) = text(db, file).as_deref().ok().and_then(without_first_line)
    {
        source.lexed = Arc::new(erlcast_syntax::lex(Arc::from(body)));
    }
    if let Some(name) = &given.name {
        source.path = name.to_string_lossy().into();
    }
    let mut parse = erlcast_syntax::parse_module(&source, &options, &mut headers);
    if let Some(name) = options.module {
        complete_script(&mut parse.module, name);
    }
    add_options(&mut parse.module, &given.compile);
    if given.exports_tests_itself {
        super::autoexport::export_tests(&mut parse.module);
    }

    let Headers { tried, reads_environment, .. } = headers;
    let read = tried.iter().filter(|header| header.contents(db).is_some()).chain([&file]);
    let undecodable: Vec<_> = read.filter_map(|&it| text(db, it).as_ref().err()).collect();
    if !undecodable.is_empty() {
        // Whatever else was found wrong follows from the missing text.
        parse.diagnostics = undecodable.into_iter().map(|it| Diagnostic::clone(it)).collect();
    }
    Parsed { parse, headers: tried, reads_environment }
}

/// A script with spaces for its first line, which `escript` skips whatever it holds. One that starts
/// like an attribute or a function is kept, since to lose it would only be a mistake.
fn without_first_line(text: &str) -> Option<String> {
    let line = text.lines().next()?;
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_form =
        line.split_once('(').is_some_and(|(start, _)| is_name(start.trim_start_matches('-')));
    (!is_form).then(|| " ".repeat(line.len()) + &text[line.len()..])
}

/// The module of a script that has no `-module`. It must not hide one of OTP's.
fn script_name(db: &dyn Db, file: File) -> Atom {
    let name = stem(file.path(db));
    match db.otp().and_then(|otp| otp.application_of(&name)) {
        Some(_) => format!("{name}__escript").into(),
        None => name,
    }
}

/// Adds the options of the module's application, as an attribute that follows its name.
fn add_options(module: &mut Module, options: &[Term]) {
    if let Some(at) = module.items.iter().position(is_name).filter(|_| !options.is_empty()) {
        let value = Term::list(options.iter().cloned());
        let form = Form::Attribute(Arc::new(Attribute::Other { name: "compile".into(), value }));
        module.items.insert(at + 1, Item { form, ..module.items[at].clone() });
    }
}

fn is_name(item: &Item) -> bool {
    matches!(&item.form, Form::Attribute(it) if matches!(**it, Attribute::Module { .. }))
}

/// Keeps through a change the tokens and trees of only the `count` files last asked for.
pub(crate) fn limit_trees(db: &mut dyn Db, count: usize) {
    tokens::set_lru_capacity(db, count);
    parse::set_lru_capacity(db, count);
}

/// Adds the attributes that `escript` supplies.
fn complete_script(module: &mut Module, name: Atom) {
    let source = module.items.first().map(|item| item.source.clone()).unwrap_or_default();
    let item = |attribute| Item {
        form: Form::Attribute(Arc::new(attribute)),
        source: source.clone(),
        recovered: false,
    };
    let at = module.items.iter().position(is_name).unwrap_or_else(|| {
        module.items.insert(0, item(Attribute::Module { name, parameters: None }));
        0
    });
    let main = NameArity { name: "main".into(), arity: 1 };
    let interface = erlcast_sema::interface(module);
    if interface.functions.contains(&main) && !interface.exports.contains(&main) {
        module.items.insert(at + 1, item(Attribute::Export(vec![main])));
    }
}

/// The abstract code in a `.beam` file.
#[salsa::tracked(no_eq)]
pub(super) fn decoded(db: &dyn Db, file: File) -> Result<Module, Box<Diagnostic>> {
    let bytes = file.contents(db).ok_or_else(|| unreadable(db, file))?;
    let bad = |why: String| Box::new(Diagnostic::error("bad_beam", why, start(db, file)));
    let module = match beam::read_module(file.id(db), bytes) {
        Err(error) if error.is_elixir() => {
            let host = DatabaseHost { db, trust: db.project().trust(db) };
            let forms = erlcast_project::elixir_forms(&host, file.path(db), bytes);
            beam::read_forms(file.id(db), &forms.map_err(|error| bad(error.to_string()))?)
        }
        module => module,
    };
    module.map_err(|error| bad(error.to_string()))
}

/// What a `.beam` file says of itself, which needs no decoding of its code.
#[salsa::tracked]
pub(super) fn beam_interface(db: &dyn Db, file: File) -> Option<beam::Interface> {
    beam::read_interface(file.contents(db)?).ok()
}

/// The tree that is compiled for `file`: after parse transforms, or from a `.beam` file.
pub fn syntax(db: &dyn Db, file: File) -> &Module {
    static EMPTY: std::sync::LazyLock<Module> = std::sync::LazyLock::new(Module::default);
    match kind(db, file) {
        Kind::Beam => decoded(db, file).as_ref().unwrap_or(&EMPTY),
        Kind::Source | Kind::Script => {
            transformed(db, file).module.as_ref().unwrap_or(&parse(db, file).parse.module)
        }
    }
}

/// What the module in `file` declares.
#[salsa::tracked]
pub fn interface(db: &dyn Db, file: File) -> Interface {
    erlcast_sema::interface(syntax(db, file))
}

/// The file that a directive in `from` calls `path`, when the module in `root` is compiled.
pub fn header(db: &dyn Db, root: File, from: File, kind: IncludeKind, path: &str) -> Option<File> {
    Headers { db, root, tried: Vec::new(), reads_environment: false }.find(from.id(db), kind, path)
}

/// Finds headers where `erlc` does.
struct Headers<'db> {
    db: &'db dyn Db,
    root: File,
    tried: Vec<File>,
    reads_environment: bool,
}

impl Includes for Headers<'_> {
    fn open(&mut self, from: FileId, kind: IncludeKind, path: &str) -> Option<SourceFile> {
        self.find(from, kind, path).map(|file| source_file(self.db, file))
    }
}

impl Headers<'_> {
    fn find(&mut self, from: FileId, kind: IncludeKind, path: &str) -> Option<File> {
        let db = self.db;
        let path = self.expand_variable(path);
        let folder = |file: File| file.path(db).parent().unwrap_or(Path::new(""));
        let mut folders = vec![folder(db.file_by_id(from))];
        if !is_shipped(db, self.root) {
            let options = file_options(db, self.root);
            folders.extend([&options.root, folder(self.root)]);
            folders.extend(options.include_dirs.iter().map(PathBuf::as_path));
        }
        let in_library = (kind == IncludeKind::IncludeLib).then(|| in_libraries(db, &path));
        let places = folders.iter().map(|folder| folder.join(&path));
        places.chain(in_library.into_iter().flatten()).find_map(|place| {
            let file = db.file(&place);
            if !self.tried.contains(&file) {
                self.tried.push(file);
            }
            file.contents(db).map(|_| file)
        })
    }

    /// Expands the first part of a path such as `$ROOT/include/app.hrl`.
    fn expand_variable(&mut self, path: &str) -> PathBuf {
        let Some((name, rest)) = path.strip_prefix('$').and_then(|it| it.split_once('/')) else {
            return path.into();
        };
        self.reads_environment = true;
        let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
        let value = is_valid.then(|| std::env::var_os(name)).flatten();
        value.map_or_else(|| path.into(), |value| Path::new(&value).join(rest))
    }
}

/// The places that `APP/REST` can mean: in one of the project's applications, beside an `ebin`
/// folder of the code path, or in OTP.
fn in_libraries(db: &dyn Db, path: &Path) -> Vec<PathBuf> {
    let mut parts = path.components();
    let Some(Component::Normal(application)) = parts.next() else { return Vec::new() };
    let application = application.to_string_lossy();
    let is_its = |folder: &&Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.strip_prefix(&*application)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    let on_path = db.project().code_path(db).iter().filter_map(|ebin| ebin.parent()).filter(is_its);
    let in_otp = db.otp().and_then(|otp| otp.application_folder(&application));
    let own = db.project().applications(db).iter().filter(|it| it.name == *application);
    let own = own.map(|it| it.folder.as_path());
    own.chain(on_path).chain(in_otp).map(|folder| folder.join(parts.as_path())).collect()
}

fn source_file(db: &dyn Db, file: File) -> SourceFile {
    let path = file.path(db);
    let path = path.strip_prefix(embedded::SHIPPED_FOLDER).unwrap_or(path);
    SourceFile {
        id: file.id(db),
        path: path.to_string_lossy().into(),
        lexed: tokens(db, file).clone(),
    }
}

/// Whether `file` ships with the runtime, so that the user's settings do not apply to it.
pub(super) fn is_shipped(db: &dyn Db, file: File) -> bool {
    file.path(db).starts_with(embedded::SHIPPED_FOLDER)
}

pub(super) fn stem(path: &Path) -> Atom {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// The place for a message about a file as a whole.
pub(super) fn start(db: &dyn Db, file: File) -> Span {
    Span { file: file.id(db), start: 0, end: 0 }
}

fn unreadable(db: &dyn Db, file: File) -> Box<Diagnostic> {
    Box::new(Diagnostic::error("unreadable_file", "the file cannot be read", start(db, file)))
}
