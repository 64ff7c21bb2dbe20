//! Random numbers from the system.

use std::hash::{BuildHasher, RandomState};

pub(crate) use super::os::random::fill;

/// A number that differs from run to run. Unlike [`fill`], it never waits for a host that is still
/// starting to gather entropy.
pub(crate) fn seed() -> u64 {
    RandomState::new().hash_one(super::clock::wall())
}
