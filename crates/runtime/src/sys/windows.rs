//! Windows. Text is UTF-8 on this side of it, and a file's number is its handle.

pub(crate) mod c_threads;
pub(crate) mod certificates;
pub(super) mod child;
pub(super) mod clock;
pub(super) mod descriptor;
pub(crate) mod dynamic;
pub(super) mod environment;
pub(super) mod errno;
pub(crate) mod facts;
pub(super) mod files;
pub(super) mod memory;
pub(super) mod outlet;
mod pipe;
pub(super) mod poller;
pub(crate) mod private;
pub(super) mod random;
pub(super) mod signals;
pub(super) mod socket;
pub(super) mod stdio;
pub(crate) mod terminal;
pub(crate) mod zone;

use std::io;

use windows_sys::Win32::Foundation::FILETIME;

/// A `FILETIME` counts so many ticks in a second.
const TICKS_PER_SECOND: i64 = 10_000_000;
/// It starts in 1601, so many seconds before 1970.
const EPOCH: i64 = 11_644_473_600;

fn ticks(time: FILETIME) -> i64 {
    i64::from(time.dwHighDateTime) << 32 | i64::from(time.dwLowDateTime)
}

/// The seconds since 1970 of a time in ticks.
fn seconds(ticks: i64) -> i64 {
    ticks / TICKS_PER_SECOND - EPOCH
}

/// The result of a function that fails by returning 0.
fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
