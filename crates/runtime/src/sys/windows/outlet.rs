//! The room in a file that can only block.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::sync::Arc;

use super::descriptor::Descriptor;
use super::files::is_pipe;
use super::pipe::{BLOCK_BYTES, Writer};
use super::terminal::Console;
use crate::sys::descriptor::Writable;

/// The file of an outlet.
pub(in crate::sys) enum Drain {
    /// It waits for no reader, as a regular file or `NUL`.
    Store(Arc<File>),
    /// It holds up its writer only while the user selects text in it.
    Console(Console),
    Pipe(Writer),
    /// It does not block as it is.
    Other(Descriptor),
}

impl Drain {
    pub(in crate::sys) fn new(file: Descriptor) -> Drain {
        let Descriptor::Blocking(file) = file else { return Drain::Other(file) };
        if Console::is_one(&file) {
            return Drain::Console(Console::new(file));
        }
        let file = Arc::new(file);
        if !is_pipe(&file) {
            return Drain::Store(file);
        }
        // If the host has no thread to give, to block is better than to lose the bytes.
        Writer::start(file.clone()).map_or(Drain::Store(file), Drain::Pipe)
    }

    /// Writes once, and gives the number of bytes, or nothing if there is no room.
    pub(in crate::sys) fn write(&self, bytes: &[u8]) -> io::Result<Option<usize>> {
        match self {
            Drain::Store(file) => (&**file).write(bytes).map(Some),
            Drain::Console(console) => console.write(bytes).map(Some),
            Drain::Pipe(writer) => writer.write(&[IoSlice::new(bytes)]),
            Drain::Other(file) => file.write(&[IoSlice::new(bytes)]),
        }
    }

    pub(in crate::sys) fn wait_for_room(&self) {
        if let Drain::Pipe(writer) = self {
            writer.wait();
        }
    }

    /// A pipe does not tell its room, so one block is promised, and the end of the program waits
    /// for a reader to take that.
    pub(in crate::sys) fn room(&self, _: usize) -> Option<usize> {
        Some(if let Drain::Pipe(_) = self { BLOCK_BYTES } else { usize::MAX })
    }
}
