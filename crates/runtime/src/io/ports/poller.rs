//! The one poller, which tells drivers when their files become ready.
//!
//! A scheduler that runs out of work polls without blocking, and handles the events itself, so a
//! busy server passes nothing between threads. A thread of the poller's own stands by meanwhile. It
//! takes over, and blocks, when a scheduler falls asleep or none has polled for [`PATIENCE`].
//!
//! Events are edges: a driver hears no more of a file until it has exhausted it, or asks [`again`].

use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};
use smallvec::SmallVec;

use super::Port;
use crate::sys::lock;
use crate::vm::scheduler::{self, EventSource};

/// The most events that one thread takes at once, which leaves the rest to the others.
const BATCH: usize = 64;
const INTEREST: Interest = Interest::READABLE.add(Interest::WRITABLE);
const PATIENCE: Duration = Duration::from_millis(1);

/// What has happened to one of a port's files.
#[derive(Clone, Copy)]
pub(crate) struct Readiness {
    pub(super) can_read: bool,
    pub(super) can_write: bool,
    /// The end of the input, or an error, follows what there is to read.
    pub(super) has_ended: bool,
}

struct Poller {
    poll: Mutex<(Poll, Events)>,
    registry: Registry,
    standby: Thread,
    /// Whether a scheduler has come to poll since the standby last looked.
    is_attended: AtomicBool,
    is_handed_back: AtomicBool,
}

static POLLER: OnceLock<Poller> = OnceLock::new();

/// Has the events of `file` go to the driver of `port`, until the file is closed.
pub(super) fn watch(port: &Port, file: &impl AsRawFd) -> io::Result<()> {
    start()?.registry.register(&mut SourceFd(&file.as_raw_fd()), token(port), INTEREST)
}

/// Has the event come once more, if `file` is still ready.
pub(super) fn again(port: &Port, file: &impl AsRawFd) {
    // Changing a registration allocates nothing, so it fails only for a file that has none.
    _ = POLLER.wait().registry.reregister(&mut SourceFd(&file.as_raw_fd()), token(port), INTEREST);
}

fn token(port: &Port) -> Token {
    Token(port.id.as_port().unwrap_or_default())
}

fn start() -> io::Result<&'static Poller> {
    static STARTING: Mutex<()> = Mutex::new(());
    if let Some(poller) = POLLER.get() {
        return Ok(poller);
    }
    let _alone = lock(&STARTING);
    if let Some(poller) = POLLER.get() {
        return Ok(poller);
    }
    let poll = Poll::new()?;
    let registry = poll.registry().try_clone()?;
    let standby =
        thread::Builder::new().name("poller".into()).spawn(|| POLLER.wait().stand_by())?;
    let poller = POLLER.get_or_init(|| Poller {
        poll: Mutex::new((poll, Events::with_capacity(BATCH))),
        registry,
        standby: standby.thread().clone(),
        is_attended: AtomicBool::new(false),
        is_handed_back: AtomicBool::new(false),
    });
    scheduler::attend_to(poller);
    Ok(poller)
}

impl Poller {
    fn stand_by(&self) {
        loop {
            let events = take(lock(&self.poll), None);
            self.is_handed_back.store(false, Relaxed);
            dispatch(&events);
            while scheduler::awake() != 0 && !self.is_handed_back.load(Relaxed) {
                thread::park_timeout(PATIENCE);
                if !self.is_attended.swap(false, Relaxed) {
                    break;
                }
            }
        }
    }
}

impl EventSource for Poller {
    fn look(&self) {
        self.is_attended.store(true, Relaxed);
        if let Ok(poll) = self.poll.try_lock() {
            dispatch(&take(poll, Some(Duration::ZERO)));
        }
    }

    fn hand_back(&self) {
        self.is_handed_back.store(true, Relaxed);
        self.standby.unpark();
    }
}

/// Polls, and leaves the poller to the next thread.
fn take(
    mut guard: MutexGuard<'_, (Poll, Events)>,
    timeout: Option<Duration>,
) -> SmallVec<[(usize, Readiness); BATCH]> {
    let (poll, events) = &mut *guard;
    // Only a signal interrupts it, and then there are no events.
    _ = poll.poll(events, timeout);
    let events = events.iter().map(|event| {
        let has_ended = event.is_read_closed() || event.is_error();
        let can_write = event.is_writable() || event.is_write_closed() || event.is_error();
        let can_read = event.is_readable() || has_ended;
        (event.token().0, Readiness { can_read, can_write, has_ended })
    });
    events.collect()
}

fn dispatch(events: &[(usize, Readiness)]) {
    for &(number, readiness) in events {
        super::enter(number, |port, driver| driver.ready(port, readiness));
    }
}
