//! Operators on terms. `None` stands for an exception.

use erlcast_term::{BigInt, Term};
use num_traits::{Signed, ToPrimitive, Zero};

use crate::ast::{BinaryOp, UnaryOp};

impl UnaryOp {
    /// The operator's value, unless it raises.
    pub fn apply(self, operand: &Term) -> Option<Term> {
        match (self, operand) {
            (UnaryOp::Not, _) => Some(Term::boolean(!operand.as_bool()?)),
            (UnaryOp::Plus, Term::Int(_) | Term::Big(_) | Term::Float(_)) => Some(operand.clone()),
            (UnaryOp::Plus, _) => None,
            (UnaryOp::Minus, Term::Float(value)) => Term::float(-value.0),
            (UnaryOp::Minus, _) => Some(Term::integer(-operand.to_bigint()?)),
            (UnaryOp::Bnot, _) => Some(Term::integer(!operand.to_bigint()?)),
        }
    }
}

impl BinaryOp {
    /// Whether a guard may have it.
    pub fn is_for_guards(self) -> bool {
        !matches!(self, BinaryOp::Send | BinaryOp::Append | BinaryOp::Subtract)
    }

    /// The value of a comparison or a strict arithmetic or logical operator, unless it raises or is
    /// an integer of more than `max_bits`.
    pub fn apply(self, a: &Term, b: &Term, max_bits: u64) -> Option<Term> {
        Some(Term::boolean(match self {
            BinaryOp::Eq => a.compare(b).is_eq(),
            BinaryOp::NotEq => a.compare(b).is_ne(),
            BinaryOp::Less => a.compare(b).is_lt(),
            BinaryOp::LessEq => a.compare(b).is_le(),
            BinaryOp::Greater => a.compare(b).is_gt(),
            BinaryOp::GreaterEq => a.compare(b).is_ge(),
            BinaryOp::ExactEq => a == b,
            BinaryOp::ExactNotEq => a != b,
            BinaryOp::And => a.as_bool()? & b.as_bool()?,
            BinaryOp::Or => a.as_bool()? | b.as_bool()?,
            BinaryOp::Xor => a.as_bool()? ^ b.as_bool()?,
            _ => {
                return match (a.to_bigint(), b.to_bigint()) {
                    (Some(a), Some(b)) if self != BinaryOp::FloatDiv => {
                        self.on_integers(a, b, max_bits).map(Term::integer)
                    }
                    _ => self.on_floats(a.to_float()?, b.to_float()?),
                };
            }
        }))
    }

    fn on_integers(self, a: BigInt, b: BigInt, max_bits: u64) -> Option<BigInt> {
        let result = match self {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div if !b.is_zero() => a / b,
            BinaryOp::Rem if !b.is_zero() => a % b,
            BinaryOp::Band => a & b,
            BinaryOp::Bor => a | b,
            BinaryOp::Bxor => a ^ b,
            BinaryOp::Bsl | BinaryOp::Bsr => {
                let distance = b.magnitude().to_u64().unwrap_or(u64::MAX);
                match (self == BinaryOp::Bsl) != b.is_negative() {
                    true => a << distance.min(max_bits),
                    false => &a >> distance.min(a.bits()),
                }
            }
            _ => return None,
        };
        Some(result).filter(|it| it.bits() <= max_bits)
    }

    fn on_floats(self, a: f64, b: f64) -> Option<Term> {
        Term::float(match self {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::FloatDiv => a / b,
            _ => return None,
        })
    }
}
