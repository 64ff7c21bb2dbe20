//! Timers, in shards by the process that set them. Any scheduler fires those that are due.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::idle::NEVER;
use super::table;
use crate::heap::Fragment;
use crate::heap::term::{Reference, Term};
use crate::sys::clock;
use crate::sys::lock;
use crate::vm::process::Signal;
use crate::vm::registry;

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

#[repr(align(64))]
struct Shard(Mutex<Timers>);

struct Timers {
    actions: BTreeMap<Key, Action>,
    /// The deadlines of the timers that send, by id.
    deadlines: BTreeMap<u64, u64>,
    /// How many timers the last purge left.
    purged: usize,
}

static SHARDS: [Shard; 16] = [const {
    Shard(Mutex::new(Timers { actions: BTreeMap::new(), deadlines: BTreeMap::new(), purged: 0 }))
}; 16];
/// No timer is due before this, unless a scheduler is firing timers right now.
static EARLIEST: AtomicU64 = AtomicU64::new(NEVER);
/// Held while timers fire, so that they do in order.
static FIRING: Mutex<()> = Mutex::new(());

fn shard(owner: usize) -> &'static Mutex<Timers> {
    &SHARDS[owner % SHARDS.len()].0
}

/// Sets a timer, in the place of the one that the same owner has at `replaced`.
pub(crate) fn set(key: Key, action: Action, replaced: Option<u64>) {
    super::watchdog::start();
    let mut timers = lock(shard(key.owner));
    if let Some(deadline) = replaced {
        timers.remove(Key { deadline, ..key });
    }
    if let Action::Send(..) = action {
        timers.deadlines.insert(key.id, key.deadline);
    }
    timers.actions.insert(key, action);
    let orphans = timers.purge();
    drop((timers, orphans));
    if key.deadline < earliest() {
        EARLIEST.fetch_min(key.deadline, Ordering::Relaxed);
        if super::current().is_none() {
            super::SHARED.idle.notify();
        }
    }
}

/// The deadline of a timer that has yet to send, which is cancelled if `cancel` says so.
pub(crate) fn find(timer: Reference, cancel: bool) -> Option<u64> {
    let mut timers = lock(shard(timer.owner));
    let Some(&deadline) = timers.deadlines.get(&{ timer.id }) else {
        drop(timers);
        // Whoever learns that a timer is gone expects its message to have been sent.
        drop(lock(&FIRING));
        return None;
    };
    let key = Key { deadline, id: timer.id, owner: timer.owner };
    let is_wanted = timers.actions.get(&key).is_some_and(|action| action.is_wanted(key));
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
            if key.deadline > now {
                EARLIEST.fetch_min(key.deadline, Ordering::Relaxed);
                break;
            }
            due.extend(timers.remove(key).map(|action| (key, action)));
        }
    }
    due.sort_by_key(|&(key, _)| key);
    for (key, action) in due {
        match action {
            Action::Send(to, message) => {
                let to = to.as_atom().map_or(Some(to), registry::whereis);
                to.into_iter().zip([message]).for_each(|(to, it)| Signal::Message(it).send(to));
            }
            Action::Wake => Signal::Timeout(key.deadline).send(Term::pid(key.owner)),
            Action::Call(function) => function(),
        }
    }
    drop(firing);
}

impl Timers {
    fn remove(&mut self, key: Key) -> Option<Action> {
        self.deadlines.remove(&key.id);
        self.actions.remove(&key)
    }

    /// Takes out the timers for dead processes whenever the shard has doubled, so that an exit
    /// need not look for them.
    fn purge(&mut self) -> Vec<Action> {
        self.purged = self.purged.min(self.actions.len());
        if self.actions.len() < 2 * self.purged + 256 {
            return Vec::new();
        }
        let orphans = self.actions.iter().filter(|(key, action)| !action.is_wanted(**key));
        let orphans: Vec<Key> = orphans.map(|(&key, _)| key).collect();
        self.purged = self.actions.len() - orphans.len();
        orphans.into_iter().filter_map(|key| self.remove(key)).collect()
    }
}

impl Action {
    fn is_wanted(&self, key: Key) -> bool {
        match self {
            Action::Send(to, _) => to.as_pid().is_none_or(table::contains),
            Action::Wake => table::contains(key.owner),
            Action::Call(_) => true,
        }
    }
}
