//! What one build leaves in memory for the next, which then need not read it from the disk.

use std::sync::{Arc, Mutex, PoisonError};

use erlcast_db::Key;
use rustc_hash::FxHashMap;

/// The bytes of an object file.
pub(super) type Object = Arc<[u8]>;

#[derive(Default)]
pub(super) struct Recent {
    pub(super) objects: MemoryCache<Object>,
}

/// Entries of the cache. It has only those of one build, so it does not grow with the edits.
pub(super) struct MemoryCache<T>(Mutex<FxHashMap<Key, T>>);

impl<T> Default for MemoryCache<T> {
    fn default() -> MemoryCache<T> {
        MemoryCache(Mutex::default())
    }
}

impl<T> MemoryCache<T> {
    pub(super) fn take(&self, key: Key) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&key)
    }

    pub(super) fn replace(&self, entries: impl IntoIterator<Item = (Key, T)>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = entries.into_iter().collect();
    }
}
