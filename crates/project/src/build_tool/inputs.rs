//! What a build tool's answer depends on, and whether that has changed.
//!
//! An answer lists its inputs as terms, with paths that start from the project's folder:
//!
//! ```text
//! {variable, Name}            an environment variable
//! environment                 all of them, but for those that only tell of the terminal
//! {file, Path}                a file's size and time, or that it is a folder, or missing
//! {presence, Path}            whether it exists
//! {listing, Path}             the names in a folder, but for modules
//! {tree, Path}                every file in and below a folder
//! {all_but_modules, Skipped}  every file of the project, but for modules and the folders `Skipped`
//! git                         the commit that is checked out, and the tags
//! anything                    the answer is not to be kept
//! ```
//!
//! A stamp is a hash of the state of one input, so no variable's value is stored.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use erlcast_term::Term;

use super::is_executable;
use crate::Host;
use crate::config::{head, pair};
use crate::description::path_from;
use crate::reader::extension;
use crate::system::entries;

/// The endings of what erlcast compiles by itself.
const MODULES: [&str; 3] = ["erl", "xrl", "yrl"];

/// The endings of what tools and programs leave behind.
const LITTER: [&str; 8] = ["beam", "coverdata", "crashdump", "d", "dump", "log", "swp", "swx"];

/// The folders that hold nothing else, unless they lie among [`SOURCES`].
const LITTERED: [&str; 7] = ["_build", "_rel", "cover", "ebin", "log", "logs", "node_modules"];

const SOURCES: [&str; 4] = ["dev", "include", "src", "test"];

/// How the variables start that differ between two terminals or two commands, or are erlcast's.
const INCIDENTAL: [&str; 14] = [
    "COLUMNS",
    "DISPLAY",
    "ERLCAST_",
    "GPG_TTY",
    "LINES",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "SSH_",
    "TERM",
    "TMUX",
    "VSCODE_",
    "WINDOWID",
    "XDG_SESSION_",
];

/// The inputs of an answer, each with the state that it was in.
#[derive(Clone, Debug)]
pub(crate) struct Stamps {
    folder: PathBuf,
    stamps: Vec<(Term, i64)>,
}

/// What may mend a failure, of which nothing more is known.
pub(super) fn of_failure() -> Vec<Term> {
    let stores = ["_build/default/lib", "_build/test/lib", "deps"];
    let mut inputs = Vec::from(stores.map(|store| pair("listing", Term::string(store))));
    inputs.extend([pair("tree", Term::string(".")), Term::atom("environment")]);
    inputs
}

impl Stamps {
    /// The present state of the `inputs` of the project in `folder`.
    pub(super) fn take(host: &dyn Host, folder: &Path, inputs: &[Term]) -> Stamps {
        let mut inputs = inputs.to_vec();
        // A module that has gone may be one that the tool generates.
        if let Some(input) = inputs.iter().find(|input| head(input).is_atom("all_but_modules")) {
            let modules = files(folder, input).into_iter().filter(|path| is_module(path));
            inputs.extend(
                modules.map(|path| pair("presence", Term::string(&path.to_string_lossy()))),
            );
        }
        let stamps = inputs.into_iter().map(|input| {
            let stamp = stamp(Some(host), folder, &input);
            (input, stamp)
        });
        Stamps { folder: folder.to_owned(), stamps: stamps.collect() }
    }

    pub(super) fn can_last(&self) -> bool {
        !self.stamps.iter().any(|(input, _)| input.is_atom("anything"))
    }

    pub(super) fn are_current(&self, host: &dyn Host) -> bool {
        let changed =
            |(input, then): &&(Term, i64)| stamp(Some(host), &self.folder, input) != *then;
        let Some((input, _)) = self.stamps.iter().find(changed) else { return true };
        tracing::debug!(%input, "an input of the build tool has changed");
        false
    }

    /// Whether a file among the inputs has changed. The environment of a process does not.
    pub(crate) fn are_stale(&self) -> bool {
        let is_variable =
            |input: &Term| input.is_atom("environment") || head(input).is_atom("variable");
        let mut on_disk = self.stamps.iter().filter(|(input, _)| !is_variable(input));
        on_disk.any(|(input, then)| stamp(None, &self.folder, input) != *then)
    }

    /// The folders in which a change may be one to an input.
    pub(crate) fn folders(&self) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        for (input, _) in &self.stamps {
            let files = files(&self.folder, input);
            folders.extend(files.iter().filter_map(|file| file.parent()).map(Path::to_owned));
            if head(input).is_atom("listing") {
                folders.extend(files);
            }
        }
        folders
    }

    pub(super) fn to_term(&self) -> Term {
        let stamp = |(input, stamp): &(Term, i64)| Term::tuple([input.clone(), Term::Int(*stamp)]);
        let folder = Term::string(&self.folder.to_string_lossy());
        Term::tuple([folder, Term::list(self.stamps.iter().map(stamp))])
    }

    pub(super) fn from_term(term: &Term) -> Option<Stamps> {
        let [folder, stamps] = term.as_tuple()? else { return None };
        let stamp = |entry: &Term| match entry.as_tuple()? {
            [input, stamp] => Some((input.clone(), stamp.as_int()?)),
            _ => None,
        };
        let stamps = stamps.as_list()?.iter().map(stamp).collect::<Option<_>>()?;
        Some(Stamps { folder: folder.to_text()?.into(), stamps })
    }
}

fn stamp(host: Option<&dyn Host>, folder: &Path, input: &Term) -> i64 {
    let mut state = DefaultHasher::new();
    let variable = |name: &str| host?.variable(name);
    let files = files(folder, input);
    match head(input).as_atom().map_or("", |kind| kind.as_str()) {
        "variable" => argument(input).to_text().map(|name| variable(&name)).hash(&mut state),
        "environment" => {
            let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            let matters =
                |name: &String| name != "_" && !INCIDENTAL.iter().any(|it| name.starts_with(it));
            for name in names.filter(matters).collect::<BTreeSet<_>>() {
                (&name, variable(&name)).hash(&mut state);
            }
        }
        "presence" => files.iter().all(|path| path.exists()).hash(&mut state),
        "listing" => {
            let paths = files
                .iter()
                .flat_map(|folder| entries(folder).into_iter().map(|it| folder.join(it)));
            let is_for_modules =
                |path: &Path| is_module(path) || (path.is_dir() && is_among_sources(path, folder));
            let paths = paths.filter(|path| !is_for_modules(path) && !is_litter(path, folder));
            paths.for_each(|path| path.hash(&mut state));
        }
        "all_but_modules" => {
            files
                .iter()
                .filter(|path| !is_module(path))
                .for_each(|path| hash_file(path, &mut state));
        }
        _ => files.iter().for_each(|path| hash_file(path, &mut state)),
    }
    state.finish().cast_signed()
}

fn hash_file(path: &Path, state: &mut DefaultHasher) {
    let Ok(metadata) = path.metadata() else { return };
    path.hash(state);
    if metadata.is_file() {
        (metadata.len(), metadata.modified().ok()).hash(state);
        // A file that is unpacked or moved into the place of another can have its size and time.
        #[cfg(unix)]
        std::os::unix::fs::MetadataExt::ino(&metadata).hash(state);
    }
}

fn argument(input: &Term) -> &Term {
    input.as_tuple().and_then(<[Term]>::last).unwrap_or(input)
}

/// The paths that `input` is about.
fn files(folder: &Path, input: &Term) -> Vec<PathBuf> {
    let path = path_from(folder, argument(input));
    match head(input).as_atom().map_or("", |kind| kind.as_str()) {
        "file" => Vec::from_iter(path.filter(|path| !path.starts_with(folder) || !is_output(path))),
        "presence" | "listing" => Vec::from_iter(path),
        "tree" => path.map(|root| walk(&root, &[])).unwrap_or_default(),
        "all_but_modules" => {
            let skipped = argument(input).as_list().unwrap_or_default().iter();
            walk(folder, &Vec::from_iter(skipped.filter_map(|name| path_from(folder, name))))
        }
        "git" => git_files(folder),
        _ => Vec::new(),
    }
}

/// The files in and below `root` that a person or a generator has written.
fn walk(root: &Path, skipped: &[PathBuf]) -> Vec<PathBuf> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = vec![root.to_owned()];
    let is_sources = SOURCES.iter().any(|name| root.ends_with(name));
    let package = if is_sources { root.parent().unwrap_or(root) } else { root };
    while let Some(folder) = pending.pop() {
        if !folder.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        for path in entries(&folder).into_iter().map(|name| folder.join(name)) {
            if is_litter(&path, package) || skipped.contains(&path) {
                continue;
            }
            if path.is_dir() { pending.push(path) } else { files.push(path) }
        }
    }
    files
}

fn is_module(path: &Path) -> bool {
    MODULES.contains(&extension(path))
}

fn is_among_sources(path: &Path, package: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.strip_prefix(package).ok());
    folder.is_some_and(|folder| folder.iter().any(|part| SOURCES.iter().any(|name| part == *name)))
}

fn is_litter(path: &Path, package: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if path.is_dir() {
        return name.starts_with('.')
            || (LITTERED.contains(&&*name) && !is_among_sources(path, package));
    }
    let is_editors = name.starts_with(".#") || name.starts_with('#') || name.ends_with('~');
    is_editors
        || name.starts_with(".erlcast")
        || LITTER.contains(&extension(path))
        || is_output(path)
}

/// Whether `path` is a native executable outside `priv`, as the result of each build is.
fn is_output(path: &Path) -> bool {
    let is_in_priv = path.ancestors().take(3).any(|folder| folder.ends_with("priv"));
    if is_in_priv || !is_executable(path) {
        return false;
    }
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && &magic == b"\x7fELF"
}

/// The files in which git keeps the head and the tags of the repository that `folder` lies in.
fn git_files(folder: &Path) -> Vec<PathBuf> {
    let mut marks = folder.ancestors().map(|folder| folder.join(".git"));
    let Some(mark) = marks.find(|mark| mark.exists()) else { return Vec::new() };
    let pointer = |file: &Path, prefix: &str| {
        Some(fs::read_to_string(file).ok()?.strip_prefix(prefix)?.trim().to_owned())
    };
    // A work tree or a submodule has a file that names its folder, which may share another.
    let own =
        pointer(&mark, "gitdir:").map_or(mark.clone(), |path| mark.with_file_name("").join(path));
    let common = pointer(&own.join("commondir"), "").map_or(own.clone(), |path| own.join(path));
    let mut files =
        vec![own.join("HEAD"), common.join("packed-refs"), common.join("reftable/tables.list")];
    files.extend(pointer(&own.join("HEAD"), "ref:").map(|branch| common.join(branch)));
    files.extend(walk(&common.join("refs/tags"), &[]));
    files
}
