//! Names for content.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// A hash that stands for what it was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub(super) [u8; 16]);

impl Key {
    /// The key of a value, whose `Hash` must cover all that matters and no address.
    pub fn of(value: impl Hash) -> Key {
        let mut sink = Sink { hasher: blake3::Hasher::new(), pending: Vec::with_capacity(256) };
        value.hash(&mut sink);
        let mut key = [0; 16];
        sink.hasher.update(&sink.pending).finalize_xof().fill(&mut key);
        Key(key)
    }

    /// The hash itself.
    pub fn bytes(self) -> [u8; 16] {
        self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Gathers small writes, since BLAKE3 is fast only on long ones.
struct Sink {
    hasher: blake3::Hasher,
    pending: Vec<u8>,
}

impl Hasher for Sink {
    fn write(&mut self, bytes: &[u8]) {
        if self.pending.len() + bytes.len() < 1 << 14 {
            self.pending.extend_from_slice(bytes);
        } else {
            self.hasher.update(&self.pending).update(bytes);
            self.pending.clear();
        }
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is read from the BLAKE3 state")
    }
}
