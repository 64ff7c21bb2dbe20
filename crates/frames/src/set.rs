//! Sparse bit sets.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::Value;

/// A set of numbered things, in ascending order.
///
/// Only the words that have a bit set are stored. A body with many values of which few are live
/// at once and a body in which all are live are thus both cheap.
#[derive(Clone, PartialEq, Eq)]
pub struct Set<T = Value> {
    /// Pairs of a word's index and its bits, which are never all zero.
    words: Vec<(u32, u64)>,
    member: PhantomData<T>,
}

impl<T: Copy + From<u32> + Into<u32>> Set<T> {
    /// Whether `member` is in the set.
    pub fn contains(&self, member: T) -> bool {
        let (index, bit) = locate(member.into());
        self.find(index).is_ok_and(|at| self.words[at].1 & bit != 0)
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.words.iter().map(|(_, bits)| bits.count_ones() as usize).sum()
    }

    /// Whether it has no members.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = T> + '_ {
        members(&self.words).map(T::from)
    }

    /// The members whose numbers are in `range`.
    pub(crate) fn range(&self, range: Range<u32>) -> impl Iterator<Item = T> + '_ {
        let first = self.words.partition_point(|&(index, _)| index < range.start / 64);
        members(&self.words[first..])
            .skip_while(move |&number| number < range.start)
            .take_while(move |&number| number < range.end)
            .map(T::from)
    }

    /// Adds `member`, and tells whether it is new.
    pub fn insert(&mut self, member: T) -> bool {
        let (index, bit) = locate(member.into());
        let at = self.find(index).unwrap_or_else(|at| {
            self.words.insert(at, (index, 0));
            at
        });
        let new = self.words[at].1 & bit == 0;
        self.words[at].1 |= bit;
        new
    }

    /// Takes `member` out, if it is there.
    pub fn remove(&mut self, member: T) {
        let (index, bit) = locate(member.into());
        if let Ok(at) = self.find(index) {
            self.words[at].1 &= !bit;
            if self.words[at].1 == 0 {
                self.words.remove(at);
            }
        }
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        let mut words = Vec::with_capacity(self.words.len().max(other.words.len()));
        let mut others = other.words.iter().copied().peekable();
        for &(index, bits) in &self.words {
            while let Some(word) = others.next_if(|word| word.0 < index) {
                words.push(word);
            }
            let more = others.next_if(|word| word.0 == index).map_or(0, |word| word.1);
            words.push((index, bits | more));
        }
        words.extend(others);
        Set { words, member: PhantomData }
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let (short, long) =
            if self.words.len() <= other.words.len() { (self, other) } else { (other, self) };
        short.mask(long, |bits| bits)
    }

    pub(crate) fn difference(&self, other: &Self) -> Self {
        self.mask(other, |bits| !bits)
    }

    /// Keeps, of each word, the bits that `keep` makes of the same word of `other`.
    fn mask(&self, other: &Self, keep: impl Fn(u64) -> u64) -> Self {
        let mut words = Vec::new();
        let mut rest = &other.words[..];
        for &(index, bits) in &self.words {
            if rest.first().is_some_and(|word| word.0 < index) {
                rest = &rest[rest.partition_point(|word| word.0 < index)..];
            }
            let mut theirs = 0;
            if let [word, later @ ..] = rest
                && word.0 == index
            {
                (theirs, rest) = (word.1, later);
            }
            if bits & keep(theirs) != 0 {
                words.push((index, bits & keep(theirs)));
            }
        }
        Set { words, member: PhantomData }
    }

    fn find(&self, index: u32) -> Result<usize, usize> {
        self.words.binary_search_by_key(&index, |word| word.0)
    }
}

fn locate(number: u32) -> (u32, u64) {
    (number / 64, 1 << (number % 64))
}

fn members(words: &[(u32, u64)]) -> impl Iterator<Item = u32> + '_ {
    words.iter().flat_map(|&(index, mut bits)| {
        std::iter::from_fn(move || {
            let number = (bits != 0).then(|| index * 64 + bits.trailing_zeros());
            bits &= bits.wrapping_sub(1);
            number
        })
    })
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Set { words: Vec::new(), member: PhantomData }
    }
}

impl<T: Copy + From<u32> + Into<u32>> Extend<T> for Set<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, members: I) {
        for member in members {
            self.insert(member);
        }
    }
}

impl<T: Copy + From<u32> + Into<u32> + fmt::Debug> fmt::Debug for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Value {
        Value(number)
    }
}

impl From<Value> for u32 {
    fn from(value: Value) -> u32 {
        value.0
    }
}
