//! The natives, by family.

pub(crate) mod arithmetic;
mod bit_syntax;
pub(crate) mod bitstrings;
pub(crate) mod control;
mod text;
pub(crate) mod unicode;
