//! Output to a file that other programs may share, and that must therefore stay blocking.
//!
//! Two rules hold, whatever the reader does:
//!
//! - No caller of [`Outlet::write`] blocks. It writes only what the file has room for. If bytes are
//!   left, the outlet is *stalled*: a thread writes them as room comes, and tells those who wait.
//! - Bytes stay in the buffer without a waiter only if the file has room for them. They are
//!   *promised*, and the end of the program waits for no others. So a slow reader loses nothing
//!   that was acknowledged, and one that has stopped does not keep the program from ending.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::descriptor::Descriptor;
use super::os::outlet::Drain;
use super::{errno, lock};

/// The capacity that an empty queue may keep.
const KEPT_BYTES: usize = 1 << 17;
/// How long the thread waits for the next stall.
const THREAD_PATIENCE: Duration = Duration::from_secs(1);
/// How many milliseconds a last attempt waits for the lock.
const LAST_TRIES: usize = 100;

pub(crate) struct Outlet {
    file: Drain,
    /// The most bytes that it promises.
    buffer_size: usize,
    queue: Mutex<Queue>,
    /// Signalled when it stalls, and when the thread has written.
    changed: Condvar,
    has_bytes: AtomicBool,
}

#[derive(Default)]
struct Queue {
    bytes: VecDeque<u8>,
    /// How many of the first bytes are promised.
    promised: usize,
    /// The size up to which bytes can be promised without another look at the file.
    limit: usize,
    /// The number of all the bytes that have left the queue.
    written: u64,
    waiters: VecDeque<Waiter>,
    /// While it is, only the thread writes.
    is_stalled: bool,
    has_thread: bool,
    /// The code of the error that has ended all output.
    failure: Option<i32>,
    /// Whether a writer has learnt of the failure.
    is_failure_known: bool,
}

struct Waiter {
    /// What `written` is after the last of its bytes.
    end: u64,
    tell: Box<dyn FnOnce(io::Result<()>) + Send>,
}

/// Bytes that are queued until the reader makes room. The outlet is locked while this lives.
pub(crate) struct Backlog<'a>(MutexGuard<'a, Queue>);

impl Backlog<'_> {
    /// Has another thread call `tell` when they are written, or cannot be.
    pub(crate) fn then(mut self, tell: impl FnOnce(io::Result<()>) + Send + 'static) {
        let end = self.0.written + self.0.bytes.len() as u64;
        self.0.waiters.push_back(Waiter { end, tell: Box::new(tell) });
    }
}

impl Outlet {
    /// Unless `buffer_size` is 0, somebody must see to a [`Outlet::push`] after a write.
    pub(crate) fn new(file: Descriptor, buffer_size: usize) -> Arc<Outlet> {
        let file = Drain::new(file);
        let (queue, changed, has_bytes) = Default::default();
        Arc::new(Outlet { file, buffer_size, queue, changed, has_bytes })
    }

    /// Adds to the output. Without a backlog, the bytes are written or promised.
    pub(crate) fn write<'a>(self: &'a Arc<Self>, bytes: &[u8]) -> io::Result<Option<Backlog<'a>>> {
        let mut queue = lock(&self.queue);
        queue.check()?;
        queue.bytes.extend(bytes);
        self.has_bytes.store(true, Relaxed);
        let size = queue.bytes.len();
        if size > queue.limit && size <= self.buffer_size && !queue.is_stalled {
            queue.limit = self.file.room(size).unwrap_or(0).min(self.buffer_size);
        }
        if size <= queue.limit {
            queue.promised = size;
            return Ok(None);
        }
        self.push_queue(&mut queue);
        queue.check()?;
        Ok(queue.is_stalled.then_some(Backlog(queue)))
    }

    /// Whether there may be something to push.
    pub(super) fn has_bytes(&self) -> bool {
        self.has_bytes.load(Relaxed)
    }

    /// Sees that all output so far gets written, without blocking. Tells whether all that was
    /// promised is out by now.
    pub(super) fn push(self: &Arc<Self>) -> bool {
        let mut queue = lock(&self.queue);
        self.push_queue(&mut queue);
        queue.promised == 0
    }

    /// Writes what was promised. That blocks only if another writer has taken the room since.
    pub(super) fn flush(self: &Arc<Self>) {
        let mut queue = lock(&self.queue);
        self.push_queue(&mut queue);
        drop(self.changed.wait_while(queue, |queue| queue.promised != 0));
    }

    /// Writes what there is room for, when any thread may hold the lock for good, this one
    /// included. It allocates nothing.
    pub(super) fn push_at_last(&self) {
        for _ in 0..LAST_TRIES {
            if let Ok(mut queue) = self.queue.try_lock() {
                return self.write_out(&mut queue);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// The error that has lost promised bytes, if no later write has failed with it.
    pub(super) fn unknown_failure(&self) -> Option<io::Error> {
        let mut queue = lock(&self.queue);
        if queue.is_failure_known { None } else { queue.check().err() }
    }

    fn push_queue(self: &Arc<Self>, queue: &mut Queue) {
        if queue.is_stalled {
            return;
        }
        self.write_out(queue);
        if queue.bytes.is_empty() {
            return;
        }
        if !queue.has_thread {
            let outlet = self.clone();
            queue.has_thread = super::background("output", move || outlet.serve()).is_ok();
        }
        if queue.has_thread {
            queue.is_stalled = true;
            return self.changed.notify_all();
        }
        // The host has no thread to give, and to block is better than to lose the bytes.
        while !queue.bytes.is_empty() {
            self.file.wait_for_room();
            self.write_out(queue);
        }
    }

    /// The work of the thread.
    fn serve(&self) {
        loop {
            let is_flowing = |queue: &mut Queue| !queue.is_stalled;
            let waited =
                self.changed.wait_timeout_while(lock(&self.queue), THREAD_PATIENCE, is_flowing);
            let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if !queue.is_stalled {
                queue.has_thread = false;
                return;
            }
            drop(queue);
            self.file.wait_for_room();

            let mut queue = lock(&self.queue);
            self.write_out(&mut queue);
            queue.is_stalled = !queue.bytes.is_empty();
            let answers: Vec<_> = std::iter::from_fn(|| queue.next_answer()).collect();
            drop(queue);
            self.changed.notify_all();
            for (waiter, result) in answers {
                (waiter.tell)(result);
            }
        }
    }

    /// Writes as much as there is room for.
    fn write_out(&self, queue: &mut Queue) {
        queue.limit = 0;
        while !queue.bytes.is_empty() {
            let (run, _) = queue.bytes.as_slices();
            // A file that is broken says why when it is written to.
            let size = self.file.room(run.len()).unwrap_or(1).min(run.len());
            if size == 0 {
                return;
            }
            match self.file.write(&run[..size]) {
                Ok(None) => return,
                Ok(Some(count)) => {
                    queue.bytes.drain(..count);
                    queue.written += count as u64;
                    queue.promised = queue.promised.saturating_sub(count);
                }
                Err(error) => {
                    queue.failure = Some(errno::code(&error));
                    queue.bytes.clear();
                    queue.promised = 0;
                }
            }
        }
        if queue.bytes.capacity() > KEPT_BYTES {
            queue.bytes = VecDeque::new();
        }
        self.has_bytes.store(false, Relaxed);
    }
}

impl Queue {
    /// Fails if the output has.
    fn check(&mut self) -> io::Result<()> {
        let Some(code) = self.failure else { return Ok(()) };
        self.is_failure_known = true;
        Err(io::Error::from_raw_os_error(code))
    }

    /// The first waiter, if its wait is over.
    fn next_answer(&mut self) -> Option<(Waiter, io::Result<()>)> {
        let result = if self.waiters.front()?.end <= self.written {
            Ok(())
        } else {
            Err(self.check().err()?)
        };
        Some((self.waiters.pop_front()?, result))
    }
}
