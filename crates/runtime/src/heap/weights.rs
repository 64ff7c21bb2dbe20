//! How much of the memory outside a heap counts towards its next collection.
//!
//! Each message and each lookup brings a handle of its own, so a heap may have thousands to one
//! large binary or array. If each counted for the whole, every one would start a collection that
//! frees nothing. So a large target counts once in each generation.

use std::cell::Cell;

use rustc_hash::FxHashSet;

use super::shared::Handle;

/// The words from which a target is worth remembering.
const LARGE: usize = 1 << 10;

#[derive(Default)]
pub(super) struct Weights {
    /// The words that young handles keep alive.
    young: Cell<usize>,
    /// The words that old handles keep alive.
    old: usize,
    counted: Cell<Option<Box<Counted>>>,
}

/// The addresses of large targets that have been counted.
#[derive(Default)]
struct Counted {
    young: FxHashSet<usize>,
    /// The young ones before the last collection. A process that fetches one array again and again,
    /// and has dropped it by each collection, would otherwise collect at every fetch. An address
    /// may have a new target by now, which then goes uncounted for one collection.
    recent: FxHashSet<usize>,
    old: FxHashSet<usize>,
}

impl Weights {
    #[inline]
    pub(super) fn young(&self) -> usize {
        self.young.get()
    }

    #[inline]
    pub(super) fn old(&self) -> usize {
        self.old
    }

    /// Counts a young handle whose target is new.
    #[inline]
    pub(super) fn add_new(&self, handle: &Handle) {
        self.young.set(self.young.get() + handle.weight());
    }

    /// Counts a young handle whose target the heap may have already.
    #[inline]
    pub(super) fn add_copy(&self, handle: &Handle) {
        if handle.weight() < LARGE || self.is_news(handle.target()) {
            self.add_new(handle);
        }
    }

    fn is_news(&self, target: usize) -> bool {
        let mut counted = self.counted.take().unwrap_or_default();
        let Counted { young, recent, old } = &mut *counted;
        let is_news = !old.contains(&target) && !recent.contains(&target) && young.insert(target);
        self.counted.set(Some(counted));
        is_news
    }

    /// Counts a handle that has survived a collection.
    #[inline]
    pub(super) fn add_old(&mut self, handle: &Handle) {
        let weight = handle.weight();
        if weight < LARGE
            || self.counted.get_mut().get_or_insert_default().old.insert(handle.target())
        {
            self.old += weight;
        }
    }

    pub(super) fn forget_young(&mut self) {
        self.young.set(0);
        let Some(counted) = self.counted.get_mut() else { return };
        counted.recent = std::mem::take(&mut counted.young);
        if counted.recent.is_empty() && counted.old.is_empty() {
            *self.counted.get_mut() = None;
        }
    }

    pub(super) fn forget_old(&mut self) {
        self.old = 0;
        if let Some(counted) = self.counted.get_mut() {
            counted.old = FxHashSet::default();
        }
    }
}
