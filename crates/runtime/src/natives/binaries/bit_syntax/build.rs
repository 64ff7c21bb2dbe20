//! Building a bitstring: one pass checks and measures the segments, and a second writes them.

use erlcast_abi::bits::{Endian, INLINE_LIMIT, Segment, SegmentType};

use super::half;
use crate::heap::integer::Integer;
use crate::heap::term::{BitWriter, Bits, Kind, Term};
use crate::natives::binaries::bitstrings::{BIT_LIMIT, BYTES_PER_REDUCTION};
use crate::vm::native::{Error, Outcome};
use crate::vm::process::{Process, Top};

/// A segment with its operands.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) segment: Segment,
    pub(super) value: Term<'a>,
    pub(super) size: Option<Term<'a>>,
}

/// What is wrong with a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    Size,
    TooLarge,
    Type,
    Unit,
    Short,
    FloatSize,
    NoFloat,
}

#[inline(always)]
pub(super) fn build<'a>(
    p: &'a Process,
    fields: impl Iterator<Item = Field<'a>> + Clone,
) -> Outcome<'a> {
    let mut total = 0;
    for field in fields.clone() {
        match field.measure() {
            Ok(size) if size <= BIT_LIMIT - total => total += size,
            _ => return Err(fail(p, &fields.collect::<Vec<_>>())),
        }
    }
    let mut rest = fields.clone();
    // A short result is cheaper to copy than to give a buffer with room to spare.
    let base =
        rest.next().and_then(Field::whole_bits).filter(|_| total > INLINE_LIMIT as usize * 8);
    let added = total - base.map_or(0, Bits::len);
    p.spend(added / 8 / BYTES_PER_REDUCTION);
    let write = |bytes: &mut [u8], at: usize| {
        let mut out = BitWriter::new(bytes, at);
        for field in if base.is_some() { rest } else { fields } {
            field.write(&mut out);
        }
    };
    Ok(match base {
        Some(base) if added == 0 => p.sub_bits(base),
        Some(base) => p.append(base, added, write),
        None => p.bits_with(total, |bytes| write(bytes, 0)),
    })
}

impl<'a> Field<'a> {
    /// Its value, if it is a bitstring that has no size.
    #[inline]
    fn whole_bits(self) -> Option<Bits<'a>> {
        self.value.as_bits().filter(|_| self.size.is_none())
    }

    #[inline]
    fn character(self) -> Result<char, Fault> {
        self.value.as_int().and_then(char::from_u32).ok_or(Fault::Type)
    }

    /// Its size in bits, or 0 if it gives none.
    #[inline]
    fn stated_size(self) -> Result<usize, Fault> {
        let Some(size) = self.size else { return Ok(0) };
        match size.as_small() {
            Some(size @ 0..) => (size as usize)
                .checked_mul(self.segment.unit.into())
                .filter(|&size| size <= BIT_LIMIT)
                .ok_or(Fault::TooLarge),
            _ if size.kind() == Some(Kind::BigPositive) => Err(Fault::TooLarge),
            _ => Err(Fault::Size),
        }
    }

    /// The number of bits that it writes.
    #[inline(always)]
    fn measure(self) -> Result<usize, Fault> {
        let size = self.stated_size()?;
        match self.segment.ty {
            SegmentType::Integer if self.value.is_integer() => Ok(size),
            SegmentType::Integer => Err(Fault::Type),
            SegmentType::Bits => {
                let len = self.value.as_bits().ok_or(Fault::Type)?.len();
                match (self.size, self.segment.unit) {
                    (Some(_), _) => (size <= len).then_some(size).ok_or(Fault::Short),
                    (None, 1 | 8) if len.is_multiple_of(8) => Ok(len),
                    (None, unit) => {
                        len.is_multiple_of(unit.into()).then_some(len).ok_or(Fault::Unit)
                    }
                }
            }
            SegmentType::Float if !matches!(size, 16 | 32 | 64) => Err(Fault::FloatSize),
            SegmentType::Float => {
                let value = self.value.to_float().ok_or(Fault::Type)?;
                value.is_finite().then_some(size).ok_or(Fault::NoFloat)
            }
            SegmentType::Utf8 => Ok(self.character()?.len_utf8() * 8),
            SegmentType::Utf16 => Ok(self.character()?.len_utf16() * 16),
            SegmentType::Utf32 => self.character().map(|_| 32),
        }
    }

    /// It must have been measured.
    #[inline(always)]
    fn write(self, out: &mut BitWriter<'_>) {
        let Field { segment: Segment { ty, endian, unit, .. }, value, size } = self;
        let size = size.and_then(Term::as_small).map(|size| size as usize * usize::from(unit));
        match (ty, size, value.as_small()) {
            (SegmentType::Integer, Some(size @ ..=64), Some(value)) => {
                put(out, value as u64, size, endian);
            }
            (SegmentType::Bits, ..) => {
                if let Some(bits) = value.as_bits() {
                    out.put_bits(size.map_or(bits, |size| bits.slice(0, size)));
                }
            }
            (SegmentType::Utf8, _, Some(ascii @ ..0x80)) => out.put(ascii as u64, 8),
            _ => self.write_other(out, size.unwrap_or(0)),
        }
    }

    fn write_other(self, out: &mut BitWriter<'_>, size: usize) {
        let endian = self.segment.endian;
        let character = || self.character().unwrap_or_default();
        match self.segment.ty {
            SegmentType::Float => {
                let value = self.value.to_float().unwrap_or_default();
                let raw = match size {
                    16 => half::encode(value).into(),
                    32 => (value as f32).to_bits().into(),
                    _ => value.to_bits(),
                };
                put(out, raw, size, endian);
            }
            SegmentType::Utf8 => {
                let mut bytes = [0; 4];
                let size = character().encode_utf8(&mut bytes).len() * 8;
                out.put((u32::from_be_bytes(bytes) >> (32 - size)).into(), size);
            }
            SegmentType::Utf16 => {
                for &mut unit in character().encode_utf16(&mut [0; 2]) {
                    put(out, unit.into(), 16, endian);
                }
            }
            SegmentType::Utf32 => put(out, character().into(), 32, endian),
            SegmentType::Integer | SegmentType::Bits => {
                if let Some(integer) = self.value.as_integer() {
                    put_long(out, integer, size, endian);
                }
            }
        }
    }
}

#[inline(always)]
fn put(out: &mut BitWriter<'_>, value: u64, size: usize, endian: Endian) {
    if endian == Endian::Big { out.put(value, size) } else { out.put_little(value, size) }
}

fn put_long(out: &mut BitWriter<'_>, integer: Integer<'_>, size: usize, endian: Endian) {
    const BITS: usize = usize::BITS as usize;
    let (word, words) = (integer.twos_complement(), size.div_ceil(BITS));
    for step in 0..words {
        let at = if endian == Endian::Big { words - 1 - step } else { step };
        put(out, word(at) as u64, (size - at * BITS).min(BITS), endian);
    }
}

/// Raises the error for the segment that OTP would blame.
#[cold]
fn fail<'a>(p: &'a Process, fields: &[Field<'a>]) -> Error<'a> {
    // OTP checks the stated sizes first, then what else the total needs, and the rest as it writes.
    let stage = |&(at, fault): &(usize, Fault)| match (fault, fields[at].segment.ty) {
        (Fault::Size | Fault::TooLarge, _) => 0,
        (_, SegmentType::Utf8 | SegmentType::Utf32) => 1,
        (Fault::Type, SegmentType::Bits) if fields[at].size.is_none() => 1,
        (Fault::Unit, _) if at == 0 => 1,
        _ => 2,
    };
    let faults = fields.iter().enumerate().filter_map(|(at, it)| Some((at, it.measure().err()?)));
    let Some((at, fault)) = faults.min_by_key(stage) else { return Error::SystemLimit };
    let field = fields[at];
    let (problem, culprit) = match fault {
        Fault::Size | Fault::TooLarge => (atom!(size), field.size.unwrap_or(field.value)),
        Fault::Type => (atom!("type"), field.value),
        Fault::Unit => (atom!(unit), field.value),
        Fault::Short => (atom!(short), field.value),
        Fault::FloatSize => (atom!(invalid), p.int(field.stated_size().unwrap_or(0))),
        Fault::NoFloat => (atom!(no_float), field.value),
    };
    let ty = match field.segment.ty {
        SegmentType::Integer => atom!(integer),
        SegmentType::Float => atom!(float),
        SegmentType::Bits => atom!(binary),
        SegmentType::Utf8 => atom!(utf8),
        SegmentType::Utf16 => atom!(utf16),
        SegmentType::Utf32 => atom!(utf32),
    };
    let keys = p.tuple(&[atom!(cause), atom!(function), atom!(module)]);
    let cause = p.tuple(&[p.int(at + 1), ty, problem, culprit]);
    let info = [keys, cause, atom!(format_bs_fail), atom!(erl_erts_errors)];
    let top = Top::Detailed { arguments: None, info: Some(p.object(Kind::FlatMap, &info)) };
    let reason = if fault == Fault::TooLarge { atom!(system_limit) } else { atom!(badarg) };
    p.fail(atom!(error), reason, top)
}
