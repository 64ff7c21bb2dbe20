//! Bytes on their way out. A large binary is never copied: it goes to the system from where it
//! lies, and a queue shares it. An empty queue holds no memory, so an idle port is cheap.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, IoSlice};

use smallvec::SmallVec;

use crate::heap::term::{Bits, Piece, Term};
use crate::heap::{Fragment, Heap};
use crate::sys::descriptor::Writable;

/// The size from which a binary costs less to refer to than to copy.
const SHARED_SIZE: usize = 512;
/// The size above which a queue adds no more copies to one chunk.
const CHUNK_SIZE: usize = 1 << 16;
/// The most runs of bytes in one system call.
const RUNS_PER_CALL: usize = 256;
/// The largest header of a packet.
const HEADER_ROOM: usize = 4;

/// Iodata that a process sends, as runs of bytes.
pub(crate) struct Outgoing<'a> {
    heap: &'a Heap,
    /// Room for a header, and then all the bytes but those of `binaries`.
    loose: SmallVec<[u8; 256]>,
    /// Where in `loose` the header starts.
    start: usize,
    /// The large binaries, each with its place in `loose`.
    binaries: SmallVec<[(usize, Bits<'a>); 4]>,
    len: usize,
}

/// Some bytes, and the binary that they are, if they may be shared.
type Run<'r, 'a> = (&'r [u8], Option<Bits<'a>>);

impl<'a> Outgoing<'a> {
    /// Gives nothing unless `data` is iodata.
    pub(crate) fn new(heap: &'a Heap, data: Term<'a>) -> Option<Outgoing<'a>> {
        let mut loose = SmallVec::from_slice(&[0; HEADER_ROOM]);
        let (mut binaries, mut shared_len) = (SmallVec::new(), 0usize);
        data.pieces(|piece| {
            match piece {
                Piece::Byte(byte) => loose.push(byte),
                Piece::Bits(bits) if !bits.is_binary() => return None,
                Piece::Bits(bits) if bits.len() / 8 >= SHARED_SIZE && bits.aligned().is_some() => {
                    shared_len = shared_len.checked_add(bits.len() / 8)?;
                    binaries.push((loose.len(), bits));
                }
                Piece::Bits(bits) => loose.extend_from_slice(&bits.to_bytes()),
            }
            Some(())
        })?;
        let len = shared_len.checked_add(loose.len() - HEADER_ROOM)?;
        Some(Outgoing { heap, loose, start: HEADER_ROOM, binaries, len })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Puts the number of bytes before them, in a header of `size` bytes.
    pub(super) fn add_header(&mut self, size: usize) {
        self.loose[..HEADER_ROOM].copy_from_slice(&(self.len as u32).to_be_bytes());
        self.start = HEADER_ROOM - size;
        self.len += size;
    }

    /// The bytes in one piece.
    pub(super) fn to_bytes(&self) -> Cow<'_, [u8]> {
        let mut runs = self.runs().map(|(bytes, _)| bytes);
        let mut all = Cow::Borrowed(runs.next().unwrap_or_default());
        for bytes in runs {
            all.to_mut().extend_from_slice(bytes);
        }
        all
    }

    fn runs(&self) -> impl Iterator<Item = Run<'_, 'a>> {
        let mut start = self.start;
        let pairs = self.binaries.iter().flat_map(move |&(at, bits)| {
            let before = &self.loose[std::mem::replace(&mut start, at)..at];
            [
                (before, None),
                (bits.aligned().expect("a shared binary starts at a byte"), Some(bits)),
            ]
        });
        let last = &self.loose[self.binaries.last().map_or(self.start, |&(at, _)| at)..];
        pairs.chain([(last, None)]).filter(|(bytes, _)| !bytes.is_empty())
    }
}

/// What a file would not take yet.
#[derive(Default)]
pub(super) struct Output {
    chunks: VecDeque<Chunk>,
    /// How much of the first chunk is written.
    done: usize,
    len: usize,
}

enum Chunk {
    Copied(Vec<u8>),
    /// A binary that starts at a byte.
    Shared(Fragment),
}

impl Chunk {
    fn bytes(&self) -> &[u8] {
        match self {
            Chunk::Copied(bytes) => bytes,
            Chunk::Shared(binary) => binary
                .term()
                .as_bits()
                .and_then(Bits::aligned)
                .expect("it is a binary that starts at a byte"),
        }
    }
}

impl Output {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Writes `data` after what is queued, and queues what is left.
    pub(super) fn send(&mut self, file: &impl Writable, data: &Outgoing<'_>) -> io::Result<()> {
        let mut written = 0;
        if self.is_empty() {
            written = write(file, data.runs().map(|(bytes, _)| bytes))?;
        }
        if written == data.len() {
            return Ok(());
        }
        self.len += data.len() - written;
        for (bytes, binary) in data.runs() {
            let skipped = written.min(bytes.len());
            written -= skipped;
            match (&bytes[skipped..], binary) {
                ([], _) => {}
                (rest, Some(bits)) if rest.len() >= SHARED_SIZE => {
                    let rest = data.heap.sub_bits(bits.slice(skipped * 8, rest.len() * 8));
                    self.chunks.push_back(Chunk::Shared(Fragment::new(rest)));
                }
                (rest, _) => self.push_copy(rest),
            }
        }
        Ok(())
    }

    fn push_copy(&mut self, bytes: &[u8]) {
        match self.chunks.back_mut() {
            Some(Chunk::Copied(last)) if last.len() < CHUNK_SIZE => last.extend_from_slice(bytes),
            _ => self.chunks.push_back(Chunk::Copied(bytes.to_vec())),
        }
    }

    /// Writes as much of the queue as `file` takes.
    pub(super) fn flush(&mut self, file: &impl Writable) -> io::Result<()> {
        let mut chunks = self.chunks.iter().map(Chunk::bytes);
        let Some(first) = chunks.next() else { return Ok(()) };
        let written = write(file, std::iter::once(&first[self.done..]).chain(chunks))?;
        self.len -= written;
        self.done += written;
        while let Some(size) = self.chunks.front().map(|chunk| chunk.bytes().len())
            && size <= self.done
        {
            self.chunks.pop_front();
            self.done -= size;
        }
        if self.is_empty() {
            *self = Output::default();
        }
        Ok(())
    }
}

/// Writes until all is written or the file is full, so that an event is sure to follow.
fn write<'r>(file: &impl Writable, mut runs: impl Iterator<Item = &'r [u8]>) -> io::Result<usize> {
    let mut written = 0;
    loop {
        let mut batch: SmallVec<[_; 8]> =
            runs.by_ref().take(RUNS_PER_CALL).map(IoSlice::new).collect();
        if batch.is_empty() {
            return Ok(written);
        }
        let mut rest = batch.as_mut_slice();
        while !rest.is_empty() {
            let Some(count @ 1..) = file.write(rest)? else { return Ok(written) };
            written += count;
            IoSlice::advance_slices(&mut rest, count);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Outgoing, Output};
    use crate::heap::Heap;
    use crate::io::packets::{Limits, PacketType};
    use crate::io::ports::input::Input;
    use crate::sys::descriptor::Descriptor;

    fn part(size: usize) -> Vec<u8> {
        (0..size).map(|at| (at % 251) as u8).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn packets_survive_short_writes_and_reads(
            packets in prop::collection::vec(
                prop::collection::vec(prop_oneof![0..40usize, 400..700usize, 0..200_000usize], 0..5),
                1..8,
            ),
            step in 500..70_000usize,
        ) {
            let (reader, writer) = Descriptor::pipe().unwrap();
            reader.set_nonblocking().unwrap();
            writer.set_nonblocking().unwrap();
            let (mut output, mut input) = (Output::default(), Input::default());
            let (mut sent, mut got) = (Vec::new(), Vec::new());
            for sizes in packets {
                // The queue outlives the heap that its binaries came from.
                let heap = Heap::default();
                let parts: Vec<_> = sizes.into_iter().map(part).collect();
                let list = heap.list(parts.iter().map(|bytes| heap.binary(bytes)));
                let mut data = Outgoing::new(&heap, list).unwrap();
                prop_assert!(*data.to_bytes() == parts.concat());
                data.add_header(4);
                output.send(&writer, &data).unwrap();
                sent.push(parts.concat());
            }
            while input.fill(&reader, step).unwrap().is_some() {
                while let Ok(size) = PacketType::Counted(4).size(input.bytes(), Limits::NONE) {
                    got.push(input.bytes()[4..size].to_vec());
                    input.consume(size);
                }
                output.flush(&writer).unwrap();
            }
            prop_assert!(got == sent);
            prop_assert_eq!((output.len(), output.chunks.capacity()), (0, 0));
        }
    }
}
