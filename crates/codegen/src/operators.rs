//! The functions by which generated code adds, subtracts and multiplies what it took for small
//! integers.
//!
//! Code that gives no sign of floats may well meet them, as `lists:sum/1` does. These functions
//! preserve their caller's registers, as a thunk does, but call the runtime only for other operands.

use erlcast_abi::natives::{self, Native};
use erlcast_abi::process::Field;
use erlcast_abi::term::{BOXED, Kind, PRIMARY_MASK, SMALL, SMALL_SHIFT, header};
use erlcast_ir::Arith;
use inkwell::FloatPredicate;
use inkwell::values::{FloatValue, FunctionValue};

use crate::llvm::{Int, Label, Llvm, Odds, built};

const OPERATORS: [(Arith, &str); 3] = [
    (Arith::Add, "erlcast_add"),
    (Arith::Sub, "erlcast_subtract"),
    (Arith::Mul, "erlcast_multiply"),
];

pub(crate) fn native(op: Arith) -> &'static Native {
    let (name, arity) = op.function();
    natives::find("erlang", name, arity).expect("every operator is a native")
}

impl<'ctx> Llvm<'ctx> {
    /// The function that takes the place of the native of `op`, if there is one.
    pub(crate) fn operator(&self, op: Arith) -> Option<FunctionValue<'ctx>> {
        let (_, symbol) = OPERATORS.iter().find(|(known, _)| *known == op)?;
        self.preserving(symbol, 3)
    }

    pub(crate) fn define_operators(&self) {
        for (op, symbol) in OPERATORS {
            if let Some(function) = self.operator(op) {
                self.define_operator(op, symbol, function);
            }
        }
    }

    fn define_operator(&self, op: Arith, symbol: &str, function: FunctionValue<'ctx>) {
        // LLVM 22 would save the registers for a C call on the path without one too.
        let general =
            self.preserving(&format!("{symbol}_in_runtime"), 3).expect("it is in the same mode");
        let args = self.enter::<3>(general);
        self.give(self.call_c(&native(op).symbol(), &args));

        let args @ [process, a, b] = self.enter(function);
        let words = 1 + self.options.target.word().float_words();
        let other = self.aside(|| self.give(self.call_preserving(general, &args)));
        self.divert(self.has_bits(self.or(a, b), PRIMARY_MASK, SMALL), Odds::Even, other);
        let [a, b] = [a, b].map(|term| self.float_operand(term, words, other));
        let result = built(match op {
            Arith::Add => self.builder.build_float_add(a, b, ""),
            Arith::Sub => self.builder.build_float_sub(a, b, ""),
            _ => self.builder.build_float_mul(a, b, ""),
        });
        // `X - X` is no number unless `X` is finite.
        let zero = built(self.builder.build_float_sub(result, result, ""));
        let is_finite = self.builder.build_float_compare(FloatPredicate::ORD, zero, zero, "");
        self.require(built(is_finite), Odds::Likely, other);

        let [top, limit] = [Field::HeapTop, Field::HeapLimit].map(|it| self.bytes(it as u32));
        let start = self.load(process, top);
        let end = self.add(start, self.bytes(words));
        self.divert(self.below(self.load(process, limit), end), Odds::Unlikely, other);
        self.store(process, top, end);
        self.store(start, 0, self.int(header(Kind::Float, (words - 1).into())));
        self.store(start, self.bytes(1), result);
        self.give(self.add(start, BOXED));
    }

    /// The value of a small integer, or of a float of so many words.
    fn float_operand(&self, term: Int<'ctx>, words: u32, other: Label<'ctx>) -> FloatValue<'ctx> {
        let ty = self.context.f64_type();
        let float = |unboxed| {
            self.require(self.has_bits(term, PRIMARY_MASK, BOXED), Odds::Even, unboxed);
            let start = self.load(term, -(BOXED as i64));
            self.require(
                self.eq(start, header(Kind::Float, (words - 1).into())),
                Odds::Even,
                other,
            );
            let offset = self.bytes(1) - BOXED as i64;
            self.load_as(ty, term, offset, self.word_bytes()).into_float_value()
        };
        let small = || {
            self.require(self.has_bits(term, PRIMARY_MASK, SMALL), Odds::Likely, other);
            built(self.builder.build_signed_int_to_float(self.sar(term, SMALL_SHIFT), ty, ""))
        };
        self.either(float, small).into_float_value()
    }
}
