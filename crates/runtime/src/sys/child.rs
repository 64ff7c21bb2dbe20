//! Child programs.

use std::ffi::CString;

use super::descriptor::Descriptor;
pub(crate) use super::os::child::{Child, IGNORES_EMPTY_WRITES, is_ending, start};

/// What to run.
pub(crate) struct Program {
    /// It is not searched for. If it is relative, it is so to `folder`.
    pub(crate) path: CString,
    /// They start with the name that the program sees as its own. If there is not even that, `path`
    /// is a whole command line, whose program is searched for.
    pub(crate) arguments: Vec<CString>,
    /// Each is `NAME=value`.
    pub(crate) environment: Vec<CString>,
    pub(crate) folder: Option<CString>,
}

/// Which of a child's streams are pipes to this program.
#[derive(Clone, Copy)]
pub(crate) struct Wiring {
    /// Whether this program reads what the child writes.
    pub(crate) reads: bool,
    pub(crate) writes: bool,
    /// Whether the child has the pipes as 0 and 1, or as 3 and 4.
    pub(crate) uses_stdio: bool,
    pub(crate) merges_stderr: bool,
}

/// A program that has started, and this program's ends of its pipes.
pub(crate) struct Started {
    pub(crate) child: Child,
    pub(crate) reader: Option<Descriptor>,
    pub(crate) writer: Option<Descriptor>,
}
