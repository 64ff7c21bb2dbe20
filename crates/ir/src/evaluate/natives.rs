//! The common natives that have no effect.

use erlcast_abi::natives::Native;
use erlcast_term::{Term, eval};

use super::numbers::{call_erlang, finite, to_float};
use super::{Evaluated, Fault, error};

pub(super) fn call(native: &Native, args: &[Term]) -> Evaluated {
    match (native.module, native.name, args) {
        ("erlang", name, _) | ("erlcast", name @ "length", _) => call_erlang(name, args),
        ("maps", "get", [_, _]) => call_erlang("map_get", args),
        ("maps", "is_key", _) => call_erlang("is_map_key", args),
        ("maps", "find", [key, map @ Term::Map(_)]) => Ok(match map.map_get(key) {
            Some(value) => Term::tuple([Term::atom("ok"), value.clone()]),
            None => Term::atom("error"),
        }),
        ("maps", "find", [key, other]) => call_erlang("is_map_key", &[key.clone(), other.clone()]),
        ("maps", "put", [key, value, map]) => Ok(eval::update_map(map, key, value, false)?),
        ("lists", "reverse", [list, tail]) => {
            let items = list.as_list().ok_or_else(|| error("badarg"))?;
            Ok(Term::list_with_tail(items.iter().rev().cloned(), tail.clone()))
        }
        ("lists", "member", [item, list]) => {
            Ok(Term::boolean(find(list, |it| it == item)?.is_some()))
        }
        (
            "lists",
            "keyfind" | "keymember" | "keysearch",
            [key, Term::Int(position @ 1..), list],
        ) => {
            let has_key = |item: &Term| {
                let element = item.as_tuple().and_then(|it| it.get(*position as usize - 1));
                element.is_some_and(|it| {
                    call_erlang("==", &[it.clone(), key.clone()]) == Ok(Term::boolean(true))
                })
            };
            Ok(match (native.name, find(list, has_key)?) {
                (_, None) => Term::boolean(false),
                ("keyfind", Some(tuple)) => tuple.clone(),
                ("keymember", Some(_)) => Term::boolean(true),
                (_, Some(tuple)) => Term::tuple([Term::atom("value"), tuple.clone()]),
            })
        }
        ("math", "sqrt", [number @ (Term::Int(_) | Term::Big(_) | Term::Float(_))]) => {
            finite(to_float(number)?.sqrt())
        }
        ("math", "sqrt", _) => Err(error("badarg")),
        _ => Err(Fault::Unknown),
    }
}

/// The first item that `is_wanted` holds for. An improper end matters only if the search gets there.
fn find(list: &Term, is_wanted: impl Fn(&Term) -> bool) -> Result<Option<&Term>, Fault> {
    let (items, tail) = match list {
        Term::List(list) => (&list.items[..], &list.tail),
        other => (&[][..], other),
    };
    match items.iter().find(|item| is_wanted(item)) {
        None if *tail != Term::Nil => Err(error("badarg")),
        found => Ok(found),
    }
}
