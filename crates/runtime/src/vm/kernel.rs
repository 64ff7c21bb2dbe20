//! Starting OTP's `kernel` application when a process first looks for one of its services.
//!
//! A program starts *bare*, since kernel takes many times as long to start as hello world takes to
//! run. The natives that find processes, tables and persistent terms by name call [`look_for`].
//! They are leaves, which cannot be suspended, so the thread itself waits while another runs the
//! first process and its offspring. No other process gets a turn meanwhile. So none sees kernel half
//! started, and at most one thread waits for each scheduler.
//!
//! An Elixir program leaves the start of Elixir's own applications to the same moment, so their
//! names count as kernel's.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use erlcast_abi::kernel::is_service;

use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::lock;
use crate::vm::modules;
use crate::vm::process::{Process, send_message};
use crate::vm::registry::ROOT;
use crate::vm::scheduler::{self, table::Held};

/// Nothing waits: kernel runs, or the program has yet to ask for it to be deferred.
const SETTLED: u8 = 0;
const BARE: u8 = 1;
const STARTING: u8 = 2;

/// It changes only under the lock of [`START`].
static STATE: AtomicU8 = AtomicU8::new(SETTLED);
static START: Mutex<Start> =
    Mutex::new(Start { main: 0, starters: Vec::new(), parked: Vec::new() });
static STARTED: Condvar = Condvar::new();

struct Start {
    /// The one child of the first process that takes no part in the start.
    main: usize,
    /// The offspring of the first process that have had a turn during the start.
    starters: Vec<usize>,
    parked: Vec<Parked>,
}

struct Parked(#[expect(dead_code, reason = "dropping it queues the process again")] Held);

// SAFETY: a process belongs to whoever holds it, on whichever thread.
unsafe impl Send for Parked {}

impl Start {
    fn takes_part(&mut self, process: &Process) -> bool {
        if process.pid() == ROOT || self.starters.contains(&process.number()) {
            return true;
        }
        let parent = process.life.parent.get();
        let is_offspring = process.number() != self.main
            && (parent == ROOT || parent.as_pid().is_some_and(|it| self.starters.contains(&it)));
        if is_offspring {
            self.starters.push(process.number());
        }
        is_offspring
    }
}

/// Makes the program bare.
pub(crate) fn defer(main: &Process) {
    let mut start = lock(&START);
    start.main = main.number();
    STATE.store(BARE, Ordering::Release);
}

/// Returns when whatever kernel would have called `name` is there.
#[inline]
pub(crate) fn look_for(process: &Process, name: Atom) {
    if STATE.load(Ordering::Acquire) != SETTLED && is_started_late(name) {
        look_around(process);
    }
}

/// The same for the key of a persistent term.
#[inline]
pub(crate) fn look_for_key(process: &Process, key: Term<'_>) {
    if STATE.load(Ordering::Acquire) != SETTLED && is_stored_late(key) {
        look_around(process);
    }
}

fn is_started_late(name: Atom) -> bool {
    is_service(name.name())
        || matches!(
            name.name(),
            "Elixir.Logger.Supervisor"
                | "elixir_code_server"
                | "elixir_config"
                | "elixir_modules"
                | "elixir_sup"
        )
}

fn is_stored_late(key: Term<'_>) -> bool {
    match key.as_array() {
        // Without these levels `logger` assumes kernel's, which Elixir's Logger changes.
        Some([owner, _]) => {
            owner == atom!(logger_config) && modules::is_loaded(Atom::known("Elixir.Logger"))
        }
        None => key.as_atom().is_some_and(is_started_late),
    }
}

/// Returns when kernel runs, for a process that lists all processes or names.
#[cold]
pub(crate) fn look_around(process: &Process) {
    let mut start = lock(&START);
    match STATE.load(Ordering::Relaxed) {
        SETTLED => return,
        BARE if process.pid() == ROOT => return,
        BARE => {
            STATE.store(STARTING, Ordering::Release);
            send_message(ROOT, atom!(start_kernel));
        }
        _ if start.takes_part(process) => return,
        _ => {}
    }
    scheduler::step_aside(|| {
        let is_starting = |_: &mut Start| STATE.load(Ordering::Relaxed) == STARTING;
        drop(STARTED.wait_while(start, is_starting).unwrap_or_else(PoisonError::into_inner));
    });
}

pub(crate) fn end_start() {
    let mut start = lock(&START);
    STATE.store(SETTLED, Ordering::Release);
    start.starters = Vec::new();
    start.parked = Vec::new();
    STARTED.notify_all();
}

/// The process whose turn it is, unless it must wait until kernel runs.
#[inline]
pub(crate) fn admit(held: Held) -> Option<Held> {
    if STATE.load(Ordering::Relaxed) == STARTING { admit_during_start(held) } else { Some(held) }
}

#[cold]
fn admit_during_start(mut held: Held) -> Option<Held> {
    let mut start = lock(&START);
    let process = held.process();
    let is_port = process.pid().as_port().is_some();
    if STATE.load(Ordering::Relaxed) != STARTING || is_port || start.takes_part(process) {
        return Some(held);
    }
    start.parked.push(Parked(held));
    None
}
