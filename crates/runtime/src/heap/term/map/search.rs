//! Finding a key among those of a flat map.

use crate::heap::term::Term;

/// Generated code finds constant keys itself, so where this one lies is hard to predict, and so is
/// the size of its map. It therefore looks at four keys at a time, with no branch among them.
#[inline(always)]
pub(super) fn position_of_word(keys: &[Term<'_>], key: Term<'static>) -> Option<usize> {
    const MISSING: usize = usize::MAX;

    let last = keys.len().checked_sub(1)?;
    let among = |places: [usize; 4]| {
        let choose = |found, at: usize| {
            // SAFETY: no place is beyond the last.
            std::hint::select_unpredictable(unsafe { keys.get_unchecked(at) }.0 == key.0, at, found)
        };
        choose(choose(choose(choose(MISSING, places[0]), places[1]), places[2]), places[3])
    };
    let mut found = MISSING;
    if last < 4 {
        found = among([0, last / 2, last.div_ceil(2), last]);
    } else {
        let mut next = 0;
        while found == MISSING && next <= last {
            let at = next.min(last - 3);
            found = among([at, at + 1, at + 2, at + 3]);
            next += 4;
        }
    }
    (found != MISSING).then_some(found)
}

pub(super) fn position_of_structure(keys: &[Term<'_>], key: Term<'_>) -> Option<usize> {
    if let Some(elements) = key.as_tuple() {
        match *elements {
            [a, b] if a.as_immediate().is_some() && b.as_immediate().is_some() => {
                return position_of_row(keys, [a, b]);
            }
            [a, b, c] if elements.iter().all(|it| it.as_immediate().is_some()) => {
                return position_of_row(keys, [a, b, c]);
            }
            _ => {}
        }
    } else if let Some(bits) = key.as_bits() {
        return keys.iter().position(|it| it.as_bits().is_some_and(|it| it == bits));
    }
    keys.binary_search_by(|it| it.compare_exact(key)).ok()
}

/// The position of the tuple of these immediates. No load waits for another, so to look at every key
/// takes less time than the few comparisons of a binary search.
#[inline(always)]
fn position_of_row<const N: usize>(keys: &[Term<'_>], row: [Term<'_>; N]) -> Option<usize> {
    let differences =
        |other: [Term<'_>; N]| (0..N).fold(0, |bits, at| bits | other[at].0 ^ row[at].0);
    keys.iter().position(|it| it.as_array().is_some_and(|other| differences(other) == 0))
}
