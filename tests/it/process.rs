//! Running the compiler and what it builds.

use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use erlcast::target::Target;

/// When a process is taken to hang. A build from an empty cache can compile much of OTP.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// What a process left behind.
pub(crate) struct Ended {
    /// `None` after a signal.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

/// The cache that all tests share: the one in `ERLCAST_CACHE`, or else one in the target folder.
pub(crate) fn shared_cache() -> PathBuf {
    let own = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    std::env::var_os("ERLCAST_CACHE").map_or_else(own, PathBuf::from)
}

pub(crate) fn erlcast() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_erlcast"));
    command.env("ERLCAST_CACHE", shared_cache());
    command
}

/// The machine that the cases and the generated programs are built for, if it is not this one.
pub(crate) fn other_target() -> Option<Target> {
    std::env::var("ERLCAST_TEST_TARGET").ok().map(|triple| triple.parse().unwrap())
}

/// The command that runs a `program` for that machine, through the words of `ERLCAST_TEST_RUNNER`.
pub(crate) fn on_target(program: &Path) -> Command {
    let runner = std::env::var("ERLCAST_TEST_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace();
    let Some(emulator) = words.next() else { return Command::new(program) };
    let mut command = Command::new(emulator);
    command.args(words).arg(program);
    command
}

pub(crate) fn spawn(command: &mut Command) -> Child {
    loop {
        match command.spawn() {
            // A process that another test is starting can hold a new executable open for a moment.
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => std::thread::yield_now(),
            result => return result.unwrap(),
        }
    }
}

/// Runs `command` to its end. Its streams are files, which cannot fill up and block it.
pub(crate) fn finish(command: &mut Command, input: &[u8]) -> Ended {
    let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
    stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
    command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let start = Instant::now();
    let mut child = spawn(command);
    let status = loop {
        match child.try_wait().unwrap() {
            Some(status) => break status.code(),
            None if start.elapsed() > PATIENCE => child.kill().unwrap(),
            None => {}
        }
        std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(100)));
    };
    let [stdout, stderr] = [stdout, stderr].map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
        bytes
    });
    Ended { status, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() }
}
