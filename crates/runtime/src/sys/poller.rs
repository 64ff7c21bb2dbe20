//! Learning which of many files have become ready.
//!
//! Events are edges: no more is heard of a file until it has been exhausted, or is asked for
//! [`Poller::again`].

use std::io;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use mio::{Interest, Poll, Token, Waker};
use smallvec::SmallVec;

use super::descriptor::Descriptor;
use super::lock;
use super::os::poller::Watcher;

/// The most events that one thread takes at once, which leaves the rest to the others.
const BATCH: usize = 64;
/// The token of [`Poller::interrupt`].
const INTERRUPTION: Token = Token(usize::MAX);
pub(super) const INTEREST: Interest = Interest::READABLE.add(Interest::WRITABLE);

/// Only a NIF would wait for neither, and only Linux has those.
#[cfg(not(target_os = "linux"))]
pub(super) fn interest(reads: bool, writes: bool) -> io::Result<Interest> {
    let wanted = [reads.then_some(Interest::READABLE), writes.then_some(Interest::WRITABLE)];
    wanted.into_iter().flatten().reduce(Interest::add).ok_or_else(super::files::unsupported)
}

/// What has happened to a file.
#[derive(Clone, Copy)]
pub(crate) struct Readiness {
    /// What the file was watched under.
    pub(crate) token: usize,
    pub(crate) can_read: bool,
    pub(crate) can_write: bool,
    /// The end of the input, or an error, follows what there is to read.
    pub(crate) has_ended: bool,
    pub(crate) has_failed: bool,
}

pub(crate) type Events = SmallVec<[Readiness; 4]>;

/// Any thread may use it, and one at a time takes events.
pub(crate) struct Poller {
    poll: Mutex<(Poll, mio::Events)>,
    watcher: Watcher,
}

impl Poller {
    pub(crate) fn new() -> io::Result<Poller> {
        let poll = Poll::new()?;
        let registry = poll.registry().try_clone()?;
        let (waker, events) =
            (Waker::new(&registry, INTERRUPTION)?, mio::Events::with_capacity(BATCH));
        Ok(Poller { poll: Mutex::new((poll, events)), watcher: Watcher::new(registry, waker) })
    }

    /// Reports the events of `file`, until it is closed.
    pub(crate) fn watch(&self, file: &Descriptor, token: usize) -> io::Result<()> {
        self.watcher.watch(file, token)
    }

    /// Has the event come once more, if `file` is still ready.
    pub(crate) fn again(&self, file: &Descriptor, token: usize) {
        self.watcher.again(file, token);
    }

    /// Reports one event of a descriptor, as soon as it is ready for one of the things asked for.
    pub(crate) fn watch_once(
        &self,
        descriptor: i32,
        token: usize,
        reads: bool,
        writes: bool,
    ) -> io::Result<()> {
        self.watcher.watch_once(descriptor, token, reads, writes)
    }

    pub(crate) fn unwatch(&self, descriptor: i32) {
        self.watcher.unwatch(descriptor);
    }

    /// Blocks until there are events, or a signal comes.
    pub(crate) fn wait(&self) -> Events {
        self.watcher.complete(take(lock(&self.poll), None))
    }

    /// The events that are there or come within `timeout`, unless another thread is taking them.
    pub(crate) fn look(&self, timeout: Duration) -> Option<Events> {
        Some(self.watcher.complete(take(self.poll.try_lock().ok()?, Some(timeout))))
    }

    /// Ends the wait for events that is under way, or else the next.
    pub(crate) fn interrupt(&self) {
        self.watcher.wake();
    }
}

fn take(mut guard: MutexGuard<'_, (Poll, mio::Events)>, timeout: Option<Duration>) -> Events {
    let (poll, events) = &mut *guard;
    // Only a signal interrupts it, and then there are no events.
    _ = poll.poll(events, timeout);
    let events = events.iter().filter(|event| event.token() != INTERRUPTION).map(|event| {
        let has_ended = event.is_read_closed() || event.is_error();
        let can_write = event.is_writable() || event.is_write_closed() || event.is_error();
        let can_read = event.is_readable() || has_ended;
        Readiness {
            token: event.token().0,
            can_read,
            can_write,
            has_ended,
            has_failed: event.is_error(),
        }
    });
    events.collect()
}
