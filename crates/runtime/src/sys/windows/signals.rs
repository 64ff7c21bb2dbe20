//! Windows has no signals but Ctrl-C and its like, which end the program.

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

use super::terminal;
use crate::sys::signals::{Action, Arrival};

pub(crate) fn install_defaults() {
    extern "system" fn tidy_up(_: u32) -> i32 {
        _ = terminal::restore();
        // The system's own handler comes next.
        0
    }
    // SAFETY: the handler runs on a thread of its own, and may do anything.
    unsafe { SetConsoleCtrlHandler(Some(tidy_up), 1) };
}

/// Has Ctrl-C do nothing.
pub(crate) fn ignore_interrupts() {
    // SAFETY: it touches no memory.
    unsafe { SetConsoleCtrlHandler(None, 1) };
}

/// Tells that there is no signal of that name.
pub(crate) fn set(_: &str, _: Action) -> bool {
    false
}

pub(crate) fn deliver_to(_: fn(Arrival)) {}

pub(crate) fn block_broken_pipes() {}

pub(crate) fn poll() {}

pub(crate) fn listen() {}
