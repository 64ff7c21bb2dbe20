//! What macOS can do with an open file.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

use crate::sys::files::{Advice, errno};
use crate::sys::random;
use crate::sys::unix::files::checked;

/// No read is sure not to wait.
pub(in crate::sys) fn read_cached(_: &File, _: &mut Vec<u8>, _: Option<u64>, _: usize) {}

pub(in crate::sys) fn allocate(file: &File, at: u64, length: u64) -> io::Result<()> {
    let end = at.checked_add(length).filter(|&end| i64::try_from(end).is_ok());
    let (end, size) = (end.ok_or_else(|| errno(libc::EFBIG))?, file.metadata()?.len());
    if end <= size {
        return Ok(());
    }
    let mut request = libc::fstore_t {
        fst_flags: libc::F_ALLOCATEALL,
        fst_posmode: libc::F_PEOFPOSMODE,
        fst_offset: 0,
        fst_length: (end - size) as i64,
        fst_bytesalloc: 0,
    };
    // SAFETY: the file is open, and this command takes such a request.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_PREALLOCATE, &raw mut request) })?;
    file.set_len(end)
}

/// Advice that is not taken is no error.
pub(in crate::sys) fn advise(_: &File, _: u64, _: u64, _: Advice) -> io::Result<()> {
    Ok(())
}

/// A file that has no name.
pub(in crate::sys) fn anonymous() -> io::Result<File> {
    let path =
        std::env::temp_dir().join(format!("erlcast-{}-{:x}", std::process::id(), random::seed()));
    let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
    fs::remove_file(path).map(|()| file)
}
