//! The arithmetic operators, rounding, and the module `math`.

use crate::heap::Heap;
use crate::heap::integer::{self, Bitwise, Integer};
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"+"/2 => add;
    leaf "erlang":"-"/2 => subtract;
    leaf "erlang":"*"/2 => |p, a, b| on_numbers(p, a, b, u128::checked_mul, integer::multiply, |a, b| a * b);
    leaf "erlang":"/"/2 => |p, a, b| on_floats(p, a, b, |a, b| a / b);
    leaf "erlang":"div"/2 => |p, a, b| on_integers(p, a, b, u128::checked_div, integer::quotient);
    leaf "erlang":"rem"/2 => |p, a, b| on_integers(p, a, b, u128::checked_rem, integer::remainder);
    leaf "erlang":"+"/1 => |_, a| Term::to_float(a).map(|_| a).ok_or(Error::Badarith);
    leaf "erlang":"-"/1 => negate;
    leaf "erlang":"band"/2 => |p, a, b| bitwise(p, Bitwise::And, a, b);
    leaf "erlang":"bor"/2 => |p, a, b| bitwise(p, Bitwise::Or, a, b);
    leaf "erlang":"bxor"/2 => |p, a, b| bitwise(p, Bitwise::Xor, a, b);
    leaf "erlang":"bnot"/1 => |p, a| bitwise(p, Bitwise::Xor, a, Term::small(-1));
    leaf "erlang":"bsl"/2 => shift_left;
    leaf "erlang":"bsr"/2 => shift_right;
    leaf "erlang":"abs"/1 => abs;
    leaf "erlang":"float"/1 => float;
    leaf "erlang":"trunc"/1 => |p, a| rounded(p, a, |a| a);
    leaf "erlang":"round"/1 => |p, a| rounded(p, a, f64::round);
    leaf "erlang":"floor"/1 => |p, a| rounded(p, a, f64::floor);
    leaf "erlang":"ceil"/1 => |p, a| rounded(p, a, f64::ceil);

    leaf "math":"acos"/1 => |p, x| unary(p, x, f64::acos);
    leaf "math":"acosh"/1 => |p, x| unary(p, x, |x| acosh(x));
    leaf "math":"asin"/1 => |p, x| unary(p, x, f64::asin);
    leaf "math":"asinh"/1 => |p, x| unary(p, x, |x| asinh(x));
    leaf "math":"atan"/1 => |p, x| unary(p, x, f64::atan);
    leaf "math":"atanh"/1 => |p, x| unary(p, x, |x| atanh(x));
    leaf "math":"ceil"/1 => |p, x| unary(p, x, f64::ceil);
    leaf "math":"cos"/1 => |p, x| unary(p, x, f64::cos);
    leaf "math":"cosh"/1 => |p, x| unary(p, x, f64::cosh);
    leaf "math":"erf"/1 => |p, x| unary(p, x, |x| erf(x));
    leaf "math":"erfc"/1 => |p, x| unary(p, x, |x| erfc(x));
    leaf "math":"exp"/1 => |p, x| unary(p, x, f64::exp);
    leaf "math":"floor"/1 => |p, x| unary(p, x, f64::floor);
    leaf "math":"log"/1 => |p, x| unary(p, x, f64::ln);
    leaf "math":"log10"/1 => |p, x| unary(p, x, f64::log10);
    leaf "math":"log2"/1 => |p, x| unary(p, x, f64::log2);
    leaf "math":"sin"/1 => |p, x| unary(p, x, f64::sin);
    leaf "math":"sinh"/1 => |p, x| unary(p, x, f64::sinh);
    leaf "math":"sqrt"/1 => |p, x| unary(p, x, f64::sqrt);
    leaf "math":"tan"/1 => |p, x| unary(p, x, f64::tan);
    leaf "math":"tanh"/1 => |p, x| unary(p, x, f64::tanh);
    leaf "math":"atan2"/2 => |p, y, x| binary(p, y, x, f64::atan2);
    leaf "math":"fmod"/2 => |p, x, y| binary(p, x, y, |x, y| x % y);
    leaf "math":"pow"/2 => |p, x, y| binary(p, x, y, f64::powf);
}

// Rust lacks these, or has formulas of its own whose last digits differ from the C library's.
unsafe extern "C" {
    safe fn acosh(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
}

/// The words of operands that cost one reduction.
const WORDS_PER_REDUCTION: usize = 16;

/// [`Helper::BoxInt`](erlcast_abi::helpers::Helper::BoxInt).
#[unsafe(no_mangle)]
extern "C" fn erlcast_box_int(p: &Process, value: isize) -> usize {
    let integer = p.big(value < 0, &[value.unsigned_abs()]).word();
    p.notice_heap();
    integer
}

/// [`Helper::ToFloat`](erlcast_abi::helpers::Helper::ToFloat).
#[unsafe(no_mangle)]
extern "C" fn erlcast_to_float(number: Term<'_>) -> f64 {
    number.to_float().unwrap_or(f64::NAN)
}

/// `a + b`.
#[inline]
pub(crate) fn add<'a>(p: &'a Process, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    on_numbers(p, a, b, u128::checked_add, integer::add, |a, b| a + b)
}

#[inline]
fn subtract<'a>(p: &'a Process, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    on_numbers(p, a, b, u128::checked_sub, |p, a, b| integer::add(p, a, b.negated()), |a, b| a - b)
}

#[inline(always)]
fn bitwise<'a>(p: &'a Process, operation: Bitwise, a: Term<'a>, b: Term<'a>) -> Outcome<'a> {
    let wide = |a, b| match operation {
        Bitwise::And => Some(a & b),
        Bitwise::Or => Some(a | b),
        Bitwise::Xor => Some(a ^ b),
    };
    on_integers(p, a, b, wide, move |p, a, b| integer::bitwise(p, operation, a, b))
}

#[inline]
fn shift_left<'a>(p: &'a Process, a: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    let wide = |a: u128, count: u128| {
        let count = u32::try_from(count).ok().filter(|&count| count <= a.leading_zeros())?;
        a.checked_shl(count)
    };
    on_integers(p, a, count, wide, integer::shift)
}

#[inline]
fn shift_right<'a>(p: &'a Process, a: Term<'a>, count: Term<'a>) -> Outcome<'a> {
    let wide = |a: u128, count: u128| a.checked_shr(count.try_into().ok()?);
    on_integers(p, a, count, wide, |p, a, count| integer::shift(p, a, count.negated()))
}

#[inline(always)]
fn on_numbers<'a>(
    p: &'a Process,
    a: Term<'a>,
    b: Term<'a>,
    wide: impl FnOnce(u128, u128) -> Option<u128>,
    integers: impl FnOnce(&'a Heap, Integer<'a>, Integer<'a>) -> integer::Outcome<'a>,
    floats: impl FnOnce(f64, f64) -> f64,
) -> Outcome<'a> {
    match (a.as_float(), b.as_float()) {
        (Some(a), Some(b)) => Ok(p.float(finite(floats(a, b))?)),
        (None, None) => on_integers(p, a, b, wide, integers),
        _ => apart(move || on_floats(p, a, b, floats)),
    }
}

/// Keeps the registers that `work` needs from being saved on the paths that do not run it.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// `wide` is the operation on natural numbers of two words, where it has such a result. That is all
/// that a hash or a generator of 64 bits needs.
#[inline(always)]
fn on_integers<'a>(
    p: &'a Process,
    a: Term<'a>,
    b: Term<'a>,
    wide: impl FnOnce(u128, u128) -> Option<u128>,
    operation: impl FnOnce(&'a Heap, Integer<'a>, Integer<'a>) -> integer::Outcome<'a>,
) -> Outcome<'a> {
    if let Some(a) = a.as_wide()
        && let Some(b) = b.as_wide()
        && let Some(result) = wide(a, b)
    {
        return Ok(integer::from_wide(p, result));
    }
    apart(move || {
        let (a, b) = a.as_integer().zip(b.as_integer()).ok_or(Error::Badarith)?;
        p.spend((a.magnitude().len() + b.magnitude().len()) / WORDS_PER_REDUCTION);
        Ok(operation(p, a, b)?)
    })
}

#[inline(always)]
fn on_floats<'a>(
    p: &'a Process,
    a: Term<'a>,
    b: Term<'a>,
    operation: impl FnOnce(f64, f64) -> f64,
) -> Outcome<'a> {
    let (a, b) = a.to_float().zip(b.to_float()).ok_or(Error::Badarith)?;
    Ok(p.float(finite(operation(finite(a)?, finite(b)?))?))
}

#[inline]
fn finite(value: f64) -> Result<f64, Error<'static>> {
    if value.is_finite() { Ok(value) } else { Err(Error::Badarith) }
}

fn negate<'a>(p: &'a Process, number: Term<'a>) -> Outcome<'a> {
    match number.as_float() {
        Some(value) => Ok(p.float(-value)),
        None => subtract(p, Term::small(0), number),
    }
}

fn abs<'a>(p: &'a Process, number: Term<'a>) -> Outcome<'a> {
    let negative = number.as_integer().map(|it| it.negative);
    let negative = negative.or_else(|| number.as_float().map(f64::is_sign_negative)).or_badarg()?;
    if negative { negate(p, number) } else { Ok(number) }
}

fn float<'a>(p: &'a Process, number: Term<'a>) -> Outcome<'a> {
    if number.as_float().is_some() {
        return Ok(number);
    }
    Ok(p.float(number.to_float().filter(|it| it.is_finite()).or_badarg()?))
}

/// Whatever fraction `round` leaves is cut off.
#[inline]
fn rounded<'a>(p: &'a Process, number: Term<'a>, round: impl FnOnce(f64) -> f64) -> Outcome<'a> {
    match number.as_float() {
        Some(value) => Ok(integer::from_float(p, round(value))),
        None => number.is_integer().then_some(number).or_badarg(),
    }
}

#[inline]
fn unary<'a>(p: &'a Process, x: Term<'a>, function: impl FnOnce(f64) -> f64) -> Outcome<'a> {
    Ok(p.float(finite(function(math_argument(x)?))?))
}

#[inline]
fn binary<'a>(
    p: &'a Process,
    x: Term<'a>,
    y: Term<'a>,
    function: impl FnOnce(f64, f64) -> f64,
) -> Outcome<'a> {
    Ok(p.float(finite(function(math_argument(x)?, math_argument(y)?))?))
}

#[inline]
fn math_argument(number: Term<'_>) -> Result<f64, Error<'static>> {
    finite(number.to_float().or_badarg()?)
}
