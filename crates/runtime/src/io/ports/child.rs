//! What lies at the far end of a [`Pipe`]: a child program, or files that this one has open.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use super::buffers::counted;
use super::pipe::{Pipe, Sink};
use crate::heap::term::Term;
use crate::sys::stdio::{self, Stream};

/// Where a child that keeps its standard streams finds the pipes: its input, then its output.
const SPARE_FILES: [RawFd; 2] = [3, 4];
const THREAD_STACK: usize = 128 << 10;

/// Which of the far end's streams the port has.
#[derive(Clone, Copy)]
pub(crate) struct Wiring {
    pub(crate) reads: bool,
    pub(crate) writes: bool,
    pub(crate) uses_stdio: bool,
    pub(crate) merges_stderr: bool,
}

/// Starts a program with its streams joined to `pipe`.
pub(crate) fn spawn(mut command: Command, wiring: Wiring, pipe: &mut Pipe) -> io::Result<Child> {
    let (mut input, mut output) = (None, None);
    if wiring.writes {
        let (reader, writer) = io::pipe()?;
        (input, pipe.sink) = (Some(OwnedFd::from(reader)), Sink::Pipe(writer));
    }
    if wiring.reads {
        let (reader, writer) = io::pipe()?;
        (pipe.source, output) = (Some(reader), Some(OwnedFd::from(writer)));
    }
    if let Some(output) = output.as_ref().filter(|_| wiring.merges_stderr) {
        command.stderr(output.try_clone()?);
    }
    if wiring.uses_stdio {
        command.stdin(input.map_or_else(Stdio::inherit, Stdio::from));
        command.stdout(output.map_or_else(Stdio::inherit, Stdio::from));
    } else {
        for (file, target) in [input, output].into_iter().zip(SPARE_FILES) {
            let Some(file) = file.map(|it| duplicate(it.as_raw_fd())).transpose()? else {
                continue;
            };
            // SAFETY: `dup2` may be called between `fork` and `exec`, and affects no memory.
            unsafe {
                command.pre_exec(move || counted(libc::dup2(file.as_raw_fd(), target)).map(drop))
            };
        }
    }
    // What the child writes to the streams that it shares comes after what was written here.
    stdio::flush();
    command.spawn()
}

/// Waits for `child` on a thread of its own, and tells `port` how it ended.
pub(crate) fn reap(mut child: Child, port: Term<'static>) -> io::Result<()> {
    background("child", move || {
        let ended = child.wait().ok();
        let status = ended.and_then(|it| it.code().or(it.signal().map(|signal| 128 + signal)));
        super::with_driver(port, |port, pipe: &mut Pipe| {
            pipe.child_exited(port, status.unwrap_or_default());
        });
    })
}

/// Joins open files to `pipe`. Threads stand in between, since such a file may be one that cannot
/// be polled, and whoever shares it expects it to go on blocking.
pub(crate) fn borrow(files: [RawFd; 2], wiring: Wiring, pipe: &mut Pipe) -> io::Result<()> {
    if wiring.reads {
        let (file, (reader, writer)) = (File::from(duplicate(files[0])?), io::pipe()?);
        background("port input", move || _ = relay(file, writer))?;
        pipe.source = Some(reader);
    }
    pipe.sink = match files[1] {
        _ if !wiring.writes => Sink::Nowhere,
        libc::STDOUT_FILENO => Sink::Standard(Stream::Output),
        libc::STDERR_FILENO => Sink::Standard(Stream::Error),
        file => {
            let (mut file, (mut reader, writer)) = (File::from(duplicate(file)?), io::pipe()?);
            background("port output", move || _ = io::copy(&mut reader, &mut file))?;
            Sink::Pipe(writer)
        }
    };
    Ok(())
}

/// Copies until the file ends or the port closes, after which it takes nothing more from the file.
fn relay(mut file: File, mut port: PipeWriter) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let wanted = [(file.as_raw_fd(), libc::POLLIN), (port.as_raw_fd(), 0)];
        let mut files = wanted.map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
        // SAFETY: the array has that many entries.
        if unsafe { libc::poll(files.as_mut_ptr(), 2, -1) } <= 0 {
            continue;
        }
        match if files[1].revents == 0 { file.read(&mut buffer)? } else { 0 } {
            0 => return Ok(()),
            count => port.write_all(&buffer[..count])?,
        }
    }
}

/// A descriptor of the runtime's own for an open file, above the [`SPARE_FILES`].
pub(crate) fn duplicate(file: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the call checks `file`, and gives a descriptor that nothing else owns.
    unsafe {
        let copy = counted(libc::fcntl(file, libc::F_DUPFD_CLOEXEC, SPARE_FILES[1] + 1))?;
        Ok(OwnedFd::from_raw_fd(copy as RawFd))
    }
}

/// Not on the pool of blocking threads, which work that lasts as long as a port would use up.
fn background(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).stack_size(THREAD_STACK).spawn(work).map(drop)
}
