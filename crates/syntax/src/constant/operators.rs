//! Operators on terms. `None` stands for an exception.

use erlcast_term::{MAX_INTEGER_BITS, Term, eval};

use crate::ast::{BinaryOp, UnaryOp};

impl UnaryOp {
    /// The operator's value, unless it raises.
    pub fn apply(self, operand: &Term) -> Option<Term> {
        eval::call(self.name(), std::slice::from_ref(operand), MAX_INTEGER_BITS).ok()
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
        if !self.is_for_guards() {
            return None;
        }
        eval::call(self.name(), &[a.clone(), b.clone()], max_bits).ok()
    }
}
