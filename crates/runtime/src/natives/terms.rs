//! Natives on numbers, atoms, tuples, lists, maps and whole terms.

pub(crate) mod arithmetic;
pub(crate) mod external;
pub(crate) mod identifiers;
pub(crate) mod lists;
pub(crate) mod maps;
pub(crate) mod operators;
pub(crate) mod phash;
pub(crate) mod records;
pub(crate) mod text;
pub(crate) mod tuples;
