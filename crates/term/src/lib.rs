//! Erlang terms as compile-time values: literals, attributes and the abstract format. [`eval`]
//! computes with them, [`etf`] encodes them and [`text`] writes and reads them.
//!
//! This crate knows nothing of how a running program lays terms out in memory.
//!
//! ```
//! use erlcast_term::{Term, etf};
//!
//! let term = Term::map([(Term::atom("b"), Term::string("hi")), (Term::Int(1), Term::Nil)]);
//! assert_eq!(term.to_string(), r#"#{1 => [],b => "hi"}"#);
//! assert_eq!(etf::decode(&etf::encode(&term)), Ok(term));
//! ```

#![forbid(unsafe_code)]

mod bits;
pub mod etf;
pub mod eval;
mod order;
#[cfg(test)]
mod tests;
pub mod text;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use num_bigint::BigInt;
use num_traits::ToPrimitive;
use smol_str::SmolStr;

/// The name of an atom.
pub type Atom = SmolStr;

/// How deeply a term that is read from outside may nest. A list counts as one level, whatever its
/// length. Dropping, hashing and `==` recurse on the native stack, and this keeps that small.
pub const MAX_DEPTH: usize = 2_500;

/// The most characters in an atom.
pub const MAX_ATOM_LENGTH: usize = 255;

/// The most bits in an integer, as on a 64-bit BEAM.
pub const MAX_INTEGER_BITS: u64 = 4_194_240;

/// Runs one step of a recursion whose depth the input decides, on a new stack segment if need be.
pub fn with_stack<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 * 1024, 2 * 1024 * 1024, step)
}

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
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
    /// This term and every term within it, in no stated order.
    pub fn subterms(&self) -> impl Iterator<Item = &Term> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            match term {
                Term::Tuple(items) => pending.extend(items.iter()),
                Term::Map(pairs) => pending.extend(pairs.iter().flat_map(|(k, v)| [k, v])),
                Term::List(list) => pending.extend(list.items.iter().chain([&list.tail])),
                _ => {}
            }
            Some(term)
        })
    }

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

    /// `true` or `false`.
    pub fn boolean(value: bool) -> Term {
        Term::Atom(Atom::new_inline(if value { "true" } else { "false" }))
    }

    /// The float `value`, unless it is infinite or not a number.
    pub fn float(value: f64) -> Option<Term> {
        value.is_finite().then_some(Term::Float(Float(value)))
    }

    /// The map of `pairs`. Of several with the same key, the last one counts.
    pub fn map(pairs: impl IntoIterator<Item = (Term, Term)>) -> Term {
        let mut pairs: Vec<(Term, Term)> = pairs.into_iter().collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.compare_exact(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Term::Map(pairs.into())
    }

    /// The name of an atom.
    pub fn as_atom(&self) -> Option<&Atom> {
        match self {
            Term::Atom(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this is the atom called `name`.
    pub fn is_atom(&self, name: &str) -> bool {
        self.as_atom().is_some_and(|atom| atom == name)
    }

    /// The value of `true` or `false`.
    pub fn as_bool(&self) -> Option<bool> {
        self.as_atom()?.parse().ok()
    }

    /// The value of an integer that fits in 64 bits.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Term::Int(value) => Some(*value),
            _ => None,
        }
    }

    /// The value of an integer of any size.
    pub fn to_bigint(&self) -> Option<BigInt> {
        match self {
            Term::Int(value) => Some((*value).into()),
            Term::Big(value) => Some((**value).clone()),
            _ => None,
        }
    }

    /// The float that arithmetic takes a number for, unless the number is too large.
    pub fn to_float(&self) -> Option<f64> {
        match self {
            Term::Int(value) => Some(*value as f64),
            Term::Big(value) => value.to_f64().filter(|value| value.is_finite()),
            Term::Float(value) => Some(value.0),
            _ => None,
        }
    }

    /// The character that an integer stands for.
    pub fn as_char(&self) -> Option<char> {
        char::from_u32(self.as_int()?.try_into().ok()?)
    }

    /// The elements of a tuple.
    pub fn as_tuple(&self) -> Option<&[Term]> {
        match self {
            Term::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The elements of a proper list.
    pub fn as_list(&self) -> Option<&[Term]> {
        match self {
            Term::Nil => Some(&[]),
            Term::List(list) if list.tail == Term::Nil => Some(&list.items),
            _ => None,
        }
    }

    /// The bytes of a binary.
    pub fn as_binary(&self) -> Option<&[u8]> {
        match self {
            Term::Bits(bits) if bits.len.is_multiple_of(8) => Some(&bits.bytes),
            _ => None,
        }
    }

    /// The text of a list of characters, or of a binary in UTF-8.
    pub fn to_text(&self) -> Option<String> {
        match self.as_binary() {
            Some(bytes) => String::from_utf8(bytes.to_vec()).ok(),
            None => self.as_list()?.iter().map(Term::as_char).collect(),
        }
    }

    /// The value of `key` in a map.
    pub fn map_get(&self, key: &Term) -> Option<&Term> {
        let Term::Map(pairs) = self else { return None };
        pairs.binary_search_by(|pair| pair.0.compare_exact(key)).ok().map(|at| &pairs[at].1)
    }

    /// The `Value` of the first `{key, Value}` in a proper list.
    pub fn property(&self, key: &str) -> Option<&Term> {
        self.as_list()?.iter().find_map(|item| match item.as_tuple()? {
            [name, value] if name.is_atom(key) => Some(value),
            _ => None,
        })
    }
}
