//! The disk cache: bytes under the key of what they were made from.
//!
//! An entry is a file that ends in a hash of its key and its content. It is written beside its
//! place and renamed, so a reader sees all of it or none, and one that is damaged all the same
//! counts as missing. Any entry may vanish at any time. So no lock is needed for correctness.

mod encoded;
mod key;
mod pack;
mod scratch;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use erlcast_project::system::user_folder;
use erlcast_project::{Error, private};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::encoded::Encoded;
pub use self::key::Key;
use self::pack::Pack;
pub use self::scratch::Scratch;

/// The one folder that erlcast makes in the cache's place, and the only one it ever removes.
const STORE: &str = "store";
const SCRATCH: &str = "scratch";
/// A file whose size says how many kibibytes were written since the cache was last measured.
const LEDGER: &str = "ledger";

const DEFAULT_LIMIT: u64 = 4 << 30;
/// How stale the time of an entry's last use may be. It spares most reads a write.
const USE_GRAIN: Duration = Duration::from_secs(10 * 60);
/// A build tells the ledger once it has written this part of the limit, in case it is killed.
const UNTOLD_SHARE: u64 = 1000;

/// A folder of results that builds share, also while they run.
#[derive(Clone, Debug)]
pub struct Cache {
    store: PathBuf,
    limit: u64,
    written: Arc<AtomicU64>,
    pack: Arc<Mutex<Option<Pack>>>,
}

impl Cache {
    /// Opens the user's cache: `ERLCAST_CACHE`, or `erlcast` in the user's cache folder.
    /// `ERLCAST_CACHE_LIMIT` bounds it, in mebibytes.
    pub fn find() -> Result<Cache, Error> {
        let named = std::env::var_os("ERLCAST_CACHE").filter(|it| !it.is_empty());
        let folder = named
            .map(PathBuf::from)
            .or_else(|| Some(user_folder("XDG_CACHE_HOME", ".cache")?.join("erlcast")))
            .ok_or_else(|| Error::Setup("there is no home folder: set ERLCAST_CACHE".into()))?;
        let cache = Cache::at(&folder)?;
        match std::env::var("ERLCAST_CACHE_LIMIT").map(|text| text.parse::<u64>()) {
            Ok(Ok(mebibytes)) => Ok(cache.with_limit(mebibytes.saturating_mul(1 << 20))),
            Ok(Err(_)) => Err(Error::Setup("ERLCAST_CACHE_LIMIT must be a number of MiB".into())),
            Err(_) => Ok(cache),
        }
    }

    /// Opens the cache in `folder`, which is made if need be.
    pub fn at(folder: &Path) -> Result<Cache, Error> {
        let store = std::path::absolute(folder.join(STORE));
        let store = store.and_then(|store| private::create_folder(&store).map(|()| store));
        let store = store.map_err(Error::io("use the cache in", folder))?;
        Ok(Cache { store, limit: DEFAULT_LIMIT, written: Arc::default(), pack: Arc::default() })
    }

    /// Sets the size in bytes past which the entries that were used longest ago are dropped.
    fn with_limit(self, limit: u64) -> Cache {
        Cache { limit, ..self }
    }

    /// The folder that it was opened in.
    pub fn folder(&self) -> &Path {
        self.store.parent().unwrap_or(&self.store)
    }

    /// The size of all entries and scratch files in bytes.
    pub fn size(&self) -> u64 {
        let entries: u64 = self.entries().iter().map(|entry| entry.size).sum();
        entries + scratch::size(&self.store.join(SCRATCH))
    }

    /// Removes every entry.
    pub fn clear(&self) -> Result<(), Error> {
        fs::remove_dir_all(&self.store)
            .and_then(|()| private::create_folder(&self.store))
            .map_err(Error::io("empty", &self.store))
    }

    /// Removes what killed builds have left, and drops the entries that were used longest ago if the
    /// cache has outgrown its limit. It measures only after a tenth of the limit has been written.
    pub fn trim(&self) {
        scratch::sweep(&self.store.join(SCRATCH));
        let Some((ledger, kibibytes)) = self.tell_ledger() else { return };
        if kibibytes > 0 && kibibytes * 1024 >= self.limit / 10 {
            _ = ledger.set_len(0);
            self.evict();
        }
    }

    /// Adds what has been written to the ledger, and returns that, locked, with its total.
    fn tell_ledger(&self) -> Option<(File, u64)> {
        let kibibytes = self.written.swap(0, Ordering::Relaxed).div_ceil(1024);
        let ledger = open_or_create(&self.store.join(LEDGER)).ok()?;
        ledger.lock().ok()?;
        let total = ledger.metadata().ok()?.len() + kibibytes;
        // A ledger that cannot be kept only makes the cache be measured at other times.
        _ = ledger.set_len(total);
        Some((ledger, total))
    }

    fn evict(&self) {
        let mut entries = self.entries();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        let mut size = scratch::size(&self.store.join(SCRATCH));
        for entry in entries {
            size += entry.size;
            if size > self.limit / 10 * 9 {
                tracing::debug!(path = %entry.path.display(), "over the limit: dropping");
                _ = fs::remove_file(entry.path);
            }
        }
    }

    fn entries(&self) -> Vec<Entry> {
        (0..=u8::MAX).flat_map(|shard| list(&self.store.join(format!("{shard:02x}")))).collect()
    }

    /// The file of an entry. A program can run from there, since it ignores the hash at its end.
    pub fn path(&self, key: Key) -> PathBuf {
        let name = key.to_string();
        self.store.join(&name[..2]).join(&name[2..])
    }

    /// The entry under `key`, if it is there and whole.
    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (content, check) = bytes.split_last_chunk()?;
        if Key::of((key, content)) != Key(*check) {
            tracing::warn!(%key, "the entry is damaged");
            return None;
        }
        bytes.truncate(content.len());
        if file.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > USE_GRAIN) {
            _ = file.set_modified(SystemTime::now());
        }
        Some(bytes)
    }

    /// Stores `content` under `key`.
    pub fn put(&self, key: Key, content: &[u8]) -> Result<(), Error> {
        let path = self.path(key);
        let write = || {
            let scratch = self.store.join(SCRATCH);
            let parts = [content, &Key::of((key, content)).0];
            let stage = || Ok(private::staged_file(&scratch, 0o700, &parts)?.into_temp_path());
            let (mut written, _lock) = scratch::locked(|| in_folder(&scratch, stage))?;
            in_folder(path.parent().unwrap_or(&path), || fs::rename(&written, &path))?;
            written.disable_cleanup(true);
            Ok(())
        };
        let size = content.len() as u64;
        tracing::trace!(%key, size, "storing");
        if self.written.fetch_add(size, Ordering::Relaxed) + size >= self.limit / UNTOLD_SHARE {
            self.tell_ledger();
        }
        write().map_err(Error::io("write to the cache in", self.folder()))
    }

    /// The record under `key`. Keys cover the compiler's own sources, so a record is only ever read
    /// by the code that wrote it, and the format needs neither versions nor names.
    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        postcard::from_bytes(&self.get(key)?).ok()
    }

    /// Stores a record under `key`.
    pub fn save(&self, key: Key, record: &impl Serialize) -> Result<(), Error> {
        let bytes = postcard::to_extend(record, Vec::new()).expect("a record is plain data");
        self.put(key, &bytes)
    }

    /// Gives `file` a second name under `key`, if it is on the same file system. It is no entry to
    /// read, but is dropped like one, and adds `growth` bytes to the cache.
    pub fn adopt(&self, key: Key, file: &Path, growth: u64) -> io::Result<()> {
        let path = self.path(key);
        _ = fs::remove_file(&path);
        in_folder(path.parent().unwrap_or(&path), || fs::hard_link(file, &path))?;
        self.written.fetch_add(growth, Ordering::Relaxed);
        Ok(())
    }

    /// A private folder that goes when it is dropped, or with the next build after a kill.
    pub fn scratch(&self) -> Result<Scratch, Error> {
        let scratch = self.store.join(SCRATCH);
        scratch::locked(|| in_folder(&scratch, || private::temporary_folder(&scratch)))
            .map(|(folder, lock)| Scratch { folder, _lock: lock })
            .map_err(Error::io("write to the cache in", self.folder()))
    }

    /// A file whose lock says that some build is making the entry under `key`, or one with a
    /// similar key, so that builds which run at once can share the work.
    pub fn claim(&self, key: Key) -> Option<File> {
        let claims = self.store.join("claims");
        let path = claims.join(&key.to_string()[..2]);
        in_folder(&claims, || open_or_create(&path)).ok()
    }
}

struct Entry {
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

fn list(folder: &Path) -> Vec<Entry> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some(Entry { path: entry.path(), size: metadata.len(), used: metadata.modified().ok()? })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect()
}

fn open_or_create(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(path)
}

/// Runs `action`, and again after making `folder` if that was missing.
fn in_folder<T>(folder: &Path, action: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match action() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            private::create_folder(folder)?;
            action()
        }
        result => result,
    }
}
