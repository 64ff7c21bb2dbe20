//! System monitors, sequential tracing, and the system flags that belong to tracing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::tracing::monitor::{Limits, Monitor};
use crate::vm::tracing::session::{self, Session};
use crate::vm::tracing::spec::CONTROL_WORD;
use crate::vm::tracing::{Tracer, sequence};

natives! {
    leaf "erts_internal":"system_monitor"/1 => |p, handle| Ok(describe(p, &*session(handle)?));
    leaf "erts_internal":"system_monitor"/3 => set_monitor;
    leaf "erlang":"seq_trace"/2 => set_token;
    leaf "erlang":"seq_trace_info"/1 => token_info;
    leaf "erlang":"seq_trace_print"/1 => |p, message| Ok(Term::bool(sequence::print(p, None, message)));
    leaf "erlang":"seq_trace_print"/2 => |p, label, message| Ok(Term::bool(sequence::print(p, Some(label), message)));
}

fn session(handle: Term<'_>) -> Result<Arc<Session>, Error<'static>> {
    if handle == atom!(legacy) { Ok(session::legacy()) } else { super::session(handle) }
}

fn describe<'a>(heap: &'a Heap, session: &Session) -> Term<'a> {
    match session.settings().monitor.filter(|monitor| monitor.receiver.is_alive()) {
        Some(Monitor { receiver, limits }) => heap.tuple(&[receiver.term(), options(heap, limits)]),
        None => atom!(undefined),
    }
}

pub(super) fn options(heap: &Heap, limits: Limits) -> Term<'_> {
    let amount = |key, limit: Option<u64>| limit.map(|limit| heap.tuple(&[key, heap.int(limit)]));
    let lengths = limits.long_message_queue.map(|it| heap.tuple(&it.map(|it| heap.int(it))));
    let options = [
        limits.busy_dist_port.then(|| atom!(busy_dist_port)),
        limits.busy_port.then(|| atom!(busy_port)),
        amount(atom!(large_heap), limits.large_heap),
        amount(atom!(long_schedule), limits.long_schedule),
        amount(atom!(long_gc), limits.long_gc),
        lengths.map(|lengths| heap.tuple(&[atom!(long_message_queue), lengths])),
    ];
    heap.list(options.into_iter().flatten())
}

/// The legacy session's options take the place of all that it had. Another's change only themselves.
fn set_monitor<'a>(p: &'a Process, handle: Term<'a>, who: Term<'a>, list: Term<'a>) -> Outcome<'a> {
    let session = session(handle)?;
    let before = describe(p, &session);
    let kept = session.tracer.and(session.settings().monitor);
    let mut limits = kept.map(|monitor| monitor.limits).unwrap_or_default();
    for option in list.to_vec()? {
        let [key, value] = option.as_array().unwrap_or([option, Term::bool(true)]);
        set_limit(&mut limits, key, value).or_badarg()?;
    }

    let mut monitor = None;
    if limits != Limits::default() && who != atom!(undefined) {
        let named = Tracer::new(who).filter(|it| who.as_pid().is_some() && it.is_alive());
        monitor = Some(Monitor { receiver: session.tracer.or(named).or_badarg()?, limits });
    }
    session.change(&mut |settings| settings.monitor = monitor);
    Ok(if session.tracer.is_some() { atom!(ok) } else { before })
}

fn set_limit(limits: &mut Limits, key: Term<'_>, value: Term<'_>) -> Option<()> {
    let is_off = value == Term::bool(false);
    let amount = || if is_off { Some(None) } else { value.as_int().map(|it: u64| Some(it.max(1))) };
    match key.atom_name()? {
        "long_gc" => limits.long_gc = amount()?,
        "long_schedule" => limits.long_schedule = amount()?,
        "large_heap" => limits.large_heap = amount()?,
        "busy_port" => limits.busy_port = value.as_bool()?,
        "busy_dist_port" => limits.busy_dist_port = value.as_bool()?,
        "long_message_queue" if is_off => limits.long_message_queue = None,
        "long_message_queue" => {
            let [short, long] = value.as_array()?.map(Term::as_int::<usize>);
            let (short, long) = short.zip(long).filter(|(short, long)| short < long)?;
            limits.long_message_queue = Some([short, long]);
        }
        _ => return None,
    }
    Some(())
}

fn set_token<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    sequence::set(p, p, key, value).or_badarg()
}

fn token_info<'a>(p: &'a Process, key: Term<'a>) -> Outcome<'a> {
    let value = sequence::part(p, p, key).or_badarg()?;
    let is_absent = value.is_nil() && !sequence::has_token(p);
    Ok(if is_absent { value } else { p.tuple(&[key, value]) })
}

pub(crate) fn sequential_tracer() -> Term<'static> {
    sequence::system_tracer().map_or(Term::bool(false), Tracer::term)
}

/// `erlang:system_flag/2`, for one of the flags of tracing.
pub(crate) fn set_flag<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    if key == atom!(trace_control_word) {
        return Ok(p.int(CONTROL_WORD.swap(value.as_int().or_badarg()?, Relaxed)));
    }
    if key == atom!(reset_seq_trace) {
        sequence::reset(p);
        return Ok(Term::bool(true));
    }
    let tracer = match value.as_array() {
        _ if value == Term::bool(false) => None,
        Some([module, state]) => Some(Tracer::of_module(module, state).or_badarg()?),
        None => Some(Tracer::new(value).or_badarg()?),
    };
    let before = sequential_tracer();
    sequence::set_system_tracer(tracer);
    Ok(before)
}
