//! The runtime that erlcast links into every program: terms, heaps, the collector, stacks, the
//! scheduler and the natives.
//!
//! Generated code reaches it through the C symbols that `erlcast-abi` names, so it has no Rust
//! interface, and it knows nothing of any compiler crate.

#[macro_use]
mod atom;
#[macro_use]
mod native;

mod clock;
mod code;
mod dump;
mod entry;
mod errno;
mod ets;
mod external;
mod fault;
mod float_text;
mod heap;
mod host;
mod integer;
mod natives;
mod ports;
mod process;
mod program;
mod registry;
mod report;
mod scheduler;
mod settings;
mod stdio;
mod term;

#[cfg(feature = "fuzzing")]
pub use natives::external::fuzzing::check_round_trip;

/// Locks a mutex. A panic ends the program, so nothing relies on poisoning.
#[inline]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
