//! Matching bitstrings.
//!
//! A match context is a slice of its own that stands for the bits that are left, and that each step
//! changes in place. BEAM's compiler keeps a context from anything that would hold on to it, and
//! lets only such instructions see it as would take it for that bitstring. A position is the number
//! of bits that were left.

use erlcast_abi::bits::{SIZE, SLICE_ADDRESS, SLICE_OFFSET, SLICE_PAYLOAD, Segment, SegmentType};
use erlcast_abi::term::{BOXED, NONE, header};

use super::Operands;
use crate::bytecode::natives;
use crate::bytecode::op::{Match, Reg};
use crate::heap::term::{Bits, Kind, Term};
use crate::vm::process::Process;

/// A new context for a bitstring or another context, and otherwise the non-value.
#[inline(always)]
pub(super) fn start(p: &Process, term: Term<'_>) -> usize {
    let Some(bits) = term.as_bits() else { return NONE as usize };
    let ((bytes, offset), owner) = (bits.raw(), bits.owner().word());
    let header = header(Kind::Slice, SLICE_PAYLOAD.into()) as usize;
    let slice: [usize; 1 + SLICE_PAYLOAD as usize] =
        [header, bits.len(), bytes as usize, offset, owner];
    let object = p.allocate_noticed(slice.len());
    // SAFETY: the words are new.
    unsafe { object.copy_from_nonoverlapping(slice.as_ptr(), slice.len()) };
    object as usize + BOXED as usize
}

/// Takes a step on the context in a register, and tells whether it matched.
///
/// # Safety
/// The operands are those of the instruction that is running.
#[inline(always)]
pub(super) unsafe fn step(p: &Process, at: Operands, context: Reg, step: &Match) -> bool {
    // SAFETY: the register holds a context, and a step that does not test the size follows one
    // that does.
    unsafe {
        let context = Context(at.get(context).word());
        match *step {
            Match::AtLeast { bits, unit } => {
                let beyond = context.left().checked_sub(bits as usize);
                return beyond.is_some_and(|it| unit == 1 || it.is_multiple_of(unit.into()));
            }
            Match::Exactly(bits) => return context.left() == bits as usize,
            Match::Bits { count, value } => {
                if context.peek(count) != value {
                    return false;
                }
                context.advance(count.into());
            }
            Match::Small { count, to } => {
                let value = context.peek(count);
                context.advance(count.into());
                at.set(to, Term::small(value as isize));
            }
            // On 32 bits, a binary of 64 MiB has more bits than a small integer counts.
            Match::GetPosition(to) => at.set(to, p.int(context.left())),
            Match::SetPosition(from) => {
                let earlier: usize = at.get(from).as_int().unwrap_or(0);
                context.advance(context.left().wrapping_sub(earlier) as isize);
            }
            _ => return long_step(p, at, context, step).is_some(),
        }
    }
    true
}

#[inline(never)]
unsafe fn long_step(p: &Process, at: Operands, context: Context, step: &Match) -> Option<()> {
    // SAFETY: as for any step.
    unsafe {
        let bits = Term::from_word(context.0).as_bits()?;
        let (count, result) = match *step {
            Match::String(ref string) => {
                let (count, bytes) = (string.0, &*string.1);
                (count <= bits.len() && bits.slice(0, count).to_bytes() == bytes).then_some(())?;
                (count, None)
            }
            Match::Field { segment, ref size, to } => {
                let Segment { ty, unit, .. } = Segment::decode(segment);
                let count = field_size(bits, at.source(size), unit)?;
                let word = match ty {
                    SegmentType::Bits => p.sub_bits(bits.slice(0, count)).word(),
                    _ => natives::bits_read(p, context.0, 0, count, segment as usize),
                };
                (count, Some((to, word)))
            }
            Match::Skip { unit, ref size } => (field_size(bits, at.source(size), unit)?, None),
            Match::Character { segment, to } => {
                let word = natives::bits_read_utf(context.0, 0, segment as usize);
                let character = char::from_u32(Term::from_word(word).as_int()?)?;
                let count = match Segment::decode(segment).ty {
                    SegmentType::Utf8 => 8 * character.len_utf8(),
                    SegmentType::Utf16 => 16 * character.len_utf16(),
                    _ => 32,
                };
                (count, Some((to, word)))
            }
            Match::Rest(to) => (0, Some((to, p.sub_bits(bits).word()))),
            _ => unreachable!("the short steps are taken inline"),
        };
        if let Some((to, word)) = result {
            (word != NONE as usize).then_some(())?;
            at.set_word(to, word);
        }
        context.advance(count as isize);
        p.notice_heap();
        Some(())
    }
}

/// The bits in a field of so many units, or in one that takes all, if they are there.
fn field_size(left: Bits<'_>, size: Term<'_>, unit: u16) -> Option<usize> {
    let Some(units) = size.as_small() else {
        return (size == atom!(all) && left.len().is_multiple_of(unit.into()))
            .then_some(left.len());
    };
    usize::try_from(units).ok()?.checked_mul(unit.into()).filter(|&count| count <= left.len())
}

/// The term of a context.
#[derive(Clone, Copy)]
struct Context(usize);

impl Context {
    #[inline(always)]
    fn word(self, index: u32) -> *mut usize {
        ((self.0 - BOXED as usize) as *mut usize).wrapping_add(index as usize)
    }

    #[inline(always)]
    unsafe fn left(self) -> usize {
        // SAFETY: a slice has this word.
        unsafe { *self.word(SIZE) }
    }

    /// The next bits, at most 64, which must be there.
    #[inline(always)]
    unsafe fn peek(self, count: u8) -> u64 {
        // SAFETY: 16 bytes can be read from any byte of a bitstring.
        let (window, offset) =
            unsafe { (*(*self.word(SLICE_ADDRESS) as *const [u8; 16]), *self.word(SLICE_OFFSET)) };
        ((u128::from_be_bytes(window) << offset >> 64) as u64).unbounded_shr(64 - u32::from(count))
    }

    /// Passes over so many bits, or goes back, within the bitstring that it was made for.
    #[inline(always)]
    unsafe fn advance(self, count: isize) {
        // SAFETY: a slice has these words, and nothing else has this one.
        unsafe {
            let bit = *self.word(SLICE_OFFSET) as isize + count;
            *self.word(SLICE_ADDRESS) = (*self.word(SLICE_ADDRESS)).wrapping_add_signed(bit >> 3);
            *self.word(SLICE_OFFSET) = bit as usize & 7;
            *self.word(SIZE) = self.left().wrapping_add_signed(-count);
        }
    }
}
