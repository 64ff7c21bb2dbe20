//! A folder that no other user can change, for files that the program unpacks and then runs.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::kernel::allows_programs;
use crate::sys::{files, random};

/// The permissions that let others write.
const OTHERS_WRITE: u32 = 0o022;
const STICKY: u32 = 0o1000;
/// How long a folder stays after a program last took it. One that is deleted too soon costs only
/// the time to unpack it again.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// A folder that no [`sweep`] deletes while this lives.
pub(crate) struct Lease {
    pub(crate) path: PathBuf,
    /// The folder, with a shared lock.
    _lock: File,
}

impl Lease {
    /// Makes the folder, unless there is one.
    pub(crate) fn take(path: PathBuf) -> io::Result<Lease> {
        loop {
            make_folder(&path, 0o700)?;
            let lock = match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened?,
            };
            // On a file system without locks, a sweep gets none either.
            _ = lock.lock_shared();
            // A sweep may have had the lock first.
            let locked = lock.metadata()?.ino();
            if fs::metadata(&path).is_ok_and(|facts| facts.ino() == locked) {
                lock.set_modified(SystemTime::now())?;
                return Ok(Lease { path, _lock: lock });
            }
        }
    }
}

/// Deletes the folders in `store` that no program has, or has taken lately.
pub(crate) fn sweep(store: &Path) {
    let is_old = |folder: &File| {
        let modified = folder.metadata().and_then(|facts| facts.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    for entry in fs::read_dir(store).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
            && is_old(&folder)
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// The user's folder in the first place where it is safe, and where programs can be run.
pub(crate) fn folder() -> io::Result<PathBuf> {
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if let Some(chosen) = std::env::var_os("ERLCAST_UNPACK_DIR").filter(|path| !path.is_empty()) {
        return folder_in(chosen.as_ref());
    }
    let home = variable("HOME").filter(|home| home.is_dir()).map(|home| home.join(".cache"));
    let places = [variable("XDG_CACHE_HOME"), home, variable("TMPDIR")];
    let mut places = places.into_iter().flatten();
    places.find_map(|place| folder_in(&place).ok()).map_or_else(|| folder_in("/tmp".as_ref()), Ok)
}

fn folder_in(place: &Path) -> io::Result<PathBuf> {
    // SAFETY: it has no preconditions.
    let user = unsafe { libc::geteuid() };
    DirBuilder::new().recursive(true).mode(0o700).create(place)?;
    let place = place.canonicalize()?;
    // Whoever can rename a folder on the way can put another in its place.
    for ancestor in place.ancestors() {
        let facts = fs::metadata(ancestor)?;
        let is_shared = facts.mode() & OTHERS_WRITE != 0 && facts.mode() & STICKY == 0;
        if is_shared || (facts.uid() != user && facts.uid() != 0) {
            return Err(ErrorKind::PermissionDenied.into());
        }
    }
    // Its name goes into command lines for the shell, inside quotes or not.
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+@".contains(byte) || *byte > 127;
    if !place.as_os_str().as_bytes().iter().all(is_plain) {
        return Err(files::invalid());
    }

    let folder = place.join(format!("erlcast-priv-{user}"));
    make_folder(&folder, 0o700)?;
    let facts = fs::symlink_metadata(&folder)?;
    if facts.uid() != user || facts.mode() & OTHERS_WRITE != 0 || !allows_programs(&folder)? {
        return Err(ErrorKind::PermissionDenied.into());
    }
    Ok(folder)
}

/// Makes a folder that its owner can write to, unless there is one.
pub(crate) fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    let mode = mode & 0o777 & !OTHERS_WRITE | 0o700;
    match DirBuilder::new().mode(mode).create(path) {
        Ok(()) => fs::set_permissions(path, Permissions::from_mode(mode)),
        Err(_) if fs::symlink_metadata(path).is_ok_and(|facts| facts.is_dir()) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Gives `path` these contents, unless it has their size and time. The file is written in `staging`
/// and then renamed, so no other program that does the same sees a part of it.
pub(crate) fn put(
    path: &Path,
    staging: &Path,
    bytes: &[u8],
    mode: u32,
    modified: i64,
) -> io::Result<()> {
    let is_current =
        |facts: fs::Metadata| facts.size() == bytes.len() as u64 && facts.mtime() == modified;
    if fs::symlink_metadata(path).is_ok_and(is_current) {
        return Ok(());
    }
    let staged = staging.join(format!(".{}-{:x}", std::process::id(), random::seed()));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&staged)?;
    let written = file.write_all(bytes);
    // A program cannot be run while it is open for writing.
    drop(file);
    written
        .and_then(|()| files::set_permissions(&staged, mode & 0o777 & !OTHERS_WRITE))
        .and_then(|()| files::set_times(&staged, modified, modified))
        .and_then(|()| fs::rename(&staged, path))
        .inspect_err(|_| _ = fs::remove_file(&staged))
}
