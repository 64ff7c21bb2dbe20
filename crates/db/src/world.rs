//! What a program can call and replace while it runs.

/// How open a program is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct World {
    /// Whether it has no bytecode and no loader, so that only what was reached exists.
    pub is_closed: bool,
    /// Which native modules can be replaced. By default that follows from the program.
    pub replaceable: Option<Replaceable>,
    /// Whether it is of a kind that is given new code from outside, as a service is.
    pub expects_loading: bool,
    /// Whether its configuration makes it a node, to which others may send funs of its own modules.
    pub is_node: bool,
    /// Whether libraries that have bytecode stay so, however much they are used.
    pub interprets_libraries: bool,
}

/// The modules whose native code is called through cells, so that a load can take its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Replaceable {
    /// None of them.
    None,
    /// Those outside kernel, stdlib and compiler, which OTP makes sticky.
    Own,
    /// All but those of erts.
    All,
}

impl Replaceable {
    /// Each choice.
    pub const ALL: [Replaceable; 3] = [Replaceable::None, Replaceable::Own, Replaceable::All];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Replaceable::None => "none",
            Replaceable::Own => "own",
            Replaceable::All => "all",
        }
    }
}
