//! Funs.

use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::{LazyLock, Mutex, PoisonError};

use erlcast_abi::code::fun as abi;

use super::{Kind, Term};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::vm::code::Code;
use crate::vm::program;

/// A term that is a fun.
#[derive(Clone, Copy)]
pub(crate) struct Fun<'a>(Term<'a>);

/// Whether a fun is external, and its module, name and arity.
type Identity = (bool, Atom, Atom, u8);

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
            .unwrap_or_else(|| Fun::undefined(heap, (true, module, name, arity), &[]))
    }

    /// A local fun of another program, or of another run of this one, which cannot be called.
    pub(crate) fn foreign(
        heap: &'a Heap,
        module: Atom,
        digest: [u8; 16],
        arity: u8,
        captured: &[Term<'a>],
    ) -> Option<Fun<'a>> {
        let name = Atom::new(&format!("-{:032x}-", u128::from_be_bytes(digest)))?;
        Some(Fun::undefined(heap, (false, module, name, arity), captured))
    }

    #[cold]
    fn undefined(heap: &'a Heap, identity: Identity, captured: &[Term<'a>]) -> Fun<'a> {
        static RECORDS: LazyLock<Mutex<HashMap<Identity, &Record>>> = LazyLock::new(Mutex::default);

        let mut records = RECORDS.lock().unwrap_or_else(PoisonError::into_inner);
        let record: *const Record = *records.entry(identity).or_insert_with(|| {
            let (external, module, name, arity) = identity;
            let (callable_arity, arity) = (abi::UNDEFINED as usize, arity.into());
            let external = external.into();
            Box::leak(Box::new(Record {
                code: None,
                callable_arity,
                arity,
                module,
                name,
                external,
            }))
        });
        // SAFETY: the address of a record is aligned, and so passes for a small integer.
        let record = unsafe { Term::from_word(record as usize) };
        Fun(heap.object_from(Kind::Fun, &[&[record], captured], |_| {}))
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
    pub(crate) fn identity(self) -> Identity {
        (self.is_external(), self.module(), self.name(), self.arity())
    }

    /// The number of a local fun within its function: the 2 of `'-f/1-fun-2-'`.
    pub(crate) fn index(self) -> u32 {
        let number = self.name().name().strip_suffix('-').and_then(|it| it.rsplit('-').next());
        number.and_then(|it| it.parse::<u16>().ok()).map_or(0, u32::from)
    }

    /// What stands for a local fun's identity outside the program. It is the same in every run.
    pub(crate) fn digest(self) -> [u8; 16] {
        // FNV-1a. No name has the byte that separates the parts.
        let (module, name) = (self.module().name().bytes(), self.name().name().bytes());
        let bytes = module.chain([0xff]).chain(name).chain([0xff, self.arity()]);
        let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul(1 << 88 | 0x13b);
        bytes.fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step).to_be_bytes()
    }

    /// 27 bits of the digest, which a local fun is printed with.
    pub(crate) fn uniq(self) -> u32 {
        u128::from_be_bytes(self.digest()) as u32 >> 5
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
