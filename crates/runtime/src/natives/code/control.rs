//! Calls, funs and exceptions.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use crate::heap::term::{Fun, Term};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Process, Top, Transfer};

natives! {
    transfer "erlang":"apply"/2 => apply_fun;
    transfer "erlang":"apply"/3 => apply;
    leaf "erlang":"make_fun"/3 => make_fun;
    leaf "erlcast":"lookup"/3 => make_fun;
    leaf "erlcast":"refuse_call"/3 => refuse_call;
    leaf "erlang":"error"/1 => |p, reason| error(p, reason, &[]);
    leaf "erlang":"error"/2 => |p, reason, arguments| error(p, reason, &[arguments]);
    leaf "erlang":"error"/3 => |p, reason, arguments, options| error(p, reason, &[arguments, options]);
    leaf "erlang":"exit"/1 => |p, reason| Err(Process::fail(p, atom!(exit), reason, Top::Caller));
    leaf "erlang":"throw"/1 => |p, value| Err(Process::fail(p, atom!(throw), value, Top::Caller));
    leaf "erlang":"raise"/3 => raise;
    leaf "erlcast":"stacktrace"/1 => |p, trace| Ok(Process::stacktrace(p, trace));
    leaf "erlcast":"caught"/3 => caught;
}

type Arguments<'a> = SmallVec<[Term<'a>; 8]>;

/// The elements of a list of arguments.
pub(crate) fn arguments(list: Term<'_>) -> Result<Arguments<'_>, Error<'static>> {
    let (mut items, mut arguments) = (list.items(), Arguments::new());
    items.by_ref().for_each(|item| arguments.push(item));
    items.end()?;
    if arguments.len() > u8::MAX.into() { Err(Error::SystemLimit) } else { Ok(arguments) }
}

fn apply_fun<'a>(p: &'a Process, fun: Term<'a>, list: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    p.apply(list, |_| Ok(fun))
}

fn apply<'a>(
    p: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    list: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    p.apply(list, |arity| make_fun(p, module, name, Term::small(arity as isize)))
}

#[inline]
fn make_fun<'a>(p: &'a Process, module: Term<'a>, name: Term<'a>, arity: Term<'a>) -> Outcome<'a> {
    let (module, name) = (module.as_atom().or_badarg()?, name.as_atom().or_badarg()?);
    Ok(Fun::external(p, module, name, arity.as_int().or_badarg()?).term())
}

fn refuse_call<'a>(
    p: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    list: Term<'a>,
) -> Outcome<'a> {
    let (arguments, cause) = (p.list([module, name, list]), None);
    let name = &Name { module: "erlang", name: "apply" };
    Err(p.fail(atom!(error), atom!(badarg), Top::Native { name, arguments, cause }))
}

fn error<'a>(p: &'a Process, reason: Term<'a>, rest: &[Term<'a>]) -> Outcome<'a> {
    Err(p.fail(atom!(error), reason, Top::of_error(rest)))
}

/// With a wrong class or trace, `erlang:raise/3` returns `badarg` rather than raising it.
fn raise<'a>(p: &'a Process, class: Term<'a>, reason: Term<'a>, trace: Term<'a>) -> Outcome<'a> {
    let entries = trace.to_vec().ok().and_then(|entries| {
        entries.into_iter().map(|entry| with_location(p, entry)).collect::<Option<Vec<_>>>()
    });
    let (Some("error" | "exit" | "throw"), Some(entries)) = (class.atom_name(), entries) else {
        return Ok(atom!(badarg));
    };
    let depth = Process::trace_depth().load(Ordering::Relaxed);
    Err(p.fail(class, reason, Top::Whole(p.list(entries.into_iter().take(depth)))))
}

/// An entry of a trace, with an empty location if it has none.
fn with_location<'a>(p: &'a Process, entry: Term<'a>) -> Option<Term<'a>> {
    let is_fun = |term: Term<'_>| term.as_fun().is_some();
    let is_atom = |term: Term<'_>| term.as_atom().is_some();
    match *entry.as_tuple()? {
        [fun, arguments] if is_fun(fun) => Some(p.tuple(&[fun, arguments, Term::NIL])),
        [fun, _, location] if is_fun(fun) && location.is_list() => Some(entry),
        [m, f, arguments] if is_atom(m) && is_atom(f) => {
            Some(p.tuple(&[m, f, arguments, Term::NIL]))
        }
        [m, f, _, location] if is_atom(m) && is_atom(f) && location.is_list() => Some(entry),
        _ => None,
    }
}

fn caught<'a>(p: &'a Process, class: Term<'a>, reason: Term<'a>, trace: Term<'a>) -> Outcome<'a> {
    Ok(if class == atom!(throw) {
        reason
    } else if class == atom!(exit) {
        p.tuple(&[atom!("EXIT"), reason])
    } else {
        p.tuple(&[atom!("EXIT"), p.tuple(&[reason, p.stacktrace(trace)])])
    })
}
