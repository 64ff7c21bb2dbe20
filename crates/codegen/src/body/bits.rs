//! Matching bitstrings.

use erlcast_abi::bits::{
    Endian, INLINE_BYTES, INLINE_LIMIT, SIZE, SLICE_ADDRESS, SLICE_OFFSET, SLICE_OWNER, Segment,
    SegmentType,
};
use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{self, BOXED, Kind, SMALL_SHIFT};
use erlcast_ir::ValueId;
use erlcast_term::Term;

use super::{Emitter, Fail};
use crate::llvm::{Int, Label, Odds, built};

/// The widest field that a load of 64 bits holds, wherever in its first byte it starts.
const WINDOW_BITS: u32 = 57;
/// How much of a part is copied at a time.
const CHUNK_BYTES: u32 = 8;

/// A position in a bitstring.
pub(super) struct Place<'ctx> {
    /// The address of its byte.
    pub(super) address: Int<'ctx>,
    /// The bits before it in that byte.
    pub(super) offset: Int<'ctx>,
}

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn bit_size(&self, bits: Int<'ctx>) -> Int<'ctx> {
        self.word_of(bits, SIZE)
    }

    /// A word of a slice, or `inline` for the other kind of bitstring.
    fn slice_word(&self, bits: Int<'ctx>, index: u32, inline: Int<'ctx>) -> Int<'ctx> {
        let is_slice = self.is_kind(self.word_of(bits, 0), Kind::Slice);
        self.llvm.select(is_slice, self.word_of(bits, index), inline)
    }

    pub(super) fn place(&self, bits: Int<'ctx>, position: Int<'ctx>) -> Place<'ctx> {
        let llvm = self.llvm;
        let inline = llvm.add(bits, llvm.bytes(INLINE_BYTES) - BOXED as i64);
        let start = self.slice_word(bits, SLICE_ADDRESS, inline);
        // The fields of a pattern lie whole bytes apart, and so share all but the last addition.
        let (position, bytes) = match llvm.as_sum(position) {
            Some((first, step)) if step % 8 == 0 => (first, step / 8),
            _ => (position, 0),
        };
        let position = llvm.add(position, self.slice_word(bits, SLICE_OFFSET, llvm.int(0)));
        let address = llvm.add(llvm.add(start, llvm.sar(position, 3)), bytes);
        Place { address, offset: llvm.and(position, 7) }
    }

    /// 64 bits of which the highest [`WINDOW_BITS`] are those at `place`.
    fn window(&self, place: &Place<'ctx>) -> Int<'ctx> {
        let (llvm, ty) = (self.llvm, self.llvm.context.i64_type());
        let bytes = llvm.load_as(ty, place.address, 0, 1).into_int_value();
        llvm.shl(self.swapped(bytes), llvm.resize(place.offset, ty))
    }

    pub(super) fn segment_bits(&self, size: Int<'ctx>, unit: u16, fail: Label<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let largest = (u64::MAX >> (65 - llvm.word_bits())) / u64::from(unit.max(1));
        llvm.require(self.is_small(size), Odds::Likely, fail);
        llvm.require(llvm.below(size, largest + 1), Odds::Likely, fail);
        llvm.mul(self.untag(size), u32::from(unit))
    }

    pub(super) fn read_bits(
        &self,
        segment: Segment,
        ids: &[ValueId],
        fail: &Fail<'ctx>,
    ) -> Int<'ctx> {
        let llvm = self.llvm;
        let [bits, position, size] = [0, 1, 2].map(|at| self.int(ids[at]));
        let general = [bits, position, size, llvm.int(segment.encode())];
        match segment.ty {
            SegmentType::Bits => self.read_part(bits, position, size),
            SegmentType::Integer => match self.inline_width(segment, ids[2]) {
                Some(width) => self.read_int(segment, &self.place(bits, position), width),
                None if self.constant_size(ids[2]) == Some(64) && llvm.word_bits() == 64 => {
                    let small = |large| self.read_long(segment, &self.place(bits, position), large);
                    llvm.either(small, || self.runtime(Helper::BitsRead.symbol(), &general))
                        .into_int_value()
                }
                None => self.runtime(Helper::BitsRead.symbol(), &general),
            },
            SegmentType::Float if self.constant_size(ids[2]) == Some(64) => {
                let field = self.long_field(segment, &self.place(bits, position));
                let value = llvm.builder.build_bit_cast(field, llvm.context.f64_type(), "");
                let value = self.finite(built(value).into_float_value(), fail);
                self.reserve(self.float_words());
                self.new_float(value)
            }
            _ => self.fallible(Helper::BitsRead.symbol(), &general, fail),
        }
    }

    /// The most words that [`Self::read_part`] writes.
    pub(super) fn part_words(&self) -> u32 {
        INLINE_BYTES + (INLINE_LIMIT + CHUNK_BYTES) / self.llvm.word_bytes()
    }

    /// The `size` bits at `position`. A short part of a buffer is copied, so that it does not keep
    /// the buffer alive. Any other part is a slice, so a loop over a bitstring copies only once.
    fn read_part(&self, bits: Int<'ctx>, position: Int<'ctx>, size: Int<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let (place, owner) = (self.place(bits, position), self.slice_word(bits, SLICE_OWNER, bits));
        let (share, join) = (llvm.label(), llvm.label());
        llvm.require(llvm.below(size, INLINE_LIMIT * 8 + 1), Odds::Even, share);
        llvm.require(self.is_kind(self.word_of(owner, 0), Kind::Buffer), Odds::Even, share);
        let copy = (self.copy_part(&place, size), llvm.here());
        llvm.jump(join);
        llvm.at(share);
        let payload = [size, place.address, place.offset, owner];
        let slice = (self.new_object(Kind::Slice, &payload), llvm.here());
        llvm.jump(join);
        llvm.at(join);
        llvm.merge([copy, slice])
    }

    /// An inline bitstring of the `size` bits at `place`.
    fn copy_part(&self, place: &Place<'ctx>, size: Int<'ctx>) -> Int<'ctx> {
        let (llvm, chunk_type) = (self.llvm, self.llvm.context.i64_type());
        let (copy, target) = self.new_inline_bits(size);
        let spare = llvm.resize(llvm.sub(llvm.int(8), place.offset), chunk_type);
        // The last chunk may be all slack, which spares a test for an empty part.
        llvm.count_down(llvm.add(llvm.shr(size, (CHUNK_BYTES * 8).ilog2()), 1), |index, again| {
            let at = llvm.mul(index, CHUNK_BYTES);
            let source = Place { address: llvm.add(place.address, at), offset: place.offset };
            let next = llvm.load_as(llvm.context.i8_type(), source.address, CHUNK_BYTES.into(), 1);
            let low = llvm.shr(llvm.resize(next.into_int_value(), chunk_type), spare);
            let chunk = self.swapped(llvm.or(self.window(&source), low));
            llvm.store_as(llvm.add(target, at), 0, chunk, 1);
            llvm.require(llvm.eq(index, 0), Odds::Even, again);
        });
        copy
    }

    /// Takes reserved words for an inline bitstring of `size` bits, and gives the address of its
    /// bytes too.
    pub(super) fn new_inline_bits(&self, size: Int<'ctx>) -> (Int<'ctx>, Int<'ctx>) {
        let llvm = self.llvm;
        let object = llvm.get(self.heap_top);
        let words = llvm.shr(llvm.add(size, llvm.word_bits() - 1), llvm.word_bits().ilog2());
        let header = term::header(Kind::InlineBits, (INLINE_BYTES - 1).into());
        llvm.store(object, 0, llvm.add(llvm.shl(words, term::SIZE_SHIFT), header));
        llvm.store(object, llvm.bytes(SIZE), size);
        let start = llvm.add(object, llvm.bytes(INLINE_BYTES));
        llvm.set(self.heap_top, llvm.add(start, llvm.mul(words, llvm.word_bytes())));
        (llvm.add(object, BOXED), start)
    }

    pub(super) fn constant_size(&self, size: ValueId) -> Option<u32> {
        self.body.constant(size).and_then(Term::as_int)?.try_into().ok()
    }

    /// The field of 64 bits at `place`.
    fn long_field(&self, segment: Segment, place: &Place<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let second = Place { address: llvm.add(place.address, 4), offset: place.offset };
        let [high, low] = [place, &second].map(|place| llvm.shr(self.window(place), 32));
        let field = llvm.or(llvm.shl(high, 32), low);
        if segment.endian == Endian::Big { field } else { self.swapped(field) }
    }

    /// The integer of 64 bits at `place`, if it is small.
    fn read_long(&self, segment: Segment, place: &Place<'ctx>, large: Label<'ctx>) -> Int<'ctx> {
        let (llvm, field) = (self.llvm, self.long_field(segment, place));
        let half = 1_u64 << (63 - SMALL_SHIFT);
        let is_small = match segment.signed {
            true => llvm.below(llvm.add(field, half), 2 * half),
            false => llvm.below(field, half),
        };
        llvm.require(is_small, Odds::Likely, large);
        self.tag(field)
    }

    pub(super) fn swapped(&self, value: Int<'ctx>) -> Int<'ctx> {
        self.llvm.intrinsic("llvm.bswap", &[value.into()]).into_int_value()
    }

    /// The size of an integer field, if it is a constant that allows reading the field inline.
    fn inline_width(&self, segment: Segment, size: ValueId) -> Option<u32> {
        let width = self.constant_size(size)?;
        let is_small = width < self.llvm.word_bits() - SMALL_SHIFT;
        let is_whole = segment.endian == Endian::Big || width % 8 == 0;
        ((1..=WINDOW_BITS).contains(&width) && is_small && is_whole).then_some(width)
    }

    fn read_int(&self, segment: Segment, place: &Place<'ctx>, width: u32) -> Int<'ctx> {
        let (llvm, rest) = (self.llvm, 64 - width);
        let mut window = self.window(place);
        if segment.endian != Endian::Big {
            window = llvm.shl(self.swapped(window), rest);
        }
        let value = if segment.signed { llvm.sar(window, rest) } else { llvm.shr(window, rest) };
        self.tag(llvm.resize(value, llvm.word))
    }

    pub(super) fn read_utf(
        &self,
        segment: Segment,
        bits: Int<'ctx>,
        position: Int<'ctx>,
        fail: &Fail<'ctx>,
    ) -> Int<'ctx> {
        let llvm = self.llvm;
        let general = || {
            let args = [bits, position, llvm.int(segment.encode())];
            self.found(llvm.call_c(Helper::BitsReadUtf.symbol(), &args), fail)
        };
        if segment.ty != SegmentType::Utf8 {
            return general();
        }
        let ascii = |other| {
            llvm.require(
                llvm.below(llvm.add(position, 7), self.bit_size(bits)),
                Odds::Likely,
                other,
            );
            let byte = llvm.shr(self.window(&self.place(bits, position)), 56);
            llvm.require(llvm.below(byte, 0x80), Odds::Likely, other);
            self.tag(llvm.resize(byte, llvm.word))
        };
        let wider = || llvm.either(|other| self.read_wide_utf8(bits, position, other), general);
        llvm.either(ascii, || wider().into_int_value()).into_int_value()
    }

    /// A character of two or three bytes.
    fn read_wide_utf8(
        &self,
        bits: Int<'ctx>,
        position: Int<'ctx>,
        other: Label<'ctx>,
    ) -> Int<'ctx> {
        let llvm = self.llvm;
        let has = |bytes: u32| llvm.below(llvm.add(position, 8 * bytes - 1), self.bit_size(bits));
        llvm.require(has(2), Odds::Likely, other);
        let bytes = llvm.resize(llvm.shr(self.window(&self.place(bits, position)), 40), llvm.word);
        // A zero that stands for a missing byte continues nothing.
        let bytes = llvm.and(bytes, llvm.select(has(3), llvm.int(0xff_ffff), llvm.int(0xff_ff00)));
        let is_two = llvm.has_bits(bytes, 0xe0_c000, 0xc0_8000);
        llvm.require(
            llvm.or(is_two, llvm.has_bits(bytes, 0xf0_c0c0, 0xe0_8080)),
            Odds::Likely,
            other,
        );
        let leading =
            llvm.or(llvm.and(llvm.shr(bytes, 10), 0x7c0), llvm.and(llvm.shr(bytes, 8), 0x3f));
        let three = llvm.or(llvm.shl(leading, 6), llvm.and(bytes, 0x3f));
        let code = llvm.select(is_two, leading, three);
        let is_overlong = llvm.below(code, llvm.select(is_two, llvm.int(0x80), llvm.int(0x800)));
        llvm.divert(
            llvm.or(is_overlong, llvm.has_bits(code, 0xf800, 0xd800)),
            Odds::Unlikely,
            other,
        );
        self.tag(code)
    }

    pub(super) fn utf_bits(&self, segment: Segment, character: Int<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let steps: &[(u32, u32)] = match segment.ty {
            SegmentType::Utf8 => &[(0x1_0000, 24), (0x800, 16), (0x80, 8)],
            SegmentType::Utf16 => &[(0x1_0000, 16)],
            _ => &[],
        };
        steps.iter().fold(llvm.int(32), |wider, &(end, bits)| {
            llvm.select(llvm.below(character, end << SMALL_SHIFT), llvm.int(bits), wider)
        })
    }
}
