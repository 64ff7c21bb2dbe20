//! Taking turns at a socket.
//!
//! Each role has a queue. The first in it has the turn, and keeps that until its operation ends, so
//! the pieces of two sends or reads never mix. It alone is told that the socket is ready, with
//! `{'$socket', Socket, select, Handle}`. Every message is sent under the socket's lock, so none
//! can arrive after its wait has been cancelled.

use super::{Endpoint, MESSAGE_WORDS, socket_term};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::io::errno::reason;
use crate::io::ports::Reason;
use crate::io::readiness::{self, Direction};
use crate::sys::lock;
use crate::vm::process::send_message;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Reader,
    Acceptor,
    Writer,
    Connector,
}

impl Role {
    pub(super) const ALL: [Role; 4] = [Role::Reader, Role::Acceptor, Role::Writer, Role::Connector];

    /// The other role that waits in the same direction, and so excludes this one.
    pub(crate) fn rival(self) -> Role {
        match self {
            Role::Reader => Role::Acceptor,
            Role::Acceptor => Role::Reader,
            Role::Writer => Role::Connector,
            Role::Connector => Role::Writer,
        }
    }

    fn direction(self) -> Direction {
        match self {
            Role::Reader | Role::Acceptor => Direction::Read,
            Role::Writer | Role::Connector => Direction::Write,
        }
    }
}

pub(super) struct Waiter {
    pub(super) pid: Term<'static>,
    /// `{Reference, Handle}`, with the reference of the socket.
    request: Fragment,
    /// Whether it has yet to get a message.
    is_waiting: bool,
}

impl Waiter {
    fn has_handle(&self, handle: Term<'_>) -> bool {
        self.request.term().as_array().is_some_and(|[_, own]| own == handle)
    }

    /// Tells it to try again, or why it need not.
    fn wake(&mut self, failure: Option<Reason>) {
        if !std::mem::take(&mut self.is_waiting) {
            return;
        }
        let heap = Heap::with_room(MESSAGE_WORDS);
        let Some([reference, handle]) = heap.copy_fragment(&self.request).as_array() else {
            return;
        };
        let (tag, detail) = match failure {
            None => (atom!(select), handle),
            Some(reason) => (atom!(abort), heap.tuple(&[handle, reason])),
        };
        let message = [atom!("$socket"), socket_term(&heap, reference), tag, detail];
        send_message(self.pid, heap.tuple(&message));
    }
}

impl Endpoint {
    /// How many have the turn or wait for it.
    pub(crate) fn count(&self, role: Role) -> usize {
        self.queues[role as usize].len()
    }

    /// How many are before the process `pid`, if it is in the queue.
    pub(crate) fn place(&self, role: Role, pid: Term<'_>) -> Option<usize> {
        self.queues[role as usize].iter().position(|waiter| waiter.pid == pid)
    }

    /// Puts a [watched](super::watch) process in the queue, or renews its `{Reference, Handle}`.
    pub(crate) fn enter(&mut self, role: Role, pid: Term<'static>, request: Term<'_>) {
        let waiter = Waiter { pid, request: Fragment::new(request), is_waiting: false };
        if let Some(place) = self.place(role, pid) {
            self.queues[role as usize][place] = waiter;
            return;
        }
        self.queues[role as usize].push_back(waiter);
        if pid != self.owner {
            self.update_tie(pid);
        }
    }

    /// Has a process in the queue told when it has the turn and the socket is ready.
    pub(crate) fn wait(&mut self, role: Role, pid: Term<'_>) {
        let Some(place) = self.place(role, pid) else { return };
        self.queues[role as usize][place].is_waiting = true;
        if place == 0 {
            self.await_readiness(role);
        }
    }

    /// Takes a process out of the queue. If it had the turn, the next gets that.
    pub(crate) fn leave(&mut self, role: Role, pid: Term<'_>) {
        let Some(place) = self.place(role, pid) else { return };
        self.queues[role as usize].remove(place);
        if pid != self.owner {
            self.update_tie(pid);
        }
        if place == 0 && self.count(role) != 0 {
            self.await_readiness(role);
        }
    }

    /// Ends the turn of a process with an error, which is that of all who wait behind it too.
    pub(crate) fn fail(&mut self, role: Role, pid: Term<'_>, reason: Reason) {
        let Some(place) = self.place(role, pid) else { return };
        self.queues[role as usize][place].is_waiting = false;
        self.abort_all(role, reason);
    }

    /// Ends the wait that has this handle, and tells whether that came before its message.
    pub(crate) fn cancel(&mut self, role: Role, handle: Term<'_>) -> Option<bool> {
        let waiter = self.queues[role as usize].iter().find(|waiter| waiter.has_handle(handle))?;
        let (pid, was_waiting) = (waiter.pid, waiter.is_waiting);
        self.leave(role, pid);
        Some(was_waiting)
    }

    pub(super) fn abort_all(&mut self, role: Role, reason: Reason) {
        for mut waiter in std::mem::take(&mut self.queues[role as usize]) {
            waiter.wake(Some(reason));
            self.update_tie(waiter.pid);
        }
    }

    fn await_readiness(&mut self, role: Role) {
        let Some(file) = &self.file else { return };
        let this = self.this.clone();
        let callback = Box::new(move || {
            if let Some(shared) = this.upgrade() {
                lock(&shared).take_readiness(role);
            }
        });
        self.history.was_awaited[role.direction() as usize] = true;
        if let Err(error) =
            readiness::notify(file.0.descriptor().number(), role.direction(), callback)
        {
            self.abort_all(role, reason(error));
        }
    }

    fn take_readiness(&mut self, role: Role) {
        // The event may be that of an earlier socket with the same number. Any other operation then
        // just waits again, but a connection would pass for made.
        if role == Role::Connector && self.file.as_ref().is_some_and(|file| !file.0.is_writable()) {
            return self.await_readiness(role);
        }
        if let Some(first) = self.queues[role as usize].front_mut() {
            first.wake(None);
        }
    }
}
