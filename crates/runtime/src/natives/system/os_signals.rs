//! The operating system's signals.
//!
//! A handler may do next to nothing, so it only notes that its signal has come. A busy scheduler
//! sees the note when it next looks at the timers. A sleeping one would not, so before the first
//! falls asleep it starts a thread, which handlers wake through a pipe. A program that ends before
//! it has to wait for anything needs neither.

use std::ffi::c_int;
use std::io::{self, PipeReader, Read};
use std::os::fd::IntoRawFd;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::dump;
use crate::heap::Fragment;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::vm::native::Outcome;
use crate::vm::process::{Process, Signal};
use crate::vm::registry;
use crate::vm::scheduler::pool;

natives! {
    leaf "erlcast":"set_signal"/2 => set_signal;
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

/// A bit for each signal that has come, by its number.
static PENDING: AtomicU32 = AtomicU32::new(0);
/// The bit that asks for a dump of the processes. No signal has the number 0.
const DUMP: c_int = 0;

/// Whether there is a handler. In a library the signals are the host's, until it asks for one.
static IS_HANDLING: AtomicBool = AtomicBool::new(false);
/// The end of the pipe that wakes the thread, if the host could give both.
static PIPE: OnceLock<Option<c_int>> = OnceLock::new();

/// Makes SIGTERM stop the program, and SIGUSR1 dump its processes.
pub(crate) fn install_defaults() {
    extern "C" fn note_dump(_: c_int) {
        note(DUMP);
    }
    handle(libc::SIGTERM, note);
    handle(libc::SIGUSR1, note_dump);
}

fn set_signal<'a>(_: &'a Process, name: Term<'a>, action: Term<'a>) -> Outcome<'a> {
    let Some(&(_, signal)) = SIGNALS.iter().find(|it| name.atom_name() == Some(it.0)) else {
        return Ok(Term::bool(false));
    };
    match action.atom_name() {
        Some("default") => install(signal, libc::SIG_DFL),
        Some("ignore") => install(signal, libc::SIG_IGN),
        Some("handle") => handle(signal, note),
        _ => return Ok(Term::bool(false)),
    }
    Ok(Term::bool(true))
}

fn handle(signal: c_int, handler: extern "C" fn(c_int)) {
    IS_HANDLING.store(true, Relaxed);
    install(signal, handler as _);
}

fn install(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: each handler here does only what is safe in one.
    unsafe { libc::signal(signal, handler) };
}

extern "C" fn note(signal: c_int) {
    // While one note is pending, the thread has been woken or is yet to start.
    if PENDING.fetch_or(1 << signal, SeqCst) == 0
        && let Some(&Some(pipe)) = PIPE.get()
    {
        // SAFETY: `write` is safe in a handler, and reads one byte that is there.
        unsafe { libc::write(pipe, [0_u8].as_ptr().cast(), 1) };
    }
}

/// Acts on the signals that have come, for a busy scheduler.
#[inline]
pub(crate) fn poll() {
    if PENDING.load(Relaxed) != 0 {
        act();
    }
}

/// Sees that signals are acted on while the schedulers sleep.
pub(crate) fn listen() {
    if IS_HANDLING.load(Relaxed) {
        PIPE.get_or_init(|| start_listener().ok());
    }
}

fn start_listener() -> io::Result<c_int> {
    let (reader, writer) = io::pipe()?;
    std::thread::Builder::new().name("signals".into()).spawn(|| listener(reader))?;
    Ok(writer.into_raw_fd())
}

fn listener(mut pipe: PipeReader) {
    // Handlers that ran before they could see the pipe have left their notes by now.
    PIPE.wait();
    act();
    while pipe.read_exact(&mut [0]).is_ok() {
        act();
    }
}

/// Sends `{notify, Name}` to `erl_signal_server`, or to the first process if that does not run.
#[cold]
fn act() {
    let pending = PENDING.swap(0, SeqCst);
    if pending & 1 << DUMP != 0 {
        pool::run(dump::processes);
    }
    for (name, _) in SIGNALS.iter().filter(|it| pending & 1 << it.1 != 0) {
        let name = Atom::known(name).term();
        let to = registry::whereis(Atom::known("erl_signal_server")).unwrap_or(registry::ROOT);
        Signal::Message(Fragment::build(|heap| heap.tuple(&[atom!(notify), name]))).send(to);
    }
}
