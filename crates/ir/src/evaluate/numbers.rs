//! Arithmetic.

use erlcast_abi::Word;
use erlcast_term::{BigInt, Term};
use num_traits::{Signed, ToPrimitive, Zero};

use super::{Evaluated, Fault, error};
use crate::{Arith, FloatOp, IntOp};

/// The most bits in an operand or a shift. More would take too long.
const BIT_LIMIT: u64 = 1 << 14;

pub(super) fn arith(op: Arith, args: &[Term]) -> Evaluated {
    let integers: Option<Vec<BigInt>> = args.iter().map(Term::to_bigint).collect();
    match (op, integers) {
        (Arith::Divide, _) => raw_float(FloatOp::Div, args),
        (_, Some(integers)) => integer(op, &integers).map(Term::integer),
        (Arith::Add, None) => raw_float(FloatOp::Add, args),
        (Arith::Sub, None) => raw_float(FloatOp::Sub, args),
        (Arith::Mul, None) => raw_float(FloatOp::Mul, args),
        (Arith::Negate, None) => raw_float(FloatOp::Negate, args),
        (Arith::Plus, None) => to_float(&args[0]).and_then(finite),
        (_, None) => Err(error("badarith")),
    }
}

fn integer(op: Arith, args: &[BigInt]) -> Result<BigInt, Fault> {
    if args.iter().any(|it| it.bits() > BIT_LIMIT) {
        return Err(Fault::Unknown);
    }
    Ok(match (op, args) {
        (Arith::Add, [a, b]) => a + b,
        (Arith::Sub, [a, b]) => a - b,
        (Arith::Mul, [a, b]) => a * b,
        (Arith::Div | Arith::Rem, [_, b]) if b.is_zero() => return Err(error("badarith")),
        (Arith::Div, [a, b]) => a / b,
        (Arith::Rem, [a, b]) => a % b,
        (Arith::Band, [a, b]) => a & b,
        (Arith::Bor, [a, b]) => a | b,
        (Arith::Bxor, [a, b]) => a ^ b,
        (Arith::Bsl | Arith::Bsr, [a, b]) => {
            let distance = b.abs().to_u64().filter(|&it| it <= BIT_LIMIT).ok_or(Fault::Unknown)?;
            if (op == Arith::Bsl) == b.is_positive() { a << distance } else { a >> distance }
        }
        (Arith::Plus, [a]) => a.clone(),
        (Arith::Negate, [a]) => -a,
        (Arith::Bnot, [a]) => !a,
        _ => return Err(Fault::Undefined),
    })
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
    let arg = |at: usize| to_float(&args[at]);
    finite(match op {
        FloatOp::Add => arg(0)? + arg(1)?,
        FloatOp::Sub => arg(0)? - arg(1)?,
        FloatOp::Mul => arg(0)? * arg(1)?,
        FloatOp::Div => arg(0)? / arg(1)?,
        FloatOp::Negate => -arg(0)?,
    })
}

pub(super) fn to_float(number: &Term) -> Result<f64, Fault> {
    number.to_float().ok_or_else(|| error("badarith"))
}

pub(super) fn finite(value: f64) -> Evaluated {
    Term::float(value).ok_or_else(|| error("badarith"))
}
