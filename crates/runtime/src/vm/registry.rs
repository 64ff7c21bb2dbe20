//! Registered names, in shards so that sends to different names share no lock.
//!
//! A process knows its own name, and only whoever holds the process adds or removes it here.

use std::collections::hash_map::Entry;
use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::vm::kernel;
use crate::vm::process::Process;

/// The first process, which runs `erlcast_boot:start/1`.
pub(crate) const ROOT: Term<'static> = Term::pid(0);

type Names = RwLock<FxHashMap<Atom, Term<'static>>>;

#[repr(align(64))]
struct Shard(Names);

static SHARDS: [Shard; 32] =
    [const { Shard(RwLock::new(FxHashMap::with_hasher(FxBuildHasher))) }; 32];

#[inline]
fn shard(name: Atom) -> &'static Names {
    &SHARDS[name.name_hash() as usize % SHARDS.len()].0
}

/// The pid or port that has a name.
#[inline]
pub(crate) fn whereis(name: Atom) -> Option<Term<'static>> {
    shard(name).read().unwrap_or_else(PoisonError::into_inner).get(&name).copied()
}

/// The same for a process that asks, which may have to wait for kernel to start.
#[inline]
pub(crate) fn find(asker: &Process, name: Atom) -> Option<Term<'static>> {
    kernel::look_for(asker, name);
    whereis(name)
}

/// Gives `owner` a name, and tells whether the name was free.
pub(crate) fn insert(name: Atom, owner: Term<'static>) -> bool {
    let mut names = shard(name).write().unwrap_or_else(PoisonError::into_inner);
    let Entry::Vacant(entry) = names.entry(name) else { return false };
    entry.insert(owner);
    true
}

pub(crate) fn remove(name: Atom) {
    shard(name).write().unwrap_or_else(PoisonError::into_inner).remove(&name);
}

pub(crate) fn names() -> Vec<Atom> {
    let shards = SHARDS.iter().map(|it| it.0.read().unwrap_or_else(PoisonError::into_inner));
    shards.flat_map(|names| names.keys().copied().collect::<Vec<_>>()).collect()
}
