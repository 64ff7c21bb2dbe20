//! What can stop a build.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use erlcast_term::Mfa;

/// Why a request could not be met. Mistakes in source text are
/// [`Diagnostic`](erlcast_syntax::Diagnostic)s, and only counted here.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The sources have this many errors.
    Diagnostics(usize),
    /// The inputs do not make a program, or the request cannot be met for them.
    Input(String),
    /// OTP or the linker is missing or unfit. The text says what to install.
    Setup(String),
    /// A file could not be read or written.
    Io {
        /// What was tried, such as `read`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The linker failed, and said this.
    Link(String),
    /// A bug in erlcast.
    Internal {
        /// The function that was being compiled, if there was one.
        function: Option<Mfa>,
        /// What went wrong.
        message: String,
    },
}

impl Error {
    /// What follows the message for a bug.
    pub const PLEASE_REPORT: &str = "This is a bug in erlcast. \
        Please report it, with this message and the source that caused it.";

    /// A function for `map_err` that says which `action` failed on which file.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::Io { action, path: path.to_owned(), source }
    }
}

impl From<erlcast_project::Error> for Error {
    fn from(error: erlcast_project::Error) -> Error {
        use erlcast_project::Error::{Input, Io, Setup};
        match error {
            Input(message) => Error::Input(message),
            Setup(message) => Error::Setup(message),
            Io { action, path, source } => Error::Io { action, path, source },
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Diagnostics(1) => write!(f, "stopped by 1 error"),
            Error::Diagnostics(count) => write!(f, "stopped by {count} errors"),
            Error::Input(message) | Error::Setup(message) => f.write_str(message),
            Error::Io { action, path, source } => {
                write!(f, "cannot {action} `{}`: {source}", path.display())
            }
            Error::Link(said) => write!(f, "linking failed:\n{}", said.trim_end()),
            Error::Internal { function, message } => {
                write!(f, "internal compiler error")?;
                if let Some(function) = function {
                    write!(f, " in `{function}`")?;
                }
                write!(f, ": {message}\n{}", Error::PLEASE_REPORT)
            }
        }
    }
}

impl std::error::Error for Error {}
