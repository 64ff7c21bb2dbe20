//! `enif_select`: one message when a descriptor of the library's is ready.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex};

use super::env::Environment;
use super::messages::Pid;
use super::resources::Object;
use super::terms::AnyEnv;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::heap::{Fragment, Resource};
use crate::io::readiness::{self, Direction};
use crate::sys::lock;
use crate::vm::process::Signal;

// The flags of a request.
const READ: c_int = 1 << 0;
const WRITE: c_int = 1 << 1;
const STOP: c_int = 1 << 2;
const CANCEL: c_int = 1 << 3;
const CUSTOM_MESSAGE: c_int = 1 << 4;
const ERROR: c_int = 1 << 5;

// Those of the answer, which is negative for a failure.
const STOP_CALLED: c_int = 1 << 0;
const INVALID_EVENT: c_int = c_int::MIN | 1 << 2;
const FAILED: c_int = c_int::MIN | 1 << 3;

/// One thing that can be waited for.
struct Event {
    flag: c_int,
    direction: Direction,
    /// The flag of the answer that says that a wait for it was cancelled.
    cancelled: c_int,
    name: &'static str,
}

const EVENTS: [Event; 3] = [
    Event { flag: READ, direction: Direction::Read, cancelled: 1 << 4, name: "ready_input" },
    Event { flag: WRITE, direction: Direction::Write, cancelled: 1 << 5, name: "ready_output" },
    Event { flag: ERROR, direction: Direction::Error, cancelled: 1 << 6, name: "ready_error" },
];

/// The resource of each descriptor, which lives from the first request until the one to stop.
static SELECTED: Mutex<BTreeMap<c_int, Arc<Resource>>> = Mutex::new(BTreeMap::new());

#[unsafe(no_mangle)]
extern "C" fn enif_select(
    env: AnyEnv<'_>,
    descriptor: c_int,
    flags: c_int,
    object: Object,
    to: Option<&Pid>,
    reference: Term<'_>,
) -> c_int {
    enif_select_x(env, descriptor, flags, object, to, reference, None)
}

/// `term` is the whole message under [`CUSTOM_MESSAGE`], and otherwise the reference in it.
#[unsafe(no_mangle)]
extern "C" fn enif_select_x(
    env: AnyEnv<'_>,
    descriptor: c_int,
    flags: c_int,
    object: Object,
    to: Option<&Pid>,
    term: Term<'_>,
    home: AnyEnv<'_>,
) -> c_int {
    if descriptor < 0 {
        return INVALID_EVENT;
    }
    if flags & STOP != 0 {
        return stop(descriptor, object);
    }
    if flags & CANCEL != 0 {
        return cancel(descriptor, flags);
    }
    let Some(to) = to.copied().or(env.and_then(Environment::caller)) else { return FAILED };
    lock(&SELECTED).insert(descriptor, object.shared());
    for event in EVENTS.iter().filter(|event| flags & event.flag != 0) {
        let message = || match flags & CUSTOM_MESSAGE {
            0 => Fragment::build(|heap| {
                let (resource, name) = (heap.resource(object.shared()), Atom::known(event.name));
                heap.tuple(&[atom!(select), resource, heap.import(term), name.term()])
            }),
            _ => Fragment::new(term),
        };
        let ready = message();
        let notify = Box::new(move || Signal::Message(ready).send(to));
        match readiness::notify(descriptor, event.direction, notify) {
            Ok(()) => {}
            // The poller refuses a regular file, which is always ready and has no errors.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                if event.flag != ERROR {
                    Signal::Message(message()).send(to);
                }
            }
            Err(_) => return FAILED,
        }
    }
    if let Some(home) = home {
        // SAFETY: the message has been copied, and one thread at a time uses an environment.
        unsafe { home.hand_over() };
    }
    0
}

fn cancel(descriptor: c_int, flags: c_int) -> c_int {
    let mut answer = 0;
    for event in &EVENTS {
        if flags & event.flag != 0 && readiness::cancel(descriptor, event.direction).is_some() {
            answer |= event.cancelled;
        }
    }
    answer
}

fn stop(descriptor: c_int, object: Object) -> c_int {
    let kind = &object.header().kind;
    if kind.callbacks().stop.is_none() {
        return FAILED;
    }
    let cancelled = cancel(descriptor, READ | WRITE | ERROR);
    // The poller lets go of the descriptor at once, so the library need never wait to close it.
    drop(readiness::forget(descriptor));
    let _resource = lock(&SELECTED).remove(&descriptor);
    let is_direct_call = 1;
    kind.call_back(
        |it| it.stop,
        // SAFETY: the type gives this callback for the object, which the library still has.
        |stop, env| unsafe { stop(env, object.pointer(), descriptor, is_direct_call) },
    );
    STOP_CALLED | cancelled
}
