//! The options that a source file has from its application.

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};
use rustc_hash::FxHashMap;

use super::files::{is_shipped, stem};
use crate::{Db, File};

/// How one file is compiled.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct FileOptions {
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<(Atom, Term)>,
    pub(super) features: Vec<(Atom, bool)>,
    /// The parse transforms to run before those that the file names.
    pub(super) transforms: Vec<Atom>,
    /// The options that mean the same in a `-compile` attribute.
    pub(super) compile: Vec<Term>,
    /// The folder that its build tool would run in.
    pub(super) root: PathBuf,
    /// What `?FILE` and stack traces call it, if not by its path.
    pub(super) name: Option<PathBuf>,
    /// Whether its tests are exported without EUnit's parse transform.
    pub(super) exports_tests_itself: bool,
}

/// The options of `file`. The settings of the whole project win over its application's.
#[salsa::tracked]
pub(super) fn file_options(db: &dyn Db, file: File) -> FileOptions {
    let mut found = FileOptions::default();
    if is_shipped(db, file) {
        return found;
    }
    let project = db.project();
    found.exports_tests_itself = db.is_for_editor();
    found.include_dirs.clone_from(project.include_dirs(db));
    if let Some(&index) = owners(db).get(file.path(db)) {
        let application = &project.applications(db)[index];
        found.include_dirs.extend_from_slice(&application.include_dirs);
        found.root.clone_from(&application.root);
        application.options.iter().for_each(|option| found.add(option));
        found.name = name(file.path(db), &application.options);
        found.transforms.retain(|transform| *transform != stem(file.path(db)));
    }
    found.defines.retain(|(name, _)| project.defines(db).iter().all(|(it, _)| it != name));
    found.defines.extend_from_slice(project.defines(db));
    found
}

/// What `options` would have OTP's compiler call the source at `path`. Our `absolute_source` comes
/// with the current folder, which a query cannot ask for.
fn name(path: &Path, options: &[Term]) -> Option<PathBuf> {
    if options.iter().any(|option| option.is_atom("deterministic")) {
        return path.file_name().map(PathBuf::from);
    }
    let current = Term::list(options.iter().cloned()).property("absolute_source")?.to_text()?;
    Some(Path::new(&current).join(path))
}

/// For the path of each module of an application, the place of that among the applications.
#[salsa::tracked]
pub fn owners(db: &dyn Db) -> FxHashMap<PathBuf, usize> {
    let applications = db.project().applications(db).iter().enumerate().rev();
    applications
        .flat_map(|(at, it)| it.modules.iter().map(move |path| (path.clone(), at)))
        .collect()
}

impl FileOptions {
    fn add(&mut self, option: &Term) {
        let parts = option.as_tuple().unwrap_or(std::slice::from_ref(option));
        let Some((Term::Atom(key), values)) = parts.split_first() else { return };
        match (key.as_str(), values) {
            ("d", [Term::Atom(name), value @ ..]) => {
                self.defines.retain(|(it, _)| it != name);
                let value = value.first().cloned().unwrap_or(Term::boolean(true));
                self.defines.push((name.clone(), value));
            }
            ("feature", [Term::Atom(name), switch]) => {
                self.features.push((name.clone(), switch.is_atom("enable")));
            }
            ("parse_transform", [Term::Atom(name)]) if !self.transforms.contains(name) => {
                self.transforms.push(name.clone());
            }
            ("parse_transform" | "i" | "debug_info" | "src_dirs" | "extra_src_dirs", _) => {}
            ("absolute_source", [_]) => {}
            ("export_all", []) => {
                self.compile.extend([option.clone(), Term::atom("nowarn_export_all")]);
            }
            _ => self.compile.push(option.clone()),
        }
    }
}
