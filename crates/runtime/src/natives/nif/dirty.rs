//! The threads of dirty NIFs. They come from the pool, but no more of each kind run at once than
//! BEAM has dirty schedulers, so that a burst of calls neither swamps the cores nor fills the pool.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::threads::ThreadKind;
use crate::natives::system::info::DIRTY_IO_SCHEDULERS;
use crate::sys::lock;
use crate::vm::scheduler::{self, pool};

#[derive(Clone, Copy)]
pub(super) enum Lane {
    Cpu,
    Io,
}

type Job = Box<dyn FnOnce() + Send>;

struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
}

static QUEUES: [Mutex<Queue>; 2] =
    [const { Mutex::new(Queue { jobs: VecDeque::new(), threads: 0 }) }; 2];

pub(super) fn run(lane: Lane, job: Job) {
    let (most_threads, kind) = match lane {
        Lane::Cpu => (scheduler::online(), ThreadKind::DirtyCpu),
        Lane::Io => (DIRTY_IO_SCHEDULERS, ThreadKind::DirtyIo),
    };
    let mut queue = lock(&QUEUES[lane as usize]);
    queue.jobs.push_back(job);
    if queue.threads >= most_threads {
        return;
    }
    queue.threads += 1;
    drop(queue);
    pool::run(move || kind.during(|| work(lane)));
}

fn work(lane: Lane) {
    loop {
        let mut queue = lock(&QUEUES[lane as usize]);
        let Some(job) = queue.jobs.pop_front() else {
            queue.threads -= 1;
            return;
        };
        drop(queue);
        job();
    }
}
