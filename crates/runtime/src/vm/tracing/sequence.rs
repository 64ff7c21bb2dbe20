//! Sequential tracing: a token goes with each message that its holder sends, and becomes the
//! receiver's when the message is received.
//!
//! A mailbox has no room for tokens, so a process that is sent one keeps a second queue beside it.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::{Tracer, events, tracee};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::sys::{clock, lock};
use crate::vm::process::Process;

/// The flags of a token, from its lowest bit. The last three are in the order of a process's.
const FLAGS: [&str; 6] =
    ["send", "receive", "print", "timestamp", "strict_monotonic_timestamp", "monotonic_timestamp"];
const SEND: u32 = 1;
const RECEIVE: u32 = 1 << 1;
const PRINT: u32 = 1 << 2;
const TIMESTAMP_SHIFT: u32 = 3;

static SYSTEM_TRACER: Mutex<Option<Tracer>> = Mutex::new(None);

#[derive(Clone)]
pub(super) struct Token {
    flags: u32,
    label: Fragment,
    previous: u64,
    serial: u64,
    sender: Term<'static>,
}

/// Where a message comes from.
pub(super) struct Origin {
    pub(super) sender: Term<'static>,
    pub(super) token: Option<Box<Token>>,
}

#[derive(Default)]
pub(super) struct Sequence {
    token: Option<Box<Token>>,
    /// The highest serial that the process has seen, and that of the last token that it received.
    clock: u64,
    received: u64,
    /// The token of each message in the mailbox, as far as the last that has one.
    queued: VecDeque<Option<Box<Token>>>,
}

impl Sequence {
    pub(super) fn is_idle(&self) -> bool {
        self.token.is_none() && self.clock == 0 && self.queued.is_empty()
    }

    pub(super) fn queue(&mut self, position: usize, token: Option<Box<Token>>) {
        if token.is_some() && self.queued.len() < position {
            self.queued.resize_with(position, || None);
        }
        if token.is_some() || position < self.queued.len() {
            self.queued.insert(position, token);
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
    (token.previous, token.serial, token.sender) = (*received, *clock, p.pid());
    Some(token.clone())
}

impl Token {
    fn serials<'a>(&self, heap: &'a Heap) -> Term<'a> {
        heap.tuple(&[heap.int(self.previous), heap.int(self.serial)])
    }

    fn report(&self, p: &Process, flag: u32, kind: Term<'_>, to: Term<'_>, message: Term<'_>) {
        let Some(tracer) = system_tracer() else { return };
        if self.flags & flag == 0 || !tracee::may_tell(p, tracer) {
            return;
        }
        let heap = Heap::default();
        let event = heap.tuple(&[kind, self.serials(&heap), self.sender, to, message]);
        let mut fields = vec![atom!(seq_trace), self.label.term(), event];
        fields.extend(super::timestamp(&heap, self.flags >> TIMESTAMP_SHIFT, clock::monotonic()));
        tracer.send(&heap, heap.tuple(&fields));
    }
}

/// The token for a message that `p` is about to send.
pub(super) fn sending(p: &Process, to: Term<'_>, message: Term<'_>) -> Option<Box<Token>> {
    let token = advance(p)?;
    token.report(p, SEND, atom!(send), to, message);
    Some(token)
}

pub(super) fn inherit(parent: &Process, child: &Process) {
    if let Some(token) = advance(parent) {
        tracee::ensure(child).sequence.borrow_mut().adopt(Some(token));
    }
}

pub(super) fn taking(p: &Process, is_received: bool) {
    let Some(tracee) = tracee::of(p) else { return };
    let position = p.mailbox.borrow().cursor();
    let token = tracee.sequence.borrow_mut().queued.remove(position).flatten();
    if !is_received {
        return;
    }
    let mut mailbox = p.mailbox.borrow_mut();
    let Some(message) = mailbox.peek(p) else { return };
    match &token {
        Some(token) => token.report(p, RECEIVE, atom!(receive), p.pid(), message),
        // What the runtime tells of an exit leaves the token as it is.
        None if events::signaller(message).is_some() => return,
        None => {}
    }
    tracee.sequence.borrow_mut().adopt(token);
}

/// `seq_trace:print`, if the token has `label` or none is asked for. Tells whether it has.
pub(crate) fn print(p: &Process, label: Option<Term<'_>>, message: Term<'_>) -> bool {
    let has_label = |token: Box<Token>| label.is_none_or(|label| label == token.label.term());
    if !token_of(p).is_some_and(has_label) {
        return false;
    }
    if let Some(token) = advance(p) {
        token.report(p, PRINT, atom!(print), Term::NIL, message);
    }
    true
}

/// The token as `seq_trace:get_token/0` gives it.
pub(crate) fn whole<'a>(p: &Process, heap: &'a Heap) -> Term<'a> {
    let Some(token) = token_of(p) else { return Term::NIL };
    let (flags, label) = (heap.int(token.flags), heap.import(token.label.term()));
    heap.tuple(&[flags, label, heap.int(token.serial), token.sender, heap.int(token.previous)])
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
        let label = Fragment::new(Term::small(0));
        Box::new(Token { flags: 0, label, previous: 0, serial: 0, sender: p.pid() })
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
