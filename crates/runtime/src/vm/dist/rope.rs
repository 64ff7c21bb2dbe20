//! A run of bytes that can be cut and joined without copying its large parts.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::heap::Fragment;
use crate::heap::term::Bits;

#[derive(Default)]
pub(super) struct Rope {
    chunks: VecDeque<Chunk>,
    /// The last bytes, which small additions are copied to.
    tail: Vec<u8>,
    len: usize,
}

/// Part of something that is shared, so that it can be written while the rope is not locked.
#[derive(Clone)]
pub(super) struct Chunk {
    source: Arc<Source>,
    range: Range<usize>,
}

enum Source {
    Bytes(Vec<u8>),
    /// A binary that starts at a byte.
    Binary(Fragment),
}

impl Chunk {
    pub(super) fn of_bytes(bytes: Vec<u8>) -> Chunk {
        Chunk { range: 0..bytes.len(), source: Arc::new(Source::Bytes(bytes)) }
    }

    /// `binary` must start at a byte.
    pub(super) fn of_binary(binary: Fragment) -> Chunk {
        let len = binary.term().as_bits().map_or(0, |bits| bits.len() / 8);
        Chunk { range: 0..len, source: Arc::new(Source::Binary(binary)) }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        let all = match &*self.source {
            Source::Bytes(bytes) => bytes,
            Source::Binary(binary) => {
                binary.term().as_bits().and_then(Bits::aligned).expect("it starts at a byte")
            }
        };
        &all[self.range.clone()]
    }

    /// Removes its first `count` bytes, and gives them.
    pub(super) fn split_front(&mut self, count: usize) -> Chunk {
        let start = self.range.start;
        self.range.start += count;
        Chunk { source: self.source.clone(), range: start..self.range.start }
    }
}

impl Rope {
    /// The room that a new tail has, which saves most of its doublings.
    const TAIL_ROOM: usize = 512;

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) {
        if self.tail.capacity() == 0 {
            self.tail.reserve(Rope::TAIL_ROOM);
        }
        self.tail.extend_from_slice(bytes);
        self.len += bytes.len();
    }

    pub(super) fn push_chunk(&mut self, chunk: Chunk) {
        if chunk.range.is_empty() {
            return;
        }
        self.seal();
        self.len += chunk.range.len();
        self.chunks.push_back(chunk);
    }

    /// Makes the tail a chunk.
    fn seal(&mut self) {
        if !self.tail.is_empty() {
            self.chunks.push_back(Chunk::of_bytes(std::mem::take(&mut self.tail)));
        }
    }

    pub(super) fn chunks(&mut self) -> impl Iterator<Item = &Chunk> {
        self.seal();
        self.chunks.iter()
    }

    /// Removes its first `count` bytes, and gives them to `take` in order.
    pub(super) fn drain(&mut self, mut count: usize, take: &mut dyn FnMut(Chunk)) {
        self.len -= count;
        while count != 0 {
            if self.chunks.is_empty() {
                self.seal();
            }
            let first = &mut self.chunks[0];
            let part = first.split_front(count.min(first.range.len()));
            if first.range.is_empty() {
                self.chunks.pop_front();
            }
            count -= part.range.len();
            take(part);
        }
    }
}
