//! ETS: tables of tuples that belong to no process's heap.
//!
//! A table is a resource, so its identifier leads straight to it, and a name is looked up in a
//! cache of the scheduler's own. An access then locks one stripe of that table and nothing else.
//! Only what changes a table's name or owner takes the lock of the [directory].

pub(crate) mod directory;
mod hashed;
mod layout;
mod row;
mod sorted;
pub(crate) mod spec;
mod storage;
mod stripe;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed};

pub(crate) use self::row::Row;
pub(crate) use self::storage::{Cursor, Scan, Storage};
use crate::heap::Fragment;
use crate::heap::term::Term;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Set,
    OrderedSet,
    Bag,
    DuplicateBag,
}

/// What processes other than the owner may do. Each allows more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Protection {
    Private,
    Protected,
    Public,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteConcurrency {
    No,
    Yes,
    Auto,
}

/// What a table is made with, and keeps.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) ty: Type,
    /// The index of the key in an object, from 0.
    pub(crate) key: usize,
    pub(crate) is_named: bool,
    pub(crate) read_concurrency: bool,
    pub(crate) write_concurrency: WriteConcurrency,
    /// These two change only what `ets:info` says.
    pub(crate) decentralized_counters: bool,
    pub(crate) compressed: bool,
}

/// Who gets a table when its owner exits.
pub(crate) struct Heir {
    pub(crate) pid: usize,
    /// What it is told with. Without any, it is not told.
    pub(crate) data: Option<Fragment>,
}

pub(crate) struct Table {
    pub(crate) id: u64,
    pub(crate) options: Options,
    pub(crate) storage: Storage,
    owner: AtomicUsize,
    protection: AtomicU8,
    /// The word of the name that finds it, or 0.
    known_as: AtomicUsize,
    is_deleted: AtomicBool,
}

impl Table {
    #[inline]
    pub(crate) fn owner(&self) -> usize {
        self.owner.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_deleted(&self) -> bool {
        self.is_deleted.load(Relaxed)
    }

    pub(crate) fn protection(&self) -> Protection {
        [Protection::Private, Protection::Protected, Protection::Public]
            [usize::from(self.protection.load(Relaxed))]
    }

    /// The memory that it takes.
    pub(crate) fn words(&self) -> usize {
        /// Roughly what a table takes when it is empty, and what it adds to each object.
        const TABLE_WORDS: usize = 48;
        const OBJECT_WORDS: usize = 12;
        let totals = self.storage.totals();
        TABLE_WORDS + totals.objects * OBJECT_WORDS + totals.words
    }

    pub(crate) fn protect(&self, protection: Protection) {
        self.protection.store(protection as u8, Relaxed);
    }

    /// Whether the process `pid` may do what `needed` lets anyone do.
    #[inline]
    pub(crate) fn allows(&self, pid: usize, needed: Protection) -> bool {
        self.protection.load(Relaxed) >= needed as u8 || self.owner() == pid
    }

    /// Whether a key has at most one object.
    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        matches!(self.options.ty, Type::Set | Type::OrderedSet)
    }

    /// The key of `object`, if that can be in the table.
    #[inline]
    pub(crate) fn key_of<'a>(&self, object: Term<'a>) -> Option<Term<'a>> {
        object.as_tuple()?.get(self.options.key).copied()
    }
}
