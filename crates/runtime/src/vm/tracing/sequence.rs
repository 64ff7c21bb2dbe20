//! Sequential tracing: a token goes with each message that its holder sends, and becomes the
//! receiver's when the message is received.
//!
//! A mailbox has no room for tokens, so a process that is sent one keeps a second queue beside it.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::origin::Origin;
use super::{Tracer, tracee};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::sys::{clock, lock};
use crate::vm::dist::{Envelope, Op};
use crate::vm::process::{Process, Signal};

/// The flags of a token, from its lowest bit. The last three are in the order of a process's.
const FLAGS: [&str; 6] =
    ["send", "receive", "print", "timestamp", "strict_monotonic_timestamp", "monotonic_timestamp"];
const SEND: u32 = 1;
const RECEIVE: u32 = 1 << 1;
const PRINT: u32 = 1 << 2;
const TIMESTAMP_SHIFT: u32 = 3;
const TIMESTAMPS: u32 = 0b111;

static SYSTEM_TRACER: Mutex<Option<Tracer>> = Mutex::new(None);

#[derive(Clone)]
pub(super) struct Token {
    flags: u32,
    label: Fragment,
    previous: u64,
    serial: u64,
    /// A pid of any node, or the name of a node that has refused to spawn.
    sender: Fragment,
}

/// What a message makes of its receiver's token.
#[derive(Default)]
pub(super) enum Carried {
    #[default]
    NoToken,
    Token(Box<Token>),
    NoChange,
}

impl From<Option<Box<Token>>> for Carried {
    fn from(token: Option<Box<Token>>) -> Carried {
        token.map_or(Carried::NoToken, Carried::Token)
    }
}

#[derive(Default)]
pub(super) struct Sequence {
    token: Option<Box<Token>>,
    /// The highest serial that the process has seen, and that of the last token that it received.
    clock: u64,
    received: u64,
    /// What each message in the mailbox carries, as far as the last that is no ordinary one.
    queued: VecDeque<Carried>,
}

impl Sequence {
    pub(super) fn is_idle(&self) -> bool {
        self.token.is_none() && self.clock == 0 && self.queued.is_empty()
    }

    pub(super) fn queue(&mut self, position: usize, carried: Carried) {
        if !matches!(carried, Carried::NoToken) && self.queued.len() < position {
            self.queued.resize_with(position, Carried::default);
        }
        if !matches!(carried, Carried::NoToken) || position < self.queued.len() {
            self.queued.insert(position, carried);
        }
    }

    fn adopt(&mut self, token: Option<Box<Token>>) {
        if let Some(token) = &token {
            (self.received, self.clock) = (token.serial, self.clock.max(token.serial));
        }
        self.token = token;
    }
}

pub(crate) fn system_tracer() -> Option<Tracer> {
    lock(&SYSTEM_TRACER).filter(|tracer| tracer.is_alive())
}

pub(crate) fn set_system_tracer(tracer: Option<Tracer>) {
    *lock(&SYSTEM_TRACER) = tracer;
}

/// Takes the tokens from all processes and messages.
pub(crate) fn reset(p: &Process) {
    super::visit_all(|process| {
        if let Some(tracee) = tracee::of(process) {
            tracee.sequence.take();
            tracee::tidy(process);
        }
    });
    p.handle_signals();
}

fn token_of(p: &Process) -> Option<Box<Token>> {
    tracee::of(p)?.sequence.borrow().token.clone()
}

/// Counts an event of `p`, and gives its token as it is then.
fn advance(p: &Process) -> Option<Box<Token>> {
    let tracee = tracee::of(p)?;
    let Sequence { token, clock, received, .. } = &mut *tracee.sequence.borrow_mut();
    let token = token.as_mut()?;
    *clock += 1;
    (token.previous, token.serial, token.sender) = (*received, *clock, Fragment::new(p.pid()));
    Some(token.clone())
}

impl Token {
    /// The inverse of [`Token::term`].
    pub(super) fn parse(term: Term<'_>) -> Option<Box<Token>> {
        let [flags, label, serial, sender, previous] = term.as_array()?;
        // The bound leaves room for counting on.
        let count = |term: Term<'_>| term.as_int::<u64>().filter(|&count| count < 1 << 62);
        let (flags, serial, previous) = (flags.as_int()?, count(serial)?, count(previous)?);
        let (label, sender) = (Fragment::new(label), Fragment::new(sender));
        Some(Box::new(Token { flags, label, previous, serial, sender }))
    }

    /// As `seq_trace:get_token/0` gives it, and as other nodes get it.
    fn term<'a>(&self, heap: &'a Heap) -> Term<'a> {
        let [label, sender] = [&self.label, &self.sender].map(|part| heap.import(part.term()));
        let [flags, serial, previous] =
            [self.flags.into(), self.serial, self.previous].map(|number: u64| heap.int(number));
        heap.tuple(&[flags, label, serial, sender, previous])
    }

    fn serials<'a>(&self, heap: &'a Heap) -> Term<'a> {
        heap.tuple(&[heap.int(self.previous), heap.int(self.serial)])
    }

    /// `p` is the process that it happens to, if there is one.
    fn report(&self, p: Option<&Process>, flag: u32, to: Term<'_>, message: Term<'_>) {
        let Some(tracer) = system_tracer() else { return };
        if self.flags & flag == 0 || p.is_some_and(|p| !tracee::may_tell(p, tracer)) {
            return;
        }
        let (heap, flags) = (Heap::default(), self.flags >> TIMESTAMP_SHIFT & TIMESTAMPS);
        let kind = Atom::known(FLAGS[flag.trailing_zeros() as usize]).term();
        let event = heap.tuple(&[kind, self.serials(&heap), self.sender.term(), to, message]);
        if tracer.is_module() {
            tracer.call(self.label.term(), flags, &[atom!(seq_trace), event]);
            return;
        }
        let mut fields = vec![atom!(seq_trace), self.label.term(), event];
        fields.extend(super::timestamp(&heap, flags, clock::monotonic()));
        tracer.send(&heap, heap.tuple(&fields));
    }

    /// The token of the answer that `sender` gives to the message with this one.
    fn answered_by(&self, sender: Term<'_>) -> Box<Token> {
        let (previous, serial, sender) = (self.serial, self.serial + 1, Fragment::new(sender));
        Box::new(Token { previous, serial, sender, ..self.clone() })
    }
}

/// The token for a message that `p` is about to send.
pub(super) fn sending(p: &Process, to: Term<'_>, message: Term<'_>) -> Option<Box<Token>> {
    let token = advance(p)?;
    token.report(Some(p), SEND, to, message);
    Some(token)
}

/// Counts the exit signal that `p` is about to send through a link, and gives its token.
fn exit_token(p: &Process, to: Term<'_>, reason: Term<'_>) -> Option<Box<Token>> {
    sending(p, to, Heap::default().tuple(&[atom!("EXIT"), p.pid(), reason]))
}

/// Sends the exit signals of `p` to the processes of this node that it is linked to, with its
/// token. Tells whether it has one.
#[cold]
pub(crate) fn exit_locally(p: &Process, reason: Term<'_>) -> bool {
    if !has_token(p) {
        return false;
    }
    for other in p.links.borrow().linked() {
        let origin =
            Origin { sender: p.pid(), carried: exit_token(p, other.term(), reason).into() };
        origin.send(Signal::LinkExit(p.address(), Fragment::new(reason)), other.term());
    }
    true
}

/// The token for the exit signal of `p` to a process of another node, or nil.
#[cold]
pub(crate) fn exit_abroad<'a>(p: &'a Process, to: Term<'_>, reason: Term<'_>) -> Term<'a> {
    exit_token(p, to, reason).map_or(Term::NIL, |token| token.term(p))
}

/// Has `child` start with the token of `parent`, as if it had been sent `request` and had answered.
/// Gives the token of that answer, which counts as received unless it `is_a_message`.
pub(super) fn inherit(
    parent: &Process,
    child: &Process,
    request: Term<'_>,
    is_a_message: bool,
) -> Option<Box<Token>> {
    let token = sending(parent, child.pid(), request)?;
    token.report(Some(child), RECEIVE, child.pid(), request);
    tracee::ensure(child).sequence.borrow_mut().adopt(Some(token));
    let (heap, id) = (Heap::default(), request.as_tuple()?[1]);
    let reply = heap.tuple(&[atom!(spawn_reply), id, atom!(ok), child.pid()]);
    let answer = sending(child, parent.pid(), reply)?;
    if !is_a_message {
        answer.report(Some(parent), RECEIVE, parent.pid(), reply);
    }
    Some(answer)
}

/// A request to spawn on another node counts as two messages. This is the first, and the second is
/// the list of arguments.
fn request_message<'a>(heap: &'a Heap, request: Envelope<'a>) -> Term<'a> {
    let start = [atom!(spawn_request), request.id, request.from];
    heap.tuple(&[&start, request.to.as_tuple().unwrap_or_default()].concat())
}

/// The token for a `request` that `p` is about to send to `node`, or nil.
#[cold]
pub(crate) fn spawn_abroad<'a>(p: &'a Process, node: Atom, request: Envelope<'_>) -> Term<'a> {
    sending(p, node.term(), request_message(&Heap::default(), request));
    sending(p, node.term(), request.payload).map_or(Term::NIL, |token| token.term(p))
}

/// Passes the token of a `request` from another node to the `child`, if one has been spawned. Gives
/// the token for the `reply`, or nil.
#[cold]
pub(crate) fn serve_spawn<'a>(
    heap: &'a Heap,
    request: Envelope<'_>,
    child: Option<&Process>,
    reply: Envelope<'_>,
) -> Term<'a> {
    debug_assert_eq!(reply.op, Op::SpawnReply);
    let Some(second) = Token::parse(request.token) else { return Term::NIL };
    let first = Token { serial: second.serial.saturating_sub(1), ..Token::clone(&second) };
    let server = child.map_or(Term::this_node(), Process::pid);
    first.report(child, RECEIVE, server, request_message(heap, request));

    let outcome = if child.is_some() { atom!(ok) } else { atom!(error) };
    let message = heap.tuple(&[atom!(spawn_reply), reply.id, outcome, reply.from]);
    let answer = first.answered_by(server);
    answer.report(child, SEND, request.from, message);
    if let Some(child) = child {
        second.report(Some(child), RECEIVE, server, request.payload);
        tracee::ensure(child).sequence.borrow_mut().adopt(Some(second));
    }
    answer.term(heap)
}

pub(super) fn taking(p: &Process, is_received: bool) {
    let Some(tracee) = tracee::of(p) else { return };
    let position = p.mailbox.borrow().cursor();
    let carried = tracee.sequence.borrow_mut().queued.remove(position).unwrap_or_default();
    let mut mailbox = p.mailbox.borrow_mut();
    let Some(message) = mailbox.peek(p).filter(|_| is_received) else { return };
    let token = match carried {
        Carried::Token(token) => {
            token.report(Some(p), RECEIVE, p.pid(), message);
            Some(token)
        }
        Carried::NoChange => return,
        // A monitor brings no token, and takes none away.
        Carried::NoToken if message.as_array::<5>().is_some_and(|it| it[0] == atom!("DOWN")) => {
            return;
        }
        Carried::NoToken => None,
    };
    tracee.sequence.borrow_mut().adopt(token);
}

/// `seq_trace:print`, if the token has `label` or none is asked for. Tells whether it has.
pub(crate) fn print(p: &Process, label: Option<Term<'_>>, message: Term<'_>) -> bool {
    let has_label = |token: Box<Token>| label.is_none_or(|label| label == token.label.term());
    if !token_of(p).is_some_and(has_label) {
        return false;
    }
    if let Some(token) = advance(p) {
        token.report(Some(p), PRINT, Term::NIL, message);
    }
    true
}

/// The token as `seq_trace:get_token/0` gives it.
pub(crate) fn whole<'a>(p: &Process, heap: &'a Heap) -> Term<'a> {
    token_of(p).map_or(Term::NIL, |token| token.term(heap))
}

fn flag(name: &str) -> Option<u32> {
    FLAGS.iter().position(|&it| it == name).map(|bit| 1 << bit)
}

/// One part of the token. Without a token, the label and the serial are nil.
pub(crate) fn part<'a>(p: &Process, heap: &'a Heap, key: Term<'_>) -> Option<Term<'a>> {
    let token = token_of(p);
    Some(match key.atom_name()? {
        "label" => token.map_or(Term::NIL, |token| heap.import(token.label.term())),
        "serial" => token.map_or(Term::NIL, |token| token.serials(heap)),
        name => Term::bool(token.map_or(0, |token| token.flags) & flag(name)? != 0),
    })
}

pub(crate) fn has_token(p: &Process) -> bool {
    token_of(p).is_some()
}

/// Sets a part of the token, which it makes if there is none, and gives what that part was.
pub(crate) fn set<'a>(
    p: &Process,
    heap: &'a Heap,
    key: Term<'_>,
    value: Term<'_>,
) -> Option<Term<'a>> {
    let name = key.atom_name()?;
    if name == "sequential_trace_token" && value.is_nil() {
        let before = whole(p, heap);
        if let Some(tracee) = tracee::of(p) {
            tracee.sequence.borrow_mut().token = None;
        }
        tracee::tidy(p);
        return Some(before);
    }
    let mut token = token_of(p).unwrap_or_else(|| {
        let [label, sender] = [Term::small(0), p.pid()].map(Fragment::new);
        Box::new(Token { flags: 0, label, previous: 0, serial: 0, sender })
    });
    let before = match name {
        "label" => heap.import(std::mem::replace(&mut token.label, Fragment::new(value)).term()),
        "serial" => {
            let ([previous, serial], before) = (value.as_array()?, token.serials(heap));
            (token.previous, token.serial) = (previous.as_int()?, serial.as_int()?);
            let tracee = tracee::ensure(p);
            let mut sequence = tracee.sequence.borrow_mut();
            (sequence.received, sequence.clock) = (token.previous, token.serial);
            before
        }
        _ => {
            let (flag, before) = (flag(name)?, token.flags);
            token.flags = if value.as_bool()? { before | flag } else { before & !flag };
            Term::bool(before & flag != 0)
        }
    };
    tracee::ensure(p).sequence.borrow_mut().token = Some(token);
    Some(before)
}
