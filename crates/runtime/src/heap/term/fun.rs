//! Funs.

mod record;

use erlcast_abi::code::fun::Kind as Origin;

pub(crate) use self::record::{FunRecord, Stamp};
use super::{Kind, Term};
use crate::heap::Heap;
use crate::heap::atom::Atom;

/// A term that is a fun.
#[derive(Clone, Copy)]
pub(crate) struct Fun<'a>(Term<'a>);

/// What tells two funs apart, besides their captured values. Inlining copies a fun's code and
/// record, so their addresses do not.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity {
    is_external: bool,
    module: Atom,
    within: Within,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Within {
    Named(Atom, u8),
    Stamped(&'static Stamp),
}

impl<'a> Fun<'a> {
    #[inline]
    pub(super) fn of(term: Term<'a>) -> Fun<'a> {
        Fun(term)
    }

    /// `fun Module:Name/Arity`, whether or not there is such a function.
    #[inline]
    pub(crate) fn external(heap: &'a Heap, module: Atom, name: Atom, arity: u8) -> Fun<'a> {
        Fun::new(heap, FunRecord::export(module, name, arity), &[])
    }

    /// # Panics
    /// Unless `captured` has as many values as the record says.
    #[inline(always)]
    pub(crate) fn new(
        heap: &'a Heap,
        record: &'static FunRecord,
        captured: &[Term<'a>],
    ) -> Fun<'a> {
        assert_eq!(captured.len(), record.captured());
        // SAFETY: the address of a record is aligned, and so passes for a small integer.
        let record = unsafe { Term::from_word(std::ptr::from_ref(record) as usize) };
        Fun(heap.object_around(Kind::Fun, captured, (0, record), |_| {}))
    }

    #[inline]
    pub(crate) fn record(self) -> &'static FunRecord {
        // SAFETY: a fun starts with the address of a record, and none is ever freed.
        unsafe { &*(*self.0.object().add(1) as *const FunRecord) }
    }

    #[inline]
    pub(crate) fn term(self) -> Term<'a> {
        self.0
    }

    #[inline]
    pub(crate) fn module(self) -> Atom {
        self.record().module()
    }

    /// The name of the function, such as `'-f/1-fun-0-'`.
    #[inline]
    pub(crate) fn name(self) -> Atom {
        self.record().name()
    }

    #[inline]
    pub(crate) fn arity(self) -> u8 {
        self.record().arity()
    }

    pub(crate) fn is_external(self) -> bool {
        self.record().origin() == Origin::External
    }

    pub(crate) fn identity(self) -> Identity {
        let named = || Within::Named(self.name(), self.arity());
        Identity {
            is_external: self.is_external(),
            module: self.module(),
            within: self.record().given_stamp().map_or_else(named, Within::Stamped),
        }
    }

    /// A hash of its identity within its module.
    pub(crate) fn name_hash(self) -> u32 {
        let stamp = self.record().given_stamp();
        stamp.map_or_else(|| self.name().name_hash(), |stamp| stamp.uniq ^ stamp.index)
    }

    /// What stands for a local fun outside the program.
    pub(crate) fn stamp(self) -> Stamp {
        self.record().stamp()
    }

    #[inline]
    pub(crate) fn captured(self) -> &'a [Term<'a>] {
        &self.0.fields()[1..]
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn as_fun(self) -> Option<Fun<'a>> {
        (self.kind()? == Kind::Fun).then_some(Fun(self))
    }
}
