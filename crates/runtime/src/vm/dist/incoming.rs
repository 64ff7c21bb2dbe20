//! From another node to a process: packets, fragments, and who gets each signal.
//!
//! Whoever reads a packet decodes it and delivers it, with the connection's lock held, which keeps
//! the signals in order. A message for a process at rest is decoded straight into its heap.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::connection::Connection;
use super::protocol::{Envelope, Op, Stored, header, spawn_flags};
use crate::heap::external::{VERSION, decode_signal};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::sys::lock;
use crate::vm::modules::twins;
use crate::vm::process::{Address, Arrival, Signal, send_message, send_to_alias};
use crate::vm::registry;
use crate::vm::scheduler::table;

/// The room for a control message and a small payload, in words.
const SIGNAL_WORDS: usize = 96;
/// The most memory that a first fragment reserves for those that it says will follow.
const TRUSTED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Incoming {
    /// The signals of which some fragments have come, by their sequence.
    unfinished: FxHashMap<u64, Unfinished>,
    /// The process that may hand in packets, if not its controller.
    handler: Option<Address>,
    packets: u64,
    is_closed: bool,
}

struct Unfinished {
    body: Vec<u8>,
    /// The number of the latest fragment. They count down to 1.
    latest: u64,
}

/// A control message, and perhaps a payload.
struct Body<'b> {
    rest: &'b [u8],
    has_versions: bool,
}

impl Body<'_> {
    #[inline]
    fn term<'a>(&mut self, heap: &'a Heap) -> Option<Term<'a>> {
        let bytes = if self.has_versions { self.rest.strip_prefix(&[VERSION])? } else { self.rest };
        let (term, size) = decode_signal(heap, bytes, twins::record_from_abroad)?;
        self.rest = &bytes[size..];
        Some(term)
    }
}

impl Connection {
    /// Acts on a packet. One that is malformed is the last, and ends the connection.
    pub(crate) fn receive(self: &Arc<Self>, packet: &[u8]) {
        let mut incoming = lock(&self.incoming);
        if incoming.is_closed {
            return;
        }
        incoming.packets += 1;
        if self.unwrap(&mut incoming, packet).is_none() {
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
        let (kind, rest) = match packet {
            // A tick.
            [] => return Some(()),
            [header::PASS_THROUGH, rest @ ..] => {
                return self.dispatch(Body { rest, has_versions: true });
            }
            [VERSION, header::WHOLE, header::NO_CACHED_ATOMS, rest @ ..] => {
                return self.dispatch(Body { rest, has_versions: false });
            }
            [VERSION, kind, rest @ ..] => (*kind, rest),
            _ => return None,
        };
        let (&sequence, rest) = rest.split_first_chunk()?;
        let (&number, rest) = rest.split_first_chunk()?;
        let (sequence, number) = (u64::from_be_bytes(sequence), u64::from_be_bytes(number));

        let (mut body, part) = match (kind, incoming.unfinished.remove(&sequence), rest) {
            (header::FIRST_FRAGMENT, None, [header::NO_CACHED_ATOMS, part @ ..]) if number != 0 => {
                (Vec::new(), part)
            }
            (header::LATER_FRAGMENT, Some(earlier), part) if number == earlier.latest - 1 => {
                (earlier.body, part)
            }
            _ => return None,
        };
        let claimed =
            usize::try_from(number).map_or(usize::MAX, |it| it.saturating_mul(part.len()));
        let trusted = if body.is_empty() { claimed.min(TRUSTED_BYTES) } else { 0 };
        body.try_reserve(part.len().max(trusted)).ok()?;
        body.extend_from_slice(part);
        if number == 1 {
            return self.dispatch(Body { rest: &body, has_versions: false });
        }
        incoming.unfinished.insert(sequence, Unfinished { body, latest: number });
        Some(())
    }

    fn dispatch(self: &Arc<Self>, mut body: Body<'_>) -> Option<()> {
        let heap = Heap::with_room(SIGNAL_WORDS);
        let (mut envelope, has_payload) = Envelope::parse(&heap, body.term(&heap)?)?;
        if let Op::Message { is_priority } = envelope.op {
            return deliver(&heap, envelope.to, is_priority, body);
        }
        if has_payload {
            envelope.payload = body.term(&heap)?;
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
fn deliver(heap: &Heap, to: Term<'_>, is_priority: bool, mut body: Body<'_>) -> Option<()> {
    if let Some(alias) = to.as_reference() {
        send_to_alias(alias, body.term(heap)?, is_priority);
        return Some(());
    }
    let to = to.as_atom().and_then(registry::whereis).unwrap_or(to);
    if let Some(mut held) = Address::number_of(to).and_then(table::try_hold)
        && held.process().has_room_for_message()
    {
        let process = &*held.process();
        // SAFETY: it has been decoded into the heap of that process.
        unsafe { process.deliver_own(body.term(process)?) };
        return Some(());
    }
    send_message(to, body.term(heap)?);
    Some(())
}
