//! The arithmetic and bitwise operators.

use num_traits::{Signed, ToPrimitive, Zero};

use super::Failure;
use crate::{BigInt, Term};

/// The result of `operator`, if it is one of these.
pub(super) fn apply(operator: &str, args: &[Term], max_bits: u64) -> Option<Result<Term, Failure>> {
    let value = match (operator, args) {
        ("+", [number @ Term::Float(_)]) => Some(number.clone()),
        ("+", [a]) => a.to_bigint().map(Term::integer),
        ("-", [Term::Float(a)]) => Term::float(-a.0),
        ("-", [a]) => a.to_bigint().map(|a| Term::integer(-a)),
        ("bnot", [a]) => a.to_bigint().map(|a| Term::integer(!a)),
        ("/", [a, b]) => on_floats(operator, a, b),
        ("+" | "-" | "*" | "div" | "rem" | "band" | "bor" | "bxor" | "bsl" | "bsr", [a, b]) => {
            let (Some(a), Some(b)) = (a.to_bigint(), b.to_bigint()) else {
                return Some(on_floats(operator, a, b).ok_or_else(badarith));
            };
            return Some(on_integers(operator, a, b, max_bits).map(Term::integer));
        }
        _ => return None,
    };
    Some(value.ok_or_else(badarith))
}

fn on_integers(operator: &str, a: BigInt, b: BigInt, max_bits: u64) -> Result<BigInt, Failure> {
    let result = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "div" | "rem" if b.is_zero() => return Err(badarith()),
        "div" => a / b,
        "rem" => a % b,
        "band" => a & b,
        "bor" => a | b,
        "bxor" => a ^ b,
        _ => {
            let distance = b.magnitude().to_u64().unwrap_or(u64::MAX);
            let is_left = (operator == "bsl") != b.is_negative();
            // A longer shift gives the same result, or one that is too large just the same.
            if is_left { a << distance.min(max_bits) } else { &a >> distance.min(a.bits()) }
        }
    };
    if result.bits() > max_bits {
        return Err(Failure::Unknown);
    }
    Ok(result)
}

fn on_floats(operator: &str, a: &Term, b: &Term) -> Option<Term> {
    let (a, b) = (a.to_float()?, b.to_float()?);
    Term::float(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => return None,
    })
}

fn badarith() -> Failure {
    Failure::error("badarith")
}
