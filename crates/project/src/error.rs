//! What can stop the reading of a project.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a project, OTP or the cache cannot be used.
#[derive(Debug)]
pub enum Error {
    /// The inputs do not make a program, or have a setting that cannot be honoured.
    Input(String),
    /// OTP is missing or unfit. The text says what to install.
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
}

impl Error {
    /// A function for `map_err` that says which `action` failed on which file.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::Io { action, path: path.to_owned(), source }
    }

    /// Why the file at `path` could not be read.
    pub fn unreadable(path: &Path) -> Error {
        let why = match path.metadata() {
            // To open a pipe would be to wait for its writer.
            Ok(it) if !it.is_file() => None,
            _ => std::fs::File::open(path).err(),
        };
        Error::io("read", path)(why.unwrap_or_else(|| io::Error::other("it is not a file")))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Input(message) | Error::Setup(message) => f.write_str(message),
            Error::Io { action, path, source } => {
                write!(f, "cannot {action} `{}`: {source}", path.display())
            }
        }
    }
}

impl std::error::Error for Error {}
