//! The function by which generated code orders two terms that are not both small integers.
//!
//! It preserves its caller's registers, as a thunk does. But it settles atoms, floats, and tuples of
//! those and of small integers, with the few registers that it has saved itself. A second function,
//! which needs more of them, settles strings and short binaries. Any of these may also be the last
//! element of a tuple. Those are most keys of trees and of sorted lists, and any other goes on to
//! the runtime.

use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{ATOM, BOXED, KIND_MASK, Kind, PRIMARY_MASK, SECONDARY_MASK, SIZE_SHIFT};
use erlcast_abi::term::{CONS, SMALL, atom, header};
use inkwell::FloatPredicate;
use inkwell::values::FunctionValue;

use crate::llvm::{Int, Label, Llvm, Odds, built};

const SYMBOL: &str = "erlcast_order";
const TEXT_SYMBOL: &str = "erlcast_order_text";

impl<'ctx> Llvm<'ctx> {
    /// A word that is below 0 just if `a < b`. The call is taken to be rare.
    pub(crate) fn order(&self, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        match self.preserving(SYMBOL, 2) {
            Some(function) => self.call_preserving(function, &[a, b]),
            None => self.order_in_runtime(a, b),
        }
    }

    fn order_in_runtime(&self, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        self.cold(|| self.call_c(Helper::Compare.symbol(), &[a, b]))
    }

    pub(crate) fn define_order(&self) {
        let [Some(function), Some(for_text)] =
            [SYMBOL, TEXT_SYMBOL].map(|it| self.preserving(it, 2))
        else {
            return;
        };
        self.define_order_of_text(for_text);
        let (rests, offset, again) =
            (self.enter_comparison(function), self.variable(self.word), self.label());
        self.jump(again);

        self.at(again);
        let [a, b] = rests.map(|rest| self.get(rest));
        let general = self.aside(|| self.give(self.order_in_runtime(a, b)));
        let text = self.aside(|| self.give(self.call_preserving(for_text, &[a, b])));

        let (boxed, next) = (self.label(), self.label());
        self.divert(self.has_bits(a, PRIMARY_MASK, BOXED), Odds::Even, boxed);
        self.order_atoms(a, b, text);

        self.at(boxed);
        self.require(self.has_bits(b, PRIMARY_MASK, BOXED), Odds::Likely, general);
        let word = |tuple, offset| self.load(self.add(tuple, offset), -(BOXED as i64));
        let start = word(a, self.int(0));
        let floats = self.aside(|| self.order_floats(a, b, text));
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
            // The last elements decide alone, as in the `{Cost, {X, Y}}` of a queue.
            let nested = self.aside(|| {
                self.require(self.eq(self.get(offset), end), Odds::Even, general);
                self.set(rests[0], x);
                self.set(rests[1], y);
                self.jump(again);
            });
            let floats = self.aside(|| self.order_floats(x, y, nested));
            self.divert(self.has_bits(x, PRIMARY_MASK, BOXED), Odds::Even, floats);
            self.order_atoms(x, y, nested);
        });
        self.require(self.has_bits(self.or(x, y), PRIMARY_MASK, SMALL), Odds::Even, others);
        self.give_less(self.less(x, y));
    }

    fn define_order_of_text(&self, function: FunctionValue<'ctx>) {
        let rests = self.enter_comparison(function);
        let terms = rests.map(|rest| self.get(rest));
        let general = self.aside(|| {
            self.give(self.order_in_runtime(self.get(rests[0]), self.get(rests[1])));
        });
        let (binaries, again) = (self.label(), self.label());
        self.branch(self.has_bits(terms[0], PRIMARY_MASK, BOXED), Odds::Even, binaries, again);

        self.at(again);
        let cells = rests.map(|rest| self.get(rest));
        for cell in cells {
            self.require(self.has_bits(cell, PRIMARY_MASK, CONS), Odds::Even, general);
        }
        let halves = |index| cells.map(|cell| self.load(cell, self.bytes(index) - CONS as i64));
        let [x, y] = halves(0);
        let different = self.aside(|| {
            self.require(self.has_bits(self.or(x, y), PRIMARY_MASK, SMALL), Odds::Even, general);
            self.give_less(self.less(x, y));
        });
        self.require(self.eq(x, y), Odds::Even, different);
        let [a, b] = halves(1);
        self.set(rests[0], a);
        self.set(rests[1], b);
        self.branch(self.eq(a, b), Odds::Even, self.aside(|| self.give(self.int(0))), again);

        self.at(binaries);
        self.require(self.has_bits(terms[1], PRIMARY_MASK, BOXED), Odds::Likely, general);
        for term in terms {
            self.require(self.is_bitstring(term), Odds::Likely, general);
        }
        let [left, right] = terms.map(|term| self.bit_size(term));
        let is_shorter = self.below(left, right);
        let same = self.aside(|| self.give_less(is_shorter));
        let common = self.select(is_shorter, left, right);
        let [x, y] = self.first_difference(terms, common, [same, general]);
        self.give_less(self.below(x, y));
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
}
