//! A file is closed when the process that opened it exits, whoever still has its reference.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use super::handles::Open;
use crate::heap::term::Reference;
use crate::sys::lock;
use crate::vm::process::Process;

/// What the reference of a file holds.
pub(super) struct Handle {
    key: Key,
    slot: Arc<Slot>,
}

/// The number of the owner, and the id of the reference.
type Key = (usize, u64);
/// It is empty once the file is closed.
type Slot = Mutex<Option<Arc<Open>>>;

static OWNED: Mutex<BTreeMap<Key, Weak<Slot>>> = Mutex::new(BTreeMap::new());

impl Handle {
    /// The reference for a file that `p` is about to open.
    pub(super) fn reserve(p: &Process) -> Reference {
        p.at_exit(close_all);
        p.make_reference()
    }

    /// If the owner has died meanwhile, nothing gets the handle, and dropping it closes the file.
    pub(super) fn new(reference: Reference, open: Open) -> Handle {
        let (key, slot) =
            ((reference.owner, reference.id), Arc::new(Mutex::new(Some(Arc::new(open)))));
        lock(&OWNED).insert(key, Arc::downgrade(&slot));
        Handle { key, slot }
    }

    pub(super) fn get(&self) -> Option<Arc<Open>> {
        lock(&self.slot).clone()
    }

    pub(super) fn take(&self) -> Option<Arc<Open>> {
        lock(&self.slot).take()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        lock(&OWNED).remove(&self.key);
    }
}

fn close_all(p: &Process) {
    let keys = (p.number(), 0)..=(p.number(), u64::MAX);
    let slots: Vec<_> = lock(&OWNED).range(keys).filter_map(|(_, slot)| slot.upgrade()).collect();
    for slot in slots {
        lock(&slot).take();
    }
}
