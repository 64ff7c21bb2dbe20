//! Ending the program.

use erlcast_abi::program::FAULT_STATUS;

use super::stdio;

/// Writes what output is left, and ends the program.
pub(crate) fn after_output(status: i32) -> ! {
    stdio::flush();
    now(status)
}

/// Ends the program at once.
pub(crate) fn now(status: i32) -> ! {
    // SAFETY: it runs no destructors, so no other thread sees anything half torn down.
    unsafe { libc::_exit(status) }
}

/// Ends the program because it cannot go on, and says why.
#[cold]
pub(crate) fn with_fault(message: &str) -> ! {
    stdio::flush();
    eprintln!("erlcast: {message}");
    now(FAULT_STATUS)
}
