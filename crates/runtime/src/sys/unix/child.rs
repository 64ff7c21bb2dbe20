//! Child programs.
//!
//! A child leads a session of its own, has the default action for every signal, and has no open
//! file but its three streams and its pipes. As in OTP, one that cannot be executed, or cannot
//! enter its folder, exists all the same, and ends with the error's code as its status.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::kernel::spawn;
use crate::sys::child::{Program, Started, Wiring};
use crate::sys::descriptor::Descriptor;
use crate::sys::errno::{attempt, counted};

/// The status of a child that somebody else has waited for, as the host of a library may.
const UNKNOWN_STATUS: i32 = 255;

/// Whether a port that only reads lets a write of nothing pass.
pub(crate) const IGNORES_EMPTY_WRITES: bool = false;

pub(super) struct Plan {
    pub(super) program: Program,
    /// The number that each of the child's pipes gets.
    pub(super) targets: Vec<libc::c_int>,
}

/// A child that nobody has waited for.
pub(crate) struct Child(libc::pid_t);

pub(crate) fn start(mut program: Program, wiring: Wiring) -> io::Result<Started> {
    if program.arguments.is_empty() {
        let command = std::ffi::CString::new([b"exec ", program.path.to_bytes()].concat())?;
        program.arguments = vec![c"sh".into(), c"-c".into(), command];
        program.path = c"/bin/sh".into();
    }
    // OTP makes this one check beforehand, and makes it in the current folder.
    // SAFETY: the path is a C string.
    counted(unsafe { libc::access(program.path.as_ptr(), libc::X_OK) })?;
    let (input, writer) = wiring.writes.then(Descriptor::pipe).transpose()?.unzip();
    let (reader, output) = wiring.reads.then(Descriptor::pipe).transpose()?.unzip();
    let (input_number, output_number) = if wiring.uses_stdio { (0, 1) } else { (3, 4) };

    let (mut files, mut targets) = (Vec::new(), Vec::new());
    let mut connect = |file: &Descriptor, target| {
        files.push(file.number());
        targets.push(target);
    };
    if let Some(input) = &input {
        connect(input, input_number);
    }
    if let Some(output) = &output {
        connect(output, output_number);
        if wiring.merges_stderr {
            connect(output, libc::STDERR_FILENO);
        }
    }
    let child = Child(spawn(Plan { program, targets }, &files)?);
    Ok(Started { child, reader, writer })
}

/// Whether the child with this id has begun to exit, which it does before its files are closed.
pub(crate) fn is_ending(id: u32) -> bool {
    /// Linux's `PF_EXITING`, in the seventh field after the program's name.
    const EXITING: u32 = 4;
    let Ok(facts) = std::fs::read(format!("/proc/{id}/stat")) else {
        // SAFETY: the signal 0 is not sent, and only asks whether the process exists.
        return unsafe { libc::kill(id as libc::pid_t, 0) } != 0;
    };
    let after_name = facts.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let flags = str::from_utf8(after_name).ok().and_then(|text| text.split_whitespace().nth(6));
    flags.and_then(|flags| flags.parse::<u32>().ok()).is_some_and(|flags| flags & EXITING != 0)
}

impl Child {
    pub(crate) fn id(&self) -> u32 {
        self.0 as u32
    }

    /// Has a thread call `tell` with its status, which after a signal is 128 more than its number.
    pub(crate) fn when_ended(self, tell: impl FnOnce(i32) + Send + 'static) -> io::Result<()> {
        crate::sys::background("child", move || tell(self.wait().unwrap_or(UNKNOWN_STATUS)))
    }

    fn wait(self) -> Option<i32> {
        let mut status = 0;
        // SAFETY: it writes only `status`.
        attempt(|| counted(unsafe { libc::waitpid(self.0, &raw mut status, 0) })).ok()?;
        let status = ExitStatus::from_raw(status);
        status.code().or(status.signal().map(|signal| 128 + signal))
    }
}
