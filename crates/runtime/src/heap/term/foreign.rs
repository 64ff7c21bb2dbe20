//! The pids, ports and references of other nodes, and of other creations of this one.
//!
//! One that a term of this node can stand for is always that term, so the two are never equal.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::mem::offset_of;

use erlcast_abi::term::foreign as abi;

use super::{Kind, Node, Reference, Term, View};
use crate::heap::atom::Atom;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Sort {
    Pid = abi::PID as usize,
    Port = abi::PORT as usize,
    Reference = abi::REFERENCE as usize,
}

/// An identifier with its node, as the external format has it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Identifier {
    pub(crate) sort: Sort,
    pub(crate) node: Atom,
    /// Tells apart the runs of a node that had the same name.
    pub(crate) creation: u32,
    count: u32,
    /// Least significant first, and zero from `count` on. The last only fills the word.
    digits: [u32; Identifier::MOST_DIGITS + 1],
}

const _: () = {
    const WORD: usize = size_of::<usize>();
    assert!(offset_of!(Identifier, sort) == (abi::SORT as usize - 1) * WORD);
    assert!(offset_of!(Identifier, node) == (abi::NODE as usize - 1) * WORD);
    assert!(size_of::<Identifier>() == 2 * WORD + 32);
};

impl Identifier {
    pub(crate) const MOST_DIGITS: usize = 5;

    /// A pid and a port have two digits, and a reference up to [`Identifier::MOST_DIGITS`].
    #[inline]
    pub(crate) fn new(sort: Sort, node: Atom, creation: u32, given: &[u32]) -> Identifier {
        assert!(given.len() <= Identifier::MOST_DIGITS);
        let digit = |at: usize| given.get(at).copied().unwrap_or(0);
        let digits = [digit(0), digit(1), digit(2), digit(3), digit(4), 0];
        Identifier { sort, node, creation, count: given.len() as u32, digits }
    }

    pub(crate) fn digits(&self) -> &[u32] {
        &self.digits[..self.count as usize]
    }

    /// The first two digits: all of a pid or a port.
    pub(crate) fn number(&self) -> u64 {
        u64::from(self.digits[1]) << 32 | u64::from(self.digits[0])
    }

    /// Whether its node has this node's name. If it is foreign too, what it stood for is gone.
    pub(crate) fn names_this_node(&self) -> bool {
        self.node.term() == Term::this_node()
    }

    #[inline]
    pub(crate) fn is_of(&self, node: Node) -> bool {
        self.node == node.name && self.creation == node.creation
    }

    /// The reference of this node that it is, if one can hold its digits.
    pub(crate) fn as_local_reference(&self) -> Option<Reference> {
        Reference::from_digits(*self.digits.first_chunk()?)
    }

    /// The order of two of the same sort. As on OTP, the node comes last for pids and otherwise
    /// first, and leading zeros do not count.
    pub(super) fn compare(&self, other: &Identifier) -> Ordering {
        let nodes = self.node.cmp(&other.node).then(self.creation.cmp(&other.creation));
        let numbers = self.significance().cmp(&other.significance());
        if self.sort == Sort::Pid { numbers.then(nodes) } else { nodes.then(numbers) }
    }

    /// The digits, most significant first.
    pub(super) fn significance(&self) -> [u32; Identifier::MOST_DIGITS] {
        let [first, second, third, fourth, fifth, _] = self.digits;
        if self.sort == Sort::Reference && self.is_of(Node::nameless()) {
            // The last two are a reference's owner, which must count least, as in `Reference`.
            // Only a node without a name finds references of its own run that are too long for that.
            return [third, second, first, fifth, fourth];
        }
        [fifth, fourth, third, second, first]
    }

    pub(super) fn of<'a>(term: Term<'a>) -> &'a Identifier {
        debug_assert!(term.kind() == Some(Kind::External));
        // SAFETY: the callers have seen that kind, and this is its payload.
        unsafe { &*term.payload().as_ptr().cast() }
    }
}

impl PartialEq for Identifier {
    fn eq(&self, other: &Identifier) -> bool {
        let parts = |it: &Identifier| (it.sort, it.node, it.creation, it.digits);
        parts(self) == parts(other)
    }
}

impl Eq for Identifier {}

impl Hash for Identifier {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.number());
        state.write_u32(self.digits[2]);
    }
}

impl<'a> Term<'a> {
    /// Its parts, if it is an identifier of another node or creation.
    #[inline]
    pub(crate) fn as_foreign(self) -> Option<&'a Identifier> {
        (self.kind()? == Kind::External).then(|| Identifier::of(self))
    }

    /// The same, for one sort.
    #[inline]
    pub(crate) fn as_foreign_of(self, sort: Sort) -> Option<&'a Identifier> {
        self.as_foreign().filter(|foreign| foreign.sort == sort)
    }

    /// Its parts, if it is a pid, a port or a reference of any node.
    pub(crate) fn as_identifier(self) -> Option<Identifier> {
        self.as_identifier_on(Node::this())
    }

    /// The same, with `here` for this node.
    #[inline]
    pub(crate) fn as_identifier_on(self, here: Node) -> Option<Identifier> {
        let own = |sort, digits: &[u32]| Identifier::new(sort, here.name, here.creation, digits);
        let halves = |number: usize| [number as u32, (number as u64 >> 32) as u32];
        Some(match self.view() {
            View::Pid(number) => own(Sort::Pid, &halves(number)),
            View::Port(number) => own(Sort::Port, &halves(number)),
            View::Reference(reference) => {
                let count = if reference.owner == 0 { 3 } else { 5 };
                own(Sort::Reference, &reference.digits()[..count])
            }
            View::Foreign(foreign) => *foreign,
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn is_pid(self) -> bool {
        self.as_pid().is_some() || self.as_foreign_of(Sort::Pid).is_some()
    }

    #[inline]
    pub(crate) fn is_port(self) -> bool {
        self.as_port().is_some() || self.as_foreign_of(Sort::Port).is_some()
    }

    #[inline]
    pub(crate) fn is_reference(self) -> bool {
        self.as_reference().is_some() || self.as_foreign_of(Sort::Reference).is_some()
    }

    /// Whether it is an identifier of `sort` from an earlier creation of this node.
    pub(crate) fn is_bygone(self, sort: Sort) -> bool {
        self.as_foreign_of(sort).is_some_and(Identifier::names_this_node)
    }
}
