//! Operators on constants. Whatever would raise, or be very large, is left for run time.

use erlcast_syntax::ast::{BinaryOp, UnaryOp};
use erlcast_term::{BigInt, Term};
use num_traits::{ToPrimitive, Zero};

/// The most bits in an integer that an operator is folded to.
const INTEGER_LIMIT: u64 = 1 << 16;

pub(super) fn unary(op: UnaryOp, operand: &Term) -> Option<Term> {
    match (op, operand) {
        (UnaryOp::Not, _) => Some(Term::boolean(!operand.as_bool()?)),
        (UnaryOp::Plus, Term::Int(_) | Term::Big(_) | Term::Float(_)) => Some(operand.clone()),
        (UnaryOp::Plus, _) => None,
        (UnaryOp::Minus, Term::Float(value)) => Term::float(-value.0),
        (UnaryOp::Minus, _) => Some(Term::integer(-operand.to_bigint()?)),
        (UnaryOp::Bnot, _) => Some(Term::integer(!operand.to_bigint()?)),
    }
}

pub(super) fn binary(op: BinaryOp, a: &Term, b: &Term) -> Option<Term> {
    use BinaryOp::*;
    let truth = match op {
        ExactEq => a == b,
        ExactNotEq => a != b,
        Eq => a.compare(b).is_eq(),
        NotEq => a.compare(b).is_ne(),
        Less => a.compare(b).is_lt(),
        LessEq => a.compare(b).is_le(),
        Greater => a.compare(b).is_gt(),
        GreaterEq => a.compare(b).is_ge(),
        And | AndAlso => a.as_bool()? & b.as_bool()?,
        Or | OrElse => a.as_bool()? | b.as_bool()?,
        Xor => a.as_bool()? ^ b.as_bool()?,
        Append => return Some(Term::list_with_tail(a.as_list()?.iter().cloned(), b.clone())),
        Send | Subtract => return None,
        _ => {
            return match (a.to_bigint(), b.to_bigint()) {
                (Some(a), Some(b)) if op != FloatDiv => integers(op, a, b),
                _ => floats(op, to_float(a)?, to_float(b)?),
            };
        }
    };
    Some(Term::boolean(truth))
}

fn integers(op: BinaryOp, a: BigInt, b: BigInt) -> Option<Term> {
    let value = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul if a.bits() + b.bits() <= INTEGER_LIMIT => a * b,
        BinaryOp::Div if !b.is_zero() => a / b,
        BinaryOp::Rem if !b.is_zero() => a % b,
        BinaryOp::Band => a & b,
        BinaryOp::Bor => a | b,
        BinaryOp::Bxor => a ^ b,
        BinaryOp::Bsl => shift_left(a, b.to_i32()?.into())?,
        BinaryOp::Bsr => shift_left(a, -i64::from(b.to_i32()?))?,
        _ => return None,
    };
    Some(Term::integer(value))
}

fn shift_left(value: BigInt, by: i64) -> Option<BigInt> {
    match u64::try_from(by) {
        Ok(by) => (value.bits() + by <= INTEGER_LIMIT).then(|| value << by),
        Err(_) => Some(value >> by.unsigned_abs()),
    }
}

fn floats(op: BinaryOp, a: f64, b: f64) -> Option<Term> {
    Term::float(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::FloatDiv => a / b,
        _ => return None,
    })
}

/// The float that arithmetic takes a number for.
pub(super) fn to_float(number: &Term) -> Option<f64> {
    match number {
        Term::Int(value) => Some(*value as f64),
        Term::Big(value) => value.to_f64().filter(|value| value.is_finite()),
        Term::Float(value) => Some(value.0),
        _ => None,
    }
}
