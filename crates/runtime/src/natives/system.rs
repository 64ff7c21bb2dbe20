//! Natives on the runtime as a whole, and on its host.

mod allocators;
pub(crate) mod environment;
pub(crate) mod halt;
pub(crate) mod info;
mod multi_scheduling;
pub(crate) mod observe;
pub(crate) mod os_signals;
pub(crate) mod time;
pub(crate) mod time_offset;
mod wall_time;
