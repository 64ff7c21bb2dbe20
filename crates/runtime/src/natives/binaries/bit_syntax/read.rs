//! Reading fields.

use erlcast_abi::bits::{Endian, Segment, SegmentType};

use super::half;
use crate::heap::term::{Bits, Term};
use crate::vm::process::Process;

const BITS: usize = usize::BITS as usize;

/// The integer or float that all of `field` stands for.
#[inline]
pub(super) fn number<'a>(p: &'a Process, field: Bits<'_>, segment: Segment) -> Option<Term<'a>> {
    let size = field.len();
    if size > 64 {
        return (segment.ty == SegmentType::Integer).then(|| long_integer(p, field, segment));
    }
    let raw = unsigned(field, 0, size, segment.endian);
    if segment.ty == SegmentType::Integer {
        let unused = 64 - size as u32;
        return Some(match segment.signed {
            true => p.int((raw.unbounded_shl(unused) as i64).unbounded_shr(unused)),
            false => p.int(raw),
        });
    }
    let value = match size {
        0 => 0.0,
        16 => half::decode(raw as u16)?,
        32 => f32::from_bits(raw as u32).into(),
        64 => f64::from_bits(raw),
        _ => return None,
    };
    value.is_finite().then(|| p.float(value))
}

/// In a little-endian field, bits that are left over after its bytes are the most significant.
#[inline]
fn unsigned(bits: Bits<'_>, start: usize, size: usize, endian: Endian) -> u64 {
    let raw = bits.read(start, size);
    if endian == Endian::Big {
        return raw;
    }
    let (whole, rest) = (size as u32 / 8 * 8, size % 8);
    let bytes = (raw >> rest).unbounded_shl(64 - whole).swap_bytes();
    bytes | (raw & ((1 << rest) - 1)).unbounded_shl(whole)
}

fn long_integer<'a>(p: &'a Process, field: Bits<'_>, segment: Segment) -> Term<'a> {
    let (size, words) = (field.len(), field.len().div_ceil(BITS));
    let width = |at: usize| (size - at * BITS).min(BITS);
    let word = |at: usize| {
        let start = match segment.endian {
            Endian::Big => size - at * BITS - width(at),
            _ => at * BITS,
        };
        unsigned(field, start, width(at), segment.endian) as usize
    };
    let negative = segment.signed && word(words - 1) >> (width(words - 1) - 1) == 1;
    p.spend(words / 8);
    p.big_from(negative, words, |out| {
        if !negative {
            return out.extend((0..words).map(word));
        }
        let mut borrow = false;
        out.extend((0..words).map(|at| {
            let negated;
            (negated, borrow) = 0usize.borrowing_sub(word(at), borrow);
            negated & usize::MAX >> (BITS - width(at))
        }));
    })
}

/// The character at bit `start`, if a whole and valid one is there.
#[inline]
pub(super) fn character(bits: Bits<'_>, start: usize, segment: Segment) -> Option<char> {
    let unit = |index: usize, size: usize| {
        let fits = (index + 1) * size <= bits.len().checked_sub(start)?;
        fits.then(|| unsigned(bits, start + index * size, size, segment.endian) as u32)
    };
    char::from_u32(match segment.ty {
        SegmentType::Utf8 => return utf8(bits, start),
        SegmentType::Utf16 => match unit(0, 16)? {
            high @ 0xd800..0xdc00 => {
                let low = unit(1, 16).filter(|low| (0xdc00..0xe000).contains(low))?;
                0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff)
            }
            single => single,
        },
        _ => unit(0, 32)?,
    })
}

#[inline]
fn utf8(bits: Bits<'_>, start: usize) -> Option<char> {
    let available = (bits.len().checked_sub(start)? / 8).min(4);
    // The zeros that stand for missing bytes continue nothing.
    let word = (bits.read(start, available * 8) << (32 - available * 8)) as u32;
    let [a, b, c, d] = word.to_be_bytes().map(u32::from);
    let (code, least) = match a {
        0..0x80 if available > 0 => (a, 0),
        _ if word & 0xe0c0_0000 == 0xc080_0000 => ((a & 0x1f) << 6 | b & 0x3f, 0x80),
        _ if word & 0xf0c0_c000 == 0xe080_8000 => {
            ((a & 0xf) << 12 | (b & 0x3f) << 6 | c & 0x3f, 0x800)
        }
        _ if word & 0xf8c0_c0c0 == 0xf080_8080 => {
            ((a & 7) << 18 | (b & 0x3f) << 12 | (c & 0x3f) << 6 | d & 0x3f, 0x10000)
        }
        _ => return None,
    };
    char::from_u32(code).filter(|_| code >= least)
}
