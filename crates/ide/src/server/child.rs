//! Running another program for a request that may be cancelled.

use std::io::{self, Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// How often a wait looks whether it is still wanted.
const POLL: Duration = Duration::from_millis(5);

pub(super) struct Ended {
    pub(super) is_success: bool,
    /// Both of its streams.
    pub(super) output: String,
}

/// Runs `command` to its end. It is killed if `is_cancelled` says so, or unwinds.
pub(super) fn run(command: &mut Command, is_cancelled: &dyn Fn() -> bool) -> io::Result<Ended> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let mut child = Running(command.spawn()?);
    let status = loop {
        if let Some(status) = child.0.try_wait()? {
            break status;
        }
        if is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        std::thread::sleep(POLL);
    };
    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    Ok(Ended {
        is_success: status.success(),
        output: String::from_utf8_lossy(&output).into_owned(),
    })
}

/// A process that does not outlast this value.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
