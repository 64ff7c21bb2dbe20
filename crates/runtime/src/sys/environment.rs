//! Environment variables. As in OTP they are a copy of the C library's, which no thread can safely
//! change while another looks up a host or a time zone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{LazyLock, Mutex};

pub(crate) use super::os::environment::{HOME, arguments, detach, program_path, spelling, text};

/// What the program sees, and passes on to the programs that it starts.
pub(crate) static VARIABLES: LazyLock<Mutex<BTreeMap<OsString, OsString>>> =
    LazyLock::new(|| Mutex::new(std::env::vars_os().collect()));

/// The name that the program was started by.
pub(crate) fn program_name() -> OsString {
    std::env::args_os().next().unwrap_or_default()
}

/// The value of a variable that the program was started with, or has exported.
pub(crate) fn inherited(name: &[u8]) -> Option<Vec<u8>> {
    std::env::var_os(text(name.into())).map(OsString::into_encoded_bytes)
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
