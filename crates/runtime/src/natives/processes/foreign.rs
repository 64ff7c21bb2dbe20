//! What becomes of a signal to an identifier of another node or creation. This node is not alive, so
//! another cannot be reached, and whatever an earlier creation of this one had is gone.

use std::sync::Mutex;

use crate::heap::term::{Identifier, Sort, Term};
use crate::heap::{Fragment, literal};
use crate::sys::lock;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::report;

/// The reason that a link to it or a monitor of it gets. Another node's port takes no signals.
pub(crate) fn absence(foreign: &Identifier) -> Result<Term<'static>, Error<'static>> {
    match foreign.sort {
        _ if foreign.names_this_node() => Ok(atom!(noproc)),
        Sort::Port => Err(Error::Badarg),
        Sort::Pid | Sort::Reference => Ok(atom!(noconnection)),
    }
}

/// Drops a message, and tells whether its destination was on this node.
#[cold]
pub(super) fn send(p: &Process, to: Term<'_>, message: Term<'_>) -> Result<bool, Error<'static>> {
    let foreign = to.as_foreign().or_badarg()?;
    absence(foreign)?;
    // The functions on ports send messages of their own, which are not worth a report.
    if foreign.names_this_node() && !foreign.is_of_this_creation() && foreign.sort != Sort::Port {
        let format = "Discarding message ~0tp from ~p to ~p in an old incarnation (~p) of this \
            node (~p)~n~n";
        let creations = [foreign.creation, Identifier::THIS_CREATION].map(|number| p.int(number));
        report::error(p, format, &[message, p.pid(), to, creations[0], creations[1]]);
    }
    Ok(foreign.names_this_node())
}

/// Links and at once breaks the link.
#[cold]
pub(super) fn link<'a>(p: &'a Process, other: Term<'a>, is_priority: bool) -> Outcome<'a> {
    let reason = absence(linkable(other)?)?;
    if reason == atom!(noproc) && !p.life.traps_exits.get() {
        return Err(Error::Reason(reason));
    }
    p.handle_signals();
    p.take_exit_of(other, Fragment::new(reason), is_priority);
    Ok(Term::bool(true))
}

#[cold]
pub(super) fn unlink(other: Term<'_>) -> Outcome<'static> {
    absence(linkable(other)?)?;
    Ok(Term::bool(true))
}

fn linkable(term: Term<'_>) -> Result<&Identifier, Error<'static>> {
    term.as_foreign().filter(|foreign| foreign.sort != Sort::Reference).or_badarg()
}

/// A pid as a group leader, which lies in no heap. Each foreign one is kept once, for good.
pub(super) fn group_leader(pid: Term<'_>) -> Option<Term<'static>> {
    static KEPT: Mutex<Vec<Term<'static>>> = Mutex::new(Vec::new());
    if let Some(number) = pid.as_pid() {
        return Some(Term::pid(number));
    }
    pid.as_foreign_of(Sort::Pid)?;
    let mut kept = lock(&KEPT);
    if let Some(leader) = kept.iter().find(|leader| **leader == pid) {
        return Some(*leader);
    }
    let leader = literal::make(pid);
    kept.push(leader);
    Some(leader)
}

/// Whether the io server `pid` takes requests in Unicode, which is unknown for another node's.
pub(crate) fn takes_unicode<'a>(_: &'a Process, pid: Term<'a>) -> Outcome<'a> {
    if !pid.is_pid() {
        return Err(Error::Badarg);
    }
    Ok(Term::bool(pid.as_foreign().is_none_or(Identifier::names_this_node)))
}
