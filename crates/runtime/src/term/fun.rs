//! Funs.

use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::{LazyLock, Mutex, PoisonError};

use erlcast_abi::code::fun as abi;

use super::{Kind, Term};
use crate::atom::Atom;
use crate::code::Code;
use crate::heap::Heap;
use crate::program;

/// A term that is a fun.
#[derive(Clone, Copy)]
pub(crate) struct Fun<'a>(Term<'a>);

#[repr(C)]
struct Record {
    code: Option<Code>,
    callable_arity: usize,
    arity: usize,
    module: Atom,
    name: Atom,
    external: usize,
}

assert_fields!(Record {
    code: abi::CODE,
    callable_arity: abi::CALLABLE_ARITY,
    arity: abi::ARITY,
    module: abi::MODULE,
    name: abi::NAME,
    external: abi::EXTERNAL,
});

impl<'a> Fun<'a> {
    #[inline]
    pub(super) fn of(term: Term<'a>) -> Fun<'a> {
        Fun(term)
    }

    /// `fun Module:Name/Arity`, whether or not the program has that function.
    #[inline]
    pub(crate) fn external(heap: &'a Heap, module: Atom, name: Atom, arity: u8) -> Fun<'a> {
        program::export(module, name, arity)
            .unwrap_or_else(|| Fun::undefined(heap, module, name, arity))
    }

    #[cold]
    fn undefined(heap: &'a Heap, module: Atom, name: Atom, arity: u8) -> Fun<'a> {
        type Records = HashMap<(Atom, Atom, u8), &'static Record>;
        static RECORDS: LazyLock<Mutex<Records>> = LazyLock::new(Mutex::default);

        let mut records = RECORDS.lock().unwrap_or_else(PoisonError::into_inner);
        let record: *const Record = *records.entry((module, name, arity)).or_insert_with(|| {
            let (callable_arity, arity) = (abi::UNDEFINED as usize, arity.into());
            let record = Record { code: None, callable_arity, arity, module, name, external: 1 };
            Box::leak(Box::new(record))
        });
        // SAFETY: the address of a record is aligned, and so passes for a small integer.
        Fun(heap.object(Kind::Fun, &[unsafe { Term::from_word(record as usize) }]))
    }

    #[inline]
    fn record(self) -> &'static Record {
        // SAFETY: a fun starts with the address of a static record.
        unsafe { &*(*self.0.object().add(1) as *const Record) }
    }

    #[inline]
    pub(crate) fn term(self) -> Term<'a> {
        self.0
    }

    #[inline]
    pub(crate) fn module(self) -> Atom {
        self.record().module
    }

    /// The name of the function, such as `'-f/1-fun-0-'`.
    #[inline]
    pub(crate) fn name(self) -> Atom {
        self.record().name
    }

    #[inline]
    pub(crate) fn arity(self) -> u8 {
        self.record().arity as u8
    }

    pub(crate) fn is_external(self) -> bool {
        self.record().external != 0
    }

    pub(crate) fn is_defined(self) -> bool {
        self.record().code.is_some()
    }

    /// What tells two funs apart, besides their captured values. Inlining copies a fun's code and
    /// record, so their addresses do not.
    pub(crate) fn identity(self) -> (bool, Atom, Atom, u8) {
        (self.is_external(), self.module(), self.name(), self.arity())
    }

    pub(crate) fn captured(self) -> &'a [Term<'a>] {
        &self.0.fields()[1..]
    }

    /// Its code, if it has any and takes `arity` arguments.
    #[inline]
    pub(crate) fn code(self, arity: usize) -> Option<Code> {
        self.record().code.filter(|_| self.record().callable_arity == arity)
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn as_fun(self) -> Option<Fun<'a>> {
        (self.kind()? == Kind::Fun).then_some(Fun(self))
    }
}
