//! The function by which generated code orders two terms that are not both small integers.
//!
//! It preserves its caller's registers, as a thunk does. But it settles atoms, floats, and tuples of
//! those and of small integers, with the few registers that it has saved itself. Those are most keys
//! of trees and of sorted lists. For any other it goes on to the runtime.

use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{ATOM, BOXED, KIND_MASK, Kind, PRIMARY_MASK, SECONDARY_MASK, SIZE_SHIFT};
use erlcast_abi::term::{SMALL, atom, header};
use inkwell::FloatPredicate;
use inkwell::values::FunctionValue;

use crate::Transfers;
use crate::convention::PRESERVE_MOST;
use crate::llvm::{Int, Label, Llvm, Odds, built};

impl<'ctx> Llvm<'ctx> {
    /// A word that is below 0 just if `a < b`. The call is taken to be rare.
    pub(crate) fn order(&self, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        let Some(function) = self.order_function() else { return self.order_in_runtime(a, b) };
        let address = self.address(function.as_global_value(), 0);
        let call = self.call(function.get_type(), address, &[a, b]);
        call.set_call_convention(PRESERVE_MOST);
        call.try_as_basic_value().unwrap_basic().into_int_value()
    }

    fn order_in_runtime(&self, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        self.cold(|| self.call_c(Helper::Compare.symbol(), &[a, b]))
    }

    fn order_function(&self) -> Option<FunctionValue<'ctx>> {
        (self.options.transfers == Transfers::Registers).then(|| {
            let function = self.function("erlcast_order", self.signature(2, self.word));
            function.set_call_conventions(PRESERVE_MOST);
            function
        })
    }

    pub(crate) fn define_order(&self) {
        let Some(function) = self.order_function() else { return };
        self.at(self.context.append_basic_block(function, ""));
        let [a, b] =
            [0, 1].map(|at| function.get_nth_param(at).expect("it has two").into_int_value());
        let offset = self.variable(self.word);
        let general = self.aside(|| self.give(self.order_in_runtime(a, b)));

        let (boxed, next) = (self.label(), self.label());
        self.divert(self.has_bits(a, PRIMARY_MASK, BOXED), Odds::Even, boxed);
        self.order_atoms(a, b, general);

        self.at(boxed);
        self.require(self.has_bits(b, PRIMARY_MASK, BOXED), Odds::Likely, general);
        let word = |tuple, offset| self.load(self.add(tuple, offset), -(BOXED as i64));
        let start = word(a, self.int(0));
        let floats = self.aside(|| self.order_floats(a, b, general));
        self.require(self.has_bits(start, KIND_MASK, header(Kind::Tuple, 0)), Odds::Even, floats);
        self.require(self.eq(start, word(b, self.int(0))), Odds::Likely, general);
        let end = self.mul(self.shr(start, SIZE_SHIFT), self.word_bytes());
        self.set(offset, self.int(0));
        self.jump(next);

        self.at(next);
        self.divert(
            self.eq(self.get(offset), end),
            Odds::Even,
            self.aside(|| self.give(self.int(0))),
        );
        self.set(offset, self.add(self.get(offset), self.word_bytes()));
        let [x, y] = [a, b].map(|tuple| word(tuple, self.get(offset)));
        self.divert(self.eq(x, y), Odds::Even, next);
        let others = self.aside(|| {
            let floats = self.aside(|| self.order_floats(x, y, general));
            self.divert(self.has_bits(x, PRIMARY_MASK, BOXED), Odds::Even, floats);
            self.order_atoms(x, y, general);
        });
        self.require(self.has_bits(self.or(x, y), PRIMARY_MASK, SMALL), Odds::Even, others);
        self.give_less(self.less(x, y));
    }

    /// Returns the order of two atoms whose names differ early. Any other terms go to `other`.
    fn order_atoms(&self, a: Int<'ctx>, b: Int<'ctx>, other: Label<'ctx>) {
        let [a, b] = [a, b].map(|term| {
            self.require(self.has_bits(term, SECONDARY_MASK, ATOM), Odds::Even, other);
            let start = self.load(term, i64::from(atom::NAME) - ATOM as i64);
            self.intrinsic("llvm.bswap", &[start.into()]).into_int_value()
        });
        self.require(self.ne(a, b), Odds::Likely, other);
        self.give_less(self.below(a, b));
    }

    /// The same for two floats that differ.
    fn order_floats(&self, a: Int<'ctx>, b: Int<'ctx>, other: Label<'ctx>) {
        let [a, b] = [a, b].map(|term| {
            self.require(self.has_bits(term, PRIMARY_MASK, BOXED), Odds::Likely, other);
            let start = self.load(term, -(BOXED as i64));
            self.require(
                self.has_bits(start, KIND_MASK, header(Kind::Float, 0)),
                Odds::Even,
                other,
            );
            let (ty, offset) = (self.context.f64_type(), self.bytes(1) - BOXED as i64);
            self.load_as(ty, term, offset, self.word_bytes()).into_float_value()
        });
        let holds = |predicate| built(self.builder.build_float_compare(predicate, a, b, ""));
        self.require(holds(FloatPredicate::ONE), Odds::Likely, other);
        self.give_less(holds(FloatPredicate::OLT));
    }

    fn give_less(&self, is_less: Int<'ctx>) {
        self.give(self.select(is_less, self.int(-1), self.int(0)));
    }

    fn give(&self, order: Int<'ctx>) {
        built(self.builder.build_return(Some(&order)));
    }
}
