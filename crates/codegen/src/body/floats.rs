//! Raw floats.
//!
//! An operation raises unless its result is finite. But a sum or product of what is not finite is
//! not finite either, so a run of operations needs one test, of the results that nothing has taken
//! further. Only if that fails are they tested one by one, to raise at the first that went wrong.
//!
//! ```text
//! %2 = float_mul(%0, %0) @0        %2 = fmul %0, %0
//! %3 = float_add(%2, %1) @1        %3 = fadd %2, %1
//!                                  unless finite(%3): raise at finite(%2) ? @1 : @0
//! ```

use erlcast_abi::code::Raise;
use erlcast_abi::helpers::Helper;
use erlcast_abi::term::Kind;
use erlcast_ir::{FloatOp, Inst, Op, SiteId, ValueId};
use inkwell::FloatPredicate;
use inkwell::values::{BasicValueEnum, FloatValue};

use super::{Emitter, Fail};
use crate::llvm::{Int, Odds, built};

/// The most results that wait for their test. Each keeps a register until then.
const LONGEST_RUN: usize = 8;

/// A result that may not be finite.
pub(super) struct Untested<'ctx> {
    value: FloatValue<'ctx>,
    site: Option<SiteId>,
    /// Whether a later result is finite only if this one is.
    is_covered: bool,
}

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn float_op(
        &self,
        op: FloatOp,
        args: &[ValueId],
        fail: &Fail<'ctx>,
    ) -> FloatValue<'ctx> {
        let builder = &self.llvm.builder;
        let (a, b) = (self.float(args[0]), self.float(args[args.len() - 1]));
        let value = match op {
            FloatOp::Negate => return built(builder.build_float_neg(a, "")),
            FloatOp::Add => built(builder.build_float_add(a, b, "")),
            FloatOp::Sub => built(builder.build_float_sub(a, b, "")),
            FloatOp::Mul => built(builder.build_float_mul(a, b, "")),
            FloatOp::Div => built(builder.build_float_div(a, b, "")),
            FloatOp::Sqrt => self.llvm.intrinsic("llvm.sqrt", &[a.into()]).into_float_value(),
        };
        let &Fail::Raise { site, handler: None } = fail else { return self.finite(value, fail) };
        let mut run = self.untested.borrow_mut();
        for earlier in run.iter_mut() {
            // `1.0 / infinity` is finite.
            earlier.is_covered |= earlier.value == a || (earlier.value == b && op != FloatOp::Div);
        }
        run.push(Untested { value, site, is_covered: false });
        value
    }

    /// Tests the results so far, unless `next` can run as well with one that is not finite.
    pub(super) fn test_floats_before(&self, next: &Inst) {
        let can_wait = match &next.op {
            Op::Float(_) => self.untested.borrow().len() < LONGEST_RUN,
            // It tests them itself, on the way on which it can fail.
            Op::ToFloat => true,
            op => !op.can_fail() && !op.has_effect(),
        };
        if !can_wait {
            self.test_floats();
        }
    }

    /// Goes on if all the results so far are finite.
    pub(super) fn test_floats(&self) {
        self.require_finite_run();
        self.untested.borrow_mut().clear();
    }

    fn require_finite_run(&self) {
        let (llvm, run) = (self.llvm, self.untested.borrow());
        let Some((last, earlier)) = run.split_last() else { return };
        let raise_at = |site| self.failure(&Fail::leave(site), Raise::Badarith);
        let find_first = llvm.aside(|| {
            let suspects =
                earlier.iter().rposition(|it| it.site != last.site).map_or(0, |at| at + 1);
            for result in &earlier[..suspects] {
                llvm.require(self.are_finite([result.value]), Odds::Even, raise_at(result.site));
            }
            llvm.jump(raise_at(last.site));
        });
        let ends = run.iter().filter(|it| !it.is_covered).map(|it| it.value);
        llvm.require(self.are_finite(ends), Odds::Likely, find_first);
    }

    /// Goes on if `value` is finite.
    pub(super) fn finite(&self, value: FloatValue<'ctx>, fail: &Fail<'ctx>) -> FloatValue<'ctx> {
        let other = self.failure(fail, Raise::Badarith);
        self.llvm.require(self.are_finite([value]), Odds::Likely, other);
        value
    }

    /// `X - X` is 0 for a finite `X`, and otherwise no number. Nor is any product with that.
    fn are_finite(&self, values: impl IntoIterator<Item = FloatValue<'ctx>>) -> Int<'ctx> {
        let (builder, mut values) = (&self.llvm.builder, values.into_iter());
        let first = values.next().expect("the last result is never covered");
        let zero = values.fold(built(builder.build_float_sub(first, first, "")), |zero, value| {
            built(builder.build_float_mul(zero, value, ""))
        });
        built(builder.build_float_compare(FloatPredicate::ORD, zero, zero, ""))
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
            self.require_finite_run();
            let signature = llvm.signature(1, ty);
            let helper = llvm.function(Helper::ToFloat.symbol(), signature).as_global_value();
            let value = llvm.call(signature, llvm.address(helper, 0), &[term]).try_as_basic_value();
            self.finite(value.unwrap_basic().into_float_value(), fail)
        };
        llvm.either(float, || llvm.either(small, general).into_float_value())
    }
}
