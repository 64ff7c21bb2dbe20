//! Literals that can be freed, such as persistent terms and those of loaded modules.
//!
//! Dropping a [`LiteralPool`] retires it. A thread frees retired pools in batches:
//!
//! 1. It condemns them. A copy that begins after that leaves no pointer into them.
//! 2. It waits until no process is still held by whoever held it then. So each earlier copy has
//!    ended, and lies in its receiver's heap or inbox.
//! 3. It has each process, once that has handled those signals, copy what it still uses.
//! 4. It frees them, since only processes point into pools.
//!
//! A sweep costs as much as reading every heap, so the next one waits until it has a like amount
//! of memory to free, or until the cost is small beside the time that has passed.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::heap::Fragment;
use crate::heap::literal::{Pool, Sentence};
use crate::heap::term::Term;
use crate::sys::lock;
use crate::vm::process::{Call, Caller, Process, Transfer};
use crate::vm::scheduler::rounds::round;

/// The retired bytes that start a sweep at once, however little the last one cost.
const LEAST_BATCH: usize = 1 << 20;
/// How far retirement may get ahead of the sweeps, beyond one batch.
const HEAD_START: usize = 8 << 20;
/// How long fewer wait, however little it cost.
const LEAST_PATIENCE: Duration = Duration::from_millis(200);
/// How much longer they wait for each word that it read: some fifty times what that took.
const PATIENCE_PER_WORD: Duration = Duration::from_nanos(100);
/// What coming to a process costs, in words read.
const PROCESS_COST: usize = 128;

/// A [`Pool`] that is freed some time after it is dropped.
///
/// Its terms may be handed to a running process as if they lasted for good: a process that still
/// has one when the pool is freed has been given a copy. By the time of the drop, no process may
/// have a way to get more of them in a later turn.
pub(crate) struct LiteralPool(ManuallyDrop<Pool>);

impl LiteralPool {
    /// Copies `terms`. What they share, within one or between several, is copied once.
    pub(crate) fn new(terms: &[Term<'_>]) -> LiteralPool {
        LiteralPool(ManuallyDrop::new(Pool::new(terms)))
    }
}

impl Deref for LiteralPool {
    type Target = Pool;

    #[inline]
    fn deref(&self) -> &Pool {
        &self.0
    }
}

impl Drop for LiteralPool {
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        let pool = unsafe { ManuallyDrop::take(&mut self.0) };
        let bytes = pool.shared_bytes().saturating_add(size_of::<Pool>() + pool.bytes());
        retire(bytes, |batch| batch.pools.push(pool));
    }
}

/// Drops `value`, which takes `bytes`, once every process has passed a safepoint. Until then a
/// native that found it without a lock may go on reading it.
pub(crate) fn drop_later(value: impl Send + 'static, bytes: usize) {
    retire(bytes, |batch| batch.values.push(Box::new(value)));
}

/// Ends a native that has retired something with the immediate `result`. If the sweeps have fallen
/// behind, the process first waits for the next to start.
pub(crate) fn keep_pace<'a>(
    p: &'a Process,
    call: Call<'a, '_>,
    result: Term<'static>,
) -> Transfer<'a> {
    let mut backlog = lock(&BACKLOG);
    if !backlog.has_thread || backlog.batch.bytes < backlog.enough + HEAD_START {
        return Transfer::Return(result);
    }
    let (caller, transfer) = p.await_reply(call);
    backlog.batch.waiting.push((caller, result));
    transfer
}

#[derive(Default)]
struct Batch {
    pools: Vec<Pool>,
    values: Vec<Box<dyn Send>>,
    bytes: usize,
    waiting: Vec<(Caller, Term<'static>)>,
}

struct Backlog {
    batch: Batch,
    /// The bytes that start a sweep at once.
    enough: usize,
    has_thread: bool,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog {
    batch: Batch { pools: Vec::new(), values: Vec::new(), bytes: 0, waiting: Vec::new() },
    enough: LEAST_BATCH,
    has_thread: false,
});
static GROWN: Condvar = Condvar::new();

fn retire(bytes: usize, add: impl FnOnce(&mut Batch)) {
    let mut backlog = lock(&BACKLOG);
    let before = backlog.batch.bytes;
    add(&mut backlog.batch);
    backlog.batch.bytes = before.saturating_add(bytes.max(1));
    if !backlog.has_thread {
        // If the host has no thread to give, the next retirement asks again.
        let thread = std::thread::Builder::new().name("literals".into());
        backlog.has_thread = thread.spawn(sweep_forever).is_ok();
    } else if before == 0 || (before < backlog.enough && backlog.enough <= backlog.batch.bytes) {
        GROWN.notify_one();
    }
}

fn sweep_forever() {
    let mut cost = 0;
    loop {
        cost = sweep(next_batch(cost));
    }
}

/// Waits until a sweep is worth its while, given that the last read `cost` words.
fn next_batch(cost: usize) -> Batch {
    let patience = LEAST_PATIENCE + PATIENCE_PER_WORD * u32::try_from(cost).unwrap_or(u32::MAX);
    let mut backlog = lock(&BACKLOG);
    backlog.enough = LEAST_BATCH.max(cost);
    let waited = GROWN.wait_while(backlog, |backlog| backlog.batch.bytes == 0);
    let backlog = waited.unwrap_or_else(PoisonError::into_inner);
    let is_small = |backlog: &mut Backlog| backlog.batch.bytes < backlog.enough;
    let waited = GROWN.wait_timeout_while(backlog, patience, is_small);
    std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).0.batch)
}

/// Frees a batch, and gives the words that it had to read.
fn sweep(batch: Batch) -> usize {
    for (caller, result) in batch.waiting {
        caller.reply(Ok(Fragment::new(result)));
    }
    let sentence = Sentence::pass(batch.pools);
    // A process that the rounds miss is one that starts after this, and sees the sentence.
    fence(Ordering::SeqCst);
    round(|_| 0, |_, _| {});
    let cost =
        round(|process| PROCESS_COST + process.copy_condemned(), Process::copy_condemned_soon);
    // SAFETY: only processes point into pools, and none has or can get a pointer into these.
    unsafe { sentence.carry_out() };
    drop(batch.values);
    cost
}
