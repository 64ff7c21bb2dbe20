//! The start of a term as a number, by which most keys of a tree are ordered without reading them.
//!
//! A term is written as bytes that sort as terms do, and the first sixteen are kept:
//!
//! ```text
//! {user, 300, <<"ab">>}    33   20 'u' 's' 'e' 'r' 00   12 02 58   60 'a' 'b' 00   00 00
//! ```
//!
//! For a part that has no such form, the bytes end with a mark that all its neighbours in the order
//! share, and zeros follow.

use super::{Term, View};

const BYTES: u32 = u128::BITS / 8;
/// The size from which numbers are not told apart.
const HUGE: i64 = 1 << 62;
/// The size from which tuples are not told apart.
const LONG_TUPLE: usize = 15;

/// The byte that each sort of term starts with.
mod mark {
    pub(super) const HUGE_NEGATIVE: u8 = 0x01;
    /// Less the number of bytes that follow.
    pub(super) const NEGATIVE: u8 = 0x0f;
    /// Plus the number of bytes that follow.
    pub(super) const NATURAL: u8 = 0x10;
    pub(super) const HUGE_POSITIVE: u8 = 0x1f;
    pub(super) const ATOM: u8 = 0x20;
    /// References, funs, ports and pids.
    pub(super) const OPAQUE: u8 = 0x21;
    /// Plus the size.
    pub(super) const TUPLE: u8 = 0x30;
    pub(super) const RECORD_OR_MAP: u8 = 0x40;
    pub(super) const NIL: u8 = 0x50;
    pub(super) const CONS: u8 = 0x51;
    pub(super) const BITS: u8 = 0x60;
}

impl Term<'_> {
    /// A number that does not fall as terms rise: if `A =< B`, that of `A` is at most that of `B`.
    #[inline]
    pub(crate) fn abridged(self) -> u128 {
        let mut writer = Writer { bytes: 0, room: BYTES };
        // The commonest key takes no call.
        match self.as_small() {
            Some(value) => writer.halves(2 * value as i64),
            None => writer.term(self),
        };
        writer.bytes << (8 * writer.room)
    }
}

/// Each of its methods gives `None` if nothing more is to be written.
struct Writer {
    bytes: u128,
    room: u32,
}

impl Writer {
    /// Each level writes a byte first, which bounds the recursion.
    fn term(&mut self, term: Term<'_>) -> Option<()> {
        match term.view() {
            View::Small(_) | View::Big { .. } => match term.as_int::<i64>() {
                Some(value) if (-HUGE..HUGE).contains(&value) => self.halves(2 * value),
                _ => self.huge(term.compare(Term::small(0)).is_lt()),
            },
            View::Float(value) if !(-HUGE as f64..HUGE as f64).contains(&value) => {
                self.huge(value < 0.0)
            }
            View::Float(value) if value.fract() == 0.0 => self.halves(2 * value as i64),
            View::Float(value) => self.halves(2 * value.floor() as i64 + 1).and(None),
            View::Atom(atom) => {
                self.byte(mark::ATOM)?;
                self.text(atom.name().as_bytes())?;
                self.byte(0)
            }
            View::Reference(_) | View::Fun(_) | View::Port(_) | View::Pid(_) | View::Foreign(_) => {
                self.last(mark::OPAQUE)
            }
            View::Tuple(elements) if elements.len() < LONG_TUPLE => {
                self.byte(mark::TUPLE + elements.len() as u8)?;
                elements.iter().try_for_each(|&element| self.term(element))
            }
            View::Tuple(_) => self.last(mark::TUPLE + LONG_TUPLE as u8),
            View::Record(..) | View::Map => self.last(mark::RECORD_OR_MAP),
            View::Nil => self.byte(mark::NIL),
            View::Cons(head, tail) => {
                self.byte(mark::CONS)?;
                self.term(head)?;
                self.term(tail)
            }
            View::Bits(bits) => {
                self.byte(mark::BITS)?;
                let start = bits.slice(0, bits.len().min(u128::BITS as usize));
                self.text(&start.to_bytes())?;
                if start.is_binary() { self.byte(0) } else { None }
            }
        }
    }

    /// Twice a number. An odd count stands for all the floats between two integers.
    #[inline(always)]
    fn halves(&mut self, count: i64) -> Option<()> {
        let size = (u64::BITS - count.max(!count).leading_zeros()).div_ceil(8) as u8;
        self.byte(if count < 0 { mark::NEGATIVE - size } else { mark::NATURAL + size })?;
        let kept = self.room.min(size.into());
        let digits = (count as u128 & !(u128::MAX << (8 * size))) >> (8 * (u32::from(size) - kept));
        self.bytes = self.bytes << (8 * kept) | digits;
        self.room -= kept;
        Some(())
    }

    fn huge(&mut self, is_negative: bool) -> Option<()> {
        self.last(if is_negative { mark::HUGE_NEGATIVE } else { mark::HUGE_POSITIVE })
    }

    /// Writes no 0, so that one can end it.
    #[inline]
    fn text(&mut self, bytes: &[u8]) -> Option<()> {
        bytes.iter().try_for_each(|&byte| {
            if byte > 1 {
                return self.byte(byte);
            }
            self.byte(1)?;
            self.byte(byte + 1)
        })
    }

    fn last(&mut self, byte: u8) -> Option<()> {
        self.byte(byte).and(None)
    }

    #[inline(always)]
    fn byte(&mut self, byte: u8) -> Option<()> {
        self.room = self.room.checked_sub(1)?;
        self.bytes = self.bytes << 8 | u128::from(byte);
        Some(())
    }
}
