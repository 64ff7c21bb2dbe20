//! The operating system's signals. A handler may do next to nothing, so it writes the signal's
//! number to a pipe, and a thread that reads those sends `{notify, Name}` to `erl_signal_server`,
//! or to the first process if that does not run.

use std::ffi::c_int;
use std::io::{self, PipeReader, Read};
use std::os::fd::IntoRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::atom::Atom;
use crate::heap::Fragment;
use crate::native::{Error, Outcome};
use crate::process::{Process, Signal};
use crate::term::Term;
use crate::{entry, registry};

natives! {
    leaf "erlcast":"set_signal"/2 => set_signal;
    leaf "erlcast":"handle_sigterm"/0 => handle_sigterm;
}

const SIGNALS: [(&str, c_int); 12] = [
    ("sighup", libc::SIGHUP),
    ("sigquit", libc::SIGQUIT),
    ("sigabrt", libc::SIGABRT),
    ("sigalrm", libc::SIGALRM),
    ("sigterm", libc::SIGTERM),
    ("sigusr1", libc::SIGUSR1),
    ("sigusr2", libc::SIGUSR2),
    ("sigchld", libc::SIGCHLD),
    ("sigstop", libc::SIGSTOP),
    ("sigtstp", libc::SIGTSTP),
    ("sigcont", libc::SIGCONT),
    ("sigwinch", libc::SIGWINCH),
];

/// The end of the pipe that handlers write to, if one could be made.
static PIPE: OnceLock<Option<c_int>> = OnceLock::new();

/// Whether SIGTERM is as [`exit_on_sigterm`] left it. In a library it is the host's.
static EXITS_AT_ONCE: AtomicBool = AtomicBool::new(false);

fn install(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: each handler here does only what is safe in one.
    unsafe { libc::signal(signal, handler) };
}

/// A program that has started no service has nothing to shut down, and needs no thread for it.
pub(crate) fn exit_on_sigterm() {
    extern "C" fn exit(_: c_int) {
        entry::exit(0)
    }
    install(libc::SIGTERM, exit as *const () as _);
    EXITS_AT_ONCE.store(true, Ordering::Relaxed);
}

fn handle_sigterm(p: &Process) -> Outcome<'_> {
    if EXITS_AT_ONCE.swap(false, Ordering::Relaxed) {
        set_signal(p, atom!(sigterm), atom!(handle))?;
    }
    Ok(atom!(ok))
}

fn set_signal<'a>(_: &'a Process, name: Term<'a>, action: Term<'a>) -> Outcome<'a> {
    let Some(&(_, signal)) = SIGNALS.iter().find(|it| name.atom_name() == Some(it.0)) else {
        return Ok(Term::bool(false));
    };
    let handler = match action.atom_name() {
        Some("default") => libc::SIG_DFL,
        Some("ignore") => libc::SIG_IGN,
        Some("handle") => {
            PIPE.get_or_init(|| start_relay().ok()).ok_or(Error::SystemLimit)?;
            note as *const () as _
        }
        _ => return Ok(Term::bool(false)),
    };
    install(signal, handler);
    Ok(Term::bool(true))
}

extern "C" fn note(signal: c_int) {
    if let Some(&Some(pipe)) = PIPE.get() {
        // SAFETY: `write` is safe in a handler, and reads one byte that is there.
        unsafe { libc::write(pipe, [signal as u8].as_ptr().cast(), 1) };
    }
}

fn start_relay() -> io::Result<c_int> {
    let (reader, writer) = io::pipe()?;
    std::thread::Builder::new().name("signals".into()).spawn(|| relay(reader))?;
    Ok(writer.into_raw_fd())
}

fn relay(mut pipe: PipeReader) {
    let mut number = [0];
    while pipe.read_exact(&mut number).is_ok() {
        for (name, _) in SIGNALS.iter().filter(|it| it.1 == number[0].into()) {
            let name = Atom::known(name).term();
            let to = registry::whereis(Atom::known("erl_signal_server")).unwrap_or(entry::ROOT);
            Signal::Message(Fragment::build(|heap| heap.tuple(&[atom!(notify), name]))).send(to);
        }
    }
}
