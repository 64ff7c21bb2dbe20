//! A stripe of a `set`, `bag` or `duplicate_bag`.
//!
//! The rows lie in the order in which their keys came, and a hash table holds their positions. A
//! traversal goes from the newest to the oldest, so it never meets a key twice and always ends,
//! whatever is inserted meanwhile. A row that loses its objects stays as a gap, from which
//! `ets:next/2` can go on, until half of all are gaps and no process has fixed the table.

use hashbrown::HashTable;

use super::row::{Objects, Row, Totals, key_of};
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::sys::memory;

#[derive(Default)]
pub(super) struct Hashed {
    positions: HashTable<Position>,
    entries: Vec<Entry>,
    gaps: usize,
    next_serial: u64,
}

#[derive(Debug)]
struct Position {
    /// Of a row among the entries.
    at: usize,
    /// About where the row's first object lies. In a large table both the entry and the object miss
    /// the cache, and this lets them be fetched at once.
    hint: usize,
}

impl Position {
    fn new(at: usize, objects: &[Fragment]) -> Position {
        Position { at, hint: objects.first().map_or(0, |object| object.term().word()) }
    }
}

struct Entry {
    hash: u64,
    /// Grows along the entries. Unlike a position, it stays the same when gaps are closed.
    serial: u64,
    objects: Objects,
}

/// A key to look for.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    pub(super) key: Term<'a>,
    pub(super) hash: u64,
    /// Where an object has its key.
    pub(super) index: usize,
}

impl Hashed {
    /// The position of the row for a key, or else of a gap that the key may have left. A row comes
    /// with its bucket in the hash table.
    #[inline]
    fn position(&self, probe: Probe<'_>) -> Option<(usize, Option<usize>)> {
        let (mut gap, mut latest) = (None, 0);
        let found = self.positions.find_bucket_index(probe.hash, |&Position { at, hint }| {
            memory::prefetch(hint);
            latest = at;
            let entry = &self.entries[at];
            entry.hash == probe.hash
                && match key_of(&entry.objects, probe.index) {
                    Some(key) => key == probe.key,
                    None => {
                        gap = Some(at);
                        false
                    }
                }
        });
        found.map(|_| latest).or(gap).map(|at| (at, found))
    }

    #[inline]
    pub(super) fn get(&self, probe: Probe<'_>) -> &[Fragment] {
        self.position(probe).map_or(&[], |(at, _)| &self.entries[at].objects)
    }

    /// The serial number of the row or gap for a key, and whether it is a gap.
    pub(super) fn serial(&self, probe: Probe<'_>) -> Option<(u64, bool)> {
        let entry = &self.entries[self.position(probe)?.0];
        Some((entry.serial, entry.objects.is_empty()))
    }

    #[inline]
    pub(super) fn change<R>(
        &mut self,
        probe: Probe<'_>,
        totals: &mut Totals,
        is_fixed: bool,
        change: impl FnOnce(&mut Row<'_>) -> R,
    ) -> R {
        let (found, mut new) = (self.position(probe), Objects::new());
        let objects = found.map_or(&mut new, |(at, _)| &mut self.entries[at].objects);
        let was_empty = objects.is_empty();
        let result = change(&mut Row { objects, totals });
        if let Some((at, Some(bucket))) = found
            && let Some(position) = self.positions.get_bucket_mut(bucket)
        {
            *position = Position::new(at, objects);
        }
        match (found, was_empty, objects.is_empty()) {
            (None, _, false) => self.push(probe.hash, new),
            (Some(_), true, false) => self.gaps -= 1,
            (Some(_), false, true) => {
                self.gaps += 1;
                if !is_fixed {
                    self.tidy();
                }
            }
            _ => {}
        }
        result
    }

    fn push(&mut self, hash: u64, objects: Objects) {
        let entries = &mut self.entries;
        self.positions
            .insert_unique(hash, Position::new(entries.len(), &objects), |it| entries[it.at].hash);
        entries.push(Entry { hash, serial: self.next_serial, objects });
        self.next_serial += 1;
    }

    /// Closes the gaps at the start of a traversal, and all of them if they are many.
    pub(super) fn tidy(&mut self) {
        while let Some(gap) = self.entries.pop_if(|entry| entry.objects.is_empty()) {
            let position = self.positions.find_entry(gap.hash, |it| it.at == self.entries.len());
            position.expect("every entry has its position").remove();
            self.gaps -= 1;
        }
        let rows = self.entries.len() - self.gaps;
        if self.gaps > rows + 8 || self.entries.capacity() > 8 * (rows + 8) {
            self.entries.retain(|entry| !entry.objects.is_empty());
            self.entries.shrink_to(2 * rows);
            (self.positions, self.gaps) = (HashTable::with_capacity(rows), 0);
            for (at, entry) in self.entries.iter().enumerate() {
                let position = Position::new(at, &entry.objects);
                self.positions.insert_unique(entry.hash, position, |it| self.entries[it.at].hash);
            }
        }
    }

    /// Removes every object.
    pub(super) fn clear(&mut self, is_fixed: bool) {
        if is_fixed {
            self.entries.iter_mut().for_each(|entry| entry.objects = Objects::new());
            self.gaps = self.entries.len();
        } else {
            *self = Hashed { next_serial: self.next_serial, ..Hashed::default() };
        }
    }

    /// The rows whose serial numbers are below `end`, from the newest.
    #[inline]
    pub(super) fn rows(&self, end: u64) -> impl Iterator<Item = (u64, &[Fragment])> {
        let older = &self.entries[..self.entries.partition_point(|entry| entry.serial < end)];
        let rows = older.iter().rev().filter(|entry| !entry.objects.is_empty());
        rows.map(|entry| (entry.serial, &*entry.objects))
    }

    /// The row at a position, which is empty for a gap. Beyond the end, gives what is left of `at`.
    pub(super) fn slot(&self, at: usize) -> Result<&[Fragment], usize> {
        self.entries.get(at).map(|entry| &*entry.objects).ok_or_else(|| at - self.entries.len())
    }
}
