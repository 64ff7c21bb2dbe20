//! Threads for work that blocks, started on demand and ended when they have been idle a while.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::sys::lock;

/// A job may block for good, as a read of a pipe can, so the limit is generous.
const MOST_THREADS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), threads: 0, idle: 0 });
static ARRIVAL: Condvar = Condvar::new();
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);

/// Runs `job` off the schedulers. It may send signals.
pub(crate) fn run(job: impl FnOnce() + Send + 'static) {
    UNFINISHED.fetch_add(1, Ordering::Relaxed);
    let mut pool = lock(&POOL);
    pool.jobs.push_back(Box::new(job));
    if pool.jobs.len() <= pool.idle || pool.threads == MOST_THREADS {
        drop(pool);
        return ARRIVAL.notify_one();
    }
    if std::thread::Builder::new().name("blocking".into()).spawn(work).is_ok() {
        pool.threads += 1;
    } else if pool.threads == 0 {
        crate::sys::fault::out_of_memory();
    }
}

/// Whether a job may be about to wake a process.
pub(super) fn is_busy() -> bool {
    UNFINISHED.load(Ordering::Relaxed) != 0
}

fn work() {
    loop {
        let mut pool = lock(&POOL);
        pool.idle += 1;
        let waited = ARRIVAL.wait_timeout_while(pool, PATIENCE, |pool| pool.jobs.is_empty());
        let mut pool = waited.unwrap_or_else(PoisonError::into_inner).0;
        pool.idle -= 1;
        let Some(job) = pool.jobs.pop_front() else { return pool.threads -= 1 };
        drop(pool);
        job();
        UNFINISHED.fetch_sub(1, Ordering::Relaxed);
    }
}
