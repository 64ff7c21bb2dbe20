//! The monotonic clock, its distance from the host's wall clock, and the clocks of threads.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

pub(crate) use super::os::clock::ThreadClock;

/// In nanoseconds.
pub(crate) const MILLISECOND: u64 = 1_000_000;

/// Erlang's monotonic time at the start, in nanoseconds. It is as far below zero as OTP's.
pub(crate) const START_TIME: i64 = -576_460_752_000_000_000;

/// What `system_info(start_time)` gives, and the earliest time that a timer can be set for. OTP takes
/// about this long to come to a program's code, which can therefore name a moment just before.
pub(crate) const EARLIEST_TIME: i64 = START_TIME - 300_000_000;

/// The latest time that a timer can be set for.
pub(crate) const END_TIME: i64 = 8_646_911_283_000_000_000;

/// How long system time may go without being compared with the host's, in nanoseconds.
pub(crate) const COMPARISON_INTERVAL: u64 = 1_000_000_000;
/// How far the two may be apart before system time follows.
const TOLERANCE: i64 = 10_000_000;

/// How far the host's clock has been stepped since the start.
static STEPS: AtomicI64 = AtomicI64::new(0);
static NEXT_COMPARISON: AtomicU64 = AtomicU64::new(COMPARISON_INTERVAL);
static START: LazyLock<(Instant, i64)> = LazyLock::new(|| (Instant::now(), wall()));

/// Where OTP's unique integers start, so that a program that wrongly counts on a sign behaves the
/// same.
pub(crate) const FIRST_UNIQUE: i64 = -(1 << 59);

/// A number from 1 up, which is higher at each call.
#[inline]
pub(crate) fn unique_count() -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The microsecond of a system time, or a later one if need be, so that each call gives a later one.
pub(crate) fn unique_microsecond(nanoseconds: i64) -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let next = |last: i64| (nanoseconds / 1000).max(last + 1);
    next(LAST.update(Ordering::Relaxed, Ordering::Relaxed, next))
}

/// The megaseconds, seconds and microseconds of a time.
pub(crate) fn timestamp(microseconds: i64) -> [i64; 3] {
    const MILLION: i64 = 1_000_000;
    let seconds = microseconds / MILLION;
    [seconds / MILLION, seconds % MILLION, microseconds % MILLION]
}

/// The nanoseconds since the program started.
#[inline]
pub(crate) fn now() -> u64 {
    let elapsed = START.0.elapsed();
    elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}

/// Erlang's monotonic time, in nanoseconds.
#[inline]
pub(crate) fn monotonic() -> i64 {
    START_TIME + now() as i64
}

/// What makes system time of monotonic time.
#[inline]
pub(crate) fn offset() -> i64 {
    offset_at(now())
}

/// Erlang's system time, in nanoseconds since 1970.
#[inline]
pub(crate) fn system_time() -> i64 {
    let now = now();
    START_TIME + now as i64 + offset_at(now)
}

/// Only a reader looks for a step of the host's clock, so an idle program does nothing for it.
#[inline]
fn offset_at(now: u64) -> i64 {
    if now >= NEXT_COMPARISON.load(Ordering::Acquire) {
        follow_wall_clock();
    }
    START.1 - START_TIME + STEPS.load(Ordering::Relaxed)
}

#[cold]
fn follow_wall_clock() {
    // The thread may be stopped between the readings, so they only give bounds.
    let (before, wall, after) = (now(), wall(), now());
    let (least, most) = (wall - START.1 - after as i64, wall - START.1 - before as i64);
    if !(least - TOLERANCE..=most + TOLERANCE).contains(&STEPS.load(Ordering::Relaxed)) {
        STEPS.store(least.midpoint(most), Ordering::Relaxed);
    }
    NEXT_COMPARISON.store(after + COMPARISON_INTERVAL, Ordering::Release);
}

/// The host's nanoseconds since 1970.
pub(crate) fn wall() -> i64 {
    match SystemTime::now().duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i64,
        Err(before) => -(before.duration().as_nanos() as i64),
    }
}
