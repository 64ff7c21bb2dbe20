//! Integers as text, in the bases from 2 to 36.

use dashu_int::UBig;

use super::{BIT_LIMIT, BITS, Integer, from_library, limited, to_library};
use crate::heap::Heap;
use crate::heap::integer::{Fault, Outcome};

const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Calls `then` with the text of `integer`.
#[inline]
pub(crate) fn print<T>(integer: Integer<'_>, base: u8, then: impl FnOnce(&[u8]) -> T) -> T {
    let word = match *integer.magnitude() {
        [] => 0,
        [word] => word,
        _ => return then(print_long(integer, base).as_bytes()),
    };
    let mut text = [b'-'; BITS + 1];
    // With a constant base, the division is a multiplication or a shift.
    let start = match base {
        10 => write_digits(word, 10, &mut text),
        16 => write_digits(word, 16, &mut text),
        _ => write_digits(word, base.into(), &mut text),
    };
    then(&text[start - usize::from(integer.negative)..])
}

/// Writes `rest` at the end of `text`, and gives where it starts.
#[inline(always)]
fn write_digits(mut rest: usize, base: usize, text: &mut [u8; BITS + 1]) -> usize {
    let mut start = text.len();
    loop {
        start -= 1;
        text[start] = DIGITS[rest % base];
        rest /= base;
        if rest == 0 {
            return start;
        }
    }
}

fn print_long(integer: Integer<'_>, base: u8) -> String {
    let sign = if integer.negative { "-" } else { "" };
    let mut text = format!("{sign}{}", to_library(integer.magnitude()).in_radix(base));
    text.make_ascii_uppercase();
    text
}

/// The value of a digit in `base`.
#[inline]
pub(crate) fn digit(byte: u8, base: u8) -> Option<u8> {
    let value = match byte {
        b'0'..=b'9' => byte - b'0',
        b'a'..=b'z' | b'A'..=b'Z' => (byte | 0x20) - b'a' + 10,
        _ => return None,
    };
    (value < base).then_some(value)
}

/// The integer for an optional sign and at least one digit.
#[inline]
pub(crate) fn parse<'a>(heap: &'a Heap, text: &[u8], base: u8) -> Outcome<'a> {
    let (negative, digits) = match text {
        [] | [b'-' | b'+'] => return Err(Fault::NotDigits),
        [sign @ (b'-' | b'+'), digits @ ..] => (*sign == b'-', digits),
        digits => (false, digits),
    };
    let value = digits.iter().try_fold(0i64, |value, &byte| {
        value.checked_mul(base.into())?.checked_add(digit(byte, base)?.into())
    });
    match value {
        Some(value) => Ok(heap.int(if negative { -value } else { value })),
        None => parse_long(heap, negative, digits, base),
    }
}

fn parse_long<'a>(heap: &'a Heap, negative: bool, digits: &[u8], base: u8) -> Outcome<'a> {
    if digits.iter().any(|&byte| digit(byte, base).is_none()) {
        return Err(Fault::NotDigits);
    }
    let significant = digits.iter().skip_while(|&&byte| byte == b'0').count();
    if (significant - 1).saturating_mul(base.ilog2() as usize) > BIT_LIMIT {
        return Err(Fault::TooLarge);
    }
    let magnitude =
        str::from_utf8(digits).ok().and_then(|it| UBig::from_str_radix(it, base.into()).ok());
    limited(from_library(heap, negative, &magnitude.ok_or(Fault::NotDigits)?))
}
