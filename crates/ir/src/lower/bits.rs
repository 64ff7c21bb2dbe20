//! Segments, and building bitstrings from them.

use std::sync::Arc;

use erlcast_abi::bits::{Endian, Segment, SegmentType};
use erlcast_syntax::ast::{self, Expr, ExprId};
use erlcast_term::{BigInt, Bits, Term};

use super::source::Source;
use super::{Lowerer, Place, fold};
use crate::{Op, ValueId, Values};

/// The most bits of an integer segment that is folded, so that `<<0:100000000>>` is not.
const FOLDED_SIZE_LIMIT: u64 = 2048;

/// A whole bitstring, as `/bitstring` says.
pub(super) const WHOLE: Segment =
    Segment { ty: SegmentType::Bits, endian: Endian::Big, signed: false, sized: false, unit: 1 };

/// The size of a segment, in its units.
#[derive(Clone, Copy)]
pub(super) enum Size {
    /// A character has its own, and a bitstring is taken whole.
    Implied,
    Fixed(u64),
    Computed(ExprId),
}

/// What the specifiers and the size of a segment say, with the defaults filled in.
pub(super) fn describe(source: Source, segment: &ast::Segment) -> (Segment, Size) {
    let mut it = Segment { ty: SegmentType::Integer, ..WHOLE };
    let mut unit = None;
    for specifier in &segment.specifiers {
        match specifier.name.as_str() {
            "float" => it.ty = SegmentType::Float,
            "binary" | "bytes" => (it.ty, it.unit) = (SegmentType::Bits, 8),
            "bitstring" | "bits" => it.ty = SegmentType::Bits,
            "utf8" => it.ty = SegmentType::Utf8,
            "utf16" => it.ty = SegmentType::Utf16,
            "utf32" => it.ty = SegmentType::Utf32,
            "signed" => it.signed = true,
            "little" => it.endian = Endian::Little,
            "native" => it.endian = Endian::Native,
            "unit" => unit = specifier.value,
            _ => {}
        }
    }
    it.unit = unit.map_or(it.unit, |unit| unit.clamp(1, 256) as u16);
    let size = match (it.ty, segment.size) {
        (SegmentType::Integer, None) => Size::Fixed(8),
        (SegmentType::Float, None) => Size::Fixed(64),
        (SegmentType::Integer | SegmentType::Float | SegmentType::Bits, Some(id)) => {
            // The bound keeps sums of sizes small for any word.
            let fixed = source.constant(id).and_then(Term::as_int);
            let fixed = fixed.filter(|size| (0..(1 << 24) / i64::from(it.unit)).contains(size));
            fixed.map_or(Size::Computed(id), |size| Size::Fixed(size as u64))
        }
        _ => Size::Implied,
    };
    it.sized = !matches!(size, Size::Implied);
    (it, size)
}

/// Whether a segment is constant text, which as a pattern matches just the bits that it builds.
pub(super) fn is_text(source: Source, segment: &ast::Segment) -> bool {
    let is_byte = |term: &Term| term.as_int().is_some_and(|it| (0..=255).contains(&it));
    let Some(values) = constant_values(source, segment) else { return false };
    match describe(source, segment) {
        (Segment { ty: SegmentType::Integer, signed: false, unit: 1, .. }, Size::Fixed(8)) => {
            values.iter().all(is_byte)
        }
        (Segment { ty: SegmentType::Utf8 | SegmentType::Utf16 | SegmentType::Utf32, .. }, _) => {
            values.iter().all(|term| term.as_char().is_some())
        }
        _ => false,
    }
}

/// The constant of a segment, or the characters of its string.
fn constant_values<'a>(source: Source<'a>, segment: &ast::Segment) -> Option<&'a [Term]> {
    let constant = source.constant(segment.value)?;
    match source.nodes[segment.value] {
        Expr::String(_) => constant.as_list(),
        _ => Some(std::slice::from_ref(constant)),
    }
}

/// The bitstring that `segments` always build.
pub(super) fn constant(source: Source, segments: &[ast::Segment]) -> Option<Term> {
    let mut bits = Bits::default();
    for segment in segments {
        let (description, size) = describe(source, segment);
        let size = match size {
            Size::Implied => None,
            Size::Fixed(size) => Some(size * u64::from(description.unit)),
            Size::Computed(_) => return None,
        };
        for value in constant_values(source, segment)? {
            push(&mut bits, value, description, size)?;
        }
    }
    Some(Term::Bits(Arc::new(bits)))
}

fn push(bits: &mut Bits, value: &Term, segment: Segment, size: Option<u64>) -> Option<()> {
    let endian = segment.endian;
    match segment.ty {
        SegmentType::Integer => {
            let size = size.filter(|size| *size <= FOLDED_SIZE_LIMIT)?;
            match (value, size) {
                (Term::Int(value), 8) => bits.push_bytes(&[*value as u8]),
                _ => push_integer(bits, &value.to_bigint()?, size, endian),
            }
        }
        SegmentType::Float => {
            let value = fold::to_float(value)?;
            let image = match size? {
                64 => value.to_bits(),
                32 if (value as f32).is_finite() => (value as f32).to_bits().into(),
                _ => return None,
            };
            push_integer(bits, &image.into(), size?, endian);
        }
        SegmentType::Bits => {
            let Term::Bits(part) = value else { return None };
            let whole = Some(part.len).filter(|len| len.is_multiple_of(segment.unit.into()));
            let size = size.or(whole).filter(|size| *size <= part.len)?;
            bits.push_bytes(&part.bytes[..(size / 8) as usize]);
            (size / 8 * 8..size).for_each(|index| bits.push_bit(part.bit(index)));
        }
        SegmentType::Utf8 => bits.push_bytes(value.as_char()?.encode_utf8(&mut [0; 4]).as_bytes()),
        SegmentType::Utf16 => {
            for unit in value.as_char()?.encode_utf16(&mut [0; 2]) {
                push_integer(bits, &(*unit).into(), 16, endian);
            }
        }
        SegmentType::Utf32 => push_integer(bits, &u32::from(value.as_char()?).into(), 32, endian),
    }
    Some(())
}

fn push_integer(bits: &mut Bits, value: &BigInt, size: u64, endian: Endian) {
    // Little-endian order is by bytes, and a last part of a byte holds the highest bits.
    let step = if endian == Endian::Big { size.max(1) } else { 8 };
    for low in (0..size).step_by(step as usize) {
        (low..size.min(low + step)).rev().for_each(|index| bits.push_bit(value.bit(index)));
    }
}

impl Lowerer<'_> {
    /// Builds `<<Start/bitstring, Segments>>`, or without `start` just `<<Segments>>`.
    pub(super) fn build_bits(
        &mut self,
        start: Option<ValueId>,
        segments: &[ast::Segment],
        place: Option<Place>,
    ) -> ValueId {
        let source = self.source;
        let computed = segments.iter().flat_map(|segment| match describe(source, segment).1 {
            Size::Computed(size) => [Some(segment.value), Some(size)],
            _ => [Some(segment.value), None],
        });
        let mut values = self.operands(computed.flatten()).into_iter();
        let mut next = || values.next().expect("each operand has a value");

        let mut descriptions = Vec::from_iter(start.map(|_| WHOLE));
        let mut args = Values::from_iter(start);
        for segment in segments {
            let (description, size) = describe(source, segment);
            let value = next();
            let size = match size {
                Size::Implied => None,
                Size::Fixed(size) => Some(self.code.constant(Term::Int(size as i64))),
                Size::Computed(_) => Some(next()),
            };
            let Expr::String(text) = self.node(segment.value) else {
                descriptions.push(description);
                args.extend([value].into_iter().chain(size));
                continue;
            };
            if let Some(Term::Bits(bits)) = constant(source, std::slice::from_ref(segment)) {
                // With a size, the runtime does not take a first segment for an accumulator.
                descriptions.push(Segment { sized: true, ..WHOLE });
                let size = Term::Int(bits.len as i64);
                args.extend([Term::Bits(bits), size].map(|term| self.code.constant(term)));
            } else if text.is_empty() {
                // It adds nothing, but its size must be one.
                let zero = self.code.constant(Term::Int(0));
                let check = Segment { ty: SegmentType::Integer, sized: true, ..WHOLE };
                self.emit(Op::BitsBuild([check].into()), &[zero, size.unwrap_or(zero)], place);
            } else {
                for c in text.chars() {
                    let c = self.code.constant(Term::Int(u32::from(c).into()));
                    descriptions.push(description);
                    args.extend([c].into_iter().chain(size));
                }
            }
        }
        self.emit(Op::BitsBuild(descriptions.into()), &args, place)
    }
}
