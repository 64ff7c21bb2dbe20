//! All that touches the operating system. It knows nothing of terms or processes.
//!
//! The modules here are the interface, and have what all systems share. The rest is in `os`, which
//! is `unix` or `windows`, and in `net`, which is Linux's own or else `portable`.

pub(crate) mod allocator;
pub(crate) mod c_heap;
pub(crate) mod child;
pub(crate) mod clock;
pub(crate) mod descriptor;
pub(crate) mod environment;
pub(crate) mod errno;
pub(crate) mod exit;
pub(crate) mod fault;
pub(crate) mod files;
pub(crate) mod hosts;
pub(crate) mod memory;
#[cfg(target_env = "musl")]
mod musl;
pub(crate) mod outlet;
pub(crate) mod poller;
#[cfg(not(target_os = "linux"))]
mod portable;
pub(crate) mod random;
pub(crate) mod settings;
pub(crate) mod signals;
pub(crate) mod socket;
pub(crate) mod sort;
pub(crate) mod stdio;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use self::os::{c_threads, certificates, dynamic, facts, private, terminal, zone};
#[cfg(not(target_os = "linux"))]
use self::portable as net;
#[cfg(unix)]
use self::unix as os;
#[cfg(target_os = "linux")]
use self::unix::linux as net;
#[cfg(windows)]
use self::windows as os;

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
