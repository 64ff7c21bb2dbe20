//! The object that completes a program.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::code::LineEntry;
use erlcast_term::{Atom, Mfa};

/// What the units of a program leave undefined, as their [`References`](crate::References) say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// The atoms of all units. Those in the names of the exports are added.
    pub atoms: BTreeSet<Atom>,
    /// What a dynamic call can reach, and every `fun M:F/A` that a unit has as a literal.
    pub exports: BTreeMap<Mfa, Export>,
    /// The line table of each unit that a site names.
    pub lines: BTreeMap<Mfa, Vec<LineEntry>>,
    /// The names that the line tables index.
    pub files: Vec<String>,
    /// A term in the external format, which `erlcast:manifest/0` returns.
    pub manifest: Vec<u8>,
    /// Whether to leave `main` to a host program.
    pub library: bool,
}

/// What calling `M:F/A` does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Export {
    /// It runs the unit with this name.
    Unit(Mfa),
    /// It raises `undef`.
    Undefined,
}
