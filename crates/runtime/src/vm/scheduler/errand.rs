//! Work that may block, but is nearly always over in microseconds, such as most calls on files.
//!
//! Changing threads for it costs several times the work. So a scheduler does it itself, between two
//! turns. The process that asked is then not held, and can be killed or inspected as if another
//! thread worked for it. Should the work block after all, the [`watchdog`] has another thread stand
//! in for the scheduler, and errands go to the [`pool`] for a while.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::pool::{self, Job};
use super::{LOCAL, Peer, watchdog};
use crate::sys::clock;

/// The most nanoseconds that an errand takes without being slow, which is about a long time slice.
const QUICK: u64 = 200_000;
/// After a slow errand, so many times as long passes before a scheduler does another.
const PATIENCE: u64 = 50;
const LONGEST_PAUSE: u64 = 1_000_000_000;

/// The time until which errands go to the pool.
static PAUSED_UNTIL: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Without a destructor, a look at it is one load.
    static PENDING: ManuallyDrop<Cell<Option<Job>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// Runs `job` after this turn, or off the schedulers. It may send signals.
pub(crate) fn run(job: Job) {
    if LOCAL.get().is_none() || clock::now() < PAUSED_UNTIL.load(Relaxed) {
        return pool::run(job);
    }
    if let Some(earlier) = PENDING.with(|pending| pending.replace(Some(job))) {
        pool::run(earlier);
    }
}

/// Does what the turn that has just ended has left, on the thread of `peer`.
#[inline]
pub(super) fn run_pending(peer: &Peer) {
    if let Some(job) = PENDING.with(|pending| pending.take()) {
        run_watched(peer, job);
    }
}

fn run_watched(peer: &Peer, job: Job) {
    watchdog::start();
    let start = clock::now();
    peer.counters.is_on_errand.store(true, Relaxed);
    job();
    peer.counters.is_on_errand.store(false, Relaxed);
    let taken = clock::now() - start;
    if taken > QUICK {
        pause_after(taken);
    }
}

/// Follows an errand that has taken so many nanoseconds, and may not be over.
pub(super) fn pause_after(taken: u64) {
    let pause = taken.saturating_mul(PATIENCE).min(LONGEST_PAUSE);
    PAUSED_UNTIL.fetch_max(clock::now() + pause, Relaxed);
}
