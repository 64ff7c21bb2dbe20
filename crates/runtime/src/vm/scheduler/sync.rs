//! The primitives under [`slot`](super::slot) and [`idle`](super::idle). `tests/model.rs` compiles
//! those two files against loom's instead.

pub(super) use std::sync::{Condvar, Mutex, atomic};

/// Waits a moment for a thread that holds a lock for a few instructions, unless it was preempted.
#[inline]
pub(super) fn back_off(tries: u32) {
    if tries < 64 { std::hint::spin_loop() } else { std::thread::yield_now() }
}

/// A cell whose accesses a model checker can see.
pub(super) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline]
    pub(super) fn new(value: T) -> UnsafeCell<T> {
        UnsafeCell(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(super) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
