//! The clocks of threads.

use std::time::Duration;

use windows_sys::Win32::Foundation::{CloseHandle, FILETIME};
use windows_sys::Win32::System::Threading::{
    GetCurrentThreadId, GetThreadTimes, OpenThread, THREAD_QUERY_LIMITED_INFORMATION,
};

use super::ticks;

/// The processor time of one thread, which any other can read.
#[derive(Clone, Copy)]
pub(crate) struct ThreadClock(u32);

impl ThreadClock {
    pub(crate) fn current() -> ThreadClock {
        // SAFETY: any thread may ask.
        ThreadClock(unsafe { GetCurrentThreadId() })
    }

    pub(crate) fn read(self) -> Duration {
        let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the handle is used only if there is one, and the call writes only the four times.
        unsafe {
            let thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, self.0);
            if !thread.is_null() {
                GetThreadTimes(thread, &mut start, &mut end, &mut kernel, &mut user);
                CloseHandle(thread);
            }
        }
        Duration::from_nanos((ticks(kernel) + ticks(user)) as u64 * 100)
    }
}
