//! What `system_info/1` says of OTP's allocators. None of them is used here, so each has no carrier
//! and no block. They are listed all the same, since tools such as observer_cli count on that.

use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::vm::tracing::properties;

const NAMES: &str = "temp_alloc sl_alloc std_alloc ll_alloc eheap_alloc ets_alloc fix_alloc \
    literal_alloc binary_alloc driver_alloc";

pub(super) fn names(heap: &Heap) -> Term<'_> {
    heap.list(NAMES.split(' ').map(|name| Atom::known(name).term()))
}

/// The instances of an allocator, or `false` if there is none of that name.
pub(super) fn instances<'a>(heap: &'a Heap, name: Term<'a>) -> Term<'a> {
    // This one cannot be disabled, and gives a list of its properties.
    if name == atom!(erts_mmap) {
        return Term::NIL;
    }
    if !NAMES.split(' ').any(|it| Some(it) == name.atom_name()) {
        return Term::bool(false);
    }
    // The present amount, the highest since the last call, and the highest ever.
    let zero = Term::small(0);
    let none = |key| heap.tuple(&[key, zero, zero, zero]);
    let blocks = heap.tuple(&[name, heap.list([none(atom!(count)), none(atom!(size))])]);
    let blocks = heap.tuple(&[atom!(blocks), heap.list([blocks])]);
    let carriers = heap.list([blocks, none(atom!(carriers)), none(atom!(carriers_size))]);
    let rows =
        [("options", Term::NIL), ("mbcs", carriers), ("sbcs", carriers), ("calls", Term::NIL)];
    heap.list([heap.tuple(&[atom!(instance), zero, properties(heap, &rows)])])
}
