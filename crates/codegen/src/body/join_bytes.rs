//! Building a binary from segments of whole bytes, without a call.
//!
//! The result is either short enough to be inline, or it extends the first segment in that one's
//! buffer. Bytes move eight at a time, and what is written past the end of a segment is overwritten
//! by the next one or lies in the slack. Any other case, and any error, is left to the runtime.

use erlcast_abi::bits::{
    BUFFER_APPENDS_AT, BUFFER_CAPACITY, BUFFER_STORAGE, INLINE_BYTES, INLINE_LIMIT, SLACK,
    SLICE_OWNER, SLICE_PAYLOAD, SegmentType,
};
use erlcast_abi::term::{BOXED, Kind};
use erlcast_ir::ValueId;
use erlcast_term::Term;

use super::Emitter;
use super::build_bits::{Part, short_size};
use crate::llvm::{Int, Label, Odds};

/// More sources than this make much code, and pay for a call.
const MOST_SOURCES: usize = 8;
/// More bytes than this are appended sooner by `memcpy`.
const MOST_APPENDED: u32 = 256;

/// Where some of the bytes come from.
pub(super) enum Source<'a> {
    /// Integers that can be packed, and their size in bytes.
    Integers(&'a [Part<'a>], u32),
    Constant(&'a [u8]),
    Binary(ValueId),
    Utf8(ValueId),
}

/// A source that has been checked.
struct Run<'ctx> {
    bytes: Int<'ctx>,
    content: Content<'ctx>,
}

enum Content<'ctx> {
    /// Eight bytes each, with the first in the lowest bits.
    Chunks(Vec<Int<'ctx>>),
    At(Int<'ctx>),
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// The sources of `parts`, if each can be whole bytes.
    pub(super) fn byte_sources<'p>(&'p self, parts: &'p [Part<'p>]) -> Option<Vec<Source<'p>>> {
        let source = |group: &'p [Part<'p>]| {
            let Part { segment, operands, width } = group[0];
            match segment.ty {
                _ if width.is_some() => {
                    let size = short_size(group).filter(|size| size % 8 == 0)?;
                    Some(Source::Integers(group, size / 8))
                }
                SegmentType::Utf8 => Some(Source::Utf8(operands[0])),
                SegmentType::Bits => {
                    let is_whole = !segment.sized && matches!(segment.unit, 1 | 8);
                    let stated = operands.get(1).and_then(|&size| self.constant_size(size));
                    let stated = stated.map(|size| size as usize * usize::from(segment.unit));
                    let constant = self.body.constant(operands[0]).and_then(Term::as_binary);
                    let constant = constant.filter(|it| is_whole || stated == Some(8 * it.len()));
                    match constant.filter(|it| it.len() <= INLINE_LIMIT as usize) {
                        Some(bytes) => Some(Source::Constant(bytes)),
                        None => is_whole.then_some(Source::Binary(operands[0])),
                    }
                }
                _ => None,
            }
        };
        let groups = parts.chunk_by(|a, b| a.width.is_some() && b.width.is_some());
        groups.map(source).collect::<Option<Vec<_>>>().filter(|it| it.len() <= MOST_SOURCES)
    }

    pub(super) fn join_bytes(&self, sources: &[Source], slow: Label<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let runs: Vec<_> = sources.iter().map(|source| self.run(source, slow)).collect();
        let sum =
            |runs: &[Run<'ctx>]| runs.iter().fold(llvm.int(0), |sum, it| llvm.add(sum, it.bytes));
        let total = sum(&runs);
        let is_short = llvm.below(total, INLINE_LIMIT + 1);

        let (result, mut cursor, rest) = match (sources, &runs[..]) {
            (&[Source::Binary(base), _, ..], [first, rest @ ..]) => {
                let (short, join) = (llvm.label(), llvm.label());
                llvm.divert(is_short, Odds::Even, short);
                llvm.require(llvm.below(sum(rest), MOST_APPENDED + 1), Odds::Likely, slow);
                let Content::At(start) = first.content else { unreachable!("it is a binary") };
                let (extended, after_extending) =
                    (self.extend(self.int(base), start, total, slow), llvm.here());
                llvm.jump(join);
                llvm.at(short);
                let (new, bytes) = self.new_inline_binary(total);
                self.write_run(first, bytes);
                let after_copying = llvm.here();
                llvm.jump(join);
                llvm.at(join);
                let result = llvm.merge([(extended, after_extending), (new, after_copying)]);
                let start = llvm.merge([(start, after_extending), (bytes, after_copying)]);
                (result, llvm.add(start, first.bytes), rest)
            }
            _ => {
                llvm.require(is_short, Odds::Likely, slow);
                let (new, bytes) = self.new_inline_binary(total);
                (new, bytes, &runs[..])
            }
        };
        for run in rest {
            self.write_run(run, cursor);
            cursor = llvm.add(cursor, run.bytes);
        }
        result
    }

    fn run(&self, source: &Source, slow: Label<'ctx>) -> Run<'ctx> {
        let (llvm, long) = (self.llvm, self.llvm.context.i64_type());
        let chunks =
            |bytes: u32, chunks| Run { bytes: llvm.int(bytes), content: Content::Chunks(chunks) };
        match *source {
            Source::Integers(parts, bytes) => {
                self.require_small(parts, slow);
                let packed = self.pack(parts).into_iter().take(bytes.div_ceil(8) as usize);
                chunks(bytes, packed.map(|chunk| self.swapped(chunk)).collect())
            }
            Source::Constant(bytes) => {
                let chunk =
                    |bytes: &[u8]| bytes.iter().rfold(0, |all, &it| all << 8 | u64::from(it));
                let constants = bytes.chunks(8).map(|it| long.const_int(chunk(it), false));
                chunks(bytes.len() as u32, constants.collect())
            }
            Source::Binary(value) => {
                let value = self.int(value);
                let header = self.header(value, Odds::Likely, slow);
                let [slice, inline] =
                    [Kind::Slice, Kind::InlineBits].map(|it| self.is_kind(header, it));
                llvm.require(llvm.or(slice, inline), Odds::Likely, slow);
                let (size, place) = (self.bit_size(value), self.place(value, llvm.int(0)));
                llvm.require(llvm.has_bits(llvm.or(size, place.offset), 7, 0), Odds::Likely, slow);
                Run { bytes: llvm.shr(size, 3), content: Content::At(place.address) }
            }
            Source::Utf8(value) => self.encode_utf8(self.int(value), slow),
        }
    }

    /// A character of at most three bytes.
    fn encode_utf8(&self, value: Int<'ctx>, slow: Label<'ctx>) -> Run<'ctx> {
        let llvm = self.llvm;
        llvm.require(self.is_small(value), Odds::Likely, slow);
        let code = self.untag(value);
        llvm.require(llvm.below(code, 0x1_0000), Odds::Likely, slow);
        llvm.divert(llvm.has_bits(code, 0xf800, 0xd800), Odds::Unlikely, slow);
        let six = |from: u32, to: u32| llvm.shl(llvm.and(llvm.shr(code, from), 0x3f), to);
        let two = llvm.or(llvm.or(six(6, 0), six(0, 8)), 0x80c0);
        let three = llvm.or(llvm.or(llvm.or(six(12, 0), six(6, 8)), six(0, 16)), 0x80_80e0);
        let choose = |one, two, three| {
            llvm.select(
                llvm.below(code, 0x80),
                one,
                llvm.select(llvm.below(code, 0x800), two, three),
            )
        };
        let chunk = llvm.resize(choose(code, two, three), llvm.context.i64_type());
        let bytes = choose(llvm.int(1), llvm.int(2), llvm.int(3));
        Run { bytes, content: Content::Chunks(vec![chunk]) }
    }

    /// The slice of `total` bytes from `start`, if `base` starts there and may grow so far in place.
    fn extend(
        &self,
        base: Int<'ctx>,
        start: Int<'ctx>,
        total: Int<'ctx>,
        slow: Label<'ctx>,
    ) -> Int<'ctx> {
        let llvm = self.llvm;
        llvm.require(self.is_kind(self.word_of(base, 0), Kind::Slice), Odds::Likely, slow);
        let owner = self.word_of(base, SLICE_OWNER);
        llvm.require(self.is_kind(self.word_of(owner, 0), Kind::Buffer), Odds::Likely, slow);
        // No slice reaches past that size, so one that has it starts where its buffer does.
        let is_latest = llvm.eq(self.word_of(owner, BUFFER_APPENDS_AT), self.bit_size(base));
        llvm.require(is_latest, Odds::Likely, slow);
        let room = llvm.load(self.word_of(owner, BUFFER_STORAGE), llvm.bytes(BUFFER_CAPACITY));
        llvm.divert(llvm.below(room, total), Odds::Unlikely, slow);

        let size = llvm.shl(total, 3);
        llvm.store(owner, llvm.bytes(BUFFER_APPENDS_AT) - BOXED as i64, size);
        self.reserve(1 + SLICE_PAYLOAD);
        self.new_object(Kind::Slice, &[size, start, llvm.int(0), owner])
    }

    /// A binary of a few `bytes`, and the address to write them at.
    fn new_inline_binary(&self, bytes: Int<'ctx>) -> (Int<'ctx>, Int<'ctx>) {
        let (llvm, word) = (self.llvm, self.llvm.word_bytes());
        self.reserve(INLINE_BYTES + (INLINE_LIMIT + SLACK) / word);
        self.new_inline_bits(llvm.shl(bytes, 3))
    }

    fn write_run(&self, run: &Run<'ctx>, to: Int<'ctx>) {
        let llvm = self.llvm;
        match run.content {
            Content::Chunks(ref chunks) => {
                (0..).zip(chunks).for_each(|(at, &chunk)| llvm.store_as(to, 8 * at, chunk, 1));
            }
            Content::At(from) => {
                // An empty run has one chunk too, which is all slack.
                let chunks = llvm.add(llvm.shr(run.bytes, 3), 1);
                llvm.count_down(chunks, |index, again| {
                    let offset = llvm.shl(index, 3);
                    let chunk = llvm.load_alone(llvm.context.i64_type(), llvm.add(from, offset), 1);
                    llvm.store_as(llvm.add(to, offset), 0, chunk, 1);
                    llvm.require(llvm.eq(index, 0), Odds::Even, again);
                });
            }
        }
    }
}
