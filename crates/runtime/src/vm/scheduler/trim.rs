//! When to have the allocator give its free memory back to the system.
//!
//! Left alone it keeps nearly all that a burst of processes, rows or messages once took. Giving it
//! back takes a walk over the free memory, and whatever is used again must be faulted in again. So
//! it is done soon after a program has calmed down, and seldom while it is busy.

use std::time::{Duration, Instant};

use super::{broadcast, table, work_done};
use crate::sys::{allocator, memory};

/// The least time between two trims.
const INTERVAL: Duration = Duration::from_millis(500);
/// The same while the schedulers are mostly awake.
const BUSY_INTERVAL: Duration = Duration::from_secs(10);
/// After a trim that gained little, the next waits so many times as long as that took.
const PATIENCE: u32 = 200;
/// A program that has never been larger is left alone.
const SMALL_PROGRAM: usize = 24 << 20;
/// The end of this many processes counts as calming down, if they were most of all.
const BURST: usize = 2000;

pub(super) struct Trimmer {
    last: Instant,
    next_look: Instant,
    /// How long all schedulers have slept since the last look.
    slept: Duration,
    most_processes: usize,
    /// The turns that had ended by the last trim. A trim wakes the schedulers, which must not count
    /// as a reason for the next.
    turns: Option<u64>,
    /// Whether the last trim took so long that the next must prove its worth.
    was_slow: bool,
}

impl Trimmer {
    pub(super) fn new() -> Trimmer {
        let now = Instant::now();
        let (next_look, slept) = (now + INTERVAL, Duration::ZERO);
        Trimmer { last: now, next_look, slept, most_processes: 0, turns: None, was_slow: false }
    }

    /// Follows a time in which a scheduler may have been awake.
    pub(super) fn look(&mut self) {
        let (now, processes) = (Instant::now(), table::count());
        self.most_processes = self.most_processes.max(processes);
        if now < self.next_look {
            return;
        }
        let is_calm = std::mem::take(&mut self.slept) >= INTERVAL / 2
            || self.most_processes >= 2 * processes + BURST;
        if is_calm || now >= self.last + BUSY_INTERVAL {
            self.trim();
        } else {
            self.next_look = now + INTERVAL;
        }
    }

    /// Parks this thread while `is_idle` holds, and trims once meanwhile if there is time.
    pub(super) fn park(&mut self, is_idle: impl Fn() -> bool) {
        let start = Instant::now();
        if self.turns != Some(work_done().slices) {
            let deadline = self.next_look.max(start + INTERVAL / 2);
            std::thread::park_timeout(deadline - start);
            if Instant::now() < deadline || !is_idle() {
                self.slept += start.elapsed();
                return;
            }
            self.trim();
        }
        std::thread::park();
    }

    fn trim(&mut self) {
        let (start, mut wait) = (Instant::now(), INTERVAL);
        if memory::peak_resident_bytes() > SMALL_PROGRAM {
            // Measuring opens a file, which a program that counts its descriptors would see.
            let before = if self.was_slow { memory::resident_bytes() } else { None };
            broadcast::to_each_scheduler(allocator::trim_own);
            allocator::trim();
            if let Some(before) = before
                && before.saturating_sub(memory::resident_bytes().unwrap_or(0)) <= before / 8
            {
                wait = wait.max(start.elapsed() * PATIENCE);
            }
        }
        let was_slow = start.elapsed() * PATIENCE > INTERVAL;
        let turns = Some(work_done().slices);
        *self = Trimmer { next_look: start + wait, turns, was_slow, ..Trimmer::new() };
    }
}
