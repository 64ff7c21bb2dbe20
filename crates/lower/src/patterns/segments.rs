//! Checks for the segments of a bitstring pattern.
//!
//! Nothing is split off while a bitstring is matched: each field is read at a raw position, and
//! only a variable that a chosen clause uses becomes a bitstring of its own.

use erlcast_abi::bits::{Endian, Segment, SegmentType};
use erlcast_ir::{IntOp, Op};
use erlcast_syntax::ast::{self, Expr, ExprId};
use erlcast_term::{Atom, Term};
use rustc_hash::FxHashMap;

use super::{ArmBuilder, Check};
use crate::bits::{self, Size, WHOLE};
use crate::paths::PathId;

/// A place in a bitstring: a number of bits after a raw position, or after the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub(crate) base: Option<PathId>,
    pub(crate) offset: u64,
}

/// How much of a bitstring its segments must match.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Whole,
    /// A beginning.
    Prefix,
    /// A beginning, and only by the sizes: what a relaxed generator skips.
    Skip,
}

impl<'a> ArmBuilder<'_, 'a> {
    /// The raw number of bits from the base of `cursor` to the end.
    pub(crate) fn remaining(&mut self, bits: PathId, cursor: Cursor) -> PathId {
        let size = self.paths.op(Op::BitSize, [bits]);
        cursor.base.map_or(size, |base| self.paths.op(Op::Int(IntOp::Sub), [size, base]))
    }

    /// The raw position of `cursor`.
    pub(crate) fn position(&mut self, cursor: Cursor) -> PathId {
        let offset = self.raw(cursor.offset);
        match cursor.base {
            None => offset,
            Some(base) if cursor.offset == 0 => base,
            Some(base) => self.paths.op(Op::Int(IntOp::Add), [base, offset]),
        }
    }

    /// The bitstring from `cursor` on.
    pub(crate) fn rest(&mut self, bits: PathId, cursor: Cursor) -> PathId {
        if cursor.base.is_none() && cursor.offset == 0 {
            return bits;
        }
        let (size, position) = (self.paths.op(Op::BitSize, [bits]), self.position(cursor));
        let size = self.paths.op(Op::Int(IntOp::Sub), [size, position]);
        self.paths.op(Op::BitsRead(WHOLE), [bits, position, size])
    }

    /// Requires that the pattern of a generator matches at `cursor`, and gives the place after it.
    pub(crate) fn bits_prefix(
        &mut self,
        pattern: ExprId,
        bits: PathId,
        cursor: Cursor,
        extent: Extent,
    ) -> Cursor {
        let Expr::Bits(segments) = self.lowerer.node(pattern) else {
            self.never();
            return cursor;
        };
        self.segments(segments, bits, cursor, extent)
    }

    /// Requires that segments match at `cursor`, and gives the place after them.
    pub(crate) fn segments(
        &mut self,
        segments: &'a [ast::Segment],
        bits: PathId,
        cursor: Cursor,
        extent: Extent,
    ) -> Cursor {
        let start = self.arm.checks.len();
        let mut scan = Scan { bits, cursor, run: Vec::new(), fixed: 0, grain: 0 };
        let mut earlier = FxHashMap::default();
        let source = self.lowerer.source;
        let mut segments = segments.iter().peekable();
        while let Some(segment) = segments.next() {
            if extent != Extent::Skip && bits::is_text(source, segment) {
                let mut text = vec![segment.clone()];
                text.extend(
                    std::iter::from_fn(|| segments.next_if(|it| bits::is_text(source, it)))
                        .cloned(),
                );
                if let Some(Term::Bits(text)) = bits::constant(source, &text) {
                    self.text(&mut scan, &text.bytes);
                }
                continue;
            }
            let (mut description, size) = bits::describe(source, segment);
            let node = self.lowerer.node(segment.value);
            if let (SegmentType::Bits, Size::Implied) = (description.ty, size) {
                self.end_run(&mut scan, false);
                self.require_unit(&scan, description.unit.into(), start);
                let rest = self.rest(bits, scan.cursor);
                self.pattern(segment.value, rest);
                return Cursor { base: Some(self.paths.op(Op::BitSize, [bits])), offset: 0 };
            }
            if extent == Extent::Skip && description.ty == SegmentType::Float {
                description.ty = SegmentType::Integer;
            }
            let constants = match (node, source.constant(segment.value)) {
                (Expr::String(_), Some(string)) => string.as_list(),
                (_, constant) => constant.map(std::slice::from_ref),
            };
            let Some(constants) = constants else {
                let value = self.field(&mut scan, description, size, &earlier);
                if extent != Extent::Skip {
                    self.pattern(segment.value, value);
                }
                if let Expr::Var(name) = node {
                    earlier.insert(name, value);
                }
                continue;
            };
            for constant in constants {
                let value = self.field(&mut scan, description, size, &earlier);
                // `<<1/float>>` matches the float 1.0.
                let float = constant.to_float().and_then(Term::float);
                let float = float.filter(|_| description.ty == SegmentType::Float);
                if extent != Extent::Skip {
                    self.literal(value, float.as_ref().unwrap_or(constant));
                }
            }
        }
        self.end_run(&mut scan, extent == Extent::Whole);
        if extent == Extent::Whole {
            let remaining = self.remaining(bits, scan.cursor);
            self.check(remaining, Check::Exactly(scan.cursor.offset));
        }
        scan.cursor
    }

    /// Requires constant bytes. The first two, which mostly tell clauses apart, are read alone,
    /// and the others in the largest pieces that are small integers for any word.
    fn text(&mut self, scan: &mut Scan, mut bytes: &[u8]) {
        let integer = Segment { ty: SegmentType::Integer, sized: true, ..WHOLE };
        let mut done = 0;
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at(if done >= 2 && bytes.len() >= 3 { 3 } else { 1 });
            let size = Size::Fixed(piece.len() as u64 * 8);
            let read = self.field(scan, integer, size, &FxHashMap::default());
            let value = piece.iter().fold(0, |value, &byte| value << 8 | i64::from(byte));
            self.literal(read, &Term::Int(value));
            (bytes, done) = (rest, done + piece.len());
        }
    }

    /// Requires room for one field, and gives its value.
    fn field(
        &mut self,
        scan: &mut Scan,
        segment: Segment,
        size: Size,
        earlier: &FxHashMap<&Atom, PathId>,
    ) -> PathId {
        let position = self.position(scan.cursor);
        let unit = u64::from(segment.unit);
        let mut read = Segment { unit: 1, sized: segment.sized, ..segment };
        let size = match size {
            Size::Fixed(size) => {
                scan.cursor.offset += size * unit;
                scan.fixed += size * unit;
                self.require_room(scan);
                if size * unit <= 8 {
                    read.endian = Endian::Big;
                }
                self.raw(size * unit)
            }
            Size::Computed(size) => {
                let size = self.operand(size, earlier);
                let size = self.defined(Op::SegmentBits(segment.unit), [size]);
                self.advance(scan, position, size, unit);
                self.require_room(scan);
                size
            }
            Size::Implied => {
                let character = self.defined(Op::BitsReadUtf(read), [scan.bits, position]);
                let size = self.paths.op(Op::UtfBits(read), [character]);
                self.advance(scan, position, size, 8);
                return character;
            }
        };
        match segment.ty {
            SegmentType::Float => self.defined(Op::BitsRead(read), [scan.bits, position, size]),
            _ => self.paths.op(Op::BitsRead(read), [scan.bits, position, size]),
        }
    }

    /// Moves past a field whose size is some multiple of `unit`.
    fn advance(&mut self, scan: &mut Scan, position: PathId, size: PathId, unit: u64) {
        self.end_run(scan, false);
        let base = self.paths.op(Op::Int(IntOp::Add), [position, size]);
        scan.cursor = Cursor { base: Some(base), offset: 0 };
        scan.grain = greatest_common_divisor(scan.grain, unit);
    }

    fn require_room(&mut self, scan: &mut Scan) {
        let (remaining, next) = (self.remaining(scan.bits, scan.cursor), scan.cursor.offset);
        scan.run.push(self.arm.checks.len());
        self.check(remaining, Check::AtLeast { next, total: next, exact: false });
    }

    /// Tells the checks of a run of fields how much all of them need.
    fn end_run(&mut self, scan: &mut Scan, is_last: bool) {
        for index in scan.run.drain(..) {
            if let Check::AtLeast { total, exact, .. } = &mut self.arm.checks[index].1 {
                (*total, *exact) = (scan.cursor.offset, is_last);
            }
        }
    }

    /// Requires that the rest is a multiple of `unit`. If the size of the whole bitstring tells,
    /// the check goes before the others, from `start` on, so that clauses make it once.
    fn require_unit(&mut self, scan: &Scan, unit: u64, start: usize) {
        if unit == 1 {
            return;
        }
        if scan.grain.is_multiple_of(unit) {
            let size = self.paths.op(Op::BitSize, [scan.bits]);
            let check = Check::Remainder { unit, remainder: scan.fixed % unit };
            self.arm.checks.insert(start, (size, check));
        } else {
            let remaining = self.remaining(scan.bits, scan.cursor);
            self.check(remaining, Check::Remainder { unit, remainder: scan.cursor.offset % unit });
        }
    }
}

/// The state of a walk over the segments of a pattern.
struct Scan {
    bits: PathId,
    cursor: Cursor,
    /// The checks for room since the cursor got its base, as indices.
    run: Vec<usize>,
    /// The fields so far take `fixed` bits and some multiple of `grain`.
    fixed: u64,
    grain: u64,
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
