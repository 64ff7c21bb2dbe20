//! Natives on bitstrings and the text in them.

pub(crate) mod binary;
pub(crate) mod bit_syntax;
pub(crate) mod bitstrings;
pub(crate) mod unicode;
