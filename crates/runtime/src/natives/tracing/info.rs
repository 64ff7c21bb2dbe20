//! `trace_info`: what a session has set, and which sessions have set anything.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Transferred, session, system};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::lock;
use crate::vm::native::{Error, Name, OrBadarg};
use crate::vm::process::{Address, Call, Process, Transfer};
use crate::vm::tracing::flags::{self, Flags};
use crate::vm::tracing::probe::{Measure, Pattern, Setting};
use crate::vm::tracing::session::{self as sessions, Filter, Session};
use crate::vm::tracing::{Tracer, patterns, properties, tracee};

natives! {
    transfer "erlang":"trace_info"/2 => |p, what, item| info(p, Some(sessions::legacy()), what, item);
    transfer "erts_internal":"trace_info"/3 => info_of_handle;
}

type Answer<'a> = Result<Term<'a>, Error<'static>>;

/// The items of a function, in the order of `all`.
const ITEMS: [&str; 7] =
    ["traced", "match_spec", "meta", "meta_match_spec", "call_memory", "call_time", "call_count"];

fn info_of_handle<'a>(
    p: &'a Process,
    handle: Term<'a>,
    what: Term<'a>,
    item: Term<'a>,
) -> Transferred<'a> {
    if (handle, item) == (atom!(any), atom!(session)) {
        return info(p, None, what, item);
    }
    info(p, Some(session(handle)?), what, item)
}

/// Without a session, it asks which sessions trace `what`.
fn info<'a>(
    p: &'a Process,
    session: Option<Arc<Session>>,
    what: Term<'a>,
    item: Term<'a>,
) -> Transferred<'a> {
    let call = Call(&Name { module: "erlang", name: "trace_info" }, &[what, item]);
    let item = item.as_atom().or_badarg()?.term();
    let Some(number) = Address::number_of(what) else {
        let answer = match session {
            Some(session) => of_other(p, &session, what, item)?,
            None => sessions_of(p, what)?,
        };
        return Ok(Transfer::Return(answer));
    };
    p.visit(number, call, move |process, heap| {
        let Some(process) = process else { return Ok(atom!(undefined)) };
        let Some(session) = session else {
            let subscriptions = tracee::subscriptions(process);
            let handles = subscriptions.iter().rev().map(|it| it.session.weak_handle(heap));
            return Ok(heap.tuple(&[item, heap.list(handles)]));
        };
        let subscription = tracee::confirmed_subscription(process, session.id);
        of_tracee(heap, subscription.map(|it| (it.tracer, it.flags)), item)
    })
}

fn of_tracee<'a>(heap: &'a Heap, traced: Option<(Tracer, Flags)>, item: Term<'a>) -> Answer<'a> {
    let traced = traced.filter(|(tracer, _)| tracer.is_alive());
    let value = match item.atom_name() {
        Some("flags") => flags::list(heap, traced.map_or(0, |it| it.1)),
        Some("tracer") => traced.map_or(Term::NIL, |it| it.0.term()),
        _ => return Err(Error::Badarg),
    };
    Ok(heap.tuple(&[item, value]))
}

fn of_other<'a>(heap: &'a Heap, session: &Session, what: Term<'a>, item: Term<'a>) -> Answer<'a> {
    let settings = session.settings();
    let setting = match what.atom_name() {
        Some("new" | "new_processes") => return of_tracee(heap, settings.new_processes, item),
        Some("new_ports") => return of_tracee(heap, settings.new_ports, item),
        Some(event @ ("send" | "receive")) => {
            let value = match if event == "send" { settings.send } else { settings.receive } {
                Filter::All => Term::bool(true),
                Filter::Nothing => Term::bool(false),
                Filter::Matching(program) => heap.import(program.source()),
            };
            return (item == atom!(match_spec)).then(|| heap.tuple(&[item, value])).or_badarg();
        }
        Some("system") if item == atom!(all) && session.tracer.is_some() => {
            let limits = settings.monitor.map(|monitor| monitor.limits).unwrap_or_default();
            return Ok(heap.tuple(&[what, system::options(heap, limits)]));
        }
        Some("on_load") => Some(settings.on_load),
        _ => function_setting(session, what)?,
    };

    let name =
        item.atom_name().filter(|name| *name == "all" || ITEMS.contains(name)).or_badarg()?;
    let is_on_load = what.as_atom().is_some();
    let value = match setting {
        None => atom!(undefined),
        Some(setting) if setting.is_empty() => Term::bool(false),
        Some(setting) if name == "all" => {
            let is_shown = |it: &&str| !is_on_load || !matches!(*it, "call_memory" | "call_time");
            let items = ITEMS.into_iter().filter(is_shown);
            let rows: Vec<_> =
                items.map(|it| (it, value(heap, &setting, it, is_on_load))).collect();
            properties(heap, &rows)
        }
        Some(setting) => value(heap, &setting, name, is_on_load),
    };
    Ok(heap.tuple(&[item, value]))
}

fn function_setting(session: &Session, what: Term<'_>) -> Result<Option<Setting>, Error<'static>> {
    let [module, name, arity] = what.as_array().ok_or(Error::Cause(atom!(badopt)))?;
    let (module, name) = module.as_atom().zip(name.as_atom()).or_badarg()?;
    let arity = u8::try_from(arity.as_small().or_badarg()?).ok();
    Ok(arity.and_then(|arity| patterns::setting(session, (module, name, arity))))
}

fn value<'a>(heap: &'a Heap, setting: &Setting, item: &str, is_on_load: bool) -> Term<'a> {
    let source = |it: &Pattern| it.0.as_ref().map_or(Term::NIL, |it| heap.import(it.source()));
    let scope = if setting.is_global { atom!(global) } else { atom!(local) };
    let value = match item {
        "traced" => setting.calls.as_ref().map(|_| scope),
        "match_spec" => setting.calls.as_ref().map(source),
        "meta" => setting.meta.as_ref().map(|it| it.0.term()),
        "meta_match_spec" => setting.meta.as_ref().map(|it| source(&it.1)),
        "call_count" => measured(heap, setting, Measure::Count, is_on_load),
        "call_time" => measured(heap, setting, Measure::Time, is_on_load),
        _ => measured(heap, setting, Measure::Memory, is_on_load),
    };
    value.unwrap_or(Term::bool(false))
}

fn measured<'a>(
    heap: &'a Heap,
    setting: &Setting,
    measure: Measure,
    is_on_load: bool,
) -> Option<Term<'a>> {
    const MILLION: u64 = 1_000_000;

    let counter = setting.counters[measure as usize].as_ref()?;
    if is_on_load {
        return Some(Term::bool(true));
    }
    if let Measure::Count = measure {
        return Some(heap.int(counter.calls.load(Relaxed)));
    }
    let tallies = lock(&counter.tallies);
    Some(heap.list(tallies.iter().map(|(&number, tally)| {
        let (pid, calls) = (Term::pid(number), heap.int(tally.calls));
        if let Measure::Memory = measure {
            return heap.tuple(&[pid, calls, heap.int(tally.amount)]);
        }
        let microseconds = tally.amount / 1000;
        heap.tuple(&[
            pid,
            calls,
            heap.int(microseconds / MILLION),
            heap.int(microseconds % MILLION),
        ])
    })))
}

fn sessions_of<'a>(heap: &'a Heap, what: Term<'a>) -> Answer<'a> {
    let mut handles = Vec::new();
    for session in sessions::all() {
        let settings = session.settings();
        let is_involved = match what.atom_name() {
            Some("any") => true,
            Some("new" | "new_processes") => settings.new_processes.is_some(),
            Some("new_ports") => settings.new_ports.is_some(),
            Some("send") => !matches!(settings.send, Filter::Nothing),
            Some("receive") => !matches!(settings.receive, Filter::Nothing),
            Some("on_load") => !settings.on_load.is_empty(),
            _ => match function_setting(&session, what)? {
                Some(setting) => !setting.is_empty(),
                None => return Ok(heap.tuple(&[atom!(session), atom!(undefined)])),
            },
        };
        if is_involved {
            handles.push(session.weak_handle(heap));
        }
    }
    Ok(heap.tuple(&[atom!(session), heap.list(handles)]))
}
