//! Ending the program.

use std::sync::OnceLock;

use erlcast_abi::program::FAULT_STATUS;

use super::{os, stdio, terminal};

/// What the program does last, once it has loaded a shared library.
pub(super) static LAST_ACT: OnceLock<fn()> = OnceLock::new();

/// Writes what output is left, and ends the program. If output is lost that the program takes for
/// written, it does not end in success.
pub(crate) fn after_output(status: i32) -> ! {
    stdio::flush();
    if let Some(error) = stdio::unknown_loss() {
        stdio::complain(&format!("erlcast: cannot write to standard output: {error}\n"));
        now(status.max(1));
    }
    now(status)
}

/// Ends the program at once.
pub(crate) fn now(status: i32) -> ! {
    if let Some(act) = LAST_ACT.get() {
        act();
    }
    _ = terminal::restore();
    os::stdio::exit(status)
}

/// Writes what output is left, and ends the program with SIGABRT.
pub(crate) fn abort() -> ! {
    stdio::flush();
    _ = terminal::restore();
    std::process::abort()
}

/// Ends the program because it cannot go on, and says why.
#[cold]
pub(crate) fn with_fault(message: &str) -> ! {
    stdio::complain(&format!("erlcast: {message}\n"));
    after_output(FAULT_STATUS)
}
