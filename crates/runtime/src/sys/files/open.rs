//! Open files.

use std::fs;
use std::io::{self, IoSlice, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use super::ram::Ram;
use super::{FileKind, Info, errno, unsupported};
use crate::sys::lock;
use crate::sys::os::errno::{IS_FOLDER, TRANSFER_FAILED};
use crate::sys::os::files as os;

/// An open file. Where a method takes `at`, `None` means the file's own position, which it moves.
pub(crate) enum File {
    Host(fs::File),
    Ram(Mutex<Ram>),
}

/// How to open a file, in the words of `file:open/2`.
#[derive(Default)]
pub(crate) struct Modes {
    pub(crate) read: bool,
    pub(crate) write: bool,
    pub(crate) append: bool,
    pub(crate) exclusive: bool,
    pub(crate) sync: bool,
    pub(crate) directory: bool,
    pub(crate) any_type: bool,
}

impl Modes {
    pub(crate) fn writes(&self) -> bool {
        self.write || self.append || self.exclusive
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Advice {
    Normal,
    Sequential,
    Random,
    WillNeed,
    DontNeed,
    NoReuse,
}

impl File {
    /// Opens a file, and gives what it found it to be.
    pub(crate) fn open(path: &Path, modes: &Modes) -> io::Result<(File, Info)> {
        let file = os::open(path, modes)?;
        let info = os::info_of(&file)?;
        if info.kind == FileKind::Directory && !modes.directory && !modes.any_type {
            return Err(errno(IS_FOLDER));
        }
        Ok((File::Host(file), info))
    }

    /// A copy of a descriptor that something else owns.
    pub(crate) fn duplicate(descriptor: i32) -> io::Result<File> {
        os::duplicate(descriptor).map(File::Host)
    }

    /// A file of the host's that has no name, and holds `bytes`.
    pub(crate) fn in_memory(bytes: &[u8]) -> io::Result<File> {
        let mut file = os::anonymous()?;
        file.write_all(bytes)?;
        file.rewind()?;
        Ok(File::Host(file))
    }

    pub(crate) fn in_ram(bytes: Vec<u8>) -> File {
        File::Ram(Mutex::new(Ram::new(bytes)))
    }

    pub(crate) fn descriptor(&self) -> io::Result<i32> {
        match self {
            File::Host(file) => Ok(os::number(file)),
            File::Ram(_) => Err(unsupported()),
        }
    }

    /// Unlike dropping it, this reports an error.
    pub(crate) fn close(self) -> io::Result<()> {
        let File::Host(file) = self else { return Ok(()) };
        os::close(file)
    }

    pub(crate) fn info(&self) -> io::Result<Info> {
        match self {
            File::Host(file) => os::info_of(file),
            File::Ram(ram) => Ok(lock(ram).info()),
        }
    }

    pub(crate) fn seek(&self, to: SeekFrom) -> io::Result<u64> {
        match self {
            File::Host(file) => (&*file).seek(to),
            File::Ram(ram) => lock(ram).seek(to),
        }
    }

    /// Fills `room` unless the file ends first, and gives the number of bytes.
    pub(crate) fn read(&self, room: &mut [u8], at: Option<u64>) -> io::Result<usize> {
        let mut file = match self {
            File::Host(file) => file,
            File::Ram(ram) => return lock(ram).read(room, at),
        };
        let mut done = 0;
        while done < room.len() {
            let result = match at {
                Some(at) => os::read_at(file, &mut room[done..], at + done as u64),
                None => file.read(&mut room[done..]),
            };
            match result {
                Ok(0) => break,
                Ok(count) => done += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(os::transfer_error(error)),
            }
        }
        Ok(done)
    }

    /// How many bytes it seems to have left. A pipe, or a file under `/proc`, seems to have none.
    pub(crate) fn expected(&self, at: Option<u64>) -> u64 {
        let info = self.info().ok().filter(|info| info.kind == FileKind::Regular);
        let size = info.map_or(0, |info| info.size);
        size.saturating_sub(at.or_else(|| self.seek(SeekFrom::Current(0)).ok()).unwrap_or(size))
    }

    /// Fills the empty `bytes` with what it can of `size` without waiting.
    pub(crate) fn read_cached(&self, bytes: &mut Vec<u8>, at: Option<u64>, size: usize) {
        let File::Host(file) = self else {
            bytes.resize(size, 0);
            let count = self.read(bytes, at).unwrap_or(0);
            return bytes.truncate(count);
        };
        os::read_cached(file, bytes, at, size);
    }

    /// Writes all of `parts`, which are not empty. At its own position they go in one call if they
    /// can, so that appends do not mix.
    pub(crate) fn write(&self, mut parts: &mut [IoSlice<'_>], at: Option<u64>) -> io::Result<()> {
        let mut file = match self {
            File::Host(file) => file,
            File::Ram(ram) => return lock(ram).write(parts, at),
        };
        if let Some(mut at) = at {
            for part in parts {
                os::write_all_at(file, part, at).map_err(os::transfer_error)?;
                at += part.len() as u64;
            }
            return Ok(());
        }
        while !parts.is_empty() {
            match file.write_vectored(parts) {
                Ok(0) => return Err(errno(TRANSFER_FAILED)),
                Ok(count) => IoSlice::advance_slices(&mut parts, count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(os::transfer_error(error)),
            }
        }
        Ok(())
    }

    pub(crate) fn sync(&self, is_whole: bool) -> io::Result<()> {
        let File::Host(file) = self else { return Ok(()) };
        if is_whole { file.sync_all() } else { file.sync_data() }
    }

    /// Cuts it off at its position.
    pub(crate) fn truncate(&self) -> io::Result<()> {
        match self {
            File::Host(file) => file.set_len((&*file).stream_position()?)?,
            File::Ram(ram) => lock(ram).truncate(),
        }
        Ok(())
    }

    pub(crate) fn allocate(&self, at: u64, length: u64) -> io::Result<()> {
        let File::Host(file) = self else { return Err(unsupported()) };
        os::allocate(file, at, length)
    }

    /// Advice that is not taken is no error.
    pub(crate) fn advise(&self, at: u64, length: u64, advice: Advice) -> io::Result<()> {
        let File::Host(file) = self else { return Ok(()) };
        os::advise(file, at, length, advice)
    }
}
