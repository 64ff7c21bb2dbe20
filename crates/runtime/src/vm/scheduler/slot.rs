//! The one word through which threads share a process.
//!
//! ```text
//! address of its home | PENDING | QUEUED | HELD | LOCKED
//! ```
//!
//! Whoever sets `HELD` owns the process: a scheduler to run it, or a sender to act on its behalf,
//! which is how a message gets into an idle receiver's heap with one copy and no allocation. Only
//! when the process is held already does a signal wait in the inbox, under `LOCKED`.
//!
//! - `PENDING` says that the inbox has signals. No sender may then hold the process, or it would
//!   overtake them.
//! - `QUEUED` says that one run queue has the process. A process that is pending or runnable is
//!   always held or queued: whoever lets go of it sees to that.
//! - Only the scheduler that took it from a run queue closes it, so no queue names a dead process.

use std::marker::PhantomData;
use std::ptr::null_mut;

use super::sync::atomic::{AtomicPtr, Ordering};
use super::sync::{UnsafeCell, back_off};

const LOCKED: usize = 1;
const HELD: usize = 2;
const QUEUED: usize = 4;
const PENDING: usize = 8;
const FLAGS: usize = 15;

/// A place for one process `P`, which gets signals `S`. Successive residents differ in number.
#[repr(transparent)]
pub(super) struct Slot<P, S>(pub(super) AtomicPtr<Home<P, S>>);

/// What senders touch comes last, away from the fields that a running process keeps writing.
#[repr(C, align(16))]
pub(super) struct Home<P, S> {
    process: UnsafeCell<P>,
    number: usize,
    inbox: UnsafeCell<Vec<S>>,
}

/// The ownership of a slot's process, which ends with [`Hold::release`] or [`Hold::close`].
#[must_use]
pub(super) struct Hold<'a, P, S> {
    slot: &'a Slot<P, S>,
    home: *mut Home<P, S>,
    owns: PhantomData<P>,
}

/// A slot that only its reserver may fill.
#[must_use]
pub(super) struct Vacancy<'a, P, S>(&'a Slot<P, S>);

/// What became of a signal.
pub(super) enum Posted<'a, P, S> {
    /// It is in the inbox.
    Kept,
    /// The sender holds the process, and handles the signal for it if it is the one meant.
    Direct(Hold<'a, P, S>, S),
    /// There is no such process.
    Refused(S),
}

#[inline]
fn home<T>(word: *mut T) -> *mut T {
    word.map_addr(|word| word & !FLAGS)
}

#[inline]
fn with<T>(word: *mut T, flags: usize) -> *mut T {
    word.map_addr(|word| word | flags)
}

#[inline]
fn without<T>(word: *mut T, flags: usize) -> *mut T {
    word.map_addr(|word| word & !flags)
}

impl<P: Send, S: Send> Slot<P, S> {
    #[inline]
    pub(super) fn reserve(&self) -> Option<Vacancy<'_, P, S>> {
        let held = with(null_mut(), HELD);
        let swapped =
            self.0.compare_exchange(null_mut(), held, Ordering::Acquire, Ordering::Relaxed);
        swapped.ok().map(|_| Vacancy(self))
    }

    /// Holds its resident, whoever that is, if it is at rest and has no signals to overtake.
    #[inline]
    pub(super) fn try_hold(&self) -> Option<Hold<'_, P, S>> {
        let word = self.0.load(Ordering::Relaxed);
        if word.is_null() || word.addr() & (LOCKED | HELD | PENDING) != 0 {
            return None;
        }
        let held = with(word, HELD);
        self.0.compare_exchange(word, held, Ordering::Acquire, Ordering::Relaxed).ok()?;
        Some(self.hold(word))
    }

    /// Gives the process `number` a signal, after all that it has been given before.
    #[inline]
    pub(super) fn post(&self, number: usize, signal: S) -> Posted<'_, P, S> {
        let Some(word) = self.lock_resident(number) else { return Posted::Refused(signal) };
        if word.addr() & (HELD | PENDING) == 0 {
            self.unlock(with(word, HELD));
            return Posted::Direct(self.hold(word), signal);
        }
        // SAFETY: the lock keeps the home alive, and guards the inbox.
        unsafe { (*home(word)).inbox.with_mut(|inbox| (*inbox).push(signal)) };
        self.unlock(with(word, PENDING));
        Posted::Kept
    }

    /// For the scheduler that took the resident from a run queue: holds it, unless a sender does,
    /// who will then queue it again.
    #[inline]
    pub(super) fn dequeue(&self) -> Option<Hold<'_, P, S>> {
        let word = self.update(|word| with(without(word, QUEUED), HELD));
        (word.addr() & HELD == 0).then(|| self.hold(word))
    }

    #[inline]
    pub(super) fn has_signals(&self) -> bool {
        self.0.load(Ordering::Relaxed).addr() & PENDING != 0
    }

    /// Empties the inbox of the process `number`, for whoever holds it.
    pub(super) fn take_signals(&self, number: usize) -> Vec<S> {
        let Some(word) = self.lock_resident(number) else { return Vec::new() };
        // SAFETY: the lock keeps the home alive, and guards the inbox.
        let signals = unsafe { (*home(word)).inbox.with_mut(|inbox| std::mem::take(&mut *inbox)) };
        self.unlock(without(word, PENDING));
        signals
    }

    /// The number of its resident.
    pub(super) fn resident(&self) -> Option<usize> {
        let word = self.lock()?;
        // SAFETY: the lock keeps the home alive.
        let number = unsafe { (*home(word)).number };
        self.unlock(word);
        Some(number)
    }

    #[inline]
    fn hold(&self, word: *mut Home<P, S>) -> Hold<'_, P, S> {
        Hold { slot: self, home: home(word), owns: PhantomData }
    }

    #[inline]
    fn lock_resident(&self, number: usize) -> Option<*mut Home<P, S>> {
        let word = self.lock()?;
        // SAFETY: the lock keeps the home alive.
        if unsafe { (*home(word)).number } == number {
            return Some(word);
        }
        self.unlock(word);
        None
    }

    /// Locks the slot if it has a resident, and gives the word as it was.
    #[inline]
    fn lock(&self) -> Option<*mut Home<P, S>> {
        let is_vacant = |word: *mut Home<P, S>| home(word).is_null();
        if is_vacant(self.0.load(Ordering::Acquire)) {
            return None;
        }
        let word = self.update(|word| if is_vacant(word) { word } else { with(word, LOCKED) });
        (!is_vacant(word)).then_some(word)
    }

    #[inline]
    fn unlock(&self, word: *mut Home<P, S>) {
        self.0.store(word, Ordering::Release);
    }

    /// Changes the word once it is not locked, and gives what it was.
    #[inline]
    fn update(&self, change: impl Fn(*mut Home<P, S>) -> *mut Home<P, S>) -> *mut Home<P, S> {
        let (mut word, mut tries) = (self.0.load(Ordering::Relaxed), 0_u32);
        loop {
            if word.addr() & LOCKED != 0 {
                back_off(tries);
                (word, tries) = (self.0.load(Ordering::Relaxed), tries.saturating_add(1));
                continue;
            }
            match self.0.compare_exchange(word, change(word), Ordering::AcqRel, Ordering::Relaxed) {
                Ok(_) => return word,
                Err(newer) => word = newer,
            }
        }
    }
}

impl<'a, P: Send, S: Send> Vacancy<'a, P, S> {
    #[inline]
    pub(super) fn fill(self, number: usize, process: P) -> Hold<'a, P, S> {
        let (inbox, process) = (UnsafeCell::new(Vec::new()), UnsafeCell::new(process));
        let home = Box::into_raw(Box::new(Home { number, inbox, process }));
        self.0.unlock(with(home, HELD));
        self.0.hold(home)
    }
}

impl<P: Send, S: Send> Hold<'_, P, S> {
    #[inline]
    pub(super) fn number(&self) -> usize {
        // SAFETY: only the holder frees the home.
        unsafe { (*self.home).number }
    }

    #[inline]
    pub(super) fn process(&mut self) -> &mut P {
        // SAFETY: only the holder frees the home, or touches the process.
        unsafe { (*self.home).process.with_mut(|process| &mut *process) }
    }

    /// Lets go, and tells whether the caller must put the process in a run queue.
    #[inline]
    #[must_use]
    pub(super) fn release(self, is_runnable: bool) -> bool {
        let has_work = |word: *mut Home<P, S>| is_runnable || word.addr() & PENDING != 0;
        let word = self.slot.update(|word| match has_work(word) {
            true => with(without(word, HELD), QUEUED),
            false => without(word, HELD),
        });
        has_work(word) && word.addr() & QUEUED == 0
    }

    /// Frees the slot of a process that came from [`Slot::dequeue`], and then shows `last` the
    /// process and the signals that it never saw.
    #[inline]
    pub(super) fn close(self, last: impl FnOnce(&mut P, Vec<S>)) {
        let word = self.slot.update(|_| null_mut());
        debug_assert_eq!(word.addr() & QUEUED, 0);
        // SAFETY: no other thread can reach the home any more.
        unsafe {
            let home = Box::from_raw(self.home);
            let signals = home.inbox.with_mut(|inbox| std::mem::take(&mut *inbox));
            home.process.with_mut(|process| last(&mut *process, signals));
        }
    }
}
