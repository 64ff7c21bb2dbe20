//! Who hears of events: a process or a port, which gets messages, or a module of NIFs, which is
//! called as the behaviour `erl_tracer` says.

use std::sync::Mutex;

use super::flags::{self, Flags};
use crate::heap::atom::Atom;
use crate::heap::term::{Map, Term};
use crate::heap::{Heap, external, literal};
use crate::sys::lock;
use crate::vm::modules;
use crate::vm::process::{Address, send_message};
use crate::vm::scheduler::{self, table};

/// A pid or a port of this node, or the literal `{Module, State}`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tracer(Term<'static>);

/// What a tracer says to an event.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interest {
    Trace,
    Discard,
    /// It wants to hear no more of that tracee.
    Remove,
}

impl Tracer {
    /// A process or a port.
    pub(crate) fn new(term: Term<'_>) -> Option<Tracer> {
        Some(Tracer(Address::new(term)?.term()))
    }

    /// The tracer that a module and its state stand for. `erl_tracer` is the one that sends messages.
    pub(crate) fn of_module(module: Term<'_>, state: Term<'_>) -> Option<Tracer> {
        /// Like atoms they are kept for good, since frames and patterns hold them without a count.
        static KNOWN: Mutex<Vec<Tracer>> = Mutex::new(Vec::new());

        if module == atom!(erl_tracer) {
            return Tracer::new(state);
        }
        if !has_callbacks(module.as_atom()?) {
            return None;
        }
        let (heap, mut known) = (Heap::default(), lock(&KNOWN));
        let pair = heap.tuple(&[module, state]);
        if let Some(&tracer) = known.iter().find(|tracer| tracer.0 == pair) {
            return Some(tracer);
        }
        known.push(Tracer(literal::make(pair)));
        known.last().copied()
    }

    /// The inverse of [`Tracer::term`], or nothing for nil.
    pub(super) fn of_term(term: Term<'static>) -> Option<Tracer> {
        (!term.is_nil()).then_some(Tracer(term))
    }

    pub(crate) fn term(self) -> Term<'static> {
        self.0
    }

    fn module(self) -> Option<(Atom, Term<'static>)> {
        let [module, state] = self.0.as_array()?;
        Some((module.as_atom()?, state))
    }

    pub(super) fn is_module(self) -> bool {
        self.module().is_some()
    }

    pub(crate) fn is_alive(self) -> bool {
        match self.module() {
            Some((module, _)) => has_callbacks(module),
            None => Address::number_of(self.0).is_some_and(table::contains),
        }
    }

    /// Whether it is to go on tracing `tracee`, which a module decides.
    pub(crate) fn keeps(self, tracee: Term<'_>) -> bool {
        !self.is_module() || self.ask("enabled", atom!(trace_status), tracee) != Interest::Remove
    }

    /// Sends a message to a process, or to a port, which writes it in the external format.
    pub(super) fn send(self, heap: &Heap, message: Term<'_>) {
        if self.0.as_pid().is_some() {
            return send_message(self.0, message);
        }
        let mut bytes = vec![external::VERSION];
        if external::encode(message, external::Style::default(), &mut bytes).is_some() {
            let request = [atom!(erlcast_port), heap.binary(&bytes)];
            send_message(self.0, heap.tuple(&request));
        }
    }

    /// Tells a module of the event whose message would have `fields` after the `tracee`.
    pub(super) fn call(self, tracee: Term<'_>, flags: Flags, fields: &[Term<'_>]) -> Interest {
        let (&[tag, subject], rest) = fields.split_first_chunk().expect("an event has both");
        let (enabled, trace) = callbacks(tag, tracee);
        match self.ask(enabled, tag, tracee) {
            Interest::Trace => {}
            other => return other,
        }
        // A field that follows those of the event is what a match specification has added.
        let has_extra = !matches!(tag.atom_name(), Some("call" | "receive"));
        let keys = [atom!(extra), atom!(match_spec_result)].into_iter().skip((!has_extra).into());
        let mut options: Vec<_> = keys.zip(rest.iter().copied()).collect();
        options.extend(timestamp_kind(flags).map(|kind| (atom!(timestamp), kind)));
        if flags & flags::SCHEDULER_ID != 0 {
            let id = scheduler::current().map_or(0, |index| index + 1);
            options.push((atom!(scheduler_id), Term::small(id as isize)));
        }
        let heap = Heap::default();
        let options = Map::new(&heap, &mut options).term();
        self.run([trace, "trace"], tag, &[tracee, subject, options]);
        Interest::Trace
    }

    fn ask(self, callback: &str, tag: Term<'_>, tracee: Term<'_>) -> Interest {
        match self.run([callback, "enabled"], tag, &[tracee]).map(Atom::name) {
            Some("trace") => Interest::Trace,
            Some("discard") => Interest::Discard,
            _ => Interest::Remove,
        }
    }

    /// Calls the first of `names` that its module has, and gives the result if that is an atom.
    fn run(self, names: [&str; 2], tag: Term<'_>, rest: &[Term<'_>]) -> Option<Atom> {
        let (module, state) = self.module()?;
        let (library, arguments) = (modules::current_nifs(module)?, [&[tag, state], rest].concat());
        let name = names.into_iter().find(|name| library.has(name, arguments.len()))?;
        library.call_back(name, &arguments)
    }
}

fn has_callbacks(module: Atom) -> bool {
    modules::current_nifs(module).is_some_and(|it| it.has("enabled", 3) && it.has("trace", 5))
}

/// The two optional callbacks for an event.
fn callbacks(tag: Term<'_>, tracee: Term<'_>) -> (&'static str, &'static str) {
    match tag.atom_name().unwrap_or_default() {
        "seq_trace" => ("enabled", "trace"),
        "send" | "send_to_non_existing_process" => ("enabled_send", "trace_send"),
        "receive" => ("enabled_receive", "trace_receive"),
        "call" | "return_to" | "return_from" | "exception_from" => ("enabled_call", "trace_call"),
        name if name.starts_with("gc_") => {
            ("enabled_garbage_collection", "trace_garbage_collection")
        }
        "in" | "out" | "in_exiting" | "out_exiting" | "out_exited" => {
            ("enabled_running_procs", "trace_running_procs")
        }
        _ if tracee.as_port().is_some() => ("enabled_ports", "trace_ports"),
        _ => ("enabled_procs", "trace_procs"),
    }
}

fn timestamp_kind(flags: Flags) -> Option<Term<'static>> {
    if flags & flags::TIMESTAMP != 0 {
        Some(atom!(timestamp))
    } else if flags & flags::STRICT_TIMESTAMP != 0 {
        Some(atom!(strict_monotonic))
    } else {
        (flags & flags::MONOTONIC_TIMESTAMP != 0).then(|| atom!(monotonic))
    }
}
