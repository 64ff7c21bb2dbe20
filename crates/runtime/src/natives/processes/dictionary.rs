//! The process dictionary.

use crate::heap::term::Term;
use crate::natives::terms::lists::CELLS_PER_REDUCTION;
use crate::vm::native::Outcome;
use crate::vm::process::Process;

natives! {
    leaf "erlang":"get"/1 => |p, key| or_undefined(Process::dictionary_get(p, key));
    leaf "erlang":"put"/2 => |p, key, value| {
        // SAFETY: the arguments of a native that no guard can call are the process's own.
        or_undefined(unsafe { Process::dictionary_put(p, key, value) })
    };
    leaf "erlang":"erase"/1 => |p, key| or_undefined(Process::dictionary_erase(p, key));
    leaf "erlang":"get"/0 => pairs;
    leaf "erlang":"erase"/0 => |p| pairs(p).inspect(|_| p.dictionary_clear());
    leaf "erlang":"get_keys"/0 => |p| select(p, |(key, _)| Some(key));
    leaf "erlang":"get_keys"/1 => |p, wanted| select(p, |(key, value)| value.eq(&wanted).then_some(key));
}

#[inline]
fn or_undefined(value: Option<Term<'_>>) -> Outcome<'_> {
    Ok(value.unwrap_or_else(|| atom!(undefined)))
}

fn pairs(p: &Process) -> Outcome<'_> {
    select(p, |(key, value)| Some(p.tuple(&[key, value])))
}

fn select<'a>(
    p: &'a Process,
    item: impl FnMut((Term<'a>, Term<'a>)) -> Option<Term<'a>>,
) -> Outcome<'a> {
    let pairs = p.dictionary();
    p.spend(pairs.len() / CELLS_PER_REDUCTION);
    Ok(p.list(pairs.into_iter().filter_map(item)))
}
