//! Open files.

use std::fs::{self, OpenOptions};
use std::io::{self, IoSlice, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Mutex;

use super::ram::Ram;
use super::{FileKind, Info, checked, errno, unsupported};
use crate::sys::large_files;
use crate::sys::lock;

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
        let writes = modes.writes();
        let flags = [
            (writes, libc::O_CREAT),
            (writes && !modes.read && !modes.append, libc::O_TRUNC),
            (modes.append, libc::O_APPEND),
            (modes.exclusive, libc::O_EXCL),
            (modes.sync, libc::O_SYNC),
        ];
        let flags = flags.iter().filter(|(is_set, _)| *is_set).fold(0, |all, (_, flag)| all | flag);
        let mut options = OpenOptions::new();
        if modes.directory {
            options.read(true).custom_flags(libc::O_DIRECTORY);
        } else {
            options.read(modes.read || !writes).write(writes).custom_flags(flags);
        }
        let file = options.open(path)?;
        let data = file.metadata()?;
        if data.is_dir() && !modes.directory && !modes.any_type {
            return Err(errno(libc::EISDIR));
        }
        Ok((File::Host(file), Info::new(&data)))
    }

    /// A copy of a descriptor that something else owns.
    pub(crate) fn duplicate(descriptor: i32) -> io::Result<File> {
        // SAFETY: duplicating a descriptor touches no memory, and fails if there is none.
        let copy = checked(unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) })?;
        // SAFETY: the copy is new, so nothing else owns it.
        Ok(File::Host(unsafe { fs::File::from_raw_fd(copy) }))
    }

    /// A file of the host's that has no name, and holds `bytes`.
    pub(crate) fn in_memory(bytes: &[u8]) -> io::Result<File> {
        let mut file = anonymous()?;
        file.write_all(bytes)?;
        file.rewind()?;
        Ok(File::Host(file))
    }

    pub(crate) fn in_ram(bytes: Vec<u8>) -> File {
        File::Ram(Mutex::new(Ram::new(bytes)))
    }

    pub(crate) fn descriptor(&self) -> io::Result<i32> {
        match self {
            File::Host(file) => Ok(file.as_raw_fd()),
            File::Ram(_) => Err(unsupported()),
        }
    }

    /// Unlike dropping it, this reports an error.
    pub(crate) fn close(self) -> io::Result<()> {
        let File::Host(file) = self else { return Ok(()) };
        // SAFETY: the descriptor is ours.
        checked(unsafe { libc::close(file.into_raw_fd()) }).map(drop)
    }

    pub(crate) fn info(&self) -> io::Result<Info> {
        match self {
            File::Host(file) => Ok(Info::new(&file.metadata()?)),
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
                Some(at) => file.read_at(&mut room[done..], at + done as u64),
                None => file.read(&mut room[done..]),
            };
            match result {
                Ok(0) => break,
                Ok(count) => done += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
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
    #[cfg(target_os = "linux")]
    pub(crate) fn read_cached(&self, bytes: &mut Vec<u8>, at: Option<u64>, size: usize) {
        let File::Host(file) = self else {
            bytes.resize(size, 0);
            let count = self.read(bytes, at).unwrap_or(0);
            return bytes.truncate(count);
        };
        let Some(at) = at.map_or(Some(-1), |at| large_files::off_t::try_from(at).ok()) else {
            return;
        };
        bytes.reserve_exact(size);
        let room = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: size };
        // SAFETY: the vector has that much room.
        let count =
            unsafe { large_files::preadv2(file.as_raw_fd(), &room, 1, at, libc::RWF_NOWAIT) };
        // SAFETY: so many bytes were written to it.
        unsafe { bytes.set_len(count.max(0) as usize) };
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn read_cached(&self, _: &mut Vec<u8>, _: Option<u64>, _: usize) {}

    /// Writes all of `parts`, which are not empty. At its own position they go in one call if they
    /// can, so that appends do not mix.
    pub(crate) fn write(&self, mut parts: &mut [IoSlice<'_>], at: Option<u64>) -> io::Result<()> {
        let mut file = match self {
            File::Host(file) => file,
            File::Ram(ram) => return lock(ram).write(parts, at),
        };
        if let Some(mut at) = at {
            for part in parts {
                file.write_all_at(part, at)?;
                at += part.len() as u64;
            }
            return Ok(());
        }
        while !parts.is_empty() {
            match file.write_vectored(parts) {
                Ok(0) => return Err(errno(libc::EIO)),
                Ok(count) => IoSlice::advance_slices(&mut parts, count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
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
        // SAFETY: the file is open, and no memory is involved.
        match unsafe {
            large_files::posix_fallocate(self.descriptor()?, offset(at)?, offset(length)?)
        } {
            0 => Ok(()),
            code => Err(errno(code)),
        }
    }

    /// Advice that is not taken is no error.
    pub(crate) fn advise(&self, at: u64, length: u64, advice: Advice) -> io::Result<()> {
        let File::Host(file) = self else { return Ok(()) };
        let advice = match advice {
            Advice::Normal => libc::POSIX_FADV_NORMAL,
            Advice::Sequential => libc::POSIX_FADV_SEQUENTIAL,
            Advice::Random => libc::POSIX_FADV_RANDOM,
            Advice::WillNeed => libc::POSIX_FADV_WILLNEED,
            Advice::DontNeed => libc::POSIX_FADV_DONTNEED,
            Advice::NoReuse => libc::POSIX_FADV_NOREUSE,
        };
        // SAFETY: the file is open, and no memory is involved.
        unsafe {
            large_files::posix_fadvise(file.as_raw_fd(), offset(at)?, offset(length)?, advice)
        };
        Ok(())
    }
}

fn offset(bytes: u64) -> io::Result<large_files::off_t> {
    bytes.try_into().map_err(|_| errno(libc::EFBIG))
}

#[cfg(target_os = "linux")]
fn anonymous() -> io::Result<fs::File> {
    // SAFETY: the name is a C string.
    let made = checked(unsafe { libc::memfd_create(c"embedded".as_ptr(), libc::MFD_CLOEXEC) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { fs::File::from_raw_fd(made) })
}

#[cfg(not(target_os = "linux"))]
fn anonymous() -> io::Result<fs::File> {
    let name = format!("erlcast-{}-{:?}", std::process::id(), std::thread::current().id());
    let path = std::env::temp_dir().join(name);
    let file = fs::File::create_new(&path)?;
    fs::remove_file(path).map(|()| file)
}
