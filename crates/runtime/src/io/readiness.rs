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
}

/// It runs on whichever thread polls, with no lock held, and must not block.
pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// What waits for each [`Direction`].
type Callbacks = [Option<Callback>; 2];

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

/// Takes both callbacks back. This must come before the descriptor is closed.
pub(crate) fn forget(descriptor: i32) -> Callbacks {
    let Some(callbacks) = lock(shard(descriptor)).remove(&descriptor) else { return [None, None] };
    poller::unwatch(descriptor);
    callbacks
}

fn arm(descriptor: i32, [read, write]: &Callbacks) -> io::Result<()> {
    poller::watch_once(descriptor, read.is_some(), write.is_some())
}

/// Takes an event from the poller, whose token is the descriptor.
pub(super) fn dispatch(readiness: Readiness) {
    let descriptor = readiness.token as i32;
    let mut watched = lock(shard(descriptor));
    let Some(callbacks) = watched.get_mut(&descriptor) else { return };
    let [read, write] = callbacks;
    let due = [read.take_if(|_| readiness.can_read), write.take_if(|_| readiness.can_write)];
    // An event disarms both directions.
    if callbacks.iter().any(Option::is_some) {
        _ = arm(descriptor, callbacks);
    }
    drop(watched);
    for callback in due.into_iter().flatten() {
        callback();
    }
}
