//! Trace sessions, and the trace flags of processes and ports.

mod info;
mod patterns;
pub(crate) mod system;

use std::sync::Arc;

use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Address, Call, Process, Transfer, send_message};
use crate::vm::report;
use crate::vm::scheduler::{pool, table};
use crate::vm::tracing::flags::{self, Flags};
use crate::vm::tracing::session::{self, Session};
use crate::vm::tracing::{Tracer, tracee, visit_each};

natives! {
    leaf "erts_internal":"trace_session_create"/3 => create;
    leaf "erts_internal":"trace_session_destroy"/1 => destroy;
    transfer "erts_internal":"trace"/3 => |p, who, how, list| trace(p, session::legacy(), who, how, list);
    transfer "erts_internal":"trace"/4 => |p, handle, who, how, list| trace(p, session(handle)?, who, how, list);
    leaf "erlang":"trace_delivered"/1 => delivered;
}

type Transferred<'a> = Result<Transfer<'a>, Error<'a>>;

/// The reference in a strong handle. A session ends when no process has that any more.
struct Handle(Arc<Session>);

impl Drop for Handle {
    fn drop(&mut self) {
        // This runs in the middle of a collection.
        let session = self.0.clone();
        if session.is_alive() {
            pool::run(move || _ = session.destroy());
        }
    }
}

fn create<'a>(p: &'a Process, name: Term<'a>, tracer: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let tracer = match tracer.as_array() {
        Some([module, state]) => Tracer::of_module(module, state),
        None => Tracer::new(tracer),
    };
    let (name, tracer) = name.as_atom().zip(tracer).filter(|_| options.is_nil()).or_badarg()?;
    let session = session::create(name.term(), tracer);
    let weak = session.weak_handle(p);
    Ok(p.tuple(&[p.wrap(Handle(session), size_of::<Session>()), weak]))
}

/// The session of a handle, which is absent if it has ended, or nothing if that is no handle.
fn look_up(handle: Term<'_>) -> Option<Option<Arc<Session>>> {
    let [first, second] = handle.as_array()?;
    if let Some(Handle(session)) = first.as_resource() {
        return Some(session.is_alive().then(|| session.clone()));
    }
    Some(Session::of_weak_handle(first.as_atom()?.term(), second.as_int()?))
}

fn session(handle: Term<'_>) -> Result<Arc<Session>, Error<'static>> {
    look_up(handle).flatten().ok_or(Error::Cause(atom!(session)))
}

fn destroy<'a>(_: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    let session = look_up(handle).ok_or(Error::Cause(atom!(badopt)))?;
    Ok(Term::bool(session.is_some_and(|session| session.destroy())))
}

/// Whom an atom such as `existing_ports` stands for.
#[derive(Clone, Copy)]
struct Crowd {
    has_existing: bool,
    has_new: bool,
    has_processes: bool,
    has_ports: bool,
}

impl Crowd {
    fn named(name: &str) -> Option<Crowd> {
        let (age, kind) = match name {
            "all" => ("", ""),
            "existing" | "new" => (name, ""),
            "processes" | "ports" => ("", name),
            _ => name
                .split_once('_')
                .filter(|parts| matches!(parts, ("existing" | "new", "processes" | "ports")))?,
        };
        Some(Crowd {
            has_existing: age != "new",
            has_new: age != "existing",
            has_processes: kind != "ports",
            has_ports: kind != "processes",
        })
    }
}

fn trace<'a>(
    p: &'a Process,
    session: Arc<Session>,
    who: Term<'a>,
    how: Term<'a>,
    list: Term<'a>,
) -> Transferred<'a> {
    let call = Call(&Name { module: "erts_internal", name: "trace" }, &[who, how, list]);
    // OTP refuses this flag too where the system has no such clock.
    if list.items().any(|flag| flag == atom!(cpu_timestamp)) {
        return Err(Error::Badarg);
    }
    let parsed = flags::parse(list).filter(|(_, named)| named.and(session.tracer).is_none());
    let (flags, named) = parsed.ok_or(Error::Cause(atom!(badopt)))?;
    let tracer = session.tracer.or(named).or(Tracer::new(p.pid())).or_badarg()?;
    let (cleared, set) = if how.as_bool().or_badarg()? { (0, flags) } else { (flags, 0) };

    let Some(crowd) = who.atom_name().and_then(Crowd::named) else {
        let (number, asker) = (Address::number_of(who).or_badarg()?, p.pid());
        return p.visit(number, call, move |process, _| {
            let process = process.or_badarg()?;
            if tracee::change_flags(process, &session, tracer, cleared, set) {
                return Ok(Term::small(1));
            }
            let reporter = Process::new(asker, Term::NIL, &[]);
            report::error(&reporter, "can only have one tracer per process\n", &[]);
            Err(Error::Badarg)
        });
    };

    if crowd.has_new {
        session.change(&mut |settings| {
            if crowd.has_processes {
                change_default(&mut settings.new_processes, tracer, cleared, set);
            }
            if crowd.has_ports {
                change_default(&mut settings.new_ports, tracer, cleared, set);
            }
        });
    }
    if !crowd.has_existing {
        return Ok(Transfer::Return(Term::small(0)));
    }
    let visit = move |process: &Process| {
        let is_port = process.pid().as_port().is_some();
        let is_meant = if is_port { crowd.has_ports } else { crowd.has_processes };
        is_meant && tracee::change_flags(process, &session, tracer, cleared, set)
    };
    let (caller, transfer) = p.await_reply(call);
    let finish = move |count: usize| caller.reply(Ok(Fragment::new(Term::small(count as isize))));
    visit_each(table::numbers(), Box::new(visit), Box::new(finish));
    Ok(transfer)
}

/// Changes what new processes or ports start with.
fn change_default(
    default: &mut Option<(Tracer, Flags)>,
    tracer: Tracer,
    cleared: Flags,
    set: Flags,
) {
    let (old_tracer, old_flags) = default.filter(|it| it.0.is_alive()).unwrap_or((tracer, 0));
    let flags = old_flags & !cleared | set;
    *default = (flags != 0).then_some((if set == 0 { old_tracer } else { tracer }, flags));
}

/// Events are sent as they happen, so all that is left is what a tracee has yet to handle.
fn delivered<'a>(p: &'a Process, who: Term<'a>) -> Outcome<'a> {
    let numbers =
        if who == atom!(all) { table::numbers() } else { vec![who.as_pid().or_badarg()?] };
    let (asker, reference) = (p.pid(), p.make_reference());
    let who = who.as_immediate().or_badarg()?;
    let finish = move |_| {
        let heap = Heap::default();
        send_message(asker, heap.tuple(&[atom!(trace_delivered), who, heap.reference(reference)]));
    };
    visit_each(numbers, Box::new(|_| true), Box::new(finish));
    Ok(p.reference(reference))
}
