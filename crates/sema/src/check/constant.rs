//! Operators on literals, which patterns, sizes, types and defaults may have.

use erlcast_syntax::ast::{Expr, ExprId, Nodes, Type, TypeId};
use erlcast_term::{BigInt, MAX_INTEGER_BITS, Term, with_stack};

/// The value of a number, an atom, or operators on such. `None` if it is anything else, or fails.
pub(super) fn value(nodes: &Nodes, id: ExprId) -> Option<Term> {
    with_stack(|| match &nodes[id] {
        Expr::Literal(_) | Expr::Char(_) => nodes[id].literal(),
        Expr::Unary { op, operand } => op.apply(&value(nodes, *operand)?),
        Expr::Binary { op, left, right } => {
            op.apply(&value(nodes, *left)?, &value(nodes, *right)?, MAX_INTEGER_BITS)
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
        Type::Unary { op, operand: id } => op.apply(&operand(*id)?)?.to_bigint(),
        Type::Binary { op, left, right } => {
            op.apply(&operand(*left)?, &operand(*right)?, MAX_INTEGER_BITS)?.to_bigint()
        }
        _ => None,
    })
}
