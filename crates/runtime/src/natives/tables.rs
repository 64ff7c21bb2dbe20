//! Natives on what processes share: ETS, persistent terms and atomics.

pub(crate) mod atomics;
pub(crate) mod ets;
pub(crate) mod persistent;
