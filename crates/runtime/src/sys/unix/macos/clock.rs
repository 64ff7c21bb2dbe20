//! The clocks of threads.

use std::time::Duration;

/// The processor time of one thread, which any other can read.
#[derive(Clone, Copy)]
pub(crate) struct ThreadClock(libc::mach_port_t);

impl ThreadClock {
    pub(crate) fn current() -> ThreadClock {
        // SAFETY: any thread may ask.
        ThreadClock(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
    }

    pub(crate) fn read(self) -> Duration {
        let mut count = libc::THREAD_BASIC_INFO_COUNT;
        // SAFETY: zeros are such a record, and the count is its size.
        let facts = unsafe {
            let mut facts: libc::thread_basic_info = std::mem::zeroed();
            libc::thread_info(
                self.0,
                libc::THREAD_BASIC_INFO as _,
                (&raw mut facts).cast(),
                &raw mut count,
            );
            facts
        };
        let duration = |time: libc::time_value_t| {
            Duration::new(time.seconds as u64, time.microseconds as u32 * 1000)
        };
        duration(facts.user_time) + duration(facts.system_time)
    }
}
