//! The functions by which generated code tells whether two different words are equal terms.
//!
//! They preserve their caller's registers, as [the one for order](crate::order) does, so a loop
//! that might compare structures keeps its variables out of memory. They settle strings, tuples of
//! immediates, short binaries, and any terms whose outermost shapes differ. The rest is the runtime's.

use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{BOXED, CONS, KIND_MASK, Kind, PRIMARY_MASK, SIZE_SHIFT, header};

use crate::llvm::{Int, Label, Llvm, Odds};

#[derive(Clone, Copy)]
pub(crate) enum Equality {
    /// `=:=`.
    Exact,
    /// `==`.
    Loose,
}

impl Equality {
    fn symbol(self) -> &'static str {
        match self {
            Equality::Exact => "erlcast_same",
            Equality::Loose => "erlcast_same_loosely",
        }
    }

    fn helper(self) -> Helper {
        match self {
            Equality::Exact => Helper::Equal,
            Equality::Loose => Helper::EqualLoosely,
        }
    }
}

/// Where a comparison ends.
#[derive(Clone, Copy)]
struct Answers<'ctx> {
    yes: Label<'ctx>,
    no: Label<'ctx>,
    ask_runtime: Label<'ctx>,
}

impl<'ctx> Llvm<'ctx> {
    /// Whether two different words can be equal terms at all.
    pub(crate) fn may_be_equal(&self, equality: Equality, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        // Adding 1 sets bit 1 of just the two tags that are pointers.
        let (a, b) = (self.add(a, 1), self.add(b, 1));
        let pointers = match equality {
            Equality::Exact => self.and(a, b),
            // A small integer may equal a float.
            Equality::Loose => self.or(a, b),
        };
        self.has_bits(pointers, 2, 2)
    }

    /// Whether two such words are.
    pub(crate) fn are_equal(&self, equality: Equality, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        let answer = match self.preserving(equality.symbol(), 2) {
            Some(function) => self.call_preserving(function, &[a, b]),
            None => self.call_c(equality.helper().symbol(), &[a, b]),
        };
        self.ne(answer, 0)
    }

    pub(crate) fn define_equality(&self, equality: Equality) {
        let Some(function) = self.preserving(equality.symbol(), 2) else { return };
        let rests = self.enter_comparison(function);
        let answers = Answers {
            yes: self.aside(|| self.give(self.int(1))),
            no: self.aside(|| self.give(self.int(0))),
            ask_runtime: self.aside(|| {
                let terms = rests.map(|rest| self.get(rest));
                self.give(self.cold(|| self.call_c(equality.helper().symbol(), &terms)));
            }),
        };
        let again = self.label();
        self.jump(again);

        self.at(again);
        let [a, b] = rests.map(|rest| self.get(rest));
        let is_cons = |term| self.has_bits(term, PRIMARY_MASK, CONS);
        let others = self.aside(|| {
            self.divert(is_cons(b), Odds::Even, answers.no);
            self.compare_boxed(equality, a, b, answers);
        });
        self.require(is_cons(a), Odds::Even, others);
        self.require(is_cons(b), Odds::Even, answers.no);
        let halves = |index| [a, b].map(|cell| self.load(cell, self.bytes(index) - CONS as i64));
        self.require_same_word(equality, halves(0), answers);
        let [a, b] = halves(1);
        self.divert(self.eq(a, b), Odds::Even, answers.yes);
        self.set(rests[0], a);
        self.set(rests[1], b);
        self.branch(self.may_be_equal(equality, a, b), Odds::Even, again, answers.no);
    }

    /// Goes on if two parts are one word.
    fn require_same_word(&self, equality: Equality, [a, b]: [Int<'ctx>; 2], to: Answers<'ctx>) {
        let different = self.aside(|| {
            self.branch(self.may_be_equal(equality, a, b), Odds::Even, to.ask_runtime, to.no);
        });
        self.require(self.eq(a, b), Odds::Even, different);
    }

    /// Ends the block with the answer for two terms that are no cells.
    fn compare_boxed(&self, equality: Equality, a: Int<'ctx>, b: Int<'ctx>, to: Answers<'ctx>) {
        if let Equality::Loose = equality {
            for term in [a, b] {
                self.require(self.has_bits(term, PRIMARY_MASK, BOXED), Odds::Even, to.ask_runtime);
            }
        }
        let headers = [a, b].map(|term| self.word_of(term, 0));
        let others = self.aside(|| {
            self.require(self.is_bitstring(a), Odds::Even, to.ask_runtime);
            self.require(self.is_bitstring(b), Odds::Even, to.no);
            let size = self.bit_size(a);
            self.require(self.eq(size, self.bit_size(b)), Odds::Even, to.no);
            self.first_difference([a, b], size, [to.yes, to.ask_runtime]);
            self.jump(to.no);
        });
        self.require(
            self.has_bits(headers[0], KIND_MASK, header(Kind::Tuple, 0)),
            Odds::Even,
            others,
        );
        self.require(self.eq(headers[0], headers[1]), Odds::Even, to.no);
        self.count_down(self.add(self.shr(headers[0], SIZE_SHIFT), 1), |index, again| {
            self.require(self.ne(index, 0), Odds::Even, to.yes);
            let offset = self.mul(index, self.word_bytes());
            let elements = [a, b].map(|tuple| self.word_of(self.add(tuple, offset), 0));
            self.require_same_word(equality, elements, to);
            self.jump(again);
        });
    }
}
