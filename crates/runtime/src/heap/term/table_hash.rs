//! The hash of a key in the runtime's own tables. Identical terms have the same hash.
//!
//! Unlike the [hash of maps](super::hash) it decides no order that a program sees, so it need not be
//! OTP's, and takes one multiplication for each word.

use super::{NESTING, Term};

/// Odd, and without a pattern in its bits.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// What a list starts with, which no header or size is.
const LIST: u64 = u64::MAX;

impl Term<'_> {
    #[inline]
    pub(crate) fn table_hash(self) -> u64 {
        // One step leaves a pattern in the bits of neighbouring keys.
        step(absorb(MULTIPLIER, self, NESTING), 0)
    }
}

/// Mixes `word` into every bit of the state, by folding the two halves of a product.
#[inline(always)]
fn step(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word) * u128::from(MULTIPLIER);
    product as u64 ^ (product >> u64::BITS) as u64
}

#[inline(always)]
fn absorb(state: u64, term: Term<'_>, depth: u32) -> u64 {
    match (term.as_immediate(), term.as_atom()) {
        // Its address may differ from one run to the next, and the stripe of a row should not.
        (_, Some(atom)) => step(state, !u64::from(atom.name_hash())),
        (Some(term), _) => step(state, term.word() as u64),
        _ => absorb_structure(state, term, depth),
    }
}

fn absorb_structure(mut state: u64, mut term: Term<'_>, depth: u32) -> u64 {
    if let Some(bits) = term.as_bits() {
        let bytes = bits.to_bytes();
        let (words, rest) = bytes.as_chunks();
        state = step(state, bits.len() as u64);
        state = words.iter().fold(state, |state, &word| step(state, u64::from_le_bytes(word)));
        return step(state, super::hash::little_endian(rest));
    }
    let Some(depth) = depth.checked_sub(1) else { return step(state, term.hash()) };
    if let Some(elements) = term.as_tuple() {
        state = step(state, elements.len() as u64);
        return elements.iter().fold(state, |state, &element| absorb(state, element, depth));
    }
    if term.as_cons().is_none() {
        return step(state, term.hash());
    }
    state = step(state, LIST);
    while let Some((head, tail)) = term.as_cons() {
        (state, term) = (absorb(state, head, depth), tail);
    }
    absorb(state, term, depth)
}
