//! The natives, by family.

pub(crate) mod arithmetic;
mod bit_syntax;
pub(crate) mod bitstrings;
mod console;
pub(crate) mod control;
mod dictionary;
mod external;
mod flags;
pub(crate) mod inspect;
mod lists;
mod maps;
mod messages;
mod operators;
mod persistent;
mod phash;
mod program;
mod records;
mod signals;
mod spawn;
mod text;
mod tuples;
pub(crate) mod unicode;
