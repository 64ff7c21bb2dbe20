//! The system's errors.

use std::io;

use super::os::errno as os;
pub(crate) use super::os::errno::{EXISTS, INVALID};

/// The name of an error's code in lower case, such as `enoent`.
pub(crate) fn name(error: &io::Error) -> Option<String> {
    let code = code(error);
    os::NAMES.iter().find(|row| row.0 == code).map(|row| row.1.to_ascii_lowercase())
}

/// The system's code for an error, which may be one that Rust's library made.
pub(super) fn code(error: &io::Error) -> i32 {
    error.raw_os_error().unwrap_or(match error.kind() {
        io::ErrorKind::OutOfMemory => os::NO_MEMORY,
        io::ErrorKind::NotFound => os::NOT_FOUND,
        io::ErrorKind::PermissionDenied => os::DENIED,
        io::ErrorKind::IsADirectory => os::IS_FOLDER,
        io::ErrorKind::NotADirectory => os::NOT_FOLDER,
        io::ErrorKind::ReadOnlyFilesystem => os::READ_ONLY,
        _ => INVALID,
    })
}

/// The result of a system call that is negative when it fails.
pub(super) fn counted(result: impl TryInto<usize>) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}

/// Repeats a call for as long as signals interrupt it. Gives nothing if it would have blocked.
pub(super) fn attempt<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<Option<T>> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            other => return other.map(Some),
        }
    }
}
