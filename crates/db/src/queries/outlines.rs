//! What a build must know of every module that it touches, kept on disk so that an unchanged file
//! is never parsed for it.

use std::collections::BTreeSet;
use std::path::Path;

use erlcast_sema::Record;
use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::NameArity;
use erlcast_term::Atom;
use serde::{Deserialize, Serialize};

use super::checks::syntax_diagnostics;
use super::files::{Kind, digest, interface, is_shipped, kind, parse};
use super::lints::callees;
use super::options::file_options;
use super::transform::{has_transforms, transformed};
use crate::cache::{Encoded, Key};
use crate::{Db, File, Keep, embedded};

/// The name and arity of a function whose module is understood.
pub type Local = (Atom, u8);

/// What a module declares, and what its tree was made from.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outline {
    /// The name in `-module`.
    pub name: Atom,
    /// The functions that are exported.
    pub exports: BTreeSet<Local>,
    /// The functions that are not exported.
    private: Encoded<BTreeSet<Local>>,
    /// The function in `-on_load`.
    pub on_load: Option<Atom>,
    /// The entries of `-erlcast_keep`.
    pub keep: Vec<Keep>,
    /// The other modules that checking this one reads.
    pub related: BTreeSet<Atom>,
    /// The module and name of each function that it calls by name in another module.
    pub(super) remote_calls: BTreeSet<(Atom, Atom)>,
    /// Its atoms that are the names of OTP's modules or applications.
    pub(super) names_of_otp: BTreeSet<Atom>,
    /// A hash of its forms, without their positions.
    code: Key,
    /// Whether its tree was made without an error.
    pub is_sound: bool,
    /// The path and digest of each other file that went into its tree, or would have.
    pub sources: Vec<(Atom, Key)>,
    /// A hash of what its parse transforms gave, if those files do not decide that.
    pub unrepeatable: Option<Key>,
    /// A hash of the program's list of modules, if parse transforms were looked for among those.
    /// Any other module stays as it is when one is added.
    searched: Option<Key>,
}

/// The outline of the module in `file`, from the disk if it is there.
#[salsa::tracked]
pub fn outline(db: &dyn Db, file: File) -> Outline {
    let key = Key::of(("outline", identity(db, file)));
    let is_current = |outline: &Outline| {
        let is_same = |(path, then): &(Atom, Key)| digest(db, db.file(Path::new(path))) == *then;
        outline.sources.iter().all(is_same)
            && outline.searched.is_none_or(|then| modules(db) == then)
    };
    if let Some(outline) = db.cache().and_then(|cache| cache.recall(key)).filter(is_current) {
        return outline;
    }
    tracing::debug!(file = %file.path(db).display(), "no current outline in the cache: reading");

    let (sources, is_repeatable) = match kind(db, file) {
        Kind::Beam => (Vec::new(), true),
        Kind::Source | Kind::Script => {
            let parsed = parse(db, file);
            let sources = [&parsed.headers[..], &transformed(db, file).sources].concat();
            let has_names = sources.iter().all(|it| it.path(db).to_str().is_some());
            (sources, has_names && !parsed.reads_environment)
        }
    };
    let unrepeatable = (kind(db, file) != Kind::Beam).then(|| transformed(db, file).unrepeatable);
    let unrepeatable = unrepeatable.flatten();
    let is_repeatable = is_repeatable && unrepeatable.is_none();
    let interface = interface(db, file);
    let behaviours =
        interface.attributes.iter().filter(|it| it.0 == "behaviour" || it.0 == "behavior");
    let behaviours =
        behaviours.filter_map(|it| it.1.as_list()).flatten().filter_map(|it| it.as_atom());
    let owners = interface.records.values().filter_map(|record| match record {
        Record::Imported(module) => Some(module),
        _ => None,
    });
    let source = |it: &File| (it.path(db).to_string_lossy().into(), digest(db, *it));
    let private = interface.functions.difference(&interface.exports).filter_map(local);
    let outline = Outline {
        name: interface.name.clone(),
        exports: interface.exports.iter().filter_map(local).collect(),
        private: Encoded::new(&private.collect()),
        on_load: interface.on_load.clone(),
        keep: interface.keep.iter().filter_map(Keep::from_term).collect(),
        related: behaviours.chain(owners).cloned().chain(callees(db, file)).collect(),
        remote_calls: super::code_loading::remote_calls_in_source(db, file),
        names_of_otp: super::code_loading::names_of_otp_in_source(db, file),
        code: code_of_source(db, file),
        is_sound: !syntax_diagnostics(db, file).iter().any(Diagnostic::is_error),
        sources: sources.iter().map(source).collect(),
        unrepeatable,
        searched: (kind(db, file) != Kind::Beam && has_transforms(db, file)).then(|| modules(db)),
    };
    if let Some(cache) = db.cache().filter(|_| is_repeatable && outline.is_sound) {
        // A query cannot fail. If the cache cannot be written, the build's next write says so.
        _ = cache.remember(key, &outline);
    }
    outline
}

/// The functions in `file` that are not exported.
#[salsa::tracked]
pub fn private_functions(db: &dyn Db, file: File) -> BTreeSet<Local> {
    outline(db, file).private.decode()
}

/// A hash that changes with the code in `file`, and with what the compiler makes of it, but not with
/// its place or its comments.
pub fn code_digest(db: &dyn Db, file: File) -> Key {
    let code = if kind(db, file) == Kind::Beam { digest(db, file) } else { outline(db, file).code };
    Key::of((embedded::FRONT_END, code))
}

fn code_of_source(db: &dyn Db, file: File) -> Key {
    let module = (kind(db, file) != Kind::Beam).then(|| super::syntax(db, file));
    let functions =
        module.iter().flat_map(|module| module.functions().map(|(function, _)| function));
    Key::of((functions.collect::<Vec<_>>(), &interface(db, file).records))
}

/// A hash of all that the tree of `file` depends on.
#[salsa::tracked(returns(copy))]
pub fn file_fingerprint(db: &dyn Db, file: File) -> Key {
    match kind(db, file) {
        Kind::Beam => identity(db, file),
        Kind::Source | Kind::Script => {
            let outline = outline(db, file);
            Key::of((identity(db, file), &outline.sources, outline.unrepeatable, outline.searched))
        }
    }
}

/// The same, but for the other files that its text leads to.
fn identity(db: &dyn Db, file: File) -> Key {
    let project = db.project();
    let settings = (kind(db, file) != Kind::Beam && !is_shipped(db, file)).then(|| {
        let is_script = kind(db, file) == Kind::Script;
        (is_script, file_options(db, file), project.code_path(db), application_folders(db))
    });
    let otp = db.otp().map(|otp| (otp.root(), otp.version(), otp.elixir().map(|it| it.version())));
    Key::of((embedded::FRONT_END, otp, file.path(db), digest(db, file), settings))
}

/// A hash of the places in which `-include_lib` looks for the project's applications.
#[salsa::tracked(returns(copy))]
fn application_folders(db: &dyn Db) -> Key {
    let applications = db.project().applications(db).iter();
    Key::of(Vec::from_iter(applications.map(|it| (&it.name, &it.folder))))
}

/// A hash of the paths of all modules but OTP's.
#[salsa::tracked(returns(copy))]
fn modules(db: &dyn Db) -> Key {
    let applications = db.project().applications(db).iter();
    let applications: Vec<_> = applications.map(|it| (&it.name, &it.folder, &it.modules)).collect();
    Key::of((db.project().inputs(db), applications, db.project().code_path_files(db)))
}

pub(super) fn local(function: &NameArity) -> Option<Local> {
    Some((function.name.clone(), function.arity.try_into().ok()?))
}
