//! The files that overlays have put into a release's root.
//!
//! A release runs in its root, so a service takes the folder that it is started in for that. The
//! carried files appear there behind what the disk has, and one goes to the disk before it changes.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use erlcast_abi::archive::Entry;
use erlcast_abi::launch::OVERLAY_FOLDER;

use super::carried::{self, normal};
use crate::sys::{files, lock, private};
use crate::vm::program;

static ROOT: OnceLock<PathBuf> = OnceLock::new();

/// The files that have gone to the disk, and so stay away once they are deleted there.
static COPIED: Mutex<BTreeSet<&[u8]>> = Mutex::new(BTreeSet::new());

/// Has the files appear in the current folder, and gives that, if the program carries any.
pub(crate) fn mount() -> Option<&'static Path> {
    carried::find(OVERLAY_FOLDER.as_ref())?;
    let here = files::working_dir().ok()?;
    Some(ROOT.get_or_init(|| here))
}

pub(crate) fn root() -> Option<&'static Path> {
    ROOT.get().map(PathBuf::as_path)
}

/// Makes the folders that are empty. They are there to be written to, also by NIFs and by other
/// programs. Where the root is read-only, it is the write that fails.
pub(crate) fn make_empty_folders() {
    let Some(root) = root() else { return };
    let prefix = OVERLAY_FOLDER.as_bytes();
    for entry in program::archives().flat_map(|archive| archive.starting_with(prefix)) {
        if carried::names(entry).is_ok_and(|names| names.is_empty()) {
            make_folders(&root.join(relative(&entry)));
        }
    }
}

/// What is carried for `path`, whatever the disk has there.
pub(super) fn find(path: &Path) -> Option<Entry<'static>> {
    let root = root()?;
    let whole = normal(&files::absolute(path).ok()?);
    let entry =
        carried::find(&normal(&Path::new(OVERLAY_FOLDER).join(whole.strip_prefix(root).ok()?)))?;
    (!lock(&COPIED).contains(entry.path)).then_some(entry)
}

/// The path of an entry from the root.
pub(super) fn relative(entry: &Entry<'_>) -> PathBuf {
    files::path(entry.path.get(OVERLAY_FOLDER.len() + 1..).unwrap_or_default().to_vec())
}

/// Adds what is carried for a `folder` to the `names` that the disk has in it.
pub(super) fn add_names(folder: &Path, names: &mut Vec<OsString>) {
    let Some(Ok(carried)) = find(folder).map(carried::names) else { return };
    for name in carried {
        if !names.contains(&name) && find(&folder.join(&name)).is_some() {
            names.push(name);
        }
    }
}

/// Puts on the disk what the program has seen at `path` and on the way there.
pub(super) fn copy_to_disk(path: &Path) -> io::Result<()> {
    if root().is_none() {
        return Ok(());
    }
    let path = normal(&files::absolute(path)?);
    let Some(folder) = path.parent() else { return Ok(()) };
    make_folders(folder);
    let Some(entry) = find(&path) else { return Ok(()) };
    if entry.kind.is_folder() {
        make_folders(&path);
        return Ok(());
    }
    // Two processes may write at once, and the second copy must not undo the first's change.
    let mut copied = lock(&COPIED);
    if files::info(&path, false).is_err() && !copied.contains(entry.path) {
        private::put(&path, folder, entry.bytes, entry.mode.into(), entry.modified.into())?;
    }
    copied.insert(entry.path);
    Ok(())
}

/// Makes `path` and the folders above it, if it is a carried folder.
fn make_folders(path: &Path) {
    if find(path).is_some_and(|entry| entry.kind.is_folder()) && files::info(path, true).is_err() {
        path.parent().into_iter().for_each(make_folders);
        _ = files::make_dir(path);
    }
}
