//! The machine that runs code: processes, schedulers, timers and the tables that they share.

#[macro_use]
pub(crate) mod native;

pub(crate) mod code;
pub(crate) mod dist;
pub(crate) mod ets;
pub(crate) mod kernel;
pub(crate) mod literals;
pub(crate) mod modules;
pub(crate) mod process;
pub(crate) mod program;
pub(crate) mod registry;
pub(crate) mod report;
pub(crate) mod scheduler;
pub(crate) mod tracing;
