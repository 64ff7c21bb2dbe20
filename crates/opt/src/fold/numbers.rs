//! The rules for numbers: arithmetic becomes raw where types and ranges allow.

use erlcast_abi::natives::Native;
use erlcast_ir::{Arith, Comparison, FloatOp, IntOp, Op, Repr, Test, ValueId, Values};
use smallvec::smallvec;

use super::Folder;
use crate::types::{Range, kind};

/// How deep an expression under a mask may be.
const MASKED_DEPTH: u32 = 5;

impl Folder<'_> {
    pub(super) fn fold_number(&mut self, op: &Op, args: &[ValueId]) -> Option<ValueId> {
        let &first = args.first()?;
        let (ty, made_by) = (self.ty(first), self.definitions.get(first));
        match (op, made_by) {
            (Op::Arith(op), _) => {
                self.float_arith(*op, args).or_else(|| self.integer_arith(*op, args))
            }
            (Op::Int(op), _) => self.raw_arith(*op, first, args[1]),
            (Op::Untag, Some((Op::Tag | Op::BoxInt, &[raw]))) => {
                self.flow.narrow(raw, ty);
                Some(raw)
            }
            (Op::UnboxFloat | Op::ToFloat, Some((Op::BoxFloat, &[inner])))
            | (Op::Tag, Some((Op::Untag, &[inner])))
            | (Op::BoxFloat, Some((Op::UnboxFloat, &[inner]))) => {
                self.flow.narrow(inner, ty);
                Some(inner)
            }
            (Op::BoxInt, _) if ty.is_small(self.word) => Some(self.emit(Op::Tag, args)),
            (Op::ToFloat, _) if ty.is(kind::FLOAT) => Some(self.emit(Op::UnboxFloat, args)),
            (Op::ToFloat, _) if ty.is_small(self.word) => {
                let raw = self.emit(Op::Untag, args);
                Some(self.emit(Op::IntToFloat, &[raw]))
            }
            (Op::Native(Native { module: "erlang", name, arity: 1, .. }), _) => match *name {
                "float" if ty.is(kind::FLOAT) || ty.is_small(self.word) => {
                    let raw = self.emit(Op::ToFloat, args);
                    Some(self.emit(Op::BoxFloat, &[raw]))
                }
                "trunc" | "round" | "floor" | "ceil" => ty.is(kind::INTEGER).then_some(first),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether an operation that can fail does not on these operands.
    pub(super) fn is_harmless(&self, op: &Op, args: &[ValueId]) -> bool {
        match op {
            // Each step adds at most a word to its operands, so that none meets the system limit.
            Op::Arith(op) => {
                let ranges = [args[0], args[args.len() - 1]].map(|it| self.ty(it).range);
                let is_modest = |&it: &ValueId| {
                    self.ty(it).is(kind::INTEGER)
                        && (self.ty(it).range.is_bounded() || self.harmless.contains(&it))
                };
                args.iter().all(is_modest)
                    && match op {
                        Arith::Divide => false,
                        Arith::Div | Arith::Rem => !ranges[1].has_zero(),
                        Arith::Mul => ranges.iter().any(|it| it.is_bounded()),
                        Arith::Bsl | Arith::Bsr => Range::new(0, 64).contains(ranges[1]),
                        _ => true,
                    }
            }
            Op::Native(Native { module: "erlang", name, .. }) => match (*name, args) {
                ("self", []) | ("==" | "/=" | "=:=" | "=/=" | "<" | "=<" | ">" | ">=", _) => true,
                ("map_size", &[map]) | ("is_map_key", &[_, map]) => self.ty(map).is(kind::MAP),
                _ => false,
            },
            _ => false,
        }
    }

    fn float_arith(&mut self, op: Arith, args: &[ValueId]) -> Option<ValueId> {
        let op = match op {
            Arith::Divide => FloatOp::Div,
            _ if !args.iter().any(|&it| self.ty(it).is(kind::FLOAT)) => return None,
            Arith::Add => FloatOp::Add,
            Arith::Sub => FloatOp::Sub,
            Arith::Mul => FloatOp::Mul,
            Arith::Negate => FloatOp::Negate,
            _ => return None,
        };
        let raw: Values = args.iter().map(|&it| self.emit(Op::ToFloat, &[it])).collect();
        let result = self.emit(Op::Float(op), &raw);
        Some(self.emit(Op::BoxFloat, &[result]))
    }

    fn integer_arith(&mut self, op: Arith, args: &[ValueId]) -> Option<ValueId> {
        let is_small = |it: &ValueId| self.ty(*it).is_small(self.word);
        if !self.flow.result(&Op::Arith(op), args).is_small(self.word) {
            return None;
        }
        let is_exact = args.iter().all(is_small);
        // A small result is the same in wrapping arithmetic, however large the steps to it are.
        if !(is_exact || op == Arith::Band) || !self.can_wrap(op, args, MASKED_DEPTH) {
            return None;
        }
        let raw = self.wrapped(op, args);
        Some(self.emit(Op::Tag, &[raw]))
    }

    /// Whether raw arithmetic on small integers gives the low word of the result of `op`.
    fn can_wrap(&self, op: Arith, args: &[ValueId], depth: u32) -> bool {
        let is_small = |it: &ValueId| self.ty(*it).is_small(self.word);
        let has_low_word = |it: &ValueId| match self.definitions.get(*it) {
            _ if is_small(it) || self.as_int(*it).is_some() => true,
            Some((Op::Arith(op), args)) => depth > 0 && self.can_wrap(*op, args, depth - 1),
            _ => false,
        };
        let second = self.ty(args[args.len() - 1]);
        let is_distance = second.is(kind::INTEGER)
            && Range::new(0, (self.word.bits() - 1).into()).contains(second.range);
        match op {
            Arith::Divide | Arith::Plus => false,
            Arith::Div | Arith::Rem => args.iter().all(is_small) && !second.range.has_zero(),
            Arith::Bsr => is_distance && is_small(&args[0]),
            Arith::Bsl => is_distance && has_low_word(&args[0]),
            _ => args.iter().all(has_low_word),
        }
    }

    fn wrapped(&mut self, op: Arith, args: &[ValueId]) -> ValueId {
        let raw: Values = args.iter().map(|&it| self.low_word(it)).collect();
        let (op, raw) = match op {
            Arith::Add => (IntOp::Add, raw),
            Arith::Sub => (IntOp::Sub, raw),
            Arith::Mul => (IntOp::Mul, raw),
            Arith::Div => (IntOp::Div, raw),
            Arith::Rem => (IntOp::Rem, raw),
            Arith::Band => (IntOp::And, raw),
            Arith::Bor => (IntOp::Or, raw),
            Arith::Bxor => (IntOp::Xor, raw),
            Arith::Bsl => (IntOp::Shl, raw),
            Arith::Bsr => (IntOp::Shr, raw),
            Arith::Negate => (IntOp::Sub, smallvec![self.int(0), raw[0]]),
            Arith::Bnot => (IntOp::Xor, smallvec![raw[0], self.int(-1)]),
            Arith::Divide | Arith::Plus => unreachable!("`can_wrap` refuses {op:?}"),
        };
        self.emit(Op::Int(op), &raw)
    }

    fn low_word(&mut self, value: ValueId) -> ValueId {
        let spare = 64 - self.word.bits();
        match (self.as_int(value), self.definition(value)) {
            (Some(known), _) => self.int(known << spare >> spare),
            (_, Some((Op::Arith(op), args))) if !self.ty(value).is_small(self.word) => {
                self.wrapped(op, &args)
            }
            _ => self.emit(Op::Untag, &[value]),
        }
    }

    /// Brings sums into one form, so that equal positions in a bitstring are one value.
    fn raw_arith(&mut self, op: IntOp, a: ValueId, b: ValueId) -> Option<ValueId> {
        match (op, self.as_int(a), self.as_int(b)) {
            (
                IntOp::Add | IntOp::Sub | IntOp::Or | IntOp::Xor | IntOp::Shl | IntOp::Shr,
                _,
                Some(0),
            )
            | (IntOp::Mul | IntOp::Div, _, Some(1)) => return Some(a),
            (IntOp::Add, Some(_), None) => return Some(self.emit(Op::Int(op), &[b, a])),
            _ => {}
        }
        let (Op::Int(inner), &[x, y]) = self.definitions.get(a)? else { return None };
        let is_size = matches!(self.definitions.get(x), Some((Op::BitSize, _)));
        let are_known = self.as_int(y).is_some() && self.as_int(b).is_some();
        match (*inner, op) {
            (IntOp::Add, IntOp::Add) if are_known => {}
            (IntOp::Sub, IntOp::Sub) if is_size => {}
            _ => return None,
        }
        let sum = self.emit(Op::Int(IntOp::Add), &[y, b]);
        Some(self.emit(Op::Int(op), &[x, sum]))
    }

    /// A comparison of raw values that does for one of terms.
    pub(super) fn test_raw(&mut self, test: Test, args: &[ValueId]) -> Option<(Test, Values)> {
        let Test::Compare(comparison) = test else { return None };
        let any_made_by =
            |op: Op| args.iter().any(|&it| self.definitions.get(it).is_some_and(|it| *it.0 == op));
        // Every integer of this size is a float too.
        let is_exact_float = |&it: &ValueId| {
            let ty = self.ty(it);
            ty.is(kind::FLOAT)
                || ty.is_small(self.word) && Range::of_bits(53, true).contains(ty.range)
        };
        let has_float = args.iter().any(|&it| self.ty(it).is(kind::FLOAT));
        let op = if self.body.values[args[0]].repr != Repr::Term {
            return None;
        } else if any_made_by(Op::Tag) && args.iter().all(|&it| self.ty(it).is_small(self.word)) {
            Op::Untag
        } else if has_float && comparison != Comparison::Exact && args.iter().all(is_exact_float) {
            Op::ToFloat
        } else {
            return None;
        };
        Some((test, args.iter().map(|&it| self.emit(op.clone(), &[it])).collect()))
    }
}
