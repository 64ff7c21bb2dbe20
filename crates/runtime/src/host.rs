//! Calls from a host program into a library, as the driver's `erlcast.h` declares them.
//!
//! The schedulers have threads of their own, so that processes and timers go on between calls.
//! The host's thread sends its call to `erlcast_host`, and waits for the answer.

mod terms;

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once, OnceLock, mpsc};

use self::terms::Owned;
use crate::entry;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::sys::lock;
use crate::sys::{signals, stdio};
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::{Process, send_message, survive_panics};
use crate::vm::scheduler;

natives! {
    leaf "erlcast":"host_ready"/0 => ready;
    leaf "erlcast":"host_answer"/3 => answer;
}

const INVALID: c_int = 3;

static SERVER: OnceLock<Term<'static>> = OnceLock::new();
/// Where the answer to each call goes, by its ticket.
static WAITING: Mutex<BTreeMap<u64, mpsc::Sender<(c_int, Fragment)>>> = Mutex::new(BTreeMap::new());

/// Makes the program's atoms known, which must come before any term is made.
fn install() {
    #[cfg(not(test))]
    {
        #[allow(improper_ctypes, reason = "generated code only stores the address of the loader")]
        unsafe extern "C" {
            static erlcast_program: crate::vm::program::Program;
        }
        // SAFETY: the compiler defines the record, and nothing changes it.
        crate::vm::program::install(unsafe { &erlcast_program });
    }
}

/// # Safety
/// The names are null or C strings, there are `count` arguments, and `result` is null or writable.
#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_call(
    module: *const c_char,
    function: *const c_char,
    arguments: *const Option<&Fragment>,
    count: usize,
    result: *mut Owned,
) -> c_int {
    install();
    // SAFETY: as the caller promises.
    let parts =
        unsafe { (terms::atom(module), terms::atom(function), terms::all(arguments, count)) };
    let (outcome, term) = match parts {
        (Some(module), Some(function), Some(arguments)) => call(module, function, arguments),
        _ => (INVALID, None),
    };
    if !result.is_null() {
        // SAFETY: as the caller promises.
        unsafe { result.write(term) };
    }
    outcome
}

fn call(module: Term<'_>, function: Term<'_>, arguments: Vec<Term<'_>>) -> (c_int, Owned) {
    static START: Once = Once::new();
    static TICKETS: AtomicU64 = AtomicU64::new(0);

    START.call_once(|| {
        let boot = || {
            signals::block_broken_pipes();
            stdio::prepare();
            entry::boot(&Default::default())
        };
        scheduler::thread(0).spawn(boot).expect("the host has a thread to give");
    });
    let (ticket, (sender, receiver)) = (TICKETS.fetch_add(1, Ordering::Relaxed), mpsc::channel());
    lock(&WAITING).insert(ticket, sender);
    let heap = Heap::default();
    let request = [atom!(call), heap.int(ticket), module, function, heap.list(arguments)];
    send_message(*SERVER.wait(), heap.tuple(&request));

    let (outcome, term) = receiver.recv().expect("a sender is dropped only after its answer");
    stdio::flush();
    (outcome, Some(Box::new(term)))
}

fn ready(p: &Process) -> Outcome<'_> {
    survive_panics();
    Ok(*SERVER.get_or_init(|| p.pid()))
}

fn answer<'a>(_: &'a Process, ticket: Term<'a>, outcome: Term<'a>, term: Term<'a>) -> Outcome<'a> {
    let (ticket, outcome) = ticket.as_int().zip(outcome.as_int()).or_badarg()?;
    let sender = lock(&WAITING).remove(&ticket);
    Ok(Term::bool(sender.is_some_and(|it| it.send((outcome, Fragment::new(term))).is_ok())))
}
