//! From a process to another node.
//!
//! The sender encodes a signal with no lock held, and adds it to the connection's [`Queue`]. The
//! write is put off until its scheduler runs out of work or next looks up from it, so a request and
//! its monitor, or the requests of many processes, share one system call, and a lone request waits
//! for nothing. Whoever flushes writes to the socket itself, with the lock released.

use std::cell::Cell;
use std::io::IoSlice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use smallvec::SmallVec;

use super::connection::{Channel, Connection};
use super::protocol::{Envelope, Flags, Op, Stored};
use super::queue::{FRAGMENT_BYTES, Queue, Traffic};
use super::rope::{Chunk, Rope};
use crate::heap::external::{Shared, VERSION, encode_signal, tag};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::sys::descriptor::Writable;
use crate::sys::socket::Socket;
use crate::sys::{lock, settings};
use crate::vm::modules::twins;
use crate::vm::process::{Address, Process, Signal, send_message};
use crate::vm::scheduler::{self, pool, table};

/// With so many bytes ready, a write is worth its cost, and is not put off.
const PROMPT_BYTES: usize = 32 << 10;
/// The size up to which a signal is copied to the queue, and its buffer used again.
const COPIED_BYTES: usize = 16 << 10;
const CHUNKS_PER_WRITE: usize = 64;
/// How often one flush writes, before it leaves the rest to a thread that has nothing else to do.
const WRITES_PER_FLUSH: usize = 16;
const BYTES_PER_REDUCTION: usize = 64;

/// The connections whose flush has been put off.
static UNFLUSHED: Mutex<Vec<Arc<Connection>>> = Mutex::new(Vec::new());
static HAS_UNFLUSHED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread has put off a flush.
    static OWES_FLUSH: Cell<bool> = const { Cell::new(false) };
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// The bytes in a connection's queue from which those who add to it are suspended.
pub(crate) fn busy_limit() -> usize {
    settings::emulator().dist_busy_limit.unwrap_or(1 << 20)
}

/// Does the flushes that have been put off, if this scheduler is to blame for any.
#[inline]
pub(crate) fn flush_own() {
    if OWES_FLUSH.replace(false) {
        flush_all();
    }
}

/// Does the flushes that have been put off.
pub(crate) fn flush_all() {
    while HAS_UNFLUSHED.load(Relaxed) {
        let mut unflushed = lock(&UNFLUSHED);
        let connection = unflushed.pop();
        HAS_UNFLUSHED.store(!unflushed.is_empty(), Relaxed);
        drop(unflushed);
        if let Some(connection) = connection {
            let mut outgoing = lock(&connection.outgoing);
            outgoing.is_listed = false;
            connection.flush(outgoing);
        }
    }
}

#[derive(Default)]
pub(super) struct Outgoing {
    /// The signals of a pending connection, whose form is not known yet.
    held: Vec<(Option<Address>, Stored)>,
    held_bytes: usize,
    queue: Queue,
    socket: Option<Arc<Socket>>,
    suspended: Vec<Address>,
    /// Whether all that is sent is dropped.
    is_closed: bool,
    /// Whether it is in [`UNFLUSHED`].
    is_listed: bool,
    is_writing: bool,
    /// Whether the socket is full, so that an event will come.
    is_blocked: bool,
    /// Whether such an event has come during the write that is under way.
    has_new_room: bool,
    /// Whether a controlling process waits for `dist_data`.
    wants_notice: bool,
    /// Whether it wants the size of each packet too.
    wants_sizes: bool,
}

impl Outgoing {
    #[inline]
    fn is_busy_for(&self, sender: Option<Address>) -> bool {
        self.held_bytes + self.queue.ready.len() >= busy_limit() || self.queue.has_lane(sender)
    }

    /// Follows the removal of bytes from the queue, and gives the senders that may go on. The lanes
    /// leave half of the room to those who have none.
    fn make_room(&mut self, flags: Flags) -> Vec<Address> {
        self.queue.refill(flags, busy_limit() / 2);
        let mut suspended = std::mem::take(&mut self.suspended);
        let freed =
            suspended.extract_if(.., |&mut sender| !self.is_busy_for(Some(sender))).collect();
        self.suspended = suspended;
        freed
    }

    #[inline]
    fn add(&mut self, sender: Option<Address>, flags: Flags, signal: &mut Encoded<'_>) {
        let is_small = signal.bytes.len() <= COPIED_BYTES && signal.shared.is_empty();
        if is_small && !self.queue.has_lane(sender) {
            self.queue.start_whole(flags, signal.bytes.len());
            return self.queue.ready.push_bytes(&signal.bytes);
        }
        self.queue.line_up(sender, signal.take_rope(), signal.control_bytes);
        self.queue.refill(flags, FRAGMENT_BYTES.max(busy_limit() / 2));
    }
}

/// The control message and the payload of a signal, in the external format.
struct Encoded<'a> {
    bytes: Vec<u8>,
    /// The large binaries that belong between those bytes.
    shared: Shared<'a>,
    control_bytes: usize,
}

/// Why a signal cannot go.
enum Unsent {
    Unsupported,
    TooLarge,
}

impl<'a> Encoded<'a> {
    #[inline]
    fn new(envelope: Envelope<'a>, flags: Flags, scratch: &'a Heap) -> Result<Self, Unsent> {
        let control = envelope.control(flags).ok_or(Unsent::Unsupported)?;
        let mut signal = Encoded { bytes: BUFFER.take(), shared: Shared::new(), control_bytes: 0 };
        signal.start_term(flags);
        signal.bytes.push(tag::SMALL_TUPLE);
        signal.bytes.push(control.elements().len() as u8);
        signal.add(control.elements(), scratch)?;
        signal.control_bytes = signal.len();
        if control.has_payload {
            signal.start_term(flags);
            signal.add(&[envelope.payload], scratch)?;
        }
        let fits = flags.has(Flags::FRAGMENTS) || signal.len() < u32::MAX as usize;
        if fits { Ok(signal) } else { Err(Unsent::TooLarge) }
    }

    #[inline]
    fn start_term(&mut self, flags: Flags) {
        if !flags.has(Flags::FRAGMENTS) {
            self.bytes.push(VERSION);
        }
    }

    fn add(&mut self, terms: &[Term<'a>], scratch: &'a Heap) -> Result<(), Unsent> {
        encode_signal(terms, &mut self.bytes, &mut self.shared, (scratch, twins::abroad))
            .ok_or(Unsent::TooLarge)
    }

    fn len(&self) -> usize {
        let shared = self.shared.iter().filter_map(|(_, binary)| binary.as_bits());
        self.bytes.len() + shared.map(|bits| bits.len() / 8).sum::<usize>()
    }

    fn take_rope(&mut self) -> Rope {
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.shrink_to_fit();
        let (mut rope, mut rest, mut done) = (Rope::default(), Chunk::of_bytes(bytes), 0);
        for (at, binary) in self.shared.drain(..) {
            rope.push_chunk(rest.split_front(at - done));
            rope.push_chunk(Chunk::of_binary(Fragment::new(binary)));
            done = at;
        }
        rope.push_chunk(rest);
        rope
    }
}

impl Drop for Encoded<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.bytes.capacity() <= 2 * COPIED_BYTES {
            self.bytes.clear();
            BUFFER.set(std::mem::take(&mut self.bytes));
        }
    }
}

impl Connection {
    /// Sends a signal from a running process, which is suspended if the queue is then full.
    #[inline]
    pub(crate) fn send_from(self: &Arc<Self>, p: &Process, envelope: Envelope<'_>) {
        self.send_as(Some(p.address()), Some(p), envelope);
    }

    /// Sends a signal that cannot wait, after all that the process that it is `from` has sent.
    pub(crate) fn send(self: &Arc<Self>, envelope: Envelope<'_>) {
        self.send_as(Address::new(envelope.from), None, envelope);
    }

    /// Whether `p` would be suspended even for a small signal.
    pub(crate) fn is_busy_for(&self, p: &Process) -> bool {
        lock(&self.outgoing).is_busy_for(Some(p.address())) && !p.is_async()
    }

    /// Sends a signal after all that `sender` has sent.
    pub(crate) fn send_as(
        self: &Arc<Self>,
        sender: Option<Address>,
        running: Option<&Process>,
        envelope: Envelope<'_>,
    ) {
        let flags = match self.channel() {
            Some(channel) => channel.flags,
            None => match self.hold(sender, running, envelope) {
                Some(flags) => flags,
                None => return,
            },
        };
        let scratch = Heap::default();
        let mut signal = match Encoded::new(envelope, flags, &scratch) {
            Ok(signal) => signal,
            Err(why) => return self.give_up(envelope, why),
        };
        running.inspect(|p| p.spend(signal.bytes.len() / BYTES_PER_REDUCTION));

        let mut outgoing = lock(&self.outgoing);
        if outgoing.is_closed {
            return;
        }
        outgoing.add(sender, flags, &mut signal);
        running.inspect(|p| suspend_if_busy(self, &mut outgoing, p));
        self.flush_soon(outgoing);
    }

    /// Keeps a signal until the connection is up. If it is by now, gives its flags instead.
    #[cold]
    fn hold(
        &self,
        sender: Option<Address>,
        running: Option<&Process>,
        envelope: Envelope<'_>,
    ) -> Option<Flags> {
        let stored = Stored::new(envelope);
        let mut outgoing = lock(&self.outgoing);
        if let Some(channel) = self.channel() {
            return Some(channel.flags);
        }
        if !outgoing.is_closed {
            outgoing.held_bytes += stored.bytes();
            outgoing.held.push((sender, stored));
            running.inspect(|p| suspend_if_busy(self, &mut outgoing, p));
        }
        None
    }

    #[cold]
    fn give_up(self: &Arc<Self>, envelope: Envelope<'_>, why: Unsent) {
        match why {
            Unsent::TooLarge => {
                self.stop_sending();
                self.kill_controller(Some("a term is too large to be sent"));
            }
            Unsent::Unsupported if envelope.op == Op::SpawnRequest => {
                let reply = Envelope::new(Op::SpawnReply, atom!(notsup), envelope.from);
                self.route(reply.with_id(envelope.id).with_payload(Term::small(0)));
            }
            Unsent::Unsupported => {}
        }
    }

    /// Ends the time in which it is pending.
    pub(super) fn open(self: &Arc<Self>, mut channel: Channel) {
        let (mut outgoing, flags) = (lock(&self.outgoing), channel.flags);
        outgoing.socket = channel.socket.take();
        self.channel.get_or_init(|| channel);

        let (mut unsent, scratch) = (Vec::new(), Heap::default());
        for (sender, stored) in std::mem::take(&mut outgoing.held) {
            let added = Encoded::new(stored.envelope(), flags, &scratch)
                .map(|mut signal| outgoing.add(sender, flags, &mut signal));
            if let Err(why) = added {
                unsent.push((stored, why));
            }
        }
        outgoing.held_bytes = 0;
        let freed = outgoing.make_room(flags);
        self.flush_soon(outgoing);
        resume(freed);
        for (stored, why) in unsent {
            self.give_up(stored.envelope(), why);
        }
    }

    /// Writes what the socket takes at once, and drops the rest and all that is sent later.
    pub(super) fn stop_sending(self: &Arc<Self>) {
        self.flush(lock(&self.outgoing));
        close(lock(&self.outgoing));
    }

    /// Sends a packet that is no signal, as a tick is.
    pub(crate) fn send_packet(self: &Arc<Self>, bytes: &[u8]) {
        let mut outgoing = lock(&self.outgoing);
        if !outgoing.is_closed {
            outgoing.queue.start_packet(bytes, 0);
            self.flush_soon(outgoing);
        }
    }

    #[inline]
    fn flush_soon(self: &Arc<Self>, mut outgoing: MutexGuard<'_, Outgoing>) {
        if outgoing.queue.ready.len() >= PROMPT_BYTES || !scheduler::is_this_thread() {
            return self.flush(outgoing);
        }
        OWES_FLUSH.set(true);
        if !std::mem::replace(&mut outgoing.is_listed, true) {
            drop(outgoing);
            let mut unflushed = lock(&UNFLUSHED);
            unflushed.push(self.clone());
            HAS_UNFLUSHED.store(true, Relaxed);
        }
    }

    /// Its socket has said that it can be written to.
    pub(crate) fn notice_room(self: &Arc<Self>) {
        let mut outgoing = lock(&self.outgoing);
        outgoing.has_new_room = true;
        if std::mem::take(&mut outgoing.is_blocked) {
            self.flush(outgoing);
        }
    }

    fn flush<'c>(self: &'c Arc<Self>, mut outgoing: MutexGuard<'c, Outgoing>) {
        let Some(channel) = self.channel() else { return };
        for _ in 0..WRITES_PER_FLUSH {
            // Whoever is writing will find what has been added since.
            if outgoing.queue.ready.len() == 0 || outgoing.is_writing || outgoing.is_blocked {
                return;
            }
            let Some(socket) = outgoing.socket.clone() else {
                let wants_notice = std::mem::take(&mut outgoing.wants_notice);
                drop(outgoing);
                if wants_notice {
                    send_message(channel.controller.term(), atom!(dist_data));
                }
                return;
            };
            let chunks: SmallVec<[Chunk; 4]> =
                outgoing.queue.ready.chunks().take(CHUNKS_PER_WRITE).cloned().collect();
            (outgoing.is_writing, outgoing.has_new_room) = (true, false);
            drop(outgoing);

            let parts: SmallVec<[IoSlice<'_>; 4]> =
                chunks.iter().map(|chunk| IoSlice::new(chunk.bytes())).collect();
            let written = socket.write(&parts);

            outgoing = lock(&self.outgoing);
            outgoing.is_writing = false;
            match written {
                _ if outgoing.is_closed => return,
                // The reader learns of it too, once it has read all that did come.
                Err(_) => return close(outgoing),
                Ok(None) => outgoing.is_blocked = !outgoing.has_new_room,
                Ok(Some(count)) => outgoing.queue.ready.drain(count, &mut drop),
            }
            let freed = outgoing.make_room(channel.flags);
            if !freed.is_empty() {
                drop(outgoing);
                resume(freed);
                outgoing = lock(&self.outgoing);
            }
        }
        let connection = self.clone();
        pool::run(move || connection.flush(lock(&connection.outgoing)));
    }

    /// The next packet, for a controlling process: a list of binaries, perhaps with its size.
    pub(crate) fn take_packet<'a>(&self, heap: &'a Heap) -> Option<Term<'a>> {
        let (flags, mut outgoing) = (self.channel()?.flags, lock(&self.outgoing));
        let ready = &mut outgoing.queue.ready;
        if ready.len() == 0 {
            return None;
        }
        let mut size = 0;
        ready.drain(size_of::<u32>(), &mut |chunk| {
            size = chunk.bytes().iter().fold(size, |size, &byte| size << 8 | usize::from(byte));
        });
        let packet = heap.list([heap.binary_from(size, |binary| {
            ready.drain(size, &mut |chunk| binary.extend_from_slice(chunk.bytes()));
        })]);
        let (freed, wants_sizes) = (outgoing.make_room(flags), outgoing.wants_sizes);
        drop(outgoing);
        resume(freed);
        Some(if wants_sizes { heap.tuple(&[heap.int(size), packet]) } else { packet })
    }

    /// Has its controlling process sent `dist_data` when there is a packet to take.
    pub(crate) fn request_notice(self: &Arc<Self>) {
        let mut outgoing = lock(&self.outgoing);
        outgoing.wants_notice = true;
        self.flush(outgoing);
    }

    /// The option `get_size` of its controlling process, before any `change`.
    pub(crate) fn wants_sizes(&self, change: Option<bool>) -> bool {
        let mut outgoing = lock(&self.outgoing);
        let before = outgoing.wants_sizes;
        outgoing.wants_sizes = change.unwrap_or(before);
        before
    }

    pub(crate) fn sent(&self) -> Traffic {
        lock(&self.outgoing).queue.traffic
    }

    /// The bytes that have yet to reach the far end of its socket, if it has one.
    pub(super) fn bytes_under_way(&self) -> usize {
        let outgoing = lock(&self.outgoing);
        outgoing.socket.as_ref().map_or(0, |socket| outgoing.queue.len() + socket.unacknowledged())
    }

    pub(crate) fn bytes_queued(&self) -> usize {
        lock(&self.outgoing).queue.len()
    }
}

fn close(mut outgoing: MutexGuard<'_, Outgoing>) {
    let closed = Outgoing { is_closed: true, ..Outgoing::default() };
    let Outgoing { suspended, .. } = std::mem::replace(&mut *outgoing, closed);
    drop(outgoing);
    resume(suspended);
}

/// Who a process is suspended by, when it is by a connection. No process has this number.
fn suspender() -> Address {
    Address::of_process(table::LAST_NUMBER + 1)
}

/// A send is a leaf, which cannot wait. So the signal goes, and its sender stops afterwards.
#[inline]
fn suspend_if_busy(connection: &Connection, outgoing: &mut Outgoing, p: &Process) {
    if outgoing.is_busy_for(Some(p.address())) && !p.is_async() {
        outgoing.suspended.push(p.address());
        p.change_suspension(suspender(), |count| count + 1);
        if let Some(channel) = connection.channel() {
            crate::vm::tracing::monitor::notice_busy(p, channel.controller.term(), true);
        }
    }
}

fn resume(senders: Vec<Address>) {
    for sender in senders {
        let resume = |process: Option<&Process>| {
            if let Some(process) = process {
                process.change_suspension(suspender(), |count| count.saturating_sub(1));
            }
        };
        Signal::Visit(Box::new(resume)).send(sender.term());
    }
}
