//! Ending the program.

use erlcast_abi::program::FAULT_STATUS;

use super::{stdio, terminal};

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
    _ = terminal::restore();
    // SAFETY: it runs no destructors, so no other thread sees anything half torn down.
    unsafe { libc::_exit(status) }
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
