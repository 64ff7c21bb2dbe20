//! Segments, and building bitstrings from them.

use std::sync::Arc;

use erlcast_abi::bits::{Endian, Segment, SegmentType};
use erlcast_ir::evaluate::layout;
use erlcast_ir::{Op, ValueId, Values};
use erlcast_syntax::ast::{self, Expr, ExprId};
use erlcast_term::{Bits, Term};

use super::data::WIDE;
use super::source::Source;
use super::{Lowerer, Place};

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
        if description.ty == SegmentType::Integer && size > Some(FOLDED_SIZE_LIMIT) {
            return None;
        }
        for value in constant_values(source, segment)? {
            layout(description, size).append(value, &mut bits)?;
        }
    }
    Some(Term::Bits(Arc::new(bits)))
}

/// A segment with its value and, if it is sized, its size.
type Part = (Segment, ValueId, Option<ValueId>);

impl Lowerer<'_> {
    /// Builds `<<Start/bitstring, Segments>>`, or without `start` just `<<Segments>>`.
    pub(super) fn build_bits(
        &mut self,
        start: Option<ValueId>,
        segments: &[ast::Segment],
        place: Option<Place>,
    ) -> ValueId {
        let source = self.source;
        // An error names its segment by number, so constants are joined only where there are many.
        let is_joined = |it: &ast::Segment| {
            segments.len() > WIDE && constant(source, std::slice::from_ref(it)).is_some()
        };
        let runs: Vec<_> = segments.chunk_by(|a, b| is_joined(a) && is_joined(b)).collect();
        let computed = runs.iter().flat_map(|run| match describe(source, &run[0]).1 {
            Size::Computed(size) => [Some(run[0].value), Some(size)],
            _ => [Some(run[0].value), None],
        });
        let mut values = self.operands(computed.flatten()).into_iter();
        let mut next = || values.next().expect("each operand has a value");

        let mut parts = Vec::from_iter(start.map(|start| (WHOLE, start, None)));
        for run in runs {
            let (description, size) = describe(source, &run[0]);
            let value = next();
            let size = match size {
                Size::Implied => None,
                Size::Fixed(size) => Some(self.code.constant(Term::Int(size as i64))),
                Size::Computed(_) => Some(next()),
            };
            let text = match self.node(run[0].value) {
                Expr::String(text) => text,
                _ if run.len() > 1 => "",
                _ => {
                    parts.push((description, value, size));
                    continue;
                }
            };
            if let Some(Term::Bits(bits)) = constant(source, run) {
                // With a size, the runtime does not take a first segment for an accumulator.
                let size = Term::Int(bits.len as i64);
                let [bits, size] = [Term::Bits(bits), size].map(|term| self.code.constant(term));
                parts.push((Segment { sized: true, ..WHOLE }, bits, Some(size)));
            } else if text.is_empty() {
                // It adds nothing, but its size must be one.
                let zero = self.code.constant(Term::Int(0));
                let check = Segment { ty: SegmentType::Integer, sized: true, ..WHOLE };
                self.emit_parts([(check, zero, size.or(Some(zero)))].iter(), place);
            } else {
                let characters = text.chars().map(|c| Term::Int(u32::from(c).into()));
                parts.extend(characters.map(|c| (description, self.code.constant(c), size)));
            }
        }
        let (first, rest) = parts.split_at(parts.len().min(WIDE));
        rest.chunks(WIDE).fold(self.emit_parts(first.iter(), place), |built, parts| {
            self.emit_parts([(WHOLE, built, None)].iter().chain(parts), place)
        })
    }

    fn emit_parts<'p>(
        &mut self,
        parts: impl Iterator<Item = &'p Part> + Clone,
        place: Option<Place>,
    ) -> ValueId {
        let args: Values = parts.clone().flat_map(|it| [it.1].into_iter().chain(it.2)).collect();
        self.emit(Op::BitsBuild(parts.map(|it| it.0).collect()), &args, place)
    }
}
