//! How a table is divided into stripes.
//!
//! A hashed table that asks for concurrency is divided once, by the hashes of its keys. An
//! `ordered_set` with `write_concurrency` is divided into ranges of keys, which are redrawn when
//! one has grown too large. Any other table is one stripe.

use std::ops::{Deref, Range};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use super::hashed::{Hashed, Probe};
use super::row::Totals;
use super::sorted::Sorted;
use super::spec::compare_with_pattern;
use super::stripe::{Part, Rows, Stripe};
use super::{Options, Type, WriteConcurrency};
use crate::heap::Fragment;
use crate::heap::term::Term;

/// The stripes of a hashed table.
pub(super) const STRIPES: usize = 32;
/// The objects that any range may have. Tests have few keys, and need many ranges.
const SMALL_RANGE: usize = if cfg!(test) { 4 } else { 64 };
/// A larger range may have one part in so many of its table.
const SHARES: usize = 16;

pub(super) enum Layout {
    Fixed(Stripes),
    /// Every access shares the lock, and only redrawing excludes them.
    Ranged(RwLock<Stripes>),
}

pub(super) struct Stripes {
    pub(super) all: Vec<Stripe>,
    /// The least key that each range but the first may have.
    bounds: Vec<Fragment>,
    /// The most objects that a stripe should have.
    pub(super) limit: usize,
    is_sorted: bool,
    /// Where an object has its key.
    index: usize,
}

/// The stripes, which stay as they are while this lasts.
pub(super) enum Held<'a> {
    Fixed(&'a Stripes),
    Ranged(RwLockReadGuard<'a, Stripes>),
}

impl Layout {
    pub(super) fn new(options: &Options) -> Layout {
        let is_sorted = options.ty == Type::OrderedSet;
        let has_writers = options.write_concurrency != WriteConcurrency::No;
        let rows = || match is_sorted {
            true => Rows::Sorted(Sorted::default()),
            false => Rows::Hashed(Hashed::default()),
        };
        let is_striped = !is_sorted && (has_writers || options.read_concurrency);
        let count = if is_striped { STRIPES } else { 1 };
        let all = (0..count).map(|_| Stripe::new(rows(), Totals::default())).collect();
        let stripes =
            Stripes { all, bounds: Vec::new(), limit: usize::MAX, is_sorted, index: options.key };
        match is_sorted && has_writers {
            true => Layout::Ranged(RwLock::new(Stripes { limit: SMALL_RANGE, ..stripes })),
            false => Layout::Fixed(stripes),
        }
    }

    #[inline]
    pub(super) fn hold(&self) -> Held<'_> {
        match self {
            Layout::Fixed(stripes) => Held::Fixed(stripes),
            Layout::Ranged(lock) => {
                Held::Ranged(lock.read().unwrap_or_else(PoisonError::into_inner))
            }
        }
    }

    /// Splits the ranges that are too large, and merges small ones. The caller holds nothing.
    #[cold]
    pub(super) fn redraw(&self) {
        if let Layout::Ranged(lock) = self {
            lock.write().unwrap_or_else(PoisonError::into_inner).redraw();
        }
    }
}

impl Deref for Held<'_> {
    type Target = Stripes;

    #[inline]
    fn deref(&self) -> &Stripes {
        match self {
            Held::Fixed(stripes) => stripes,
            Held::Ranged(stripes) => stripes,
        }
    }
}

impl Stripes {
    /// The stripe of a key, and how to find it there.
    #[inline(always)]
    pub(super) fn locate<'a>(&self, key: Term<'a>) -> (usize, Probe<'a>) {
        let index = self.index;
        if self.is_sorted {
            let at = self.bounds.partition_point(|bound| bound.term().compare(key).is_le());
            return (at, Probe { key, hash: 0, index });
        }
        let hash = key.table_hash();
        // A stripe's hash table uses the lowest bits and the highest.
        ((hash >> 40) as usize & (self.all.len() - 1), Probe { key, hash, index })
    }

    /// The ranges that can have keys which `pattern` matches.
    pub(super) fn matching(&self, pattern: Term<'_>) -> Range<usize> {
        let order = |bound: &Fragment| compare_with_pattern(pattern, bound.term());
        let first = self.bounds.partition_point(|bound| order(bound).is_gt());
        first..self.bounds.partition_point(|bound| order(bound).is_ge()) + 1
    }

    fn redraw(&mut self) {
        let parts: Vec<_> = self.all.drain(..).map(Stripe::into_part).collect();
        let objects: usize = parts.iter().map(|part| part.totals.objects).sum();
        self.limit = SMALL_RANGE.max(objects / SHARES);

        let bounds = [None].into_iter().chain(self.bounds.drain(..).map(Some));
        let mut pending: Vec<_> = bounds.zip(parts).collect();
        pending.reverse();
        let mut done: Vec<(Option<Fragment>, Part)> = Vec::new();
        while let Some((bound, mut part)) = pending.pop() {
            if part.totals.objects > self.limit {
                let (middle, upper) = split(&mut part);
                pending.extend([(Some(middle), upper), (bound, part)]);
            } else if let Some((_, last)) = done.last_mut()
                && last.totals.objects + part.totals.objects <= self.limit / 2
            {
                merge(last, part);
            } else {
                done.push((bound, part));
            }
        }
        for (bound, part) in done {
            self.bounds.extend(bound);
            self.all.push(Stripe::new(part.rows, part.totals));
        }
    }
}

fn sorted(part: &mut Part) -> &mut Sorted {
    match &mut part.rows {
        Rows::Sorted(rows) => rows,
        Rows::Hashed(_) => unreachable!("only an `ordered_set` has ranges"),
    }
}

/// Takes the upper half of a range, and gives it with its least key.
fn split(part: &mut Part) -> (Fragment, Part) {
    let (middle, upper) = sorted(part).split_in_half();
    let totals = upper.totals();
    part.totals.objects -= totals.objects;
    part.totals.words -= totals.words;
    (middle, Part { rows: Rows::Sorted(upper), totals })
}

fn merge(part: &mut Part, mut next: Part) {
    sorted(part).append(sorted(&mut next));
    part.totals = part.totals + next.totals;
}
