//! Where a message comes from, for the few receivers that need to know.
//!
//! A message has no room for its sender or for a token of `seq_trace`. So it goes inside a visit,
//! which leaves both with the receiver for as long as that handles it.

use super::sequence::{Carried, Token};
use super::tracee;
use crate::heap::Fragment;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::vm::dist::{Envelope, Op};
use crate::vm::process::{Process, Signal};
use crate::vm::registry;

pub(super) struct Origin {
    /// A pid or a port of this node, the name of another node, or `clock_service`.
    pub(super) sender: Term<'static>,
    pub(super) carried: Carried,
}

impl Origin {
    /// For a signal from `node` with this `token`, which may be nil or nonsense.
    pub(super) fn abroad(node: Atom, token: Term<'_>) -> Origin {
        Origin { sender: node.term(), carried: Token::parse(token).into() }
    }

    /// Sends a message to a pid or an alias.
    pub(super) fn send_message(self, to: Term<'_>, message: Term<'_>, is_priority: bool) {
        let message = Fragment::new(message);
        match to.as_reference() {
            Some(alias) => {
                let signal = Signal::ToAlias { id: alias.id, message, is_priority };
                self.send(signal, Term::pid(alias.owner));
            }
            None => self.send(Signal::Message(message), to),
        }
    }

    /// Sends a signal that needs no answer if its receiver is dead.
    pub(super) fn send(self, signal: Signal, to: Term<'_>) {
        let deliver = move |receiver: Option<&Process>| {
            if let Some(receiver) = receiver {
                self.during(receiver, || receiver.handle(signal));
            }
        };
        Signal::Visit(Box::new(deliver)).send(to);
    }

    /// Is that of the message which `work` puts in the mailbox of `p`, if it puts one there.
    pub(super) fn during(self, p: &Process, work: impl FnOnce()) {
        if !matches!(self.carried, Carried::Token(_)) && tracee::of(p).is_none() {
            return work();
        }
        let tracee = tracee::ensure(p);
        tracee.origin.set(Some(self));
        work();
        tracee.origin.set(None);
        tracee::tidy(p);
    }
}

/// Delivers a message that `node` has sent.
#[cold]
pub(crate) fn deliver_from_abroad(node: Atom, envelope: Envelope<'_>) {
    let Envelope { op, to, payload, token, .. } = envelope;
    let to = to.as_atom().and_then(registry::whereis).unwrap_or(to);
    let is_priority = op == Op::Message { is_priority: true };
    Origin::abroad(node, token).send_message(to, payload, is_priority);
}

/// Delivers the message of a timer, which leaves its receiver's token as it is.
#[cold]
pub(crate) fn deliver_from_timer(to: Term<'_>, message: Fragment) {
    let origin = Origin { sender: atom!(clock_service), carried: Carried::NoChange };
    origin.send(Signal::Message(message), to);
}
