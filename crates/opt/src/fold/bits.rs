//! The rules for bitstrings: what reads the rest of a bitstring reads the whole instead, so that
//! the rest need not be made.

use erlcast_abi::bits::{Endian, Segment, SegmentType};
use erlcast_abi::natives::Native;
use erlcast_ir::{Arith, Comparison, IntOp, Op, Test, TypeTest, ValueId, Values};
use smallvec::smallvec;

use super::{Definitions, Folder};
use crate::types::{Range, kind};

/// The segment that reads a part of a bitstring.
pub(crate) const SLICE: Segment =
    Segment { ty: SegmentType::Bits, endian: Endian::Big, signed: false, sized: false, unit: 1 };

/// The bitstring and the raw position from which `value` is all the rest, if it is made so.
pub(crate) fn as_suffix(definitions: &Definitions, value: ValueId) -> Option<[ValueId; 2]> {
    let (Op::BitsRead(Segment { ty: SegmentType::Bits, .. }), &[whole, start, size]) =
        definitions.get(value)?
    else {
        return None;
    };
    let (Op::Int(IntOp::Sub), &[total, skipped]) = definitions.get(size)? else { return None };
    (skipped == start && definitions.get(total)? == (&Op::BitSize, &[whole][..]))
        .then_some([whole, start])
}

impl Folder<'_> {
    pub(super) fn fold_bits(&mut self, op: &Op, args: &[ValueId]) -> Option<ValueId> {
        let &first = args.first()?;
        match op {
            Op::BitSize => self.slice_size(first),
            Op::BitsRead(segment)
                if segment.ty == SegmentType::Bits
                    && self.definitions.get(args[2]) == Some((&Op::BitSize, &[first])) =>
            {
                Some(first)
            }
            Op::BitsRead(_) | Op::BitsReadUtf(_) => {
                let [whole, start] = as_suffix(&self.definitions, first)?;
                let mut args = Values::from_slice(args);
                (args[0], args[1]) = (whole, self.emit(Op::Int(IntOp::Add), &[start, args[1]]));
                Some(self.emit(op.clone(), &args))
            }
            Op::SegmentBits(unit) => {
                let (ty, unit) = (self.ty(first), i64::from(*unit));
                let product = ty.range.apply(Arith::Mul, Range::new(unit, unit));
                if !ty.is(kind::INTEGER)
                    || product.low < 0
                    || !Range::small(self.word).contains(product)
                {
                    return None;
                }
                let factors = [self.emit(Op::Untag, args), self.int(unit)];
                Some(self.emit(Op::Int(IntOp::Mul), &factors))
            }
            Op::Native(Native {
                module: "erlang",
                name: name @ ("bit_size" | "byte_size"),
                ..
            }) if self.ty(first).is(kind::BITSTRING) => {
                let mut size = self.emit(Op::BitSize, args);
                if *name == "bit_size" {
                    return Some(self.emit(Op::BoxInt, &[size]));
                }
                for (op, operand) in [(IntOp::Add, 7), (IntOp::Shr, 3)] {
                    let operand = self.int(operand);
                    size = self.emit(Op::Int(op), &[size, operand]);
                }
                Some(self.emit(Op::Tag, &[size]))
            }
            _ => None,
        }
    }

    fn slice_size(&self, value: ValueId) -> Option<ValueId> {
        match self.definitions.get(value)? {
            (Op::BitsRead(Segment { ty: SegmentType::Bits, .. }), args) => Some(args[2]),
            _ => None,
        }
    }

    /// A test of a slice's size that does for a test of the slice.
    pub(super) fn test_slice(&mut self, test: Test, args: &[ValueId]) -> Option<(Test, Values)> {
        let size = self.slice_size(args[0]).filter(|_| test == Test::Is(TypeTest::Binary))?;
        let mask = self.int(7);
        let odd = self.emit(Op::Int(IntOp::And), &[size, mask]);
        Some((Test::Compare(Comparison::Exact), smallvec![odd, self.int(0)]))
    }
}
