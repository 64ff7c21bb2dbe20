//! The room in a file that must stay blocking.

use std::io::{self, IoSlice, IsTerminal};
use std::os::unix::fs::FileTypeExt;

use super::kernel::pipe_room;
use crate::sys::descriptor::{Descriptor, Writable};

/// What a pipe or a socket that is ready takes without blocking: one page.
const READY_BYTES: usize = libc::PIPE_BUF;
/// The same for a terminal.
const TERMINAL_BYTES: usize = 256;

/// The file of an outlet.
pub(in crate::sys) struct Drain {
    file: Descriptor,
    kind: Kind,
}

/// How the room in a file is found.
#[derive(Clone, Copy)]
enum Kind {
    /// It waits for no reader, as a regular file or `/dev/null`.
    Store,
    Pipe,
    Socket,
    Terminal,
}

impl Drain {
    pub(in crate::sys) fn new(file: Descriptor) -> Drain {
        let kind = match file.0.metadata().map(|data| data.file_type()) {
            Ok(ty) if ty.is_fifo() => Kind::Pipe,
            Ok(ty) if ty.is_socket() => Kind::Socket,
            Ok(ty) if ty.is_char_device() && file.0.is_terminal() => Kind::Terminal,
            _ => Kind::Store,
        };
        Drain { file, kind }
    }

    /// Writes once, and gives the number of bytes, or nothing if there is no room.
    pub(in crate::sys) fn write(&self, bytes: &[u8]) -> io::Result<Option<usize>> {
        self.file.write(&[IoSlice::new(bytes)])
    }

    pub(in crate::sys) fn wait_for_room(&self) {
        self.file.poll(libc::POLLOUT, -1);
    }

    /// How many bytes the file takes without blocking, or nothing if it is broken. It looks no
    /// closer than `wanted` calls for.
    pub(in crate::sys) fn room(&self, wanted: usize) -> Option<usize> {
        let least = match self.kind {
            Kind::Store => return Some(usize::MAX),
            Kind::Pipe | Kind::Socket => READY_BYTES,
            Kind::Terminal => TERMINAL_BYTES,
        };
        match (self.file.poll(libc::POLLOUT, 0), self.kind) {
            (0, _) => Some(0),
            (libc::POLLOUT, Kind::Pipe) if wanted > least => Some(pipe_room(&self.file).max(least)),
            (libc::POLLOUT, _) => Some(least),
            _ => None,
        }
    }
}
