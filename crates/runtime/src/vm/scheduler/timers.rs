//! Timers, in shards by the process that set them. Any scheduler fires those that are due.
//!
//! As on BEAM, they fire at whole milliseconds of the monotonic clock, so a loop around
//! `timer:sleep(1)` takes two for each round. Their order is that of the exact deadlines.
//!
//! A timer for a process goes when that exits. Each process knows which shards to look in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::idle::NEVER;
use super::table;
use crate::heap::Fragment;
use crate::heap::term::{Reference, Term};
use crate::sys::clock;
use crate::sys::lock;
use crate::vm::process::{Process, Signal};
use crate::vm::registry;
use crate::vm::tracing::{self, origin};

/// What a timer does.
pub(crate) enum Action {
    /// Sends a message to a pid or a name.
    Send(Term<'static>, Fragment),
    /// Has the process that set it look at the timeout of its `receive`.
    Wake,
    Call(fn()),
}

/// A timer's place in the order of firing. Only those that send have a reference's `id`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) deadline: u64,
    pub(crate) id: u64,
    /// The number of the process that set it.
    pub(crate) owner: usize,
}

impl Key {
    /// When the timer fires.
    fn tick(self) -> u64 {
        self.deadline.next_multiple_of(clock::MILLISECOND)
    }
}

#[repr(align(64))]
struct Shard(Mutex<Timers>);

struct Timers {
    actions: BTreeMap<Key, Action>,
    /// The deadlines of the timers that send, by owner and id.
    deadlines: BTreeMap<(usize, u64), u64>,
    /// The timers that send to a process other than their owner, after that one's number.
    by_receiver: BTreeSet<(usize, Key)>,
}

/// One for each bit of a process's `timer_shards`.
static SHARDS: [Shard; u16::BITS as usize] = [const {
    Shard(Mutex::new(Timers {
        actions: BTreeMap::new(),
        deadlines: BTreeMap::new(),
        by_receiver: BTreeSet::new(),
    }))
}; _];
/// No timer is due before this, unless a scheduler is firing timers right now.
static EARLIEST: AtomicU64 = AtomicU64::new(NEVER);
/// Held while timers fire, so that they do in order.
static FIRING: Mutex<()> = Mutex::new(());

fn shard(owner: usize) -> &'static Mutex<Timers> {
    &SHARDS[owner % SHARDS.len()].0
}

/// Has `process` look in the shard of `owner` when it exits.
fn note_shard(process: &Process, owner: usize) {
    let shards = &process.life.timer_shards;
    shards.set(shards.get() | 1 << (owner % SHARDS.len()));
}

/// Sets the timer for the `receive` of `process`, in the place of the one at `replaced`.
pub(crate) fn wake_at(process: &Process, deadline: u64, replaced: Option<u64>) {
    let owner = process.number();
    note_shard(process, owner);
    set(Key { deadline, id: 0, owner }, Action::Wake, replaced);
}

/// Sets a timer that sends `message` to a pid or a name. `id` is that of a reference of `owner`'s.
pub(crate) fn send_at(
    owner: &Process,
    deadline: u64,
    id: u64,
    to: Term<'static>,
    message: Fragment,
) {
    let key = Key { deadline, id, owner: owner.number() };
    set(key, Action::Send(to, message), None);
    if to == owner.pid() {
        note_shard(owner, key.owner);
    } else if to.as_pid().is_some() {
        let visit = move |receiver: Option<&Process>| match receiver {
            Some(receiver) => note_shard(receiver, key.owner),
            None => {
                let _cancelled = lock(shard(key.owner)).remove(key);
            }
        };
        Signal::Visit(Box::new(visit)).send(to);
    }
}

/// Cancels the timers for a process that is exiting.
pub(crate) fn cancel_all_for(process: &Process) {
    let shards = process.life.timer_shards.take();
    for (_, shard) in SHARDS.iter().enumerate().filter(|&(at, _)| shards & 1 << at != 0) {
        let mut timers = lock(&shard.0);
        let keys = timers.keys_for(process);
        let cancelled: Vec<_> = keys.into_iter().filter_map(|key| timers.remove(key)).collect();
        // Freeing a message may take long.
        drop((timers, cancelled));
    }
}

/// Sets a timer, in the place of the one that the same owner has at `replaced`.
pub(crate) fn set(key: Key, action: Action, replaced: Option<u64>) {
    super::watchdog::start();
    let mut timers = lock(shard(key.owner));
    if let Some(deadline) = replaced {
        timers.remove(Key { deadline, ..key });
    }
    if let Action::Send(..) = action {
        timers.deadlines.insert((key.owner, key.id), key.deadline);
    }
    if let Some(receiver) = action.other_receiver(key) {
        timers.by_receiver.insert((receiver, key));
    }
    timers.actions.insert(key, action);
    drop(timers);
    if key.tick() < earliest() {
        EARLIEST.fetch_min(key.tick(), Ordering::Relaxed);
        if super::current().is_none() {
            super::SHARED.idle.notify();
        }
    }
}

/// The deadline of a timer that has yet to send, which is cancelled if `cancel` says so.
pub(crate) fn find(timer: Reference, cancel: bool) -> Option<u64> {
    let mut timers = lock(shard(timer.owner));
    let Some(&deadline) = timers.deadlines.get(&(timer.owner, timer.id)) else {
        drop(timers);
        // Whoever learns that a timer is gone expects its message to have been sent.
        drop(lock(&FIRING));
        return None;
    };
    let key = Key { deadline, id: timer.id, owner: timer.owner };
    // The timer for a process that has just exited may not be gone yet.
    let receiver = timers.actions.get(&key).and_then(|action| action.other_receiver(key));
    let is_wanted = receiver.is_none_or(table::contains);
    let cancelled = cancel.then(|| timers.remove(key));
    drop((timers, cancelled));
    is_wanted.then_some(deadline)
}

#[inline]
pub(super) fn earliest() -> u64 {
    EARLIEST.load(Ordering::Relaxed)
}

#[inline]
pub(super) fn fire_due() {
    if earliest() != NEVER && earliest() <= clock::now() {
        fire();
    }
}

#[cold]
fn fire() {
    let Ok(firing) = FIRING.try_lock() else { return };
    EARLIEST.store(NEVER, Ordering::Relaxed);
    let (now, mut due) = (clock::now(), Vec::new());
    for shard in &SHARDS {
        let mut timers = lock(&shard.0);
        while let Some((&key, _)) = timers.actions.first_key_value() {
            if key.tick() > now {
                EARLIEST.fetch_min(key.tick(), Ordering::Relaxed);
                break;
            }
            due.extend(timers.remove(key).map(|action| (key, action)));
        }
    }
    due.sort_by_key(|&(key, _)| key);
    for (key, action) in due {
        match action {
            Action::Send(to, message) => match to.as_atom().map_or(Some(to), registry::whereis) {
                Some(to) if tracing::is_on() => origin::deliver_from_timer(to, message),
                Some(to) => Signal::Message(message).send(to),
                None => {}
            },
            Action::Wake => Signal::Timeout(key.deadline).send(Term::pid(key.owner)),
            Action::Call(function) => function(),
        }
    }
    drop(firing);
}

impl Timers {
    fn remove(&mut self, key: Key) -> Option<Action> {
        let action = self.actions.remove(&key)?;
        if let Action::Send(..) = action {
            self.deadlines.remove(&(key.owner, key.id));
        }
        if let Some(receiver) = action.other_receiver(key) {
            self.by_receiver.remove(&(receiver, key));
        }
        Some(action)
    }

    /// The keys that the timers for `process` have, if they are in this shard.
    fn keys_for(&self, process: &Process) -> Vec<Key> {
        let owner = process.number();
        let wake = process.receive_timer().map(|deadline| Key { deadline, id: 0, owner });
        let sends_here = |key: &Key| matches!(self.actions.get(key), Some(Action::Send(to, _)) if *to == process.pid());
        let own = self.deadlines.range((owner, 0)..=(owner, u64::MAX));
        let own = own.map(|(&(_, id), &deadline)| Key { deadline, id, owner }).filter(sends_here);
        let first = Key { deadline: 0, id: 0, owner: 0 };
        let others = self.by_receiver.range((owner, first)..(owner + 1, first));
        wake.into_iter().chain(own).chain(others.map(|&(_, key)| key)).collect()
    }
}

impl Action {
    /// The number of the process that it sends to, unless that is its owner.
    fn other_receiver(&self, key: Key) -> Option<usize> {
        let Action::Send(to, _) = self else { return None };
        to.as_pid().filter(|&receiver| receiver != key.owner)
    }
}
