//! All that touches the operating system. It knows nothing of terms or processes.

pub(crate) mod allocator;
pub(crate) mod c_heap;
pub(crate) mod c_threads;
pub(crate) mod child;
pub(crate) mod clock;
pub(crate) mod descriptor;
pub(crate) mod dynamic;
pub(crate) mod environment;
pub(crate) mod errno;
pub(crate) mod exit;
pub(crate) mod facts;
pub(crate) mod fault;
pub(crate) mod files;
pub(crate) mod hosts;
mod large_files;
pub(crate) mod memory;
#[cfg(target_env = "musl")]
mod musl;
pub(crate) mod outlet;
pub(crate) mod poller;
pub(crate) mod private;
pub(crate) mod random;
pub(crate) mod settings;
pub(crate) mod signals;
pub(crate) mod socket;
pub(crate) mod stdio;
pub(crate) mod terminal;
pub(crate) mod zone;

/// Locks a mutex. A panic ends the program, so nothing relies on poisoning.
#[inline]
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Starts a thread for work that lasts, and mostly waits.
pub(crate) fn background(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    const STACK_BYTES: usize = 128 << 10;
    std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(work).map(drop)
}
