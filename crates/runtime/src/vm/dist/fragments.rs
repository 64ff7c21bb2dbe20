//! A signal that comes in several packets.
//!
//! Its parts are gathered in the buffer of a binary. Such a signal is most often large because of
//! one binary in it, which can then stay where it is. A socket reads straight into that buffer, so
//! such a binary is copied by the system alone.

use std::io;
use std::mem::MaybeUninit;

use crate::heap::term::Term;
use crate::heap::{Heap, LooseBuffer};
use crate::sys::descriptor::Descriptor;

/// The most memory that is reserved on another node's word, for bytes that have yet to come.
pub(super) const TRUSTED_BYTES: usize = 4 << 20;

pub(crate) struct Unfinished {
    pub(super) sequence: u64,
    /// The number of the next fragment. They count down to 1.
    pub(super) next: u64,
    buffer: LooseBuffer,
    len: usize,
    /// Where the latest fragment ends, which may not have come whole.
    end: usize,
}

// SAFETY: nothing else has the buffer.
unsafe impl Send for Unfinished {}

impl Unfinished {
    /// For `count` fragments, of which the first has `size` bytes.
    pub(super) fn new(sequence: u64, count: u64, size: usize) -> Option<Unfinished> {
        let buffer = LooseBuffer::new(claimed(count, size).min(TRUSTED_BYTES))?;
        Some(Unfinished { sequence, next: count, buffer, len: 0, end: 0 })
    }

    /// Adds the `start` of the next fragment, which lacks so many further bytes, unless there is no
    /// memory for it.
    pub(super) fn add(&mut self, start: &[u8], lack: usize) -> Option<()> {
        let size = start.len().checked_add(lack)?;
        let end = self.len.checked_add(size)?;
        if end > self.buffer.capacity() {
            let claimed = self.len.saturating_add(claimed(self.next, size));
            self.buffer.resize(claimed.min(end.saturating_mul(2))).then_some(())?;
        }
        // SAFETY: the buffer has room for that many bytes.
        unsafe {
            self.buffer.bytes().add(self.len).copy_from_nonoverlapping(start.as_ptr(), start.len());
        }
        (self.len, self.end, self.next) = (self.len + start.len(), end, self.next - 1);
        Some(())
    }

    /// How many bytes of the latest fragment have yet to come.
    pub(crate) fn lack(&self) -> usize {
        self.end - self.len
    }

    /// Reads those, and adds at most `most` that follow them to `after`.
    pub(crate) fn read(
        &mut self,
        file: &Descriptor,
        after: &mut Vec<u8>,
        most: usize,
    ) -> io::Result<Option<usize>> {
        let start = self.buffer.bytes().wrapping_add(self.len).cast::<MaybeUninit<u8>>();
        // SAFETY: the buffer reaches to the end of the fragment, and nothing else has it.
        let room = unsafe { std::slice::from_raw_parts_mut(start, self.lack()) };
        let count = file.read_into(room, after, most)?;
        self.len += count.unwrap_or(0).min(self.lack());
        Ok(count)
    }

    /// All that has come, as a binary.
    pub(super) fn finish(self, heap: &Heap) -> Term<'_> {
        // SAFETY: that many bytes have been written.
        unsafe { heap.adopt_buffer(self.buffer, self.len) }
    }
}

fn claimed(count: u64, size: usize) -> usize {
    usize::try_from(count).map_or(usize::MAX, |count| count.saturating_mul(size))
}
