//! A socket of the module `socket`: its state, its owner, and the processes that wait for it.
//!
//! Unlike a port it has no process and no buffer. Each call makes its system call itself, and one
//! that would block [waits](waiting) for a message that tells it to try again.

pub(crate) mod counters;
pub(crate) mod waiting;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use self::counters::Counters;
use self::waiting::{Role, Waiter};
use super::readiness;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::sys::descriptor::Descriptor;
use crate::sys::lock;
use crate::sys::socket::Socket;
use crate::sys::socket::raw::Kind;
use crate::vm::process::{Process, Signal, send_message};
use crate::vm::scheduler::pool;

const SHARDS: usize = 16;
/// The room for building a message, in words.
const MESSAGE_WORDS: usize = 32;

/// What the reference of a socket holds.
pub(crate) type Shared = Arc<Mutex<Endpoint>>;

pub(crate) struct Endpoint {
    pub(crate) kind: Kind,
    pub(crate) origin: Origin,
    /// A pid, or `undefined` once it is closed.
    pub(crate) owner: Term<'static>,
    pub(crate) history: History,
    pub(crate) settings: Settings,
    pub(crate) counters: Counters,
    /// What the option `{otp, meta}` has stored.
    pub(crate) meta: Fragment,
    /// The file that `sendfile` has yet to finish.
    pub(crate) source: Option<Arc<Descriptor>>,
    file: Option<Arc<File>>,
    /// Its reference, while the registry lists it.
    listing: Option<Fragment>,
    /// Those who wait in each [`Role`].
    queues: [VecDeque<Waiter>; Role::ALL.len()],
    this: Weak<Mutex<Endpoint>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Opened,
    /// From the descriptor with this number, of which it was asked to make a copy.
    Copied(i32),
    /// From the descriptor with this number, which closing it leaves open.
    Lent(i32),
}

/// What has happened to a socket, for `socket:info/1`.
#[derive(Default)]
pub(crate) struct History {
    pub(crate) is_bound: bool,
    pub(crate) is_listening: bool,
    pub(crate) is_connected: bool,
    /// Whether any process has waited in each [`readiness::Direction`].
    pub(crate) was_awaited: [bool; 2],
}

/// The options of the level `otp` that an accepted socket inherits.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    /// The pid of `socket_registry`.
    pub(crate) registry: Term<'static>,
    pub(crate) is_debugged: bool,
    pub(crate) reports_wraps: bool,
    /// Whether each read that succeeds also starts to wait for the next.
    pub(crate) reads_on: bool,
    /// How much a read of no stated size asks for, and how often it may do so if that is not 0.
    pub(crate) read_size: usize,
    pub(crate) read_rounds: usize,
    pub(crate) received_control_size: usize,
    pub(crate) sent_control_size: usize,
}

/// An open socket. `sendfile` holds it outside the lock, and so may be the one to close it.
pub(crate) struct File(pub(crate) Socket);

impl Drop for File {
    fn drop(&mut self) {
        readiness::forget(self.0.descriptor().number());
    }
}

/// What is left to do for a socket that has been closed.
pub(crate) struct Remains {
    file: Arc<File>,
    registry: Term<'static>,
    listing: Option<Fragment>,
}

/// The sockets that each process owns or waits for, by its number and their addresses.
type Ties = Mutex<BTreeMap<(usize, usize), Weak<Mutex<Endpoint>>>>;

static TIES: [Ties; SHARDS] = [const { Mutex::new(BTreeMap::new()) }; SHARDS];

impl Endpoint {
    /// Makes `owner` the owner of a socket.
    pub(crate) fn open(owner: &Process, socket: Socket, kind: Kind, settings: Settings) -> Shared {
        watch(owner);
        counters::count_socket(kind, 1);
        Arc::new_cyclic(|this| {
            let endpoint = Endpoint {
                kind,
                origin: Origin::Opened,
                owner: owner.pid(),
                history: History::default(),
                settings,
                counters: Counters::default(),
                meta: Fragment::new(atom!(undefined)),
                source: None,
                file: Some(Arc::new(File(socket))),
                listing: None,
                queues: Default::default(),
                this: this.clone(),
            };
            endpoint.update_tie(owner.pid());
            Mutex::new(endpoint)
        })
    }

    /// Gives nothing once it is closed.
    pub(crate) fn file(&self) -> Option<Arc<File>> {
        self.file.clone()
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.listing.is_some()
    }

    /// Has the registry list it under its `reference`, or stop doing so.
    pub(crate) fn set_listed(&mut self, reference: Term<'_>, is_listed: bool) {
        if is_listed == self.is_listed() {
            return;
        }
        let listing = Fragment::new(reference);
        tell_registry(
            self.settings.registry,
            if is_listed { atom!(add) } else { atom!(del) },
            &listing,
        );
        self.listing = is_listed.then_some(listing);
    }

    /// Gives it to another process. The result must be sent there once the lock is released.
    pub(crate) fn hand_over(&mut self, pid: Term<'static>) -> Signal {
        let former = std::mem::replace(&mut self.owner, pid);
        self.update_tie(former);
        self.update_tie(pid);
        Signal::Visit(Box::new(move |process| match process {
            Some(process) if !process.life.is_exiting() => watch(process),
            _ => release(pid),
        }))
    }

    /// Aborts those who wait. Gives nothing if it was closed already.
    pub(crate) fn close(&mut self) -> Option<Remains> {
        let file = self.file.take()?;
        let owner = std::mem::replace(&mut self.owner, atom!(undefined));
        for role in Role::ALL {
            self.abort_all(role, atom!(closed));
        }
        self.update_tie(owner);
        (self.meta, self.source) = (Fragment::new(atom!(undefined)), None);
        counters::count_socket(self.kind, -1);
        Some(Remains { file, registry: self.settings.registry, listing: self.listing.take() })
    }

    /// Records whether the end of the process `pid` concerns it.
    fn update_tie(&self, pid: Term<'_>) {
        let Some(number) = pid.as_pid() else { return };
        let (mut ties, key) = (lock(&TIES[number % SHARDS]), (number, self.this.as_ptr().addr()));
        if self.owner == pid || self.queues.iter().flatten().any(|waiter| waiter.pid == pid) {
            ties.insert(key, self.this.clone());
        } else {
            ties.remove(&key);
        }
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        if let Some(remains) = self.close() {
            remains.discard();
        }
    }
}

impl Remains {
    /// Whether closing waits for the peer to take what has been sent.
    pub(crate) fn lingers(&self) -> bool {
        self.file.0.linger().is_ok_and(|linger| linger.is_on && linger.seconds != 0)
    }

    /// The registry hears last, so that a monitor fires when the socket's address is free.
    pub(crate) fn finish(self) {
        drop(self.file);
        if let Some(listing) = &self.listing {
            tell_registry(self.registry, atom!(del), listing);
        }
    }

    /// Finishes without blocking.
    fn discard(self) {
        if self.lingers() {
            pool::run(|| self.finish());
        } else {
            self.finish();
        }
    }
}

/// Has the end of a process close its sockets, and give its turns to others.
pub(crate) fn watch(process: &Process) {
    process.at_exit(at_exit);
}

fn at_exit(process: &Process) {
    release(process.pid());
}

fn release(pid: Term<'static>) {
    let Some(number) = pid.as_pid() else { return };
    let keys = (number, 0)..=(number, usize::MAX);
    let tied: Vec<_> =
        lock(&TIES[number % SHARDS]).range(keys).map(|(_, tie)| tie.clone()).collect();
    for shared in tied.iter().filter_map(Weak::upgrade) {
        let mut endpoint = lock(&shared);
        for role in Role::ALL {
            endpoint.leave(role, pid);
        }
        if endpoint.owner == pid
            && let Some(remains) = endpoint.close()
        {
            remains.discard();
        }
    }
}

/// The socket as the module `socket` shows it.
fn socket_term<'a>(heap: &'a Heap, reference: Term<'a>) -> Term<'a> {
    heap.tuple(&[atom!("$socket"), reference])
}

fn tell_registry(registry: Term<'static>, change: Term<'static>, listing: &Fragment) {
    let heap = Heap::with_room(MESSAGE_WORDS);
    let socket = socket_term(&heap, heap.copy_fragment(listing));
    send_message(registry, heap.tuple(&[atom!("$socket"), change, socket]));
}
