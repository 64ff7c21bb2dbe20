//! What match specifications can do while they trace, beyond what those of ETS can.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::flags::{self, Flags};
use super::session::Session;
use super::tracee::{self, Subscription};
use super::{Tracer, returns, sequence};
use crate::heap::Fragment;
use crate::heap::atom::Atom;
use crate::heap::term::{Fun, Term};
use crate::vm::ets::spec::{Dialect, Effects, Machine, Spec};
use crate::vm::process::{Process, Signal};
use crate::vm::registry;
use crate::vm::scheduler::table;

/// The trace control word.
pub(crate) static CONTROL_WORD: AtomicU32 = AtomicU32::new(0);

/// What a specification is matched against.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Call,
    Send,
    Receive,
}

/// Gives the text of `process_info(Pid, backtrace)`.
pub(crate) type Dump = fn(&Process) -> String;

/// A compiled specification that owns its source.
pub(crate) struct Program {
    /// It borrows from the source, and so is dropped first.
    spec: Spec<'static>,
    source: Fragment,
    dump: Dump,
}

/// What a specification that matched has asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Verdict<'a> {
    pub(crate) message: Option<Term<'a>>,
    pub(crate) wants_return: bool,
    pub(crate) wants_exception: bool,
}

impl<'a> Verdict<'a> {
    /// Unless the trace message is suppressed, what to add to it.
    pub(super) fn extra_field(self) -> Option<Option<Term<'a>>> {
        match self.message.map(|message| (message, message.as_bool())) {
            Some((_, Some(false))) => None,
            Some((message, None)) => Some(Some(message)),
            _ => Some(None),
        }
    }
}

/// A process with the identity of `p`, on which a specification can allocate and fail without
/// leaving a mark on `p`.
pub(super) fn scratch(p: &Process) -> Process {
    Process::new(p.pid(), Term::NIL, &[])
}

impl Program {
    pub(crate) fn new(source: Term<'_>, subject: Subject, dump: Dump) -> Option<Arc<Program>> {
        let source = Fragment::new(source);
        // SAFETY: a fragment's terms do not move with it, and it outlasts the specification.
        let lasting = unsafe { Term::from_word(source.term().word()) };
        let spec = Spec::new(lasting, Dialect::Trace).ok()?;
        let is_allowed = |name: &str| match subject {
            Subject::Call => true,
            Subject::Send => !name.starts_with("caller") && name != "current_stacktrace",
            // Whoever holds the receiver runs it, at no particular point of the receiver's code.
            Subject::Receive => {
                name.ends_with("_tcw")
                    || matches!(name, "message" | "display" | "return_trace" | "exception_trace")
            }
        };
        let is_valid = spec.effects().all(is_allowed);
        is_valid.then(|| Arc::new(Program { spec, source, dump }))
    }

    pub(crate) fn source(&self) -> Term<'_> {
        self.source.term()
    }

    pub(super) fn run<'a>(
        &'a self,
        scratch: &'a Process,
        tracee: &Process,
        listener: &Subscription,
        subject: Term<'a>,
    ) -> Option<Verdict<'a>> {
        let owner = Some((&listener.session, listener.tracer));
        let mut run = Run { tracee, owner, dump: self.dump, verdict: Verdict::default() };
        self.spec.run_with(scratch, &mut Machine::default(), subject, Some(&mut run))?;
        Some(run.verdict)
    }
}

/// Runs a specification for `erlang:match_spec_test/3`, where it belongs to no session.
pub(crate) fn test<'a>(
    p: &'a Process,
    spec: &Spec<'a>,
    subject: Term<'a>,
    dump: Dump,
) -> Option<Verdict<'a>> {
    let mut run = Run { tracee: p, owner: None, dump, verdict: Verdict::default() };
    spec.run_with(p, &mut Machine::default(), subject, Some(&mut run))?;
    Some(run.verdict)
}

struct Run<'t, 'a> {
    tracee: &'t Process,
    owner: Option<(&'t Arc<Session>, Tracer)>,
    dump: Dump,
    verdict: Verdict<'a>,
}

impl<'a> Effects<'a> for Run<'_, 'a> {
    fn perform(&mut self, p: &'a Process, name: &str, operands: &[Term<'a>]) -> Option<Term<'a>> {
        let tracee = self.tracee;
        match (name, operands) {
            ("message", &[message]) => self.verdict.message = Some(message),
            ("return_trace", _) => self.verdict.wants_return = true,
            ("exception_trace", _) => self.verdict.wants_exception = true,
            ("display", &[term]) => display(p, term),
            ("silent", &[how]) => {
                let set = if how == Term::bool(true) { flags::SILENT } else { 0 };
                self.change_flags(tracee.pid(), None, flags::SILENT, set)?;
            }
            ("enable_trace", &[ref who @ .., flag]) => {
                self.change_flags(*who.first().unwrap_or(&p.pid()), None, 0, flags::named(flag)?)?;
            }
            ("disable_trace", &[ref who @ .., flag]) => {
                self.change_flags(*who.first().unwrap_or(&p.pid()), None, flags::named(flag)?, 0)?;
            }
            ("trace", &[ref who @ .., disabled, enabled]) => {
                let ((cleared, _), (set, tracer)) =
                    (flags::parse(disabled)?, flags::parse(enabled)?);
                let who = *who.first().unwrap_or(&p.pid());
                return self.change_flags(who, tracer, cleared, set).map(Term::bool);
            }
            ("set_seq_token", &[key, value]) => _ = sequence::set(tracee, p, key, value)?,
            _ => return self.ask(p, name, operands),
        }
        Some(Term::bool(true))
    }
}

impl Run<'_, '_> {
    fn ask<'a>(&self, p: &'a Process, name: &str, operands: &[Term<'a>]) -> Option<Term<'a>> {
        let tracee = self.tracee;
        Some(match name {
            "is_seq_trace" => Term::bool(sequence::has_token(tracee)),
            "get_seq_token" => sequence::whole(tracee, p),
            "get_tcw" => p.int(CONTROL_WORD.load(Relaxed)),
            "set_tcw" => p.int(CONTROL_WORD.swap(operands.first()?.as_int()?, Relaxed)),
            "process_dump" => p.binary((self.dump)(tracee).as_bytes()),
            "current_stacktrace" if self.owner.is_none() => Term::NIL,
            "current_stacktrace" => {
                let depth = operands.first().map_or(Some(usize::MAX), |depth| depth.as_int())?;
                p.list(tracee.stacktrace_in(p).items().take(depth))
            }
            _ => {
                let Some(place) = self.owner.and_then(|_| returns::caller(tracee)) else {
                    return Some(atom!(undefined));
                };
                let mut fields = returns::function_of(place).to_vec();
                if name == "caller_line" {
                    let line = place.line.map(|(file, line)| [p.string(file), p.int(line)]);
                    fields.push(line.map_or(atom!(undefined), |line| p.tuple(&line)));
                }
                p.tuple(&fields)
            }
        })
    }

    /// Tells whether that changes anything. Another process is changed soon, and is taken to be.
    fn change_flags(
        &self,
        who: Term<'_>,
        new_tracer: Option<Tracer>,
        cleared: Flags,
        set: Flags,
    ) -> Option<bool> {
        let Some((session, own_tracer)) = self.owner else { return Some(true) };
        let who = who.as_atom().map_or(who.as_immediate(), registry::whereis)?;
        table::contains(who.as_pid()?).then_some(())?;

        let (session, is_tracee) = (session.clone(), who == self.tracee.pid());
        let change = move |process: &Process| {
            let before = tracee::subscription(process, session.id).map(|it| (it.tracer, it.flags));
            let (old_tracer, old_flags) = before.unwrap_or((own_tracer, 0));
            let tracer = session.tracer.or(new_tracer).unwrap_or(old_tracer);
            tracee::update(process, session.id, &mut |it| it.tracer = tracer);
            tracee::change_flags(process, &session, tracer, cleared, set);
            (tracer, old_flags & !cleared | set) != (old_tracer, old_flags)
        };
        if is_tracee {
            return Some(change(self.tracee));
        }
        let visit = move |process: Option<&Process>| _ = process.map(change);
        Signal::Visit(Box::new(visit)).send(who);
        Some(true)
    }
}

/// `erlang:display/1` is Erlang code, which a specification cannot wait for. A new process calls it.
fn display<'a>(p: &'a Process, term: Term<'a>) {
    let display = Fun::external(p, Atom::known("erlang"), Atom::known("display"), 1).term();
    table::insert(|number| Process::new(Term::pid(number), display, &[term]));
}
