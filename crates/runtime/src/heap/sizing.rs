//! How large the generations are, and when the old one is collected. All sizes are in words.

use std::cell::Cell;

/// The first nursery. Most processes never need more, and there may be millions.
const SMALLEST_NURSERY: usize = 64;
/// The room for a new heap's first terms, which comes without a collection.
pub(super) const FIRST_CHUNK: usize = SMALLEST_NURSERY / 2;
/// How far the nursery grows in a process that waits between its collections, and keeps little.
const RESTING_NURSERY: usize = 1 << 11;
/// It stops growing once it lasts for so many waits, or a thousand such processes would fill
/// the cache with garbage.
const ENOUGH_RESTS: u8 = 32;
/// How far it grows in a process that does not wait. It still fits in a core's own cache.
const BUSY_NURSERY: usize = 1 << 15;
/// How far it grows while much of it survives, to give terms more time to die.
const LARGEST_NURSERY: usize = 1 << 19;
/// What young handles may keep alive before a collection, however small the nursery.
const SHARED_ALLOWANCE: usize = 1 << 16;

/// The least size of the next chunk, after `overflow` words of them.
pub(super) fn chunk_words(overflow: usize) -> usize {
    (overflow / 2).clamp(FIRST_CHUNK, LARGEST_NURSERY)
}

/// What young handles may keep alive before a collection.
#[inline]
pub(super) fn shared_allowance(nursery: usize) -> usize {
    SHARED_ALLOWANCE.max(nursery)
}

/// What adopted fragments may take before a collection.
#[inline]
pub(super) fn adoption_allowance(nursery: usize) -> usize {
    SMALLEST_NURSERY.max(nursery)
}

/// How much further than to twice its size an old generation may grow in a process that promotes
/// much. At a few megabytes, a major collection would otherwise follow every second minor one.
fn headroom(words: usize) -> usize {
    (2 * words).min(4 * LARGEST_NURSERY)
}

/// What a heap has learnt of its process.
pub(super) struct Sizing {
    /// What the last major collection found live, with what its handles kept alive.
    live_words: usize,
    /// The collections since then.
    pub(super) minors: u16,
    /// The flag `fullsweep_after`.
    pub(super) most_minors: Cell<u16>,
    /// How often the process has waited since the last collection.
    rests: Cell<u8>,
    has_collected: bool,
}

impl Default for Sizing {
    fn default() -> Sizing {
        let (most_minors, rests) = (Cell::new(u16::MAX), Cell::new(0));
        Sizing { live_words: 0, minors: 0, most_minors, rests, has_collected: false }
    }
}

impl Sizing {
    #[inline]
    pub(super) fn rest(&self) {
        self.rests.set(self.rests.get().saturating_add(1));
    }

    pub(super) fn is_new(&self) -> bool {
        !self.has_collected
    }

    pub(super) fn allows_minor(&self) -> bool {
        self.minors < self.most_minors.get()
    }

    /// Whether the old generation, with what its handles keep alive, has grown enough to pay for
    /// collecting it and the whole stack.
    pub(super) fn old_is_due(&self, old: usize, nursery: usize, stack: usize) -> bool {
        // There may be thousands of small heaps, each with this much garbage.
        let garbage = match nursery {
            ..=RESTING_NURSERY => nursery / 4,
            LARGEST_NURSERY.. => nursery + headroom(self.live_words),
            _ => nursery,
        };
        old > 2 * self.live_words + garbage + stack
    }

    /// The size of a new old block for at most `words` of survivors. What a process does not
    /// touch of a large block costs it nothing, but a small one is memory that others have touched.
    pub(super) fn old_capacity(&self, words: usize, stack: usize) -> usize {
        let spare = match words {
            ..BUSY_NURSERY => words.min(2 * self.live_words),
            _ => words + headroom(words),
        };
        words + spare + stack
    }

    pub(super) fn collected_old(&mut self, live_words: usize) {
        (self.live_words, self.minors) = (live_words, 0);
    }

    /// The next nursery after a major collection of `live` words that only `fullsweep_after` asked
    /// for. It is large enough that allocation pays for the next.
    pub(super) fn nursery_for_sweeps(
        &mut self,
        nursery: usize,
        young: usize,
        live: usize,
    ) -> usize {
        let share = live / (1 + usize::from(self.most_minors.get()));
        self.next_nursery(nursery, young, 0).max(share)
    }

    /// The next nursery, after `survivors` of `young` words lived.
    pub(super) fn next_nursery(&mut self, nursery: usize, young: usize, survivors: usize) -> usize {
        let rests = self.rests.take();
        let is_busy = std::mem::replace(&mut self.has_collected, true) && rests == 0;
        let ceiling = match is_busy {
            true if survivors > young / 16 => LARGEST_NURSERY,
            true if survivors > young / 256 => BUSY_NURSERY.max(nursery),
            true => BUSY_NURSERY,
            false => (4 * survivors).clamp(RESTING_NURSERY, LARGEST_NURSERY),
        };
        let wanted = match young {
            _ if young < nursery || rests >= ENOUGH_RESTS => nursery,
            _ if nursery < BUSY_NURSERY / 4 && is_busy => nursery * 4,
            _ => nursery * 2,
        };
        wanted.clamp(SMALLEST_NURSERY, ceiling.max(nursery / 2))
    }
}
