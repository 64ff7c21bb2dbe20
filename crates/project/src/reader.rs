//! Reading a project's folders and term files, in a way that lets a watcher see what was read.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use erlcast_syntax::{Diagnostic, FileId, decode_source, parse_terms};
use erlcast_term::{Atom, Term};

use crate::build_tool::Stamps;
use crate::system::{entries, openable};
use crate::{Error, Host};

/// The endings of the files that a listing is made for.
const EXTENSIONS: [&str; 8] = ["erl", "gleam", "yrl", "xrl", "beam", "app", "src", "script"];

pub(crate) struct Reader<'a> {
    pub(crate) host: &'a dyn Host,
    listings: &'a mut Listings,
    generated: BTreeMap<PathBuf, Vec<u8>>,
    /// The settings that cannot be honoured.
    refusals: RefCell<Vec<Refusal>>,
    /// The files that a build tool would run, and that are not trusted.
    pub(crate) withheld: Vec<PathBuf>,
    /// What went wrong with a build tool, where reading went on without it.
    pub(crate) complaints: Vec<String>,
}

struct Refusal {
    setting: Atom,
    message: String,
}

/// What each folder held when it was looked into, and what the build tools' answers depend on.
#[derive(Debug, Default)]
pub struct Listings {
    folders: BTreeMap<PathBuf, Listing>,
    stamps: Vec<Stamps>,
    has_run_tool: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listing {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) folders: Vec<PathBuf>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(host: &'a dyn Host, listings: &'a mut Listings) -> Reader<'a> {
        let (generated, refusals, withheld, complaints) = Default::default();
        Reader { host, listings, generated, refusals, withheld, complaints }
    }

    pub(crate) fn list(&mut self, folder: &Path) -> Listing {
        self.listings
            .folders
            .entry(folder.to_owned())
            .or_insert_with(|| Listing::of(folder))
            .clone()
    }

    /// `folder` and all below it, each once however they are linked.
    pub(crate) fn tree(&mut self, folder: &Path) -> Vec<PathBuf> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        let mut pending = vec![folder.to_owned()];
        while let Some(folder) = pending.pop() {
            let below = self.list(&folder).folders;
            if openable(&folder).canonicalize().is_ok_and(|real| seen.insert(real)) {
                pending.extend(below.into_iter().rev());
                found.push(folder);
            }
        }
        found
    }

    pub(crate) fn bytes(&self, path: &Path) -> Option<Arc<[u8]>> {
        self.host.read(path)
    }

    /// The terms in a file, if there is one.
    pub(crate) fn consult(&self, path: &Path) -> Result<Option<Vec<Term>>, Error> {
        self.bytes(path).map(|bytes| consult(path, &bytes)).transpose()
    }

    /// Forgets what the folders held, since a build tool may have written to any.
    pub(crate) fn note_tool_has_run(&mut self) {
        self.listings.folders.clear();
        self.listings.has_run_tool = true;
    }

    /// Notes what a build tool's answer depends on.
    pub(crate) fn watch(&mut self, stamps: Stamps) {
        self.listings.stamps.push(stamps);
    }

    /// Notes `file` if it is for want of trust that no tool has run it.
    pub(crate) fn withhold(&mut self, file: &Path) {
        if !self.host.may_run(file) && !self.withheld.iter().any(|known| known == file) {
            self.withheld.push(file.to_owned());
        }
    }

    /// Notes that `setting`, in `file`, could make the build tool's program differ from ours. `cure`
    /// is a sentence without its full stop.
    pub(crate) fn refuse(&self, setting: &str, file: &Path, why: &str, cure: &str) {
        let file = openable(file).display();
        let message = format!("{file}: {why}. {cure}, or go on with `--ignore {setting}`.");
        let mut refusals = self.refusals.borrow_mut();
        if refusals.iter().all(|refusal| refusal.message != message) {
            refusals.push(Refusal { setting: setting.into(), message });
        }
    }

    /// Fails if a setting was refused that is not among `ignored`.
    pub(crate) fn check_refusals(&self, ignored: &[Atom]) -> Result<(), Error> {
        let refusals = self.refusals.borrow();
        let standing = refusals.iter().filter(|refusal| !ignored.contains(&refusal.setting));
        let messages: Vec<_> = standing.map(|refusal| refusal.message.as_str()).collect();
        if messages.is_empty() { Ok(()) } else { Err(Error::Input(messages.join("\n"))) }
    }

    /// The text of a file, if there is one.
    pub(crate) fn text(&self, path: &Path) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(path)?).into_owned())
    }

    /// Makes `path` appear to hold `text`.
    pub(crate) fn generate(&mut self, path: PathBuf, text: Vec<u8>) {
        self.generated.insert(path, text);
    }

    pub(crate) fn into_generated(self) -> BTreeMap<PathBuf, Vec<u8>> {
        self.generated
    }
}

impl Listings {
    /// The folders that were looked into.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let listed = self.folders.keys().map(|folder| openable(folder).to_owned());
        listed.chain(self.stamps.iter().flat_map(Stamps::folders))
    }

    /// Whether a build tool has run, so that files which the host had read before may have changed.
    pub fn has_run_tool(&self) -> bool {
        self.has_run_tool
    }

    /// Whether a module or a folder has since come to one of them or gone, or a build tool has to
    /// be asked again.
    pub fn are_stale(&self) -> bool {
        self.folders.iter().any(|(folder, then)| Listing::of(folder) != *then)
            || self.stamps.iter().any(Stamps::are_stale)
    }
}

impl Listing {
    fn of(folder: &Path) -> Listing {
        // Editors keep their locks and backups under hidden names.
        let names = entries(folder).into_iter().filter(|it| !it.starts_with('.'));
        let (folders, mut files): (Vec<_>, Vec<_>) =
            names.map(|name| folder.join(name)).partition(|path| path.is_dir());
        files.retain(|file| EXTENSIONS.contains(&extension(file)));
        Listing { files, folders }
    }
}

/// The terms in `bytes`, which are those of the file at `path`.
pub(crate) fn consult(path: &Path, bytes: &[u8]) -> Result<Vec<Term>, Error> {
    let text = decode_source(FileId(0), bytes).map_err(|it| malformed(path, "", &it))?;
    parse_terms(FileId(0), &text).map_err(|it| malformed(path, &text, &it))
}

pub(crate) fn extension(path: &Path) -> &str {
    path.extension().and_then(|it| it.to_str()).unwrap_or_default()
}

pub(crate) fn stem(path: &Path) -> Atom {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// The last part of the real path of a folder.
pub(crate) fn folder_name(folder: &Path) -> Atom {
    let real = openable(folder).canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.file_name().or(real.file_name()).unwrap_or_default().to_string_lossy().into()
}

fn malformed(path: &Path, text: &str, diagnostic: &Diagnostic) -> Error {
    let line = diagnostic.location.map_or_else(
        || {
            let before = text.bytes().take(diagnostic.primary.span.start as usize);
            before.filter(|&byte| byte == b'\n').count() + 1
        },
        |(line, _)| line as usize,
    );
    Error::Input(format!("{}:{line}: {}", path.display(), diagnostic.title))
}
