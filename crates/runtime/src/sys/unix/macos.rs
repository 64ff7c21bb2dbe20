//! macOS.

pub(in crate::sys) mod clock;
pub(super) mod files;
pub(super) mod memory;
pub(in crate::sys) mod socket;

use std::ffi::{CString, OsStr, OsString, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::child::Plan;
use super::files::c_path;
use crate::sys::descriptor::Descriptor;
use crate::sys::environment::program_name;
use crate::sys::errno::counted;

/// The flag that opens a file only to hold a number.
pub(super) const ONLY_A_NAME: c_int = libc::O_RDONLY;

unsafe extern "C" {
    /// The crate `libc` leaves it out, since Apple would have programs use launchd.
    pub(super) fn daemon(keeps_folder: c_int, keeps_streams: c_int) -> c_int;
}

pub(in crate::sys) mod random {
    /// Fills `bytes`, with a quality that is fit for keys.
    pub(crate) fn fill(bytes: &mut [u8]) -> std::io::Result<()> {
        // SAFETY: the pointer and the length are those of a slice.
        unsafe { libc::arc4random_buf(bytes.as_mut_ptr().cast(), bytes.len()) };
        Ok(())
    }
}

/// What a signal's handler wakes a thread with. macOS has no semaphores without names.
pub(super) struct Alarm {
    reader: Descriptor,
    writer: Descriptor,
}

impl Alarm {
    pub(super) fn new() -> Option<&'static Alarm> {
        let (reader, writer) = Descriptor::pipe().ok()?;
        writer.set_nonblocking().ok()?;
        Some(Box::leak(Box::new(Alarm { reader, writer })))
    }

    pub(super) fn ring(&self) {
        // SAFETY: there is one byte, and `write` is safe in a handler.
        unsafe { libc::write(self.writer.number(), [0_u8].as_ptr().cast(), 1) };
    }

    /// It may also return without a ring.
    pub(super) fn wait(&self) {
        _ = self.reader.read(&mut Vec::new(), libc::PIPE_BUF);
    }
}

/// Starts a child that has the open `files` under the plan's targets. One that cannot be executed is
/// an error.
pub(super) fn spawn(Plan { program, targets }: Plan, files: &[i32]) -> io::Result<libc::pid_t> {
    fn text(text: &CString) -> &OsStr {
        OsStr::from_bytes(text.as_bytes())
    }
    // A bare name would be searched for.
    let mut command = Command::new(Path::new(".").join(text(&program.path)));
    command.arg0(text(&program.arguments[0])).args(program.arguments[1..].iter().map(text));
    command.env_clear();
    for variable in &program.environment {
        let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        command.env(parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    }
    if let Some(folder) = &program.folder {
        command.current_dir(text(folder));
    }

    // These have numbers above the targets. The library reports a failure of `exec` through a
    // descriptor that must not have one of those either, so they are all taken until it has.
    let copies =
        files.iter().map(|&file| Descriptor::duplicate(file)).collect::<io::Result<Vec<_>>>()?;
    let _placeholders = Descriptor::pipe()?;
    let prepare = move || {
        // SAFETY: the child has a table of descriptors and signal actions of its own.
        unsafe {
            libc::setsid();
            for signal in 1..=libc::SIGUSR2 {
                libc::signal(signal, libc::SIG_DFL);
            }
            for (copy, &target) in copies.iter().zip(&targets) {
                counted(libc::dup2(copy.number(), target))?;
            }
        }
        Ok(())
    };
    // SAFETY: it makes only system calls.
    Ok(unsafe { command.pre_exec(prepare) }.spawn()?.id() as libc::pid_t)
}

/// A path that leads to the program's file, even if a shell has found that on the `PATH`.
pub(crate) fn program_path() -> OsString {
    let name = program_name();
    if name.as_bytes().contains(&b'/') {
        return name;
    }
    std::env::current_exe().map_or(name, Into::into)
}

/// Whether the file system is mounted so that files can be written and run.
pub(super) fn allows_programs(folder: &Path) -> io::Result<bool> {
    let path = c_path(folder)?;
    // SAFETY: zeros are a `statfs`, the path is a C string, and the pointer is to a local.
    let flags = unsafe {
        let mut facts: libc::statfs = std::mem::zeroed();
        counted(libc::statfs(path.as_ptr(), &raw mut facts))?;
        facts.f_flags
    };
    Ok(flags as c_int & (libc::MNT_NOEXEC | libc::MNT_RDONLY) == 0)
}

/// A pipe does not tell whether it has more than the least room.
pub(super) fn pipe_room(_: &Descriptor) -> usize {
    0
}

/// To add a filter again reports a descriptor that is ready already. Further events may follow.
pub(super) fn watch_once(
    registry: &mio::Registry,
    descriptor: i32,
    token: usize,
    reads: bool,
    writes: bool,
) -> io::Result<()> {
    let interest = crate::sys::poller::interest(reads, writes)?;
    registry.reregister(&mut mio::unix::SourceFd(&descriptor), mio::Token(token), interest)
}
