//! Relief from turns that take long, because a native or a collection cannot be interrupted.
//!
//! A thread looks at the schedulers every few milliseconds while any is awake. One that is still in
//! the turn of the last look is overdue, so others may take its queue. If it has also been
//! computing since, rather than waiting for a core, or is on an [`errand`], it is *excused*: it does
//! not count against the number of schedulers, and a further one may work until its turn ends.
//!
//! The same thread gives free memory back, as [`trim`](super::trim) describes.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::thread::{self, Thread};
use std::time::Duration;

use super::trim::Trimmer;
use super::{Peer, SHARED_WORK, ask_for_help, awake, errand, peers, timers};
use crate::sys::{clock, signals, stdio};
use crate::vm::dist;

const INTERVAL: Duration = Duration::from_millis(4);
/// How long a scheduler computes in one turn, once it is overdue, before it is excused.
const LONG_TURN: Duration = Duration::from_millis(2);

/// The thread, if the host could give one.
static THREAD: OnceLock<Option<Thread>> = OnceLock::new();
static IS_PARKED: AtomicBool = AtomicBool::new(false);
static EXCUSED: AtomicUsize = AtomicUsize::new(0);

/// Starts the thread unless it runs. A program that ends at once does without it.
#[inline]
pub(super) fn start() {
    THREAD.get_or_init(|| {
        let started = thread::Builder::new().name("watchdog".into()).spawn(watch);
        started.ok().map(|it| it.thread().clone())
    });
}

/// Follows a scheduler's waking up.
pub(super) fn rouse() {
    fence(SeqCst);
    if IS_PARKED.load(Relaxed)
        && let Some(Some(thread)) = THREAD.get()
    {
        thread.unpark();
    }
}

/// How many schedulers are excused.
#[inline]
pub(super) fn excused() -> usize {
    EXCUSED.load(Relaxed)
}

fn watch() {
    let mut sightings: Vec<Sighting> = Vec::new();
    let mut trimmer = Trimmer::new();
    loop {
        thread::sleep(INTERVAL);
        signals::poll();
        stdio::push_if_due();
        dist::flush_all();

        let (mut excused, mut is_any_stuck, mut is_work_stuck) = (0, false, false);
        for peer in peers() {
            sightings.resize(sightings.len().max(peer.index + 1), Sighting::default());
            let Some(computed) = sightings[peer.index].renew(peer) else { continue };
            peer.is_overdue.store(true, Relaxed);
            let is_blocked = peer.counters.is_on_errand.load(Relaxed);
            if is_blocked {
                errand::pause_after(INTERVAL.as_nanos() as u64);
            }
            excused += usize::from(is_blocked || computed >= LONG_TURN);
            is_any_stuck = true;
            is_work_stuck |= !peer.stealer.is_empty();
        }
        EXCUSED.store(excused, Relaxed);
        let is_work_due = SHARED_WORK.load(Relaxed) != 0 || timers::earliest() <= clock::now();
        if is_work_stuck || (is_any_stuck && is_work_due) {
            ask_for_help();
        }

        trimmer.look();

        // `awake` has the fence that pairs with the one in `rouse`.
        IS_PARKED.store(true, Relaxed);
        if awake() == 0 {
            EXCUSED.store(0, Relaxed);
            trimmer.park(|| awake() == 0);
        }
        IS_PARKED.store(false, Relaxed);
    }
}

/// What a scheduler was last seen doing.
#[derive(Clone, Copy, Default)]
struct Sighting {
    turn: Option<u64>,
    /// Its thread's clock when it was first found to be stuck in that turn.
    stuck_at: Option<Duration>,
}

impl Sighting {
    /// If `peer` is still in the same turn, gives how long it has computed since it got stuck.
    fn renew(&mut self, peer: &Peer) -> Option<Duration> {
        let counters = &peer.counters;
        let turn = counters.is_busy.load(Relaxed).then(|| counters.slices.load(Relaxed));
        if turn.is_none() || turn != self.turn {
            *self = Sighting { turn, stuck_at: None };
            return None;
        }
        let now = peer.clock.read();
        Some(now.saturating_sub(*self.stuck_at.get_or_insert(now)))
    }
}
