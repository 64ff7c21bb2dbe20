//! Finding the sources under a workspace's folders, as rebar3, erlang.mk and Mix lay them out.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::content::Content;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Listing {
    /// The modules and headers. The workspace's own come before those of its dependencies.
    pub(crate) sources: Vec<PathBuf>,
    /// The other files in Erlang's tokens: grammars, escripts and configuration.
    pub(crate) others: Vec<PathBuf>,
    pub(crate) include_dirs: Vec<PathBuf>,
    /// The folders that have a `src` or an `include`.
    pub(crate) applications: Vec<PathBuf>,
    /// The folders of applications that a build tool has fetched.
    pub(crate) dependencies: Vec<PathBuf>,
    /// The names of the applications.
    pub(crate) names: BTreeSet<String>,
}

impl Listing {
    pub(crate) fn has(&self, path: &PathBuf) -> bool {
        self.sources.contains(path) || self.others.contains(path)
    }

    /// Whether the file at `path` is one of a dependency.
    pub(crate) fn is_fetched(&self, path: &Path) -> bool {
        self.dependencies.iter().any(|folder| path.starts_with(folder))
    }
}

pub(crate) fn discover(roots: &[PathBuf]) -> Listing {
    let mut finder = Finder::default();
    roots.iter().for_each(|root| finder.search(root));
    // Each profile of a build has a copy of each application, the workspace's own included.
    for folder in std::mem::take(&mut finder.fetched) {
        if finder.listing.names.insert(name(&folder).to_owned()) {
            finder.search(&folder);
            finder.listing.dependencies.push(folder);
        }
    }
    // A link to a file that is listed would be a second module of its name.
    let listed: BTreeSet<_> = finder.listing.sources.iter().cloned().collect();
    let is_alias = |path: &PathBuf| {
        path.is_symlink() && path.canonicalize().is_ok_and(|real| listed.contains(&real))
    };
    finder.listing.sources.retain(|path| !is_alias(path));
    finder.listing
}

#[derive(Default)]
struct Finder {
    listing: Listing,
    /// The folders searched, since one root may be inside another.
    seen: BTreeSet<PathBuf>,
    fetched: Vec<PathBuf>,
}

impl Finder {
    fn search(&mut self, root: &Path) {
        if self.enter(root) {
            walk(root, &mut |path, is_folder| match (is_folder, name(path)) {
                (true, "deps") => {
                    self.fetched.extend(folders(path));
                    false
                }
                (true, "_build") => {
                    let mut profiles = folders(path);
                    profiles.sort_by_key(|profile| name(profile) != "default");
                    self.fetched.extend(profiles.iter().flat_map(|it| folders(&it.join("lib"))));
                    false
                }
                (true, "_rel" | "node_modules") => false,
                (true, _) => self.enter(path),
                (false, name) => {
                    self.listing.names.extend(name.strip_suffix(".app.src").map(str::to_owned));
                    // Such a module is not compiled, and must not hide the real one of its name.
                    if Content::of(path) == Content::Module && is_in_priv(root, path) {
                        return false;
                    }
                    if is_source(path) {
                        self.listing.sources.push(path.to_owned());
                    } else if is_listable(path) {
                        self.listing.others.push(path.to_owned());
                    }
                    false
                }
            });
        }
    }

    /// Takes note of a folder, and returns whether it is new.
    fn enter(&mut self, folder: &Path) -> bool {
        if !self.seen.insert(folder.to_owned()) {
            return false;
        }
        if let ("src" | "include", Some(application)) = (name(folder), folder.parent()) {
            self.listing.include_dirs.push(folder.to_owned());
            if !self.listing.applications.iter().any(|it| it == application) {
                self.listing.applications.push(application.to_owned());
                self.listing.names.insert(name(application).to_owned());
            }
        }
        true
    }
}

pub(crate) fn is_source(path: &Path) -> bool {
    matches!(Content::of(path), Content::Module | Content::Header)
}

/// Whether `path` is in a `priv` folder below `root`.
pub(crate) fn is_in_priv(root: &Path, path: &Path) -> bool {
    path.strip_prefix(root).is_ok_and(|inside| inside.iter().any(|part| part == "priv"))
}

/// Whether a listing would have a file of this name.
pub(crate) fn is_listable(path: &Path) -> bool {
    path.extension().is_some() && Content::of(path) != Content::Other
}

/// Calls `visit` on what is under `root`, and tells it which is a folder. It enters those for which
/// `visit` returns true, but follows no link to one and skips hidden names.
pub(crate) fn walk(root: &Path, visit: &mut dyn FnMut(&Path, bool) -> bool) {
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        let entered = entries(&folder).into_iter().filter(|(path, it)| visit(path, *it) && *it);
        let entered: Vec<_> = entered.map(|(path, _)| path).collect();
        pending.extend(entered.into_iter().rev());
    }
}

pub(crate) fn folders(parent: &Path) -> Vec<PathBuf> {
    entries(parent).into_iter().map(|(path, _)| path).filter(|path| path.is_dir()).collect()
}

fn entries(folder: &Path) -> Vec<(PathBuf, bool)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let entries = entries.map(|it| (it.path(), it.file_type().is_ok_and(|kind| kind.is_dir())));
    let mut entries: Vec<_> = entries.filter(|(path, _)| !name(path).starts_with('.')).collect();
    entries.sort_unstable();
    entries
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
