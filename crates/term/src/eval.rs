//! The evaluator of constants: what the operators and the pure functions of `erlang` give.
//!
//! The preprocessor, the checks, lowering, the optimiser and the reference interpreter all compute
//! with this, and its tests compare it with OTP.
//!
//! ```
//! use erlcast_term::eval::{Failure, call};
//! use erlcast_term::{MAX_INTEGER_BITS, Term};
//!
//! let divide = |a, b| call("div", &[Term::Int(a), Term::Int(b)], MAX_INTEGER_BITS);
//! assert_eq!(divide(-7, 2), Ok(Term::Int(-3)));
//! assert_eq!(divide(1, 0), Err(Failure::Error(Term::atom("badarith"))));
//! ```

mod arithmetic;
mod segments;
#[cfg(test)]
mod tests;

use num_traits::{FromPrimitive, Signed, ToPrimitive};

pub use self::segments::{Segment, SegmentType};
use crate::{BigInt, Term};

/// Why a call has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It raises an error with this reason.
    Error(Term),
    /// The function is not known here, or its value is a larger integer than was allowed.
    Unknown,
}

impl Failure {
    fn error(reason: &str) -> Failure {
        Failure::Error(Term::atom(reason))
    }

    fn tagged(tag: &str, culprit: &Term) -> Failure {
        Failure::Error(Term::tuple([Term::atom(tag), culprit.clone()]))
    }
}

/// The value of `erlang:Function(Args...)`, where an operator goes by its name.
///
/// No operator with two operands makes an integer of more than `max_bits`, which bounds the time.
pub fn call(function: &str, args: &[Term], max_bits: u64) -> Result<Term, Failure> {
    if let Some(result) = arithmetic::apply(function, args, max_bits) {
        return result;
    }
    let value = match (function, args) {
        ("map_size", [map]) => Some(count(pairs(map)?.len())),
        ("is_map_key" | "map_get", [key, map]) => {
            pairs(map)?;
            let found = map.map_get(key);
            if function == "map_get" {
                return found.cloned().ok_or_else(|| Failure::tagged("badkey", key));
            }
            Some(Term::boolean(found.is_some()))
        }
        (_, [a]) => unary(function, a)?,
        (_, [a, b]) => binary(function, a, b)?,
        (_, [a, b, c]) => ternary(function, a, b, c)?,
        _ => return Err(Failure::Unknown),
    };
    value.ok_or_else(|| Failure::error("badarg"))
}

/// `Map#{Key => Value}`, or if `is_exact`, `Map#{Key := Value}`.
pub fn update_map(map: &Term, key: &Term, value: &Term, is_exact: bool) -> Result<Term, Failure> {
    let mut entries = pairs(map)?.to_vec();
    match entries.binary_search_by(|(other, _)| other.compare_exact(key)) {
        Ok(at) => entries[at].1 = value.clone(),
        Err(_) if is_exact => return Err(Failure::tagged("badkey", key)),
        Err(at) => entries.insert(at, (key.clone(), value.clone())),
    }
    Ok(Term::Map(entries.into()))
}

/// The value of a function that the evaluator knows, or none for `badarg`.
type Outcome = Result<Option<Term>, Failure>;

fn unary(function: &str, a: &Term) -> Outcome {
    if let Some(holds) = type_test(function, a) {
        return Ok(Some(Term::boolean(holds)));
    }
    let whole = |round: fn(f64) -> f64| match a {
        Term::Float(value) => BigInt::from_f64(round(value.0)).map(Term::integer),
        _ => a.to_bigint().map(Term::integer),
    };
    Ok(match (function, a) {
        ("abs", Term::Float(value)) => Term::float(value.0.abs()),
        ("abs", _) => a.to_bigint().map(|value| Term::integer(value.abs())),
        ("float", _) => a.to_float().and_then(Term::float),
        ("trunc", _) => whole(f64::trunc),
        ("round", _) => whole(f64::round),
        ("floor", _) => whole(f64::floor),
        ("ceil", _) => whole(f64::ceil),
        ("not", _) => a.as_bool().map(|value| Term::boolean(!value)),
        ("hd", Term::List(list)) => Some(list.items[0].clone()),
        ("tl", Term::List(list)) => {
            Some(Term::list_with_tail(list.items[1..].to_vec(), list.tail.clone()))
        }
        ("length", _) => a.as_list().map(|items| count(items.len())),
        ("tuple_size" | "size", Term::Tuple(items)) => Some(count(items.len())),
        ("size", Term::Bits(bits)) => Some(Term::Int(bits.len as i64 / 8)),
        ("byte_size", Term::Bits(bits)) => Some(count(bits.bytes.len())),
        ("bit_size", Term::Bits(bits)) => Some(Term::Int(bits.len as i64)),
        ("hd" | "tl" | "tuple_size" | "size" | "byte_size" | "bit_size", _) => None,
        ("tuple_to_list", _) => a.as_tuple().map(|items| Term::list(items.to_vec())),
        ("list_to_tuple", _) => a.as_list().map(|items| Term::tuple(items.to_vec())),
        _ => return Err(Failure::Unknown),
    })
}

fn type_test(function: &str, term: &Term) -> Option<bool> {
    Some(match function {
        "is_atom" => matches!(term, Term::Atom(_)),
        "is_binary" => term.as_binary().is_some(),
        "is_bitstring" => matches!(term, Term::Bits(_)),
        "is_boolean" => term.as_bool().is_some(),
        "is_float" => matches!(term, Term::Float(_)),
        "is_function" => matches!(term, Term::ExternalFun(_)),
        "is_integer" => is_integer(term),
        "is_list" => matches!(term, Term::Nil | Term::List(_)),
        "is_map" => matches!(term, Term::Map(_)),
        "is_number" => is_integer(term) || matches!(term, Term::Float(_)),
        "is_tuple" => matches!(term, Term::Tuple(_)),
        "is_pid" | "is_port" | "is_record" | "is_reference" => false,
        _ => return None,
    })
}

fn binary(function: &str, a: &Term, b: &Term) -> Outcome {
    let truth = |holds: bool| Some(Term::boolean(holds));
    let logic = |operator: fn(bool, bool) -> bool| truth(operator(a.as_bool()?, b.as_bool()?));
    Ok(match (function, b) {
        ("=:=", _) => truth(a == b),
        ("=/=", _) => truth(a != b),
        ("==", _) => truth(a.compare(b).is_eq()),
        ("/=", _) => truth(a.compare(b).is_ne()),
        ("<", _) => truth(a.compare(b).is_lt()),
        ("=<", _) => truth(a.compare(b).is_le()),
        (">", _) => truth(a.compare(b).is_gt()),
        (">=", _) => truth(a.compare(b).is_ge()),
        ("min", _) => Some(if b.compare(a).is_lt() { b } else { a }.clone()),
        ("max", _) => Some(if a.compare(b).is_lt() { b } else { a }.clone()),
        ("and", _) => logic(|a, b| a & b),
        ("or", _) => logic(|a, b| a | b),
        ("xor", _) => logic(|a, b| a ^ b),
        ("element", _) => position(a, b).map(|(at, items)| items[at].clone()),
        ("++", _) => a.as_list().map(|items| Term::list_with_tail(items.to_vec(), b.clone())),
        ("binary_part", Term::Tuple(part)) if part.len() == 2 => binary_part(a, &part[0], &part[1]),
        ("is_record", Term::Atom(_)) => truth(a.as_tuple().and_then(<[_]>::first) == Some(b)),
        ("is_function", _) if b.to_bigint().is_some_and(|arity| !arity.is_negative()) => {
            truth(matches!(a, Term::ExternalFun(name) if *b == Term::Int(name.arity.into())))
        }
        ("binary_part" | "is_record" | "is_function", _) => None,
        _ => return Err(Failure::Unknown),
    })
}

fn ternary(function: &str, a: &Term, b: &Term, c: &Term) -> Outcome {
    Ok(match (function, b, c) {
        ("setelement", ..) => position(a, b).map(|(at, items)| {
            let mut items = items.to_vec();
            items[at] = c.clone();
            Term::tuple(items)
        }),
        ("binary_part", ..) => binary_part(a, b, c),
        ("is_integer", low, high) if is_integer(low) && is_integer(high) => {
            Some(Term::boolean(is_integer(a) && low.compare(a).is_le() && a.compare(high).is_le()))
        }
        ("is_integer", ..) => None,
        // Any other size is an error or not, depending on the size of a word.
        ("is_record", Term::Atom(_), Term::Int(0..=0xff_ffff)) => {
            let is_record = |items: &[Term]| items.first() == Some(b) && *c == count(items.len());
            Some(Term::boolean(a.as_tuple().is_some_and(is_record)))
        }
        // No constant is a native record.
        ("is_record", Term::Atom(_), Term::Atom(_)) => Some(Term::boolean(false)),
        _ => return Err(Failure::Unknown),
    })
}

fn is_integer(term: &Term) -> bool {
    matches!(term, Term::Int(_) | Term::Big(_))
}

fn count(count: usize) -> Term {
    Term::Int(count as i64)
}

fn pairs(map: &Term) -> Result<&[(Term, Term)], Failure> {
    match map {
        Term::Map(pairs) => Ok(pairs),
        _ => Err(Failure::tagged("badmap", map)),
    }
}

/// The place from 0 that `index` names in `tuple`, with the elements.
fn position<'a>(index: &Term, tuple: &'a Term) -> Option<(usize, &'a [Term])> {
    let (at, items) = (index.as_int()?.to_usize()?.checked_sub(1)?, tuple.as_tuple()?);
    (at < items.len()).then_some((at, items))
}

/// A negative length counts back from the start.
fn binary_part(binary: &Term, start: &Term, length: &Term) -> Option<Term> {
    let start = start.as_int()?;
    let (a, b) = (start.to_usize()?, start.checked_add(length.as_int()?)?.to_usize()?);
    Some(Term::binary(binary.as_binary()?.get(a.min(b)..a.max(b))?))
}
