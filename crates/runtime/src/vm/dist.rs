//! Erlang distribution: the connections to other nodes, and the signals that cross them.
//!
//! OTP's `net_kernel` and `dist_util` open a connection and shake hands. What is left to the
//! runtime is what comes after, and the time before:
//!
//! ```text
//! a signal to a new node ──> pending ── establish ──> connected ── its controller exits ──> lost
//!                               └────────────────── net_kernel gives up ─────────────────────┘
//! ```
//!
//! A connection goes through that once, and the next to the same node is another [`Connection`].
//! Its *controller* is the port of its socket, or a process that carries its packets. Whatever goes
//! wrong with a connection ends the controller, so there is one way to lose it.
//!
//! Each process keeps its own record of what ties it to other nodes, in `process/remote.rs`.

mod connection;
mod fragments;
mod incoming;
mod outgoing;
mod protocol;
mod queue;
mod rope;
pub(crate) mod subscribers;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::connection::{Channel, Connection};
pub(crate) use self::fragments::Unfinished;
pub(crate) use self::outgoing::{busy_limit, flush_all, flush_own};
pub(crate) use self::protocol::{Envelope, Flags, Op, Stored, spawn_flags};
use self::subscribers::Event;
use crate::heap::atom::Atom;
use crate::heap::term::{Node, Term};
use crate::sys::lock;
use crate::sys::sort;
use crate::vm::process::{Process, Signal};
use crate::vm::registry;

/// What is known of a node. Like the atom that is its name, it is kept for good.
#[derive(Default)]
struct Peer {
    connection: Option<Arc<Connection>>,
    /// That of its latest run to be connected.
    creation: Option<u32>,
}

type Peers = FxHashMap<Atom, Peer>;

static PEERS: RwLock<Peers> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
/// Held while a connection comes or goes, so that `nodeup` and `nodedown` take turns.
static CHANGING: Mutex<()> = Mutex::new(());

fn peers() -> RwLockReadGuard<'static, Peers> {
    PEERS.read().unwrap_or_else(PoisonError::into_inner)
}

fn peers_mut() -> RwLockWriteGuard<'static, Peers> {
    PEERS.write().unwrap_or_else(PoisonError::into_inner)
}

/// The connection to `node`, which may be pending.
#[inline]
pub(crate) fn find(node: Atom) -> Option<Arc<Connection>> {
    peers().get(&node)?.connection.clone()
}

/// All connections, oldest first.
pub(crate) fn connections() -> Vec<Arc<Connection>> {
    let mut all: Vec<_> = peers().values().filter_map(|peer| peer.connection.clone()).collect();
    sort::by_key(&mut all, |connection| connection.id);
    all
}

/// The bytes that would be lost if the program ended now. Those in a socket count, since the
/// system drops them if the other node sends anything after the end.
pub(crate) fn bytes_under_way() -> usize {
    flush_all();
    connections().iter().map(|connection| connection.bytes_under_way()).sum()
}

/// Blocks until those have arrived, or the other nodes have taken none for a while.
pub(crate) fn write_all() {
    const PATIENCE: Duration = Duration::from_secs(5);
    const PAUSE: Duration = Duration::from_millis(1);

    let (mut least, mut since) = (usize::MAX, Instant::now());
    while let left @ 1.. = bytes_under_way()
        && since.elapsed() < PATIENCE
    {
        if left < least {
            (least, since) = (left, Instant::now());
        }
        std::thread::sleep(PAUSE);
    }
}

/// The latest run of a node that has been connected, and whose name `is_wanted`.
pub(crate) fn find_run(is_wanted: impl Fn(Atom) -> bool) -> Option<Node> {
    let peers = peers();
    let mut wanted = peers.iter().filter(|&(&name, _)| is_wanted(name));
    wanted.find_map(|(&name, peer)| Some(Node { name, creation: peer.creation? }))
}

fn net_kernel() -> Option<Term<'static>> {
    registry::whereis(atom!(net_kernel).as_atom()?)
}

/// Whether another node can be reached. That comes before a name, if the name is to be dynamic.
pub(crate) fn is_alive() -> bool {
    net_kernel().is_some()
}

/// The connection to `node`. If there is none, `net_kernel` is asked to set one up.
#[inline]
pub(crate) fn connect(node: Atom) -> Option<Arc<Connection>> {
    find(node).or_else(|| auto_connect(node))
}

#[cold]
fn auto_connect(node: Atom) -> Option<Arc<Connection>> {
    let net_kernel = net_kernel()?;
    let (connection, is_new) = find_or_add(node);
    if is_new {
        let pending = connection.clone();
        let ask = move |net_kernel: Option<&Process>| match net_kernel {
            Some(p) => {
                p.at_exit(stop);
                p.deliver(p.tuple(&[atom!(auto_connect), node.term(), pending.handle(p)]));
            }
            None => _ = abort(&pending),
        };
        Signal::Visit(Box::new(ask)).send(net_kernel);
    }
    Some(connection)
}

/// The connection to `node`, which `net_kernel` is about to set up unless it is there.
pub(crate) fn expect(net_kernel: &Process, node: Atom) -> Arc<Connection> {
    if self::net_kernel() == Some(net_kernel.pid()) {
        net_kernel.at_exit(stop);
    }
    find_or_add(node).0
}

fn find_or_add(node: Atom) -> (Arc<Connection>, bool) {
    static NEXT_ID: AtomicU32 = AtomicU32::new(1);

    let mut peers = peers_mut();
    let slot = &mut peers.entry(node).or_default().connection;
    let is_new = slot.is_none();
    let new = || Arc::new(Connection::new(node, NEXT_ID.fetch_add(1, Ordering::Relaxed)));
    (slot.get_or_insert_with(new).clone(), is_new)
}

/// Gives this node its name for as long as `net_kernel` lives. Tells whether it had none.
pub(crate) fn start(net_kernel: &Process, node: Node) -> bool {
    let _changing = lock(&CHANGING);
    if Node::named().is_some() || find(node.name).is_some() {
        return false;
    }
    Node::set_this(Some(node));
    net_kernel.at_exit(stop);
    subscribers::tell(&Event { node: node.name, id: None, is_visible: true, down: None });
    true
}

/// Takes all connections and the node's name along with `net_kernel`.
fn stop(net_kernel: &Process) {
    let has_no_network = net_kernel.exit_reason().term() == atom!(no_network);
    let reason = if has_no_network { atom!(no_network) } else { atom!(net_kernel_terminated) };
    let _changing = lock(&CHANGING);
    for connection in connections() {
        lose(&connection, reason);
        connection.kill_controller(None);
    }
    if let Some(node) = Node::named() {
        Node::set_this(None);
        subscribers::tell(&Event {
            node: node.name,
            id: None,
            is_visible: true,
            down: Some(reason),
        });
    }
}

/// Connects the pending connection to `node`, for the process `setter` that has shaken hands.
pub(crate) fn establish(
    node: Atom,
    controller: &Process,
    setter: Term<'static>,
    channel: Channel,
) -> Option<Arc<Connection>> {
    let _changing = lock(&CHANGING);
    let is_taken = controlled_by(controller).is_some();
    let connection = find(node).filter(|found| found.channel().is_none() && !is_taken)?;
    let (net_kernel, is_visible) = (net_kernel()?, channel.flags.has(Flags::PUBLISHED));
    peers_mut().entry(node).or_default().creation = Some(channel.creation);
    controller.at_exit(controller_exits);
    connection.open(channel);

    let news = [atom!(dist_ctrlr), controller.pid(), node.term(), setter];
    crate::vm::process::send_message(net_kernel, controller.tuple(&news));
    subscribers::tell(&Event { node, id: Some(connection.id), is_visible, down: None });
    Some(connection)
}

fn controlled_by(process: &Process) -> Option<Arc<Connection>> {
    let is_its = |connection: &Arc<Connection>| {
        connection.channel().is_some_and(|channel| channel.controller == process.address())
    };
    connections().into_iter().find(is_its)
}

fn controller_exits(controller: &Process) {
    let _changing = lock(&CHANGING);
    let Some(connection) = controlled_by(controller) else { return };
    let reason = controller.exit_reason();
    let is_normal = reason.term() == atom!(normal);
    lose(&connection, if is_normal { atom!(connection_closed) } else { reason.term() });
}

/// Gives up a connection. Tells whether it is gone, and not connected until its controller exits.
pub(crate) fn abort(connection: &Arc<Connection>) -> bool {
    let _changing = lock(&CHANGING);
    if connection.channel().is_some() {
        connection.kill_controller(None);
        return false;
    }
    lose(connection, atom!(noconnection));
    true
}

/// By the time that anyone hears of the loss, all that came through the connection has been
/// delivered, and the node is no longer among `nodes()`.
fn lose(connection: &Arc<Connection>, reason: Term<'_>) {
    connection.stop_receiving();
    let mut peers = peers_mut();
    let Some(peer) = peers.get_mut(&connection.node) else { return };
    if peer.connection.take_if(|current| Arc::ptr_eq(current, connection)).is_none() {
        return;
    }
    if peer.creation.is_none() {
        peers.remove(&connection.node);
    }
    drop(peers);

    connection.stop_sending();
    for process in connection.close_ties() {
        Signal::Lost(connection.clone()).send(process.term());
    }
    if let Some(channel) = connection.channel() {
        let (id, is_visible) = (Some(connection.id), channel.flags.has(Flags::PUBLISHED));
        subscribers::tell(&Event { node: connection.node, id, is_visible, down: Some(reason) });
    }
}
