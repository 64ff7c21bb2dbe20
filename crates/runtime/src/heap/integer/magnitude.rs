//! Arithmetic on magnitudes: slices of words, least significant first.

use super::BITS;
use crate::heap::Filler;

/// The words in one turn of a loop, within which the carry stays in the processor's flag.
const STRIDE: usize = 8;

/// Compares two magnitudes that have no leading zeros.
#[inline]
pub(super) fn less(a: &[usize], b: &[usize]) -> bool {
    a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev())).is_lt()
}

/// Gives `long + short`, in a word more than `long` has.
pub(super) fn add(out: &mut Filler<usize>, long: &[usize], short: &[usize]) {
    let carry = combine(out, long, short, add_words);
    out.push(carry.into());
}

/// Gives `long - short`, which must not be negative.
pub(super) fn subtract(out: &mut Filler<usize>, long: &[usize], short: &[usize]) {
    combine(out, long, short, subtract_words);
}

#[inline(always)]
fn combine(
    out: &mut Filler<usize>,
    long: &[usize],
    short: &[usize],
    operation: impl Fn(usize, usize, bool) -> (usize, bool),
) -> bool {
    let mut carry = false;
    let mut step = |a, b| {
        let word;
        (word, carry) = operation(a, b, carry);
        word
    };
    let (low, high) = long.split_at(short.len());
    let ((a, a_rest), (b, b_rest)) = (low.as_chunks::<STRIDE>(), short.as_chunks::<STRIDE>());
    for (a, b) in a.iter().zip(b) {
        out.extend_from_slice(&std::array::from_fn::<_, STRIDE, _>(|at| step(a[at], b[at])));
    }
    out.extend(a_rest.iter().zip(b_rest).map(|(&a, &b)| step(a, b)));
    let mut high = high.iter();
    while carry && let Some(&word) = high.next() {
        let sum;
        (sum, carry) = operation(word, 0, carry);
        out.push(sum);
    }
    out.extend_from_slice(high.as_slice());
    carry
}

/// On x86-64, only the intrinsics become a chain of `adc` or `sbb`.
#[inline(always)]
fn add_words(a: usize, b: usize, carry: bool) -> (usize, bool) {
    cfg_select! {
        target_arch = "x86_64" => {
            let mut sum = 0;
            let carry = std::arch::x86_64::_addcarry_u64(carry.into(), a as u64, b as u64, &mut sum);
            (sum as usize, carry != 0)
        }
        _ => { a.carrying_add(b, carry) }
    }
}

#[inline(always)]
fn subtract_words(a: usize, b: usize, borrow: bool) -> (usize, bool) {
    cfg_select! {
        target_arch = "x86_64" => {
            let mut rest = 0;
            let borrow =
                std::arch::x86_64::_subborrow_u64(borrow.into(), a as u64, b as u64, &mut rest);
            (rest as usize, borrow != 0)
        }
        _ => { a.borrowing_sub(b, borrow) }
    }
}

/// Gives `long * short`, in as many words as both have. `short` must not be empty.
#[inline]
pub(super) fn multiply(out: &mut Filler<usize>, long: &[usize], short: &[usize]) {
    let (mut carry, (chunks, rest)) = (0, long.as_chunks());
    for chunk in chunks {
        let product;
        (product, carry) = multiply_chunk(chunk, short[0], carry);
        out.extend_from_slice(&product);
    }
    out.extend(rest.iter().map(|word| {
        let low;
        (low, carry) = word.carrying_mul(short[0], carry);
        low
    }));
    out.push(carry);
    for (row, &factor) in short.iter().enumerate().skip(1) {
        let carry = add_product(&mut out.filled()[row..], long, factor);
        out.push(carry);
    }
}

/// `words * factor + carry`, and its carry. A multiplication destroys the flag, so all of them come
/// before the sums.
#[inline(always)]
fn multiply_chunk(words: &[usize; 4], factor: usize, mut carry: usize) -> ([usize; 4], usize) {
    let mut flag = false;
    let sums = words.map(|word| word.carrying_mul(factor, 0)).map(|(low, high)| {
        let sum;
        (sum, flag) = add_words(low, std::mem::replace(&mut carry, high), flag);
        sum
    });
    (sums, add_words(carry, 0, flag).0)
}

/// Adds `words * factor` to as many words of `target`, and gives the carry.
#[inline]
pub(super) fn add_product(target: &mut [usize], words: &[usize], factor: usize) -> usize {
    target.iter_mut().zip(words).fold(0, |carry, (target, word)| {
        let high;
        (*target, high) = word.carrying_mul_add(factor, *target, carry);
        high
    })
}

/// Subtracts `words * factor` from as many words of `target`, and gives the borrow.
#[inline]
pub(super) fn subtract_product(target: &mut [usize], words: &[usize], factor: usize) -> usize {
    target.iter_mut().zip(words).fold(0, |carry, (target, word)| {
        let (low, high) = word.carrying_mul(factor, carry);
        let borrow;
        (*target, borrow) = target.overflowing_sub(low);
        high + usize::from(borrow)
    })
}

/// Adds one, dropping any carry out of the last word.
pub(super) fn increment(words: &mut [usize]) {
    for word in words {
        *word = word.wrapping_add(1);
        if *word != 0 {
            break;
        }
    }
}

/// Replaces `words` by their two's complement.
pub(super) fn negate(words: &mut [usize]) {
    words.iter_mut().for_each(|word| *word = !*word);
    increment(words);
}

/// `words` shifted by less than a word, in one word more.
#[inline]
pub(super) fn shifted_left(words: &[usize], bits: usize) -> impl ExactSizeIterator<Item = usize> {
    let word = |at: usize| words.get(at).copied().unwrap_or(0);
    (0..words.len() + 1)
        .map(move |at| word(at) << bits | word(at.wrapping_sub(1)) >> 1 >> (BITS - 1 - bits))
}

/// `words` shifted by less than a word.
#[inline]
pub(super) fn shifted_right(words: &[usize], bits: usize) -> impl ExactSizeIterator<Item = usize> {
    let word = |at: usize| words.get(at).copied().unwrap_or(0);
    (0..words.len()).map(move |at| words[at] >> bits | word(at + 1) << 1 << (BITS - 1 - bits))
}
