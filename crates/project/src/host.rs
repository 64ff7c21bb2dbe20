//! What reading a project asks of its caller.

use std::path::Path;
use std::sync::Arc;

use crate::{Error, Otp};

/// Where files come from, and where the answers of OTP's VM are kept.
pub trait Host {
    /// The installed OTP. Without it, no build tool runs, and no grammar can be read.
    fn otp(&self) -> Option<&Otp>;

    /// The bytes of a file, if it can be read.
    fn read(&self, path: &Path) -> Option<Arc<[u8]>>;

    /// Notes that the user's code has asked for `path`, for a host that watches for changes.
    fn watch(&self, _path: &Path) {}

    /// The value of an environment variable.
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    /// Whether the code in the file at `path` is trusted to run.
    fn may_run(&self, _path: &Path) -> bool {
        true
    }

    /// What was last [remembered](Host::remember) under `key`, if the host still has it.
    fn recall(&self, _key: &[&[u8]]) -> Option<Vec<u8>> {
        None
    }

    /// Keeps an answer, so that a later build need start no VM for it.
    fn remember(&self, _key: &[&[u8]], _answer: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    /// Called often while a VM runs. Unwinding from it ends the VM.
    fn poll(&self) {}
}

/// The files as they are on disk, and no cache.
#[derive(Debug, Default)]
pub struct Disk {
    /// The installed OTP.
    pub otp: Option<Otp>,
}

impl Host for Disk {
    fn otp(&self) -> Option<&Otp> {
        self.otp.as_ref()
    }

    fn read(&self, path: &Path) -> Option<Arc<[u8]>> {
        // A device or a pipe might never end.
        path.is_file().then(|| std::fs::read(path).ok().map(Arc::from))?
    }
}
