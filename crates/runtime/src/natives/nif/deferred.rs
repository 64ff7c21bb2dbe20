//! Callbacks that cannot run where they fall due.
//!
//! The last reference to a resource may go in a collection, under a table's lock, or while the
//! library holds the very mutex that its destructor takes. So, as on BEAM, the destructor runs
//! later: on a thread of the pool, or before the next call of a NIF if that comes first. Processes
//! that make resources thus cannot get ahead of their destruction.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sys::lock;
use crate::vm::scheduler::pool;

type Job = Box<dyn FnOnce() + Send>;

struct Backlog {
    jobs: Vec<Job>,
    has_thread: bool,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { jobs: Vec::new(), has_thread: false });
/// Whether the backlog has jobs, for a look without the lock.
static IS_DUE: AtomicBool = AtomicBool::new(false);

pub(super) fn run(job: impl FnOnce() + Send + 'static) {
    let mut backlog = lock(&BACKLOG);
    backlog.jobs.push(Box::new(job));
    IS_DUE.store(true, Ordering::Relaxed);
    if !std::mem::replace(&mut backlog.has_thread, true) {
        drop(backlog);
        pool::run(work);
    }
}

/// Runs the jobs that are due. No code of a library may be on this thread's stack.
#[inline]
pub(super) fn catch_up() {
    if IS_DUE.load(Ordering::Relaxed) {
        run_due();
    }
}

#[cold]
fn run_due() {
    let mut backlog = lock(&BACKLOG);
    let jobs = std::mem::take(&mut backlog.jobs);
    IS_DUE.store(false, Ordering::Relaxed);
    drop(backlog);
    jobs.into_iter().for_each(|job| job());
}

fn work() {
    loop {
        run_due();
        let mut backlog = lock(&BACKLOG);
        if backlog.jobs.is_empty() {
            backlog.has_thread = false;
            return;
        }
    }
}
