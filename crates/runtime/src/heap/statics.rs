//! The terms that the compiler laid out for this program, and the tables that lead to them.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::OnceLock;

use erlcast_abi::program::{Field, export_hash, module};

use super::atom::Atom;
use super::term::{Fun, FunRecord, Term};

/// The address of generated code, which only generated code can call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Code(pub(crate) NonNull<c_void>);

// SAFETY: code is static.
unsafe impl Send for Code {}
// SAFETY: code is static.
unsafe impl Sync for Code {}

/// The start of the program record.
#[repr(C)]
pub(crate) struct Statics {
    atoms: Table,
    first_atom: usize,
    last_atom: usize,
    exports: Table,
    first_fun: *const FunRecord,
    funs_end: *const FunRecord,
    modules: Array<NativeModule>,
    appended_end: usize,
}

assert_fields!(Statics {
    atoms.words: Field::Atoms,
    atoms.mask: Field::AtomMask,
    first_atom: Field::FirstAtom,
    last_atom: Field::LastAtom,
    exports.words: Field::Exports,
    exports.mask: Field::ExportMask,
    first_fun: Field::FirstFun,
    funs_end: Field::FunsEnd,
    modules.start: Field::Modules,
    modules.count: Field::ModuleCount,
    appended_end: Field::AppendedEnd,
});

// SAFETY: it points only to static data, in which nothing but atomics changes.
unsafe impl Sync for Statics {}

/// Two words of the program record: the address of some items, and their number.
#[repr(C)]
pub(crate) struct Array<T: 'static> {
    start: *const T,
    count: usize,
}

impl<T> Array<T> {
    #[inline]
    pub(crate) fn items(&self) -> &'static [T] {
        // SAFETY: only the compiler makes an array, and gives it the address of static items.
        unsafe { std::slice::from_raw_parts(self.start, self.count) }
    }
}

/// A module that has native code.
#[repr(C)]
pub(crate) struct NativeModule {
    pub(crate) name: Atom,
    is_sealed: usize,
    pub(crate) digest: &'static [u8; 16],
}

assert_fields!(NativeModule {
    name: module::NAME,
    is_sealed: module::IS_SEALED,
    digest: module::DIGEST,
});

impl NativeModule {
    /// Whether other modules' code calls it directly, so that it cannot be replaced.
    pub(crate) fn is_sealed(&self) -> bool {
        self.is_sealed != 0
    }
}

/// A hash table of terms.
#[repr(C)]
struct Table {
    words: *const usize,
    mask: usize,
}

impl Table {
    fn words(&self) -> &[usize] {
        // SAFETY: the compiler made a table of this size.
        unsafe { std::slice::from_raw_parts(self.words, self.mask + 1) }
    }

    /// The terms that might have `hash`.
    #[inline]
    fn probe(&self, hash: u32) -> impl Iterator<Item = Term<'static>> {
        let words = (hash as usize..).map(|at| self.words()[at & self.mask]);
        // SAFETY: what is not empty is a literal.
        words.take_while(|&word| word != 0).map(|word| unsafe { Term::from_word(word) })
    }

    fn terms(&self) -> impl Iterator<Item = Term<'static>> {
        let words = self.words().iter().filter(|&&word| word != 0);
        // SAFETY: what is not empty is a literal.
        words.map(|&word| unsafe { Term::from_word(word) })
    }
}

/// Absent only in the runtime's own tests.
static STATICS: OnceLock<&'static Statics> = OnceLock::new();

/// This must come before the first use of an atom.
pub(crate) fn install(statics: &'static Statics) {
    STATICS.get_or_init(|| statics);
}

#[inline]
fn get() -> Option<&'static Statics> {
    STATICS.get().copied()
}

/// The addresses of the code and data that follow the linker's image. It ends at 0 if there are none.
#[inline]
pub(crate) fn appended() -> Range<usize> {
    get().map_or(0..0, |statics| std::ptr::from_ref(statics).addr()..statics.appended_end)
}

/// The program's own atom called `name`, whose hash is given.
#[inline]
pub(super) fn atom(name: &str, hash: u32) -> Option<Atom> {
    get()?.atoms.probe(hash).filter_map(Term::as_atom).find(|it| it.is_called(name, hash))
}

#[inline]
pub(crate) fn has_atom(atom: Atom) -> bool {
    get().is_some_and(|it| (it.first_atom..=it.last_atom).contains(&atom.address()))
}

/// The number of the program's own atoms.
pub(crate) fn atom_count() -> usize {
    get().map_or(0, |statics| statics.atoms.terms().count())
}

/// The literal `fun Module:Name/Arity`, which need not have native code.
#[inline]
pub(crate) fn export(module: Atom, name: Atom, arity: u8) -> Option<Fun<'static>> {
    let hash = export_hash(module.name_hash(), name.name_hash(), arity.into());
    let mut funs = get()?.exports.probe(hash).filter_map(Term::as_fun);
    funs.find(|fun| fun.name() == name && fun.module() == module && fun.arity() == arity)
}

/// The record of each literal `fun Module:Name/Arity`.
pub(crate) fn exports() -> impl Iterator<Item = &'static FunRecord> {
    let terms = get().into_iter().flat_map(|statics| statics.exports.terms());
    terms.filter_map(Term::as_fun).map(Fun::record)
}

/// The records of the local funs of native code. Inlining gives some funs several.
pub(crate) fn local_funs() -> &'static [FunRecord] {
    let Some(&Statics { first_fun, funs_end, .. }) = get() else { return &[] };
    // SAFETY: the linker has put nothing but records between these two.
    unsafe { std::slice::from_raw_parts(first_fun, funs_end.offset_from_unsigned(first_fun)) }
}

pub(crate) fn modules() -> &'static [NativeModule] {
    get().map_or(&[], |statics| statics.modules.items())
}

pub(crate) fn module(name: Atom) -> Option<&'static NativeModule> {
    // The program's atoms lie in the order of their names.
    let found = modules().binary_search_by_key(&name.address(), |module| module.name.address());
    found.ok().map(|at| &modules()[at])
}
