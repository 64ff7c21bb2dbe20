//! The tables that the compiler made for this program.

use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::sync::OnceLock;

use erlcast_abi::program::{Field, export_hash};
use erlcast_abi::term::atom as record;

use crate::heap::atom::Atom;
use crate::heap::term::{Fun, Term};
use crate::vm::code::Code;
use crate::vm::process::Process;

/// The program record.
#[repr(C)]
pub(crate) struct Program {
    pub(crate) enter: unsafe extern "C" fn(*mut Process, Code),
    pub(crate) bottom: Code,
    atoms: Table,
    first_atom: usize,
    last_atom: usize,
    exports: Table,
    files: *const *const c_char,
    manifest: *const u8,
    manifest_bytes: usize,
}

assert_fields!(Program {
    enter: Field::Enter,
    bottom: Field::Bottom,
    atoms.words: Field::Atoms,
    atoms.mask: Field::AtomMask,
    first_atom: Field::FirstAtom,
    last_atom: Field::LastAtom,
    exports.words: Field::Exports,
    exports.mask: Field::ExportMask,
    files: Field::Files,
    manifest: Field::Manifest,
    manifest_bytes: Field::ManifestBytes,
});

// SAFETY: it points only to static data that nothing changes.
unsafe impl Sync for Program {}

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
static PROGRAM: OnceLock<&'static Program> = OnceLock::new();

/// Makes `program` the one that runs. This must come before the first use of an atom.
pub(crate) fn install(program: &'static Program) {
    PROGRAM.get_or_init(|| program);
}

#[inline]
pub(crate) fn get() -> Option<&'static Program> {
    PROGRAM.get().copied()
}

/// The program's own atom called `name`.
pub(crate) fn atom(name: &str) -> Option<Atom> {
    get()?.atoms.probe(record::hash(name)).filter_map(Term::as_atom).find(|it| it.name() == name)
}

#[inline]
pub(crate) fn has_atom(atom: Atom) -> bool {
    get().is_some_and(|it| (it.first_atom..=it.last_atom).contains(&atom.address()))
}

/// The number of the program's own atoms.
pub(crate) fn atom_count() -> usize {
    get().map_or(0, |program| program.atoms.terms().count())
}

/// The literal `fun Module:Name/Arity`, which may still be undefined.
#[inline]
pub(crate) fn export(module: Atom, name: Atom, arity: u8) -> Option<Fun<'static>> {
    let hash = export_hash(module.name_hash(), name.name_hash(), arity.into());
    let mut funs = get()?.exports.probe(hash).filter_map(Term::as_fun);
    funs.find(|fun| fun.name() == name && fun.module() == module && fun.arity() == arity)
}

/// The functions that a dynamic call can reach.
pub(crate) fn exports() -> impl Iterator<Item = Fun<'static>> {
    let terms = get().into_iter().flat_map(|program| program.exports.terms());
    terms.filter_map(Term::as_fun).filter(|fun| fun.is_defined())
}

/// What the build says of itself, in the external format.
pub(crate) fn manifest() -> &'static [u8] {
    // SAFETY: the compiler gave the address and size of static bytes.
    get().map_or(&[], |it| unsafe { std::slice::from_raw_parts(it.manifest, it.manifest_bytes) })
}

/// The name of a source file.
///
/// # Safety
/// `index` comes from one of the program's line tables.
pub(crate) unsafe fn file(index: u32) -> &'static str {
    // SAFETY: line tables index the files, which are C strings.
    let name = get().map(|it| unsafe { CStr::from_ptr(*it.files.add(index as usize)) });
    name.and_then(|name| name.to_str().ok()).unwrap_or_default()
}
