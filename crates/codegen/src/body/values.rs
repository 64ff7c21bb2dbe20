//! What stands for each value of the IR.

use erlcast_abi::helpers::Helper;
use erlcast_ir::{Body, Repr, ValueId};
use erlcast_term::{Term, etf};
use inkwell::AtomicOrdering;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValue, BasicValueEnum, FloatValue};

use super::Emitter;
use crate::data;
use crate::llvm::{Int, Llvm, Odds};

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    pub(super) fn define(&self, value: ValueId, definition: impl BasicValue<'ctx>) {
        match self.variables.get(value) {
            Some(&variable) => self.llvm.set(variable, definition),
            None => drop(self.values.borrow_mut().insert(value, definition.as_basic_value_enum())),
        }
    }

    pub(super) fn value(&self, id: ValueId) -> BasicValueEnum<'ctx> {
        let llvm = self.llvm;
        match (self.body.values[id].repr, self.body.constant(id)) {
            (Repr::Int, Some(Term::Int(number))) => llvm.int(*number).into(),
            (Repr::Float, Some(Term::Float(it))) => {
                llvm.context.f64_type().const_float(it.0).into()
            }
            (_, Some(term)) if data::is_static(term) => self.shared.literal(term).into(),
            (_, Some(term)) => self.lazy_literal(term),
            (_, None) => match self.variables.get(id) {
                Some(&variable) => llvm.read(variable),
                None => self.values.borrow()[id],
            },
        }
    }

    pub(super) fn int(&self, id: ValueId) -> Int<'ctx> {
        self.value(id).into_int_value()
    }

    pub(super) fn ints(&self, ids: &[ValueId]) -> Vec<Int<'ctx>> {
        ids.iter().map(|&id| self.int(id)).collect()
    }

    pub(super) fn float(&self, id: ValueId) -> FloatValue<'ctx> {
        self.value(id).into_float_value()
    }

    /// A literal that the runtime builds on first use.
    fn lazy_literal(&self, term: &'a Term) -> BasicValueEnum<'ctx> {
        let llvm = self.llvm;
        let arguments = self.shared.lazy_literal(term, || {
            let (cell, bytes) = (llvm.constant(llvm.int(0)), etf::encode(term));
            cell.set_constant(false);
            [llvm.address(cell, 0), llvm.constant_bytes(&bytes), llvm.int(bytes.len() as u64)]
        });
        let built = |missing| {
            let word = llvm.load(arguments[0], 0);
            let load = word.as_instruction().expect("a load is an instruction");
            load.set_atomic_ordering(AtomicOrdering::Acquire).expect("a load can be atomic");
            llvm.require(llvm.ne(word, 0), Odds::Likely, missing);
            word
        };
        llvm.either(built, || llvm.call_c(Helper::Literal.symbol(), &arguments))
    }
}

pub(super) fn type_of<'ctx>(llvm: &Llvm<'ctx>, body: &Body, value: ValueId) -> BasicTypeEnum<'ctx> {
    match body.values[value].repr {
        Repr::Term | Repr::Int => llvm.word.into(),
        Repr::Float => llvm.context.f64_type().into(),
    }
}
