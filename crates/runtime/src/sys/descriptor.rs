//! Open files of any kind, as streams of bytes.

use std::io::{self, IoSlice};

pub(crate) use super::os::descriptor::Descriptor;

/// What takes bytes without blocking.
pub(crate) trait Writable {
    /// Writes once, and gives the number of bytes, or nothing if there is no room.
    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>>;
}
