//! The natives, by family.

pub(crate) mod arithmetic;
mod bit_syntax;
pub(crate) mod bitstrings;
mod console;
pub(crate) mod control;
mod flags;
mod messages;
mod program;
mod signals;
mod spawn;
mod text;
pub(crate) mod unicode;
