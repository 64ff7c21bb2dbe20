//! The hooks by which the runtime reports what a process does. They are called with the process
//! held, and on a path that matters only while tracing [is on](super::is_on).

use std::sync::atomic::Ordering::Relaxed;

use super::flags::{self, Flags};
use super::origin::Origin;
use super::sequence;
use super::session::{self, Filter};
use super::tracee::{self, Subscription, listeners, report};
use super::{TRACED_PORTS, Want, monitor, properties, returns, spec};
use crate::heap::atom::Atom;
use crate::heap::term::{Reference, Term};
use crate::heap::{Fragment, Heap};
use crate::sys::clock;
use crate::vm::dist::{Envelope, Op};
use crate::vm::process::{Address, Process, Registers, Signal, Stop};
use crate::vm::registry;
use crate::vm::scheduler::table;

/// `p` is about to send a message. Tells whether this has sent it, as it does if the receiver needs
/// to know where the message comes from.
#[cold]
pub(crate) fn sending(p: &Process, to: Term<'_>, message: Term<'_>, is_priority: bool) -> bool {
    // How a port is asked to do something, and how it answers, is the runtime's own affair.
    if p.pid().as_port().is_some() && to.is_reference() || port_request(message).is_some() {
        return false;
    }
    let is_valid = to.as_array().map_or_else(
        || to.as_atom().is_some() || is_linkable(to) || to.is_reference(),
        |parts: [Term<'_>; 2]| parts.iter().all(|part| part.as_atom().is_some()),
    );
    if !is_valid {
        return false;
    }
    let name = match to.as_array() {
        Some([name, node]) if node == Term::this_node() => name,
        _ => to,
    };
    let receiver = name.as_atom().and_then(|name| registry::find(p, name)).unwrap_or(to);
    report_send(p, to, message);

    let token = sequence::sending(p, receiver, message);
    let number = receiver.as_reference().map(|alias| alias.owner).or(receiver.as_pid());
    let Some(number) = number.filter(|_| token.is_some() || Want::Senders.is_felt()) else {
        return false;
    };
    Origin { sender: p.pid(), carried: token.into() }.send_message(receiver, message, is_priority);
    if number == p.number() {
        p.handle_signals();
    }
    true
}

fn report_send(p: &Process, to: Term<'_>, message: Term<'_>) {
    for listener in listeners(p, flags::SEND) {
        let is_gone = Address::number_of(to).is_some_and(|number| !table::contains(number));
        let tag = if is_gone { atom!(send_to_non_existing_process) } else { atom!(send) };
        let filter = listener.session.settings().send;
        report_if_wanted(p, &listener, &filter, &[to, message], &[tag, message, to]);
    }
}

fn report_if_wanted(
    p: &Process,
    listener: &Subscription,
    filter: &Filter,
    subject: &[Term<'_>],
    fields: &[Term<'_>],
) {
    let program = match filter {
        Filter::All => return listener.tell(p, fields),
        Filter::Nothing => return,
        Filter::Matching(program) => program,
    };
    let scratch = spec::scratch(p);
    let verdict = program.run(&scratch, p, listener, scratch.list(subject.iter().copied()));
    if let Some(extra) = verdict.and_then(|verdict| verdict.extra_field()) {
        listener.tell(p, &[fields, extra.as_slice()].concat());
    }
}

/// What follows the tag in a message to the process of a port, if it is one of the runtime's.
fn port_request<'a>(message: Term<'a>) -> Option<&'a [Term<'a>]> {
    let (&tag, rest) = message.as_tuple()?.split_first()?;
    (tag == atom!(erlcast_port)).then_some(rest)
}

/// A driver, whose process is not held, is about to send a message.
#[cold]
pub(crate) fn port_sending(port: Term<'static>, to: Term<'static>, message: Term<'_>) {
    if TRACED_PORTS.load(Relaxed) == 0 {
        return;
    }
    let message = Fragment::new(message);
    let report = move |process: Option<&Process>| {
        if let Some(process) = process {
            report_send(process, to, message.term());
        }
    };
    Signal::Visit(Box::new(report)).send(port);
}

/// A message is about to be put at `position` in the mailbox.
#[cold]
pub(crate) fn arriving(p: &Process, message: Term<'_>, position: usize) {
    let length = p.mailbox.borrow().len() + 1;
    monitor::notice_mailbox(p, length);
    let Some(tracee) = tracee::of(p) else { return };
    let origin = tracee.origin.take();
    let sender = origin.as_ref().map(|origin| origin.sender).or_else(|| signaller(message));
    tracee.sequence.borrow_mut().queue(position, origin.map(|it| it.carried).unwrap_or_default());

    let heap = Heap::default();
    let shown = match port_request(message) {
        None => message,
        Some(&[tag, request]) if request != atom!(facts) => {
            let asker = tag.as_reference().map_or(atom!(undefined), |tag| Term::pid(tag.owner));
            heap.tuple(&[asker, request])
        }
        Some(_) => return,
    };
    let (node, sender) = match sender {
        Some(source) if source.as_atom().is_some() => (source, atom!(undefined)),
        Some(sender) => {
            (sender.as_foreign().map_or(Term::this_node(), |it| it.node.term()), sender)
        }
        None => (Term::this_node(), atom!(undefined)),
    };
    report_receipt(p, [node, sender, shown]);
}

/// Whose exit `message` tells of, if it is an `'EXIT'` or a `'DOWN'`.
fn signaller(message: Term<'_>) -> Option<Term<'_>> {
    match *message.as_tuple()? {
        [tag, from, _] if tag == atom!("EXIT") => Some(from),
        [tag, _, _, from, _] if tag == atom!("DOWN") => Some(from),
        _ => None,
    }
}

fn report_receipt(p: &Process, subject @ [_, _, message]: [Term<'_>; 3]) {
    for listener in listeners(p, flags::RECEIVE) {
        let filter = listener.session.settings().receive;
        report_if_wanted(p, &listener, &filter, &subject, &[atom!(receive), message]);
    }
}

/// A `receive` has timed out.
#[cold]
pub(crate) fn timed_out(p: &Process) {
    if p.pid().as_pid().is_some() {
        report_receipt(p, [atom!(clock_service), atom!(undefined), atom!(timeout)]);
    }
}

/// The message at the cursor is about to be removed: by a `receive`, or else by a flush.
#[cold]
pub(crate) fn taking(p: &Process, is_received: bool) {
    let length = p.mailbox.borrow().len();
    monitor::notice_mailbox(p, length.saturating_sub(1));
    sequence::taking(p, is_received);
}

/// The flag under which the life of `p` is reported.
fn life_flag(p: &Process) -> Flags {
    if p.pid().as_port().is_some() { flags::PORTS } else { flags::PROCS }
}

/// `p` has done something, or had it done to it, that `tag` and one term describe.
#[cold]
pub(crate) fn happened(p: &Process, tag: &'static str, term: Term<'_>) {
    report(p, life_flag(p), &[Atom::known(tag).term(), term]);
}

/// `p` is about to link to `other`, which may inherit its flags.
#[cold]
pub(crate) fn linking(p: &Process, other: Term<'_>) {
    if is_linkable(other) {
        happened(p, "link", other);
    }
    if other.as_pid().is_none() || other == p.pid() {
        return;
    }
    let legacy = bequeath(p, flags::ON_LINK | flags::ON_FIRST_LINK);
    if legacy.is_empty() {
        return;
    }
    let visit = move |heir: Option<&Process>| heir.into_iter().for_each(|it| inherit(it, &legacy));
    Signal::Visit(Box::new(visit)).send(other);
}

#[cold]
pub(crate) fn unlinking(p: &Process, other: Term<'_>) {
    if is_linkable(other) {
        happened(p, "unlink", other);
    }
}

fn is_linkable(term: Term<'_>) -> bool {
    term.is_pid() || term.as_port().is_some()
}

/// The subscriptions that have any of the flags `occasions`, as an heir gets them. A flag for the
/// first occasion is used up, and takes the one for all occasions with it.
fn bequeath(p: &Process, occasions: Flags) -> Vec<Subscription> {
    let mut legacy = tracee::subscriptions(p);
    legacy.retain(|it| it.flags & occasions != 0);
    for it in &mut legacy {
        let firsts = it.flags & occasions & (flags::ON_FIRST_SPAWN | flags::ON_FIRST_LINK);
        let used_up = firsts | firsts >> 1;
        it.flags &= !used_up;
        tracee::change_flags(p, &it.session, it.tracer, used_up, 0);
    }
    legacy
}

fn inherit(heir: &Process, legacy: &[Subscription]) {
    for it in legacy {
        tracee::change_flags(heir, &it.session, it.tracer, 0, it.flags);
    }
}

/// `p` is about to handle a signal.
#[cold]
pub(crate) fn handling(p: &Process, signal: &Signal) {
    let is_linked = |other: &Address| p.links.borrow().linked().any(|it| it == *other);
    if listeners(p, life_flag(p)).is_empty() {
        return;
    }
    let (tag, other) = match signal {
        // A port links to its owner on the owner's behalf.
        Signal::Link(from) if from.term().as_port().is_some() => ("link", from.term()),
        Signal::Link(from) if !is_linked(from) => ("getting_linked", from.term()),
        Signal::Unlink(from, _) if is_linked(from) => ("getting_unlinked", from.term()),
        Signal::LinkExit(from, reason) if is_linked(from) && survives(p, reason.term()) => {
            ("getting_unlinked", from.term())
        }
        _ => return,
    };
    happened(p, tag, other);
}

/// A process that an exit signal ends is not told that the link has gone.
fn survives(p: &Process, reason: Term<'_>) -> bool {
    p.life.traps_exits.get() || reason == atom!(normal)
}

/// Has `p` `handle` a signal from `node` that is no message.
#[cold]
pub(crate) fn handle_remote(p: &Process, node: Atom, signal: Envelope<'_>, handle: &dyn Fn()) {
    let is_linked = || p.remote_links(&Heap::default()).contains(&signal.from);
    let tag = match signal.op {
        _ if listeners(p, life_flag(p)).is_empty() => None,
        Op::Link if !is_linked() => Some("getting_linked"),
        Op::Unlink if is_linked() => Some("getting_unlinked"),
        Op::LinkExit if is_linked() && survives(p, signal.payload) => Some("getting_unlinked"),
        _ => None,
    };
    if let Some(tag) = tag {
        happened(p, tag, signal.from);
    }
    if signal.token.is_nil() {
        return handle();
    }
    Origin::abroad(node, signal.token).during(p, handle);
}

/// Gives a new process or port the flags that the sessions have for such.
fn welcome(newcomer: &Process) {
    if !Want::Newcomers.is_felt() {
        return;
    }
    let is_port = newcomer.pid().as_port().is_some();
    for session in session::all() {
        let settings = session.settings();
        let wanted = if is_port { settings.new_ports } else { settings.new_processes };
        if let Some((tracer, flags)) = wanted {
            tracee::change_flags(newcomer, &session, tracer, 0, flags);
        }
    }
}

/// `child`, which has yet to run, will call `fun` on `arguments`. Its parent is held too, unless
/// that is on another node.
#[cold]
pub(crate) fn spawned(
    parent: Option<&Process>,
    child: &Process,
    [fun, arguments]: [Term<'_>; 2],
    is_linked: bool,
) {
    let heap = Heap::default();
    let call = heap.tuple(&match child.life.initial_call() {
        Some((module, name, _)) => [module, name, arguments],
        None => [atom!(erlang), atom!(apply), heap.list([fun, Term::NIL])],
    });
    if let Some(parent) = parent {
        let on_link = if is_linked { flags::ON_LINK | flags::ON_FIRST_LINK } else { 0 };
        inherit(child, &bequeath(parent, flags::ON_SPAWN | flags::ON_FIRST_SPAWN | on_link));
        report(parent, flags::PROCS, &[atom!(spawn), child.pid(), call]);
        if is_linked {
            happened(parent, "link", child.pid());
        }
    }
    welcome(child);
    report(child, flags::PROCS, &[atom!(spawned), child.parent(&heap), call]);
    if is_linked && parent.is_some() {
        happened(child, "getting_linked", child.parent(&heap));
    }
}

/// Passes the token of `parent` to the `child` that it has spawned with these `options`. If it has
/// made a request with that `id`, `announce` gives it the reply.
#[cold]
pub(crate) fn pass_token(
    [parent, child]: [&Process; 2],
    id: Option<Reference>,
    [fun, arguments, options]: [Term<'_>; 3],
    announce: Option<&dyn Fn(Term<'static>)>,
) {
    let reply = || announce.into_iter().for_each(|announce| announce(child.pid()));
    if !sequence::has_token(parent) {
        return reply();
    }
    let heap = Heap::default();
    let (function, arguments) = match child.life.initial_call() {
        Some((module, name, arity)) => ([module, name, heap.int(arity)], arguments),
        None => ([atom!(erlang), atom!(apply), Term::small(2)], heap.list([fun, Term::NIL])),
    };
    let request = heap.tuple(&[
        atom!(spawn_request),
        heap.reference(id.unwrap_or_else(|| parent.make_reference())),
        parent.pid(),
        parent.group_leader(&heap),
        heap.tuple(&function),
        options,
        atom!(spawn_reply),
        arguments,
    ]);
    let carried = sequence::inherit(parent, child, request, announce.is_some()).into();
    Origin { sender: child.pid(), carried }.during(parent, reply);
}

/// `owner` has opened the port whose process this is.
#[cold]
pub(crate) fn opened(port: &Process, owner: Term<'_>, name: &[u8]) {
    welcome(port);
    for listener in listeners(port, flags::PORTS) {
        let name = str::from_utf8(name).ok().and_then(Atom::new);
        listener.tell(port, &[atom!(open), owner, name.map_or(atom!(undefined), Atom::term)]);
        listener.tell(port, &[atom!(getting_linked), owner]);
    }
}

/// `p` exits, and no other process knows yet.
#[cold]
pub(crate) fn exiting(p: &Process) {
    let Some(tracee) = tracee::of(p) else { return };
    let (is_port, nowhere) = (p.pid().as_port().is_some(), Term::small(0));
    if !is_port && !tracee.has_ended_in_turn.get() {
        report(p, flags::EXITING, &[atom!(in_exiting), nowhere]);
    }
    happened(p, if is_port { "closed" } else { "exit" }, p.exit_reason().term());
    if !p.life.name.get().is_nil() {
        happened(p, "unregister", p.life.name.get());
    }
    if !is_port {
        report(p, flags::EXITING, &[atom!(out_exited), nowhere]);
    }
}

/// Does [`Process::run`].
#[cold]
pub(crate) fn run(p: &mut Process, registers: &mut Registers) -> (Stop, usize) {
    if p.pid().as_port().is_some() {
        return p.run(registers);
    }
    let watch = monitor::Stopwatch::for_turn(p);
    report_turn(p, atom!(in));
    returns::resume_accounts(p);

    let (stop, spent) = p.run(registers);

    returns::settle_accounts(p);
    if matches!(stop, Stop::Yield | Stop::Wait) && !p.life.is_exiting() {
        report_turn(p, atom!(out));
    } else if let Some(tracee) = tracee::of(p) {
        tracee.has_ended_in_turn.set(true);
    }
    if let Some(watch) = watch {
        watch.end_turn(p);
    }
    (stop, spent)
}

fn report_turn(p: &Process, tag: Term<'_>) {
    for listener in listeners(p, flags::RUNNING | flags::RUNNING_PROCS) {
        listener.tell(p, &[tag, current_function(p).term()]);
    }
}

/// The `{Module, Function, Arity}` that a process between two turns is in.
pub(super) fn current_function(p: &Process) -> Fragment {
    let scratch = Heap::default();
    if let Some(entry) = p.stacktrace_in(&scratch).items().next().and_then(Term::as_tuple) {
        return Fragment::new(scratch.tuple(&entry[..3]));
    }
    let (module, name, arity) = p.life.initial_call().unwrap_or((atom!(erlang), atom!(apply), 2));
    Fragment::new(scratch.tuple(&[module, name, scratch.int(arity)]))
}

/// The sizes of a process's memory, in words.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub(super) young_block: usize,
    pub(super) old_block: usize,
    young: usize,
    old: usize,
    stack: usize,
    binaries: usize,
}

impl Sizes {
    fn of(p: &Process) -> Sizes {
        let ((young_block, old_block), young) = (p.heap.capacity(), p.heap.young_words());
        let (old, stack) = (p.heap.used_words() - young, p.stack_words().0);
        Sizes { young_block, old_block, young, old, stack, binaries: p.heap.shared_words() }
    }

    /// As a list of properties, after the `first` ones. The keys that are 0 have no counterpart here.
    pub(super) fn list<'a>(self, heap: &'a Heap, first: &[(&'static str, Term<'a>)]) -> Term<'a> {
        let sizes = [
            ("old_heap_block_size", self.old_block),
            ("heap_block_size", self.young_block),
            ("mbuf_size", 0),
            ("recent_size", 0),
            ("stack_size", self.stack),
            ("old_heap_size", self.old),
            ("heap_size", self.young),
            ("bin_vheap_size", self.binaries),
            ("bin_vheap_block_size", 0),
            ("bin_old_vheap_size", 0),
            ("bin_old_vheap_block_size", 0),
        ];
        let mut rows = first.to_vec();
        rows.extend(sizes.iter().map(|&(key, words)| (key, heap.int(words))));
        properties(heap, &rows)
    }
}

/// Does a collection by `collect`, which tells whether it was a major one.
#[cold]
pub(crate) fn collect(p: &mut Process, collect: fn(&mut Process) -> bool) -> bool {
    let (before, start) = (Sizes::of(p), clock::monotonic());
    let was_major = collect(p);
    let (after, end) = (Sizes::of(p), clock::monotonic());
    let freed = (before.young + before.old) as isize - (after.young + after.old) as isize;
    returns::notice_collection(p, freed);

    // Only the collector knows which kind it will do, so the start is told afterwards.
    for Subscription { tracer, flags, .. } in listeners(p, flags::COLLECTIONS) {
        let heap = Heap::default();
        let tags = if was_major {
            [atom!(gc_major_start), atom!(gc_major_end)]
        } else {
            [atom!(gc_minor_start), atom!(gc_minor_end)]
        };
        let at_start = before.list(&heap, &[("wordsize", Term::small(0))]);
        let at_end = after.list(&heap, &[("wordsize", heap.int(freed.max(0)))]);
        tracee::tell(p, tracer, flags, &[tags[0], at_start], start);
        tracee::tell(p, tracer, flags, &[tags[1], at_end], end);
    }
    monitor::notice_collection(p, after, end - start);
    was_major
}
