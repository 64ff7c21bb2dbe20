//! The part of a table that is under one lock.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::hashed::{Hashed, Probe};
use super::row::{Row, Totals};
use super::sorted::Sorted;
use crate::heap::Fragment;

/// No two locks share a cache line.
#[repr(align(64))]
pub(super) struct Stripe(RwLock<Part>);

pub(super) struct Part {
    pub(super) rows: Rows,
    pub(super) totals: Totals,
}

pub(super) enum Rows {
    Hashed(Hashed),
    Sorted(Sorted),
}

impl Stripe {
    pub(super) fn new(rows: Rows, totals: Totals) -> Stripe {
        Stripe(RwLock::new(Part { rows, totals }))
    }

    pub(super) fn into_part(self) -> Part {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(super) fn read(&self) -> RwLockReadGuard<'_, Part> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Part> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Part {
    #[inline]
    pub(super) fn get(&self, probe: Probe<'_>) -> &[Fragment] {
        match &self.rows {
            Rows::Hashed(rows) => rows.get(probe),
            Rows::Sorted(rows) => rows.get(probe.key),
        }
    }

    #[inline]
    pub(super) fn change<R>(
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
