//! The operating system's signals.
//!
//! A handler may do next to nothing, so it only notes that its signal has come. A busy scheduler
//! sees the note when it next looks at the timers. A sleeping one would not, so before the first
//! falls asleep it starts a thread, which handlers wake through an [`Alarm`]. A program that ends before
//! it has to wait for anything needs neither.

use std::ffi::c_int;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Once, OnceLock};

use super::kernel::Alarm;
use crate::sys::signals::{Action, Arrival};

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

static RECEIVER: OnceLock<fn(Arrival)> = OnceLock::new();
/// A bit for each signal that has come, by its number.
static PENDING: AtomicU32 = AtomicU32::new(0);
/// The bit that asks for a dump. No signal has the number 0.
const DUMP: c_int = 0;

/// Whether there is a handler. In a library the signals are the host's, until it asks for one.
static IS_HANDLING: AtomicBool = AtomicBool::new(false);
/// What wakes the thread, or null until that has started.
static ALARM: AtomicPtr<Alarm> = AtomicPtr::new(std::ptr::null_mut());

/// Says who is told of signals. It is called on any thread, but not in a handler.
pub(crate) fn deliver_to(receiver: fn(Arrival)) {
    RECEIVER.get_or_init(|| receiver);
}

/// Sets up the signals of a program, as opposed to a library.
pub(crate) fn install_defaults() {
    extern "C" fn note_dump(_: c_int) {
        note(DUMP);
    }
    // A closed pipe is then an error of `write`.
    install(libc::SIGPIPE, libc::SIG_IGN);
    // Whoever started the program may have left it ignored.
    install(libc::SIGCHLD, libc::SIG_DFL);
    handle(libc::SIGTERM, note);
    handle(libc::SIGUSR1, note_dump);
}

/// Has Ctrl-C do nothing.
pub(crate) fn ignore_interrupts() {
    install(libc::SIGINT, libc::SIG_IGN);
}

/// Makes a closed pipe an error of `write` on this thread and on those that it starts, for a library,
/// which must leave the action to its host.
pub(crate) fn block_broken_pipes() {
    // SAFETY: the set is cleared before it is used.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&raw mut set);
        libc::sigaddset(&raw mut set, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const set, std::ptr::null_mut());
    }
}

/// Tells whether there is a signal of that name.
pub(crate) fn set(name: &str, action: Action) -> bool {
    let Some(&(_, signal)) = SIGNALS.iter().find(|row| row.0 == name) else { return false };
    match action {
        Action::Default => install(signal, libc::SIG_DFL),
        // The default ignores it too. `SIG_IGN` would also discard the statuses of children.
        Action::Ignore if signal == libc::SIGCHLD => install(signal, libc::SIG_DFL),
        Action::Ignore => install(signal, libc::SIG_IGN),
        Action::Handle => handle(signal, note),
    }
    true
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
    PENDING.fetch_or(1 << signal, SeqCst);
    // SAFETY: the alarm is never freed.
    if let Some(alarm) = unsafe { ALARM.load(SeqCst).as_ref() } {
        alarm.ring();
    }
}

/// Delivers the signals that have come, for a busy scheduler.
#[inline]
pub(crate) fn poll() {
    if PENDING.load(Relaxed) != 0 {
        deliver();
    }
}

/// Sees that signals are delivered while the schedulers sleep.
pub(crate) fn listen() {
    static STARTED: Once = Once::new();
    if IS_HANDLING.load(Relaxed) {
        // If the host has no thread to give, signals wait until a scheduler is busy.
        STARTED
            .call_once(|| _ = std::thread::Builder::new().name("signals".into()).spawn(listener));
    }
}

fn listener() {
    let Some(alarm) = Alarm::new() else { return };
    ALARM.store(std::ptr::from_ref(alarm).cast_mut(), SeqCst);
    // Handlers that ran before they could see it have left their notes by now.
    loop {
        deliver();
        alarm.wait();
    }
}

#[cold]
fn deliver() {
    let Some(receiver) = RECEIVER.get() else { return };
    let pending = PENDING.swap(0, SeqCst);
    if pending & 1 << DUMP != 0 {
        receiver(Arrival::DumpRequest);
    }
    for (name, number) in SIGNALS {
        if pending & 1 << number != 0 {
            receiver(Arrival::Signal(name));
        }
    }
}
