//! The process dictionary.

use std::cell::RefCell;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry as Slot;

use super::Process;
use crate::heap::term::Term;
use crate::heap::{Root, Tracer};

/// Most processes have none, and pay two words for it.
#[derive(Default)]
pub(super) struct Dictionary(RefCell<Option<Box<Table>>>);

#[derive(Default)]
struct Table {
    entries: HashTable<Entry>,
    /// The hashes of the entries that may point to young terms. They spare a minor collection
    /// the rest of a large table.
    young: Vec<u64>,
    /// Whether there were too many of those to list.
    all_young: bool,
}

struct Entry {
    hash: u64,
    key: Root,
    value: Root,
}

impl Table {
    #[inline(never)]
    fn find_structure(&self, process: &Process, key: Term<'_>) -> Option<&Entry> {
        self.entries.find(key.table_hash(), |it| it.key.get(process) == key)
    }
}

impl Dictionary {
    /// The number of roots that a major collection visits.
    pub(super) fn roots(&self) -> usize {
        self.0.borrow().as_ref().map_or(0, |table| 2 * table.entries.len())
    }

    pub(super) fn trace<T: Tracer>(&self, tracer: &mut T) {
        let Some(table) = &mut *self.0.borrow_mut() else { return };
        let only_young = tracer.is_minor() && !table.all_young;
        let visit = |entry: &Entry| {
            tracer.root(&entry.key);
            tracer.root(&entry.value);
        };
        if only_young {
            table.young.iter().flat_map(|&hash| table.entries.iter_hash(hash)).for_each(visit);
        } else {
            table.entries.iter().for_each(visit);
        }
        if T::IS_COLLECTOR {
            table.young.clear();
            table.all_young = false;
        }
    }
}

impl Process {
    /// An immediate key is found without a call, and so without saving a register.
    #[inline(always)]
    pub(crate) fn dictionary_get(&self, key: Term<'_>) -> Option<Term<'_>> {
        // SAFETY: nothing changes the dictionary before this returns.
        let table = unsafe { self.dictionary.0.try_borrow_unguarded() }.ok()?.as_deref()?;
        let entry = match key.as_immediate() {
            Some(key) => {
                table.entries.find(key.table_hash(), |it| it.key.get(self).word() == key.word())
            }
            None => table.find_structure(self, key),
        };
        Some(entry?.value.get(self))
    }

    /// Sets `key`, and gives the value that it had.
    ///
    /// # Safety
    /// The terms are its own: see [`Root::new`].
    #[inline]
    pub(crate) unsafe fn dictionary_put<'a>(
        &'a self,
        key: Term<'a>,
        value: Term<'a>,
    ) -> Option<Term<'a>> {
        let (mut table, hash) = (self.dictionary.0.borrow_mut(), key.table_hash());
        let table = table.get_or_insert_default();
        if !table.all_young && (key.as_immediate().is_none() || value.as_immediate().is_none()) {
            table.young.push(hash);
            table.all_young = table.young.len() > table.entries.len() / 2;
        }
        match table.entries.entry(hash, |it| it.key.get(self) == key, |it| it.hash) {
            Slot::Occupied(entry) => {
                let old = entry.get().value.get(self);
                // SAFETY: as the caller promises, and `trace` shows every entry.
                unsafe { entry.get().value.set(self, value) };
                Some(old)
            }
            Slot::Vacant(slot) => {
                // SAFETY: as above.
                let [key, value] = [key, value].map(|term| unsafe { Root::new(self, term) });
                slot.insert(Entry { hash, key, value });
                None
            }
        }
    }

    /// Removes `key`, and gives the value that it had.
    pub(crate) fn dictionary_erase(&self, key: Term<'_>) -> Option<Term<'_>> {
        let mut table = self.dictionary.0.borrow_mut();
        let entries = &mut table.as_mut()?.entries;
        let (entry, _) =
            entries.find_entry(key.table_hash(), |it| it.key.get(self) == key).ok()?.remove();
        if entries.len() + 8 < entries.capacity() / 8 {
            entries.shrink_to(2 * entries.len(), |it| it.hash);
        }
        Some(entry.value.get(self))
    }

    pub(crate) fn dictionary_clear(&self) {
        self.dictionary.0.take();
    }

    /// The keys and values in its dictionary.
    pub(crate) fn dictionary(&self) -> Vec<(Term<'_>, Term<'_>)> {
        let table = self.dictionary.0.borrow();
        let entries = table.iter().flat_map(|table| &table.entries);
        entries.map(|entry| (entry.key.get(self), entry.value.get(self))).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::heap::term::Term;
    use crate::heap::{Fragment, Root};
    use crate::vm::process::{Process, Top};

    /// Each of these would keep a fragment's term after the fragment is freed. If one of them could
    /// be called without `unsafe`, this would not compile.
    #[test]
    #[forbid(unused_unsafe)]
    #[expect(clippy::undocumented_unsafe_blocks, reason = "the calls are unsound on purpose")]
    fn keeping_a_fragments_term_takes_unsafe_and_is_caught() {
        // Each panics before it keeps the term, or else is never read back.
        let misuses: [fn(&Process, Term<'_>); 5] = [
            |process, term| _ = unsafe { process.dictionary_put(Term::NIL, term) },
            |process, term| unsafe { process.deliver_own(term) },
            |process, term| unsafe { process.raise(term, term, Top::Caller) },
            |process, term| _ = unsafe { Root::new(process, term) },
            |process, term| unsafe { Root::default().set(process, term) },
        ];
        for misuse in misuses {
            let is_caught = std::panic::catch_unwind(|| {
                misuse(&Process::for_test(), Fragment::build(|heap| heap.float(1.5)).term());
            });
            assert_eq!(is_caught.is_err(), cfg!(debug_assertions));
        }
    }
}
