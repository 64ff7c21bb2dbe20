//! Being called once, when a descriptor is ready.
//!
//! Unlike the events of ports these are levels: a descriptor that is ready already is reported at
//! once. A report may be stale by the time it is acted on, so the descriptor should not block.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use super::ports::poller;
use crate::sys::lock;
use crate::sys::poller::Readiness;

const SHARDS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
    /// Only a failure, which the other two report as well.
    Error,
}

/// It runs on whichever thread polls, with no lock held, and must not block.
pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// What waits for each [`Direction`].
type Callbacks = [Option<Callback>; 3];

/// The descriptors that the poller knows.
static WATCHED: [Mutex<BTreeMap<i32, Callbacks>>; SHARDS] =
    [const { Mutex::new(BTreeMap::new()) }; SHARDS];

fn shard(descriptor: i32) -> &'static Mutex<BTreeMap<i32, Callbacks>> {
    &WATCHED[descriptor as usize % SHARDS]
}

/// Has `callback` called when `descriptor` is ready, has ended or has failed. It takes the place of
/// an earlier one for that direction.
pub(crate) fn notify(descriptor: i32, direction: Direction, callback: Callback) -> io::Result<()> {
    let mut watched = lock(shard(descriptor));
    let callbacks = watched.entry(descriptor).or_default();
    let earlier = callbacks[direction as usize].replace(callback);
    let result = arm(descriptor, callbacks);
    let refused = if result.is_err() { callbacks[direction as usize].take() } else { None };
    // Dropping a callback may drop what owns a descriptor, which then comes to forget it.
    drop(watched);
    drop((earlier, refused));
    result
}

/// Takes a callback back, unless it has been called or is about to be.
pub(crate) fn cancel(descriptor: i32, direction: Direction) -> Option<Callback> {
    lock(shard(descriptor)).get_mut(&descriptor)?[direction as usize].take()
}

/// Takes all callbacks back. This must come before the descriptor is closed.
pub(crate) fn forget(descriptor: i32) -> Callbacks {
    let Some(callbacks) = lock(shard(descriptor)).remove(&descriptor) else {
        return Callbacks::default();
    };
    poller::unwatch(descriptor);
    callbacks
}

fn arm(descriptor: i32, [read, write, _]: &Callbacks) -> io::Result<()> {
    poller::watch_once(descriptor, read.is_some(), write.is_some())
}

/// Takes an event from the poller, whose token is the descriptor.
pub(super) fn dispatch(readiness: Readiness) {
    let descriptor = readiness.token as i32;
    let mut watched = lock(shard(descriptor));
    let Some(callbacks) = watched.get_mut(&descriptor) else { return };
    let [read, write, error] = callbacks;
    let due = [
        read.take_if(|_| readiness.can_read),
        write.take_if(|_| readiness.can_write),
        error.take_if(|_| readiness.has_failed),
    ];
    // An event disarms all directions. A hang-up comes unasked and lasts, so to go on waiting for
    // only an error after one would spin.
    let awaits_error = error.is_some() && !(readiness.has_ended && readiness.can_write);
    if read.is_some() || write.is_some() || awaits_error {
        _ = arm(descriptor, callbacks);
    }
    drop(watched);
    for callback in due.into_iter().flatten() {
        callback();
    }
}
