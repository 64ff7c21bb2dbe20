//! How schedulers fall asleep and are woken.
//!
//! A scheduler is busy, searching or asleep. Whoever publishes work then wakes a sleeper unless
//! someone is searching, and a searcher that gives up says so and then looks once more. A fence
//! between the two steps on each side means that at least one of them sees the other.
//!
//! One sleeper watches the earliest timer. A scheduler that is awake looks at the timers itself,
//! and takes over the watch when it falls asleep, so setting a timer wakes nobody.

use std::sync::PoisonError;
use std::time::Duration;

use super::sync::atomic::{AtomicUsize, Ordering, fence};
use super::sync::{Condvar, Mutex};

/// The deadline of no timer.
pub(super) const NEVER: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Idle {
    searching: AtomicUsize,
    /// The sleepers that nobody has woken. It changes only under the lock.
    asleep: AtomicUsize,
    state: Mutex<State>,
    alarm: Condvar,
}

#[derive(Default)]
struct State {
    /// Wake-ups that no sleeper has taken yet.
    permits: usize,
    watched: Option<u64>,
}

/// When a sleeper wakes of its own accord. All times are in nanoseconds.
pub(super) struct Alarm {
    pub(super) now: u64,
    /// The deadline of the earliest timer.
    pub(super) timer: u64,
}

impl Idle {
    /// A busy scheduler has run out of work, or a new one is about to start.
    #[inline]
    pub(super) fn start_searching(&self) {
        self.searching.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn stop_searching(&self) {
        self.searching.fetch_sub(1, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn asleep(&self) -> usize {
        self.asleep.load(Ordering::Relaxed)
    }

    /// Follows the publication of work. Tells whether a searcher will see it; if not, every
    /// scheduler is busy.
    pub(super) fn notify(&self) -> bool {
        fence(Ordering::SeqCst);
        if self.searching.load(Ordering::Acquire) != 0 {
            return true;
        }
        if self.asleep() == 0 {
            return false;
        }
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if self.asleep() == 0 {
            return false;
        }
        self.asleep.fetch_sub(1, Ordering::Relaxed);
        self.start_searching();
        state.permits += 1;
        drop(state);
        self.alarm.notify_one();
        true
    }

    /// Has every sleeper look around once, as if its alarm had rung.
    pub(super) fn rouse_all(&self) {
        let _state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.alarm.notify_all();
    }

    /// Puts a searcher to sleep, unless its `last_look` finds work and so sets no alarm. It is a
    /// searcher again afterwards.
    pub(super) fn sleep(&self, last_look: impl FnOnce() -> Option<Alarm>) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.asleep.fetch_add(1, Ordering::Relaxed);
        self.searching.fetch_sub(1, Ordering::Release);
        fence(Ordering::SeqCst);
        if let Some(Alarm { now, timer }) = last_look() {
            let watch = Some(timer).filter(|&timer| timer < state.watched.unwrap_or(NEVER));
            state.watched = watch.or(state.watched);
            let timeout = watch.map(|timer| timer.saturating_sub(now));
            state = match timeout.map(Duration::from_nanos) {
                _ if state.permits != 0 => state,
                None => self.alarm.wait(state).unwrap_or_else(PoisonError::into_inner),
                Some(timeout) => {
                    let woken = self.alarm.wait_timeout(state, timeout);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
            };
            state.watched = state.watched.filter(|&watched| Some(watched) != watch);
        }
        if state.permits != 0 {
            state.permits -= 1;
        } else {
            self.asleep.fetch_sub(1, Ordering::Relaxed);
            self.start_searching();
        }
    }
}
