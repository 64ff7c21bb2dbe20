//! What Linux can do with an open file.

use std::os::fd::{AsRawFd, FromRawFd};
use std::{fs, io};

use super::large_files;
use crate::sys::files::{Advice, errno};
use crate::sys::unix::files::checked;

/// Fills the empty `bytes` with what it can of `size` without waiting.
pub(in crate::sys) fn read_cached(
    file: &fs::File,
    bytes: &mut Vec<u8>,
    at: Option<u64>,
    size: usize,
) {
    let Some(at) = at.map_or(Some(-1), |at| large_files::off_t::try_from(at).ok()) else {
        return;
    };
    bytes.reserve_exact(size);
    let room = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: size };
    // SAFETY: the vector has that much room.
    let count = unsafe { large_files::preadv2(file.as_raw_fd(), &room, 1, at, libc::RWF_NOWAIT) };
    // SAFETY: so many bytes were written to it.
    unsafe { bytes.set_len(count.max(0) as usize) };
}

pub(in crate::sys) fn allocate(file: &fs::File, at: u64, length: u64) -> io::Result<()> {
    // SAFETY: the file is open, and no memory is involved.
    match unsafe { large_files::posix_fallocate(file.as_raw_fd(), offset(at)?, offset(length)?) } {
        0 => Ok(()),
        code => Err(errno(code)),
    }
}

pub(in crate::sys) fn advise(
    file: &fs::File,
    at: u64,
    length: u64,
    advice: Advice,
) -> io::Result<()> {
    let advice = match advice {
        Advice::Normal => libc::POSIX_FADV_NORMAL,
        Advice::Sequential => libc::POSIX_FADV_SEQUENTIAL,
        Advice::Random => libc::POSIX_FADV_RANDOM,
        Advice::WillNeed => libc::POSIX_FADV_WILLNEED,
        Advice::DontNeed => libc::POSIX_FADV_DONTNEED,
        Advice::NoReuse => libc::POSIX_FADV_NOREUSE,
    };
    // SAFETY: the file is open, and no memory is involved.
    unsafe { large_files::posix_fadvise(file.as_raw_fd(), offset(at)?, offset(length)?, advice) };
    Ok(())
}

/// A file that has no name.
pub(in crate::sys) fn anonymous() -> io::Result<fs::File> {
    // SAFETY: the name is a C string.
    let made = checked(unsafe { libc::memfd_create(c"embedded".as_ptr(), libc::MFD_CLOEXEC) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { fs::File::from_raw_fd(made) })
}

fn offset(bytes: u64) -> io::Result<large_files::off_t> {
    bytes.try_into().map_err(|_| errno(libc::EFBIG))
}
