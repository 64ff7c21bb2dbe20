//! Environment variables. As in OTP they are a copy of the C library's, which no thread can safely
//! change while another looks up a host or a time zone.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::{LazyLock, Mutex};

/// What the program sees, and passes on to the programs that it starts.
pub(crate) static VARIABLES: LazyLock<Mutex<BTreeMap<OsString, OsString>>> =
    LazyLock::new(|| Mutex::new(std::env::vars_os().collect()));

/// A name or a value of a variable.
pub(crate) fn text(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// The name that the program was started by.
pub(crate) fn program_name() -> OsString {
    std::env::args_os().next().unwrap_or_default()
}

/// The same as a path that leads to its file, even if a shell has found that on the `PATH`.
pub(crate) fn program_path() -> OsString {
    let name = program_name();
    // SAFETY: it has no preconditions.
    let address = unsafe { libc::getauxval(libc::AT_EXECFN) };
    if address == 0 || name.as_bytes().contains(&b'/') {
        return name;
    }
    // SAFETY: the kernel has put a C string there.
    let executed = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(address as _) }.to_bytes()));
    // `erlcast run` calls a program by the name of its source.
    let is_source = !executed.ends_with(&name) && Path::new(&name).is_file();
    if is_source { name } else { executed.into() }
}

/// The value of a variable that the program was started with, or has exported.
pub(crate) fn inherited(name: &[u8]) -> Option<Vec<u8>> {
    std::env::var_os(OsStr::from_bytes(name)).map(OsString::into_vec)
}

/// Sets a variable as if the program had been started with it, so that the C library sees it too.
/// Tells whether there can be such a variable.
///
/// # Safety
/// There is no other thread.
pub(crate) unsafe fn export(name: Vec<u8>, value: Vec<u8>) -> bool {
    let is_valid =
        !name.is_empty() && !name.contains(&b'=') && !name.contains(&0) && !value.contains(&0);
    if is_valid {
        // SAFETY: as the caller promises.
        unsafe { std::env::set_var(text(name), text(value)) };
    }
    is_valid
}

/// Goes on in a new process and session without the standard streams, and ends this one.
///
/// # Safety
/// There is no other thread.
pub(crate) unsafe fn detach() -> io::Result<()> {
    // SAFETY: with one thread, the child has all that the parent had.
    super::errno::counted(unsafe { libc::daemon(1, 0) }).map(drop)
}
