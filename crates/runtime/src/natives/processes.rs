//! Natives that start, signal and inspect processes.

pub(crate) mod dictionary;
pub(crate) mod flags;
pub(crate) mod foreign;
pub(crate) mod inspect;
pub(crate) mod messages;
pub(crate) mod signals;
pub(crate) mod spawn;
pub(crate) mod timers;
