//! A folder that no other user can change, for files that the program unpacks and then runs.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_GENERIC_READ, FILE_SHARE_READ, FILE_SHARE_WRITE,
    FILE_WRITE_ATTRIBUTES,
};

use crate::sys::{files, random};

/// How long a folder stays after a program last took it. One that is deleted too soon costs only
/// the time to unpack it again.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// A folder that no [`sweep`] deletes while this lives.
pub(crate) struct Lease {
    pub(crate) path: PathBuf,
    /// The folder, opened so that it cannot be renamed.
    _lock: File,
}

impl Lease {
    /// Makes the folder, unless there is one.
    pub(crate) fn take(path: PathBuf) -> io::Result<Lease> {
        let mut options = File::options();
        options.access_mode(FILE_GENERIC_READ | FILE_WRITE_ATTRIBUTES);
        options
            .share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
        loop {
            make_folder(&path, 0)?;
            let lock = match options.open(&path) {
                // A sweep has come in between.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened?,
            };
            lock.set_modified(SystemTime::now())?;
            return Ok(Lease { path, _lock: lock });
        }
    }
}

/// Deletes the folders in `store` that no program has, or has taken lately.
pub(crate) fn sweep(store: &Path) {
    for path in fs::read_dir(store).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let modified = path.metadata().and_then(|facts| facts.modified());
        let is_old = modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR));
        let doomed = store.join(unique_name());
        if is_old && path.is_dir() && fs::rename(&path, &doomed).is_ok() {
            _ = fs::remove_dir_all(doomed);
        }
    }
}

/// The user's folder. It inherits its permissions, which in the user's profile are the user's alone.
pub(crate) fn folder() -> io::Result<PathBuf> {
    let mut places =
        ["ERLCAST_UNPACK_DIR", "LOCALAPPDATA"].into_iter().filter_map(std::env::var_os);
    let place = places.find(|place| !place.is_empty()).ok_or(ErrorKind::NotFound)?;
    let folder = std::path::absolute(place)?.join("erlcast-priv");
    fs::create_dir_all(&folder).map(|()| folder)
}

/// Makes a folder, unless there is one.
pub(crate) fn make_folder(path: &Path, _mode: u32) -> io::Result<()> {
    fs::create_dir(path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// Gives `path` these contents, unless it has their size and time. The file is written in `staging`
/// and then renamed, so no other program that does the same sees a part of it.
pub(crate) fn put(
    path: &Path,
    staging: &Path,
    bytes: &[u8],
    _mode: u32,
    modified: i64,
) -> io::Result<()> {
    let is_current = || {
        files::info(path, false)
            .is_ok_and(|info| info.size == bytes.len() as u64 && info.modified == modified)
    };
    if is_current() {
        return Ok(());
    }
    let staged = staging.join(unique_name());
    let written = File::create_new(&staged)?.write_all(bytes);
    let result = written
        .and_then(|()| files::set_times(&staged, modified, modified))
        .and_then(|()| fs::rename(&staged, path))
        .inspect_err(|_| _ = fs::remove_file(&staged));
    // Another program may have put it there meanwhile, and a file that runs cannot be replaced.
    result.or_else(|error| if is_current() { Ok(()) } else { Err(error) })
}

fn unique_name() -> String {
    format!(".{}-{:x}", std::process::id(), random::seed())
}
