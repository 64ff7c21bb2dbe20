//! Work that the thread of each scheduler must do once, between two turns.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::{SHARED, peers};
use crate::sys::lock;

type Job = Arc<dyn Fn() + Send + Sync>;

/// Each with the index of the scheduler that has yet to run it.
static JOBS: Mutex<Vec<(usize, Job)>> = Mutex::new(Vec::new());
static ARE_ANY: AtomicBool = AtomicBool::new(false);

/// Has each scheduler that has started run `job` soon. The last one drops it.
pub(crate) fn to_each_scheduler(job: impl Fn() + Send + Sync + 'static) {
    let job: Job = Arc::new(job);
    let mut jobs = lock(&JOBS);
    jobs.extend(peers().map(|peer| (peer.index, job.clone())));
    ARE_ANY.store(true, Ordering::SeqCst);
    drop(jobs);
    SHARED.idle.rouse_all();
}

#[inline]
pub(super) fn is_due(scheduler: usize) -> bool {
    ARE_ANY.load(Ordering::SeqCst) && lock(&JOBS).iter().any(|&(index, _)| index == scheduler)
}

#[inline]
pub(super) fn run_due(scheduler: usize) {
    while is_due(scheduler) {
        run_one(scheduler);
    }
}

#[cold]
fn run_one(scheduler: usize) {
    let mut jobs = lock(&JOBS);
    let Some(at) = jobs.iter().position(|&(index, _)| index == scheduler) else { return };
    let (_, job) = jobs.swap_remove(at);
    ARE_ANY.store(!jobs.is_empty(), Ordering::SeqCst);
    drop(jobs);
    job();
}
