//! Telling the poller of descriptors.

use std::io;

use mio::unix::SourceFd;
use mio::{Registry, Token, Waker};

use super::kernel;
use crate::sys::descriptor::Descriptor;
use crate::sys::poller::{Events, INTEREST};

pub(in crate::sys) struct Watcher {
    registry: Registry,
    waker: Waker,
}

impl Watcher {
    pub(in crate::sys) fn new(registry: Registry, waker: Waker) -> Watcher {
        Watcher { registry, waker }
    }

    pub(in crate::sys) fn watch(&self, file: &Descriptor, token: usize) -> io::Result<()> {
        self.registry.register(&mut SourceFd(&file.number()), Token(token), INTEREST)
    }

    pub(in crate::sys) fn again(&self, file: &Descriptor, token: usize) {
        // Changing a registration allocates nothing, so it fails only for a file that has none.
        _ = self.registry.reregister(&mut SourceFd(&file.number()), Token(token), INTEREST);
    }

    pub(in crate::sys) fn watch_once(
        &self,
        descriptor: i32,
        token: usize,
        reads: bool,
        writes: bool,
    ) -> io::Result<()> {
        kernel::watch_once(&self.registry, descriptor, token, reads, writes)
    }

    pub(in crate::sys) fn unwatch(&self, descriptor: i32) {
        _ = self.registry.deregister(&mut SourceFd(&descriptor));
    }

    pub(in crate::sys) fn wake(&self) {
        // A write to the waker's counter cannot fail.
        _ = self.waker.wake();
    }

    /// The system reports all events itself.
    #[inline(always)]
    pub(in crate::sys) fn complete(&self, events: Events) -> Events {
        events
    }
}
