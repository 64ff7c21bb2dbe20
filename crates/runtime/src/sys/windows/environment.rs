//! What the program was started with.

use std::ffi::{OsString, c_char, c_int};
use std::io;

use crate::sys::environment::{VARIABLES, program_name};
use crate::sys::lock;

/// The variable that names the user's folder.
pub(crate) const HOME: &[u8] = b"USERPROFILE";

/// A name or a value of a variable. Bytes that are not UTF-8 are taken for Latin-1.
pub(crate) fn text(bytes: Vec<u8>) -> OsString {
    let latin1 = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect();
    String::from_utf8(bytes).unwrap_or_else(|error| latin1(error.as_bytes())).into()
}

/// The name under which the program has the variable `name`, since case does not count.
pub(crate) fn spelling(name: OsString) -> OsString {
    lock(&VARIABLES).keys().find(|known| known.eq_ignore_ascii_case(&name)).cloned().unwrap_or(name)
}

/// The arguments that follow the program's name. Those of `main` lack what the code page does.
///
/// # Safety
/// It is unsafe on other systems.
pub(crate) unsafe fn arguments(_: c_int, _: *const *const c_char) -> Vec<Vec<u8>> {
    std::env::args_os().skip(1).map(OsString::into_encoded_bytes).collect()
}

/// A path that leads to the program's file.
pub(crate) fn program_path() -> OsString {
    std::env::current_exe()
        .map_or_else(|_| program_name(), |path| super::files::normal(&path).into())
}

/// A process cannot go on as another.
///
/// # Safety
/// It is unsafe on other systems.
pub(crate) unsafe fn detach() -> io::Result<()> {
    Err(io::Error::other("a program for Windows cannot do that: start it with `start`"))
}
