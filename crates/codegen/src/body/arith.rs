//! Integer arithmetic. Small integers take an inline path, and all else is the runtime's.

use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{PRIMARY_MASK, SMALL_SHIFT};
use erlcast_ir::{Arith, Inst, IntOp, Op};

use super::{Emitter, Fail};
use crate::llvm::{Int, Label, Odds};
use crate::operators;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn arith(&self, op: Arith, inst: &Inst, fail: &Fail<'ctx>) -> Int<'ctx> {
        let (llvm, args) = (self.llvm, self.ints(&inst.args));
        let general = || self.general_arith(op, &args, fail);
        if self.inline_operator(inst).is_none() {
            return general();
        }
        let small = |slow| {
            llvm.require(self.are_small(args[0], args[args.len() - 1]), Odds::Likely, slow);
            self.small_arith(op, &args, slow)
        };
        llvm.either(small, general).into_int_value()
    }

    /// The operator of `inst`, if it has one that can take and give small integers.
    pub(super) fn inline_operator(&self, inst: &Inst) -> Option<Arith> {
        let Op::Arith(op) = inst.op else { return None };
        let mut constants = inst.args.iter().filter_map(|&id| self.body.constant(id));
        (op != Arith::Divide && constants.all(|it| self.llvm.small(it).is_some())).then_some(op)
    }

    pub(super) fn general_arith(
        &self,
        op: Arith,
        args: &[Int<'ctx>],
        fail: &Fail<'ctx>,
    ) -> Int<'ctx> {
        let Some(function) = self.llvm.operator(op) else {
            return self.fallible(&operators::native(op).symbol(), args, fail);
        };
        self.found(self.with_process(args, |args| self.llvm.call_preserving(function, args)), fail)
    }

    /// Works on the tagged words of small integers, whose tag is 0.
    pub(super) fn small_arith(
        &self,
        op: Arith,
        args: &[Int<'ctx>],
        slow: Label<'ctx>,
    ) -> Int<'ctx> {
        let (llvm, a, b) = (self.llvm, args[0], args[args.len() - 1]);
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
}
