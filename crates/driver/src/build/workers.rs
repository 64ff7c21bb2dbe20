//! Running queries on many threads.

use std::cmp::Reverse;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use erlcast_db::{Database, File};
use erlcast_term::{Atom, Mfa};
use rayon::prelude::*;

use crate::Error;

/// LLVM recurses along a function's blocks. Pages that are never touched cost nothing.
const STACK_SIZE: usize = 64 << 20;

/// A piece of work.
pub(super) trait Task: Sync {
    /// The function to name if the work panics.
    fn function(&self) -> Option<Mfa> {
        None
    }
}

impl Task for Atom {}

impl Task for File {}

impl Task for PathBuf {}

impl Task for usize {}

impl Task for Mfa {
    fn function(&self) -> Option<Mfa> {
        Some(self.clone())
    }
}

impl<T: Task> Task for (usize, &T) {
    fn function(&self) -> Option<Mfa> {
        self.1.function()
    }
}

pub(super) struct Workers(rayon::ThreadPool);

impl Workers {
    pub(super) fn new(threads: usize) -> Result<Workers, Error> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE);
        pool.build()
            .map(Workers)
            .map_err(|why| Error::Setup(format!("cannot start threads: {why}")))
    }

    /// As [`Workers::map`], but so that no thread is left alone with a heavy task at the end.
    pub(super) fn map_heaviest_first<T: Task, R: Send>(
        &self,
        db: &Database,
        tasks: &[T],
        weight: impl Fn(&T) -> usize,
        work: impl Fn(&Database, &T) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let mut tasks: Vec<_> = tasks.iter().enumerate().collect();
        tasks.sort_by_cached_key(|(_, task)| Reverse(weight(task)));
        let mut results = self.map(db, &tasks, |db, &(at, task)| Ok((at, work(db, task)?)))?;
        results.sort_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// The result of `work` for each task. Tasks are begun in their order, and none after a failure.
    pub(super) fn map<T: Task, R: Send>(
        &self,
        db: &Database,
        tasks: &[T],
        work: impl Fn(&Database, &T) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let failed = AtomicBool::new(false);
        let span = tracing::Span::current();
        let attempt = |db: &mut Database, (at, task): (usize, &T)| {
            let _span = span.enter();
            let result = match panic::catch_unwind(AssertUnwindSafe(|| work(db, task))) {
                Ok(result) => result,
                // This thread was waiting for a query that panicked on another, which reports it.
                Err(payload) if payload.is::<salsa::Cancelled>() => return None,
                Err(payload) => {
                    let text = payload.downcast_ref::<String>().map(String::as_str);
                    let message = text.or(payload.downcast_ref::<&str>().copied());
                    let message = message.unwrap_or("a panic").to_owned();
                    Err(Error::Internal { function: task.function(), message })
                }
            };
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            Some((at, result))
        };
        let queue = tasks.iter().enumerate().take_while(|_| !failed.load(Ordering::Relaxed));
        let db = db.clone();
        let mut results: Vec<_> =
            self.0.install(|| queue.par_bridge().map_with(db, attempt).flatten_iter().collect());
        results.sort_by_key(|(at, _)| *at);
        let results: Vec<R> = results.into_iter().map(|it| it.1).collect::<Result<_, _>>()?;
        if results.len() < tasks.len() {
            // No panic of ours explains it, so the database is being changed: stop as a query would.
            panic::resume_unwind(Box::new(salsa::Cancelled::PendingWrite));
        }
        Ok(results)
    }
}
