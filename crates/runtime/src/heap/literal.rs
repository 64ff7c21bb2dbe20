//! Terms that no collection moves and no send copies: the program's static data, and one reserved
//! range of addresses for those that are made while it runs.
//!
//! ```text
//! | permanent literals | pools | a mark for each granule of the pools |
//! ```
//!
//! A [`Pool`] can be freed. Only what belongs to a process may point into one: its heap, its roots
//! and the messages on their way to it. Any other copy of a term takes the pooled parts with it.
//! `vm::literals` tells how the processes are made to let go.

mod pool;
mod space;

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use erlcast_abi::bits::SLACK;

pub(crate) use self::pool::{Pool, Sentence};
use super::copy::{self, Uncopied};
use super::shared::Handles;
use crate::heap::term::Term;
use crate::sys::fault::out_of_memory;
use crate::sys::{lock, memory};

/// The size of the range, unless the host grants only less. Untouched pages cost nothing.
const RESERVED_BYTES: usize = if usize::BITS == 64 { 1 << (usize::BITS / 2 + 4) } else { 1 << 27 };
/// The permanent literals get one part in so many.
const PERMANENT_SHARE: usize = 8;
/// Pools are made of pieces of this many bytes.
const GRANULE: usize = 64;

static START: AtomicUsize = AtomicUsize::new(0);
/// The size of the range without its marks, or 0 until it is reserved.
static BYTES: AtomicUsize = AtomicUsize::new(0);
static PERMANENT_BYTES: Mutex<usize> = Mutex::new(0);
/// The mark of the pools that are condemned now, or 0 if none are.
static CONDEMNED: AtomicU8 = AtomicU8::new(0);

/// A range of addresses.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub(super) start: usize,
    pub(super) bytes: usize,
}

impl Area {
    #[inline]
    pub(super) fn contains(self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }

    pub(super) fn end(self) -> usize {
        self.start + self.bytes
    }
}

/// Where literals are.
#[derive(Clone, Copy)]
pub(super) struct Literals {
    pub(super) image: Area,
    pub(super) made: Area,
}

impl Literals {
    #[inline]
    pub(super) fn all() -> Literals {
        let image = memory::image();
        let end = image.end.max(super::statics::appended().end);
        Literals { image: Area { start: image.start, bytes: end - image.start }, made: made() }
    }

    /// Those that are never freed.
    #[inline]
    pub(super) fn permanent() -> Literals {
        let mut literals = Literals::all();
        literals.made.bytes /= PERMANENT_SHARE;
        literals
    }

    #[inline]
    pub(super) fn contains(&self, address: usize) -> bool {
        self.image.contains(address) || self.made.contains(address)
    }
}

/// The pools that were condemned at one moment. Its answers do not change for a term that is in
/// use, so a copy that began with it finds the size that it measured.
#[derive(Clone, Copy)]
pub(super) struct Condemned(u8);

impl Condemned {
    pub(super) const NONE: Condemned = Condemned(0);

    #[inline]
    pub(super) fn now() -> Condemned {
        Condemned(CONDEMNED.load(Ordering::SeqCst))
    }

    #[inline]
    pub(super) fn contains(self, address: usize) -> bool {
        self.0 != 0 && mark(address).is_some_and(|mark| mark.load(Ordering::Relaxed) == self.0)
    }
}

/// A copy of `term` that lasts for good, with its sharing.
pub(crate) fn make(term: Term<'_>) -> Term<'static> {
    let mut words = [term.word()];
    // SAFETY: the room is never freed, nor are the counts ever released.
    unsafe {
        copy::with_sharing(&mut words, &Uncopied::permanent(), allocate, &Handles::default());
        Term::from_word(words[0])
    }
}

/// The bytes that literals have taken since the program started, and not given back.
pub(crate) fn used_bytes() -> usize {
    let permanent = *lock(&PERMANENT_BYTES);
    permanent + pool::used_bytes()
}

fn allocate(words: usize) -> *mut usize {
    let range = reserved();
    let mut used = lock(&PERMANENT_BYTES);
    let start = range.start + *used;
    *used += words * size_of::<usize>();
    if *used + SLACK as usize > range.bytes / PERMANENT_SHARE {
        out_of_memory();
    }
    commit(range, start..range.start + *used);
    start as *mut usize
}

/// Makes `addresses` of the `range` fit for use, with their slack and their marks.
#[inline]
fn commit(range: Area, addresses: Range<usize>) {
    let end = addresses.end + SLACK as usize;
    let mark = |address| range.end() + (address - range.start) / GRANULE;
    let marks = mark(addresses.start)..mark(end - 1) + 1;
    if !memory::commit(addresses.start..end) || !memory::commit(marks) {
        out_of_memory();
    }
}

/// The range without its marks, which is empty until it is reserved.
#[inline]
fn made() -> Area {
    let bytes = BYTES.load(Ordering::Acquire);
    Area { start: START.load(Ordering::Relaxed), bytes }
}

/// The mark of the granule at `address`, if that is in the range.
#[inline]
fn mark(address: usize) -> Option<&'static AtomicU8> {
    let range = made();
    if !range.contains(address) {
        return None;
    }
    let place = range.end() + (address - range.start) / GRANULE;
    // SAFETY: the range is followed by a byte for each granule, which is only used atomically.
    Some(unsafe { AtomicU8::from_ptr(place as *mut u8) })
}

fn reserved() -> Area {
    static RESERVE: std::sync::Once = std::sync::Once::new();
    RESERVE.call_once(|| {
        for bytes in (0..8).map(|tries| RESERVED_BYTES >> (2 * tries)) {
            if let Some(start) = memory::reserve(bytes + bytes / GRANULE) {
                START.store(start, Ordering::Relaxed);
                BYTES.store(bytes, Ordering::Release);
                return;
            }
        }
        out_of_memory()
    });
    made()
}
