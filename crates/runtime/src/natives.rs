//! The natives, by family.

pub(crate) mod binaries;
pub(crate) mod code;
pub(crate) mod distribution;
pub(crate) mod io;
pub(crate) mod libraries;
mod nif;
pub(crate) mod processes;
mod resource;
pub(crate) mod system;
pub(crate) mod tables;
pub(crate) mod terms;
pub(crate) mod tracing;
