//! A table's objects and the locks on them.
//!
//! A hashed table that asks for concurrency is split into stripes by the hashes of its keys. Any
//! other table is one stripe. Whoever locks several locks them in order.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use smallvec::SmallVec;

use super::hashed::{Hashed, Probe};
use super::row::{Row, Totals, key_of};
use super::sorted::Sorted;
use super::{Options, Type, WriteConcurrency};
use crate::heap::{Fragment, Heap};
use crate::term::Term;

const STRIPES: usize = 32;

pub(crate) struct Storage {
    stripes: Box<[Stripe]>,
    ty: Type,
    /// Where an object has its key.
    index: usize,
    is_fixed: AtomicBool,
}

/// No two locks share a cache line.
#[repr(align(64))]
struct Stripe(RwLock<Part>);

struct Part {
    rows: Rows,
    totals: Totals,
}

enum Rows {
    Hashed(Hashed),
    Sorted(Sorted),
}

/// How far a traversal has come. It stays valid whatever happens to the table.
#[derive(Clone, Copy)]
pub(crate) enum Cursor<'a> {
    Start,
    /// After a key, in an `ordered_set`.
    Key(Term<'a>),
    /// After a row of a hashed table: its serial number and its stripe.
    Place(u64),
}

/// Which rows of an `ordered_set` a traversal visits. Other tables have one order and no ranges.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scan<'a> {
    pub(crate) descending: bool,
    /// A pattern that every wanted key matches.
    pub(crate) pattern: Option<Term<'a>>,
}

impl Stripe {
    #[inline]
    fn read(&self) -> RwLockReadGuard<'_, Part> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn write(&self) -> RwLockWriteGuard<'_, Part> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Part {
    #[inline]
    fn get(&self, probe: Probe<'_>) -> &[Fragment] {
        match &self.rows {
            Rows::Hashed(rows) => rows.get(probe),
            Rows::Sorted(rows) => rows.get(probe.key),
        }
    }

    #[inline]
    fn change<R>(
        &mut self,
        probe: Probe<'_>,
        is_fixed: bool,
        change: impl FnOnce(&mut Row<'_>) -> R,
    ) -> R {
        match &mut self.rows {
            Rows::Hashed(rows) => rows.change(probe, &mut self.totals, is_fixed, change),
            Rows::Sorted(rows) => rows.change((probe.key, probe.index), &mut self.totals, change),
        }
    }
}

impl Storage {
    pub(super) fn new(options: &Options) -> Storage {
        let is_sorted = options.ty == Type::OrderedSet;
        let is_shared =
            options.read_concurrency || options.write_concurrency != WriteConcurrency::No;
        let rows = || match is_sorted {
            true => Rows::Sorted(Sorted::default()),
            false => Rows::Hashed(Hashed::default()),
        };
        let stripe = |_| Stripe(RwLock::new(Part { rows: rows(), totals: Totals::default() }));
        let stripes = (0..if is_shared && !is_sorted { STRIPES } else { 1 }).map(stripe).collect();
        Storage { stripes, ty: options.ty, index: options.key, is_fixed: AtomicBool::new(false) }
    }

    /// The stripe of a key, and how to find it there.
    #[inline]
    fn locate<'a>(&self, key: Term<'a>) -> (usize, Probe<'a>) {
        let hash = if self.ty == Type::OrderedSet { 0 } else { key.hash() };
        // A stripe's hash table uses the lowest bits and the highest.
        ((hash >> 40) as usize & (self.stripes.len() - 1), Probe { key, hash, index: self.index })
    }

    #[inline]
    pub(crate) fn is_fixed(&self) -> bool {
        self.is_fixed.load(SeqCst)
    }

    /// While it is fixed, a traversal can go on from a key that has been deleted.
    pub(super) fn set_fixed(&self, is_fixed: bool) {
        self.is_fixed.store(is_fixed, SeqCst);
        for stripe in self.stripes.iter().filter(|_| !is_fixed) {
            if let Rows::Hashed(rows) = &mut stripe.write().rows {
                rows.tidy();
            }
        }
    }

    /// Looks at the objects with `key`.
    #[inline]
    pub(crate) fn read<R>(&self, key: Term<'_>, read: impl FnOnce(&[Fragment]) -> R) -> R {
        let (stripe, probe) = self.locate(key);
        read(self.stripes[stripe].read().get(probe))
    }

    /// Changes the objects with `key`.
    #[inline]
    pub(crate) fn change<R>(&self, key: Term<'_>, change: impl FnOnce(&mut Row<'_>) -> R) -> R {
        let (stripe, probe) = self.locate(key);
        self.stripes[stripe].write().change(probe, self.is_fixed(), change)
    }

    /// Inserts objects, each given with its key, as one step. With `only_new` it does nothing if
    /// it has any of the keys. Tells whether it inserted them.
    pub(crate) fn insert_all(&self, objects: &[(Term<'_>, Term<'_>)], only_new: bool) -> bool {
        let prepare = |&(key, object)| (self.locate(key), Fragment::new(object));
        let objects: Vec<_> = objects.iter().map(prepare).collect();
        let needed = objects.iter().fold(0_u32, |needed, ((stripe, _), _)| needed | 1 << stripe);
        let lock = |at: usize| (needed >> at & 1 != 0).then(|| self.stripes[at].write());
        let mut parts: SmallVec<[_; STRIPES]> = (0..self.stripes.len()).map(lock).collect();
        let has = |stripe: usize, probe| parts[stripe].iter().any(|it| !it.get(probe).is_empty());
        if only_new && objects.iter().any(|&((stripe, probe), _)| has(stripe, probe)) {
            return false;
        }
        for ((stripe, probe), object) in objects {
            let part = parts[stripe].as_mut().expect("its stripe is locked");
            part.change(probe, self.is_fixed(), |row| row.insert(self.ty, object));
        }
        true
    }

    /// Removes all the objects as one step, and counts them.
    pub(crate) fn clear(&self) -> usize {
        let mut parts: Vec<_> = self.stripes.iter().map(Stripe::write).collect();
        let clear = |part: &mut RwLockWriteGuard<'_, Part>| {
            match &mut part.rows {
                Rows::Hashed(rows) => rows.clear(self.is_fixed()),
                Rows::Sorted(rows) => *rows = Sorted::default(),
            }
            std::mem::take(&mut part.totals).objects
        };
        parts.iter_mut().map(clear).sum()
    }

    /// What it holds at one moment.
    pub(crate) fn totals(&self) -> Totals {
        let parts: SmallVec<[_; STRIPES]> = self.stripes.iter().map(Stripe::read).collect();
        parts.iter().fold(Totals::default(), |sum, part| Totals {
            objects: sum.objects + part.totals.objects,
            words: sum.words + part.totals.words,
        })
    }

    /// The cursor after `key`. A hashed table has one only for a key that it has, or that it had
    /// since it was fixed.
    pub(crate) fn cursor_after<'a>(&self, key: Term<'a>) -> Option<Cursor<'a>> {
        let (stripe, probe) = self.locate(key);
        if self.ty != Type::OrderedSet
            && let Rows::Hashed(rows) = &self.stripes[stripe].read().rows
        {
            let (serial, _) =
                rows.serial(probe).filter(|&(_, is_gap)| !is_gap || self.is_fixed())?;
            return Some(place(stripe, serial));
        }
        Some(Cursor::Key(key))
    }

    /// Visits the rows after `cursor` while `visit` holds. Gives the cursor after the row for which
    /// it did not, and nothing if the rows ran out.
    #[inline]
    pub(crate) fn scan<'a>(
        &self,
        heap: &'a Heap,
        cursor: Cursor<'_>,
        scan: Scan<'_>,
        mut visit: impl FnMut(&[Fragment]) -> bool,
    ) -> Option<Cursor<'a>> {
        let (after, first, mut end) = match cursor {
            Cursor::Start => (None, 0, u64::MAX),
            Cursor::Key(key) => (Some(key), 0, u64::MAX),
            Cursor::Place(place) => (None, place as usize % STRIPES, place / STRIPES as u64),
        };
        for (at, stripe) in self.stripes.iter().enumerate().skip(first) {
            match &stripe.read().rows {
                Rows::Hashed(rows) => {
                    if let Some((serial, _)) = rows.rows(end).find(|(_, objects)| !visit(objects)) {
                        return Some(place(at, serial));
                    }
                    end = u64::MAX;
                }
                Rows::Sorted(rows) => {
                    let mut last = None;
                    rows.scan(after, scan.pattern, scan.descending, |objects| {
                        if !visit(objects) {
                            last = key_of(objects, self.index).map(|key| heap.import(key));
                        }
                        last.is_none()
                    });
                    return last.map(Cursor::Key);
                }
            }
        }
        None
    }

    /// Looks at the objects in a slot. Beyond the last, gives by how many slots.
    pub(crate) fn slot<R>(
        &self,
        mut at: usize,
        read: impl Fn(&[Fragment]) -> R,
    ) -> Result<R, usize> {
        for stripe in &self.stripes {
            let slot = match &stripe.read().rows {
                Rows::Hashed(rows) => rows.slot(at).map(&read),
                Rows::Sorted(rows) => rows.slot(at).map(&read),
            };
            match slot {
                Ok(result) => return Ok(result),
                Err(rest) => at = rest,
            }
        }
        Err(at)
    }
}

fn place(stripe: usize, serial: u64) -> Cursor<'static> {
    Cursor::Place(serial * STRIPES as u64 + stripe as u64)
}
