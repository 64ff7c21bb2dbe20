//! Arithmetic. Small integers take an inline path, and all else is the runtime's.

use erlcast_abi::code::Raise;
use erlcast_abi::helpers::Helper;
use erlcast_abi::natives;
use erlcast_abi::term::{Kind, PRIMARY_MASK, SMALL_SHIFT};
use erlcast_ir::{Arith, FloatOp, IntOp, ValueId};
use inkwell::FloatPredicate;
use inkwell::values::{BasicValueEnum, FloatValue};

use super::{Emitter, Fail};
use crate::llvm::{Int, Label, Odds, built};

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn arith(&self, op: Arith, ids: &[ValueId], fail: &Fail<'ctx>) -> Int<'ctx> {
        let (llvm, args, (name, arity)) = (self.llvm, self.ints(ids), op.function());
        let native = natives::find("erlang", name, arity).expect("every operator is a native");
        let general = || self.fallible(&native.symbol(), &args, fail);
        let mut constants = ids.iter().filter_map(|&id| self.body.constant(id));
        if op == Arith::Divide || constants.any(|constant| llvm.small(constant).is_none()) {
            return general();
        }
        let (a, b) = (args[0], args[args.len() - 1]);
        llvm.either(|slow| self.small_arith(op, a, b, slow), general).into_int_value()
    }

    /// Works on the tagged words, whose tag is 0. A unary operator has its operand twice.
    fn small_arith(&self, op: Arith, a: Int<'ctx>, b: Int<'ctx>, slow: Label<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let require = |test| llvm.require(test, Odds::Likely, slow);
        let checked = |name, a, b| {
            let (result, overflowed) = llvm.checked(name, a, b);
            llvm.divert(overflowed, Odds::Unlikely, slow);
            result
        };
        let shift = || {
            require(llvm.below(b, (llvm.word_bits() - SMALL_SHIFT) << SMALL_SHIFT));
            self.untag(b)
        };
        require(self.are_small(a, b));
        match op {
            Arith::Add => checked("llvm.sadd.with.overflow", a, b),
            Arith::Sub => checked("llvm.ssub.with.overflow", a, b),
            Arith::Negate => checked("llvm.ssub.with.overflow", llvm.int(0), a),
            Arith::Mul if b.is_const() => checked("llvm.smul.with.overflow", a, self.untag(b)),
            Arith::Mul => checked("llvm.smul.with.overflow", self.untag(a), b),
            // A negative divisor is rare, and -1 can overflow.
            Arith::Div => {
                require(llvm.less(llvm.int(0), b));
                self.tag(llvm.div(a, b))
            }
            Arith::Rem => {
                require(llvm.ne(b, 0));
                llvm.and(llvm.rem(a, b), !PRIMARY_MASK)
            }
            Arith::Band => llvm.and(a, b),
            Arith::Bor => llvm.or(a, b),
            Arith::Bxor => llvm.xor(a, b),
            Arith::Bnot => llvm.xor(a, !PRIMARY_MASK),
            Arith::Plus => a,
            Arith::Bsl => {
                let shift = shift();
                let result = llvm.shl(a, shift);
                require(llvm.eq(llvm.sar(result, shift), a));
                result
            }
            Arith::Bsr => llvm.and(llvm.sar(a, shift()), !PRIMARY_MASK),
            Arith::Divide => unreachable!("`/` gives no integer"),
        }
    }

    /// The flags on these two let LLVM cancel one against the other.
    pub(super) fn tag(&self, raw: Int<'ctx>) -> Int<'ctx> {
        let term = self.llvm.shl(raw, SMALL_SHIFT);
        term.as_instruction().map(|shift| shift.set_no_signed_wrap_flag(true));
        term
    }

    pub(super) fn untag(&self, term: Int<'ctx>) -> Int<'ctx> {
        let raw = self.llvm.sar(term, SMALL_SHIFT);
        raw.as_instruction().map(|shift| shift.set_exact_flag(true));
        raw
    }

    pub(super) fn box_int(&self, raw: Int<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        let small = |slow| {
            let (term, overflowed) =
                llvm.checked("llvm.smul.with.overflow", raw, llvm.int(1 << SMALL_SHIFT));
            llvm.divert(overflowed, Odds::Unlikely, slow);
            term
        };
        llvm.either(small, || self.runtime(Helper::BoxInt.symbol(), &[raw])).into_int_value()
    }

    pub(super) fn int_op(&self, op: IntOp, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        let llvm = self.llvm;
        match op {
            IntOp::Add => llvm.add(a, b),
            IntOp::Sub => llvm.sub(a, b),
            IntOp::Mul => llvm.mul(a, b),
            IntOp::Div => llvm.div(a, b),
            IntOp::Rem => llvm.rem(a, b),
            IntOp::And => llvm.and(a, b),
            IntOp::Or => llvm.or(a, b),
            IntOp::Xor => llvm.xor(a, b),
            IntOp::Shl => llvm.shl(a, b),
            IntOp::Shr => llvm.sar(a, b),
        }
    }

    pub(super) fn number_to_float(
        &self,
        term: Int<'ctx>,
        fail: &Fail<'ctx>,
    ) -> BasicValueEnum<'ctx> {
        let (llvm, ty) = (self.llvm, self.llvm.context.f64_type());
        let float = |other| {
            self.require_kind(term, Kind::Float, Odds::Even, other);
            self.float_of(term)
        };
        let small = |other| {
            llvm.require(self.is_small(term), Odds::Likely, other);
            built(llvm.builder.build_signed_int_to_float(self.untag(term), ty, ""))
        };
        let general = || {
            let signature = llvm.signature(1, ty);
            let helper = llvm.function(Helper::ToFloat.symbol(), signature).as_global_value();
            let value = llvm.call(signature, llvm.address(helper, 0), &[term]).try_as_basic_value();
            self.finite(value.unwrap_basic().into_float_value(), fail)
        };
        llvm.either(float, || llvm.either(small, general).into_float_value())
    }

    pub(super) fn float_op(
        &self,
        op: FloatOp,
        args: &[ValueId],
        fail: &Fail<'ctx>,
    ) -> FloatValue<'ctx> {
        let (builder, a) = (&self.llvm.builder, self.float(args[0]));
        let result = match op {
            FloatOp::Negate => return built(builder.build_float_neg(a, "")),
            FloatOp::Add => builder.build_float_add(a, self.float(args[1]), ""),
            FloatOp::Sub => builder.build_float_sub(a, self.float(args[1]), ""),
            FloatOp::Mul => builder.build_float_mul(a, self.float(args[1]), ""),
            FloatOp::Div => builder.build_float_div(a, self.float(args[1]), ""),
        };
        self.finite(built(result), fail)
    }

    /// Goes on if `value` is finite, which is when `value - value` is a number.
    pub(super) fn finite(&self, value: FloatValue<'ctx>, fail: &Fail<'ctx>) -> FloatValue<'ctx> {
        let builder = &self.llvm.builder;
        let zero = built(builder.build_float_sub(value, value, ""));
        let is_finite = built(builder.build_float_compare(FloatPredicate::ORD, zero, zero, ""));
        self.llvm.require(is_finite, Odds::Likely, self.failure(fail, Raise::Badarith));
        value
    }
}
