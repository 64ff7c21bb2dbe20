//! The operating system's signals, as messages.

use crate::heap::Fragment;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::signals::{self, Action};
use crate::vm::native::Outcome;
use crate::vm::process::{Process, Signal};
use crate::vm::registry;

natives! {
    leaf "erlcast":"set_signal"/2 => set_signal;
}

fn set_signal<'a>(_: &'a Process, name: Term<'a>, action: Term<'a>) -> Outcome<'a> {
    let action = match action.atom_name() {
        Some("default") => Action::Default,
        Some("ignore") => Action::Ignore,
        Some("handle") => Action::Handle,
        _ => return Ok(Term::bool(false)),
    };
    Ok(Term::bool(name.atom_name().is_some_and(|name| signals::set(name, action))))
}

/// Sends `{notify, Name}` to `erl_signal_server`, or to the first process if that does not run.
pub(crate) fn notify(name: &'static str) {
    let name = Atom::known(name).term();
    let to = registry::whereis(Atom::known("erl_signal_server")).unwrap_or(registry::ROOT);
    Signal::Message(Fragment::build(|heap| heap.tuple(&[atom!(notify), name]))).send(to);
}
