//! The tables that describe one program to the runtime.

/// A word of the program record, which `main` passes to the runtime. Its number is its offset.
///
/// A hash table has a power of two of words, at least one of them 0 for "empty", and is probed
/// linearly. Its mask is its size less one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// A C function `void (Process *, code)` that runs code until the process suspends.
    Enter,
    /// The code of a bottom frame: [`Stub::Bottom`](crate::helpers::Stub::Bottom).
    Bottom,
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
    /// The addresses of the names of source files, in UTF-8 and ended by a zero.
    Files,
    /// The address of a term in the external format that tells the runtime about the build.
    Manifest,
    /// The size of that term in bytes.
    ManifestBytes,
}

/// Where the table of exports has a function, given the hashes of its atoms.
#[inline]
pub const fn export_hash(module: u32, function: u32, arity: u32) -> u32 {
    module.rotate_left(11) ^ function.wrapping_add(arity.wrapping_mul(0x9e37_79b9))
}

/// The exit status after `out_of_memory`, a panic, or `resource_limit` in the main process.
pub const FAULT_STATUS: i32 = 70;
