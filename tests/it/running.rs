//! Processes that a test talks to while they run.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

/// A process that ends with the test, however that ends.
pub(crate) struct Running(Child);

impl Running {
    /// Starts `command` with pipes for what it prints.
    pub(crate) fn start(command: &mut Command) -> Running {
        Running(crate::process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped())))
    }

    pub(crate) fn stdout(&mut self) -> impl Iterator<Item = String> + use<> {
        lines(self.0.stdout.take().unwrap())
    }

    pub(crate) fn stderr(&mut self) -> impl Iterator<Item = String> + use<> {
        lines(self.0.stderr.take().unwrap())
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    pub(crate) fn signal(&self, signal: libc::c_int) {
        // SAFETY: `kill` has no preconditions.
        assert_eq!(unsafe { libc::kill(self.0.id() as _, signal) }, 0);
    }

    /// Sends it SIGTERM, and gives its status.
    pub(crate) fn terminate(&mut self) -> Option<i32> {
        self.signal(libc::SIGTERM);
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn lines(stream: impl Read) -> impl Iterator<Item = String> {
    BufReader::new(stream).lines().map(Result::unwrap)
}
