//! `persistent_term`.
//!
//! Keys and values are literals, so reading one copies nothing and takes no lock, and replacing one
//! disturbs no process. In return their memory is never reused.

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::heap::literal;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "persistent_term":"get"/1 => |_, key| get(key).or_badarg();
    leaf "persistent_term":"get"/2 => |_, key, default| Ok(get(key).unwrap_or(default));
    leaf "persistent_term":"get"/0 => all;
    leaf "persistent_term":"put"/2 => |p, key, value| put(p, key, value, true);
    leaf "persistent_term":"put_new"/2 => |p, key, value| put(p, key, value, false);
    leaf "persistent_term":"erase"/1 => erase;
    leaf "persistent_term":"info"/0 => info;
}

/// A hash table with linear probing, at most half full. A larger one takes its place, and it
/// stays for the readers that may still be in it.
struct Table(Box<[Slot]>);

/// 0, the literal `{Key, Value}`, or `{Key}` for a key that was erased.
#[derive(Default)]
struct Slot(AtomicUsize);

static TABLE: AtomicPtr<Table> = AtomicPtr::new(std::ptr::null_mut());
/// The number of slots in use. Writers hold its lock.
static USED: Mutex<usize> = Mutex::new(0);

impl Slot {
    #[inline]
    fn get(&self) -> Option<Term<'static>> {
        let word = self.0.load(Ordering::Acquire);
        // SAFETY: only `set` writes here, and what it writes lasts for good.
        (word != 0).then(|| unsafe { Term::from_word(word) })
    }

    fn set(&self, entry: Term<'static>) {
        self.0.store(entry.word(), Ordering::Release);
    }
}

impl Table {
    #[inline]
    fn current() -> Option<&'static Table> {
        // SAFETY: a table is never freed.
        unsafe { TABLE.load(Ordering::Acquire).as_ref() }
    }

    /// The slot that has `key` or would get it, and the elements of its entry.
    #[inline]
    fn find(&self, key: Term<'_>) -> (&Slot, &'static [Term<'static>]) {
        let mut at = key.hash() as usize;
        loop {
            let slot = &self.0[at & (self.0.len() - 1)];
            match slot.get().and_then(Term::as_tuple) {
                Some(entry) if entry[0] != key => at = at.wrapping_add(1),
                entry => return (slot, entry.unwrap_or_default()),
            }
        }
    }

    /// A table with room for one more key.
    fn with_room(used: &mut usize) -> &'static Table {
        if let Some(table) = Table::current().filter(|table| *used < table.0.len() / 2) {
            return table;
        }
        *used = pairs().count();
        let size = (4 * *used).next_power_of_two().max(32);
        let table = Box::leak(Box::new(Table((0..size).map(|_| Slot::default()).collect())));
        for entry in pairs() {
            entry.as_array().into_iter().for_each(|[key, _]| table.find(key).0.set(entry));
        }
        TABLE.store(table, Ordering::Release);
        table
    }
}

fn write_lock() -> MutexGuard<'static, usize> {
    USED.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn get<'a>(key: Term<'_>) -> Option<Term<'a>> {
    Table::current()?.find(key).1.get(1).copied()
}

fn pairs() -> impl Iterator<Item = Term<'static>> {
    let entries = Table::current().into_iter().flat_map(|table| &table.0).filter_map(Slot::get);
    entries.filter(|entry| entry.as_array::<2>().is_some())
}

fn put<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>, may_replace: bool) -> Outcome<'a> {
    let mut used = write_lock();
    let (slot, entry) = Table::with_room(&mut used).find(key);
    match entry.get(1) {
        Some(&old) if old == value => return Ok(atom!(ok)),
        Some(_) if !may_replace => return Err(Error::Badarg),
        _ => *used += usize::from(entry.is_empty()),
    }
    slot.set(literal::make(p.tuple(&[entry.first().copied().unwrap_or(key), value])));
    Ok(atom!(ok))
}

fn erase<'a>(p: &'a Process, key: Term<'a>) -> Outcome<'a> {
    let _lock = write_lock();
    let Some((slot, &[key, _])) = Table::current().map(|table| table.find(key)) else {
        return Ok(Term::bool(false));
    };
    slot.set(literal::make(p.tuple(&[key])));
    Ok(Term::bool(true))
}

fn info(p: &Process) -> Outcome<'_> {
    let (count, memory) = (p.int(pairs().count()), p.int(literal::used_bytes()));
    Ok(p.map([(atom!(count), count), (atom!(memory), memory)]))
}

fn all(p: &Process) -> Outcome<'_> {
    Ok(pairs().fold(Term::NIL, |list, pair| p.cons(pair, list)))
}
