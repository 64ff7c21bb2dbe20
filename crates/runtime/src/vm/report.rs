//! The runtime's own error reports, which go to the logger as OTP's do.

use std::sync::Mutex;

use crate::heap::term::Term;
use crate::sys::clock;
use crate::sys::lock;
use crate::sys::settings::SETTINGS;
use crate::sys::stdio;
use crate::vm::process::{Process, send_message};
use crate::vm::program;
use crate::vm::registry;

/// The flag `system_logger`: a pid, a name or `undefined`. Unless it is set, it is `logger`.
static LOGGER: Mutex<Option<Term<'static>>> = Mutex::new(None);

pub(crate) fn logger() -> Term<'static> {
    lock(&LOGGER).unwrap_or(atom!(logger))
}

pub(crate) fn replace_logger(logger: Term<'static>) -> Term<'static> {
    lock(&LOGGER).replace(logger).unwrap_or(atom!(logger))
}

/// Tells whoever built the program how to build it so that it can do what it has just tried.
#[cold]
pub(crate) fn advise(advice: &str) {
    stdio::complain(&format!("erlcast: {advice}\n"));
}

/// Says what was interpreted most, if `ERLCAST_PROFILE` asks for that.
pub(crate) fn profile() {
    if let (Some(_), Some(loader)) = (SETTINGS.profile, program::loader()) {
        stdio::complain(&(loader.profile)());
    }
}

/// Reports an error in `p`. If no logger runs, the first process gets the report.
#[cold]
pub(crate) fn error<'a>(p: &'a Process, format: &str, arguments: &[Term<'a>]) {
    let logger = logger();
    if logger == atom!(undefined) {
        return;
    }
    let to = logger.as_atom().map_or(Some(logger), registry::whereis).unwrap_or(registry::ROOT);
    let origin = p.map([(atom!(emulator), Term::bool(true)), (atom!(tag), atom!(error))]);
    let metadata = p.map([
        (atom!(error_logger), origin),
        (atom!(gl), p.group_leader(p)),
        (atom!(pid), p.pid()),
        (atom!(time), p.int(clock::wall() / 1000)),
    ]);
    let (format, arguments) = (p.string(format), p.list(arguments.iter().copied()));
    send_message(to, p.tuple(&[atom!(log), atom!(error), format, arguments, metadata]));
}
