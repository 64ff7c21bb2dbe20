//! The control messages of the distribution protocol.
//!
//! Most signals have several forms, of which a connection's flags choose one. An [`Envelope`] is a
//! signal in none of them.

use crate::heap::term::{Sort, Term};
use crate::heap::{Fragment, Heap};

/// What both ends of a connection can do.
#[derive(Clone, Copy)]
pub(crate) struct Flags(pub(crate) u64);

impl Flags {
    pub(crate) const PUBLISHED: u64 = 0x1;
    const MONITOR: u64 = 0x8;
    const MONITOR_NAME: u64 = 0x20;
    pub(crate) const UNICODE_IO: u64 = 0x1000;
    const SMALL_ATOM_TAGS: u64 = 0x4000;
    const SEND_SENDER: u64 = 0x8_0000;
    const BIG_TRACE_LABELS: u64 = 0x10_0000;
    const EXIT_PAYLOAD: u64 = 0x40_0000;
    pub(super) const FRAGMENTS: u64 = 0x80_0000;
    const MANDATORY_25_DIGEST: u64 = 0x400_0000;
    const SPAWN: u64 = 0x1 << 32;
    const ALIAS: u64 = 0x8 << 32;
    const ALTERNATE_ACTIONS: u64 = 0x20 << 32;
    const NATIVE_RECORDS: u64 = 0x40 << 32;
    /// The three kinds of cache for atoms, none of which is offered: it costs less to look an atom
    /// up than to keep a cache in step, and without one packets can be encoded in any order.
    const ATOM_CACHES: u64 = 0x2042;

    /// What OTP asks of every node.
    pub(crate) const MANDATORY: u64 = 0x4_0307_0F94;
    pub(crate) const OFFERED: u64 = Flags::MANDATORY
        | Flags::MONITOR
        | Flags::MONITOR_NAME
        | Flags::UNICODE_IO
        | Flags::SMALL_ATOM_TAGS
        | Flags::SEND_SENDER
        | Flags::BIG_TRACE_LABELS
        | Flags::EXIT_PAYLOAD
        | Flags::FRAGMENTS
        | Flags::MANDATORY_25_DIGEST
        | Flags::SPAWN
        | Flags::ALIAS
        | Flags::ALTERNATE_ACTIONS
        | Flags::NATIVE_RECORDS;
    /// What a carrier may turn down.
    pub(crate) const REJECTABLE: u64 = Flags::ATOM_CACHES | Flags::FRAGMENTS;
    /// What a carrier that reorders packets must turn down.
    pub(crate) const STRICT_ORDER: u64 = 0x2000;

    #[inline]
    pub(crate) fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }
}

/// The first element of a control message. `_TT` is with a token of `seq_trace`.
mod code {
    pub(super) const LINK: isize = 1;
    pub(super) const SEND: isize = 2;
    pub(super) const EXIT: isize = 3;
    pub(super) const REG_SEND: isize = 6;
    pub(super) const GROUP_LEADER: isize = 7;
    pub(super) const EXIT2: isize = 8;
    pub(super) const SEND_TT: isize = 12;
    pub(super) const EXIT_TT: isize = 13;
    pub(super) const REG_SEND_TT: isize = 16;
    pub(super) const EXIT2_TT: isize = 18;
    pub(super) const MONITOR: isize = 19;
    pub(super) const DEMONITOR: isize = 20;
    pub(super) const DOWN: isize = 21;
    pub(super) const SEND_SENDER: isize = 22;
    pub(super) const SEND_SENDER_TT: isize = 23;
    pub(super) const PAYLOAD_EXIT: isize = 24;
    pub(super) const PAYLOAD_EXIT_TT: isize = 25;
    pub(super) const PAYLOAD_EXIT2: isize = 26;
    pub(super) const PAYLOAD_EXIT2_TT: isize = 27;
    pub(super) const PAYLOAD_DOWN: isize = 28;
    pub(super) const SPAWN_REQUEST: isize = 29;
    pub(super) const SPAWN_REQUEST_TT: isize = 30;
    pub(super) const SPAWN_REPLY: isize = 31;
    pub(super) const SPAWN_REPLY_TT: isize = 32;
    pub(super) const ALIAS_SEND: isize = 33;
    pub(super) const ALIAS_SEND_TT: isize = 34;
    pub(super) const UNLINK: isize = 35;
    pub(super) const UNLINK_ACK: isize = 36;
    pub(super) const ALTERNATE: isize = 37;

    /// Each code that has a form with a token, and the code of that form.
    pub(super) const TRACED: [(isize, isize); 10] = [
        (SEND, SEND_TT),
        (EXIT, EXIT_TT),
        (REG_SEND, REG_SEND_TT),
        (EXIT2, EXIT2_TT),
        (SEND_SENDER, SEND_SENDER_TT),
        (PAYLOAD_EXIT, PAYLOAD_EXIT_TT),
        (PAYLOAD_EXIT2, PAYLOAD_EXIT2_TT),
        (SPAWN_REQUEST, SPAWN_REQUEST_TT),
        (SPAWN_REPLY, SPAWN_REPLY_TT),
        (ALIAS_SEND, ALIAS_SEND_TT),
    ];

    pub(super) fn is_traced(code: isize) -> bool {
        TRACED.iter().any(|pair| pair.1 == code)
    }
}

/// The flags of [`code::ALTERNATE`].
mod action {
    pub(super) const PRIORITY: isize = 1;
    pub(super) const TOKEN: isize = 2;
    pub(super) const ALIAS: isize = 4;
    pub(super) const EXIT: isize = 16;
}

/// What the other end of an [`Op::SpawnReply`] has set up.
pub(crate) mod spawn_flags {
    pub(crate) const LINK: isize = 1;
    pub(crate) const MONITOR: isize = 2;
}

/// The kind of a signal, with what its envelope holds besides two pids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    /// The payload is the message. It may be `to` a name or an alias.
    Message {
        is_priority: bool,
    },
    /// What `exit/2` sends. The payload is the reason, and it may be `to` an alias.
    Exit {
        is_priority: bool,
    },
    Link,
    /// The payload is the reason.
    LinkExit,
    /// Its `id` is a number.
    Unlink,
    Unlinked,
    /// Its `id` is a reference, and it may be `to` a name.
    Monitor,
    Demonitor,
    /// The payload is the reason, and it may be `from` a name.
    Down,
    /// It is `from` the new leader.
    GroupLeader,
    /// It is `to` `{GroupLeader, {Module, Function, Arity}, Options}`, with the arguments as payload.
    SpawnRequest,
    /// It is `from` the new process or the reason why there is none. The payload is [`spawn_flags`].
    SpawnReply,
}

/// A signal between nodes. What its [`Op`] has no use for is nil.
#[derive(Clone, Copy)]
pub(crate) struct Envelope<'a> {
    pub(crate) op: Op,
    pub(crate) from: Term<'a>,
    pub(crate) to: Term<'a>,
    pub(crate) id: Term<'a>,
    pub(crate) payload: Term<'a>,
    /// Of `seq_trace`, as `seq_trace:get_token/0` gives it.
    pub(crate) token: Term<'a>,
}

/// An envelope that lies in no heap.
pub(crate) struct Stored {
    op: Op,
    /// `{From, To, Id, Token}`.
    head: Fragment,
    payload: Fragment,
}

impl Stored {
    pub(crate) fn new(envelope: Envelope<'_>) -> Stored {
        let Envelope { op, from, to, id, payload, token } = envelope;
        let head = Fragment::new(Heap::with_room(5).tuple(&[from, to, id, token]));
        Stored { op, head, payload: Fragment::new(payload) }
    }

    pub(crate) fn envelope(&self) -> Envelope<'_> {
        let [from, to, id, token] = self.head.term().as_array().expect("it was stored as four");
        Envelope { op: self.op, from, to, id, payload: self.payload.term(), token }
    }

    pub(super) fn bytes(&self) -> usize {
        let binary = self.payload.term().as_bits().map_or(0, |bits| bits.len() / 8);
        (self.head.words() + self.payload.words()) * size_of::<usize>() + binary
    }
}

/// The elements of a control message, and whether the payload follows it as a term of its own.
pub(super) struct Control<'a> {
    elements: [Term<'a>; 7],
    len: usize,
    pub(super) has_payload: bool,
}

impl<'a> Control<'a> {
    #[inline]
    fn new(code: isize, has_payload: bool, rest: &[Term<'a>]) -> Control<'a> {
        let mut control = Control { elements: [Term::small(code); 7], len: 1, has_payload };
        rest.iter().for_each(|&element| control.push(element));
        control
    }

    #[inline]
    fn push(&mut self, element: Term<'a>) {
        self.elements[self.len] = element;
        self.len += 1;
    }

    #[inline]
    pub(super) fn elements(&self) -> &[Term<'a>] {
        &self.elements[..self.len]
    }

    /// Changes it to the form that has a `token`, if there is one.
    #[cold]
    fn add_token(&mut self, token: Term<'a>) {
        let Some(plain) = self.elements[0].as_small() else { return };
        if plain == code::ALTERNATE {
            self.elements[1] =
                Term::small(self.elements[1].as_small().unwrap_or(0) | action::TOKEN);
            return self.push(token);
        }
        let Some(&(_, traced)) = code::TRACED.iter().find(|pair| pair.0 == plain) else { return };
        self.elements[0] = Term::small(traced);
        self.push(token);
        if matches!(plain, code::EXIT | code::EXIT2) {
            // The reason comes last.
            self.elements.swap(self.len - 2, self.len - 1);
        }
    }
}

/// The token in a control message of which `rest` follows the code, or nil.
fn token_in<'a>(code: isize, rest: &[Term<'a>]) -> Term<'a> {
    match (code, rest) {
        (code::EXIT_TT | code::EXIT2_TT, &[.., token, _]) => token,
        (code::ALTERNATE, &[_, _, _, token]) => token,
        (_, &[.., token]) if token.as_tuple().is_some() && code::is_traced(code) => token,
        _ => Term::NIL,
    }
}

impl<'a> Envelope<'a> {
    pub(crate) fn new(op: Op, from: Term<'a>, to: Term<'a>) -> Envelope<'a> {
        Envelope { op, from, to, id: Term::NIL, payload: Term::NIL, token: Term::NIL }
    }

    pub(crate) fn with_id(self, id: Term<'a>) -> Envelope<'a> {
        Envelope { id, ..self }
    }

    pub(crate) fn with_payload(self, payload: Term<'a>) -> Envelope<'a> {
        Envelope { payload, ..self }
    }

    pub(crate) fn with_token(self, token: Term<'a>) -> Envelope<'a> {
        Envelope { token, ..self }
    }

    /// The signal `op` in the other direction, with the same id.
    pub(crate) fn answer(self, op: Op) -> Envelope<'a> {
        Envelope::new(op, self.to, self.from).with_id(self.id)
    }

    /// Its form on a connection with `flags`, or nothing if the other node has no such signal.
    #[inline]
    pub(super) fn control(self, flags: Flags) -> Option<Control<'a>> {
        let mut control = self.plain_control(flags)?;
        if !self.token.is_nil() {
            control.add_token(self.token);
        }
        Some(control)
    }

    #[inline]
    fn plain_control(self, flags: Flags) -> Option<Control<'a>> {
        let Envelope { op, from, to, id, payload, .. } = self;
        let form =
            |code, has_payload, rest: &[Term<'a>]| Some(Control::new(code, has_payload, rest));
        let (is_alias, is_name) = (to.is_reference(), to.as_atom().is_some());
        let has_exit_payload = flags.has(Flags::EXIT_PAYLOAD);
        let can_monitor = flags.has(if is_name { Flags::MONITOR_NAME } else { Flags::MONITOR });
        match op {
            Op::Message { is_priority } | Op::Exit { is_priority }
                if is_alias && flags.has(Flags::ALTERNATE_ACTIONS) =>
            {
                let exit = if matches!(op, Op::Exit { .. }) { action::EXIT } else { 0 };
                let priority = if is_priority { action::PRIORITY } else { 0 };
                form(
                    code::ALTERNATE,
                    true,
                    &[Term::small(action::ALIAS | exit | priority), from, to],
                )
            }
            Op::Message { .. } if is_alias && flags.has(Flags::ALIAS) => {
                form(code::ALIAS_SEND, true, &[from, to])
            }
            Op::Message { .. } | Op::Exit { .. } if is_alias => None,
            Op::Message { .. } if is_name => form(code::REG_SEND, true, &[from, atom!(""), to]),
            Op::Message { .. } if flags.has(Flags::SEND_SENDER) => {
                form(code::SEND_SENDER, true, &[from, to])
            }
            Op::Message { .. } => form(code::SEND, true, &[atom!(""), to]),
            Op::Exit { .. } if has_exit_payload => form(code::PAYLOAD_EXIT2, true, &[from, to]),
            Op::Exit { .. } => form(code::EXIT2, false, &[from, to, payload]),
            Op::Link => form(code::LINK, false, &[from, to]),
            Op::LinkExit if has_exit_payload => form(code::PAYLOAD_EXIT, true, &[from, to]),
            Op::LinkExit => form(code::EXIT, false, &[from, to, payload]),
            Op::Unlink => form(code::UNLINK, false, &[id, from, to]),
            Op::Unlinked => form(code::UNLINK_ACK, false, &[id, from, to]),
            // The monitor is still good for the loss of the connection.
            Op::Monitor | Op::Demonitor if !can_monitor => None,
            Op::Monitor => form(code::MONITOR, false, &[from, to, id]),
            Op::Demonitor => form(code::DEMONITOR, false, &[from, to, id]),
            Op::Down if has_exit_payload => form(code::PAYLOAD_DOWN, true, &[from, to, id]),
            Op::Down => form(code::DOWN, false, &[from, to, id, payload]),
            Op::GroupLeader => form(code::GROUP_LEADER, false, &[from, to]),
            Op::SpawnRequest if !flags.has(Flags::SPAWN) => None,
            Op::SpawnRequest => {
                let [leader, function, options] = to.as_array()?;
                form(code::SPAWN_REQUEST, true, &[id, from, leader, function, options])
            }
            Op::SpawnReply => form(code::SPAWN_REPLY, false, &[id, to, payload, from]),
        }
    }

    /// The signal of a control message from another node, and whether its payload is yet to be
    /// read. Gives nothing if it is malformed.
    pub(super) fn parse(heap: &'a Heap, control: Term<'a>) -> Option<(Envelope<'a>, bool)> {
        let (code, rest) = control.as_tuple()?.split_first()?;
        let (message, exit) = (Op::Message { is_priority: false }, Op::Exit { is_priority: false });
        let new = Envelope::new;
        let (envelope, has_payload) = match (code.as_small()?, rest) {
            (code::SEND, &[_, to]) | (code::SEND_TT, &[_, to, _]) => {
                (new(message, Term::NIL, to), true)
            }
            (code::SEND_SENDER | code::ALIAS_SEND, &[from, to])
            | (code::SEND_SENDER_TT | code::ALIAS_SEND_TT, &[from, to, _])
            | (code::REG_SEND, &[from, _, to])
            | (code::REG_SEND_TT, &[from, _, to, _]) => (new(message, from, to), true),
            (code::ALTERNATE, &[flags, from, to] | &[flags, from, to, _]) => {
                let flags = flags.as_small()?;
                let is_priority = flags & action::PRIORITY != 0;
                let op = match flags & action::EXIT {
                    0 => Op::Message { is_priority },
                    _ => Op::Exit { is_priority },
                };
                (new(op, from, to), true)
            }
            (code::EXIT2, &[from, to, reason]) | (code::EXIT2_TT, &[from, to, _, reason]) => {
                (new(exit, from, to).with_payload(reason), false)
            }
            (code::PAYLOAD_EXIT2, &[from, to]) | (code::PAYLOAD_EXIT2_TT, &[from, to, _]) => {
                (new(exit, from, to), true)
            }
            (code::LINK, &[from, to]) => (new(Op::Link, from, to), false),
            (code::EXIT, &[from, to, reason]) | (code::EXIT_TT, &[from, to, _, reason]) => {
                (new(Op::LinkExit, from, to).with_payload(reason), false)
            }
            (code::PAYLOAD_EXIT, &[from, to]) | (code::PAYLOAD_EXIT_TT, &[from, to, _]) => {
                (new(Op::LinkExit, from, to), true)
            }
            (code::UNLINK, &[id, from, to]) => (new(Op::Unlink, from, to).with_id(id), false),
            (code::UNLINK_ACK, &[id, from, to]) => (new(Op::Unlinked, from, to).with_id(id), false),
            (code::MONITOR, &[from, to, id]) => (new(Op::Monitor, from, to).with_id(id), false),
            (code::DEMONITOR, &[from, to, id]) => (new(Op::Demonitor, from, to).with_id(id), false),
            (code::DOWN, &[from, to, id, payload]) => {
                (new(Op::Down, from, to).with_id(id).with_payload(payload), false)
            }
            (code::PAYLOAD_DOWN, &[from, to, id]) => (new(Op::Down, from, to).with_id(id), true),
            (code::GROUP_LEADER, &[from, to]) => (new(Op::GroupLeader, from, to), false),
            (code::SPAWN_REQUEST, &[id, from, leader, function, options])
            | (code::SPAWN_REQUEST_TT, &[id, from, leader, function, options, _]) => {
                let to = heap.tuple(&[leader, function, options]);
                (new(Op::SpawnRequest, from, to).with_id(id), true)
            }
            (code::SPAWN_REPLY, &[id, to, payload, from])
            | (code::SPAWN_REPLY_TT, &[id, to, payload, from, _]) => {
                (new(Op::SpawnReply, from, to).with_id(id).with_payload(payload), false)
            }
            _ => return None,
        };
        let envelope = envelope.with_token(token_in(code.as_small()?, rest));
        envelope.is_well_formed().then_some((envelope, has_payload))
    }

    /// Whether each part of a signal that has come in is of the type that its receiver counts on.
    fn is_well_formed(self) -> bool {
        let Envelope { op, from, to, id, payload, .. } = self;
        let is_atom = |term: Term<'_>| term.as_atom().is_some();
        let is_from_afar = from.as_foreign_of(Sort::Pid).is_some();
        let is_their_id = id.as_foreign_of(Sort::Reference).is_some();
        match op {
            Op::Message { .. } => to.is_pid() || to.is_reference() || is_atom(to),
            Op::Exit { .. } => from.is_pid() && (to.is_pid() || to.is_reference()),
            Op::Link | Op::LinkExit => is_from_afar && to.is_pid(),
            Op::Unlink | Op::Unlinked => {
                is_from_afar && to.is_pid() && id.as_int::<u64>().is_some()
            }
            Op::Monitor | Op::Demonitor => {
                is_from_afar && (to.is_pid() || is_atom(to)) && is_their_id
            }
            Op::Down => (from.is_pid() || is_atom(from)) && to.is_pid() && id.is_reference(),
            Op::GroupLeader => from.is_pid() && to.is_pid(),
            Op::SpawnRequest => {
                is_from_afar && is_their_id && to.as_array::<3>().is_some_and(|it| it[0].is_pid())
            }
            Op::SpawnReply => {
                let has_flags = payload.as_small().is_some();
                (is_from_afar || is_atom(from)) && to.is_pid() && id.is_reference() && has_flags
            }
        }
    }
}

/// How a packet starts.
pub(super) mod header {
    /// Each term after it has a version byte of its own. This is for nodes that take no fragments.
    pub(crate) const PASS_THROUGH: u8 = 112;
    /// These follow a version byte.
    pub(crate) const WHOLE: u8 = 68;
    pub(crate) const FIRST_FRAGMENT: u8 = 69;
    pub(crate) const LATER_FRAGMENT: u8 = 70;
    /// The number of references to the cache of atoms, with which `WHOLE` and `FIRST_FRAGMENT` end.
    pub(crate) const NO_CACHED_ATOMS: u8 = 0;
}
