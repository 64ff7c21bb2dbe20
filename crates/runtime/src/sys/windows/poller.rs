//! Telling the poller of sockets, and adding the events of [pipes](super::pipe), which it cannot watch.

use std::io;
use std::sync::{Arc, Mutex};

use mio::{Registry, Waker};

use super::descriptor::{Descriptor, misuse};
use crate::sys::files::unsupported;
use crate::sys::lock;
use crate::sys::poller::{Events, Readiness};

pub(in crate::sys) struct Watcher {
    registry: Registry,
    door: Arc<Door>,
}

struct Door {
    waker: Waker,
    /// The tokens of the bells that have rung.
    tokens: Mutex<Vec<usize>>,
}

/// What a pipe's thread reports with.
pub(super) struct Bell {
    door: Arc<Door>,
    token: usize,
}

impl Bell {
    pub(super) fn ring(&self) {
        lock(&self.door.tokens).push(self.token);
        _ = self.door.waker.wake();
    }
}

impl Watcher {
    pub(in crate::sys) fn new(registry: Registry, waker: Waker) -> Watcher {
        Watcher { registry, door: Arc::new(Door { waker, tokens: Mutex::default() }) }
    }

    fn bell(&self, token: usize) -> Bell {
        Bell { door: self.door.clone(), token }
    }

    pub(in crate::sys) fn watch(&self, file: &Descriptor, token: usize) -> io::Result<()> {
        match file {
            Descriptor::Blocking(_) => return Err(misuse()),
            Descriptor::Reading(reader) => reader.watch(self.bell(token)),
            Descriptor::Writing(writer) => writer.watch(self.bell(token)),
            Descriptor::Socket(shared) => shared.watch(&self.registry, token)?,
        }
        Ok(())
    }

    pub(in crate::sys) fn again(&self, file: &Descriptor, token: usize) {
        match file {
            Descriptor::Socket(shared) => shared.arm(),
            _ => self.bell(token).ring(),
        }
    }

    /// Only NIFs and the module `socket` ask for this.
    pub(in crate::sys) fn watch_once(&self, _: i32, _: usize, _: bool, _: bool) -> io::Result<()> {
        Err(unsupported())
    }

    pub(in crate::sys) fn unwatch(&self, _: i32) {}

    pub(in crate::sys) fn wake(&self) {
        _ = self.door.waker.wake();
    }

    /// Adds the events of pipes to those of sockets.
    pub(in crate::sys) fn complete(&self, mut events: Events) -> Events {
        let event = |token| Readiness {
            token,
            can_read: true,
            can_write: true,
            has_ended: false,
            has_failed: false,
        };
        events.extend(lock(&self.door.tokens).drain(..).map(event));
        events
    }
}
