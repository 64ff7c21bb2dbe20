//! Signals to what is not of this run of this node: the processes of other nodes, by pid, name or
//! alias, and whatever an earlier creation of this one had, which is gone.

use std::sync::Arc;

use crate::heap::Fragment;
use crate::heap::atom::Atom;
use crate::heap::term::{Identifier, Node, Sort, Term};
use crate::vm::dist::{self, Connection, Envelope, Flags, Op};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::report;
use crate::vm::tracing::{self, sequence};

/// The options of `erlang:send/3`.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub(super) connects: bool,
    pub(super) suspends: bool,
    pub(super) is_priority: bool,
}

impl Manner {
    pub(super) const USUAL: Manner = Manner { connects: true, suspends: true, is_priority: false };
}

/// What has become of a message.
#[derive(Clone, Copy)]
pub(super) enum Sent {
    /// It may still be dropped.
    Yes,
    NotConnected,
    WouldSuspend,
}

/// The connection that leads to it, or the reason that a link to it or a monitor of it gets at
/// once. Another node's port takes no signals.
pub(super) fn reach(
    foreign: &Identifier,
) -> Result<Result<Arc<Connection>, Term<'static>>, Error<'static>> {
    if foreign.names_this_node() {
        return Ok(Err(atom!(noproc)));
    }
    if foreign.sort == Sort::Port {
        return Err(Error::Badarg);
    }
    Ok(dist::connect(foreign.node).ok_or(atom!(noconnection)))
}

pub(super) fn send(
    p: &Process,
    to: Term<'_>,
    message: Term<'_>,
    manner: Manner,
) -> Result<Sent, Error<'static>> {
    let foreign = to.as_foreign().or_badarg()?;
    if !foreign.names_this_node() {
        (foreign.sort != Sort::Port).then_some(()).or_badarg()?;
        return Ok(send_to_node(p, foreign.node, to, message, manner));
    }
    // The functions on ports send messages of their own, which are not worth a report.
    if !foreign.is_of(Node::this()) && foreign.sort != Sort::Port {
        let format = "Discarding message ~0tp from ~p to ~p in an old incarnation (~p) of this \
            node (~p)~n~n";
        let creations = [foreign.creation, Node::this().creation].map(|number| p.int(number));
        report::error(p, format, &[message, p.pid(), to, creations[0], creations[1]]);
    }
    Ok(Sent::Yes)
}

/// `to` is a pid, a name or an alias on another `node`.
pub(super) fn send_to_node(
    p: &Process,
    node: Atom,
    to: Term<'_>,
    message: Term<'_>,
    manner: Manner,
) -> Sent {
    let connection = if manner.connects { dist::connect(node) } else { dist::find(node) };
    let Some(connection) = connection else {
        return if manner.connects { Sent::Yes } else { Sent::NotConnected };
    };
    if !manner.suspends && connection.is_busy_for(p) {
        return Sent::WouldSuspend;
    }
    let op = Op::Message { is_priority: manner.is_priority };
    let mut envelope = Envelope::new(op, p.pid(), to).with_payload(message);
    if tracing::is_on() {
        envelope.token = sequence::whole(p, p);
    }
    connection.send_as(Some(p.address()), manner.suspends.then_some(p), envelope);
    Sent::Yes
}

pub(super) fn link<'a>(p: &'a Process, other: Term<'a>, is_priority: bool) -> Outcome<'a> {
    let foreign = linkable(other)?;
    // A link through a connection that has been lost must break before the new one is made.
    p.handle_signals();
    match reach(foreign)? {
        Ok(connection) => p.link_remote(&connection, *foreign, is_priority),
        Err(reason) if reason == atom!(noproc) && !p.life.traps_exits.get() => {
            return Err(Error::Reason(reason));
        }
        Err(reason) => p.take_exit_of(other, Fragment::new(reason), is_priority),
    }
    Ok(Term::bool(true))
}

pub(super) fn unlink(p: &Process, other: Term<'_>) -> Outcome<'static> {
    let foreign = linkable(other)?;
    (foreign.sort == Sort::Pid || foreign.names_this_node()).then_some(()).or_badarg()?;
    p.handle_signals();
    p.unlink_remote(*foreign);
    Ok(Term::bool(true))
}

fn linkable(term: Term<'_>) -> Result<&Identifier, Error<'static>> {
    term.as_foreign().filter(|foreign| foreign.sort != Sort::Reference).or_badarg()
}

/// Sends a signal that needs no record at this end.
pub(super) fn signal(p: &Process, envelope: Envelope<'_>) -> Result<(), Error<'static>> {
    if let Ok(connection) = reach(envelope.to.as_foreign().or_badarg()?)? {
        connection.send_from(p, envelope);
    }
    Ok(())
}

/// Whether the io server `pid` is known to take requests in Unicode.
pub(crate) fn takes_unicode<'a>(_: &'a Process, pid: Term<'a>) -> Outcome<'a> {
    if !pid.is_pid() {
        return Err(Error::Badarg);
    }
    let Some(foreign) = pid.as_foreign().filter(|foreign| !foreign.names_this_node()) else {
        return Ok(Term::bool(true));
    };
    let flags = dist::find(foreign.node).and_then(|connection| Some(connection.channel()?.flags));
    Ok(Term::bool(flags.is_some_and(|flags| flags.has(Flags::UNICODE_IO))))
}
