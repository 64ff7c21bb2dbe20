//! Terms as plain trees, for property tests to generate and to check against.

use std::cmp::Ordering;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::Term;
use crate::heap::Heap;
use crate::heap::atom::Atom;

#[derive(Clone, Debug)]
pub(crate) enum Tree {
    Int(i128),
    Float(f64),
    Atom(&'static str),
    Pid(usize),
    Tuple(Vec<Tree>),
    Map(Vec<(Tree, Tree)>),
    Nil,
    Cons(Box<Tree>, Box<Tree>),
    /// The bits, and how many others precede them in what they are cut from.
    Bits(Vec<bool>, usize),
}

/// The same cases in every run.
pub(crate) fn config(cases: u32) -> Config {
    Config { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(29), ..Config::default() }
}

/// Few enough that they often tie.
pub(crate) fn leaf() -> impl Strategy<Value = Tree> {
    let shift = || prop::sample::select(vec![0, 29, 53, 59, 61, 64, 100]);
    let bits = |len| (prop::collection::vec(prop::bool::weighted(0.1), len), 0..9_usize);
    prop_oneof![
        3 => (-2..3_i128).prop_map(Tree::Int),
        2 => (-1..2_i128, shift(), -1..2_i128).prop_map(|(a, by, b)| Tree::Int((a << by) + b)),
        2 => (-3..4, shift()).prop_map(|(a, by)| Tree::Float(f64::from(a) * 2_f64.powi(by - 1))),
        1 => Just(Tree::Float(-0.0)),
        2 => prop::sample::select(vec!["", "a", "ab", "é", "€"]).prop_map(Tree::Atom),
        1 => (0..3_usize).prop_map(Tree::Pid),
        1 => Just(Tree::Nil),
        2 => prop_oneof![bits(0..18), bits(600..602)].prop_map(|(it, skip)| Tree::Bits(it, skip)),
    ]
}

pub(crate) fn tree() -> impl Strategy<Value = Tree> {
    leaf().prop_recursive(3, 24, 3, |inner| {
        let pairs = || prop::collection::vec((inner.clone(), inner.clone()), 0..3);
        let filler = || (10..43).map(|key| (Tree::Int(key), Tree::Nil));
        prop_oneof![
            3 => prop::collection::vec(inner.clone(), 0..3).prop_map(Tree::Tuple),
            3 => (inner.clone(), inner.clone()).prop_map(|(a, b)| Tree::Cons(a.into(), b.into())),
            2 => pairs().prop_map(Tree::Map),
            1 => pairs().prop_map(move |pairs| Tree::Map(filler().chain(pairs).collect())),
        ]
    })
}

impl Tree {
    pub(crate) fn term<'a>(&self, heap: &'a Heap) -> Term<'a> {
        match self {
            Tree::Int(value) => heap.int(*value),
            Tree::Float(value) => heap.float(*value),
            Tree::Atom(name) => Atom::known(name).term(),
            Tree::Pid(number) => Term::pid(*number),
            Tree::Tuple(items) => {
                heap.tuple(&items.iter().map(|it| it.term(heap)).collect::<Vec<_>>())
            }
            Tree::Map(pairs) => heap.map(pairs.iter().map(|(k, v)| (k.term(heap), v.term(heap)))),
            Tree::Nil => Term::NIL,
            Tree::Cons(head, tail) => heap.cons(head.term(heap), tail.term(heap)),
            Tree::Bits(bits, skip) => {
                let whole = heap.bits_with(skip + bits.len() + 3, |bytes| {
                    bytes.fill(0xff);
                    let zeros = (*skip..).zip(bits).filter(|(_, bit)| !**bit);
                    zeros.for_each(|(at, _)| bytes[at / 8] ^= 0x80 >> (at % 8));
                });
                heap.sub_bits(whole.as_bits().unwrap().slice(*skip, bits.len()))
            }
        }
    }

    /// Term order, straight from its definition.
    pub(crate) fn compare(&self, other: &Tree, exact: bool) -> Ordering {
        let first_difference = |pairs: Vec<(&Tree, &Tree)>, exact| {
            pairs.iter().fold(Ordering::Equal, |order, (a, b)| order.then(a.compare(b, exact)))
        };
        match (self, other) {
            (Tree::Int(a), Tree::Int(b)) => a.cmp(b),
            (Tree::Float(a), Tree::Float(b)) if exact || a != b => a.total_cmp(b),
            (Tree::Int(_), Tree::Float(_)) if exact => Ordering::Less,
            (Tree::Int(a), Tree::Float(b)) => (2 * a).cmp(&((2.0 * b) as i128)),
            (Tree::Float(_), Tree::Int(_)) => other.compare(self, exact).reverse(),
            (Tree::Atom(a), Tree::Atom(b)) => a.chars().cmp(b.chars()),
            (Tree::Pid(a), Tree::Pid(b)) => a.cmp(b),
            (Tree::Bits(a, _), Tree::Bits(b, _)) => a.cmp(b),
            (Tree::Cons(a, x), Tree::Cons(b, y)) => first_difference(vec![(a, b), (x, y)], exact),
            (Tree::Tuple(a), Tree::Tuple(b)) => {
                a.len().cmp(&b.len()).then(first_difference(a.iter().zip(b).collect(), exact))
            }
            (Tree::Map(a), Tree::Map(b)) => {
                let (a, b) = (sorted(a), sorted(b));
                let pairs = || a.iter().zip(&b);
                (a.len().cmp(&b.len()))
                    .then(first_difference(pairs().map(|(a, b)| (&a.0, &b.0)).collect(), true))
                    .then(first_difference(pairs().map(|(a, b)| (&a.1, &b.1)).collect(), exact))
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Tree::Int(_) | Tree::Float(_) => 0,
            Tree::Atom(_) => 1,
            Tree::Pid(_) => 2,
            Tree::Tuple(_) => 3,
            Tree::Map(_) => 4,
            Tree::Nil => 5,
            Tree::Cons(..) => 6,
            Tree::Bits(..) => 7,
        }
    }
}

/// The last pair with each key, in key order.
fn sorted(pairs: &[(Tree, Tree)]) -> Vec<&(Tree, Tree)> {
    let mut pairs: Vec<_> = pairs.iter().rev().collect();
    pairs.sort_by(|a, b| a.0.compare(&b.0, true));
    pairs.dedup_by(|a, b| a.0.compare(&b.0, true).is_eq());
    pairs
}
