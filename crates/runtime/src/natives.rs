//! The natives, by family.

pub(crate) mod control;
