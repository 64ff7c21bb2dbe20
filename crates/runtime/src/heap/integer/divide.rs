//! Division of magnitudes. Both operands have no leading zeros, and the divisor is not zero.

use smallvec::{SmallVec, smallvec};

use super::{BITS, from_library, magnitude, to_library};
use crate::heap::Heap;
use crate::heap::term::Term;

/// The most words in the divisor or the quotient for which long division is the fastest.
const LONG_DIVISION: usize = 64;

type Words = SmallVec<[usize; 16]>;

pub(super) fn quotient<'a>(heap: &'a Heap, negative: bool, a: &[usize], b: &[usize]) -> Term<'a> {
    let Some(extra) = a.len().checked_sub(b.len()) else { return Term::small(0) };
    if let [divisor] = *b {
        return heap.big_from(negative, a.len(), |out| {
            out.extend(std::iter::repeat_n(0, a.len()));
            let out = out.filled();
            by_word(a, divisor, |at, word| out[at] = word);
        });
    }
    if extra.min(b.len()) > LONG_DIVISION {
        return from_library(heap, negative, &(to_library(a) / to_library(b)));
    }
    // A short quotient nearly always follows from the leading words A and B alone. With
    // A = Q * B + R, the true ratio is above A / (B + 1), which is at least Q if R >= Q.
    let estimate = b.len().checked_sub(extra + 3).and_then(|dropped| {
        let (quotient, remainder) = long(&a[dropped..], &b[dropped..]);
        (!magnitude::less(trimmed(&remainder), trimmed(&quotient))).then_some(quotient)
    });
    heap.big(negative, &estimate.unwrap_or_else(|| long(a, b).0))
}

pub(super) fn remainder<'a>(heap: &'a Heap, negative: bool, a: &[usize], b: &[usize]) -> Term<'a> {
    let Some(extra) = a.len().checked_sub(b.len()) else { return heap.big(negative, a) };
    match *b {
        [divisor] => heap.big(negative, &[by_word(a, divisor, |_, _| {})]),
        _ if extra.min(b.len()) <= LONG_DIVISION => heap.big(negative, &long(a, b).1),
        _ => from_library(heap, negative, &(to_library(a) % to_library(b))),
    }
}

fn trimmed(words: &[usize]) -> &[usize] {
    &words[..words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)]
}

/// Shows each word of the quotient with its index, and gives the remainder.
#[inline]
fn by_word(a: &[usize], divisor: usize, mut quotient: impl FnMut(usize, usize)) -> usize {
    let shift = divisor.leading_zeros() as usize;
    let reciprocal = Reciprocal::of(divisor << shift);
    let spill = |word: usize| word >> 1 >> (BITS - 1 - shift);
    let mut rest = spill(a[a.len() - 1]);
    for at in (0..a.len()).rev() {
        let below = a.get(at.wrapping_sub(1)).map_or(0, |&word| spill(word));
        let word;
        (word, rest) = reciprocal.divide(rest, a[at] << shift | below);
        quotient(at, word);
    }
    rest >> shift
}

/// The quotient and remainder, by Knuth's algorithm D. `b` has at least two words, and `a` no fewer.
fn long(a: &[usize], b: &[usize]) -> (Words, Words) {
    let (n, shift) = (b.len(), b[b.len() - 1].leading_zeros() as usize);
    let divisor: Words = magnitude::shifted_left(b, shift).take(n).collect();
    let mut rest: Words = magnitude::shifted_left(a, shift).collect();
    let mut quotient: Words = smallvec![0; a.len() - n + 1];
    let (top, second) = (divisor[n - 1], divisor[n - 2]);
    let reciprocal = Reciprocal::of(top);
    for (at, digit) in quotient.iter_mut().enumerate().rev() {
        let window = &mut rest[at..=at + n];
        let (mut guess, mut left) = if window[n] == top {
            (usize::MAX, window[n - 1].checked_add(top))
        } else {
            let (guess, left) = reciprocal.divide(window[n], window[n - 1]);
            (guess, Some(left))
        };
        while let Some(high) = left
            && guess as u128 * second as u128 > (high as u128) << BITS | window[n - 2] as u128
        {
            (guess, left) = (guess - 1, high.checked_add(top));
        }
        if magnitude::subtract_product(window, &divisor, guess) > window[n] {
            magnitude::add_product(window, &divisor, 1);
            guess -= 1;
        }
        *digit = guess;
    }
    (quotient, magnitude::shifted_right(&rest[..n], shift).collect())
}

/// Divides two words by one with multiplications, as in Möller and Granlund's "Improved division
/// by invariant integers".
#[derive(Clone, Copy)]
struct Reciprocal {
    divisor: usize,
    inverse: usize,
}

impl Reciprocal {
    /// The highest bit of `divisor` must be set.
    #[inline]
    fn of(divisor: usize) -> Reciprocal {
        let dividend = (!divisor as u128) << BITS | usize::MAX as u128;
        Reciprocal { divisor, inverse: (dividend / divisor as u128) as usize }
    }

    /// The quotient and remainder. `high` must be less than the divisor.
    #[inline]
    fn divide(self, high: usize, low: usize) -> (usize, usize) {
        let (fraction, quotient) = high.carrying_mul(self.inverse, low);
        let quotient = quotient.wrapping_add(high).wrapping_add(1);
        let rest = low.wrapping_sub(quotient.wrapping_mul(self.divisor));
        let over = 0usize.wrapping_sub((rest > fraction).into());
        let (quotient, rest) =
            (quotient.wrapping_add(over), rest.wrapping_add(over & self.divisor));
        if rest >= self.divisor {
            std::hint::cold_path();
            return (quotient + 1, rest - self.divisor);
        }
        (quotient, rest)
    }
}
