//! The tables that describe one program to the runtime.

/// A word of the program record, which `main` passes to the runtime. Its number is its offset.
///
/// A hash table has a power of two of words, at least one of them 0 for "empty", and is probed
/// linearly. Its mask is its size less one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The hash table of atoms, by the hash in their records.
    Atoms,
    /// The mask of that table.
    AtomMask,
    /// The address of the first atom record.
    FirstAtom,
    /// The address of the last atom record.
    LastAtom,
    /// The hash table of external funs, by [`export_hash`].
    Exports,
    /// The mask of that table.
    ExportMask,
    /// The start of the [section](crate::code::fun::SECTION) of local funs.
    FirstFun,
    /// The end of that section.
    FunsEnd,
    /// A [row](module) for each module that has native code, in the order of their names.
    Modules,
    /// The number of those.
    ModuleCount,
    /// The end of the code and data that the compiler has put after the linker's image, where this
    /// record comes first, or null if the linker has placed them.
    AppendedEnd,
    /// A C function `void (Process *, code)` that runs code until the process suspends.
    Enter,
    /// The code of [`Stub::Resume`](crate::helpers::Stub::Resume).
    Resume,
    /// The address of a term in the external format that tells the runtime about the build.
    Manifest,
    /// The size of that term in bytes.
    ManifestBytes,
    /// The address of its encoded [launch](crate::launch::Launch).
    Launch,
    /// The size of that in bytes.
    LaunchBytes,
    /// The address of each [archive](crate::archive).
    Archives,
    /// The number of those.
    ArchiveCount,
    /// The runtime's [loader](crate::symbols::LOADER), or null in a closed program.
    Loader,
    /// The C function of each of [the natives](crate::natives::all) that bytecode may call, and
    /// null for the rest.
    Natives,
    /// The address of a fun record for each function of carried bytecode that native code takes
    /// the place of.
    Overrides,
    /// The number of those.
    OverrideCount,
}

impl Field {
    /// The size of the record in words.
    pub const COUNT: usize = Field::OverrideCount as usize + 1;
}

/// The row of a module that has native code. Its offsets are in words.
pub mod module {
    /// The name, an atom.
    pub const NAME: u32 = 0;
    /// 1 if other modules' code calls it directly, so that it cannot be replaced, and otherwise 0.
    pub const IS_SEALED: u32 = 1;
    /// The address of 16 bytes that change when its code does.
    pub const DIGEST: u32 = 2;
    /// The size of a row.
    pub const WORDS: u32 = 3;
}

/// Where the table of exports has a function, given the hashes of its atoms.
#[inline]
pub const fn export_hash(module: u32, function: u32, arity: u32) -> u32 {
    module.rotate_left(11) ^ function.wrapping_add(arity.wrapping_mul(0x9e37_79b9))
}

/// The exit status after `out_of_memory`, a panic, or `resource_limit` in the main process.
pub const FAULT_STATUS: i32 = 70;
