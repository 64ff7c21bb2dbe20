//! What is known of a value: a set of kinds of term, with some detail for each.
//!
//! A raw value has the type of the number that it stands for. No `-spec` has a say.

mod flow;
mod range;
mod transfer;

use erlcast_abi::Word;
use erlcast_ir::{Comparison, Op, Repr, Test, TypeTest};

pub(super) use self::flow::{Facts, Flow, Graph};
pub(super) use self::range::Range;

/// The kinds of term, as bits.
pub(super) mod kind {
    use erlcast_term::Term;

    pub(crate) const INTEGER: u16 = 1;
    pub(crate) const FLOAT: u16 = 1 << 1;
    pub(crate) const TRUE: u16 = 1 << 2;
    pub(crate) const FALSE: u16 = 1 << 3;
    pub(crate) const OTHER_ATOM: u16 = 1 << 4;
    pub(crate) const NIL: u16 = 1 << 5;
    pub(crate) const CONS: u16 = 1 << 6;
    pub(crate) const TUPLE: u16 = 1 << 7;
    pub(crate) const MAP: u16 = 1 << 8;
    pub(crate) const RECORD: u16 = 1 << 9;
    pub(crate) const BINARY: u16 = 1 << 10;
    pub(crate) const ODD_BITS: u16 = 1 << 11;
    pub(crate) const FUN: u16 = 1 << 12;
    pub(crate) const PID: u16 = 1 << 13;
    pub(crate) const PORT: u16 = 1 << 14;
    pub(crate) const REFERENCE: u16 = 1 << 15;

    pub(crate) const NUMBER: u16 = INTEGER | FLOAT;
    pub(crate) const BOOLEAN: u16 = TRUE | FALSE;
    pub(crate) const ATOM: u16 = BOOLEAN | OTHER_ATOM;
    pub(crate) const LIST: u16 = NIL | CONS;
    pub(crate) const BITSTRING: u16 = BINARY | ODD_BITS;
    /// The kinds on which `==` is `=:=`.
    pub(crate) const WITHOUT_NUMBERS: u16 = ATOM | NIL | BITSTRING | PID | PORT | REFERENCE;

    pub(crate) fn of(term: &Term) -> u16 {
        match term {
            Term::Int(_) | Term::Big(_) => INTEGER,
            Term::Float(_) => FLOAT,
            Term::Atom(_) => match term.as_bool() {
                Some(true) => TRUE,
                Some(false) => FALSE,
                None => OTHER_ATOM,
            },
            Term::ExternalFun(_) => FUN,
            Term::Tuple(_) => TUPLE,
            Term::Map(_) => MAP,
            Term::Nil => NIL,
            Term::List(_) => CONS,
            Term::Bits(bits) if bits.len.is_multiple_of(8) => BINARY,
            Term::Bits(_) => ODD_BITS,
        }
    }
}

/// A set of terms. The detail of a kind that it lacks is that of [`Type::ANY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    kinds: u16,
    /// The values of its integers.
    pub(super) range: Range,
    /// The size of its tuples, the arity of its funs and the number of its other atom, where
    /// there is only one.
    details: [Option<u32>; 3],
}

const DETAILED: [u16; 3] = [kind::TUPLE, kind::FUN, kind::OTHER_ATOM];

impl Type {
    pub(super) const ANY: Type = Type::of(u16::MAX);
    pub(super) const NONE: Type = Type::of(0);

    pub(super) const fn of(kinds: u16) -> Type {
        Type { kinds, range: Range::ALL, details: [None; 3] }
    }

    pub(super) fn integers(range: Range) -> Type {
        Type { range, ..Type::of(kind::INTEGER) }.normalised()
    }

    fn detailed(kind: u16, detail: u32) -> Type {
        Type { details: DETAILED.map(|it| (it == kind).then_some(detail)), ..Type::of(kind) }
    }

    fn held_as(repr: Repr) -> Type {
        match repr {
            Repr::Term => Type::ANY,
            Repr::Int => Type::of(kind::INTEGER),
            Repr::Float => Type::of(kind::FLOAT),
        }
    }

    fn passing(test: TypeTest, word: Word) -> Type {
        Type::of(match test {
            TypeTest::Small => return Type::integers(Range::small(word)),
            TypeTest::TupleOf(size) => return Type::detailed(kind::TUPLE, size),
            TypeTest::FunctionOf(arity) => return Type::detailed(kind::FUN, arity.into()),
            TypeTest::Atom => kind::ATOM,
            TypeTest::Boolean => kind::BOOLEAN,
            TypeTest::Integer => kind::INTEGER,
            TypeTest::Float => kind::FLOAT,
            TypeTest::Number => kind::NUMBER,
            TypeTest::Cons => kind::CONS,
            TypeTest::List => kind::LIST,
            TypeTest::Tuple => kind::TUPLE,
            TypeTest::Map => kind::MAP,
            TypeTest::Record => kind::RECORD,
            TypeTest::Bitstring => kind::BITSTRING,
            TypeTest::Binary => kind::BINARY,
            TypeTest::Function => kind::FUN,
            TypeTest::Pid => kind::PID,
            TypeTest::Port => kind::PORT,
            TypeTest::Reference => kind::REFERENCE,
        })
    }

    pub(super) fn is_empty(self) -> bool {
        self.kinds == 0
    }

    /// Whether it has terms, and only of these kinds.
    pub(super) fn is(self, kinds: u16) -> bool {
        self.kinds != 0 && self.kinds & !kinds == 0
    }

    pub(super) fn may_be(self, kinds: u16) -> bool {
        self.kinds & kinds != 0
    }

    pub(super) fn is_small(self, word: Word) -> bool {
        self.is(kind::INTEGER) && Range::small(word).contains(self.range)
    }

    /// The size of its terms, if all are tuples of one size.
    pub(super) fn tuple_size(self) -> Option<u32> {
        self.details[0].filter(|_| self.is(kind::TUPLE))
    }

    fn is_single(self) -> bool {
        match self.kinds {
            kind::TRUE | kind::FALSE | kind::NIL => true,
            kind::OTHER_ATOM => self.details[2].is_some(),
            kind::INTEGER => self.range.single().is_some(),
            _ => false,
        }
    }

    fn normalised(mut self) -> Type {
        if self.range.is_empty() {
            self.kinds &= !kind::INTEGER;
        }
        if !self.may_be(kind::INTEGER) {
            self.range = Range::ALL;
        }
        for (at, kind) in DETAILED.into_iter().enumerate() {
            if !self.may_be(kind) {
                self.details[at] = None;
            }
        }
        self
    }

    pub(super) fn join(self, other: Type) -> Type {
        let mut both = Type::of(self.kinds | other.kinds);
        both.range = match (self.may_be(kind::INTEGER), other.may_be(kind::INTEGER)) {
            (true, true) => self.range.join(other.range),
            (true, false) => self.range,
            (false, _) => other.range,
        };
        for (at, kind) in DETAILED.into_iter().enumerate() {
            let (a, b) = (self.details[at], other.details[at]);
            if a == b || !self.may_be(kind) || !other.may_be(kind) {
                both.details[at] = a.or(b);
            }
        }
        both
    }

    pub(super) fn meet(self, other: Type) -> Type {
        let mut common = Type::of(self.kinds & other.kinds);
        common.range = self.range.meet(other.range);
        for (at, kind) in DETAILED.into_iter().enumerate() {
            match (self.details[at], other.details[at]) {
                (Some(a), Some(b)) if a != b => common.kinds &= !kind,
                (a, b) => common.details[at] = a.or(b),
            }
        }
        common.normalised()
    }

    /// A type with all the terms of this one that `other` lacks.
    fn without(mut self, other: Type) -> Type {
        let mut removed = other.kinds & !kind::INTEGER;
        for (at, kind) in DETAILED.into_iter().enumerate() {
            if other.details[at].is_some() && other.details[at] != self.details[at] {
                removed &= !kind;
            }
        }
        self.kinds &= !removed;
        if other.may_be(kind::INTEGER) {
            self.range = self.range.without(other.range);
        }
        self.normalised()
    }

    fn with_range(self, range: Range) -> Type {
        Type { range: self.range.meet(range), ..self }.normalised()
    }
}

/// The kinds of the terms that pass `test`. They are the same for any word.
pub(super) fn kinds_passing(test: TypeTest) -> u16 {
    Type::passing(test, Word::Bits64).kinds
}

/// The kinds of the result of `op`, where `arg` gives those of its `count` operands.
pub(super) fn result_kinds(op: &Op, count: usize, arg: impl Fn(usize) -> u16) -> u16 {
    transfer::result(op, count, |at| Type::of(arg(at)), Word::Bits64).kinds
}

/// The kinds that operand `at` must have for `op` to succeed.
pub(super) fn demanded_kinds(op: &Op, at: usize) -> u16 {
    transfer::demand(op, at).map_or(u16::MAX, |demanded| demanded.kinds)
}

/// Whether `==` is `=:=` on terms of these types.
pub(super) fn equal_is_exact(a: Type, b: Type) -> bool {
    a.is(kind::WITHOUT_NUMBERS) || b.is(kind::WITHOUT_NUMBERS) || a.join(b).is(kind::INTEGER)
}

/// The types of the operands of `test` once it has had `outcome`. One is empty if it cannot have.
fn after_test(test: Test, [a, b]: [Type; 2], outcome: bool, word: Word) -> [Type; 2] {
    let comparison = match test {
        Test::Is(ty) if outcome => return [a.meet(Type::passing(ty, word)); 2],
        Test::Is(ty) => return [a.without(Type::passing(ty, word)); 2],
        Test::Compare(comparison) => comparison,
    };
    match (comparison, outcome) {
        (Comparison::Equal, _) if !equal_is_exact(a, b) => [a, b],
        (Comparison::Exact | Comparison::Equal, true) => [a.meet(b); 2],
        (Comparison::Exact | Comparison::Equal, false) => [(a, b), (b, a)]
            .map(|(it, other)| if other.is_single() { it.without(other) } else { it }),
        (Comparison::Less, true) => ordered(a, b, 1),
        (Comparison::Less, false) => {
            let [b, a] = ordered(b, a, 0);
            [a, b]
        }
    }
}

/// The types of two terms of which the first is below the second, by `gap` if both are integers.
fn ordered(mut low: Type, mut high: Type, gap: i64) -> [Type; 2] {
    // Numbers come before all other terms.
    if high.is(kind::NUMBER) {
        low = low.meet(Type::of(kind::NUMBER));
    }
    if high.is(kind::INTEGER) {
        low = low.with_range(high.range.below(gap));
    }
    if low.is(kind::INTEGER) {
        high = high.with_range(low.range.above(gap));
    }
    [low, high]
}
