//! Reading bitstrings.

use std::borrow::Cow;

use erlcast_abi::bits::{INLINE_BYTES, SIZE, SLICE_ADDRESS, SLICE_OFFSET, SLICE_OWNER};

use super::{Kind, Term};

/// The contents of a bitstring, or a part of them.
#[derive(Clone, Copy)]
pub(crate) struct Bits<'a> {
    /// Exactly the bytes that hold any of the bits.
    bytes: &'a [u8],
    /// The number of bits to skip in the first byte.
    offset: usize,
    len: usize,
    /// What keeps the bytes alive: a buffer, or an inline bitstring.
    owner: Term<'a>,
}

impl<'a> Bits<'a> {
    #[inline]
    pub(super) fn of(term: Term<'a>, kind: Kind) -> Bits<'a> {
        // SAFETY: the two kinds have these words, and their owner outlives the term.
        unsafe {
            let word = |index: u32| *term.object().add(index as usize);
            let (start, offset, owner) = match kind {
                Kind::Slice => {
                    let owner = Term::from_word(word(SLICE_OWNER));
                    (word(SLICE_ADDRESS) as *const u8, word(SLICE_OFFSET), owner)
                }
                _ => (term.object().add(INLINE_BYTES as usize).cast(), 0, term),
            };
            let len = word(SIZE);
            let bytes = std::slice::from_raw_parts(start, (offset + len).div_ceil(8));
            Bits { bytes, offset, len, owner }
        }
    }

    /// The number of bits.
    #[inline]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    /// Whether it is a whole number of bytes.
    #[inline]
    pub(crate) fn is_binary(self) -> bool {
        self.len.is_multiple_of(8)
    }

    /// The bytes that hold the bits, and how many bits of the first are not its own. The bits
    /// after its end in the last byte are not its own either.
    #[inline]
    pub(crate) fn raw(self) -> (&'a [u8], usize) {
        (self.bytes, self.offset)
    }

    #[inline]
    pub(crate) fn owner(self) -> Term<'a> {
        self.owner
    }

    /// The `len` bits from bit `start`, which must be in bounds.
    #[inline]
    pub(crate) fn slice(self, start: usize, len: usize) -> Bits<'a> {
        assert!(start <= self.len && len <= self.len - start);
        let first = self.offset + start;
        let bytes = &self.bytes[first / 8..(first + len).div_ceil(8)];
        Bits { bytes, offset: first % 8, len, owner: self.owner }
    }

    /// The bits as bytes, the last padded with zeros. An aligned binary is not copied.
    #[inline]
    pub(crate) fn to_bytes(self) -> Cow<'a, [u8]> {
        if self.offset == 0 && self.is_binary() {
            return Cow::Borrowed(self.bytes);
        }
        let mut bytes = vec![0; self.len.div_ceil(8)];
        self.copy_to(&mut bytes);
        Cow::Owned(bytes)
    }

    /// Fills `target`, which has just enough bytes, with the bits and then zeros.
    #[inline]
    pub(crate) fn copy_to(self, target: &mut [u8]) {
        if self.offset == 0 {
            target.copy_from_slice(self.bytes);
        } else {
            for (at, byte) in target.iter_mut().enumerate() {
                let pair = [self.bytes[at], self.bytes.get(at + 1).copied().unwrap_or(0)];
                *byte = (u16::from_be_bytes(pair) << self.offset >> 8) as u8;
            }
        }
        if let (Some(last), used @ 1..) = (target.last_mut(), self.len % 8) {
            *last &= 0xff << (8 - used);
        }
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn as_bits(self) -> Option<Bits<'a>> {
        let kind = self.kind().filter(|kind| matches!(kind, Kind::Slice | Kind::InlineBits))?;
        Some(Bits::of(self, kind))
    }

    /// The bytes of a binary.
    #[inline]
    pub(crate) fn as_bytes(self) -> Option<Cow<'a, [u8]>> {
        self.as_bits().filter(|bits| bits.is_binary()).map(Bits::to_bytes)
    }
}

impl Bits<'_> {
    /// The `count` bits from bit `start` as a big-endian number. They are at most 64, and in bounds.
    #[inline]
    pub(crate) fn read(self, start: usize, count: usize) -> u64 {
        let first = self.offset + start;
        let bytes = &self.bytes[first / 8..];
        let window = bytes.first_chunk().map_or_else(
            || {
                let needed = bytes.iter().take(9).zip((0..16).rev());
                needed.fold(0, |window, (&byte, at)| window | u128::from(byte) << (8 * at))
            },
            |&window| u128::from_be_bytes(window),
        );
        ((window << (first % 8) >> 64) as u64).unbounded_shr(64 - count as u32)
    }
}

/// Writes bits in order, into bytes that are zero from its position on.
pub(crate) struct BitWriter<'a> {
    bytes: &'a mut [u8],
    at: usize,
}

impl BitWriter<'_> {
    /// A writer that starts at bit `at`.
    #[inline]
    pub(crate) fn new(bytes: &mut [u8], at: usize) -> BitWriter<'_> {
        BitWriter { bytes, at }
    }

    /// Writes the low `count` bits of `value`, at most 64, the most significant first.
    #[inline]
    pub(crate) fn put(&mut self, value: u64, count: usize) {
        let (target, used) = (&mut self.bytes[self.at / 8..], self.at % 8);
        self.at += count;
        let Some(&first) = target.first() else { return };
        let value = value.unbounded_shl(64 - count as u32);
        let word = u64::from(first) << 56 | value >> used;
        let Some((window, after)) = target.split_first_chunk_mut() else {
            target.iter_mut().fold(word, |word, byte| {
                *byte = (word >> 56) as u8;
                word << 8
            });
            return;
        };
        *window = word.to_be_bytes();
        if used + count > 64 {
            after[0] = (value << (8 - used)) as u8;
        }
    }

    /// Writes the low `count` bits of `value`, at most 64, the least significant byte first.
    #[inline]
    pub(crate) fn put_little(&mut self, value: u64, count: usize) {
        let whole = count / 8 * 8;
        self.put(value.swap_bytes().unbounded_shr(64 - whole as u32), whole);
        if whole < count {
            self.put(value >> whole, count - whole);
        }
    }

    #[inline]
    pub(crate) fn put_bits(&mut self, bits: Bits<'_>) {
        let mut done = 0;
        if self.at.is_multiple_of(8) && bits.offset == 0 {
            let whole = &bits.bytes[..bits.len / 8];
            self.bytes[self.at / 8..][..whole.len()].copy_from_slice(whole);
            done = whole.len() * 8;
            self.at += done;
        }
        while done < bits.len {
            let count = (bits.len - done).min(64);
            self.put(bits.read(done, count), count);
            done += count;
        }
    }
}
