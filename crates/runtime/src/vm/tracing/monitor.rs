//! System monitors, which hear of any process that is slow, large, backed up or held back.

use super::events::{Sizes, current_function};
use super::{Tracer, Want, properties, session, tracee};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::sys::clock;
use crate::vm::process::Process;

const MILLISECOND: i64 = 1_000_000;

/// What one session monitors.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Monitor {
    pub(crate) receiver: Tracer,
    pub(crate) limits: Limits,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Limits {
    /// In milliseconds.
    pub(crate) long_gc: Option<u64>,
    pub(crate) long_schedule: Option<u64>,
    /// In words.
    pub(crate) large_heap: Option<u64>,
    /// The lengths at which a mailbox stops being long, and becomes so.
    pub(crate) long_message_queue: Option<[usize; 2]>,
    pub(crate) busy_port: bool,
    pub(crate) busy_dist_port: bool,
}

/// The monitors that watch `p`, each with the id of its session.
fn watching(p: &Process) -> Vec<(usize, Monitor)> {
    let mut monitors = Vec::new();
    if !Want::Monitors.is_felt() {
        return monitors;
    }
    for session in session::all() {
        let Some(monitor) = session.settings().monitor else { continue };
        if !monitor.receiver.is_alive() {
            session.change(&mut |settings| _ = settings.monitor.take_if(|it| *it == monitor));
        } else if monitor.receiver.term() != p.pid() && p.pid().as_pid().is_some() {
            monitors.push((session.id, monitor));
        }
    }
    monitors
}

impl Monitor {
    fn tell(&self, p: &Process, event: Term<'_>, info: Term<'_>) {
        let heap = Heap::default();
        self.receiver.send(&heap, heap.tuple(&[atom!(monitor), p.pid(), event, info]));
    }
}

pub(super) fn notice_collection(p: &Process, sizes: Sizes, nanoseconds: i64) {
    let milliseconds = (nanoseconds / MILLISECOND) as u64;
    let words = (sizes.young_block + sizes.old_block) as u64;
    for (_, monitor) in watching(p) {
        let heap = Heap::default();
        if monitor.limits.long_gc.is_some_and(|limit| milliseconds >= limit) {
            let info = sizes.list(&heap, &[("timeout", heap.int(milliseconds))]);
            monitor.tell(p, atom!(long_gc), info);
        }
        if monitor.limits.large_heap.is_some_and(|limit| words >= limit) {
            monitor.tell(p, atom!(large_heap), sizes.list(&heap, &[]));
        }
    }
}

pub(super) fn notice_mailbox(p: &Process, length: usize) {
    for (session, monitor) in watching(p) {
        let Some([short, long]) = monitor.limits.long_message_queue else { continue };
        let was_long = tracee::of(p).is_some_and(|it| it.backlogs.borrow().contains(&session));
        if !was_long && length >= long {
            tracee::ensure(p).backlogs.borrow_mut().push(session);
            monitor.tell(p, atom!(long_message_queue), Term::bool(true));
        } else if was_long && length <= short {
            tracee::ensure(p).backlogs.borrow_mut().retain(|&id| id != session);
            tracee::tidy(p);
            monitor.tell(p, atom!(long_message_queue), Term::bool(false));
        }
    }
}

/// `p` is held back by a busy `port`, which may be the controller of a connection to another node.
#[cold]
pub(crate) fn notice_busy(p: &Process, port: Term<'_>, is_of_distribution: bool) {
    for (_, monitor) in watching(p) {
        if is_of_distribution && monitor.limits.busy_dist_port {
            monitor.tell(p, atom!(busy_dist_port), port);
        } else if !is_of_distribution && monitor.limits.busy_port {
            monitor.tell(p, atom!(busy_port), port);
        }
    }
}

/// Times a turn.
pub(super) struct Stopwatch {
    start: i64,
    function: Fragment,
}

impl Stopwatch {
    pub(super) fn for_turn(p: &Process) -> Option<Stopwatch> {
        let is_wanted = watching(p).iter().any(|(_, it)| it.limits.long_schedule.is_some());
        is_wanted.then(|| Stopwatch { function: current_function(p), start: clock::monotonic() })
    }

    pub(super) fn end_turn(self, p: &Process) {
        let milliseconds = ((clock::monotonic() - self.start) / MILLISECOND) as u64;
        for (_, monitor) in watching(p) {
            if monitor.limits.long_schedule.is_some_and(|limit| milliseconds >= limit) {
                let (heap, function) = (Heap::default(), current_function(p));
                let info = [
                    ("timeout", heap.int(milliseconds)),
                    ("in", self.function.term()),
                    ("out", function.term()),
                ];
                monitor.tell(p, atom!(long_schedule), properties(&heap, &info));
            }
        }
    }
}
