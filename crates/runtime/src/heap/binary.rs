//! Making bitstrings.

use erlcast_abi::bits::{INLINE_BYTES, INLINE_LIMIT, SLACK, SLICE_PAYLOAD};

use super::Heap;
use super::shared::{Buffer, Handle};
use crate::heap::term::{Bits, Kind, Term};

/// The least room in a buffer that is appended to.
const APPEND_ROOM: usize = 256;
/// The most bytes that an append writes whole, into the slack if need be.
const SHORT_APPEND: usize = SLACK as usize;

impl Heap {
    #[inline]
    pub(crate) fn binary(&self, bytes: &[u8]) -> Term<'_> {
        self.binary_from(bytes.len(), |target| target.extend_from_slice(bytes))
    }

    /// A bitstring of `len` bits, whose bytes are zero until `fill` sets them.
    #[inline]
    pub(crate) fn bits_with(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> Term<'_> {
        // SAFETY: the bytes are new, and cleared before they are lent.
        unsafe {
            let (term, target) = self.new_bits(len);
            target.write_bytes(0, len.div_ceil(8));
            fill(std::slice::from_raw_parts_mut(target, len.div_ceil(8)));
            term
        }
    }

    /// The term for a part of a bitstring. A short part is copied, so that it does not keep a
    /// large buffer alive, and a long one shares its bytes.
    #[inline]
    pub(crate) fn sub_bits<'a>(&'a self, bits: Bits<'a>) -> Term<'a> {
        if bits.len() <= INLINE_LIMIT as usize * 8 {
            return match bits.aligned() {
                Some(bytes) => self.copy_binary(bytes),
                None => self.bits_with(bits.len(), |target| bits.copy_to(target)),
            };
        }
        let (start, offset) = bits.raw();
        // SAFETY: the owner of a part holds its bytes.
        unsafe { self.slice(bits.owner(), start, offset, bits.len()) }
    }

    /// An inline binary of `bytes`, which are those of a bitstring. It copies whole pieces of the size
    /// of the slack, since the length is hard to predict.
    #[inline(always)]
    fn copy_binary(&self, bytes: &[u8]) -> Term<'_> {
        // SAFETY: a piece starts within both, the slack follows the source, and what follows the
        // new term in its block is free or is that block's slack.
        unsafe {
            let (term, target) = self.new_bits(8 * bytes.len());
            for at in (0..bytes.len().max(1)).step_by(SLACK as usize) {
                target.add(at).copy_from(bytes.as_ptr().add(at), SLACK as usize);
            }
            term
        }
    }

    /// `base` and `extra` more bits, in amortised time proportional to `extra`.
    ///
    /// `fill` gets the bytes that the new bits fall in, and the number of bits in the first of
    /// them that are `base`'s, which it must leave as they are. All the bits are zero. The sum of the
    /// sizes must not overflow.
    #[inline]
    pub(crate) fn append<'a>(
        &'a self,
        base: Bits<'a>,
        extra: usize,
        fill: impl FnOnce(&mut [u8], usize),
    ) -> Term<'a> {
        let (old, len) = (base.len(), base.len() + extra);
        let (owner, start) = claim(base, len).unwrap_or_else(|| self.move_to_larger(base, len));
        let (first, count) = (start.wrapping_add(old / 8), len.div_ceil(8) - old / 8);
        // SAFETY: no bitstring has the bits from `old` on yet, and the buffer has room for them.
        unsafe {
            if old.is_multiple_of(8) {
                first.write_bytes(0, count);
                fill(std::slice::from_raw_parts_mut(first, count), 0);
            } else {
                // The first byte is also the last of `base`, which `fill` may be reading. No other
                // thread has it, since a copy of such a bitstring seals the buffer.
                let earlier = first.read();
                if count <= SHORT_APPEND {
                    let mut bytes = [0; SHORT_APPEND];
                    fill(&mut bytes[..count], old % 8);
                    first.cast::<[u8; SHORT_APPEND]>().write(bytes);
                } else {
                    let mut bytes = vec![0; count];
                    fill(&mut bytes, old % 8);
                    first.copy_from_nonoverlapping(bytes.as_ptr(), count);
                }
                *first |= earlier;
            }
            self.slice(owner, start, 0, len)
        }
    }

    /// The handle and the bytes of a new buffer that starts with `base`, for a result of `len` bits.
    #[inline(never)]
    fn move_to_larger(&self, base: Bits<'_>, len: usize) -> (Term<'_>, *mut u8) {
        let (owner, start) = self.buffer((len.div_ceil(8) * 2).max(APPEND_ROOM), len);
        let bytes = base.to_bytes();
        // SAFETY: the buffer is new and large enough.
        unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        (owner, start)
    }

    /// The size in bytes of what `bits` keeps alive.
    pub(crate) fn referenced_bytes(bits: Bits<'_>) -> usize {
        match Handle::of(bits.owner(), Kind::Buffer).and_then(Handle::buffer) {
            // SAFETY: the handle keeps the buffer alive.
            Some(buffer) => unsafe { buffer.as_ref().capacity },
            None => bits.len().div_ceil(8),
        }
    }

    /// # Safety
    /// The caller writes the bytes before the term is used.
    #[inline]
    pub(crate) unsafe fn new_bits(&self, len: usize) -> (Term<'_>, *mut u8) {
        let bytes = len.div_ceil(8);
        // SAFETY: both forms have room for the bytes.
        unsafe {
            if bytes > INLINE_LIMIT as usize {
                let (owner, start) = self.buffer(bytes, Handle::SEALED);
                return (self.slice(owner, start, 0, len), start);
            }
            let (term, payload) = self.boxed(Kind::InlineBits, inline_words(len) - 1);
            payload.write(len);
            (term, payload.add(1).cast())
        }
    }

    /// # Safety
    /// `owner` holds the bytes at `start`.
    #[inline]
    pub(super) unsafe fn slice(
        &self,
        owner: Term<'_>,
        start: *const u8,
        offset: usize,
        len: usize,
    ) -> Term<'_> {
        // SAFETY: that is the payload of a slice.
        unsafe {
            let (term, payload) = self.boxed(Kind::Slice, SLICE_PAYLOAD as usize);
            payload.cast::<[usize; 4]>().write([len, start as usize, offset, owner.word()]);
            term
        }
    }
}

/// The size of an inline bitstring of `len` bits, with its header.
#[inline]
pub(super) fn inline_words(len: usize) -> usize {
    INLINE_BYTES as usize + len.div_ceil(usize::BITS as usize)
}

/// Takes the room after `base` in its buffer, up to `len` bits in all, if `base` is the result of
/// the latest append to that buffer. Gives the buffer's handle and bytes.
#[inline]
fn claim(base: Bits<'_>, len: usize) -> Option<(Term<'_>, *mut u8)> {
    let handle = Handle::of(base.owner(), Kind::Buffer)?;
    let buffer = handle.buffer()?;
    let (start, (bytes, offset)) = (Buffer::bytes(buffer), base.raw());
    let is_latest = (bytes.cast_mut(), offset, base.len()) == (start, 0, handle.appends_at.get());
    // SAFETY: the handle keeps the buffer alive.
    (is_latest && len.div_ceil(8) <= unsafe { buffer.as_ref().capacity }).then(|| {
        handle.appends_at.set(len);
        (base.owner(), start)
    })
}
