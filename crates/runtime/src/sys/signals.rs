//! The operating system's signals.

pub(crate) use super::os::signals::{
    block_broken_pipes, deliver_to, ignore_interrupts, install_defaults, listen, poll, set,
};

/// What becomes of a signal.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Default,
    Ignore,
    /// It is an [`Arrival`].
    Handle,
}

/// What the receiver is told.
#[derive(Clone, Copy)]
#[cfg_attr(windows, expect(dead_code, reason = "Windows has no signals"))]
pub(crate) enum Arrival {
    /// The signal with this name, such as `sigterm`.
    Signal(&'static str),
    /// SIGUSR1, while no action has been set for it.
    DumpRequest,
}
