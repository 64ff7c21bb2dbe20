//! All that touches the operating system. It knows nothing of terms or processes.

pub(crate) mod clock;
pub(crate) mod environment;
pub(crate) mod exit;
pub(crate) mod facts;
pub(crate) mod fault;
pub(crate) mod files;
pub(crate) mod memory;
pub(crate) mod random;
pub(crate) mod settings;
pub(crate) mod stdio;
pub(crate) mod zone;

/// Locks a mutex. A panic ends the program, so nothing relies on poisoning.
#[inline]
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
