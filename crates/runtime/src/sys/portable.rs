//! The network on a system other than Linux, as far as portable crates reach.

pub(super) mod hosts;
pub(super) mod socket;
