//! Reading bitstrings.

use std::borrow::Cow;
use std::cmp::Ordering;

use erlcast_abi::bits::{INLINE_BYTES, SIZE, SLICE_ADDRESS, SLICE_OFFSET, SLICE_OWNER};

use super::{Kind, Term};

/// The contents of a bitstring, or a part of them.
#[derive(Clone, Copy)]
pub(crate) struct Bits<'a> {
    /// The first byte that holds any of the bits. It is no slice, since an append may write the
    /// rest of the last one.
    start: *const u8,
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
            Bits { start, offset, len: word(SIZE), owner }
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

    /// The address of its first byte, and how many bits of that are not its own.
    #[inline]
    pub(crate) fn raw(self) -> (*const u8, usize) {
        (self.start, self.offset)
    }

    /// Exactly the bytes that hold any of the bits. If it ends within the last, they must not be
    /// kept across an append.
    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        // SAFETY: the owner holds them, and no byte changes once all its bits are in use.
        unsafe { std::slice::from_raw_parts(self.start, (self.offset + self.len).div_ceil(8)) }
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
        Bits {
            start: self.start.wrapping_add(first / 8),
            offset: first % 8,
            len,
            owner: self.owner,
        }
    }

    /// The bits as bytes, the last padded with zeros. An aligned binary is not copied.
    #[inline(always)]
    pub(crate) fn to_bytes(self) -> Cow<'a, [u8]> {
        self.aligned().map_or_else(|| Cow::Owned(self.realigned()), Cow::Borrowed)
    }

    /// Its bytes, if it is a binary that starts at one.
    #[inline(always)]
    pub(crate) fn aligned(self) -> Option<&'a [u8]> {
        (self.offset == 0 && self.is_binary()).then(|| self.bytes())
    }

    #[cold]
    fn realigned(self) -> Vec<u8> {
        let mut bytes = vec![0; self.len.div_ceil(8)];
        self.copy_to(&mut bytes);
        bytes
    }

    /// Fills `target`, which has just enough bytes, with the bits and then zeros.
    #[inline]
    pub(crate) fn copy_to(self, target: &mut [u8]) {
        if self.offset == 0 {
            copy_short(self.bytes(), target);
        } else {
            for (at, byte) in target.iter_mut().enumerate() {
                let pair = [self.bytes()[at], self.bytes().get(at + 1).copied().unwrap_or(0)];
                *byte = (u16::from_be_bytes(pair) << self.offset >> 8) as u8;
            }
        }
        if let (Some(last), used @ 1..) = (target.last_mut(), self.len % 8) {
            *last &= 0xff << (8 - used);
        }
    }
}

impl PartialEq for Bits<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len
            && match (self.aligned(), other.aligned()) {
                (Some(a), Some(b)) => compare_bytes(a, b).is_eq(),
                _ => self.realigned() == other.realigned(),
            }
    }
}

/// The order of two runs of bytes. Most differ, or end, so soon that a call would cost more.
#[inline(always)]
pub(crate) fn compare_bytes(a: &[u8], b: &[u8]) -> Ordering {
    #[inline(always)]
    fn both_ends<const N: usize>(bytes: &[u8]) -> u128 {
        let mut ends = [0; 16];
        ends[..N].copy_from_slice(&bytes[..N]);
        ends[8..8 + N].copy_from_slice(&bytes[bytes.len() - N..]);
        u128::from_be_bytes(ends)
    }
    let common = a.len().min(b.len());
    let (left, right) = (&a[..common], &b[..common]);
    let order = match common {
        0 => Ordering::Equal,
        1 => left[0].cmp(&right[0]),
        2..4 => both_ends::<2>(left).cmp(&both_ends::<2>(right)),
        4..8 => both_ends::<4>(left).cmp(&both_ends::<4>(right)),
        8..=16 => both_ends::<8>(left).cmp(&both_ends::<8>(right)),
        _ => left.cmp(right),
    };
    order.then(a.len().cmp(&b.len()))
}

/// Copies between slices of one length. Most are so short that a call would cost more.
#[inline(always)]
pub(crate) fn copy_short<T: Copy>(source: &[T], target: &mut [T]) {
    #[inline(always)]
    fn both_ends<const N: usize, T: Copy>(source: &[T], target: &mut [T]) {
        let last = source.len() - N;
        target[..N].copy_from_slice(&source[..N]);
        target[last..].copy_from_slice(&source[last..last + N]);
    }
    assert_eq!(source.len(), target.len());
    match source.len() {
        0 => {}
        1 => target[0] = source[0],
        2..4 => both_ends::<2, T>(source, target),
        4..8 => both_ends::<4, T>(source, target),
        8..16 => both_ends::<8, T>(source, target),
        16..=32 => both_ends::<16, T>(source, target),
        _ => target.copy_from_slice(source),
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
        let bytes = &self.bytes()[first / 8..];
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
    /// The bytes that are not written yet, or only in part.
    bytes: &'a mut [u8],
    /// The bits that belong at their start, in its highest `used`.
    word: u64,
    used: usize,
}

impl Drop for BitWriter<'_> {
    #[inline]
    fn drop(&mut self) {
        self.flush();
    }
}

impl BitWriter<'_> {
    /// A writer that starts at bit `at`. All is written once it is dropped.
    #[inline]
    pub(crate) fn new(bytes: &mut [u8], at: usize) -> BitWriter<'_> {
        let (bytes, used) = (&mut bytes[at / 8..], at % 8);
        let word = if used == 0 { 0 } else { u64::from(bytes[0]) << 56 };
        BitWriter { bytes, word, used }
    }

    /// Writes the low `count` bits of `value`, at most 64, the most significant first.
    #[inline]
    pub(crate) fn put(&mut self, value: u64, count: usize) {
        let value = value.unbounded_shl(64 - count as u32);
        self.word |= value >> self.used;
        self.used += count;
        if self.used >= 64 {
            let word = self.word.to_be_bytes();
            self.take(8).copy_from_slice(&word);
            self.used -= 64;
            self.word = value.unbounded_shl((count - self.used) as u32);
        }
    }

    /// Passes over `count` bytes, and gives them.
    #[inline]
    fn take(&mut self, count: usize) -> &mut [u8] {
        let taken;
        (taken, self.bytes) = std::mem::take(&mut self.bytes).split_at_mut(count);
        taken
    }

    /// Writes what is pending, and keeps less than a byte of it.
    #[inline]
    fn flush(&mut self) {
        if self.used != 0 {
            let word = self.word.to_be_bytes();
            match self.bytes.first_chunk_mut() {
                Some(window) => *window = word,
                None => copy_short(&word[..self.bytes.len()], self.bytes),
            }
            self.take(self.used / 8);
            self.word <<= self.used / 8 * 8;
            self.used %= 8;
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
        if self.used.is_multiple_of(8) && bits.offset == 0 {
            let whole = &bits.bytes()[..bits.len / 8];
            self.flush();
            copy_short(whole, self.take(whole.len()));
            done = whole.len() * 8;
        }
        while done < bits.len {
            let count = (bits.len - done).min(64);
            self.put(bits.read(done, count), count);
            done += count;
        }
    }
}
