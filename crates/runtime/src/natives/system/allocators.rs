//! The program's memory by what it holds, as `memory/0` and OTP's allocators tell it.
//!
//! One allocator serves everything here. So each of OTP's is shown with the blocks that it would
//! have, in a carrier that they fill, and `std_alloc` has the rest of what the system has given the
//! program as a carrier without blocks. There may be none, since a block counts with the pages of it
//! that have not been touched yet.

use std::sync::Mutex;

use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::heap::{Heap, buffer_bytes, literal, statics};
use crate::sys::{lock, memory};
use crate::vm::ets::directory;
use crate::vm::scheduler::rounds::round;
use crate::vm::scheduler::table;
use crate::vm::tracing::properties;

const NAMES: [&str; 10] = [
    "temp_alloc",
    "sl_alloc",
    "std_alloc",
    "ll_alloc",
    "eheap_alloc",
    "ets_alloc",
    "fix_alloc",
    "literal_alloc",
    "binary_alloc",
    "driver_alloc",
];

/// The bytes of each kind.
pub(super) struct Usage {
    pub(super) processes: usize,
    pub(super) binaries: usize,
    pub(super) atoms: usize,
    pub(super) tables: usize,
    pub(super) literals: usize,
}

/// The highest that a figure has been seen at, by allocator and in the order of [`figures`].
static PEAKS: Mutex<[[usize; 4]; NAMES.len()]> = Mutex::new([[0; 4]; NAMES.len()]);

impl Usage {
    /// Each process is asked for its size, so this blocks until those that run elsewhere answer.
    pub(super) fn measure() -> Usage {
        let tables = directory::tables();
        Usage {
            processes: round(|it| it.bytes(), |it, ticket| ticket.answer(it.bytes())),
            binaries: buffer_bytes(),
            atoms: atom_count() * 2 * erlcast_abi::term::atom::ALIGN as usize,
            tables: tables.iter().map(|table| table.words() * size_of::<usize>()).sum(),
            literals: literal::used_bytes(),
        }
    }

    pub(super) fn total(&self) -> usize {
        self.processes + self.binaries + self.atoms + self.tables + self.literals
    }
}

fn atom_count() -> usize {
    statics::atom_count() + Atom::made()
}

pub(super) fn names(heap: &Heap) -> Term<'_> {
    heap.list(NAMES.map(|name| Atom::known(name).term()))
}

/// The instances of an allocator, or `false` if there is none of that name. It may block.
pub(super) fn instances<'a>(heap: &'a Heap, name: Term<'static>) -> Term<'a> {
    // This one cannot be disabled, and gives a list of its properties.
    if name == atom!(erts_mmap) {
        return Term::NIL;
    }
    let Some(index) = NAMES.iter().position(|&it| Some(it) == name.atom_name()) else {
        return Term::bool(false);
    };
    let (now, known_peaks) = figures(NAMES[index]);
    let peaks = {
        let peaks = &mut lock(&PEAKS)[index];
        *peaks = std::array::from_fn(|at| peaks[at].max(now[at]).max(known_peaks[at]));
        *peaks
    };

    let carriers = |now: [usize; 4], peaks: [usize; 4]| {
        // The present amount, the highest since the last call, and the highest ever.
        let row = |key, at: usize| {
            heap.tuple(&[key, heap.int(now[at]), heap.int(now[at]), heap.int(peaks[at])])
        };
        let blocks = heap.tuple(&[name, heap.list([row(atom!(count), 0), row(atom!(size), 1)])]);
        let blocks = heap.tuple(&[atom!(blocks), heap.list([blocks])]);
        heap.list([blocks, row(atom!(carriers), 2), row(atom!(carriers_size), 3)])
    };
    let rows = [
        ("options", Term::NIL),
        ("mbcs", carriers(now, peaks)),
        ("sbcs", carriers([0; 4], [0; 4])),
        ("calls", Term::NIL),
    ];
    heap.list([heap.tuple(&[atom!(instance), Term::small(0), properties(heap, &rows)])])
}

/// The number of an allocator's blocks and their bytes, and the same for its carriers: as they are
/// now, and as high as the system knows them to have been.
fn figures(name: &str) -> ([usize; 4], [usize; 4]) {
    let usage = Usage::measure;
    let (count, bytes) = match name {
        "eheap_alloc" => (table::count(), usage().processes),
        "ets_alloc" => (directory::tables().len(), usage().tables),
        "ll_alloc" => (atom_count(), usage().atoms),
        // These are not counted one by one.
        "binary_alloc" => (1, buffer_bytes()),
        "literal_alloc" => (1, literal::used_bytes()),
        "std_alloc" => {
            let (held, private) = (usage().total(), memory::private_bytes().unwrap_or_default());
            let [now, peak] = [private.now, private.peak].map(|bytes| bytes.saturating_sub(held));
            return ([0, 0, 1, now], [0, 0, 1, peak]);
        }
        _ => (0, 0),
    };
    (if bytes == 0 { [0; 4] } else { [count, bytes, 1, bytes] }, [0; 4])
}
