//! Telling the poller of sockets, and adding the events of [pipes](super::pipe), which it cannot watch.

use std::collections::BTreeMap;
use std::io;
use std::os::windows::io::FromRawSocket;
use std::sync::{Arc, Mutex};

use mio::net::TcpStream;
use mio::{Registry, Token, Waker};

use super::descriptor::{Descriptor, misuse};
use super::socket::release;
use crate::sys::lock;
use crate::sys::poller::{Events, Readiness, interest};

pub(in crate::sys) struct Watcher {
    registry: Registry,
    door: Arc<Door>,
    /// The poller's view of each socket that has been watched once. It does not own the socket.
    sources: Mutex<BTreeMap<i32, TcpStream>>,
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
        let door = Arc::new(Door { waker, tokens: Mutex::default() });
        Watcher { registry, door, sources: Mutex::default() }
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

    /// To register a socket again reports it if it is ready already.
    pub(in crate::sys) fn watch_once(
        &self,
        number: i32,
        token: usize,
        reads: bool,
        writes: bool,
    ) -> io::Result<()> {
        let (token, interest) = (Token(token), interest(reads, writes)?);
        let mut sources = lock(&self.sources);
        if let Some(source) = sources.get_mut(&number) {
            return self.registry.reregister(source, token, interest);
        }
        // SAFETY: the socket is open until `unwatch`, and the stream is released rather than closed.
        let mut source = unsafe { TcpStream::from_raw_socket(number as _) };
        match self.registry.register(&mut source, token, interest) {
            Ok(()) => _ = sources.insert(number, source),
            Err(error) => {
                release(source);
                return Err(error);
            }
        }
        Ok(())
    }

    pub(in crate::sys) fn unwatch(&self, number: i32) {
        if let Some(mut source) = lock(&self.sources).remove(&number) {
            _ = self.registry.deregister(&mut source);
            release(source);
        }
    }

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
