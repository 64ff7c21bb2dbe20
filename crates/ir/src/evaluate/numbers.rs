//! Arithmetic.

use erlcast_abi::Word;
use erlcast_term::{Term, eval};

use super::{Evaluated, Fault, error};
use crate::{Arith, FloatOp, IntOp};

/// The most bits in an operand or a result of arithmetic. More would take too long.
const BIT_LIMIT: u64 = 1 << 14;

pub(super) fn call_erlang(function: &str, args: &[Term]) -> Evaluated {
    if args.iter().any(|arg| matches!(arg, Term::Big(value) if value.bits() > BIT_LIMIT)) {
        return Err(Fault::Unknown);
    }
    Ok(eval::call(function, args, BIT_LIMIT)?)
}

pub(super) fn arith(op: Arith, args: &[Term]) -> Evaluated {
    call_erlang(op.function().0, args)
}

pub(super) fn raw_int(op: IntOp, a: i64, b: i64, word: Word) -> Option<i64> {
    let spare = 64 - word.bits();
    let wrap = |value: i64| value << spare >> spare;
    let quotient = || a.checked_div(b).filter(|&it| wrap(it) == it);
    let distance = u32::try_from(b).ok().filter(|&it| it < word.bits());
    Some(wrap(match op {
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::Div => quotient()?,
        IntOp::Rem => a - quotient()? * b,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        IntOp::Shl => a << distance?,
        IntOp::Shr => a >> distance?,
    }))
}

pub(super) fn raw_float(op: FloatOp, args: &[Term]) -> Evaluated {
    let operator = match op {
        FloatOp::Add => "+",
        FloatOp::Sub | FloatOp::Negate => "-",
        FloatOp::Mul => "*",
        FloatOp::Div => "/",
        FloatOp::Sqrt => return finite(to_float(&args[0])?.sqrt()),
    };
    let floats = args.iter().map(|arg| finite(to_float(arg)?));
    call_erlang(operator, &floats.collect::<Result<Vec<_>, _>>()?)
}

pub(super) fn to_float(number: &Term) -> Result<f64, Fault> {
    number.to_float().ok_or_else(|| error("badarith"))
}

pub(super) fn finite(value: f64) -> Evaluated {
    Term::float(value).ok_or_else(|| error("badarith"))
}
