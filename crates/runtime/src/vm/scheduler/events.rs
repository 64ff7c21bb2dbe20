//! How a scheduler without work waits for events from outside.
//!
//! To spin is quickest if the answer comes from a program on another core. If that program waits
//! for this very core, it is slowest, so a spin gives way to other threads, and a scheduler whose
//! spins find nothing skips more and more of them. It then blocks in the poll itself for a moment,
//! and only after that falls asleep and leaves the events to another thread, which costs two further
//! wake-ups for the next.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{SHARED_WORK, timers};
use crate::sys::clock;

/// How long a scheduler blocks in the poll. That counts in milliseconds, and may take a little more.
const WAIT: Duration = Duration::from_millis(1);
/// The nanoseconds that it may take at most, unless the machine is busy.
const LONGEST_WAIT: u64 = 1_200_000;
const MOST_SKIPPED_SPINS: u32 = 255;
/// A thread that keeps the core for so many nanoseconds is at work of its own, and not on an answer.
const LONG_ABSENCE: u64 = 1_000_000;
/// At most one part in so many of the time is lost to such threads.
const ABSENCE_SHARE: u64 = 32;

static SOURCE: OnceLock<&dyn EventSource> = OnceLock::new();

/// Events from outside, which schedulers take themselves while they search for work.
pub(crate) trait EventSource: Sync {
    /// Handles those that have come, without blocking.
    fn look(&self);

    /// Handles those that come within `timeout`, unless another thread is waiting for them or the
    /// caller `has_work` after all. Tells whether it has waited.
    fn wait(&self, timeout: Duration, has_work: &dyn Fn() -> bool) -> bool;

    /// Ends such a wait. It follows the publication of work.
    fn interrupt(&self);

    /// A scheduler is falling asleep, so some other thread must watch for them.
    fn hand_back(&self);
}

pub(crate) fn attend_to(source: &'static dyn EventSource) {
    SOURCE.get_or_init(|| source);
}

#[inline]
pub(super) fn source() -> Option<&'static dyn EventSource> {
    SOURCE.get().copied()
}

pub(super) fn interrupt() {
    if let Some(source) = source() {
        source.interrupt();
    }
}

/// Handles the events of the next moment until `find_work` gives some, or only those that are there
/// if a timer is due sooner.
pub(super) fn wait(
    source: &dyn EventSource,
    find_work: impl Fn() -> Option<usize>,
) -> Option<usize> {
    let start = clock::now();
    let has_work =
        || SHARED_WORK.load(Relaxed) != 0 || timers::earliest() < clock::now() + LONGEST_WAIT;
    while source.wait(WAIT, &has_work) {
        let found = find_work();
        if found.is_some() || Duration::from_nanos(clock::now() - start) >= WAIT {
            return found;
        }
    }
    source.look();
    find_work()
}

/// Whether spinning has paid lately.
#[derive(Default)]
pub(super) struct Spinning {
    /// How many spins are skipped after the next that finds nothing.
    penalty: u32,
    to_skip: u32,
    /// Before this time it does not give way.
    keeps_core_until: u64,
}

impl Spinning {
    pub(super) fn is_due(&mut self) -> bool {
        let is_due = self.to_skip == 0;
        self.to_skip = self.to_skip.saturating_sub(1);
        is_due
    }

    /// Lets a thread that waits for this core have it. An event cannot take the core back, as it
    /// would for a thread that blocks, so beside a busy program each would wait for a time slice.
    pub(super) fn give_way(&mut self) {
        let start = clock::now();
        if start >= self.keeps_core_until {
            std::thread::yield_now();
            let absence = clock::now() - start;
            if absence >= LONG_ABSENCE {
                // The whole program may have been stopped for long.
                self.keeps_core_until = start + ABSENCE_SHARE * absence.min(10 * LONG_ABSENCE);
            }
        }
    }

    pub(super) fn note(&mut self, has_paid: bool) {
        if has_paid {
            self.penalty /= 2;
        } else {
            self.to_skip = self.penalty;
            self.penalty = (2 * self.penalty + 1).min(MOST_SKIPPED_SPINS);
        }
    }
}
