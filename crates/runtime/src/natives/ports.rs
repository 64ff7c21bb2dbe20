//! Ports. A port is a process whose identity is a port rather than a pid, so it takes part in
//! links, monitors, names and messages as any process does, and its driver is written in Erlang.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::lock;
use crate::native::{Error, Outcome};
use crate::process::Process;
use crate::scheduler::table;
use crate::term::Term;

natives! {
    leaf "erlcast":"spawn_port"/1 => spawn_port;
    leaf "erlang":"ports"/0 => ports;
}

/// The numbers of the processes that are ports.
static PORTS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

pub(super) fn is_port(number: usize) -> bool {
    lock(&PORTS).contains(&number)
}

pub(super) fn count() -> usize {
    lock(&PORTS).len()
}

fn spawn_port<'a>(p: &'a Process, driver: Term<'a>) -> Outcome<'a> {
    let held = table::insert(|number| Process::new(Term::port(number), driver, &[]));
    let mut held = held.ok_or(Error::SystemLimit)?;
    let port = &*held.process();
    lock(&PORTS).insert(port.number());
    port.at_exit(|port| _ = lock(&PORTS).remove(&port.number()));
    port.life.group_leader.set(p.life.group_leader.get());
    port.life.traps_exits.set(true);
    port.ties.borrow_mut().link(p.address(), false);
    p.ties.borrow_mut().link(port.address(), false);
    Ok(port.pid())
}

fn ports(p: &Process) -> Outcome<'_> {
    Ok(p.list(lock(&PORTS).iter().map(|&number| Term::port(number))))
}
