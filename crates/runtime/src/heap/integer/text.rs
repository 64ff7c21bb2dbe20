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
    let mut text = [0; BITS + 1];
    // With a constant base, the division is a multiplication or a shift.
    let start = match base {
        10 => write_decimal(word, &mut text),
        16 => write_digits(word, 16, &mut text),
        _ => write_digits(word, base.into(), &mut text),
    };
    if integer.negative {
        text[start - 1] = b'-';
    }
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

/// The same in base 10, eight digits at a time, so that no branch depends on each of them.
#[inline(always)]
fn write_decimal(mut rest: usize, text: &mut [u8; BITS + 1]) -> usize {
    const GROUP: usize = 100_000_000;
    let mut start = text.len();
    loop {
        let digits = eight_digits((rest % GROUP) as u64);
        start -= 8;
        text[start..start + 8].copy_from_slice(&(digits | 0x3030_3030_3030_3030).to_le_bytes());
        rest /= GROUP;
        if rest == 0 {
            // The last digit counts even if it is 0.
            return start + (digits | 1 << 56).trailing_zeros() as usize / 8;
        }
    }
}

/// The digits of a number below 10^8, one in each byte and the first in the lowest. Each step divides
/// all the parts so far at once, by a multiplication that is exact in their range.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let high = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = high | (fours - high * 100) << 16;
    let high = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    high | (twos - high * 10) << 8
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

#[cfg(test)]
mod tests {
    #[test]
    fn decimal_digits_are_those_of_the_standard_library() {
        let edges = (0..usize::MAX.ilog10())
            .flat_map(|power| [0, 1].map(|less| 10_usize.pow(power) - less));
        for number in (0..10_000).map(|part| part * 10_001).chain(edges).chain([usize::MAX]) {
            let mut text = [0; _];
            let start = super::write_decimal(number, &mut text);
            assert_eq!(&text[start..], number.to_string().as_bytes());
        }
    }
}
