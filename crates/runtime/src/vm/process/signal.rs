//! Signals, and what a process does with each.
//!
//! A signal is handled by whoever holds its receiver: at once by the sender if the receiver is at
//! rest, and otherwise by the receiver when it runs out of messages or starts its next slice.

use std::sync::Arc;

use super::mailbox::Message;
use super::{Address, Arrival, Caller, Process, Reply, Target, Unalias, Watch};
use crate::heap::term::{Reference, Term};
use crate::heap::{Fragment, Root};
use crate::vm::dist::Connection;
use crate::vm::scheduler::table;
use crate::vm::tracing::{self, events};

pub(crate) enum Signal {
    Message(Fragment),
    /// A message to the alias with this id.
    ToAlias {
        id: u64,
        message: Fragment,
        is_priority: bool,
    },
    Exit(Box<Exit>),
    Link(Address),
    Unlink(Address, u32),
    /// The acknowledgement of an [`Signal::Unlink`].
    Unlinked(Address, u32),
    LinkExit(Address, Fragment),
    /// The id of a monitor, and who set it.
    Monitor(u64, Address),
    Demonitor(u64),
    Down(u64, Fragment),
    Remote(Box<Arrival>),
    /// The end of a connection that the receiver is tied to.
    Lost(Arc<Connection>),
    /// The timer of a `receive` that had this deadline is due.
    Timeout(u64),
    /// Work to do with the receiver held, or with nothing if it is dead.
    Visit(Box<Visitor>),
    /// What the receiver is waiting for in a native.
    Reply(Box<Reply>),
}

type Visitor = dyn FnOnce(Option<&Process>) + Send;

/// What `exit/2` and its kin send.
pub(crate) struct Exit {
    pub(crate) from: Address,
    pub(crate) reason: Fragment,
    /// The id of the alias that it was sent to.
    pub(crate) alias: Option<u64>,
    pub(crate) is_priority: bool,
}

impl Signal {
    /// Sends it to a pid or a port, from any thread. If that is dead, whoever waits for an answer
    /// gets one.
    #[inline]
    pub(crate) fn send(self, to: Term<'_>) {
        if let (Err(signal), Some(to)) = (self.try_send(to), Address::new(to)) {
            signal.bounce(to);
        }
    }

    /// Sends it, or gives it back if the receiver is dead.
    pub(crate) fn try_send(self, to: Term<'_>) -> Result<(), Signal> {
        match Address::number_of(to) {
            Some(number) => table::post(number, self),
            None => Err(self),
        }
    }

    /// Answers for a receiver that is dead.
    pub(crate) fn bounce(self, dead: Address) {
        let noproc = || Fragment::new(atom!(noproc));
        match self {
            Signal::Link(from) => Signal::LinkExit(dead, noproc()).send(from.term()),
            Signal::Unlink(from, number) => Signal::Unlinked(dead, number).send(from.term()),
            Signal::Monitor(id, watcher) => Signal::Down(id, noproc()).send(watcher.term()),
            Signal::Remote(arrival) => arrival.connection.bounce(arrival.signal.envelope()),
            Signal::Visit(visit) => visit(None),
            _ => {}
        }
    }
}

/// Sends a message to a pid or a port, from any thread.
#[inline]
pub(crate) fn send_message(to: Term<'_>, message: Term<'_>) {
    match Address::number_of(to).and_then(table::try_hold) {
        Some(mut held) => held.process().deliver(message),
        None => Signal::Message(in_flight(message)).send(to),
    }
}

/// Sends a message to an alias, from any thread.
#[inline]
pub(crate) fn send_to_alias(alias: Reference, message: Term<'_>, is_priority: bool) {
    match table::try_hold(alias.owner) {
        Some(mut held) => match held.process().use_alias(alias.id) {
            Some(true) if is_priority => held.process().deliver_urgently(in_flight(message)),
            Some(_) => held.process().deliver(message),
            None => {}
        },
        None => Signal::ToAlias { id: alias.id, message: in_flight(message), is_priority }
            .send(Term::pid(alias.owner)),
    }
}

/// A copy for a mailbox, which shares persistent terms and the like with the sender.
#[inline]
fn in_flight(message: Term<'_>) -> Fragment {
    // SAFETY: all callers are here, and put it straight in an inbox or a mailbox.
    unsafe { Fragment::message(message) }
}

impl Process {
    /// Removes its link to `other`, if it has one.
    pub(crate) fn unlink(&self, other: Address) {
        let number = self.links.borrow_mut().unlink(other);
        if let Some(number) = number {
            Signal::Unlink(self.address(), number).send(other.term());
        }
    }

    /// Handles the signals that came while it was held.
    #[inline]
    pub(crate) fn handle_signals(&self) {
        if let Some(signals) = table::take_signals(self.number()) {
            signals.into_iter().for_each(|signal| self.handle(signal));
        }
    }

    pub(crate) fn handle(&self, signal: Signal) {
        let Some(signal) = self.life.unless_exiting(signal) else { return };
        if tracing::is_on() {
            events::handling(self, &signal);
        }
        let Some(signal) = self.links.borrow_mut().handle(self.address(), signal) else { return };
        match signal {
            Signal::Message(message) => self.push(Message::Apart(message)),
            Signal::ToAlias { id, message, is_priority } => match self.use_alias(id) {
                Some(true) if is_priority => self.deliver_urgently(message),
                Some(_) => self.push(Message::Apart(message)),
                None => {}
            },
            Signal::Exit(exit) => {
                let Exit { from, reason, alias, is_priority } = *exit;
                self.take_exit_signal(from.term(), reason, alias, is_priority);
            }
            Signal::LinkExit(from, reason) => {
                let link = self.links.borrow_mut().sever(from);
                if let Some(is_priority) = link {
                    self.take_exit(from, reason, is_priority);
                }
            }
            Signal::Down(id, reason) => {
                let watch = self.watches.borrow_mut().end_monitor(id);
                if let Some(watch @ Watch { target: Some(Target::Other(target)), .. }) = watch {
                    let is_port = target.term().as_port().is_some();
                    self.deliver_down(id, &watch, is_port, target.term(), reason.term());
                }
            }
            Signal::Remote(it) => self.take_remote(&it.connection, it.signal.envelope()),
            Signal::Lost(connection) => self.take_loss(&connection),
            Signal::Timeout(deadline) => self.take_timeout(deadline),
            Signal::Visit(visit) => visit(Some(self)),
            Signal::Reply(reply) => Caller::resume(self, reply),
            _ => unreachable!("its links handle the other signals"),
        }
    }

    /// Puts a copy of a term from anywhere in the mailbox.
    #[inline]
    pub(crate) fn deliver(&self, message: Term<'_>) {
        if self.has_room_for_message() {
            // SAFETY: this is a process, and the copy is its own.
            unsafe { self.deliver_own(self.import_message(message)) };
        } else {
            self.push(Message::Apart(in_flight(message)));
        }
    }

    /// Puts a term in the mailbox without copying it.
    ///
    /// # Safety
    /// The term is its own: see [`Root::new`].
    #[inline]
    pub(crate) unsafe fn deliver_own<'a>(&'a self, message: Term<'a>) {
        // SAFETY: as the caller promises, and the mailbox traces its messages.
        self.push(Message::InHeap(unsafe { Root::new(self, message) }));
    }

    #[inline]
    pub(crate) fn has_room_for_message(&self) -> bool {
        self.heap.wanted().is_none() && self.mailbox.borrow().is_short()
    }

    fn deliver_urgently(&self, message: Fragment) {
        if tracing::is_on() {
            let position = self.mailbox.borrow().urgent_len();
            events::arriving(self, message.term(), position);
        }
        self.mailbox.borrow_mut().push_urgent(message);
        self.life.notice_message();
    }

    #[inline]
    fn push(&self, message: Message) {
        if tracing::is_on() {
            let position = self.mailbox.borrow().len();
            events::arriving(self, message.term(self), position);
        }
        self.mailbox.borrow_mut().push(message, self.life.newest_reference());
        self.life.notice_message();
    }

    /// Delivers the tuple of `elements`, which may lie anywhere.
    pub(super) fn deliver_tuple<const N: usize>(&self, elements: [Term<'_>; N], is_priority: bool) {
        if !is_priority && self.has_room_for_message() {
            // SAFETY: the tuple and the copies are its own.
            return unsafe { self.deliver_own(self.tuple(&elements.map(|it| self.import(it)))) };
        }
        let message = Fragment::new(crate::heap::Heap::with_room(1 + N).tuple(&elements));
        if is_priority {
            self.deliver_urgently(message)
        } else {
            self.push(Message::Apart(message))
        }
    }

    /// Delivers the message of the monitor `id`, which has ended.
    pub(crate) fn deliver_down(
        &self,
        id: u64,
        watch: &Watch,
        is_port: bool,
        target: Term<'_>,
        reason: Term<'_>,
    ) {
        let down_fields = watch.down_fields.as_deref();
        let tag = down_fields.and_then(|it| it.tag.as_ref()).map_or(atom!("DOWN"), Fragment::term);
        let name = down_fields.and_then(|it| it.name);
        let target = name.map_or(target, |name| self.tuple(&[name, Term::this_node()]));
        let kind = if is_port { atom!(port) } else { atom!(process) };
        let monitor = self.reference(Reference { id, owner: self.number() });
        self.deliver_tuple([tag, monitor, kind, target, reason], watch.is_priority);
    }

    /// Acts on what `exit/2` has sent it, perhaps through an `alias`.
    pub(super) fn take_exit_signal(
        &self,
        from: Term<'_>,
        reason: Fragment,
        alias: Option<u64>,
        is_priority: bool,
    ) {
        match alias.map_or(Some(false), |id| self.use_alias(id)) {
            Some(_) if reason.term() == atom!(kill) => self.kill(),
            Some(allows) => self.take_exit_of(from, reason, allows && is_priority),
            None => {}
        }
    }

    /// Acts on an exit signal that it may trap.
    pub(crate) fn take_exit(&self, from: Address, reason: Fragment, is_priority: bool) {
        self.take_exit_of(from.term(), reason, is_priority);
    }

    /// The same, from a pid or a port of any node.
    pub(crate) fn take_exit_of(&self, from: Term<'_>, reason: Fragment, is_priority: bool) {
        if self.life.traps_exits.get() {
            self.deliver_tuple([atom!("EXIT"), from, reason.term()], is_priority);
        } else if reason.term() != atom!(normal) {
            self.exit(reason);
        }
    }

    /// Takes a signal through an alias, if that is active, and tells whether it gives priority.
    #[inline]
    fn use_alias(&self, id: u64) -> Option<bool> {
        let mut watches = self.watches.borrow_mut();
        let &mut Watch { target, alias, is_priority_alias, .. } = watches.get_mut(id)?;
        if alias? == Unalias::Reply {
            watches.remove(id);
            match target {
                Some(Target::Other(target)) => Signal::Demonitor(id).send(target.term()),
                Some(Target::Remote) => self.demonitor_remote(id),
                Some(Target::TimeOffset) | None => {}
            }
        }
        Some(is_priority_alias)
    }
}
