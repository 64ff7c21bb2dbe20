//! The clocks of threads.

use std::time::Duration;

/// The processor time of one thread, which any other can read.
#[derive(Clone, Copy)]
pub(crate) struct ThreadClock(libc::clockid_t);

impl ThreadClock {
    /// This thread's, or the monotonic clock if the host has none for threads.
    pub(crate) fn current() -> ThreadClock {
        let mut id = libc::CLOCK_MONOTONIC;
        // SAFETY: it writes only `id`, and only if it succeeds.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut id) };
        ThreadClock(id)
    }

    pub(crate) fn read(self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it writes only `time`.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}
