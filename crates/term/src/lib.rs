//! Erlang terms as compile-time values: literals, attributes and the abstract format.
//!
//! This crate knows nothing of how a running program lays terms out in memory.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use num_bigint::BigInt;
use smol_str::SmolStr;

/// The name of an atom.
pub type Atom = SmolStr;

/// An Erlang term that can be written down: no pid, port, reference or closure.
///
/// Every term has one representation, so `==` is Erlang's `=:=`. Cloning takes constant time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// An integer that fits in 64 bits.
    Int(i64),
    /// An integer that does not fit in 64 bits.
    Big(Arc<BigInt>),
    /// A finite float.
    Float(Float),
    /// An atom.
    Atom(Atom),
    /// `fun M:F/A`.
    ExternalFun(Arc<Mfa>),
    /// A tuple.
    Tuple(Arc<[Term]>),
    /// A map, with its keys distinct and in the order of map keys.
    Map(Arc<[(Term, Term)]>),
    /// The empty list.
    Nil,
    /// A list with at least one element.
    List(Arc<List>),
    /// A bitstring.
    Bits(Arc<Bits>),
}

/// The cells of a non-empty list, kept flat so that nothing recurses along it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct List {
    /// The heads, at least one.
    pub items: Vec<Term>,
    /// The last tail, which is never a [`Term::List`].
    pub tail: Term,
}

/// A sequence of bits, most significant first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits {
    /// The bits, with the last byte padded by zeros.
    pub bytes: Vec<u8>,
    /// The number of bits.
    pub len: u64,
}

/// A float that compares by its bits, since `0.0` and `-0.0` are different terms.
#[derive(Clone, Copy, Debug)]
pub struct Float(pub f64);

impl PartialEq for Float {
    fn eq(&self, other: &Float) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Float {}

impl Hash for Float {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// The name of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mfa {
    /// Its module.
    pub module: Atom,
    /// Its name.
    pub function: Atom,
    /// The number of its arguments.
    pub arity: u8,
}

impl Mfa {
    /// Names `module:function/arity`.
    pub fn new(module: impl Into<Atom>, function: impl Into<Atom>, arity: u8) -> Mfa {
        Mfa { module: module.into(), function: function.into(), arity }
    }
}

impl Term {
    /// The atom called `name`.
    pub fn atom(name: impl Into<Atom>) -> Term {
        Term::Atom(name.into())
    }

    /// An integer of any size.
    pub fn integer(value: BigInt) -> Term {
        i64::try_from(&value).map_or_else(|_| Term::Big(Arc::new(value)), Term::Int)
    }

    /// The tuple of `items`.
    pub fn tuple(items: impl IntoIterator<Item = Term>) -> Term {
        Term::Tuple(items.into_iter().collect())
    }

    /// The proper list of `items`.
    pub fn list(items: impl IntoIterator<Item = Term>) -> Term {
        Term::list_with_tail(items, Term::Nil)
    }

    /// `[Item, ... | Tail]`.
    pub fn list_with_tail(items: impl IntoIterator<Item = Term>, mut tail: Term) -> Term {
        let mut items: Vec<Term> = items.into_iter().collect();
        if items.is_empty() {
            return tail;
        }
        if let Term::List(rest) = tail {
            items.extend_from_slice(&rest.items);
            tail = rest.tail.clone();
        }
        Term::List(Arc::new(List { items, tail }))
    }

    /// The list of the characters of `text`.
    pub fn string(text: &str) -> Term {
        Term::list(text.chars().map(|c| Term::Int(u32::from(c).into())))
    }

    /// The binary of `bytes`.
    pub fn binary(bytes: impl Into<Vec<u8>>) -> Term {
        let bytes = bytes.into();
        Term::Bits(Arc::new(Bits { len: bytes.len() as u64 * 8, bytes }))
    }
}
