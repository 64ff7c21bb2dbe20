//! The one poller, which tells drivers when their files become ready.
//!
//! A scheduler that runs out of work polls, blocks in the poll for a moment, and handles the events
//! itself, so a busy server passes nothing between threads.
//!
//! A thread of the poller's own stands by meanwhile. It takes over, and blocks, when a scheduler
//! falls asleep or none has polled for [`PATIENCE`].
//!
//! Events are edges: a driver hears no more of a file until it has exhausted it, or asks [`again`].

use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use super::Port;
use crate::heap::term::Term;
use crate::io::readiness;
use crate::sys::descriptor::Descriptor;
use crate::sys::lock;
use crate::sys::poller::{Poller, Readiness};
use crate::vm::scheduler::{self, EventSource};

const PATIENCE: Duration = Duration::from_millis(1);

struct Dispatcher {
    poller: Poller,
    standby: Thread,
    /// Whether a scheduler has come to poll since the standby last looked.
    is_attended: AtomicBool,
    is_handed_back: AtomicBool,
    /// Whether a scheduler is blocked in the poll.
    is_awaited: AtomicBool,
}

static DISPATCHER: OnceLock<Dispatcher> = OnceLock::new();

/// Has the events of `file` go to the driver of `port`, until the file is closed.
pub(super) fn watch(port: &Port, file: &Descriptor) -> io::Result<()> {
    start()?.poller.watch(file, port.number())
}

/// Has the event come once more, if `file` is still ready.
pub(super) fn again(port: &Port, file: &Descriptor) {
    DISPATCHER.wait().poller.again(file, port.number());
}

/// Has one event of `descriptor` go to [`readiness`].
pub(in crate::io) fn watch_once(descriptor: i32, reads: bool, writes: bool) -> io::Result<()> {
    start()?.poller.watch_once(descriptor, descriptor as usize, reads, writes)
}

pub(in crate::io) fn unwatch(descriptor: i32) {
    if let Some(dispatcher) = DISPATCHER.get() {
        dispatcher.poller.unwatch(descriptor);
    }
}

fn start() -> io::Result<&'static Dispatcher> {
    static STARTING: Mutex<()> = Mutex::new(());
    if let Some(dispatcher) = DISPATCHER.get() {
        return Ok(dispatcher);
    }
    let _alone = lock(&STARTING);
    if let Some(dispatcher) = DISPATCHER.get() {
        return Ok(dispatcher);
    }
    let poller = Poller::new()?;
    let standby =
        thread::Builder::new().name("poller".into()).spawn(|| DISPATCHER.wait().stand_by())?;
    let dispatcher = DISPATCHER.get_or_init(|| Dispatcher {
        poller,
        standby: standby.thread().clone(),
        is_attended: AtomicBool::new(false),
        is_handed_back: AtomicBool::new(false),
        is_awaited: AtomicBool::new(false),
    });
    scheduler::attend_to(dispatcher);
    Ok(dispatcher)
}

impl Dispatcher {
    fn stand_by(&self) {
        loop {
            let events = self.poller.wait();
            self.is_handed_back.store(false, Relaxed);
            dispatch(&events);
            while scheduler::awake() != 0 && !self.is_handed_back.load(Relaxed) {
                thread::park_timeout(PATIENCE);
                if !self.is_attended.swap(false, Relaxed) && !self.is_awaited.load(Relaxed) {
                    break;
                }
            }
        }
    }
}

impl EventSource for Dispatcher {
    fn look(&self) {
        self.is_attended.store(true, Relaxed);
        dispatch(&self.poller.look(Duration::ZERO).unwrap_or_default());
    }

    fn wait(&self, timeout: Duration, has_work: &dyn Fn() -> bool) -> bool {
        if self.is_awaited.swap(true, SeqCst) {
            return false;
        }
        // Whoever publishes work either sees the flag, or is seen here.
        fence(SeqCst);
        let events = if has_work() { None } else { self.poller.look(timeout) };
        self.is_attended.store(true, Relaxed);
        self.is_awaited.store(false, Relaxed);
        let Some(events) = events else { return false };
        dispatch(&events);
        true
    }

    fn interrupt(&self) {
        fence(SeqCst);
        if self.is_awaited.load(Relaxed) {
            self.poller.interrupt();
        }
    }

    fn hand_back(&self) {
        self.is_handed_back.store(true, Relaxed);
        self.standby.unpark();
    }
}

fn dispatch(events: &[Readiness]) {
    for &event in events {
        // The number of a port has this mark, and no descriptor is that large.
        if event.token & Term::PORT_MARK == 0 {
            readiness::dispatch(event);
        } else {
            super::enter(event.token, |port, driver| driver.ready(port, event));
        }
    }
}
