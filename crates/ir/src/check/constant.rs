//! Operators on literals, which patterns, sizes, types and defaults may have.

use std::cmp::Ordering;

use erlcast_syntax::ast::{BinaryOp, Expr, ExprId, Nodes, Type, TypeId, UnaryOp};
use erlcast_term::{BigInt, Term, with_stack};
use num_traits::{Signed, ToPrimitive, Zero};

/// A result with more bits than this counts as a failure, as it does in OTP.
const MAX_BITS: u64 = 1 << 22;

/// The value of a number, an atom, or operators on such. `None` if it is anything else, or fails.
pub(super) fn value(nodes: &Nodes, id: ExprId) -> Option<Term> {
    with_stack(|| match &nodes[id] {
        Expr::Literal(_) | Expr::Char(_) => nodes[id].literal(),
        Expr::Unary { op, operand } => unary(*op, &value(nodes, *operand)?),
        Expr::Binary { op, left, right } => {
            binary(*op, &value(nodes, *left)?, &value(nodes, *right)?)
        }
        _ => None,
    })
}

/// The integer that a type stands for, if it is a single one.
pub(super) fn integer(nodes: &Nodes, id: TypeId) -> Option<BigInt> {
    let operand = |id| integer(nodes, id).map(Term::integer);
    with_stack(|| match &nodes[id] {
        Type::Literal(term) => term.to_bigint(),
        Type::Char(c) => Some(u32::from(*c).into()),
        Type::Unary { op, operand: id } => unary(*op, &operand(*id)?)?.to_bigint(),
        Type::Binary { op, left, right } => {
            binary(*op, &operand(*left)?, &operand(*right)?)?.to_bigint()
        }
        _ => None,
    })
}

fn unary(op: UnaryOp, operand: &Term) -> Option<Term> {
    match (op, operand) {
        (UnaryOp::Not, _) => Some(Term::boolean(!operand.as_bool()?)),
        (UnaryOp::Plus, Term::Float(_)) => Some(operand.clone()),
        (UnaryOp::Minus, Term::Float(float)) => Term::float(-float.0),
        (UnaryOp::Plus, _) => operand.to_bigint().map(Term::integer),
        (UnaryOp::Minus, _) => Some(Term::integer(-operand.to_bigint()?)),
        (UnaryOp::Bnot, _) => Some(Term::integer(!operand.to_bigint()?)),
    }
}

fn binary(op: BinaryOp, left: &Term, right: &Term) -> Option<Term> {
    let compare = |holds: fn(Ordering) -> bool| Some(holds(left.compare(right)));
    let truth = match op {
        BinaryOp::Eq => compare(Ordering::is_eq),
        BinaryOp::NotEq => compare(Ordering::is_ne),
        BinaryOp::Less => compare(Ordering::is_lt),
        BinaryOp::LessEq => compare(Ordering::is_le),
        BinaryOp::Greater => compare(Ordering::is_gt),
        BinaryOp::GreaterEq => compare(Ordering::is_ge),
        BinaryOp::ExactEq => Some(left == right),
        BinaryOp::ExactNotEq => Some(left != right),
        BinaryOp::And => Some(left.as_bool()? & right.as_bool()?),
        BinaryOp::Or => Some(left.as_bool()? | right.as_bool()?),
        BinaryOp::Xor => Some(left.as_bool()? ^ right.as_bool()?),
        _ => None,
    };
    if let Some(truth) = truth {
        return Some(Term::boolean(truth));
    }
    if let (Some(left), Some(right), true) =
        (left.to_bigint(), right.to_bigint(), op != BinaryOp::FloatDiv)
    {
        return on_integers(op, left, right).filter(|it| it.bits() <= MAX_BITS).map(Term::integer);
    }
    let float = |term: &Term| match term {
        Term::Float(float) => Some(float.0),
        _ => term.to_bigint()?.to_f64().filter(|float| float.is_finite()),
    };
    let (left, right) = (float(left)?, float(right)?);
    Term::float(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::FloatDiv => left / right,
        _ => return None,
    })
}

fn on_integers(op: BinaryOp, left: BigInt, right: BigInt) -> Option<BigInt> {
    Some(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::Div if !right.is_zero() => left / right,
        BinaryOp::Rem if !right.is_zero() => left % right,
        BinaryOp::Band => left & right,
        BinaryOp::Bor => left | right,
        BinaryOp::Bxor => left ^ right,
        BinaryOp::Bsl | BinaryOp::Bsr => {
            let distance = right.magnitude().to_u64().unwrap_or(u64::MAX).min(MAX_BITS + 1);
            let goes_left = (op == BinaryOp::Bsl) != right.is_negative();
            if goes_left { left << distance } else { left >> distance }
        }
        _ => return None,
    })
}
