//! Maps: flat up to 32 keys, and [tries](trie) beyond.
//!
//! A flat map is the tuple of its keys in key order, then the values. An update that adds no key
//! shares that tuple.

mod search;
mod trie;

use std::cmp::Ordering;

use erlcast_abi::term::FLAT_MAP_LIMIT;
use smallvec::SmallVec;

use self::search::{position_of_structure, position_of_word};
use super::{Kind, Term};
use crate::heap::Heap;

/// A term that is a map.
#[derive(Clone, Copy)]
pub(crate) struct Map<'a>(Term<'a>);

/// A key and its value.
pub(crate) type Pair<'a> = (Term<'a>, Term<'a>);

/// Room for the pairs of any flat map.
pub(crate) type Pairs<'a> = SmallVec<[Pair<'a>; FLAT_MAP_LIMIT]>;

enum Form<'a> {
    Flat(Flat<'a>),
    Trie { len: usize, root: Term<'a> },
}

#[derive(Clone, Copy)]
struct Flat<'a> {
    /// The tuple of keys, then the values.
    fields: &'a [Term<'a>],
    keys: &'a [Term<'a>],
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn as_map(self) -> Option<Map<'a>> {
        self.is_map().then_some(Map(self))
    }
}

impl Heap {
    /// The map of `pairs`. Of several values for one key it has the last.
    pub(crate) fn map<'a>(&'a self, pairs: impl IntoIterator<Item = Pair<'a>>) -> Term<'a> {
        Map::new(self, &mut pairs.into_iter().collect::<Pairs<'a>>()).0
    }
}

impl<'a> Map<'a> {
    #[inline]
    pub(super) fn of(term: Term<'a>) -> Map<'a> {
        Map(term)
    }

    /// The map of `pairs`, which it may reorder. Of several values for one key it has the last.
    pub(crate) fn new(heap: &'a Heap, pairs: &mut [Pair<'a>]) -> Map<'a> {
        if pairs.len() > FLAT_MAP_LIMIT {
            let entries = trie::sort(pairs);
            if entries.len() > FLAT_MAP_LIMIT {
                return Map::trie(heap, entries.len(), trie::build(heap, &entries, pairs));
            }
            return Map::new(
                heap,
                &mut entries.iter().map(|it| pairs[it.index]).collect::<Pairs>(),
            );
        }
        // An insertion sort, which takes one comparison for each pair that is in order already.
        let mut len = 0_usize;
        for at in 0..pairs.len() {
            let pair = pairs[at];
            let place = match len.checked_sub(1).map(|last| pairs[last].0.compare_exact(pair.0)) {
                None | Some(Ordering::Less) => Err(len),
                _ => pairs[..len].binary_search_by(|it| it.0.compare_exact(pair.0)),
            };
            if let Err(place) = place {
                pairs.copy_within(place..len, place + 1);
                len += 1;
            }
            pairs[place.unwrap_or_else(|place| place)] = pair;
        }
        Map::from_sorted(heap, len, None, |at| pairs[at])
    }

    /// The flat map of `len` pairs in key order, whose tuple of keys may exist already.
    #[inline(always)]
    fn from_sorted(
        heap: &'a Heap,
        len: usize,
        keys: Option<Term<'a>>,
        pair: impl Fn(usize) -> Pair<'a>,
    ) -> Map<'a> {
        let keys = keys.unwrap_or_else(|| heap.object_by(Kind::Tuple, len, |at| pair(at).0));
        let field = |at: usize| at.checked_sub(1).map_or(keys, |at| pair(at).1);
        Map(heap.object_by(Kind::FlatMap, 1 + len, field))
    }

    #[inline]
    fn trie(heap: &'a Heap, len: usize, root: Term<'a>) -> Map<'a> {
        Map(heap.object(Kind::HashMap, &[Term::small(len as isize), root]))
    }

    #[inline(always)]
    fn form(self) -> Form<'a> {
        let fields = self.0.fields();
        match fields[0].as_small() {
            None => Form::Flat(Flat { fields, keys: fields[0].fields() }),
            Some(len) => Form::Trie { len: len as usize, root: fields[1] },
        }
    }

    #[inline]
    pub(crate) fn term(self) -> Term<'a> {
        self.0
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        let fields = self.0.fields();
        fields[0].as_small().map_or(fields.len() - 1, |len| len as usize)
    }

    #[inline(always)]
    pub(crate) fn get(self, key: Term<'_>) -> Option<Term<'a>> {
        match self.form() {
            Form::Flat(flat) => flat.fields.get(1 + flat.position(key)?).copied(),
            Form::Trie { root, .. } => trie::get(root, key),
        }
    }

    /// The map in which `key` has `value`, if this one is flat and the key is an immediate. That is
    /// most updates, and one that adds no key takes no call.
    #[inline(always)]
    pub(crate) fn set_in_flat(
        self,
        heap: &'a Heap,
        key: Term<'a>,
        value: Term<'a>,
        may_add: bool,
    ) -> Option<Map<'a>> {
        let Form::Flat(flat) = self.form() else { return None };
        match position_of_word(flat.keys, key.as_immediate()?) {
            Some(at) => Some(self.replace_at(heap, flat, at, value)),
            None => may_add.then(|| flat.add(heap, key, value)),
        }
    }

    #[inline(always)]
    fn replace_at(self, heap: &'a Heap, flat: Flat<'a>, at: usize, value: Term<'a>) -> Map<'a> {
        if flat.fields[1 + at].0 == value.0 {
            return self;
        }
        Map(heap.object_but(Kind::FlatMap, flat.fields, (1 + at, value)))
    }

    /// The map in which `key` has `value`.
    #[inline]
    pub(crate) fn put(self, heap: &'a Heap, key: Term<'a>, value: Term<'a>) -> Map<'a> {
        self.set(heap, key, value, true).unwrap_or(self)
    }

    /// The same, if it has that key.
    #[inline]
    pub(crate) fn update(self, heap: &'a Heap, key: Term<'a>, value: Term<'a>) -> Option<Map<'a>> {
        self.set(heap, key, value, false)
    }

    #[inline]
    fn set(self, heap: &'a Heap, key: Term<'a>, value: Term<'a>, may_add: bool) -> Option<Map<'a>> {
        match self.form() {
            Form::Flat(flat) => match flat.position(key) {
                Some(at) => Some(self.replace_at(heap, flat, at, value)),
                None => may_add.then(|| flat.add(heap, key, value)),
            },
            Form::Trie { len, root } => {
                let (new, added) = trie::set(heap, root, key, value, may_add)?;
                Some(if new.0 == root.0 {
                    self
                } else {
                    Map::trie(heap, len + added as usize, new)
                })
            }
        }
    }

    /// Sets the leading pairs whose keys a flat map has, in one copy of it. Gives how many.
    #[inline(always)]
    pub(crate) fn update_many(self, heap: &'a Heap, pairs: &[[Term<'a>; 2]]) -> (Map<'a>, usize) {
        let (Form::Flat(flat), Some(&[key, value])) = (self.form(), pairs.first()) else {
            return (self, 0);
        };
        let Some(at) = flat.position(key) else { return (self, 0) };
        let mut done = 1;
        let copy = heap.object_from(Kind::FlatMap, &[flat.fields], |fields| {
            fields[1 + at] = value;
            while let Some(&[key, value]) = pairs.get(done)
                && let Some(at) = flat.position(key)
            {
                fields[1 + at] = value;
                done += 1;
            }
        });
        (Map(copy), done)
    }

    /// The value of `key`, and the map without it.
    pub(crate) fn take(self, heap: &'a Heap, key: Term<'_>) -> Option<(Term<'a>, Map<'a>)> {
        match self.form() {
            Form::Flat(flat @ Flat { fields, keys }) => {
                let at = flat.position(key)?;
                let keys = heap.object_from(Kind::Tuple, &[&keys[..at], &keys[at + 1..]], |_| {});
                let parts = [&fields[..1 + at], &fields[2 + at..]];
                Some((
                    fields[1 + at],
                    Map(heap.object_from(Kind::FlatMap, &parts, |it| it[0] = keys)),
                ))
            }
            Form::Trie { len, root } if len > FLAT_MAP_LIMIT + 1 => {
                let (value, root) = trie::take(heap, root, key)?;
                Some((value, Map::trie(heap, len - 1, root)))
            }
            Form::Trie { .. } => {
                let value = self.get(key)?;
                Some((value, Map(heap.map(self.iter().filter(|pair| pair.0 != key)))))
            }
        }
    }

    /// The map with the keys of both, and the values of `other` where both have a key.
    pub(crate) fn merge(self, heap: &'a Heap, other: Map<'a>) -> Map<'a> {
        match (self.form(), other.form()) {
            _ if other.len() == 0 => self,
            _ if self.len() == 0 || self.0.0 == other.0.0 => other,
            (Form::Flat(left), Form::Flat(right)) => left.merge(heap, right).unwrap_or(other),
            (Form::Trie { .. }, Form::Flat(right)) => {
                right.pairs().fold(self, |map, (key, value)| map.put(heap, key, value))
            }
            (Form::Flat(left), Form::Trie { .. }) => (left.pairs())
                .filter(|&(key, _)| other.get(key).is_none())
                .fold(other, |map, (key, value)| map.put(heap, key, value)),
            (Form::Trie { len, root }, Form::Trie { len: more, root: right }) => {
                let (root, common) = trie::merge(heap, root, right);
                Map::trie(heap, len + more - common, root)
            }
        }
    }

    /// Its pairs, in the order of `maps:next/1`.
    pub(crate) fn iter(self) -> impl DoubleEndedIterator<Item = Pair<'a>> + use<'a> {
        let (flat, mut pairs) = (self.flat(), Vec::new());
        if flat.is_none() {
            pairs.reserve_exact(self.len());
            self.for_each(|key, value| pairs.push((key, value)));
        }
        flat.into_iter().flat_map(Flat::pairs).chain(pairs)
    }

    /// Its pairs in key order.
    pub(crate) fn sorted(self) -> Vec<Pair<'a>> {
        let mut pairs: Vec<_> = self.iter().collect();
        if self.flat().is_none() {
            pairs.sort_unstable_by(|a, b| a.0.compare_exact(b.0));
        }
        pairs
    }

    /// Visits its pairs in the order of [`Map::iter`], without allocating.
    #[inline]
    pub(crate) fn for_each(self, mut visit: impl FnMut(Term<'a>, Term<'a>)) {
        match self.form() {
            Form::Flat(flat) => flat.pairs().for_each(|(key, value)| visit(key, value)),
            Form::Trie { root, .. } => trie::walk::<false>(root, &mut visit),
        }
    }

    /// Combines its pairs from the last to the first, as suits building a list.
    #[inline]
    pub(crate) fn fold_back<T: Copy>(self, mut result: T, add: impl Fn(Pair<'a>, T) -> T) -> T {
        match self.form() {
            Form::Flat(flat) => flat.pairs().rev().for_each(|pair| result = add(pair, result)),
            Form::Trie { root, .. } => {
                trie::walk::<true>(root, &mut |key, value| result = add((key, value), result));
            }
        }
        result
    }

    /// Adds a batch of its pairs to `pairs`, from a position that starts at 0. Gives the position
    /// of the next batch, or 0 after the last. There is no result for a position beyond the end.
    pub(crate) fn batch(self, position: usize, pairs: &mut Pairs<'a>) -> Option<usize> {
        match self.form() {
            Form::Flat(flat) => (position <= flat.keys.len()).then(|| {
                pairs.extend(flat.pairs());
                0
            }),
            Form::Trie { len, root } => trie::batch(root, len, position, pairs),
        }
    }

    fn flat(self) -> Option<Flat<'a>> {
        match self.form() {
            Form::Flat(flat) => Some(flat),
            Form::Trie { .. } => None,
        }
    }
}

impl<'a> Flat<'a> {
    #[inline]
    fn pairs(self) -> impl DoubleEndedIterator<Item = Pair<'a>> {
        self.keys.iter().copied().zip(self.fields[1..].iter().copied())
    }

    #[inline(always)]
    fn position(self, key: Term<'_>) -> Option<usize> {
        match key.as_immediate() {
            Some(key) => position_of_word(self.keys, key),
            None => position_of_structure(self.keys, key),
        }
    }

    /// Adds a key that it does not have.
    #[inline(never)]
    fn add(self, heap: &'a Heap, key: Term<'a>, value: Term<'a>) -> Map<'a> {
        if self.keys.len() == FLAT_MAP_LIMIT {
            return Map(heap.map(self.pairs().chain([(key, value)])));
        }
        let at = self.keys.partition_point(|it| it.compare_exact(key).is_lt());
        let keys = heap.object_around(Kind::Tuple, self.keys, (at, key), |_| {});
        Map(heap.object_around(Kind::FlatMap, self.fields, (1 + at, value), |it| it[0] = keys))
    }

    /// The map with the values of `other`, if it has the very words of all its keys. Most merges put
    /// a few options over their defaults, and this orders no keys.
    fn update_from(self, heap: &'a Heap, other: Flat<'a>) -> Option<Map<'a>> {
        let mut places = [0_u8; FLAT_MAP_LIMIT];
        let mut unseen = self.keys.iter().enumerate();
        for (place, key) in places.iter_mut().zip(other.keys) {
            *place = unseen.find(|(_, own)| own.0 == key.0)?.0 as u8;
        }
        Some(Map(heap.object_from(Kind::FlatMap, &[self.fields], |fields| {
            for (&place, &value) in places.iter().zip(&other.fields[1..]) {
                fields[1 + usize::from(place)] = value;
            }
        })))
    }

    /// The merged map, unless that is `other`.
    fn merge(self, heap: &'a Heap, other: Flat<'a>) -> Option<Map<'a>> {
        if self.fields[0].0 == other.fields[0].0 {
            return None;
        }
        if other.keys.len() <= self.keys.len()
            && let Some(updated) = self.update_from(heap, other)
        {
            return Some(updated);
        }
        // Where each pair of the result comes from: an index, which is marked for one of `other`'s.
        const OTHERS: u8 = 0x80;
        let mut sources = [0_u8; 2 * FLAT_MAP_LIMIT];
        let (mut len, mut left, mut right) = (0, 0, 0);
        loop {
            let order = match (self.keys.get(left), other.keys.get(right)) {
                (Some(own), Some(key)) => own.compare_exact(*key),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => break,
            };
            sources[len] = if order.is_lt() { left as u8 } else { right as u8 | OTHERS };
            len += 1;
            left += usize::from(order.is_le());
            right += usize::from(order.is_ge());
        }
        let pair = |at: usize| {
            let source = if sources[at] & OTHERS == 0 { &self } else { &other };
            source.pair(usize::from(sources[at] & !OTHERS))
        };
        match len {
            _ if len == other.keys.len() => None,
            _ if len > FLAT_MAP_LIMIT => Some(Map(heap.map((0..len).map(pair)))),
            _ => {
                let keys = (len == self.keys.len()).then_some(self.fields[0]);
                Some(Map::from_sorted(heap, len, keys, pair))
            }
        }
    }

    #[inline(always)]
    fn pair(self, at: usize) -> Pair<'a> {
        (self.keys[at], self.fields[1 + at])
    }
}
