//! Files and folders that are not entries yet.
//!
//! Whoever makes one holds a lock on it, which the system lets go of however the process ends. So
//! one that can be locked was left by a build that was killed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

/// A private folder in the cache, which goes when this is dropped, or with the next build after a
/// kill.
#[derive(Debug)]
pub struct Scratch {
    pub(super) folder: TempDir,
    pub(super) _lock: Option<File>,
}

impl Scratch {
    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Makes something with `make`, and locks it for as long as the file that comes with it is open.
pub(super) fn locked<T: AsRef<Path>>(
    make: impl Fn() -> io::Result<T>,
) -> io::Result<(T, Option<File>)> {
    loop {
        let made = make()?;
        // Where there are no locks, no sweep can take one either.
        let lock = File::open(&made).ok().filter(|file| file.lock().is_ok());
        // A sweep may have come between the making and the locking.
        if made.as_ref().exists() {
            return Ok((made, lock));
        }
    }
}

/// Removes what no running build holds in `folder`.
pub(super) fn sweep(folder: &Path) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(file) = File::open(&path) else { continue };
        if file.try_lock().is_ok() {
            tracing::debug!(path = %path.display(), "removing what a killed build left");
            _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

/// The size of the files in and below `folder`.
pub(super) fn size(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size(&entry.path()),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    };
    entries.map(size).sum()
}
