//! What a process holds while it is traced, and the form of its trace messages.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::flags::{self, Flags};
use super::origin::Origin;
use super::returns::Account;
use super::sequence::Sequence;
use super::session::Session;
use super::tracer::Interest;
use super::{Presence, Tracer};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::clock;
use crate::vm::process::Process;
use crate::vm::scheduler;

pub(crate) struct Tracee {
    _presence: Presence,
    subscriptions: RefCell<Vec<Subscription>>,
    pub(super) sequence: RefCell<Sequence>,
    /// Where the message that is being delivered comes from.
    pub(super) origin: Cell<Option<Origin>>,
    /// The sessions whose monitors have been told that its mailbox is long.
    pub(super) backlogs: RefCell<Vec<usize>>,
    /// Whether it began to exit in a turn of its own.
    pub(super) has_ended_in_turn: Cell<bool>,
}

/// What one session traces of one process.
#[derive(Clone)]
pub(crate) struct Subscription {
    pub(crate) session: Arc<Session>,
    pub(crate) tracer: Tracer,
    pub(crate) flags: Flags,
    pub(super) account: Account,
}

pub(super) fn of(p: &Process) -> Option<Rc<Tracee>> {
    p.life.rare()?.tracee.clone()
}

pub(super) fn ensure(p: &Process) -> Rc<Tracee> {
    let new = || {
        let (subscriptions, sequence, origin, backlogs, has_ended_in_turn) = Default::default();
        let _presence = Presence::new(p.pid().as_port().is_some());
        Rc::new(Tracee { _presence, subscriptions, sequence, origin, backlogs, has_ended_in_turn })
    };
    p.life.rare_mut().tracee.get_or_insert_with(new).clone()
}

/// Drops what no longer has any effect, so that tracing can go off.
pub(super) fn tidy(p: &Process) {
    let Some(tracee) = of(p) else { return };
    tracee.subscriptions.borrow_mut().retain(Subscription::is_in_force);
    let is_idle = tracee.subscriptions.borrow().is_empty()
        && tracee.sequence.borrow().is_idle()
        && tracee.backlogs.borrow().is_empty();
    if is_idle {
        p.life.rare_mut().tracee = None;
    }
}

pub(crate) fn subscriptions(p: &Process) -> Vec<Subscription> {
    let Some(tracee) = of(p) else { return Vec::new() };
    if !tracee.subscriptions.borrow().iter().all(Subscription::is_in_force) {
        tidy(p);
    }
    tracee.subscriptions.borrow().clone()
}

pub(crate) fn subscription(p: &Process, session: usize) -> Option<Subscription> {
    subscriptions(p).into_iter().find(|it| it.session.id == session)
}

/// Those that have any of `flags`, and whose tracers may hear of it.
pub(super) fn listeners(p: &Process, flags: Flags) -> Vec<Subscription> {
    let mut listeners = subscriptions(p);
    listeners.retain(|it| it.flags & flags != 0 && may_tell(p, it.tracer));
    listeners
}

/// A tracer never hears of itself, and no one hears of a process that is `sensitive`.
pub(super) fn may_tell(p: &Process, tracer: Tracer) -> bool {
    let mark = (atom!(sensitive), Term::bool(true));
    tracer.term() != p.pid() && !p.life.rare().is_some_and(|rare| rare.hints.contains(&mark))
}

/// Clears some flags, and then sets others. A process that has flags keeps its tracer, so this
/// refuses to set any for another.
pub(crate) fn change_flags(
    p: &Process,
    session: &Arc<Session>,
    tracer: Tracer,
    cleared: Flags,
    set: Flags,
) -> bool {
    let before = confirmed_subscription(p, session.id);
    if set != 0 && before.as_ref().is_some_and(|it| it.tracer != tracer) {
        return false;
    }
    if before.is_none() && set != 0 {
        let new = Subscription {
            session: session.clone(),
            tracer,
            flags: 0,
            account: Account::default(),
        };
        ensure(p).subscriptions.borrow_mut().push(new);
    }
    update(p, session.id, &mut |it| it.flags = it.flags & !cleared | set);
    tidy(p);
    true
}

/// Ends what `tracer` traces of `p`.
fn dismiss(p: &Process, tracer: Tracer) {
    if let Some(tracee) = of(p) {
        tracee.subscriptions.borrow_mut().retain(|it| it.tracer != tracer);
        tidy(p);
    }
}

/// The subscription of a session, after a module that traces `p` has been asked whether it still does.
pub(crate) fn confirmed_subscription(p: &Process, session: usize) -> Option<Subscription> {
    let found = subscription(p, session)?;
    if !found.tracer.keeps(p.pid()) {
        dismiss(p, found.tracer);
        return None;
    }
    Some(found)
}

pub(super) fn update(p: &Process, session: usize, change: &mut dyn FnMut(&mut Subscription)) {
    let Some(tracee) = of(p) else { return };
    let mut subscriptions = tracee.subscriptions.borrow_mut();
    subscriptions.iter_mut().filter(|it| it.session.id == session).for_each(change);
}

/// Tells each tracer that has asked for any of `flags`.
pub(super) fn report(p: &Process, flags: Flags, fields: &[Term<'_>]) {
    listeners(p, flags).iter().for_each(|listener| listener.tell(p, fields));
}

impl Subscription {
    fn is_in_force(&self) -> bool {
        self.flags != 0 && self.session.is_alive() && self.tracer.is_alive()
    }

    pub(super) fn tell(&self, p: &Process, fields: &[Term<'_>]) {
        tell(p, self.tracer, self.flags, fields, clock::monotonic());
    }
}

/// Sends `{trace, Pid, Field...}`, with what `flags` add, for an event at this monotonic `time`.
pub(super) fn tell(p: &Process, tracer: Tracer, flags: Flags, fields: &[Term<'_>], time: i64) {
    if tracer.is_module() {
        if tracer.call(p.pid(), flags, fields) == Interest::Remove {
            dismiss(p, tracer);
        }
        return;
    }
    let heap = Heap::default();
    let stamp = super::timestamp(&heap, flags, time);
    let mut message = vec![if stamp.is_some() { atom!(trace_ts) } else { atom!(trace) }, p.pid()];
    message.extend(fields);
    if flags & flags::SCHEDULER_ID != 0 {
        message.push(heap.int(scheduler::current().map_or(0, |index| index + 1)));
    }
    message.extend(stamp);
    tracer.send(&heap, heap.tuple(&message));
}
