//! Replacing a large executable by one that differs from it in few places.
//!
//! To write a whole file would take most of a rebuild's time, and to change the output where it lies
//! would leave half a program if the build were killed. So the cache keeps the file that a build has
//! replaced as a *spare*. The next build brings that up to date, and renames it into place.
//!
//! A spare is used only if it is as a build has left it, and nothing else has it open or linked.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use erlcast_db::{Cache, Database, Key};
use erlcast_project::private;
use erlcast_project::system::openable;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Takes some bytes of a file, with their offset.
pub(in crate::build) type Sink<'a> = &'a (dyn Fn(u64, &[u8]) -> Result<(), Error> + Sync);

/// The file that an executable is to be.
pub(in crate::build) struct Output<'a> {
    cache: &'a Cache,
    /// As the user has named it.
    path: &'a Path,
    /// What that leads to.
    target: PathBuf,
    history: History,
}

/// What builds have left for one path.
#[derive(Default, Serialize, Deserialize)]
struct History {
    current: Option<Version>,
    spare: Option<Version>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    /// The file's [`identity`].
    file: Key,
    /// What the executable was made from.
    executable: Key,
    /// A hash for each of its regions.
    stamps: Vec<Key>,
}

impl<'a> Output<'a> {
    /// The output at `path`, unless that is a device or a pipe. It fails if `path` is a source.
    pub(in crate::build) fn open(
        db: &Database,
        cache: &'a Cache,
        path: &'a Path,
    ) -> Result<Option<Output<'a>>, Error> {
        let target = match super::replaceable_file(db, path, true)? {
            Some(existing) => existing,
            None if path.exists() => return Ok(None),
            None => {
                let folder = openable(path.parent().unwrap_or(path)).canonicalize().ok();
                let is_file_name = !path.as_os_str().as_encoded_bytes().ends_with(b"/");
                let parts = folder.zip(path.file_name()).filter(|_| is_file_name);
                parts.map_or_else(|| path.to_owned(), |(folder, name)| folder.join(name))
            }
        };
        let mut history: History = cache.load(Key::of(("output", &target))).unwrap_or_default();
        history.current.take_if(|current| identity(&target) != Some(current.file));
        Ok(Some(Output { cache, path, target, history }))
    }

    /// Marks the file as new if it is `executable` already, and returns whether it is.
    pub(in crate::build) fn renew(&mut self, executable: Key) -> bool {
        let current = self.history.current.as_mut().filter(|it| it.executable == executable);
        let Some(current) = current else { return false };
        let renewed = File::open(&self.target).ok().and_then(|file| seal(&file, &self.target));
        let Some(identity) = renewed else { return false };
        current.file = identity;
        self.save_history();
        true
    }

    /// Replaces the file in one step by `executable`, which has `size` bytes in regions with these
    /// `stamps`. `fill` gets the stamps of the regions that are in place, and writes all the rest.
    pub(in crate::build) fn replace<T>(
        mut self,
        executable: Key,
        size: u64,
        stamps: Vec<Key>,
        fill: impl FnOnce(&FxHashSet<Key>, Sink<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let path = self.path;
        let failed = |error| Error::io("write", path)(error);
        let scratch = self.cache.scratch()?;
        let claimed = scratch.path().join("spare");
        let spare = self.claim_spare(&claimed);
        let growth = if spare.is_some() { 0 } else { size };
        let (file, known, staged) = match spare {
            Some((file, known)) => (file, known, None),
            None => {
                let folder = openable(self.target.parent().unwrap_or(&self.target));
                let (file, staged) =
                    private::staged_file(folder, 0o777, &[]).map_err(failed)?.into_parts();
                (file, FxHashSet::default(), Some(staged))
            }
        };

        file.set_len(size).map_err(failed)?;
        let shared = Mutex::new(&file);
        let result = fill(&known, &|offset, bytes| {
            if bytes.is_empty() {
                return Ok(());
            }
            let mut file = shared.lock().expect("writing does not panic");
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes)).map_err(failed)
        })?;
        let identity = seal(&file, staged.as_deref().unwrap_or(claimed.as_path()));
        // A file that is open for writing cannot be run.
        drop(file);

        let mut spare = self.history.current.take();
        if spare.is_some() && self.cache.adopt(self.spare_key(), &self.target, growth).is_err() {
            spare = None;
        }
        match staged {
            Some(staged) => staged.persist(&self.target).map_err(|error| failed(error.error))?,
            None => fs::rename(&claimed, &self.target).map_err(failed)?,
        }
        let current = identity.map(|file| Version { file, executable, stamps });
        self.history = History { current, spare };
        self.save_history();
        Ok(result)
    }

    /// Moves the spare to `private`, where no other build finds it, and opens it if it is fit.
    fn claim_spare(&mut self, private: &Path) -> Option<(File, FxHashSet<Key>)> {
        let spare = self.history.spare.take()?;
        fs::rename(self.cache.path(self.spare_key()), private).ok()?;
        // This fails while the program runs.
        let file = File::options().write(true).open(private).ok()?;
        let is_fit = private::is_unshared(&file) && identity(private) == Some(spare.file);
        is_fit.then(|| (file, spare.stamps.into_iter().collect()))
    }

    fn spare_key(&self) -> Key {
        Key::of(("spare", &self.target))
    }

    fn save_history(&self) {
        // Without it, the next build only writes more.
        _ = self.cache.save(Key::of(("output", &self.target)), &self.history);
    }
}

/// Gives `file`, which is at `path`, an identity that any later write will change.
///
/// The system's own times are too coarse for that. So are all times on some file systems.
fn seal(file: &File, path: &Path) -> Option<Key> {
    let now = SystemTime::now();
    file.set_modified(now).ok()?;
    if file.metadata().ok()?.modified().ok()? != now {
        return None;
    }
    identity(path)
}

/// What stays the same for as long as the file at `path` does, under any name.
#[cfg(unix)]
fn identity(path: &Path) -> Option<Key> {
    use std::os::unix::fs::MetadataExt;
    use std::sync::LazyLock;

    // After a crash of the system, a file may have its new time and some of its old bytes.
    static BOOT: LazyLock<Option<Vec<u8>>> =
        LazyLock::new(|| fs::read("/proc/sys/kernel/random/boot_id").ok());
    let file = path.symlink_metadata().ok()?;
    let access = (file.mode(), file.uid(), file.gid());
    Some(Key::of((
        BOOT.as_ref()?,
        file.dev(),
        file.ino(),
        file.len(),
        file.modified().ok()?,
        access,
    )))
}

#[cfg(not(unix))]
fn identity(_: &Path) -> Option<Key> {
    None
}
