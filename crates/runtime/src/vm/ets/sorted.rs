//! The objects of an `ordered_set`, in a B-tree.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::{Entry, Range};
use std::ops::Bound;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::row::{Objects, Row, Totals, key_of};
use super::spec::compare_with_pattern;
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::sys::memory;

/// How many rows before it needs an object a scan asks for its memory.
const LOOK_AHEAD: usize = 8;

#[derive(Default)]
pub(super) struct Sorted(BTreeMap<Key, Objects>);

/// A term that is not borrowed. In the tree it points into its own object, and is set again
/// whenever that is replaced. Any other lasts for one call, which borrows its term.
struct Key {
    word: AtomicUsize,
    /// [`Term::abridged`], which spares most searches a look at the objects on their way.
    abridged: u128,
    /// Unless `Equal`, the term is a pattern, and the key is on this side of all that it may match.
    side: Ordering,
}

impl Key {
    #[inline]
    fn new(term: Term<'_>, side: Ordering) -> Key {
        Key { word: AtomicUsize::new(term.word()), abridged: term.abridged(), side }
    }

    #[inline]
    fn term(&self) -> Term<'_> {
        // SAFETY: the term outlives the key, as the type's comment explains.
        unsafe { Term::from_word(self.word.load(Relaxed)) }
    }
}

impl Ord for Key {
    #[inline(always)]
    fn cmp(&self, other: &Key) -> Ordering {
        match (self.side, other.side) {
            (Ordering::Equal, Ordering::Equal) if self.abridged > other.abridged => {
                Ordering::Greater
            }
            (Ordering::Equal, Ordering::Equal) if self.abridged < other.abridged => Ordering::Less,
            (Ordering::Equal, Ordering::Equal) => self.term().compare(other.term()),
            (Ordering::Equal, side) => {
                compare_with_pattern(other.term(), self.term()).then(side).reverse()
            }
            (side, _) => compare_with_pattern(self.term(), other.term()).then(side),
        }
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Key) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}

impl Sorted {
    #[inline]
    pub(super) fn get(&self, key: Term<'_>) -> &[Fragment] {
        self.0.get(&Key::new(key, Ordering::Equal)).map_or(&[], |objects| objects)
    }

    /// Changes the row for `key`, which is at `index` in an object.
    #[inline]
    pub(super) fn change<R>(
        &mut self,
        (key, index): (Term<'_>, usize),
        totals: &mut Totals,
        change: impl FnOnce(&mut Row<'_>) -> R,
    ) -> R {
        let (mut entry, mut new) = (self.0.entry(Key::new(key, Ordering::Equal)), Objects::new());
        let objects = match &mut entry {
            Entry::Occupied(entry) => entry.get_mut(),
            Entry::Vacant(_) => &mut new,
        };
        let result = change(&mut Row { objects, totals });
        match (key_of(objects, index).map(Term::word), entry) {
            (Some(word), entry) => {
                entry.key().word.store(word, Relaxed);
                entry.or_insert(new);
            }
            (None, Entry::Occupied(entry)) => drop(entry.remove()),
            (None, Entry::Vacant(_)) => {}
        }
        result
    }

    /// Visits rows while `visit` holds: those beyond the key `after`, whose keys `pattern` may
    /// match.
    #[inline]
    pub(super) fn scan<'s>(
        &'s self,
        after: Option<Term<'_>>,
        pattern: Option<Term<'_>>,
        descending: bool,
        mut visit: impl FnMut(&[Fragment]) -> bool,
    ) {
        let side = if descending { Ordering::Greater } else { Ordering::Less };
        let start = after.map(|key| Key::new(key, Ordering::Equal));
        let start = start.or(pattern.map(|pattern| Key::new(pattern, side)));
        let start = start.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        let bounds = if descending { (Bound::Unbounded, start) } else { (start, Bound::Unbounded) };
        let mut rows = self.0.range::<Key, _>(bounds);
        let next =
            |rows: &mut Range<'s, _, _>| if descending { rows.next_back() } else { rows.next() };
        let (mut seen, mut ahead) = (0, None);
        while let Some((key, objects)) = next(&mut rows) {
            let is_beyond = |pattern| compare_with_pattern(pattern, key.term()).is_ne();
            if pattern.is_some_and(is_beyond) || !visit(objects) {
                return;
            }
            // The objects lie in the order of their arrival, so a long scan would wait for each.
            seen += 1;
            if seen >= LOOK_AHEAD {
                let count = if ahead.is_none() { LOOK_AHEAD } else { 1 };
                let ahead = ahead.get_or_insert_with(|| rows.clone());
                for (key, objects) in std::iter::from_fn(|| next(ahead)).take(count) {
                    memory::prefetch(key.term().word());
                    memory::prefetch(objects[0].term().word());
                }
            }
        }
    }

    /// Takes the upper half of the rows, of which there are several, and gives its least key.
    pub(super) fn split_in_half(&mut self) -> (Fragment, Sorted) {
        let middle = self.0.keys().nth(self.0.len() / 2).expect("there are rows");
        let middle = Fragment::new(middle.term());
        let upper = Sorted(self.0.split_off(&Key::new(middle.term(), Ordering::Equal)));
        (middle, upper)
    }

    /// Takes all the rows of `other`, which has none of these keys.
    pub(super) fn append(&mut self, other: &mut Sorted) {
        self.0.append(&mut other.0);
    }

    pub(super) fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.0.values().flatten().for_each(|object| totals.count(object));
        totals
    }

    /// The row at a position. Beyond the end, gives what is left of `at`.
    pub(super) fn slot(&self, at: usize) -> Result<&[Fragment], usize> {
        self.0.values().nth(at).map(|objects| &**objects).ok_or_else(|| at - self.0.len())
    }
}
