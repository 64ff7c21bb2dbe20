//! Literals that are made together and freed together.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

use erlcast_abi::bits::SLACK;
use smallvec::SmallVec;

use super::space::Space;
use super::{CONDEMNED, GRANULE, PERMANENT_SHARE, commit, made, mark, reserved};
use crate::heap::copy::{self, Uncopied};
use crate::heap::shared::Handles;
use crate::heap::term::Term;
use crate::sys::fault::out_of_memory;
use crate::sys::sort;
use crate::sys::{lock, memory};

static SPACE: LazyLock<Mutex<Space>> = LazyLock::new(|| {
    let range = reserved();
    let start = range.start + range.bytes / PERMANENT_SHARE;
    Mutex::new(Space::new(start..range.end() - SLACK as usize))
});
static USED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Copies of some terms in the range of literals, which point to no other pool.
///
/// A send does not copy them, so they may be in use long after any borrow of the pool has ended.
/// Only a [`Sentence`] frees a pool, and one that is dropped stays for good.
#[must_use]
pub(crate) struct Pool {
    words: SmallVec<[usize; 1]>,
    memory: Range<usize>,
    handles: Handles,
}

// SAFETY: it owns what it points to, but for permanent literals and atomically counted handles.
unsafe impl Send for Pool {}
// SAFETY: nothing changes it through a shared reference.
unsafe impl Sync for Pool {}

impl Pool {
    /// Copies `terms`. What they share, within one or between several, is copied once.
    pub(crate) fn new(terms: &[Term<'_>]) -> Pool {
        let mut words: SmallVec<_> = terms.iter().map(|term| term.word()).collect();
        let (handles, mut memory) = (Handles::default(), 0..0);
        let allocate = |words: usize| {
            let bytes = (words * size_of::<usize>()).next_multiple_of(GRANULE);
            let start = lock(&SPACE).take(bytes).unwrap_or_else(|| out_of_memory());
            USED_BYTES.fetch_add(bytes, Ordering::Relaxed);
            memory = start..start + bytes;
            commit(made(), memory.clone());
            start as *mut usize
        };
        // SAFETY: the words are terms, and the memory is freed only after the handles.
        unsafe { copy::with_sharing(&mut words, &Uncopied::permanent(), allocate, &handles) };
        Pool { words, memory, handles }
    }

    /// The copies, in the order of their originals.
    #[inline]
    pub(crate) fn terms(&self) -> &[Term<'_>] {
        // SAFETY: a term is a word, and these point into the pool or to permanent literals.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), self.words.len()) }
    }

    /// The memory that its terms take, but for shared binaries.
    pub(crate) fn bytes(&self) -> usize {
        self.memory.len()
    }

    /// The memory outside it that it keeps alive.
    pub(crate) fn shared_bytes(&self) -> usize {
        self.handles
            .iter()
            .map(|handle| handle.weight() * size_of::<usize>())
            .fold(0, usize::saturating_add)
    }

    fn set_marks(&self, value: u8) {
        for mark in self.memory.clone().step_by(GRANULE).filter_map(mark) {
            mark.store(value, Ordering::Relaxed);
        }
    }
}

/// Pools that are condemned: a copy of a term that begins from now on leaves no pointer into them.
#[must_use]
pub(crate) struct Sentence {
    pools: Vec<Pool>,
    /// There is one sentence at a time. This holds the mark of the latest.
    _latest: MutexGuard<'static, u8>,
}

impl Sentence {
    pub(crate) fn pass(pools: Vec<Pool>) -> Sentence {
        static LATEST: Mutex<u8> = Mutex::new(0);

        // A copy that began under the last sentence may still be going on, and must not take these
        // marks for its own.
        let mut latest = lock(&LATEST);
        *latest = *latest % u8::MAX + 1;
        for pool in &pools {
            pool.set_marks(*latest);
        }
        CONDEMNED.store(*latest, Ordering::SeqCst);
        Sentence { pools, _latest: latest }
    }

    /// Frees the pools.
    ///
    /// # Safety
    /// Nothing points into them any more.
    pub(crate) unsafe fn carry_out(mut self) {
        CONDEMNED.store(0, Ordering::SeqCst);
        for pool in &self.pools {
            pool.set_marks(0);
            // SAFETY: the handles are not used again, and their memory is freed below.
            unsafe { pool.handles.release() };
        }
        // Pools that were made one after another mostly lie so, and go back as one run.
        self.pools.retain(|pool| !pool.memory.is_empty());
        sort::by_key(&mut self.pools, |pool| pool.memory.start);
        for run in self.pools.chunk_by(|pool, next| pool.memory.end == next.memory.start) {
            // SAFETY: as the caller promises.
            unsafe { free(run[0].memory.start..run[run.len() - 1].memory.end) };
        }
    }
}

pub(super) fn used_bytes() -> usize {
    USED_BYTES.load(Ordering::Relaxed)
}

/// Lets `range` be used again, and gives the system the pages that this leaves empty.
///
/// # Safety
/// It came from the space, and nothing points into it.
unsafe fn free(range: Range<usize>) {
    USED_BYTES.fetch_sub(range.len(), Ordering::Relaxed);
    let page = memory::page_bytes();
    let mut space = lock(&SPACE);
    let run = space.give_back(range.clone());
    let start = (range.start / page * page).max(run.start.next_multiple_of(page));
    let end = range.end.next_multiple_of(page).min(run.end / page * page);
    if start < end {
        // SAFETY: the pages are free, and the lock keeps them so.
        unsafe { memory::discard(start..end) };
    }
}
