//! Functions and data. All are hidden, which tells LLVM that they are in the same executable.

use erlcast_abi::natives::Native;
use inkwell::GlobalVisibility;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::LLVMSetPrologueData;
use inkwell::module::Linkage;
use inkwell::types::{BasicType, FunctionType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, BasicValue, CallSiteValue, FunctionValue, GlobalValue,
};

use super::{Int, Llvm, built};

/// LLVM's number for unwind tables that hold at every instruction.
const UNWIND_ANYWHERE: u64 = 2;

impl<'ctx> Llvm<'ctx> {
    /// Declares a function, unless the module has it.
    pub(crate) fn function(&self, name: &str, ty: FunctionType<'ctx>) -> FunctionValue<'ctx> {
        self.module.get_function(name).unwrap_or_else(|| {
            let function = self.module.add_function(name, ty, None);
            function.as_global_value().set_visibility(GlobalVisibility::Hidden);
            let add = |name, value| {
                let kind = Attribute::get_named_enum_kind_id(name);
                let attribute = self.context.create_enum_attribute(kind, value);
                function.add_attribute(AttributeLoc::Function, attribute);
            };
            add("nounwind", 0);
            if self.options.debug {
                add("uwtable", UNWIND_ANYWHERE);
            }
            function
        })
    }

    /// The address of a native's C function.
    pub(crate) fn code_of_native(&self, native: &Native) -> Int<'ctx> {
        let count = if native.is_leaf() { 1 + usize::from(native.arity) } else { 1 };
        let function = self.function(&native.symbol(), self.signature(count, self.word));
        self.address(function.as_global_value(), 0)
    }

    /// Puts machine code before the first instruction of `function`.
    pub(crate) fn start_with(&self, function: FunctionValue<'ctx>, code: &[u8]) {
        let code = self.context.const_string(code, false);
        // SAFETY: one is a function, and the other a constant.
        unsafe { LLVMSetPrologueData(function.as_value_ref(), code.as_value_ref()) }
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

    /// The address of some constant text, ended by a zero.
    pub(crate) fn c_string(&self, text: &str) -> Int<'ctx> {
        self.constant_bytes(&[text.as_bytes(), &[0]].concat())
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
