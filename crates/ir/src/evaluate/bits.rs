//! Reading and building bitstrings.

use std::sync::Arc;

use erlcast_abi::bits::{Endian, Segment, SegmentType};
use erlcast_term::{BigInt, Bits, Term, eval};
use num_traits::ToPrimitive;

use super::{Evaluated, Fault, error};

/// The most bits in a segment that is built. More would take too long.
const SIZE_LIMIT: u64 = 1 << 16;

/// For each bit of an integer segment in turn, which bit of the integer it is.
fn weights(endian: Endian, size: u64) -> impl Iterator<Item = u64> {
    (0..size).map(move |at| match endian {
        Endian::Big => size - 1 - at,
        Endian::Little | Endian::Native => {
            let byte = at / 8 * 8;
            size.min(byte + 8) - 1 - (at - byte)
        }
    })
}

fn unsigned(bits: &Bits, start: u64, size: u64, endian: Endian) -> BigInt {
    let mut value = BigInt::ZERO;
    weights(endian, size).zip(start..).for_each(|(weight, at)| value.set_bit(weight, bits.bit(at)));
    value
}

pub(super) fn read(segment: Segment, bits: &Bits, start: i64, size: i64) -> Evaluated {
    if start < 0 || size < 0 || start as u64 + size as u64 > bits.len {
        return Err(Fault::Undefined);
    }
    let (start, size) = (start as u64, size as u64);
    let value = || unsigned(bits, start, size, segment.endian);
    match segment.ty {
        SegmentType::Integer => {
            let value = value();
            let is_negative = segment.signed && size > 0 && value.bit(size - 1);
            Ok(Term::integer(if is_negative { value - (BigInt::from(1) << size) } else { value }))
        }
        SegmentType::Float => {
            let float = match size {
                0 | 16 => return Err(Fault::Unknown),
                32 => value().to_u32().map(|it| f32::from_bits(it).into()),
                64 => value().to_u64().map(f64::from_bits),
                _ => None,
            };
            float.and_then(Term::float).ok_or(Fault::Quiet)
        }
        _ => {
            let mut part = Bits::default();
            (start..start + size).for_each(|at| part.push_bit(bits.bit(at)));
            Ok(Term::Bits(Arc::new(part)))
        }
    }
}

/// The size in bits of a code unit, and the units of `character`.
fn code_units(segment: Segment, character: char) -> (u64, Vec<u32>) {
    match segment.ty {
        SegmentType::Utf8 => (8, character.to_string().bytes().map(u32::from).collect()),
        SegmentType::Utf16 => (16, character.to_string().encode_utf16().map(u32::from).collect()),
        _ => (32, vec![character.into()]),
    }
}

pub(super) fn utf_size(segment: Segment, character: char) -> i64 {
    let (size, units) = code_units(segment, character);
    size as i64 * units.len() as i64
}

pub(super) fn read_utf(segment: Segment, bits: &Bits, start: i64) -> Evaluated {
    let start = u64::try_from(start).ok().filter(|&it| it <= bits.len).ok_or(Fault::Undefined)?;
    let (size, _) = code_units(segment, 'a');
    let mut units = (0..((bits.len - start) / size).min(4))
        .filter_map(|at| unsigned(bits, start + at * size, size, segment.endian).to_u32());
    let character = match segment.ty {
        SegmentType::Utf8 => {
            let bytes: Vec<u8> = units.map(|it| it as u8).collect();
            bytes.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next())
        }
        SegmentType::Utf16 => {
            char::decode_utf16(units.map(|it| it as u16)).next().and_then(Result::ok)
        }
        _ => units.next().and_then(char::from_u32),
    };
    character.map(|it| Term::Int(u32::from(it).into())).ok_or(Fault::Quiet)
}

pub(super) fn build(segments: &[Segment], args: &[Term]) -> Evaluated {
    let (mut bits, mut args) = (Bits::default(), args.iter());
    for segment in segments {
        let value = args.next().ok_or(Fault::Undefined)?;
        let size = match segment.sized.then(|| args.next()).flatten() {
            None => None,
            Some(&Term::Int(size)) if size >= 0 => {
                Some((size as u64).saturating_mul(segment.unit.into()))
            }
            Some(Term::Big(_)) => return Err(Fault::Unknown),
            Some(_) => return Err(error("badarg")),
        };
        if size > Some(SIZE_LIMIT) {
            return Err(Fault::Unknown);
        }
        layout(*segment, size).append(value, &mut bits).ok_or_else(|| error("badarg"))?;
    }
    Ok(Term::Bits(Arc::new(bits)))
}

/// `segment` as the evaluator of constants takes it, with its size in `bits` if it has one.
pub fn layout(segment: Segment, bits: Option<u64>) -> eval::Segment {
    let ty = match segment.ty {
        SegmentType::Integer => eval::SegmentType::Integer,
        SegmentType::Float => eval::SegmentType::Float,
        SegmentType::Bits => eval::SegmentType::Bits,
        SegmentType::Utf8 => eval::SegmentType::Utf8,
        SegmentType::Utf16 => eval::SegmentType::Utf16,
        SegmentType::Utf32 => eval::SegmentType::Utf32,
    };
    eval::Segment { ty, is_little: segment.endian != Endian::Big, unit: segment.unit.into(), bits }
}
