//! A thin layer over inkwell, in which terms and addresses are all machine words.
//!
//! inkwell's builder fails only when it has no position or the types disagree. Either is a bug
//! here, so this layer panics and spares its users a `?` on every instruction.

use std::cell::Cell;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::LLVMOpcode;
use inkwell::llvm_sys::core::{LLVMGetConstOpcode, LLVMGetOperand, LLVMIsAConstantExpr};
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicType, BasicTypeEnum, FunctionType, IntType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue, FunctionValue,
    GlobalValue, IntValue, PointerValue,
};
use inkwell::{AddressSpace, GlobalVisibility, IntPredicate};

use crate::Options;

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
}

/// A mutable local, which LLVM turns into SSA form.
#[derive(Clone, Copy)]
pub(crate) struct Variable<'ctx>(PointerValue<'ctx>, BasicTypeEnum<'ctx>);

/// Which way a branch mostly goes.
#[derive(Clone, Copy)]
pub(crate) enum Odds {
    Even,
    Likely,
    Unlikely,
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
        Llvm { context, module, builder, options, word, is_cold: Cell::new(false) }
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
        let function = Intrinsic::find(name)
            .and_then(|it| it.get_declaration(&self.module, &[args[0].get_type()]))
            .expect("LLVM has this intrinsic");
        let args: Vec<BasicMetadataValueEnum<'_>> = args.iter().map(|&arg| arg.into()).collect();
        built(self.builder.build_call(function, &args, "")).try_as_basic_value().unwrap_basic()
    }

    /// The result of `llvm.sadd.with.overflow` or its kin, and whether it overflowed.
    pub(crate) fn checked(&self, name: &str, a: Int<'ctx>, b: Int<'ctx>) -> (Int<'ctx>, Int<'ctx>) {
        let pair = self.intrinsic(name, &[a.into(), b.into()]).into_struct_value();
        let part = |at| built(self.builder.build_extract_value(pair, at, "")).into_int_value();
        (part(0), part(1))
    }

    // Memory.

    /// The address of a symbol gives the symbol itself, so that a call is direct even at `-O0`.
    pub(crate) fn pointer(&self, address: Int<'ctx>) -> PointerValue<'ctx> {
        // SAFETY: the value is live, and the operand of a `ptrtoint` is a pointer.
        unsafe {
            let constant = LLVMIsAConstantExpr(address.as_value_ref());
            if !constant.is_null() && LLVMGetConstOpcode(constant) == LLVMOpcode::LLVMPtrToInt {
                return PointerValue::new(LLVMGetOperand(constant, 0));
            }
        }
        let ty = self.context.ptr_type(AddressSpace::default());
        built(self.builder.build_int_to_ptr(address, ty, ""))
    }

    fn place(&self, address: Int<'ctx>, offset: i64) -> PointerValue<'ctx> {
        let pointer = self.pointer(address);
        if offset == 0 {
            return pointer;
        }
        // SAFETY: one index suits a byte, which is what inkwell cannot check.
        built(unsafe {
            self.builder.build_gep(self.context.i8_type(), pointer, &[self.int(offset)], "")
        })
    }

    /// Loads what is aligned to `align` bytes.
    pub(crate) fn load_as(
        &self,
        ty: impl BasicType<'ctx>,
        address: Int<'ctx>,
        offset: i64,
        align: u32,
    ) -> BasicValueEnum<'ctx> {
        let value = built(self.builder.build_load(ty, self.place(address, offset), ""));
        let load = value.as_instruction_value().expect("a load is an instruction");
        load.set_alignment(align).expect("a power of two");
        value
    }

    /// Loads the word at a number of bytes from `address`.
    pub(crate) fn load(&self, address: Int<'ctx>, offset: i64) -> Int<'ctx> {
        self.load_as(self.word, address, offset, self.word_bytes()).into_int_value()
    }

    pub(crate) fn store(&self, address: Int<'ctx>, offset: i64, value: impl BasicValue<'ctx>) {
        let store = built(self.builder.build_store(self.place(address, offset), value));
        store.set_alignment(self.word_bytes()).expect("a power of two");
    }

    /// A new variable. The position must be in the first block of a function.
    pub(crate) fn variable(&self, ty: impl BasicType<'ctx>) -> Variable<'ctx> {
        let ty = ty.as_basic_type_enum();
        Variable(built(self.builder.build_alloca(ty, "")), ty)
    }

    pub(crate) fn read(&self, variable: Variable<'ctx>) -> BasicValueEnum<'ctx> {
        built(self.builder.build_load(variable.1, variable.0, ""))
    }

    pub(crate) fn get(&self, variable: Variable<'ctx>) -> Int<'ctx> {
        self.read(variable).into_int_value()
    }

    pub(crate) fn set(&self, variable: Variable<'ctx>, value: impl BasicValue<'ctx>) {
        built(self.builder.build_store(variable.0, value));
    }

    pub(crate) fn address_of(&self, variable: Variable<'ctx>) -> Int<'ctx> {
        built(self.builder.build_ptr_to_int(variable.0, self.word, ""))
    }

    // Control.

    pub(crate) fn here(&self) -> Label<'ctx> {
        self.builder.get_insert_block().expect("the emitter is positioned")
    }

    /// A new block in the current function.
    pub(crate) fn label(&self) -> Label<'ctx> {
        self.context.append_basic_block(self.here().get_parent().expect("a function"), "")
    }

    pub(crate) fn at(&self, label: Label<'ctx>) {
        self.builder.position_at_end(label);
    }

    /// A new block that `emit` fills, without leaving the current one.
    pub(crate) fn aside(&self, emit: impl FnOnce()) -> Label<'ctx> {
        let (here, label) = (self.here(), self.label());
        self.at(label);
        emit();
        self.at(here);
        label
    }

    pub(crate) fn jump(&self, target: Label<'ctx>) {
        built(self.builder.build_unconditional_branch(target));
    }

    pub(crate) fn branch(
        &self,
        test: Int<'ctx>,
        odds: Odds,
        then: Label<'ctx>,
        other: Label<'ctx>,
    ) {
        let branch = built(self.builder.build_conditional_branch(test, then, other));
        let weights = match odds {
            Odds::Even => return,
            Odds::Likely => [2000, 1],
            Odds::Unlikely => [1, 2000],
        };
        let [then, other] = weights.map(|it| self.context.i32_type().const_int(it, false).into());
        let node = [self.context.metadata_string("branch_weights").into(), then, other];
        let kind = self.context.get_kind_id("prof");
        branch.set_metadata(self.context.metadata_node(&node), kind).expect("a node");
    }

    /// Goes on if `test` holds, and otherwise to `other`.
    pub(crate) fn require(&self, test: Int<'ctx>, odds: Odds, other: Label<'ctx>) {
        let next = self.label();
        self.branch(test, odds, next, other);
        self.at(next);
    }

    /// Goes to `then` if `test` holds, and otherwise on.
    pub(crate) fn divert(&self, test: Int<'ctx>, odds: Odds, then: Label<'ctx>) {
        let next = self.label();
        self.branch(test, odds, then, next);
        self.at(next);
    }

    /// Emits code that rarely runs.
    pub(crate) fn cold<T>(&self, emit: impl FnOnce() -> T) -> T {
        let before = self.is_cold.replace(true);
        let result = emit();
        self.is_cold.set(before);
        result
    }

    /// Runs what `emit` gives in the rare case that `test` holds.
    pub(crate) fn rarely(&self, test: Int<'ctx>, emit: impl FnOnce()) {
        let (rare, next) = (self.label(), self.label());
        self.branch(test, Odds::Unlikely, rare, next);
        self.at(rare);
        self.cold(emit);
        self.jump(next);
        self.at(next);
    }

    /// The result of `fast`, or of `slow` if `fast` goes to the block that it is given.
    pub(crate) fn either<T: BasicValue<'ctx>>(
        &self,
        fast: impl FnOnce(Label<'ctx>) -> T,
        slow: impl FnOnce() -> T,
    ) -> BasicValueEnum<'ctx> {
        let (fallback, join) = (self.label(), self.label());
        let (first, first_end) = (fast(fallback), self.here());
        self.jump(join);
        self.at(fallback);
        let (second, second_end) = (self.cold(slow), self.here());
        self.jump(join);
        self.at(join);
        let phi = built(self.builder.build_phi(first.as_basic_value_enum().get_type(), ""));
        phi.add_incoming(&[(&first, first_end), (&second, second_end)]);
        phi.as_basic_value()
    }

    pub(crate) fn switch(
        &self,
        value: Int<'ctx>,
        cases: &[(i64, Label<'ctx>)],
        other: Label<'ctx>,
    ) {
        let cases: Vec<_> = cases.iter().map(|&(case, label)| (case.like(value), label)).collect();
        built(self.builder.build_switch(value, other, &cases));
    }

    pub(crate) fn unreachable(&self) {
        built(self.builder.build_unreachable());
    }

    // Symbols. All are hidden, which tells LLVM that they are in the same executable.

    /// Declares a function, unless the module has it.
    pub(crate) fn function(&self, name: &str, ty: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        self.module.get_function(name).unwrap_or_else(|| {
            let function = self.module.add_function(name, ty, None);
            function.as_global_value().set_visibility(GlobalVisibility::Hidden);
            let nounwind = Attribute::get_named_enum_kind_id("nounwind");
            function.add_attribute(
                AttributeLoc::Function,
                self.context.create_enum_attribute(nounwind, 0),
            );
            function
        })
    }

    /// The type of a C function of `count` words.
    pub(crate) fn signature(
        &self,
        count: usize,
        result: impl BasicType<'ctx>,
    ) -> FunctionType<'ctx> {
        result.fn_type(&vec![self.word.into(); count], false)
    }

    pub(crate) fn call(
        &self,
        ty: FunctionType<'ctx>,
        code: Int<'ctx>,
        args: &[Int<'ctx>],
    ) -> CallSiteValue<'ctx> {
        let args: Vec<BasicMetadataValueEnum<'_>> = args.iter().map(|&arg| arg.into()).collect();
        built(self.builder.build_indirect_call(ty, self.pointer(code), &args, ""))
    }

    /// Declares constant data, unless the module has it.
    pub(crate) fn global(
        &self,
        name: &str,
        ty: impl BasicType<'ctx>,
        align: u32,
    ) -> GlobalValue<'ctx> {
        self.module.get_global(name).unwrap_or_else(|| {
            let global = self.module.add_global(ty, None, name);
            global.set_visibility(GlobalVisibility::Hidden);
            global.set_constant(true);
            global.set_alignment(align);
            global
        })
    }

    /// Constant data without a name or, as yet, a value.
    pub(crate) fn private(&self, ty: impl BasicType<'ctx>) -> GlobalValue<'ctx> {
        let global = self.module.add_global(ty, None, "");
        global.set_linkage(Linkage::Private);
        global.set_constant(true);
        global.set_alignment(self.word_bytes());
        global
    }

    /// Constant data without a name.
    pub(crate) fn constant(&self, value: impl BasicValue<'ctx>) -> GlobalValue<'ctx> {
        let global = self.private(value.as_basic_value_enum().get_type());
        global.set_initializer(&value);
        global
    }

    /// The address of some constant bytes.
    pub(crate) fn constant_bytes(&self, bytes: &[u8]) -> Int<'ctx> {
        self.address(self.constant(self.context.const_string(bytes, false)), 0)
    }

    /// The constant for a number of bytes past a symbol.
    pub(crate) fn address(&self, global: GlobalValue<'ctx>, offset: u64) -> Int<'ctx> {
        let mut pointer = global.as_pointer_value();
        if offset != 0 {
            // SAFETY: one index suits a byte, which is what inkwell cannot check.
            pointer = unsafe { pointer.const_gep(self.context.i8_type(), &[self.int(offset)]) };
        }
        pointer.const_to_int(self.word)
    }
}
