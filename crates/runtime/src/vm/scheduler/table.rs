//! The table of processes. Pids count upwards, and a pid's low bits choose its slot.

use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use erlcast_abi::term::PORT_SHIFT;

use super::slot::{Hold, Posted, Slot};
use crate::heap::term::Term;
use crate::sys::settings::emulator;
use crate::vm::process::{Need, Process, Signal};

/// The slots of a program, and the most processes or ports, unless it asks for other limits.
const USUAL_SIZE: usize = 1 << 20;
/// The highest number of a process, which may be a port.
pub(crate) const LAST_NUMBER: usize = usize::MAX >> PORT_SHIFT;

static USUAL_SLOTS: [Slot<Process, Signal>; USUAL_SIZE] =
    [const { Slot(AtomicPtr::new(null_mut())) }; USUAL_SIZE];

/// It changes only before the first process, and shares a cache line with nothing that does later.
#[repr(align(64))]
struct Table {
    slots: AtomicPtr<Slot<Process, Signal>>,
    /// The number of slots, which is a power of two, less one.
    mask: AtomicUsize,
    /// With fewer processes and ports than this, no limit is reached.
    least_limit: AtomicUsize,
}

static TABLE: Table = Table {
    slots: AtomicPtr::new(USUAL_SLOTS.as_ptr().cast_mut()),
    mask: AtomicUsize::new(USUAL_SIZE - 1),
    least_limit: AtomicUsize::new(USUAL_SIZE),
};

/// How many of the living are ports.
static PORTS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn process_limit() -> usize {
    emulator().process_limit.unwrap_or(USUAL_SIZE)
}

pub(crate) fn port_limit() -> usize {
    emulator().port_limit.unwrap_or(USUAL_SIZE)
}

/// Makes room for the limits that the flags have set. This comes before the first process.
pub(crate) fn fit_limits() {
    let size = process_limit().max(port_limit());
    TABLE.least_limit.store(process_limit().min(port_limit()), Ordering::Relaxed);
    if size > USUAL_SIZE {
        // Pages of zeros cost nothing until they are used.
        let slots = Box::leak(Box::<[Slot<Process, Signal>]>::new_zeroed_slice(size));
        TABLE.slots.store(slots.as_mut_ptr().cast(), Ordering::Relaxed);
        TABLE.mask.store(size - 1, Ordering::Relaxed);
    }
}

/// Both change at each spawn, so they share a cache line with nothing else.
#[repr(align(64))]
struct Counters {
    next: AtomicUsize,
    alive: AtomicUsize,
}

static COUNTERS: Counters = Counters { next: AtomicUsize::new(0), alive: AtomicUsize::new(0) };

/// Neighbouring pids get different cache lines of the same page.
#[inline]
fn slot(number: usize) -> &'static Slot<Process, Signal> {
    let index =
        (number & !511 | (number & 63) << 3 | number >> 6 & 7) & TABLE.mask.load(Ordering::Relaxed);
    // SAFETY: the mask keeps it within the slots, which are never freed, and zeros are an empty one.
    unsafe { &*TABLE.slots.load(Ordering::Relaxed).add(index) }
}

/// A process that this thread owns for now. Dropping it queues the process if it has work to do.
pub(crate) struct Held(ManuallyDrop<Hold<'static, Process, Signal>>);

impl Held {
    #[inline]
    fn new(hold: Hold<'static, Process, Signal>) -> Held {
        Held(ManuallyDrop::new(hold))
    }

    #[inline]
    pub(crate) fn process(&mut self) -> &mut Process {
        self.0.process()
    }

    /// Removes the process, and then shows `last` what is left of it.
    pub(super) fn close(self, last: impl FnOnce(&mut Process, Vec<Signal>)) {
        // SAFETY: `self` is not dropped, so this is the last use of the hold.
        let hold = unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) };
        COUNTERS.alive.fetch_sub(1, Ordering::Relaxed);
        if hold.number() & Term::PORT_MARK != 0 {
            PORTS.fetch_sub(1, Ordering::Relaxed);
        }
        hold.close(last);
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the last use of the hold.
        let mut hold = unsafe { ManuallyDrop::take(&mut self.0) };
        let (number, life) = (hold.number(), &hold.process().life);
        let (is_runnable, priority) = (life.is_runnable(), life.priority.get());
        if hold.release(is_runnable) {
            super::enqueue(number, priority);
        }
    }
}

/// Adds the process that `make` builds around its number, unless there are too many.
#[inline]
pub(crate) fn insert(make: impl FnOnce(usize) -> Process) -> Option<Held> {
    insert_marked(0, make)
}

/// The same, for the process of a port.
pub(crate) fn insert_port(make: impl FnOnce(usize) -> Process) -> Option<Held> {
    insert_marked(Term::PORT_MARK, make)
}

#[inline]
fn insert_marked(mark: usize, make: impl FnOnce(usize) -> Process) -> Option<Held> {
    let alive = COUNTERS.alive.fetch_add(1, Ordering::Relaxed);
    if alive >= TABLE.least_limit.load(Ordering::Relaxed) && is_full(alive, mark != 0) {
        COUNTERS.alive.fetch_sub(1, Ordering::Relaxed);
        return None;
    }
    if mark != 0 {
        PORTS.fetch_add(1, Ordering::Relaxed);
    }
    loop {
        let number = COUNTERS.next.fetch_add(1, Ordering::Relaxed) & LAST_NUMBER | mark;
        if let Some(vacancy) = slot(number).reserve() {
            return Some(Held::new(vacancy.fill(number, make(number))));
        }
    }
}

/// Whether there is no room for one more beside the `alive`.
fn is_full(alive: usize, is_port: bool) -> bool {
    let ports = PORTS.load(Ordering::Relaxed);
    alive > TABLE.mask.load(Ordering::Relaxed)
        || if is_port {
            ports >= port_limit()
        } else {
            alive.saturating_sub(ports) >= process_limit()
        }
}

/// Holds a process if it is alive, at rest, and has handled all its signals.
#[inline]
pub(crate) fn try_hold(number: usize) -> Option<Held> {
    Some(Held::new(slot(number).try_hold()?)).filter(|held| held.0.number() == number)
}

/// Sends a process a signal, which comes back if there is no such process.
#[inline]
pub(crate) fn post(number: usize, signal: Signal) -> Result<(), Signal> {
    let (mut held, signal) = match try_hold(number) {
        Some(held) => (held, signal),
        None => match slot(number).post(number, signal) {
            Posted::Kept => return Ok(()),
            Posted::Direct(hold, signal) => (Held::new(hold), signal),
            Posted::Refused(signal) => return Err(signal),
        },
    };
    let is_visit = matches!(signal, Signal::Visit(_));
    held.process().handle(signal);
    if is_visit {
        held.process().collect_if_wanted();
    }
    Ok(())
}

#[inline]
pub(super) fn dequeue(number: usize) -> Option<Held> {
    slot(number).dequeue().map(Held::new)
}

/// The signals that came while a process was held, for its holder.
#[inline]
pub(crate) fn take_signals(number: usize) -> Option<Vec<Signal>> {
    slot(number).has_signals().then(|| slot(number).take_signals(number))
}

/// Whether a process exists, if only to exit.
pub(crate) fn contains(number: usize) -> bool {
    slot(number).resident() == Some(number)
}

/// Whether a process waits in a `receive`, and has seen all that it was sent.
pub(crate) fn is_idle(number: usize) -> bool {
    try_hold(number).is_some_and(|mut held| {
        let life = &held.process().life;
        life.need.get() == Need::Message && !life.is_exiting()
    })
}

pub(crate) fn count() -> usize {
    COUNTERS.alive.load(Ordering::Relaxed)
}

/// The numbers of all processes, oldest first.
pub(crate) fn numbers() -> Vec<usize> {
    let used = COUNTERS.next.load(Ordering::Relaxed).min(TABLE.mask.load(Ordering::Relaxed) + 1);
    let mut numbers: Vec<_> = (0..used).filter_map(|number| slot(number).resident()).collect();
    numbers.sort_unstable();
    numbers
}

#[cfg(test)]
mod tests {
    use super::{Process, Signal};
    use crate::vm::scheduler::slot::Home;

    /// mimalloc's next size is 768.
    #[test]
    fn a_process_fits_a_block_of_640_bytes() {
        assert!(size_of::<Home<Process, Signal>>() <= 640);
    }
}
