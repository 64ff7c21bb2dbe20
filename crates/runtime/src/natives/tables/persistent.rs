//! `persistent_term`.
//!
//! Each entry is a pool of literals, so reading one copies nothing and takes no lock. An entry that
//! is replaced or erased is freed once the processes that use it have their own copies.

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::heap::term::Term;
use crate::natives::terms::lists::CELLS_PER_REDUCTION;
use crate::sys::lock;
use crate::vm::kernel;
use crate::vm::literals::{self, LiteralPool};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Transfer};

natives! {
    leaf "persistent_term":"get"/1 => |p, key| get(p, key).or_badarg();
    leaf "persistent_term":"get"/2 => |p, key, default| Ok(get(p, key).unwrap_or(default));
    leaf "persistent_term":"get"/0 => all;
    transfer "persistent_term":"put"/2 => put;
    leaf "persistent_term":"put_new"/2 => |p, key, value| store(p, key, value, false).map(|()| atom!(ok));
    transfer "persistent_term":"erase"/1 => erase;
    leaf "persistent_term":"info"/0 => info;
}

const LEAST_SLOTS: usize = 32;
/// A slot that no key has had, at which a search ends.
const VACANT: usize = 0;
const ERASED: usize = Term::NIL.word();

/// A hash table with linear probing, at most half full. Each slot is [`VACANT`], [`ERASED`] or the
/// literal `{Key, Value}`.
struct Table(Box<[AtomicUsize]>);

/// What writers share.
struct Store {
    table: Option<Arc<Table>>,
    /// The owner of what each slot points to.
    pools: Vec<Option<LiteralPool>>,
    /// The number of slots that are not vacant.
    used: usize,
}

static STORE: Mutex<Store> = Mutex::new(Store { table: None, pools: Vec::new(), used: 0 });
/// The store's table, for readers.
static TABLE: AtomicPtr<Table> = AtomicPtr::new(std::ptr::null_mut());

/// Where a key is, or would go.
struct Found<'a> {
    at: usize,
    value: Option<Term<'a>>,
}

impl Table {
    /// The table, which stays with all its entries until `_reader` comes to a safepoint.
    #[inline]
    fn current(_reader: &Process) -> Option<&Table> {
        // SAFETY: a table that is replaced goes to `drop_later`.
        unsafe { TABLE.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    fn find(&self, key: Term<'_>) -> Found<'_> {
        let (mut next, mut first_erased) = (key.table_hash() as usize, None);
        loop {
            let at = next & (self.0.len() - 1);
            let word = self.0[at].load(Ordering::Acquire);
            if word == VACANT {
                return Found { at: first_erased.unwrap_or(at), value: None };
            }
            // SAFETY: a pool is dropped only after it has left the table.
            match unsafe { Term::from_word(word) }.as_array() {
                Some([other, value]) if other == key => return Found { at, value: Some(value) },
                Some(_) => {}
                None => first_erased = first_erased.or(Some(at)),
            }
            next = at + 1;
        }
    }

    /// Puts the entry that `pool` holds in a slot, and tells whether that was vacant.
    fn set(&self, at: usize, pool: &LiteralPool) -> bool {
        self.0[at].swap(pool.terms()[0].word(), Ordering::Release) == VACANT
    }
}

impl Store {
    fn pools(&self) -> impl Iterator<Item = &LiteralPool> {
        self.pools.iter().flatten()
    }

    /// Sees that the table has room for one more key.
    fn make_room(&mut self) {
        if self.used < self.pools.len() / 2 {
            return;
        }
        self.used = self.pools().count();
        let size = (4 * self.used).next_power_of_two().max(LEAST_SLOTS);
        let table = Arc::new(Table((0..size).map(|_| AtomicUsize::new(VACANT)).collect()));
        let pools = std::mem::replace(&mut self.pools, (0..size).map(|_| None).collect());
        for pool in pools.into_iter().flatten() {
            let [key, _] = pool.terms()[0].as_array().expect("an entry is a pair");
            let at = table.find(key).at;
            table.set(at, &pool);
            self.pools[at] = Some(pool);
        }
        TABLE.store(Arc::as_ptr(&table).cast_mut(), Ordering::Release);
        if let Some(old) = self.table.replace(table) {
            let bytes = size_of_val(&*old.0);
            literals::drop_later(old, bytes);
        }
    }
}

#[inline]
fn get<'a>(p: &'a Process, key: Term<'_>) -> Option<Term<'a>> {
    kernel::look_for_key(p, key);
    Table::current(p)?.find(key).value
}

fn put<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    store(p, key, value, true)?;
    let call = Call(&Name { module: "persistent_term", name: "put" }, &[]);
    Ok(literals::keep_pace(p, call, atom!(ok)))
}

fn store<'a>(
    p: &'a Process,
    key: Term<'a>,
    value: Term<'a>,
    may_replace: bool,
) -> Result<(), Error<'a>> {
    kernel::look_for_key(p, key);
    let mut store = lock(&STORE);
    store.make_room();
    let table = Table::current(p).expect("there is a table with room");
    let found = table.find(key);
    match found.value {
        Some(old) if old == value => return Ok(()),
        Some(_) if !may_replace => return Err(Error::Badarg),
        _ => {}
    }
    let pool = LiteralPool::new(&[p.tuple(&[key, value])]);
    p.spend(pool.bytes() / size_of::<[usize; 2]>() / CELLS_PER_REDUCTION);
    store.used += usize::from(table.set(found.at, &pool));
    store.pools[found.at] = Some(pool);
    Ok(())
}

fn erase<'a>(p: &'a Process, key: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    kernel::look_for_key(p, key);
    let mut store = lock(&STORE);
    let found = Table::current(p).map(|table| (table, table.find(key)));
    let Some((table, Found { at, value: Some(_) })) = found else {
        return Ok(Transfer::Return(Term::bool(false)));
    };
    table.0[at].store(ERASED, Ordering::Release);
    store.pools[at] = None;
    let call = Call(&Name { module: "persistent_term", name: "erase" }, &[]);
    Ok(literals::keep_pace(p, call, Term::bool(true)))
}

fn info(p: &Process) -> Outcome<'_> {
    let store = lock(&STORE);
    let memory: usize = store.pools().map(|pool| pool.bytes()).sum();
    Ok(p.map([(atom!(count), p.int(store.pools().count())), (atom!(memory), p.int(memory))]))
}

fn all(p: &Process) -> Outcome<'_> {
    // SAFETY: a process may keep the terms of a pool that has not been dropped.
    let entry = |pool: &LiteralPool| unsafe { Term::from_word(pool.terms()[0].word()) };
    Ok(p.list(lock(&STORE).pools().map(entry)))
}
