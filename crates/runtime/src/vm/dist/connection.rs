//! One connection to another node, and what it knows of the processes that depend on it.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::incoming::Incoming;
use super::outgoing::Outgoing;
use super::protocol::{Envelope, Flags};
use crate::heap::atom::Atom;
use crate::heap::term::{Identifier, Term};
use crate::heap::{Fragment, Heap};
use crate::sys::lock;
use crate::sys::socket::Socket;
use crate::vm::process::{Address, Process, Signal};
use crate::vm::report;

/// Its locks are taken in the order of its fields, and no signal is sent under the last two.
pub(crate) struct Connection {
    pub(crate) node: Atom,
    /// No other connection of this run has it.
    pub(crate) id: u32,
    /// Empty while it is pending. It is set under the lock of `outgoing`.
    pub(super) channel: OnceLock<Channel>,
    pub(super) incoming: Mutex<Incoming>,
    pub(super) outgoing: Mutex<Outgoing>,
    ties: Mutex<Ties>,
}

/// What the handshake has settled.
pub(crate) struct Channel {
    pub(crate) flags: Flags,
    pub(crate) creation: u32,
    pub(crate) controller: Address,
    /// What a port's packets are written to. The connection takes it, and closes it when it is lost.
    pub(crate) socket: Option<Arc<Socket>>,
    /// Answers a request to spawn a process.
    pub(crate) spawn: fn(&Arc<Connection>, Envelope<'_>),
}

#[derive(Default)]
struct Ties {
    is_closed: bool,
    /// Who must be told when it is lost.
    processes: FxHashSet<Address>,
    /// Whom each monitor by name is on. The request to end one names no pid, and by then the name
    /// may be another's.
    named_monitors: FxHashMap<Identifier, Address>,
    /// The exit reason of each process that has left a request to spawn and link unanswered, by the
    /// id of the request.
    orphans: FxHashMap<u64, Fragment>,
}

impl Connection {
    pub(super) fn new(node: Atom, id: u32) -> Connection {
        Connection {
            node,
            id,
            channel: OnceLock::new(),
            incoming: Mutex::default(),
            outgoing: Mutex::default(),
            ties: Mutex::default(),
        }
    }

    /// Nothing while it is pending.
    #[inline]
    pub(crate) fn channel(&self) -> Option<&Channel> {
        self.channel.get()
    }

    /// The term by which `net_kernel` and a controller know it.
    pub(crate) fn handle<'a>(&self, heap: &'a Heap) -> Term<'a> {
        heap.tuple(&[heap.int(self.id), self.node.term()])
    }

    /// Ends its controller, and so the connection, after logging `complaint`.
    pub(super) fn kill_controller(&self, complaint: Option<&'static str>) {
        let Some(channel) = self.channel() else { return };
        let node = self.node;
        let kill = move |controller: Option<&Process>| {
            let Some(controller) = controller else { return };
            if let Some(complaint) = complaint {
                let format = "** Removing the connection to node ~p: ~s **~n";
                report::error(controller, format, &[node.term(), controller.string(complaint)]);
            }
            controller.kill();
        };
        Signal::Visit(Box::new(kill)).send(channel.controller.term());
    }

    /// Has `process` sent [`Signal::Lost`] in due course, unless it is too late for that.
    pub(crate) fn tie(&self, process: Address) -> bool {
        let mut ties = lock(&self.ties);
        if !ties.is_closed {
            ties.processes.insert(process);
        }
        !ties.is_closed
    }

    pub(crate) fn untie(&self, process: Address) {
        lock(&self.ties).processes.remove(&process);
    }

    pub(super) fn close_ties(&self) -> FxHashSet<Address> {
        let closed = Ties { is_closed: true, ..Ties::default() };
        std::mem::replace(&mut *lock(&self.ties), closed).processes
    }

    pub(super) fn add_named_monitor(&self, monitor: Identifier, watched: Address) {
        lock(&self.ties).named_monitors.insert(monitor, watched);
    }

    pub(crate) fn remove_named_monitor(&self, monitor: &Identifier) -> Option<Address> {
        lock(&self.ties).named_monitors.remove(monitor)
    }

    pub(crate) fn add_orphan(&self, request: u64, reason: Fragment) {
        lock(&self.ties).orphans.insert(request, reason);
    }

    pub(super) fn remove_orphan(&self, request: u64) -> Option<Fragment> {
        lock(&self.ties).orphans.remove(&request)
    }
}
