//! What the program was started with.

use std::ffi::{CStr, OsString, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStringExt;

pub(crate) use super::kernel::program_path;

/// The variable that names the user's folder.
pub(crate) const HOME: &[u8] = b"HOME";

/// A name or a value of a variable.
pub(crate) fn text(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// The name under which the program has the variable `name`.
#[inline]
pub(crate) fn spelling(name: OsString) -> OsString {
    name
}

/// The arguments that follow the program's name, from those of `main`.
///
/// # Safety
/// `argv` has `argc` C strings.
pub(crate) unsafe fn arguments(argc: c_int, argv: *const *const c_char) -> Vec<Vec<u8>> {
    // SAFETY: as the caller promises.
    (1..argc as usize)
        .map(|at| unsafe { CStr::from_ptr(*argv.add(at)) }.to_bytes().to_vec())
        .collect()
}

/// Goes on in a new process and session without the standard streams, and ends this one.
///
/// # Safety
/// There is no other thread.
pub(crate) unsafe fn detach() -> io::Result<()> {
    // SAFETY: with one thread, the child has all that the parent had.
    crate::sys::errno::counted(unsafe { super::kernel::daemon(1, 0) }).map(drop)
}
