//! Bytes on their way in. An empty buffer holds no memory, so an idle port is cheap.

use std::io;

use super::{Port, READS_PER_TURN, poller};
use crate::sys::descriptor::Descriptor;

/// How much one read takes of input that nobody wants.
const DRAIN_SIZE: usize = 1 << 16;
/// The most that a length in a packet's header makes a buffer grow by before the bytes have come.
const FIRST_GROWTH: usize = 1 << 16;

/// What has been read, and not yet given to a process.
#[derive(Default)]
pub(super) struct Input {
    bytes: Vec<u8>,
    start: usize,
}

impl Input {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    pub(super) fn consume(&mut self, count: usize) {
        self.start += count;
        if self.start == self.bytes.len() {
            *self = Input::default();
        }
    }

    /// The same, but it keeps its memory.
    pub(super) fn advance(&mut self, count: usize) {
        self.start += count;
    }

    pub(super) fn put_back(&mut self, bytes: &[u8]) {
        *self = Input { bytes: [bytes, self.bytes()].concat(), start: 0 };
    }

    /// How much to read next for a packet of `size` bytes in all.
    pub(super) fn lack(&self, size: usize) -> usize {
        let present = self.bytes().len();
        size.saturating_sub(present).min(present.max(FIRST_GROWTH))
    }

    /// Reads once, at most `most` bytes. Gives nothing if that would block, and 0 at the end.
    pub(super) fn fill(&mut self, file: &Descriptor, most: usize) -> io::Result<Option<usize>> {
        let count = self.refill(file, most);
        self.consume(0);
        count
    }

    /// The same, but it keeps room for the next read.
    pub(super) fn refill(&mut self, file: &Descriptor, most: usize) -> io::Result<Option<usize>> {
        let bytes = self.compact();
        if bytes.len() < most {
            bytes.shrink_to(most.saturating_mul(2));
        }
        file.read(bytes, most)
    }

    /// Its bytes, for a read to add to.
    pub(super) fn compact(&mut self) -> &mut Vec<u8> {
        self.bytes.drain(..std::mem::take(&mut self.start));
        &mut self.bytes
    }

    /// Reads and drops what has come to a port that is closed and still writing. The far end may
    /// read no more until it has got rid of its own output.
    pub(super) fn drain(&mut self, port: &Port, file: &Descriptor) {
        for _ in 0..READS_PER_TURN {
            let count = self.fill(file, DRAIN_SIZE);
            *self = Input::default();
            if !matches!(count, Ok(Some(1..))) {
                return;
            }
        }
        poller::again(port, file);
    }
}
