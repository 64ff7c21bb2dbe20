//! A thin layer over inkwell, in which terms and addresses are all machine words.
//!
//! inkwell's builder fails only when it has no position or the types disagree. Either is a bug
//! here, so this layer panics and spares its users a `?` on every instruction.

mod control;
mod memory;
mod symbols;

use std::cell::Cell;

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::types::IntType;
use inkwell::values::{
    BasicMetadataValueEnum, BasicValueEnum, CallSiteValue, InstructionOpcode, IntValue,
};

pub(crate) use self::control::Odds;
pub(crate) use self::memory::Variable;
use crate::Options;
use crate::huge::Lengths;

/// A machine word, or a narrower integer where that is said.
pub(crate) type Int<'ctx> = IntValue<'ctx>;
pub(crate) type Label<'ctx> = BasicBlock<'ctx>;

/// A module under construction, and the position in it.
pub(crate) struct Llvm<'ctx> {
    pub(crate) context: &'ctx Context,
    pub(crate) module: Module<'ctx>,
    pub(crate) builder: Builder<'ctx>,
    pub(crate) options: Options,
    pub(crate) word: IntType<'ctx>,
    /// Whether the code being emitted rarely runs.
    pub(crate) is_cold: Cell<bool>,
    pub(crate) lengths: Cell<Lengths<'ctx>>,
}

#[track_caller]
pub(crate) fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the emitter is positioned and well typed")
}

macro_rules! binary_operators {
    ($($name:ident => $build:ident,)*) => {$(
        pub(crate) fn $name(&self, a: Int<'ctx>, b: impl Operand<'ctx>) -> Int<'ctx> {
            built(self.builder.$build(a, b.like(a), ""))
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident => $predicate:ident,)*) => {$(
        pub(crate) fn $name(&self, a: Int<'ctx>, b: impl Operand<'ctx>) -> Int<'ctx> {
            built(self.builder.build_int_compare(IntPredicate::$predicate, a, b.like(a), ""))
        }
    )*};
}

/// A value, or a number that takes the type of the other operand.
pub(crate) trait Operand<'ctx>: Copy {
    fn like(self, other: Int<'ctx>) -> Int<'ctx>;
}

impl<'ctx> Operand<'ctx> for Int<'ctx> {
    fn like(self, _: Int<'ctx>) -> Int<'ctx> {
        self
    }
}

macro_rules! number_operands {
    ($($number:ty),*) => {$(
        impl<'ctx> Operand<'ctx> for $number {
            fn like(self, other: Int<'ctx>) -> Int<'ctx> {
                constant(other.get_type(), self as u64)
            }
        }
    )*};
}

number_operands!(i32, u32, i64, u64);

fn constant(ty: IntType<'_>, value: u64) -> Int<'_> {
    ty.const_int(value & u64::MAX >> (64 - ty.get_bit_width()), false)
}

impl<'ctx> Llvm<'ctx> {
    pub(crate) fn new(context: &'ctx Context, name: &str, options: Options) -> Llvm<'ctx> {
        let word = match options.target.word().bits() {
            32 => context.i32_type(),
            _ => context.i64_type(),
        };
        let (module, builder) = (context.create_module(name), context.create_builder());
        let (is_cold, lengths) = Default::default();
        Llvm { context, module, builder, options, word, is_cold, lengths }
    }

    pub(crate) fn word_bytes(&self) -> u32 {
        self.word_bits() / 8
    }

    pub(crate) fn word_bits(&self) -> u32 {
        self.word.get_bit_width()
    }

    /// The size of `words` in bytes.
    pub(crate) fn bytes(&self, words: u32) -> i64 {
        i64::from(words) * i64::from(self.word_bytes())
    }

    pub(crate) fn int(&self, value: impl Operand<'ctx>) -> Int<'ctx> {
        value.like(self.word.const_zero())
    }

    binary_operators! {
        add => build_int_add,
        sub => build_int_sub,
        mul => build_int_mul,
        div => build_int_signed_div,
        rem => build_int_signed_rem,
        and => build_and,
        or => build_or,
        xor => build_xor,
        shl => build_left_shift,
    }

    comparisons! {
        eq => EQ,
        ne => NE,
        less => SLT,
        below => ULT,
    }

    /// A shift right that keeps the sign.
    pub(crate) fn sar(&self, a: Int<'ctx>, b: impl Operand<'ctx>) -> Int<'ctx> {
        built(self.builder.build_right_shift(a, b.like(a), true, ""))
    }

    /// A shift right that brings in zeros.
    pub(crate) fn shr(&self, a: Int<'ctx>, b: impl Operand<'ctx>) -> Int<'ctx> {
        built(self.builder.build_right_shift(a, b.like(a), false, ""))
    }

    /// Whether `word & mask == bits`.
    pub(crate) fn has_bits(&self, word: Int<'ctx>, mask: u64, bits: u64) -> Int<'ctx> {
        self.eq(self.and(word, mask), bits)
    }

    /// The operands of `value`, if it is the sum of another and a constant.
    pub(crate) fn as_sum(&self, value: Int<'ctx>) -> Option<(Int<'ctx>, i64)> {
        let sum = value.as_instruction().filter(|it| it.get_opcode() == InstructionOpcode::Add)?;
        let operand = |at| Some(sum.get_operand(at)?.value()?.into_int_value());
        Some((operand(0)?, operand(1)?.get_sign_extended_constant()?))
    }

    pub(crate) fn select(&self, test: Int<'ctx>, then: Int<'ctx>, other: Int<'ctx>) -> Int<'ctx> {
        built(self.builder.build_select(test, then, other, "")).into_int_value()
    }

    /// Truncates an integer, or extends it with zeros.
    pub(crate) fn resize(&self, value: Int<'ctx>, ty: IntType<'ctx>) -> Int<'ctx> {
        built(self.builder.build_int_cast_sign_flag(value, ty, false, ""))
    }

    pub(crate) fn intrinsic(
        &self,
        name: &str,
        args: &[BasicValueEnum<'ctx>],
    ) -> BasicValueEnum<'ctx> {
        self.call_intrinsic(name, args).try_as_basic_value().unwrap_basic()
    }

    fn call_intrinsic(&self, name: &str, args: &[BasicValueEnum<'ctx>]) -> CallSiteValue<'ctx> {
        let function = Intrinsic::find(name)
            .and_then(|it| it.get_declaration(&self.module, &[args[0].get_type()]))
            .expect("LLVM has this intrinsic");
        let args: Vec<BasicMetadataValueEnum<'_>> = args.iter().map(|&arg| arg.into()).collect();
        built(self.builder.build_call(function, &args, ""))
    }

    /// The result of `llvm.sadd.with.overflow` or its kin, and whether it overflowed.
    pub(crate) fn checked(&self, name: &str, a: Int<'ctx>, b: Int<'ctx>) -> (Int<'ctx>, Int<'ctx>) {
        let pair = self.intrinsic(name, &[a.into(), b.into()]).into_struct_value();
        let part = |at| built(self.builder.build_extract_value(pair, at, "")).into_int_value();
        (part(0), part(1))
    }
}
