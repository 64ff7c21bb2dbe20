//! A table's objects, and what can be done with them. Whoever locks several stripes locks them in
//! order.

use std::sync::RwLockWriteGuard;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use smallvec::SmallVec;

use super::layout::{Layout, STRIPES};
use super::row::{Row, Totals, key_of};
use super::sorted::Sorted;
use super::stripe::{Part, Rows, Stripe};
use super::{Options, Type};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};

pub(crate) struct Storage {
    layout: Layout,
    ty: Type,
    /// Where an object has its key.
    index: usize,
    is_fixed: AtomicBool,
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

impl Storage {
    pub(super) fn new(options: &Options) -> Storage {
        let (layout, is_fixed) = (Layout::new(options), AtomicBool::new(false));
        Storage { layout, ty: options.ty, index: options.key, is_fixed }
    }

    #[inline]
    pub(crate) fn is_fixed(&self) -> bool {
        self.is_fixed.load(SeqCst)
    }

    /// While it is fixed, a traversal can go on from a key that has been deleted.
    pub(super) fn set_fixed(&self, is_fixed: bool) {
        self.is_fixed.store(is_fixed, SeqCst);
        for stripe in self.layout.hold().all.iter().filter(|_| !is_fixed) {
            if let Rows::Hashed(rows) = &mut stripe.write().rows {
                rows.tidy();
            }
        }
    }

    /// Looks at the objects with `key`.
    #[inline]
    pub(crate) fn read<R>(&self, key: Term<'_>, read: impl FnOnce(&[Fragment]) -> R) -> R {
        let stripes = self.layout.hold();
        let (stripe, probe) = stripes.locate(key);
        read(stripes.all[stripe].read().get(probe))
    }

    /// Changes the objects with `key`.
    #[inline]
    pub(crate) fn change<R>(&self, key: Term<'_>, change: impl FnOnce(&mut Row<'_>) -> R) -> R {
        let (result, is_crowded) = {
            let stripes = self.layout.hold();
            let (stripe, probe) = stripes.locate(key);
            let mut part = stripes.all[stripe].write();
            (part.change(probe, self.is_fixed(), change), part.totals.objects > stripes.limit)
        };
        if is_crowded {
            self.layout.redraw();
        }
        result
    }

    /// Inserts objects, each given with its key, as one step. With `only_new` it does nothing if
    /// it has any of the keys. Tells whether it inserted them.
    pub(crate) fn insert_all(&self, objects: &[(Term<'_>, Term<'_>)], only_new: bool) -> bool {
        let mut is_crowded = false;
        {
            let stripes = self.layout.hold();
            let prepare = |&(key, object)| (stripes.locate(key), Fragment::new(object));
            let objects: Vec<_> = objects.iter().map(prepare).collect();
            let mut needed = SmallVec::<[bool; STRIPES]>::from_elem(false, stripes.all.len());
            objects.iter().for_each(|&((stripe, _), _)| needed[stripe] = true);
            let locks = stripes.all.iter().zip(needed);
            let mut parts: SmallVec<[_; STRIPES]> =
                locks.map(|(stripe, is_needed)| is_needed.then(|| stripe.write())).collect();
            let has = |at: usize, probe| parts[at].iter().any(|it| !it.get(probe).is_empty());
            if only_new && objects.iter().any(|&((stripe, probe), _)| has(stripe, probe)) {
                return false;
            }
            for ((stripe, probe), object) in objects {
                let part = parts[stripe].as_mut().expect("its stripe is locked");
                part.change(probe, self.is_fixed(), |row| row.insert(self.ty, object));
                is_crowded |= part.totals.objects > stripes.limit;
            }
        }
        if is_crowded {
            self.layout.redraw();
        }
        true
    }

    /// Removes all the objects as one step, and counts them.
    pub(crate) fn clear(&self) -> usize {
        let stripes = self.layout.hold();
        let mut parts: Vec<_> = stripes.all.iter().map(Stripe::write).collect();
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
        let stripes = self.layout.hold();
        let parts: SmallVec<[_; STRIPES]> = stripes.all.iter().map(Stripe::read).collect();
        parts.iter().fold(Totals::default(), |sum, part| sum + part.totals)
    }

    /// The cursor after `key`. A hashed table has one only for a key that it has, or that it had
    /// since it was fixed.
    pub(crate) fn cursor_after<'a>(&self, key: Term<'a>) -> Option<Cursor<'a>> {
        let stripes = self.layout.hold();
        let (stripe, probe) = stripes.locate(key);
        if self.ty != Type::OrderedSet
            && let Rows::Hashed(rows) = &stripes.all[stripe].read().rows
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
        let stripes = self.layout.hold();
        let is_sorted = self.ty == Type::OrderedSet;
        let descending = is_sorted && scan.descending;
        let pattern = scan.pattern.filter(|_| is_sorted);
        let mut left = pattern.map_or(0..stripes.all.len(), |it| stripes.matching(it));
        let (mut after, mut end) = (None, u64::MAX);
        match cursor {
            Cursor::Key(key) if descending => {
                (after, left.end) = (Some(key), stripes.locate(key).0 + 1)
            }
            Cursor::Key(key) if is_sorted => {
                (after, left.start) = (Some(key), stripes.locate(key).0)
            }
            Cursor::Place(place) => {
                (left.start, end) = (place as usize % STRIPES, place / STRIPES as u64)
            }
            Cursor::Start | Cursor::Key(_) => {}
        }
        while let Some(at) = if descending { left.next_back() } else { left.next() } {
            match &stripes.all[at].read().rows {
                Rows::Hashed(rows) => {
                    if let Some((serial, _)) = rows.rows(end).find(|(_, objects)| !visit(objects)) {
                        return Some(place(at, serial));
                    }
                    end = u64::MAX;
                }
                Rows::Sorted(rows) => {
                    let mut last = None;
                    rows.scan(after, pattern, descending, |objects| {
                        if !visit(objects) {
                            last = key_of(objects, self.index).map(|key| heap.import(key));
                        }
                        last.is_none()
                    });
                    if let Some(key) = last {
                        return Some(Cursor::Key(key));
                    }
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
        for stripe in &self.layout.hold().all {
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
