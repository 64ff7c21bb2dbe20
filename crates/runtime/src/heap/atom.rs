//! Atoms. Those of the program are static data, and the rest are made on demand and never freed.

use std::alloc::{Layout, alloc_zeroed};
use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::sync::atomic::{self, AtomicUsize};
use std::sync::{LazyLock, PoisonError, RwLock};

use erlcast_abi::term::{ATOM, atom as record};
use rustc_hash::FxHashMap;

use crate::heap::statics;
use crate::heap::term::{Term, compare_bytes};

/// The term for an atom that the runtime names: `atom!(badarg)` or `atom!("EXIT")`.
macro_rules! atom {
    ($name:ident) => {{
        static KNOWN: $crate::heap::atom::Known = $crate::heap::atom::Known::new(stringify!($name));
        KNOWN.term()
    }};
    ($name:literal) => {{
        static KNOWN: $crate::heap::atom::Known = $crate::heap::atom::Known::new($name);
        KNOWN.term()
    }};
}

/// The most characters in an atom.
pub(crate) const LENGTH_LIMIT: usize = 255;

/// The most atoms that a program can make while it runs.
pub(crate) fn count_limit() -> usize {
    crate::sys::settings::emulator().atom_limit.unwrap_or(1 << 20)
}

/// An atom: the tagged address of its record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Atom(usize);

static MADE: LazyLock<RwLock<FxHashMap<&'static str, Atom>>> = LazyLock::new(RwLock::default);

impl Atom {
    /// # Safety
    /// `word` is an atom.
    #[inline]
    pub(crate) unsafe fn from_word(word: usize) -> Atom {
        Atom(word)
    }

    /// The atom called `name`, unless the name is too long or there are too many atoms.
    pub(crate) fn new(name: &str) -> Option<Atom> {
        Atom::existing(name).or_else(|| {
            let fits = name.chars().count() <= LENGTH_LIMIT && Atom::made() < count_limit();
            fits.then(|| Atom::make(name))
        })
    }

    /// The atom for a name in the runtime's own source, which no limit refuses.
    pub(crate) fn known(name: &'static str) -> Atom {
        Atom::existing(name).unwrap_or_else(|| Atom::make(name))
    }

    pub(crate) fn existing(name: &str) -> Option<Atom> {
        let hash = record::hash(name);
        statics::atom(name, hash).or_else(|| Atom::find_made(name, hash))
    }

    #[inline]
    pub(super) fn is_called(self, name: &str, hash: u32) -> bool {
        self.name_hash() == hash && compare_bytes(self.name().as_bytes(), name.as_bytes()).is_eq()
    }

    /// The atom whose name is `bytes` in UTF-8. What `find` gives for it is remembered, since the
    /// terms that a program decodes have the same few atoms over and over.
    #[inline]
    pub(crate) fn recent(bytes: &[u8], find: fn(&str) -> Option<Atom>) -> Option<Atom> {
        const SLOT_BITS: u32 = 10;
        static RECENT: [AtomicUsize; 1 << SLOT_BITS] =
            [const { AtomicUsize::new(0) }; 1 << SLOT_BITS];

        let wanted @ [head, tail] = ends(bytes);
        let mixed = (head.wrapping_add(bytes.len() as u64) ^ tail.rotate_left(29))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &RECENT[(mixed >> (u64::BITS - SLOT_BITS)) as usize];
        if let word @ 1.. = slot.load(atomic::Ordering::Acquire) {
            let name = Atom(word).name().as_bytes();
            let is_covered = name.len() <= size_of_val(&wanted);
            if name.len() == bytes.len() && ends(name) == wanted && (is_covered || name == bytes) {
                return Some(Atom(word));
            }
        }
        let atom = find(str::from_utf8(bytes).ok()?)?;
        slot.store(atom.0, atomic::Ordering::Release);
        Some(atom)
    }

    /// Each thread remembers what it has found, since the lock is shared by all.
    fn find_made(name: &str, hash: u32) -> Option<Atom> {
        const SLOTS: usize = 256;
        thread_local! {
            static RECENT: [Cell<Option<Atom>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] };
        }

        RECENT.with(|recent| {
            let slot = &recent[hash as usize % SLOTS];
            if slot.get().is_none_or(|atom| !atom.is_called(name, hash)) {
                slot.set(Some(*MADE.read().unwrap_or_else(PoisonError::into_inner).get(name)?));
            }
            slot.get()
        })
    }

    /// The number of atoms that are not the program's own.
    pub(crate) fn made() -> usize {
        MADE.read().unwrap_or_else(PoisonError::into_inner).len()
    }

    fn make(name: &str) -> Atom {
        let mut made = MADE.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&atom) = made.get(name) {
            return atom;
        }
        let size = record::NAME as usize + name.len();
        let layout = Layout::from_size_align(size, record::ALIGN as usize).expect("a short name");
        // SAFETY: the allocation is aligned and large enough for the record that fills it.
        let atom = unsafe {
            let start = alloc_zeroed(layout.pad_to_align());
            start.cast::<[u32; 2]>().write([record::hash(name), name.len() as u32]);
            start.add(record::NAME as usize).copy_from_nonoverlapping(name.as_ptr(), name.len());
            Atom(start as usize | ATOM as usize)
        };
        made.insert(atom.name(), atom);
        atom
    }

    #[inline]
    pub(crate) fn term(self) -> Term<'static> {
        // SAFETY: an atom is a term, and its record is never freed.
        unsafe { Term::from_word(self.0) }
    }

    #[inline]
    pub(crate) fn address(self) -> usize {
        self.0 - ATOM as usize
    }

    /// A hash of the name, the same in every run.
    #[inline]
    pub(crate) fn name_hash(self) -> u32 {
        // SAFETY: a record starts with its hash.
        unsafe { *(self.address() as *const u32) }
    }

    /// The first eight bytes of its name, as a number in the same order.
    #[inline(always)]
    fn prefix(self) -> u64 {
        // SAFETY: a record is filled up with zeros to its alignment.
        u64::from_be_bytes(unsafe { *((self.address() + record::NAME as usize) as *const [u8; 8]) })
    }

    #[inline(never)]
    fn compare_names(self, other: Atom) -> Ordering {
        if statics::has_atom(self) && statics::has_atom(other) {
            self.0.cmp(&other.0)
        } else {
            compare_bytes(self.name().as_bytes(), other.name().as_bytes())
        }
    }

    #[inline]
    pub(crate) fn name(self) -> &'static str {
        // SAFETY: a record has its length and then that much UTF-8, and is never freed.
        unsafe {
            let length = *(self.address() as *const u32).add(1) as usize;
            let start = (self.address() + record::NAME as usize) as *const u8;
            std::str::from_utf8_unchecked(std::slice::from_raw_parts(start, length))
        }
    }
}

/// The first and the last eight of `bytes`, or if they are fewer, all of them in some order.
#[inline(always)]
fn ends(bytes: &[u8]) -> [u64; 2] {
    if let (Some(&head), Some(&tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return [u64::from_ne_bytes(head), u64::from_ne_bytes(tail)];
    }
    if let (Some(&head), Some(&tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return [u32::from_ne_bytes(head).into(), u32::from_ne_bytes(tail).into()];
    }
    match *bytes {
        [] => [0, 0],
        [first, ..] => {
            let others = [bytes[bytes.len() / 2], bytes[bytes.len() - 1]];
            [first.into(), u16::from_ne_bytes(others).into()]
        }
    }
}

impl Ord for Atom {
    #[inline(always)]
    fn cmp(&self, other: &Atom) -> Ordering {
        self.prefix().cmp(&other.prefix()).then_with(|| self.compare_names(*other))
    }
}

impl PartialOrd for Atom {
    #[inline]
    fn partial_cmp(&self, other: &Atom) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What [`atom!`] expands to: an atom that is looked up on first use.
pub(crate) struct Known {
    name: &'static str,
    word: AtomicUsize,
}

impl Known {
    pub(crate) const fn new(name: &'static str) -> Known {
        Known { name, word: AtomicUsize::new(0) }
    }

    #[inline]
    pub(crate) fn term(&self) -> Term<'static> {
        match self.word.load(atomic::Ordering::Acquire) {
            0 => self.look_up(),
            word => Atom(word).term(),
        }
    }

    #[cold]
    fn look_up(&self) -> Term<'static> {
        let atom = Atom::known(self.name);
        self.word.store(atom.0, atomic::Ordering::Release);
        atom.term()
    }
}
