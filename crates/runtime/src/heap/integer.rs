//! Integers of any size.
//!
//! An operation reads its operands where they lie and writes its result straight into the heap.
//! Only products, quotients and texts of long operands go through `dashu_int`, whose algorithms
//! are better than quadratic.

mod divide;
mod magnitude;
#[cfg(test)]
mod tests;
pub(crate) mod text;

use dashu_int::UBig;

use crate::heap::Heap;
use crate::heap::term::{Kind, Term};

/// The most bits in the result of arithmetic, as on a 64-bit BEAM.
pub(crate) const BIT_LIMIT: usize = 4_194_240;
const BITS: usize = usize::BITS as usize;
const WORD_LIMIT: usize = BIT_LIMIT / BITS;
/// The most words in the shorter factor for which long multiplication is the fastest.
const LONG_MULTIPLICATION: usize = 32;

/// Why an operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// It would have more than [`BIT_LIMIT`] bits.
    TooLarge,
    DivisionByZero,
    /// A text is not that of an integer.
    NotDigits,
}

pub(crate) type Outcome<'a> = Result<Term<'a>, Fault>;

/// An integer, as a sign and a magnitude.
#[derive(Clone, Copy)]
pub(crate) struct Integer<'a> {
    pub(crate) negative: bool,
    /// The magnitude of a small integer.
    small: usize,
    /// The magnitude of any other, and otherwise empty.
    big: &'a [usize],
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn as_integer(self) -> Option<Integer<'a>> {
        if let Some(value) = self.as_small() {
            return Some(Integer { negative: value < 0, small: value.unsigned_abs(), big: &[] });
        }
        let kind = self.kind().filter(|it| matches!(it, Kind::BigPositive | Kind::BigNegative))?;
        Some(Integer { negative: kind == Kind::BigNegative, small: 0, big: self.payload() })
    }

    /// The value of a natural number of at most two words.
    #[inline(always)]
    pub(crate) fn as_wide(self) -> Option<u128> {
        if let Some(value) = self.as_small() {
            return value.try_into().ok();
        }
        if self.kind() != Some(Kind::BigPositive) {
            return None;
        }
        match *self.payload() {
            [low] => Some(low as u128),
            [low, high] => Some((high as u128) << BITS | low as u128),
            _ => None,
        }
    }

    /// The value of a number as a float, which is infinite if it is too large.
    #[inline]
    pub(crate) fn to_float(self) -> Option<f64> {
        match self.as_small() {
            Some(value) => Some(value as f64),
            None => self.as_float().or_else(|| self.as_integer().map(Integer::to_float)),
        }
    }
}

impl Integer<'_> {
    /// Its words, least significant first and without leading zeros.
    #[inline]
    pub(crate) fn magnitude(&self) -> &[usize] {
        if self.small == 0 { self.big } else { std::slice::from_ref(&self.small) }
    }

    /// The number of bits in its magnitude.
    #[inline]
    pub(crate) fn bit_len(&self) -> usize {
        let words = self.magnitude();
        words.last().map_or(0, |top| words.len() * BITS - top.leading_zeros() as usize)
    }

    #[inline]
    pub(crate) fn negated(self) -> Self {
        Integer { negative: !self.negative, ..self }
    }

    /// OTP rounds once for every 64 bits, so `float((1 bsl 127) + (1 bsl 74) + 1)` is 2 to the
    /// 127th and not the nearest float.
    fn to_float(self) -> f64 {
        let digits = self.magnitude().chunks(64 / BITS);
        let digits = digits.map(|words| words.iter().rfold(0, |n, &low| n << BITS | low as u128));
        let value = digits.rfold(0.0, |high, low| high * 2f64.powi(64) + low as u64 as f64);
        if self.negative { -value } else { value }
    }

    /// Gives word `n` of its two's complement, which goes on without end.
    #[inline]
    pub(crate) fn twos_complement(&self) -> impl Fn(usize) -> usize {
        let words = self.magnitude();
        let (sign, lowest) = match self.negative {
            true => (usize::MAX, words.iter().position(|&word| word != 0).unwrap_or(0)),
            false => (0, 0),
        };
        move |at| {
            let word = words.get(at).copied().unwrap_or(0) ^ sign;
            if at <= lowest { word.wrapping_sub(sign) } else { word }
        }
    }
}

/// The integer part of a finite float.
#[inline]
pub(crate) fn from_float(heap: &Heap, value: f64) -> Term<'_> {
    if value.abs() < i64::MAX as f64 {
        return heap.int(value as i64);
    }
    let mantissa = value.to_bits() & ((1 << 52) - 1) | 1 << 52;
    let exponent = (value.to_bits() >> 52 & 0x7ff) as usize - 1075;
    let words: [usize; 64 / BITS] = std::array::from_fn(|at| (mantissa >> (at * BITS)) as usize);
    shifted_left(heap, value < 0.0, &words, exponent)
}

/// The unsigned integer whose bytes come least significant first.
pub(crate) fn from_bytes(heap: &Heap, bytes: impl ExactSizeIterator<Item = u8>) -> Term<'_> {
    let (words, mut bytes) = (bytes.len().div_ceil(BITS / 8), bytes);
    heap.big_from(false, words, |out| {
        let word = |_| usize::from_le_bytes(std::array::from_fn(|_| bytes.next().unwrap_or(0)));
        out.extend((0..words).map(word));
    })
}

#[inline]
pub(crate) fn add<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    let (a, b) = if magnitude::less(a.magnitude(), b.magnitude()) { (b, a) } else { (a, b) };
    let (long, short) = (a.magnitude(), b.magnitude());
    limited(heap.big_from(a.negative, long.len() + 1, |out| match a.negative == b.negative {
        true => magnitude::add(out, long, short),
        false => magnitude::subtract(out, long, short),
    }))
}

#[inline]
pub(crate) fn multiply<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    let (negative, a, b) = (a.negative != b.negative, a.magnitude(), b.magnitude());
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let words = long.len() + short.len();
    limited(match short.len() {
        0 => Term::small(0),
        _ if words > WORD_LIMIT + 1 => return Err(Fault::TooLarge),
        1..=LONG_MULTIPLICATION => {
            heap.big_from(negative, words, |out| magnitude::multiply(out, long, short))
        }
        _ if std::ptr::eq(long, short) => from_library(heap, negative, &to_library(long).sqr()),
        _ => from_library(heap, negative, &(to_library(long) * to_library(short))),
    })
}

/// `a div b`.
#[inline]
pub(crate) fn quotient<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    match b.magnitude() {
        [] => Err(Fault::DivisionByZero),
        divisor => Ok(divide::quotient(heap, a.negative != b.negative, a.magnitude(), divisor)),
    }
}

/// `a rem b`.
#[inline]
pub(crate) fn remainder<'a>(heap: &'a Heap, a: Integer<'_>, b: Integer<'_>) -> Outcome<'a> {
    match b.magnitude() {
        [] => Err(Fault::DivisionByZero),
        divisor => Ok(divide::remainder(heap, a.negative, a.magnitude(), divisor)),
    }
}

/// An operation on each bit of two's complements.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bitwise {
    And,
    Or,
    Xor,
}

#[inline(always)]
pub(crate) fn bitwise<'a>(
    heap: &'a Heap,
    operation: Bitwise,
    a: Integer<'_>,
    b: Integer<'_>,
) -> Outcome<'a> {
    macro_rules! apply {
        ($a:expr, $b:expr) => {
            match operation {
                Bitwise::And => $a & $b,
                Bitwise::Or => $a | $b,
                Bitwise::Xor => $a ^ $b,
            }
        };
    }
    // Masking a long integer with a short one costs only the length of the mask.
    let masks = [a, b].into_iter().filter(|it| !it.negative && matches!(operation, Bitwise::And));
    let longest = a.magnitude().len().max(b.magnitude().len());
    let words = masks.map(|it| it.magnitude().len()).min().unwrap_or(longest + 1);
    let negative = apply!(a.negative, b.negative);
    let (a, b) = (a.twos_complement(), b.twos_complement());
    limited(heap.big_from(negative, words, |out| {
        out.extend((0..words).map(|at| apply!(a(at), b(at))));
        if negative {
            magnitude::negate(out.filled());
        }
    }))
}

/// `a bsl count`, which shifts right if `count` is negative.
#[inline]
pub(crate) fn shift<'a>(heap: &'a Heap, a: Integer<'_>, count: Integer<'_>) -> Outcome<'a> {
    let distance = if count.big.is_empty() { count.small } else { usize::MAX };
    let (words, len) = (a.magnitude(), a.bit_len());
    if !count.negative && len > 0 {
        return match distance.saturating_add(len) {
            ..=BIT_LIMIT => Ok(shifted_left(heap, a.negative, words, distance)),
            _ => Err(Fault::TooLarge),
        };
    }
    if distance >= len {
        return Ok(Term::small(if a.negative && len > 0 { -1 } else { 0 }));
    }
    let ((lost, kept), bits) = (words.split_at(distance / BITS), distance % BITS);
    Ok(heap.big_from(a.negative, kept.len() + 1, |out| {
        out.extend(magnitude::shifted_right(kept, bits));
        // It rounds towards minus infinity.
        if a.negative && (kept[0] & ((1 << bits) - 1) != 0 || lost.iter().any(|&it| it != 0)) {
            out.push(0);
            magnitude::increment(out.filled());
        }
    }))
}

#[inline]
fn shifted_left<'a>(heap: &'a Heap, negative: bool, words: &[usize], distance: usize) -> Term<'a> {
    heap.big_from(negative, distance / BITS + words.len() + 1, |out| {
        out.extend(std::iter::repeat_n(0, distance / BITS));
        out.extend(magnitude::shifted_left(words, distance % BITS));
    })
}

#[inline(always)]
pub(crate) fn from_wide(heap: &Heap, value: u128) -> Term<'_> {
    if let Some(small) = Term::try_small(value) {
        return small;
    }
    let words: [usize; 128 / BITS] = std::array::from_fn(|at| (value >> (at * BITS)) as usize);
    match (value.ilog2() as usize / BITS, &words[..]) {
        (0, &[low, ..]) => heap.natural([low]),
        (1, &[low, high, ..]) => heap.natural([low, high]),
        _ => heap.big(false, &words),
    }
}

#[inline]
fn limited(integer: Term<'_>) -> Outcome<'_> {
    if integer.payload().len() > WORD_LIMIT { Err(Fault::TooLarge) } else { Ok(integer) }
}

const _: () = assert!(size_of::<dashu_int::Word>() == size_of::<usize>());

fn to_library(words: &[usize]) -> UBig {
    // SAFETY: the library's word is an unsigned integer of the same size.
    UBig::from_words(unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) })
}

fn from_library<'a>(heap: &'a Heap, negative: bool, magnitude: &UBig) -> Term<'a> {
    let words = magnitude.as_words();
    heap.big_from(negative, words.len(), |out| out.extend(words.iter().map(|&it| it as usize)))
}
