//! Loads, stores and variables.

use inkwell::AddressSpace;
use inkwell::llvm_sys::LLVMOpcode;
use inkwell::llvm_sys::core::{LLVMGetConstOpcode, LLVMGetOperand, LLVMIsAConstantExpr};
use inkwell::types::{BasicType, BasicTypeEnum, IntType};
use inkwell::values::{AsValueRef, BasicValue, BasicValueEnum, PointerValue};

use super::{Int, Llvm, built};

/// A mutable local, which LLVM turns into SSA form.
#[derive(Clone, Copy)]
pub(crate) struct Variable<'ctx>(PointerValue<'ctx>, BasicTypeEnum<'ctx>);

impl<'ctx> Llvm<'ctx> {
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
        self.step();
        self.past(self.pointer(address), offset)
    }

    /// The pointer that is a number of bytes past another.
    pub(crate) fn past(&self, pointer: PointerValue<'ctx>, offset: i64) -> PointerValue<'ctx> {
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

    /// Asks for what is at `address` to be in the cache soon. Any word will do for that.
    pub(crate) fn prefetch(&self, address: Int<'ctx>) {
        // For reading, into every level, as data.
        let [read, levels, data] = [0, 3, 1].map(|it| self.context.i32_type().const_int(it, false));
        let args = [self.pointer(address).into(), read.into(), levels.into(), data.into()];
        self.call_intrinsic("llvm.prefetch", &args);
    }

    /// A load that is not merged with others into a wider one, or into a call of `memcpy`.
    pub(crate) fn load_alone(
        &self,
        ty: IntType<'ctx>,
        address: Int<'ctx>,
        align: u32,
    ) -> Int<'ctx> {
        let value = self.load_as(ty, address, 0, align).into_int_value();
        value.as_instruction().and_then(|it| it.set_volatile(true).ok()).expect("it is a load");
        value
    }

    pub(crate) fn store(&self, address: Int<'ctx>, offset: i64, value: impl BasicValue<'ctx>) {
        self.store_as(address, offset, value, self.word_bytes());
    }

    /// Stores at a place that is aligned to `align` bytes.
    pub(crate) fn store_as(
        &self,
        address: Int<'ctx>,
        offset: i64,
        value: impl BasicValue<'ctx>,
        align: u32,
    ) {
        let store = built(self.builder.build_store(self.place(address, offset), value));
        store.set_alignment(align).expect("a power of two");
    }

    /// A store that stays although no code reads it.
    pub(crate) fn store_volatile(&self, place: PointerValue<'ctx>, value: Int<'ctx>) {
        built(self.builder.build_store(place, value)).set_volatile(true).expect("it is a store");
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
}
