//! Type tests, comparisons and switches.

use std::collections::BTreeMap;

use erlcast_abi::bits::SIZE;
use erlcast_abi::code::fun;
use erlcast_abi::helpers::Helper;
use erlcast_abi::term::{self, KIND_MASK, KIND_PAIR_MASK, Kind, PRIMARY_MASK, SECONDARY_MASK};
use erlcast_ir::{Comparison, Repr, Test, TypeTest, ValueId};
use erlcast_term::Term;
use inkwell::FloatPredicate;

use super::Emitter;
use crate::equality::Equality;
use crate::llvm::{Int, Label, Odds, built};

/// The most atoms that a switch compares one after another.
const ATOM_CHAIN: usize = 6;

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    /// Ends the block with a branch on `test`.
    pub(super) fn test(&self, test: Test, args: &[ValueId], then: Label<'ctx>, other: Label<'ctx>) {
        let holds = match test {
            Test::Is(ty) => self.is(ty, self.int(args[0]), then, other),
            Test::Compare(comparison) => self.compare(comparison, args[0], args[1], then, other),
        };
        let odds = if test == Test::Is(TypeTest::Small) { Odds::Likely } else { Odds::Even };
        self.llvm.branch(holds, odds, then, other);
    }

    /// Gives whether `term` has the type, unless it has already gone to `then` or `other`.
    fn is(
        &self,
        ty: TypeTest,
        term: Int<'ctx>,
        then: Label<'ctx>,
        other: Label<'ctx>,
    ) -> Int<'ctx> {
        let llvm = self.llvm;
        let header = || self.header(term, Odds::Even, other);
        let pair = |header, kind| llvm.has_bits(header, KIND_PAIR_MASK, term::header(kind, 0));
        match ty {
            TypeTest::Atom => llvm.has_bits(term, SECONDARY_MASK, term::ATOM),
            TypeTest::Boolean => {
                llvm.or(llvm.eq(term, llvm.atom("true")), llvm.eq(term, llvm.atom("false")))
            }
            TypeTest::Small => self.is_small(term),
            TypeTest::Integer => {
                llvm.divert(self.is_small(term), Odds::Even, then);
                pair(header(), Kind::BigPositive)
            }
            TypeTest::Float => self.is_kind(header(), Kind::Float),
            TypeTest::Number => {
                llvm.divert(self.is_small(term), Odds::Even, then);
                let header = header();
                llvm.or(self.is_kind(header, Kind::Float), pair(header, Kind::BigPositive))
            }
            TypeTest::Cons => self.is_cons(term),
            TypeTest::List => llvm.or(self.is_cons(term), llvm.eq(term, term::NIL)),
            TypeTest::Tuple => self.is_kind(header(), Kind::Tuple),
            TypeTest::TupleOf(size) => llvm.eq(header(), term::header(Kind::Tuple, size.into())),
            TypeTest::Map => pair(header(), Kind::FlatMap),
            TypeTest::Record => self.is_kind(header(), Kind::Record),
            TypeTest::Bitstring => pair(header(), Kind::Slice),
            TypeTest::Binary => {
                llvm.require(pair(header(), Kind::Slice), Odds::Even, other);
                llvm.has_bits(self.word_of(term, SIZE), 7, 0)
            }
            TypeTest::Function => self.is_kind(header(), Kind::Fun),
            TypeTest::FunctionOf(arity) => {
                let record = self.fun_record(term, Odds::Even, other);
                llvm.eq(llvm.load(record, llvm.bytes(fun::ARITY)), u32::from(arity))
            }
            TypeTest::Pid => {
                llvm.divert(llvm.has_bits(term, SECONDARY_MASK, term::PID), Odds::Even, then);
                self.is_foreign(term, header(), term::foreign::PID, other)
            }
            TypeTest::Port => {
                llvm.divert(llvm.has_bits(term, term::PORT_MASK, term::PORT), Odds::Even, then);
                self.is_foreign(term, header(), term::foreign::PORT, other)
            }
            TypeTest::Reference => {
                let header = header();
                llvm.divert(pair(header, Kind::Reference), Odds::Even, then);
                self.is_foreign(term, header, term::foreign::REFERENCE, other)
            }
        }
    }

    /// Gives whether an identifier of another node is of `sort`. Any other term goes to `other`.
    fn is_foreign(
        &self,
        term: Int<'ctx>,
        header: Int<'ctx>,
        sort: u64,
        other: Label<'ctx>,
    ) -> Int<'ctx> {
        self.llvm.require(self.is_kind(header, Kind::External), Odds::Even, other);
        self.llvm.eq(self.word_of(term, term::foreign::SORT), sort)
    }

    pub(super) fn is_small(&self, term: Int<'ctx>) -> Int<'ctx> {
        self.llvm.has_bits(term, PRIMARY_MASK, term::SMALL)
    }

    pub(super) fn are_small(&self, a: Int<'ctx>, b: Int<'ctx>) -> Int<'ctx> {
        self.is_small(self.llvm.or(a, b))
    }

    pub(super) fn is_cons(&self, term: Int<'ctx>) -> Int<'ctx> {
        self.llvm.has_bits(term, PRIMARY_MASK, term::CONS)
    }

    pub(super) fn is_kind(&self, header: Int<'ctx>, kind: Kind) -> Int<'ctx> {
        self.llvm.has_bits(header, KIND_MASK, term::header(kind, 0))
    }

    /// The header of a boxed term. Any other goes to `other`.
    pub(super) fn header(&self, term: Int<'ctx>, odds: Odds, other: Label<'ctx>) -> Int<'ctx> {
        self.llvm.require(self.llvm.has_bits(term, PRIMARY_MASK, term::BOXED), odds, other);
        self.word_of(term, 0)
    }

    pub(super) fn require_kind(&self, term: Int<'ctx>, kind: Kind, odds: Odds, other: Label<'ctx>) {
        self.llvm.require(self.is_kind(self.header(term, odds, other), kind), odds, other);
    }

    /// Gives whether the comparison holds, unless it has already gone to `then` or `other`.
    fn compare(
        &self,
        comparison: Comparison,
        left: ValueId,
        right: ValueId,
        then: Label<'ctx>,
        other: Label<'ctx>,
    ) -> Int<'ctx> {
        let (llvm, repr) = (self.llvm, self.body.values[left].repr);
        if repr == Repr::Float {
            return self.compare_floats(comparison, left, right);
        }
        let (a, b) = (self.int(left), self.int(right));
        let raw = || if comparison == Comparison::Less { llvm.less(a, b) } else { llvm.eq(a, b) };
        let constants = || [left, right].into_iter().filter_map(|value| self.body.constant(value));
        match comparison {
            _ if repr == Repr::Int => raw(),
            Comparison::Exact if constants().any(|it| llvm.is_immediate(it)) => raw(),
            Comparison::Equal if constants().any(|it| matches!(it, Term::Atom(_) | Term::Nil)) => {
                raw()
            }
            Comparison::Exact | Comparison::Equal => {
                let is_exact = comparison == Comparison::Exact;
                let equality = if is_exact { Equality::Exact } else { Equality::Loose };
                llvm.divert(llvm.eq(a, b), Odds::Even, then);
                llvm.require(llvm.may_be_equal(equality, a, b), Odds::Even, other);
                llvm.are_equal(equality, a, b)
            }
            Comparison::Less => {
                let general = llvm.aside(|| {
                    llvm.branch(llvm.less(llvm.order(a, b), 0), Odds::Even, then, other);
                });
                llvm.require(self.are_small(a, b), Odds::Likely, general);
                raw()
            }
        }
    }

    fn compare_floats(&self, comparison: Comparison, left: ValueId, right: ValueId) -> Int<'ctx> {
        let (builder, a, b) = (&self.llvm.builder, self.float(left), self.float(right));
        let bits = |it| built(builder.build_bit_cast(it, self.llvm.context.i64_type(), ""));
        match comparison {
            // `0.0 =:= -0.0` is false.
            Comparison::Exact => self.llvm.eq(bits(a).into_int_value(), bits(b).into_int_value()),
            // Neither is NaN, so the predicates are those that need no test for it.
            Comparison::Equal => built(builder.build_float_compare(FloatPredicate::UEQ, a, b, "")),
            Comparison::Less => built(builder.build_float_compare(FloatPredicate::OLT, a, b, "")),
        }
    }

    /// Ends the block with a switch.
    pub(super) fn switch(
        &self,
        id: ValueId,
        cases: Vec<(&'a Term, Label<'ctx>)>,
        other: Label<'ctx>,
    ) {
        let (llvm, value) = (self.llvm, self.int(id));
        let (mut words, mut atoms, mut bigs) = (Vec::new(), Vec::new(), Vec::new());
        for (term, label) in cases {
            match term {
                Term::Int(number) if self.body.values[id].repr == Repr::Int => {
                    let unused = 64 - llvm.word_bits();
                    words.extend(
                        (*number << unused >> unused == *number).then_some((*number, label)),
                    );
                }
                Term::Nil => words.push((term::NIL as i64, label)),
                Term::Atom(name) => atoms.push((name.as_str(), label)),
                _ => match llvm.small(term) {
                    Some(word) => words.push((word, label)),
                    None => bigs.push((term, label)),
                },
            }
        }
        if !words.is_empty() {
            let rest = llvm.label();
            llvm.switch(value, &words, rest);
            llvm.at(rest);
        }
        for (term, label) in bigs {
            let equal = llvm.call_c(Helper::Equal.symbol(), &[value, self.shared.literal(term)]);
            llvm.divert(llvm.ne(equal, 0), Odds::Even, label);
        }
        self.switch_on_atoms(value, &atoms, other);
    }

    /// An atom's address is known only to the linker, so many are told apart by their hashes.
    fn switch_on_atoms(&self, term: Int<'ctx>, cases: &[(&str, Label<'ctx>)], other: Label<'ctx>) {
        let llvm = self.llvm;
        let chain = |cases: &[(&str, Label<'ctx>)]| {
            for &(name, label) in cases {
                llvm.divert(llvm.eq(term, llvm.atom(name)), Odds::Even, label);
            }
            llvm.jump(other);
        };
        if cases.len() <= ATOM_CHAIN {
            return chain(cases);
        }
        let mask = cases.len().next_power_of_two() as u32 * 2 - 1;
        let mut buckets = BTreeMap::<i64, Vec<_>>::new();
        for case in cases {
            buckets.entry((term::atom::hash(case.0) & mask).into()).or_default().push(*case);
        }
        let buckets = buckets.iter().map(|(&hash, cases)| (hash, llvm.aside(|| chain(cases))));
        llvm.require(llvm.has_bits(term, SECONDARY_MASK, term::ATOM), Odds::Even, other);
        let hash = llvm.load_as(llvm.context.i32_type(), term, -(term::ATOM as i64), 4);
        llvm.switch(llvm.and(hash.into_int_value(), mask), &buckets.collect::<Vec<_>>(), other);
    }
}
