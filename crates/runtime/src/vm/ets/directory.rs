//! Which tables there are, and their names, owners, heirs and fixations.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Heir, Options, Protection, Storage, Table};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap, Resource};
use crate::sys::clock;
use crate::vm::process::{Process, Signal};
use crate::vm::scheduler;

/// The tables that have not been deleted.
struct Directory {
    tables: BTreeMap<u64, Listing>,
    /// By the word of their name.
    named: BTreeMap<usize, u64>,
    /// Each process with the tables that it owns or has fixed.
    held: BTreeSet<(usize, u64)>,
}

/// What seldom matters about a table.
pub(crate) struct Listing {
    table: Shared,
    pub(crate) name: Atom,
    pub(crate) heir: Option<Heir>,
    /// How often each process has fixed it.
    pub(crate) fixers: BTreeMap<usize, usize>,
    /// The monotonic time at which it last became fixed.
    pub(crate) fixed_at: i64,
}

/// A count of a resource that is a table.
#[derive(Clone)]
pub(crate) struct Shared(Arc<Resource>);

impl Deref for Shared {
    type Target = Table;

    #[inline]
    fn deref(&self) -> &Table {
        debug_assert!(self.0.value.is::<Table>());
        // SAFETY: only `create` makes one, of a table.
        unsafe { &*std::ptr::from_ref(&*self.0.value).cast() }
    }
}

impl Shared {
    /// Its identifier.
    pub(crate) fn term<'a>(&self, heap: &'a Heap) -> Term<'a> {
        heap.resource(self.0.clone())
    }
}

impl Listing {
    pub(crate) fn id<'a>(&self, heap: &'a Heap) -> Term<'a> {
        self.table.term(heap)
    }

    /// What a program knows it by: its name if that finds it, and otherwise its identifier.
    pub(crate) fn handle<'a>(&self, heap: &'a Heap) -> Term<'a> {
        if self.table.options.is_named { self.name.term() } else { self.id(heap) }
    }

    fn unfix(&mut self, pid: usize) {
        if self.fixers.remove(&pid).is_some() && self.fixers.is_empty() {
            self.table.storage.set_fixed(false);
        }
    }
}

fn directory() -> MutexGuard<'static, Directory> {
    static DIRECTORY: Mutex<Directory> = Mutex::new(Directory {
        tables: BTreeMap::new(),
        named: BTreeMap::new(),
        held: BTreeSet::new(),
    });
    DIRECTORY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a table that `owner` owns, and gives its handle, unless its name is taken.
pub(crate) fn create<'a>(
    owner: &'a Process,
    name: Atom,
    options: Options,
    protection: Protection,
    heir: Option<Heir>,
) -> Option<Term<'a>> {
    let (id, word) = (owner.make_reference().id, name.term().word());
    let table = Table {
        id,
        options,
        storage: Storage::new(&options),
        owner: owner.number().into(),
        protection: (protection as u8).into(),
        known_as: if options.is_named { word } else { 0 }.into(),
        is_deleted: false.into(),
    };
    // The directory keeps it alive until it is deleted and empty, so no collection need hurry.
    let table = Shared(Arc::new(Resource { id, bytes: 0, value: Box::new(table) }));
    let listing = Listing { table, name, heir, fixers: BTreeMap::new(), fixed_at: 0 };
    let mut directory = directory();
    if options.is_named && *directory.named.entry(word).or_insert(id) != id {
        return None;
    }
    directory.held.insert((owner.number(), id));
    owner.at_exit(at_exit);
    Some(directory.tables.entry(id).or_insert(listing).handle(owner))
}

/// The table that has a name.
#[inline]
pub(crate) fn named(name: Atom) -> Option<Rc<Shared>> {
    const SLOTS: usize = 64;
    thread_local! {
        static RECENT: RefCell<[Option<Rc<Shared>>; SLOTS]> =
            const { RefCell::new([const { None }; SLOTS]) };
    }

    let word = name.term().word();
    RECENT.with_borrow_mut(|recent| {
        let slot = &mut recent[name.name_hash() as usize % SLOTS];
        if slot.as_ref().is_none_or(|table| table.known_as.load(Relaxed) != word) {
            let directory = directory();
            *slot = Some(Rc::new(directory.tables[directory.named.get(&word)?].table.clone()));
        }
        slot.clone()
    })
}

/// The handles of all tables.
pub(crate) fn all(heap: &Heap) -> Term<'_> {
    heap.list(directory().tables.values().map(|listing| listing.handle(heap)))
}

/// Every table. The caller looks at them without the directory's lock.
pub(crate) fn tables() -> Vec<Shared> {
    directory().tables.values().map(|listing| listing.table.clone()).collect()
}

/// Looks at or changes the listing of a table, unless that has been deleted.
pub(crate) fn listing<R>(table: &Table, visit: impl FnOnce(&mut Listing) -> R) -> Option<R> {
    directory().tables.get_mut(&table.id).map(visit)
}

/// Renames a table and gives its handle, unless the name is taken.
pub(crate) fn rename<'a>(heap: &'a Heap, table: &Table, name: Atom) -> Option<Term<'a>> {
    let (directory, word) = (&mut *directory(), name.term().word());
    let listing = directory.tables.get_mut(&table.id)?;
    if table.options.is_named {
        if directory.named.contains_key(&word) {
            return None;
        }
        directory.named.remove(&table.known_as.swap(word, Relaxed));
        directory.named.insert(word, table.id);
    }
    listing.name = name;
    Some(listing.handle(heap))
}

/// Counts one more fixation of a table by a process, or one less.
pub(crate) fn fix(process: &Process, table: &Table, more: bool) {
    let (directory, pid) = (&mut *directory(), process.number());
    let Some(listing) = directory.tables.get_mut(&table.id) else { return };
    if more {
        if listing.fixers.is_empty() {
            listing.fixed_at = clock::monotonic();
            table.storage.set_fixed(true);
        }
        *listing.fixers.entry(pid).or_default() += 1;
        directory.held.insert((pid, table.id));
        process.at_exit(at_exit);
    } else if let Some(count @ 2..) = listing.fixers.get_mut(&pid) {
        *count -= 1;
    } else {
        listing.unfix(pid);
        if table.owner() != pid {
            directory.held.remove(&(pid, table.id));
        }
    }
}

pub(crate) fn delete(table: &Table) {
    let listing = directory().remove(table.id);
    if let Some(listing) = listing {
        listing.table.storage.clear();
    }
}

/// Makes `to` the owner of a table, and tells it so with `gift`.
pub(crate) fn give_away(table: &Table, to: usize, gift: Term<'_>) {
    let handover = directory().hand_over(table.id, to, Some(gift));
    handover.into_iter().for_each(Handover::announce);
}

/// Whether a process can become an owner or an heir.
pub(crate) fn is_alive(pid: usize) -> bool {
    scheduler::table::contains(pid)
}

/// A new owner that does not know it yet. It is told once the directory is unlocked.
struct Handover {
    to: usize,
    message: Option<Fragment>,
}

impl Handover {
    fn announce(self) {
        let Handover { to, message } = self;
        let adopt = move |owner: Option<&Process>| match owner {
            Some(owner) => owner.at_exit(at_exit),
            None => release(to),
        };
        Signal::Visit(Box::new(adopt)).send(Term::pid(to));
        message.into_iter().for_each(|message| Signal::Message(message).send(Term::pid(to)));
    }
}

impl Directory {
    fn remove(&mut self, id: u64) -> Option<Listing> {
        let listing = self.tables.remove(&id)?;
        listing.table.is_deleted.store(true, Relaxed);
        listing.table.storage.set_fixed(false);
        self.named.remove(&listing.table.known_as.swap(0, Relaxed));
        for &pid in listing.fixers.keys().chain([&listing.table.owner()]) {
            self.held.remove(&(pid, id));
        }
        Some(listing)
    }

    fn hand_over(&mut self, id: u64, to: usize, data: Option<Term<'_>>) -> Option<Handover> {
        let (listing, heap) = (self.tables.get(&id)?, Heap::default());
        let from = listing.table.owner.swap(to, Relaxed);
        if !listing.fixers.contains_key(&from) {
            self.held.remove(&(from, id));
        }
        self.held.insert((to, id));
        let message = data.map(|data| {
            let handle = listing.handle(&heap);
            Fragment::new(heap.tuple(&[atom!("ETS-TRANSFER"), handle, Term::pid(from), data]))
        });
        Some(Handover { to, message })
    }
}

fn at_exit(process: &Process) {
    release(process.number());
}

/// Ends the fixations of a process that exits, and passes on or deletes its tables.
fn release(pid: usize) {
    let (mut handovers, mut deleted, mut directory) = (Vec::new(), Vec::new(), directory());
    while let Some(&(_, id)) = directory.held.range((pid, 0)..=(pid, u64::MAX)).next() {
        directory.held.remove(&(pid, id));
        let Some(listing) = directory.tables.get_mut(&id) else { continue };
        listing.unfix(pid);
        if listing.table.owner() != pid {
            continue;
        }
        match listing.heir.as_ref().filter(|heir| heir.pid != pid && is_alive(heir.pid)) {
            Some(heir) => {
                let (to, data) = (heir.pid, heir.data.clone());
                handovers.extend(directory.hand_over(id, to, data.as_ref().map(Fragment::term)));
            }
            None => deleted.extend(directory.remove(id)),
        }
    }
    drop(directory);
    handovers.into_iter().for_each(Handover::announce);
    for listing in deleted {
        listing.table.storage.clear();
    }
}
