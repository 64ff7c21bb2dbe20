//! Environment variables. As in OTP they are a copy of the C library's, which no thread can safely
//! change while another looks up a host or a time zone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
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
