//! The standard streams.

use std::io::{self, Write};
use std::path::Path;

use erlcast::driver::Error;

use super::crash;

pub(super) fn show_error(error: &Error) {
    // Each diagnostic has spoken for itself.
    if !matches!(error, Error::Diagnostics(_)) {
        say(&format!("error: {error}\n"));
    }
    if let Some(panic) = crash::take_panic() {
        say(&format!("note: erlcast {} {panic}\n", env!("CARGO_PKG_VERSION")));
    }
}

/// Writes to standard output. A reader that has seen enough is no error.
pub(super) fn print(bytes: &[u8]) -> Result<(), Error> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::io("write to", Path::new("standard output"))),
    }
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub(super) fn say(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}
