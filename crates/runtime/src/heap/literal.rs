//! Terms that no collection moves and no send copies: the program's static data, and one reserved
//! range of addresses for those that are made while it runs. They are never freed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use erlcast_abi::bits::SLACK;

use super::copy;
use super::shared::Handles;
use crate::heap::term::Term;
use crate::sys::fault::out_of_memory;

unsafe extern "C" {
    /// The linker puts these two around the executable's image.
    static __executable_start: u8;
    static _end: u8;
    /// And this after the part of it that is in the file.
    static _edata: u8;
}

/// The size of the range, unless the host grants only less. Untouched pages cost nothing.
const RESERVED_BYTES: usize = if usize::BITS == 64 { 1 << (usize::BITS / 2 + 2) } else { 1 << 26 };

static START: AtomicUsize = AtomicUsize::new(0);
static BYTES: AtomicUsize = AtomicUsize::new(0);
static USED: Mutex<usize> = Mutex::new(0);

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
}

/// Where the literals are.
#[derive(Clone, Copy)]
pub(super) struct Literals([Area; 2]);

impl Literals {
    #[inline]
    pub(super) fn get() -> Literals {
        let (start, end) = (&raw const __executable_start as usize, &raw const _end as usize);
        let bytes = BYTES.load(Ordering::Acquire);
        let made = Area { start: START.load(Ordering::Relaxed), bytes };
        Literals([Area { start, bytes: end - start }, made])
    }

    #[inline]
    pub(super) fn contains(&self, address: usize) -> bool {
        self.0[0].contains(address) || self.0[1].contains(address)
    }
}

/// A copy of `term` that lasts for good.
pub(crate) fn make(term: Term<'_>) -> Term<'static> {
    let room = allocate(copy::size(term));
    // SAFETY: the room has the term's size and is never freed, nor are the counts ever released.
    unsafe { Term::from_word(copy::copy(term, room, &Handles::default()).0) }
}

/// The size of the executable's image, without what starts as zeros.
pub(crate) fn image_bytes() -> usize {
    &raw const _edata as usize - &raw const __executable_start as usize
}

/// The bytes that [`make`] has taken.
pub(crate) fn used_bytes() -> usize {
    *USED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn allocate(words: usize) -> *mut usize {
    let mut used = USED.lock().unwrap_or_else(PoisonError::into_inner);
    if BYTES.load(Ordering::Relaxed) == 0 {
        reserve();
    }
    let start = START.load(Ordering::Relaxed) + *used;
    *used += words * size_of::<usize>();
    if *used + SLACK as usize > BYTES.load(Ordering::Relaxed) {
        out_of_memory();
    }
    start as *mut usize
}

fn reserve() {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    for bytes in (0..8).map(|tries| RESERVED_BYTES >> (2 * tries)) {
        // SAFETY: a new anonymous mapping affects no other memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) };
        if start != libc::MAP_FAILED {
            START.store(start as usize, Ordering::Relaxed);
            BYTES.store(bytes, Ordering::Release);
            return;
        }
    }
    out_of_memory()
}
