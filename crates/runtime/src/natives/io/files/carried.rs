//! The files that the program carries, as `file` sees them: at the paths that they had when it was
//! built, and before or behind the disk as their [`Precedence`] says.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock};

use erlcast_abi::archive::{Entry, Kind, Precedence};

use super::{names, overlay};
use crate::heap::term::Term;
pub(super) use crate::sys::files::normal;
use crate::sys::files::{self, FileKind, Info};
use crate::sys::lock;
use crate::vm::native::Outcome;
use crate::vm::process::Process;
use crate::vm::program;

natives! {
    leaf "erlcast":"carried"/1 => carried;
}

/// The outermost folders in which nothing can be changed.
static READ_ONLY: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let mut folders: Vec<PathBuf> = Vec::new();
    let entries = program::archives().flat_map(|archive| archive.entries());
    for entry in entries.filter(|entry| entry.precedence == Precedence::ReadOnly) {
        let path = files::path(entry.path.to_vec());
        if !folders.iter().any(|folder| path.starts_with(folder)) {
            folders.push(path);
        }
    }
    folders
});

/// The carried files whose places on the disk the program has written to.
static REPLACED: Mutex<BTreeSet<&[u8]>> = Mutex::new(BTreeSet::new());

/// A file that the program has made from a template when it started.
static PROVIDED: OnceLock<Entry<'static>> = OnceLock::new();

/// Has the program see `bytes` at `path`, as if it carried them.
pub(crate) fn provide(path: Vec<u8>, bytes: Vec<u8>) {
    let (kind, precedence) = (Kind::File, Precedence::ReadOnly);
    let (path, bytes) = (path.leak(), bytes.leak());
    PROVIDED.get_or_init(|| Entry { path, kind, precedence, bytes, mode: 0o444, modified: 0 });
}

/// The contents of the carried file at `path`.
pub(crate) fn bytes(path: &str) -> Option<&'static [u8]> {
    find(Path::new(path)).map(|entry| entry.bytes)
}

/// The contents of the file at `path`, wherever a reader finds that.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    either(path, || files::read(path), |entry| contents(entry).map(Vec::from))
}

/// Archives hold no links, so `..` undoes the name before it. They have no drives either, and so
/// appear on each.
pub(super) fn find(normal: &Path) -> Option<Entry<'static>> {
    let path = files::without_drive(normal).as_os_str().as_encoded_bytes();
    let provided = PROVIDED.get().copied().filter(|entry| entry.path == path);
    provided.or_else(|| program::archives().find_map(|archive| archive.find(path)))
}

fn is_read_only(normal: &Path) -> bool {
    READ_ONLY.iter().any(|folder| files::without_drive(normal).starts_with(folder))
}

/// What a reader finds at `path`.
pub(super) fn either<T>(
    path: &Path,
    from_disk: impl FnOnce() -> io::Result<T>,
    from_archive: impl FnOnce(Entry<'static>) -> io::Result<T>,
) -> io::Result<T> {
    if let Some(entry) = overlay::find(path) {
        return match from_disk() {
            Err(error) if error.kind() == ErrorKind::NotFound => from_archive(entry),
            result => result,
        };
    }
    if !path.has_root() {
        return from_disk();
    }
    let normal = normal(path);
    match find(&normal).filter(|entry| !lock(&REPLACED).contains(entry.path)) {
        None if is_read_only(&normal) => Err(ErrorKind::NotFound.into()),
        None => from_disk(),
        // The disk may also be closed to this user, as the home of whoever built the program is.
        Some(entry) if entry.precedence == Precedence::Disk => {
            from_disk().or_else(|_| from_archive(entry))
        }
        Some(entry) => from_archive(entry),
    }
}

/// `path`, unless a change to it would never be read back.
pub(super) fn writable(path: &Path) -> io::Result<&Path> {
    if READ_ONLY.is_empty() && !path.has_root() {
        return Ok(path);
    }
    let normal = normal(&files::absolute(path)?);
    if is_read_only(&normal) {
        return Err(ErrorKind::ReadOnlyFilesystem.into());
    }
    overlay::copy_to_disk(&normal)?;
    // The program has been told that the folder exists, as `c/1` has of an application's `ebin`.
    if let Some(folder) = normal.parent().filter(|folder| find(folder).is_some()) {
        _ = files::make_dir(folder);
    }
    lock(&REPLACED).extend(find(&normal).map(|entry| entry.path));
    Ok(path)
}

pub(super) fn contents(entry: Entry<'static>) -> io::Result<&'static [u8]> {
    if entry.kind.is_folder() { Err(ErrorKind::IsADirectory.into()) } else { Ok(entry.bytes) }
}

/// The names in a folder, whichever archives have them.
pub(super) fn names(folder: Entry<'static>) -> io::Result<Vec<OsString>> {
    if !folder.kind.is_folder() {
        return Err(ErrorKind::NotADirectory.into());
    }
    let prefix = [folder.path, b"/"].concat();
    let below = program::archives().flat_map(|archive| archive.starting_with(&prefix));
    let names = below.map(|entry| &entry.path[prefix.len()..]).filter(|name| !name.contains(&b'/'));
    let names: BTreeSet<_> = names.collect();
    Ok(names.into_iter().map(|name| files::path(name.to_vec()).into_os_string()).collect())
}

pub(super) fn info(entry: Entry<'static>) -> Info {
    let (kind, kind_bits) = match entry.kind.is_folder() {
        true => (FileKind::Directory, 0o040_000),
        false => (FileKind::Regular, 0o100_000),
    };
    let time = entry.modified.into();
    Info {
        size: contents(entry).map_or(0, |bytes| bytes.len() as u64),
        kind,
        mode: kind_bits | u32::from(entry.mode),
        accessed: time,
        modified: time,
        changed: time,
        is_readable: true,
        links: 1,
        ..Info::default()
    }
}

fn carried<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let Some(entry) = find(&normal(&names::path(name)?)) else { return Ok(atom!(none)) };
    Ok(match names(entry) {
        Ok(names) => p.list(names.iter().map(|name| names::decode(p, name.as_encoded_bytes()))),
        Err(_) => p.binary(entry.bytes),
    })
}
