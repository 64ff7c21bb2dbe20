//! Ports: sockets and pipes.
//!
//! A port has two halves. One is a process whose identity is a port rather than a pid. It takes
//! part in links, monitors and names as any process does, and `erlcast_port:serve/0` gives meaning
//! to its messages. The other is a [`Driver`] behind a lock, which any thread may work: a process
//! reads and writes for itself, and whoever takes an event from the [`poller`] does what had to
//! wait. When either half ends, so does the other, though a driver first writes what it has queued,
//! unless the process was killed.
//!
//! Messages are sent with the lock held, which keeps them in order.

pub(crate) mod ending;
pub(crate) mod flow;
mod input;
pub(crate) mod output;
pub(crate) mod pipe;
pub(super) mod poller;
pub(crate) mod socket;

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use self::flow::Flow;
use self::output::Outgoing;
use crate::heap::term::{Reference, Term};
use crate::heap::{Fragment, Heap};
use crate::sys::lock;
use crate::sys::poller::Readiness;
use crate::vm::process::{Address, Process, Signal, send_message};
use crate::vm::scheduler::table;
use crate::vm::tracing::{self, events};

/// An atom that says what went wrong, most often a POSIX error.
pub(crate) type Reason = Term<'static>;

/// How often a driver reads for one event, before other ports get their turn.
const READS_PER_TURN: usize = 16;
/// The room for building a message, in words.
const MESSAGE_WORDS: usize = 48;
const SHARDS: usize = 64;

/// What a port reads from and writes to.
pub(crate) trait Driver: Any + Send {
    /// Does what was waiting for one of its files.
    fn ready(&mut self, port: &mut Port, readiness: Readiness);

    /// Takes the data of `port_command/2`. A failure closes the port.
    fn command(&mut self, port: &mut Port, data: Outgoing<'_>) -> Result<(), Reason>;

    /// The bytes that it has yet to write.
    fn queued(&self) -> usize;

    /// Stops delivering, and answers whoever waits.
    fn close(&mut self, port: &Port);
}

/// What all ports have.
pub(crate) struct Port {
    pub(crate) id: Term<'static>,
    /// The connected process.
    pub(crate) owner: Term<'static>,
    pub(crate) name: Cow<'static, [u8]>,
    /// What `port_set_data/2` has stored.
    pub(crate) data: Fragment,
    pub(crate) os_pid: Option<u32>,
    pub(crate) bytes_in: u64,
    pub(crate) bytes_out: u64,
    /// How much of those two is in [`TRAFFIC`].
    counted: [u64; 2],
    pub(crate) flow: Flow,
    /// Whether its process is about to end of its own accord.
    pub(crate) is_leaving: bool,
    stage: Stage,
    /// Whether its owner is to get no exit signal.
    spares_owner: bool,
    has_process: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Open,
    /// Until the work at hand is done.
    Closing(Reason),
    /// The same, and its queue is to be dropped.
    Killed,
    Closed,
}

struct Entry {
    port: Port,
    driver: Box<dyn Driver>,
}

/// What is left of a driver that is closed and has written everything.
struct Finished;

impl Driver for Finished {
    fn ready(&mut self, _: &mut Port, _: Readiness) {}

    fn command(&mut self, _: &mut Port, _: Outgoing<'_>) -> Result<(), Reason> {
        Err(atom!(closed))
    }

    fn queued(&self) -> usize {
        0
    }

    fn close(&mut self, _: &Port) {}
}

type Shard = Mutex<BTreeMap<usize, Arc<Mutex<Entry>>>>;

static PORTS: [Shard; SHARDS] = [const { Mutex::new(BTreeMap::new()) }; SHARDS];

/// The bytes that all ports have read, and written. A port adds its own only when they are asked
/// for and when it ends, so that busy ports share no counter.
static TRAFFIC: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// Opens a port that is linked to `owner`, and whose process runs the fun `server`.
pub(crate) fn open(
    server: Term<'_>,
    owner: Term<'static>,
    name: impl Into<Cow<'static, [u8]>>,
    driver: impl Driver,
) -> Result<Term<'static>, Reason> {
    let held = table::insert_port(|number| Process::new(Term::port(number), server, &[]));
    let mut held = held.ok_or(atom!(system_limit))?;
    let process = &*held.process();
    let (id, number, address) = (process.pid(), process.number(), process.address());
    process.life.traps_exits.set(true);
    process.at_exit(|process| {
        enter(process.number(), |port, _| {
            port.has_process = false;
            if port.is_leaving {
                port.close(atom!(normal));
            } else if port.is_open() {
                port.stage = Stage::Killed;
            }
        });
    });
    process.links.borrow_mut().link(Address::new(owner).expect("an owner is a process"), false);

    let port = Port {
        id,
        owner,
        name: name.into(),
        data: Fragment::new(atom!(undefined)),
        os_pid: None,
        bytes_in: 0,
        bytes_out: 0,
        counted: [0; 2],
        flow: Flow::default(),
        is_leaving: false,
        stage: Stage::Open,
        spares_owner: false,
        has_process: true,
    };
    if tracing::is_on() {
        events::opened(process, owner, &port.name);
    }
    let entry = Entry { port, driver: Box::new(driver) };
    lock(&PORTS[number % SHARDS]).insert(number, Arc::new(Mutex::new(entry)));
    Signal::Link(address).send(owner);
    Ok(id)
}

/// Works on a port, if it is one and is open.
pub(crate) fn with<T>(
    id: Term<'_>,
    work: impl FnOnce(&mut Port, &mut dyn Driver) -> T,
) -> Option<T> {
    enter(id.as_port()?, |port, driver| port.is_open().then(|| work(port, driver)))?
}

/// Works on an open port, if its driver is a `D`.
pub(crate) fn with_driver<D: Driver, T>(
    id: Term<'_>,
    work: impl FnOnce(&mut Port, &mut D) -> T,
) -> Option<T> {
    with(id, |port, driver| Some(work(port, (driver as &mut dyn Any).downcast_mut()?)))?
}

/// Works on a port, open or not, if its driver is a `D`.
fn enter_driver<D: Driver>(number: usize, work: impl FnOnce(&mut Port, &mut D)) {
    enter(number, |port, driver| {
        if let Some(driver) = (driver as &mut dyn Any).downcast_mut() {
            work(port, driver);
        }
    });
}

fn enter<T>(number: usize, work: impl FnOnce(&mut Port, &mut dyn Driver) -> T) -> Option<T> {
    let shard = &PORTS[number % SHARDS];
    let entry = lock(shard).get(&number)?.clone();
    let Entry { port, driver } = &mut *lock(&entry);
    let result = work(port, &mut **driver);
    if port.stage == Stage::Killed {
        port.stage = Stage::Closed;
        driver.close(port);
        *driver = Box::new(Finished);
    } else if let Stage::Closing(reason) = port.stage {
        port.stage = Stage::Closed;
        driver.close(port);
        let spared = Address::new(port.owner).filter(|_| port.spares_owner);
        let exit = move |process: Option<&Process>| {
            let Some(process) = process else { return };
            spared.inspect(|&owner| process.unlink(owner));
            process.exit(Fragment::new(reason));
        };
        Signal::Visit(Box::new(exit)).send(port.id);
    }
    flow::update(port, &**driver);
    if port.stage == Stage::Closed && driver.queued() == 0 {
        *driver = Box::new(Finished);
        if !port.has_process {
            port.count_traffic();
            lock(shard).remove(&number);
        }
    }
    Some(result)
}

/// Whether the process with this number is a port.
pub(crate) fn exists(number: usize) -> bool {
    lock(&PORTS[number % SHARDS]).contains_key(&number)
}

pub(crate) fn count() -> usize {
    PORTS.iter().map(|shard| lock(shard).len()).sum()
}

/// The bytes that ports have read, and written.
pub(crate) fn traffic() -> [u64; 2] {
    for number in numbers() {
        enter(number, |port, _| port.count_traffic());
    }
    TRAFFIC.each_ref().map(|total| total.load(Relaxed))
}

/// The open ports, oldest first.
pub(crate) fn all() -> Vec<Term<'static>> {
    numbers().into_iter().filter_map(|number| with(Term::port(number), |port, _| port.id)).collect()
}

/// The numbers of the ports that are open or still writing, oldest first.
fn numbers() -> Vec<usize> {
    let mut numbers = Vec::new();
    for shard in &PORTS {
        numbers.extend(lock(shard).keys());
    }
    numbers.sort_unstable();
    numbers
}

impl Port {
    pub(crate) fn number(&self) -> usize {
        self.id.as_port().unwrap_or_default()
    }

    fn address(&self) -> Address {
        Address::new(self.id).expect("a port has one")
    }

    fn count_traffic(&mut self) {
        let now = [self.bytes_in, self.bytes_out];
        let before = std::mem::replace(&mut self.counted, now);
        for (direction, total) in TRAFFIC.iter().enumerate() {
            total.fetch_add(now[direction] - before[direction], Relaxed);
        }
    }

    fn is_open(&self) -> bool {
        self.stage == Stage::Open
    }

    /// Ends its process with `reason`, once the work at hand is done.
    pub(crate) fn close(&mut self, reason: Reason) {
        if self.is_open() {
            self.stage = Stage::Closing(reason);
        }
    }

    /// Ends it after it has told its owner so, who is unlinked first. `ssl` would take an exit
    /// signal for the end of what it has yet to deliver.
    fn close_quietly(&mut self, reason: Reason) {
        self.spares_owner = true;
        self.close(reason);
    }

    /// Sends its owner the tuple of what `elements` builds.
    fn tell<const N: usize>(&self, elements: impl FnOnce(&Heap) -> [Term<'_>; N]) {
        let heap = Heap::with_room(MESSAGE_WORDS);
        self.send(self.owner, heap.tuple(&elements(&heap)));
    }

    #[inline]
    fn send(&self, to: Term<'static>, message: Term<'_>) {
        if tracing::is_on() {
            events::port_sending(self.id, to, message);
        }
        send_message(to, message);
    }
}

/// A process that gets one `{inet_async, Port, Reference, Result}`, even if the port closes.
#[derive(Clone, Copy)]
pub(crate) struct Waiter(Reference);

impl Waiter {
    /// Makes the calling process one, and gives the reference that it must wait for.
    fn new(p: &Process) -> (Waiter, Term<'_>) {
        let reference = p.make_reference();
        (Waiter(reference), p.reference(reference))
    }

    fn pid(self) -> Term<'static> {
        Term::pid(self.0.owner)
    }

    fn is_alive(self) -> bool {
        table::contains(self.0.owner)
    }

    fn answer<'a>(self, port: &Port, heap: &'a Heap, result: Term<'a>) {
        let message = [atom!(inet_async), port.id, heap.reference(self.0), result];
        port.send(self.pid(), heap.tuple(&message));
    }

    /// Answers `ok` or `{error, Reason}`.
    fn finish(self, port: &Port, result: Result<(), Reason>) {
        let heap = Heap::with_room(MESSAGE_WORDS);
        self.answer(port, &heap, status(&heap, result));
    }
}

/// `ok` or `{error, Reason}`.
pub(crate) fn status(heap: &Heap, result: Result<(), Reason>) -> Term<'_> {
    result.map_or_else(|reason| heap.tuple(&[atom!(error), reason]), |()| atom!(ok))
}

/// `{ok, Value}` or `{error, Reason}`.
pub(crate) fn tagged<'a>(heap: &'a Heap, result: Result<Term<'a>, Reason>) -> Term<'a> {
    match result {
        Ok(value) => heap.tuple(&[atom!(ok), value]),
        Err(reason) => heap.tuple(&[atom!(error), reason]),
    }
}

/// Bytes as a binary or as a list.
pub(crate) fn data<'a>(heap: &'a Heap, bytes: &[u8], is_binary: bool) -> Term<'a> {
    if is_binary {
        heap.binary(bytes)
    } else {
        heap.list(bytes.iter().map(|&byte| Term::small(byte.into())))
    }
}
