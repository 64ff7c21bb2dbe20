//! Many small records in one entry.
//!
//! A build reads several records for each module, and to open a file for each would be most of its
//! work. So it keeps a copy of those that it has used in a pack, which the next build of the same
//! program reads first. Each record is an entry of its own as well, so a pack may be stale or lost.

use std::ops::Range;
use std::sync::{Arc, MutexGuard, PoisonError};

use erlcast_project::Error;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Cache, Key};

/// A pack is written again once it lacks one in so many of the records that a build uses.
const TOLERATED_SHARE: usize = 32;

#[derive(Debug)]
pub(super) struct Pack {
    key: Key,
    records: FxHashMap<Key, Record>,
    /// Whether the pack on the disk has a record that has been replaced, and would hide the new one.
    is_misleading: bool,
}

#[derive(Clone, Debug)]
struct Record {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
    is_used: bool,
    /// Whether the pack on the disk has it.
    is_packed: bool,
}

impl Cache {
    /// Serves [`Cache::recall`] from the pack under `key`, which stays in memory until another is
    /// opened.
    pub fn open_pack(&self, key: Key) {
        let mut pack = self.pack();
        if pack.as_ref().is_none_or(|pack| pack.key != key) {
            let records = self.get(key).and_then(unpack).unwrap_or_default();
            *pack = Some(Pack { key, records, is_misleading: false });
        }
    }

    /// Makes the pack hold what was used since it was opened or last saved, unless it nearly does.
    pub fn save_pack(&self) -> Result<(), Error> {
        let mut pack = self.pack();
        let Some(pack) = pack.as_mut() else { return Ok(()) };
        pack.records.retain(|_, record| std::mem::take(&mut record.is_used));
        let lacking = pack.records.values().filter(|record| !record.is_packed).count();
        if !pack.is_misleading && lacking * TOLERATED_SHARE <= pack.records.len() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        for (key, record) in &mut pack.records {
            bytes.extend(key.0);
            bytes.extend((record.range.len() as u64).to_le_bytes());
            bytes.extend(record.bytes());
            record.is_packed = true;
        }
        pack.is_misleading = false;
        self.put(pack.key, &bytes)
    }

    /// As [`Cache::load`], for a small record that each build of a program needs.
    pub fn recall<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let packed = self.pack().as_mut().and_then(|pack| {
            let record = pack.records.get_mut(&key)?;
            record.is_used = true;
            Some(record.clone())
        });
        if let Some(record) = packed {
            return postcard::from_bytes(record.bytes()).ok();
        }
        let bytes = self.get(key)?;
        let record = postcard::from_bytes(&bytes).ok()?;
        self.add_to_pack(key, bytes);
        Some(record)
    }

    /// As [`Cache::save`], for a record to [recall](Cache::recall).
    pub fn remember(&self, key: Key, record: &impl Serialize) -> Result<(), Error> {
        let bytes = postcard::to_extend(record, Vec::new()).expect("a record is plain data");
        self.put(key, &bytes)?;
        self.add_to_pack(key, bytes);
        Ok(())
    }

    fn add_to_pack(&self, key: Key, bytes: Vec<u8>) {
        let mut pack = self.pack();
        let Some(pack) = pack.as_mut() else { return };
        let range = 0..bytes.len();
        let record = Record { buffer: Arc::new(bytes), range, is_used: true, is_packed: false };
        pack.is_misleading |= pack.records.insert(key, record).is_some_and(|old| old.is_packed);
    }

    fn pack(&self) -> MutexGuard<'_, Option<Pack>> {
        self.pack.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Record {
    fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

/// The records in `bytes`, each of which follows its key and its size.
fn unpack(bytes: Vec<u8>) -> Option<FxHashMap<Key, Record>> {
    let buffer = Arc::new(bytes);
    let (mut records, mut rest) = (FxHashMap::default(), &buffer[..]);
    while let Some((key, after_key)) = rest.split_first_chunk() {
        let (size, content) = after_key.split_first_chunk()?;
        let size = usize::try_from(u64::from_le_bytes(*size)).ok()?;
        let start = buffer.len() - content.len();
        rest = content.get(size..)?;
        let range = start..start + size;
        let record = Record { buffer: buffer.clone(), range, is_used: false, is_packed: true };
        records.insert(Key(*key), record);
    }
    Some(records)
}
