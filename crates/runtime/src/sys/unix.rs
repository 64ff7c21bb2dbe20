//! Linux and macOS. What differs between them is in `kernel`, which is the one or the other.

pub(crate) mod c_threads;
pub(super) mod child;
pub(super) mod descriptor;
pub(crate) mod dynamic;
pub(super) mod environment;
pub(super) mod errno;
pub(crate) mod facts;
pub(super) mod files;
#[cfg(target_os = "linux")]
pub(super) mod linux;
#[cfg(target_os = "macos")]
mod macos;
pub(super) mod memory;
pub(super) mod outlet;
pub(super) mod poller;
pub(crate) mod private;
pub(super) mod signals;
pub(super) mod socket;
pub(super) mod stdio;
pub(crate) mod terminal;
pub(crate) mod zone;

pub(super) use self::kernel::{clock, random};
#[cfg(target_os = "linux")]
use self::linux as kernel;
#[cfg(target_os = "macos")]
use self::macos as kernel;

/// The store of the certificates that the system trusts.
pub(crate) mod certificates {
    /// There is none but files, which OTP's own code finds.
    pub(crate) fn roots() -> std::io::Result<Vec<Vec<u8>>> {
        Err(crate::sys::files::unsupported())
    }
}
