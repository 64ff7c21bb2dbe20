//! The trace flags of a process. Their bits are those that `process_info(Pid, trace)` shows on OTP.

use super::Tracer;
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;

pub(crate) type Flags = u32;

pub(super) const TIMESTAMP: Flags = 1;
pub(super) const STRICT_TIMESTAMP: Flags = 1 << 1;
pub(super) const MONOTONIC_TIMESTAMP: Flags = 1 << 2;
pub(super) const SEND: Flags = 1 << 4;
pub(super) const RECEIVE: Flags = 1 << 5;
pub(super) const ON_SPAWN: Flags = 1 << 6;
pub(super) const ON_FIRST_SPAWN: Flags = 1 << 7;
pub(super) const ON_LINK: Flags = 1 << 8;
pub(super) const ON_FIRST_LINK: Flags = 1 << 9;
pub(super) const CALL: Flags = 1 << 10;
pub(super) const PROCS: Flags = 1 << 11;
pub(super) const RUNNING: Flags = 1 << 13;
pub(super) const COLLECTIONS: Flags = 1 << 14;
pub(super) const ARITY: Flags = 1 << 15;
pub(super) const RETURN_TO: Flags = 1 << 16;
pub(super) const SILENT: Flags = 1 << 17;
const RUNNING_PORTS: Flags = 1 << 20;
pub(super) const RUNNING_PROCS: Flags = 1 << 21;
pub(super) const PORTS: Flags = 1 << 22;
pub(super) const SCHEDULER_ID: Flags = 1 << 23;
pub(super) const EXITING: Flags = 1 << 24;

/// In the order in which `trace_info/2` lists them.
const NAMES: [(&str, Flags); 21] = [
    ("running_procs", RUNNING_PROCS),
    ("running_ports", RUNNING_PORTS),
    ("ports", PORTS),
    ("scheduler_id", SCHEDULER_ID),
    ("silent", SILENT),
    ("return_to", RETURN_TO),
    ("arity", ARITY),
    ("garbage_collection", COLLECTIONS),
    ("exiting", EXITING),
    ("running", RUNNING),
    ("set_on_first_link", ON_FIRST_LINK),
    ("set_on_link", ON_LINK),
    ("set_on_first_spawn", ON_FIRST_SPAWN),
    ("procs", PROCS),
    ("call", CALL),
    ("set_on_spawn", ON_SPAWN),
    ("receive", RECEIVE),
    ("send", SEND),
    ("monotonic_timestamp", MONOTONIC_TIMESTAMP),
    ("strict_monotonic_timestamp", STRICT_TIMESTAMP),
    ("timestamp", TIMESTAMP),
];

pub(super) fn named(name: Term<'_>) -> Option<Flags> {
    let name = name.atom_name()?;
    let meant = NAMES.iter().filter(|row| name == "all" || name == row.0);
    meant.map(|row| row.1).reduce(|all, flag| all | flag)
}

/// The flags in a list, and the tracer if it names one.
pub(crate) fn parse(list: Term<'_>) -> Option<(Flags, Option<Tracer>)> {
    let (mut flags, mut tracer) = (0, None);
    for item in list.to_vec().ok()? {
        match item.as_tuple() {
            Some(&[key, who]) if key == atom!(tracer) => tracer = Some(Tracer::new(who)?),
            Some(&[key, module, state]) if key == atom!(tracer) => {
                tracer = Some(Tracer::of_module(module, state)?);
            }
            _ => flags |= named(item)?,
        }
    }
    Some((flags, tracer))
}

pub(crate) fn list(heap: &Heap, flags: Flags) -> Term<'_> {
    heap.list(NAMES.iter().filter(|row| flags & row.1 != 0).map(|row| Atom::known(row.0).term()))
}
