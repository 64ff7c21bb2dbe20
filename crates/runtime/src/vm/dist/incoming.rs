//! From another node to a process: packets, fragments, and who gets each signal.
//!
//! Whoever reads a packet decodes it and delivers it, with the connection's lock held, which keeps
//! the signals in order. A message for a process at rest is decoded straight into its heap.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::connection::Connection;
use super::fragments::{TRUSTED_BYTES, Unfinished};
use super::protocol::{Envelope, Op, Stored, header, spawn_flags};
use crate::heap::external::{VERSION, decode_signal};
use crate::heap::term::{Bits, Term};
use crate::heap::{Fragment, Heap};
use crate::sys::lock;
use crate::vm::modules::twins;
use crate::vm::process::{Address, Arrival, Signal, send_message, send_to_alias};
use crate::vm::registry;
use crate::vm::scheduler::table;
use crate::vm::tracing::{self, origin};

/// The least and the most room that the heap for a signal starts with, in words. Between the two it
/// has a word for each byte.
const SIGNAL_WORDS: RangeInclusive<usize> = 64..=1000;

#[derive(Default)]
pub(super) struct Incoming {
    /// The signals of which some fragments have come, by their sequence.
    unfinished: FxHashMap<u64, Unfinished>,
    /// The process that may hand in packets, if not its controller.
    handler: Option<Address>,
    packets: u64,
    is_closed: bool,
}

impl Incoming {
    /// Takes the signal that a fragment belongs to, and adds that to it. The `packet` may lack its
    /// last bytes.
    fn add_fragment(&mut self, packet: &[u8], lack: usize) -> Option<Unfinished> {
        let [VERSION, kind, rest @ ..] = packet else { return None };
        let (&sequence, rest) = rest.split_first_chunk()?;
        let (&number, rest) = rest.split_first_chunk()?;
        let (sequence, number) = (u64::from_be_bytes(sequence), u64::from_be_bytes(number));

        let expected = self.unfinished.get(&sequence).map(|signal| signal.next);
        let (mut signal, part) = match (*kind, expected, rest) {
            (header::FIRST_FRAGMENT, None, [header::NO_CACHED_ATOMS, part @ ..]) if number != 0 => {
                (Unfinished::new(sequence, number, part.len() + lack)?, part)
            }
            (header::LATER_FRAGMENT, Some(next), part) if number == next => {
                (self.unfinished.remove(&sequence)?, part)
            }
            _ => return None,
        };
        signal.add(part, lack)?;
        Some(signal)
    }
}

/// A control message, and perhaps a payload.
struct Body<'b> {
    rest: &'b [u8],
    has_versions: bool,
    /// The binary that `rest` is the end of, if it came in fragments.
    source: Option<Bits<'b>>,
}

impl<'b> Body<'b> {
    /// `heap` must be that of its source, if it has one.
    #[inline]
    fn term<'a>(&mut self, heap: &'a Heap) -> Option<Term<'a>>
    where
        'b: 'a,
    {
        let bytes = if self.has_versions { self.rest.strip_prefix(&[VERSION])? } else { self.rest };
        let (term, size) = decode_signal(heap, bytes, self.source, twins::from_abroad)?;
        self.rest = &bytes[size..];
        Some(term)
    }
}

impl Connection {
    /// Acts on a packet. One that is malformed is the last, and ends the connection.
    #[inline]
    pub(crate) fn receive(self: &Arc<Self>, packet: &[u8]) {
        self.take_in(|incoming| self.unwrap(incoming, packet));
    }

    /// If `start` is that of a fragment which lacks so many bytes, gives the signal to read those
    /// into. If not, the packet must be received whole, which also tells whether it is malformed.
    pub(crate) fn start_fragment(&self, start: &[u8], lack: usize) -> Option<Unfinished> {
        if lack > TRUSTED_BYTES {
            return None;
        }
        lock(&self.incoming).add_fragment(start, lack)
    }

    /// Acts on a fragment that has now been read to its end.
    pub(crate) fn end_fragment(self: &Arc<Self>, signal: Unfinished) {
        self.take_in(|incoming| self.follow_fragment(incoming, signal));
    }

    #[inline]
    fn take_in(&self, packet: impl FnOnce(&mut Incoming) -> Option<()>) {
        let mut incoming = lock(&self.incoming);
        if incoming.is_closed {
            return;
        }
        incoming.packets += 1;
        if packet(&mut incoming).is_none() {
            *incoming = Incoming { is_closed: true, ..Incoming::default() };
            drop(incoming);
            self.kill_controller(Some("it has sent a malformed packet"));
        }
    }

    /// Returns when nothing more will be delivered.
    pub(super) fn stop_receiving(&self) {
        *lock(&self.incoming) = Incoming { is_closed: true, ..Incoming::default() };
    }

    pub(crate) fn packets_received(&self) -> u64 {
        lock(&self.incoming).packets
    }

    pub(crate) fn input_handler(&self) -> Option<Address> {
        lock(&self.incoming).handler.or(self.channel().map(|channel| channel.controller))
    }

    pub(crate) fn set_input_handler(&self, handler: Address) {
        lock(&self.incoming).handler = Some(handler);
    }

    fn unwrap(self: &Arc<Self>, incoming: &mut Incoming, packet: &[u8]) -> Option<()> {
        let (rest, has_versions) = match packet {
            // A tick.
            [] => return Some(()),
            [header::PASS_THROUGH, rest @ ..] => (rest, true),
            [VERSION, header::WHOLE, header::NO_CACHED_ATOMS, rest @ ..] => (rest, false),
            _ => {
                let signal = incoming.add_fragment(packet, 0)?;
                return self.follow_fragment(incoming, signal);
            }
        };
        let words = rest.len().clamp(*SIGNAL_WORDS.start(), *SIGNAL_WORDS.end());
        self.dispatch(&Heap::with_room(words), Body { rest, has_versions, source: None })
    }

    fn follow_fragment(
        self: &Arc<Self>,
        incoming: &mut Incoming,
        signal: Unfinished,
    ) -> Option<()> {
        if signal.next != 0 {
            incoming.unfinished.insert(signal.sequence, signal);
            return Some(());
        }
        let heap = Heap::with_room(*SIGNAL_WORDS.start());
        let source = signal.finish(&heap).as_bits();
        self.dispatch(&heap, Body { rest: source?.aligned()?, has_versions: false, source })
    }

    fn dispatch<'a>(self: &Arc<Self>, heap: &'a Heap, mut body: Body<'a>) -> Option<()> {
        let (mut envelope, has_payload) = Envelope::parse(heap, body.term(heap)?)?;
        if let Op::Message { is_priority } = envelope.op {
            if !envelope.token.is_nil() || tracing::wants_senders() {
                origin::deliver_from_abroad(self.node, envelope.with_payload(body.term(heap)?));
                return Some(());
            }
            return deliver(heap, envelope.to, is_priority, body);
        }
        if has_payload {
            envelope.payload = body.term(heap)?;
        }
        match envelope.op {
            Op::SpawnRequest => (self.channel()?.spawn)(self, envelope),
            _ => self.route(envelope),
        }
        Some(())
    }

    /// Gives a signal other than a message to its receiver.
    pub(super) fn route(self: &Arc<Self>, envelope: Envelope<'_>) {
        let Some(number) = self.receiver(envelope) else { return self.bounce(envelope) };
        if let Some(mut held) = table::try_hold(number)
            && !held.process().life.is_exiting()
        {
            return held.process().take_remote(self, envelope);
        }
        let arrival = Box::new(Arrival { connection: self.clone(), signal: Stored::new(envelope) });
        Signal::Remote(arrival).send(Term::pid(number));
    }

    /// The number of the process that a signal is for. One of an earlier creation has none.
    fn receiver(&self, envelope: Envelope<'_>) -> Option<usize> {
        let Some(name) = envelope.to.as_atom() else {
            return envelope.to.as_pid().or(envelope.to.as_reference().map(|alias| alias.owner));
        };
        let monitor = envelope.id.as_foreign()?;
        if envelope.op == Op::Demonitor {
            return self.remove_named_monitor(monitor)?.term().as_pid();
        }
        let number = registry::whereis(name)?.as_pid()?;
        self.add_named_monitor(*monitor, Address::of_process(number));
        Some(number)
    }

    /// Answers for a receiver that is dead, or that has abandoned its request to spawn.
    pub(crate) fn bounce(self: &Arc<Self>, envelope: Envelope<'_>) {
        match envelope.op {
            Op::Link => self.send(envelope.answer(Op::LinkExit).with_payload(atom!(noproc))),
            Op::Unlink => self.send(envelope.answer(Op::Unlinked)),
            Op::Monitor => {
                envelope.id.as_foreign().and_then(|monitor| self.remove_named_monitor(monitor));
                self.send(envelope.answer(Op::Down).with_payload(atom!(noproc)));
            }
            Op::SpawnReply => {
                let request = envelope.id.as_reference();
                let reason = request.and_then(|request| self.remove_orphan(request.id));
                if !envelope.from.is_pid() {
                    return;
                }
                let flags = envelope.payload.as_small().unwrap_or(0);
                if flags & spawn_flags::MONITOR != 0 {
                    self.send(envelope.answer(Op::Demonitor));
                }
                if flags & spawn_flags::LINK != 0 {
                    let reason = reason.as_ref().map_or(atom!(abandoned), Fragment::term);
                    self.send(envelope.answer(Op::LinkExit).with_payload(reason));
                }
            }
            _ => {}
        }
    }
}

/// Delivers the message that is left in `body`, unless it is malformed.
#[inline]
fn deliver<'a>(heap: &'a Heap, to: Term<'_>, is_priority: bool, mut body: Body<'a>) -> Option<()> {
    if let Some(alias) = to.as_reference() {
        send_to_alias(alias, body.term(heap)?, is_priority);
        return Some(());
    }
    let to = to.as_atom().and_then(registry::whereis).unwrap_or(to);
    if body.source.is_some() {
        send_message(to, body.term(heap)?);
        return Some(());
    }
    let mut held = Address::number_of(to).and_then(table::try_hold);
    let process = held.as_mut().map(|held| &*held.process());
    if let Some(process) = process.filter(|process| process.has_room_for_message()) {
        // SAFETY: it has been decoded into the heap of that process.
        unsafe { process.deliver_own(body.term(process)?) };
        return Some(());
    }
    // SAFETY: without a source, the decoder makes all of a term anew.
    let signal = Signal::Message(unsafe { heap.detach(|| body.term(heap)) }?);
    match process {
        Some(process) => process.handle(signal),
        None => signal.send(to),
    }
    Some(())
}
