//! Terms, as safe views of the words that `erlcast_abi::term` lays out.

mod abridged;
mod bits;
mod equal;
mod foreign;
mod fun;
mod hash;
mod iodata;
mod list;
mod map;
mod node;
mod order;
mod record;
mod reference;
#[cfg(test)]
pub(crate) mod strategy;
mod table_hash;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use erlcast_abi::Word;
pub(crate) use erlcast_abi::term::Kind;
use erlcast_abi::term::{self as abi, SMALL_SHIFT};

pub(crate) use self::bits::{BitWriter, Bits, compare_bytes, copy_short};
pub(crate) use self::foreign::{Identifier, Sort};
pub(crate) use self::fun::{Fun, FunRecord, Stamp};
pub(crate) use self::iodata::Piece;
pub(crate) use self::list::Improper;
pub(crate) use self::map::{Map, Pairs};
pub(crate) use self::node::Node;
pub(crate) use self::record::Record;
pub(crate) use self::reference::Reference;
use crate::heap::atom::Atom;

/// How many levels of a term an operation follows on the native stack, before it takes a work list.
const NESTING: u32 = 8;

/// A term that is valid for `'a`.
///
/// Allocation borrows a heap and a collection needs it exclusively, so no term outlives the
/// collection that would move it. `==` is Erlang's `=:=`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Term<'a>(usize, PhantomData<&'a usize>);

/// A term, told apart by its type.
#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    Small(isize),
    /// The magnitude has no leading zero, and its least significant word comes first.
    Big {
        negative: bool,
        magnitude: &'a [usize],
    },
    Float(f64),
    Atom(Atom),
    Reference(Reference),
    Fun(Fun<'a>),
    Port(usize),
    Pid(usize),
    /// A pid, port or reference of another node or creation.
    Foreign(&'a Identifier),
    Tuple(&'a [Term<'a>]),
    /// A native record, with its definition.
    Record(Term<'a>, &'a [Term<'a>]),
    Map,
    Nil,
    Cons(Term<'a>, Term<'a>),
    Bits(Bits<'a>),
}

impl Term<'static> {
    pub(crate) const NIL: Term<'static> = Term(abi::NIL as usize, PhantomData);
    /// The largest small integer.
    pub(crate) const SMALL_MAX: isize = abi::small_max(Word::HOST) as isize;
    /// The smallest small integer.
    pub(crate) const SMALL_MIN: isize = !Term::SMALL_MAX;
    /// It is set in the number of a port's process, so that a pid from an earlier run never reaches
    /// a port, nor such a port a process. A port's term has no room for it.
    pub(crate) const PORT_MARK: usize = 1 << (usize::BITS - abi::PID_SHIFT - 1);

    /// The term for an integer that is known to be small. `Heap::int` takes any.
    #[inline]
    pub(crate) const fn small(value: isize) -> Term<'static> {
        debug_assert!(value >= Term::SMALL_MIN && value <= Term::SMALL_MAX);
        Term((value << SMALL_SHIFT) as usize, PhantomData)
    }

    #[inline]
    pub(crate) fn try_small(value: impl TryInto<isize>) -> Option<Term<'static>> {
        let value = value.try_into().ok()?;
        (Term::SMALL_MIN..=Term::SMALL_MAX).contains(&value).then(|| Term::small(value))
    }

    #[inline]
    pub(crate) fn bool(value: bool) -> Term<'static> {
        if value { atom!("true") } else { atom!("false") }
    }

    #[inline]
    pub(crate) const fn pid(number: usize) -> Term<'static> {
        Term(number << abi::PID_SHIFT | abi::PID as usize, PhantomData)
    }

    #[inline]
    pub(crate) const fn port(number: usize) -> Term<'static> {
        Term(number << abi::PORT_SHIFT | abi::PORT as usize, PhantomData)
    }
}

impl<'a> Term<'a> {
    /// # Safety
    /// `word` is a term, and what it points to stays in place and unchanged for `'a`.
    #[inline]
    pub(crate) const unsafe fn from_word(word: usize) -> Term<'a> {
        Term(word, PhantomData)
    }

    #[inline]
    pub(crate) const fn word(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub(crate) fn view(self) -> View<'a> {
        if let Some(value) = self.as_small() {
            return View::Small(value);
        }
        if let Some((head, tail)) = self.as_cons() {
            return View::Cons(head, tail);
        }
        let Some(kind) = self.kind() else {
            let other = || self.as_pid().map(View::Pid).or(self.port_id().map(View::Port));
            return self.as_atom().map(View::Atom).or_else(other).unwrap_or(View::Nil);
        };
        match kind {
            Kind::Tuple => View::Tuple(self.fields()),
            Kind::Fun => View::Fun(Fun::of(self)),
            Kind::FlatMap | Kind::HashMap => View::Map,
            Kind::Record => View::Record(self.fields()[0], &self.fields()[1..]),
            Kind::Slice | Kind::InlineBits => View::Bits(Bits::of(self, kind)),
            Kind::BigPositive => View::Big { negative: false, magnitude: self.payload() },
            Kind::BigNegative => View::Big { negative: true, magnitude: self.payload() },
            Kind::Float => View::Float(self.float_value()),
            Kind::Reference | Kind::Resource => View::Reference(Reference::of(self, kind)),
            Kind::External => View::Foreign(Identifier::of(self)),
            Kind::HashNode | Kind::Buffer => unreachable!("{kind:?} is no term"),
        }
    }

    /// The term itself, if it points into no heap.
    #[inline]
    pub(crate) fn as_immediate(self) -> Option<Term<'static>> {
        (!is_pointer(self.0)).then_some(Term(self.0, PhantomData))
    }

    #[inline]
    pub(crate) fn is_nil(self) -> bool {
        self.0 == abi::NIL as usize
    }

    /// Whether it is nil or a cell.
    #[inline]
    pub(crate) fn is_list(self) -> bool {
        self.is_nil() || self.as_cons().is_some()
    }

    #[inline]
    pub(crate) fn is_map(self) -> bool {
        matches!(self.kind(), Some(Kind::FlatMap | Kind::HashMap))
    }

    #[inline]
    pub(crate) fn is_integer(self) -> bool {
        self.as_small().is_some()
            || matches!(self.kind(), Some(Kind::BigPositive | Kind::BigNegative))
    }

    #[inline]
    pub(crate) fn as_small(self) -> Option<isize> {
        self.has_tag(abi::PRIMARY_MASK, abi::SMALL).then_some(self.0 as isize >> SMALL_SHIFT)
    }

    /// Its value, if it is an integer that fits in `T`, which has at most 64 bits.
    #[inline]
    pub(crate) fn as_int<T: TryFrom<i128>>(self) -> Option<T> {
        let value = match self.as_small() {
            Some(value) => value as i128,
            None => self.big_value()?,
        };
        value.try_into().ok()
    }

    fn big_value(self) -> Option<i128> {
        let View::Big { negative, magnitude } = self.view() else { return None };
        if size_of_val(magnitude) > size_of::<u64>() {
            return None;
        }
        let value = magnitude.iter().rfold(0, |high, &low| high << usize::BITS | low as i128);
        Some(if negative { -value } else { value })
    }

    #[inline]
    pub(crate) fn as_float(self) -> Option<f64> {
        (self.kind()? == Kind::Float).then(|| self.float_value())
    }

    #[inline]
    fn float_value(self) -> f64 {
        // SAFETY: only floats get here, and their payload is eight bytes.
        unsafe { self.payload().as_ptr().cast::<f64>().read_unaligned() }
    }

    #[inline]
    pub(crate) fn as_atom(self) -> Option<Atom> {
        // SAFETY: the tag says that it is an atom.
        self.has_tag(abi::SECONDARY_MASK, abi::ATOM).then(|| unsafe { Atom::from_word(self.0) })
    }

    /// The name of an atom, for matching options against.
    #[inline]
    pub(crate) fn atom_name(self) -> Option<&'static str> {
        self.as_atom().map(Atom::name)
    }

    #[inline]
    pub(crate) fn as_bool(self) -> Option<bool> {
        [true, false].into_iter().find(|&value| self.0 == Term::bool(value).0)
    }

    #[inline]
    pub(crate) fn as_pid(self) -> Option<usize> {
        self.has_tag(abi::SECONDARY_MASK, abi::PID).then_some(self.0 >> abi::PID_SHIFT)
    }

    /// The number of a port's process.
    #[inline]
    pub(crate) fn as_port(self) -> Option<usize> {
        self.port_id().map(|id| id | Term::PORT_MARK)
    }

    /// The number that a port is known by.
    #[inline]
    pub(crate) fn port_id(self) -> Option<usize> {
        self.has_tag(abi::PORT_MASK, abi::PORT).then_some(self.0 >> abi::PORT_SHIFT)
    }

    #[inline]
    pub(crate) fn as_cons(self) -> Option<(Term<'a>, Term<'a>)> {
        self.has_tag(abi::PRIMARY_MASK, abi::CONS).then(|| {
            // SAFETY: the tag says that two terms lie there.
            let [head, tail] = unsafe { *((self.0 - abi::CONS as usize) as *const [Term<'a>; 2]) };
            (head, tail)
        })
    }

    #[inline]
    pub(crate) fn as_tuple(self) -> Option<&'a [Term<'a>]> {
        self.as_object(Kind::Tuple)
    }

    /// The elements of a tuple of `N`.
    #[inline]
    pub(crate) fn as_array<const N: usize>(self) -> Option<[Term<'a>; N]> {
        let has_size = self.header()? == abi::header(Kind::Tuple, N as u64) as usize;
        has_size.then(|| self.fields())?.try_into().ok()
    }

    /// The payload of an object of `kind`, which must be one that holds only terms.
    #[inline]
    pub(crate) fn as_object(self, kind: Kind) -> Option<&'a [Term<'a>]> {
        assert!(kind <= Kind::Record);
        (self.kind()? == kind).then(|| self.fields())
    }

    /// The kind in its header, if it has one.
    #[inline]
    pub(crate) fn kind(self) -> Option<Kind> {
        // SAFETY: a boxed term points to a header.
        self.header().map(|header| unsafe { header_kind(header) })
    }

    #[inline]
    fn header(self) -> Option<usize> {
        // SAFETY: the tag says that a header lies there.
        self.has_tag(abi::PRIMARY_MASK, abi::BOXED).then(|| unsafe { *self.object() })
    }

    /// The words after its header, or none if it is not boxed.
    #[inline]
    pub(crate) fn payload(self) -> &'a [usize] {
        self.header().map_or(&[], |header| {
            // SAFETY: a header gives the number of words after it.
            unsafe { std::slice::from_raw_parts(self.object().add(1), header_words(header)) }
        })
    }

    #[inline(always)]
    fn fields(self) -> &'a [Term<'a>] {
        debug_assert!(self.kind().is_some_and(|kind| kind <= Kind::Record));
        let object = self.object();
        // SAFETY: the callers have seen a kind whose payload is all terms.
        unsafe { std::slice::from_raw_parts(object.add(1).cast(), header_words(*object)) }
    }

    #[inline]
    fn object(self) -> *const usize {
        self.0.wrapping_sub(abi::BOXED as usize) as *const usize
    }

    #[inline]
    fn has_tag(self, mask: u64, tag: u64) -> bool {
        self.0 & mask as usize == tag as usize
    }
}

#[inline]
pub(crate) fn is_cell(word: usize) -> bool {
    word & abi::PRIMARY_MASK as usize == abi::CONS as usize
}

/// Whether a word is a cell or a boxed term.
#[inline]
pub(crate) fn is_pointer(word: usize) -> bool {
    word.wrapping_sub(1) & abi::PRIMARY_MASK as usize <= 1
}

#[inline]
pub(crate) fn is_header(word: usize) -> bool {
    word & abi::SECONDARY_MASK as usize == abi::HEADER as usize
}

/// # Safety
/// `header` is a header.
#[inline]
pub(crate) unsafe fn header_kind(header: usize) -> Kind {
    // SAFETY: a header is made from a kind.
    unsafe { std::mem::transmute::<u8, Kind>(header as u8 >> abi::KIND_SHIFT) }
}

/// The number of words after a header.
#[inline]
pub(crate) fn header_words(header: usize) -> usize {
    header >> abi::SIZE_SHIFT
}
