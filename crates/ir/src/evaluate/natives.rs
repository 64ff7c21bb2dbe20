//! The common natives that have no effect.

use erlcast_abi::Word;
use erlcast_abi::natives::Native;
use erlcast_term::{BigInt, Term};
use num_traits::{FromPrimitive, Signed};

use super::numbers::{arith, finite, to_float};
use super::{Evaluated, Fault, error, has_type, tagged_error, update_map};
use crate::{Arith, TypeTest};

pub(super) fn call(native: &Native, args: &[Term], word: Word) -> Evaluated {
    let result = match (native.module, native.name, args) {
        ("erlang", "map_get", [key, map]) | ("maps", "get", [key, map]) => {
            pairs(map)?;
            return map.map_get(key).cloned().ok_or_else(|| tagged_error("badkey", key));
        }
        ("erlang", "is_map_key", [key, map]) | ("maps", "is_key", [key, map]) => {
            pairs(map)?;
            Some(Term::boolean(map.map_get(key).is_some()))
        }
        ("erlang", "map_size", [map]) => Some(count(pairs(map)?.len())),
        ("maps", "put", [key, value, map]) => {
            return update_map(map, &[false], &[key.clone(), value.clone()]);
        }
        ("erlang" | "erlcast", "length", [list]) => list.as_list().map(|it| count(it.len())),
        ("lists", "reverse", [list, tail]) => {
            list.as_list().map(|it| Term::list_with_tail(it.iter().rev().cloned(), tail.clone()))
        }
        ("math", "sqrt", [number]) if has_type(number, TypeTest::Number, word) => {
            return finite(to_float(number)?.sqrt());
        }
        ("math", "sqrt", _) => None,
        ("erlang", name, _) => {
            if let Some(op) =
                Arith::ALL.into_iter().find(|it| it.function() == (name, native.arity))
            {
                return arith(op, args);
            }
            match args {
                [a] => unary(name, a)?,
                [a, b] => binary(name, a, b)?,
                [a, b, c] => ternary(name, a, b, c)?,
                _ => return Err(Fault::Unknown),
            }
        }
        _ => return Err(Fault::Unknown),
    };
    result.ok_or_else(|| error("badarg"))
}

fn count(count: usize) -> Term {
    Term::Int(count as i64)
}

fn pairs(map: &Term) -> Result<&[(Term, Term)], Fault> {
    match map {
        Term::Map(pairs) => Ok(pairs),
        _ => Err(tagged_error("badmap", map)),
    }
}

/// The result of a function of `erlang`, or none for `badarg`.
type Outcome = Result<Option<Term>, Fault>;

fn unary(name: &str, a: &Term) -> Outcome {
    let whole = |round: fn(f64) -> f64| match a {
        Term::Float(value) => BigInt::from_f64(round(value.0)).map(Term::integer),
        _ => a.to_bigint().map(Term::integer),
    };
    Ok(match (name, a) {
        ("abs", Term::Float(value)) => Term::float(value.0.abs()),
        ("abs", _) => a.to_bigint().map(|it| Term::integer(it.abs())),
        ("float", _) => to_float(a).ok().and_then(Term::float),
        ("trunc", _) => whole(f64::trunc),
        ("round", _) => whole(f64::round),
        ("floor", _) => whole(f64::floor),
        ("ceil", _) => whole(f64::ceil),
        ("not", _) => a.as_bool().map(|it| Term::boolean(!it)),
        ("hd", Term::List(list)) => Some(list.items[0].clone()),
        ("tl", Term::List(list)) => {
            Some(Term::list_with_tail(list.items[1..].to_vec(), list.tail.clone()))
        }
        ("tuple_size" | "size", Term::Tuple(items)) => Some(count(items.len())),
        ("size", Term::Bits(bits)) => Some(count(bits.len as usize / 8)),
        ("byte_size", Term::Bits(bits)) => Some(count(bits.bytes.len())),
        ("bit_size", Term::Bits(bits)) => Some(count(bits.len as usize)),
        ("hd" | "tl" | "tuple_size" | "size" | "byte_size" | "bit_size", _) => None,
        ("tuple_to_list", _) => a.as_tuple().map(|it| Term::list(it.to_vec())),
        ("list_to_tuple", _) => a.as_list().map(|it| Term::tuple(it.to_vec())),
        _ => return Err(Fault::Unknown),
    })
}

fn binary(name: &str, a: &Term, b: &Term) -> Outcome {
    let truth = |holds: bool| Some(Term::boolean(holds));
    let logic = |op: fn(bool, bool) -> bool| truth(op(a.as_bool()?, b.as_bool()?));
    Ok(match name {
        "=:=" => truth(a == b),
        "=/=" => truth(a != b),
        "==" => truth(a.compare(b).is_eq()),
        "/=" => truth(a.compare(b).is_ne()),
        "<" => truth(a.compare(b).is_lt()),
        "=<" => truth(a.compare(b).is_le()),
        ">" => truth(a.compare(b).is_gt()),
        ">=" => truth(a.compare(b).is_ge()),
        "min" => Some(if b.compare(a).is_lt() { b } else { a }.clone()),
        "max" => Some(if a.compare(b).is_lt() { b } else { a }.clone()),
        "and" => logic(|a, b| a & b),
        "or" => logic(|a, b| a | b),
        "xor" => logic(|a, b| a ^ b),
        "element" => position(a, b).map(|(at, items)| items[at].clone()),
        "++" => a.as_list().map(|it| Term::list_with_tail(it.to_vec(), b.clone())),
        _ => return Err(Fault::Unknown),
    })
}

fn ternary(name: &str, a: &Term, b: &Term, c: &Term) -> Outcome {
    Ok(match name {
        "setelement" => position(a, b).map(|(at, items)| {
            let mut items = items.to_vec();
            items[at] = c.clone();
            Term::tuple(items)
        }),
        _ => return Err(Fault::Unknown),
    })
}

fn position<'a>(index: &Term, tuple: &'a Term) -> Option<(usize, &'a [Term])> {
    let (at, items) = (usize::try_from(index.as_int()?).ok()?.checked_sub(1)?, tuple.as_tuple()?);
    (at < items.len()).then_some((at, items))
}
