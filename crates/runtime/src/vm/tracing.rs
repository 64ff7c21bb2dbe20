//! Tracing: of what processes do, of calls, of sequences of messages, and for system monitors.
//!
//! The rest of the runtime tests [`is_on`], and only then calls a hook in [`events`]. Whoever holds
//! a process reports its events, straight to the tracer, so they come in the order in which they
//! happened. Terms for a tracer are never built on the tracee's heap, which profilers measure.

pub(crate) mod events;
pub(crate) mod flags;
pub(crate) mod monitor;
pub(crate) mod origin;
pub(crate) mod patterns;
pub(crate) mod probe;
mod returns;
pub(crate) mod sequence;
pub(crate) mod session;
pub(crate) mod spec;
pub(crate) mod tracee;
mod tracer;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use self::flags::Flags;
pub(crate) use self::tracer::Tracer;
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::clock;
use crate::vm::process::{Process, Signal};
use crate::vm::scheduler::table;

/// Every send reads it, so it shares a cache line with nothing that is written.
#[repr(align(64))]
struct State(AtomicUsize);

/// A bit for each [`Want`], and above those the number of [`Presence`]s.
static STATE: State = State(AtomicUsize::new(0));

/// What some session asks of processes that are not traced themselves.
#[derive(Clone, Copy)]
enum Want {
    Monitors = 1,
    /// A specification for `'receive'` may look at the sender.
    Senders = 2,
    Newcomers = 4,
}

/// Whether anything but calls is being traced or monitored.
#[inline(always)]
pub(crate) fn is_on() -> bool {
    STATE.0.load(Relaxed) != 0
}

/// Whether each message must bring its [`origin`].
#[inline]
pub(crate) fn wants_senders() -> bool {
    Want::Senders.is_felt()
}

impl Want {
    fn is_felt(self) -> bool {
        STATE.0.load(Relaxed) & self as usize != 0
    }

    fn set(self, is_felt: bool) {
        if is_felt {
            STATE.0.fetch_or(self as usize, Relaxed);
        } else {
            STATE.0.fetch_and(!(self as usize), Relaxed);
        }
    }
}

/// The number of ports that are traced. While there is one, drivers tell their processes what
/// they send.
static TRACED_PORTS: AtomicUsize = AtomicUsize::new(0);

/// Keeps tracing on for as long as its tracee exists.
struct Presence {
    is_of_port: bool,
}

impl Presence {
    const UNIT: usize = 2 * Want::Newcomers as usize;

    fn new(is_of_port: bool) -> Presence {
        STATE.0.fetch_add(Presence::UNIT, Relaxed);
        TRACED_PORTS.fetch_add(is_of_port.into(), Relaxed);
        Presence { is_of_port }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        STATE.0.fetch_sub(Presence::UNIT, Relaxed);
        TRACED_PORTS.fetch_sub(self.is_of_port.into(), Relaxed);
    }
}

/// The timestamp that `flags` ask for, of an event at this monotonic `time`.
fn timestamp(heap: &Heap, flags: Flags, time: i64) -> Option<Term<'_>> {
    if flags & flags::TIMESTAMP != 0 {
        let parts = clock::timestamp(clock::unique_microsecond(time + clock::offset()));
        Some(heap.tuple(&parts.map(|part| heap.int(part))))
    } else if flags & flags::STRICT_TIMESTAMP != 0 {
        Some(heap.tuple(&[heap.int(time), heap.int(clock::FIRST_UNIQUE + clock::unique_count())]))
    } else {
        (flags & flags::MONOTONIC_TIMESTAMP != 0).then(|| heap.int(time))
    }
}

/// A list of pairs with these keys.
pub(crate) fn properties<'a>(heap: &'a Heap, rows: &[(&'static str, Term<'a>)]) -> Term<'a> {
    heap.list(rows.iter().map(|&(key, value)| heap.tuple(&[Atom::known(key).term(), value])))
}

type Visit = Box<dyn Fn(&Process) -> bool + Send + Sync>;
type Finish = Box<dyn FnOnce(usize) + Send + Sync>;

/// Comes to each of these processes that is alive, after all that it has been sent, and then tells
/// `finish` how many visits gave `true`. It does not wait.
pub(crate) fn visit_each(numbers: Vec<usize>, visit: Visit, finish: Finish) {
    struct Tour {
        visit: Visit,
        finish: Option<Finish>,
        count: AtomicUsize,
    }

    impl Drop for Tour {
        fn drop(&mut self) {
            if let Some(finish) = self.finish.take() {
                finish(*self.count.get_mut());
            }
        }
    }

    let tour = Arc::new(Tour { visit, finish: Some(finish), count: AtomicUsize::new(0) });
    for number in numbers {
        let tour = tour.clone();
        let stop = move |process: Option<&Process>| {
            if process.is_some_and(|process| (tour.visit)(process)) {
                tour.count.fetch_add(1, Relaxed);
            }
        };
        Signal::Visit(Box::new(stop)).send(Term::pid(number));
    }
}

/// Has `work` done on every process, soon.
fn visit_all(work: fn(&Process)) {
    let visit = move |process: &Process| {
        work(process);
        true
    };
    visit_each(table::numbers(), Box::new(visit), Box::new(|_| {}));
}
