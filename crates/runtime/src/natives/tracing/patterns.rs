//! `trace_pattern`: on functions, on those that are yet to be loaded, and on messages.

use std::sync::Arc;

use super::{Transferred, session};
use crate::heap::Fragment;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::natives::system::observe::backtrace_of;
use crate::vm::native::{Error, Name};
use crate::vm::process::{Call, Process, Transfer};
use crate::vm::report;
use crate::vm::scheduler::table;
use crate::vm::tracing::patterns::{self, Action, Applied, Change, Selector};
use crate::vm::tracing::probe::{Measure, Pattern};
use crate::vm::tracing::session::{Filter, Session, legacy};
use crate::vm::tracing::spec::{Program, Subject};
use crate::vm::tracing::{Tracer, visit_each};

natives! {
    transfer "erts_internal":"trace_pattern"/3 => |p, what, spec, list| set(p, &legacy(), what, spec, list);
    transfer "erts_internal":"trace_pattern"/4 => |p, handle, what, spec, list| set(p, &session(handle)?, what, spec, list);
}

fn set<'a>(
    p: &'a Process,
    session: &Arc<Session>,
    what: Term<'a>,
    spec: Term<'a>,
    list: Term<'a>,
) -> Transferred<'a> {
    let subject = match what.atom_name() {
        Some("send") => Subject::Send,
        Some("receive") => Subject::Receive,
        _ => Subject::Call,
    };
    let action = action(spec, subject).ok_or(Error::Cause(atom!(match_spec)))?;
    let change = change(p, session, action, list).ok_or(Error::Cause(atom!(badopt)))?;
    let has_program = matches!(change.action, Action::Set(Pattern(Some(_))));
    if has_program && change.counters.contains(&true) {
        return Err(Error::Cause(atom!(call_count)));
    }

    if !matches!(subject, Subject::Call) {
        let filter = match change.action {
            _ if !list.is_nil() => return Err(Error::Cause(atom!(none))),
            Action::Set(Pattern(program)) => program.map_or(Filter::All, Filter::Matching),
            Action::Clear => Filter::Nothing,
            Action::Pause | Action::Restart => return Err(Error::Cause(atom!(none))),
        };
        session.change(&mut |settings| match subject {
            Subject::Send => settings.send = filter.clone(),
            _ => settings.receive = filter.clone(),
        });
        return Ok(Transfer::Return(Term::small(1)));
    }
    if what == atom!(on_load) {
        session.change(&mut |settings| change.apply(&mut settings.on_load));
        return Ok(Transfer::Return(Term::small(0)));
    }

    let selector = selector(what).ok_or(Error::Cause(atom!(none)))?;
    let Applied { matches, switched } = patterns::change(session, selector, &change);
    let matches = Term::small(matches as isize);
    if switched.is_empty() {
        return Ok(Transfer::Return(matches));
    }
    let call = Call(&Name { module: "erts_internal", name: "trace_pattern" }, &[what, spec, list]);
    let (caller, transfer) = p.await_reply(call);
    let modules = patterns::name_some(&switched);
    let finish = move |count| {
        if count != 0 {
            report::advise(&format!(
                "{count} of the processes are in the native code of {modules}. Their local calls \
                 there are traced only once they have entered it again, by a remote call"
            ));
        }
        caller.reply(Ok(Fragment::new(matches)));
    };
    let visit = move |process: &Process| is_in_native_code(process, &switched);
    visit_each(table::numbers(), Box::new(visit), Box::new(finish));
    Ok(transfer)
}

fn is_in_native_code(process: &Process, modules: &[Atom]) -> bool {
    let native = process.descriptors().filter(|descriptor| descriptor.behaviour().is_none());
    native.filter_map(|it| it.entry()?.place()).any(|place| modules.contains(&place.module))
}

fn action(spec: Term<'_>, subject: Subject) -> Option<Action> {
    Some(match spec.atom_name() {
        Some("false") => Action::Clear,
        Some("pause") => Action::Pause,
        Some("restart") => Action::Restart,
        name if name == Some("true") || spec.is_nil() => Action::Set(Pattern(None)),
        _ => Action::Set(Pattern(Some(Program::new(spec, subject, backtrace_of)?))),
    })
}

fn change(p: &Process, session: &Session, action: Action, list: Term<'_>) -> Option<Change> {
    let (mut is_global, mut is_local, mut meta, mut counters) = (false, false, None, [false; 3]);
    for option in list.to_vec().ok()? {
        if let Some(fields) = option.as_tuple() {
            meta = Some(match *fields {
                // Only the legacy session has more than one tracer.
                _ if session.tracer.is_some() || fields.first() != Some(&atom!(meta)) => {
                    return None;
                }
                [_, tracer] => Tracer::new(tracer)?,
                [_, module, state] => Tracer::of_module(module, state)?,
                _ => return None,
            });
            continue;
        }
        match option.atom_name()? {
            "global" => is_global = true,
            "local" => is_local = true,
            "meta" => meta = meta.or(session.tracer).or(Tracer::new(p.pid())),
            "call_count" => counters[Measure::Count as usize] = true,
            "call_time" => counters[Measure::Time as usize] = true,
            "call_memory" => counters[Measure::Memory as usize] = true,
            _ => return None,
        }
    }
    let has_other = is_local || meta.is_some() || counters.contains(&true);
    let change = Change { action, is_global: !has_other, is_local, meta, counters };
    (!(is_global && has_other)).then_some(change)
}

/// After a `'_'`, all the other parts must be `'_'` too.
fn selector(what: Term<'_>) -> Option<Selector> {
    let [module, name, arity] = what.as_array()?.map(|part| (part != atom!("_")).then_some(part));
    if (module.is_none() && name.is_some()) || (name.is_none() && arity.is_some()) {
        return None;
    }
    let atom = |part: Option<Term<'_>>| part.map_or(Some(None), |it| it.as_atom().map(Some));
    // No function has a negative arity, but to ask for one is no error.
    let arity = arity.map_or(Some(None), |it| it.as_small().map(|arity| Some(arity as usize)))?;
    Some(Selector { module: atom(module)?, name: atom(name)?, arity })
}
