//! Files that can only block, such as pipes, behind a thread each, so that they seem not to.

use std::fs::File;
use std::io::{self, IoSlice, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use windows_sys::Win32::System::IO::CancelSynchronousIo;

use super::poller::Bell;
use crate::sys::files::errno;
use crate::sys::{errno, lock};

/// The most that a thread reads or writes at once.
pub(super) const BLOCK_BYTES: usize = 1 << 16;
const STACK_BYTES: usize = 128 << 10;
/// How long a write waits for its thread, as long as the reader keeps up. What goes to two files
/// then keeps its order, and an error comes from the write that has caused it.
const PATIENCE: Duration = Duration::from_millis(10);

/// What a thread shares with the owner of its file.
#[derive(Default)]
struct Exchange {
    state: Mutex<State>,
    changed: Condvar,
    bell: OnceLock<Bell>,
}

#[derive(Default)]
struct State {
    /// What has been read and not taken, or is to be written.
    bytes: Vec<u8>,
    /// Whether a write is under way.
    is_busy: bool,
    /// The bytes that have been written, and that no call has answered for.
    written: usize,
    /// Whether a write is known to have outlasted the [`PATIENCE`].
    is_slow: bool,
    has_ended: bool,
    /// The code of the error that has ended it.
    failure: Option<i32>,
    is_abandoned: bool,
}

struct Worker {
    exchange: Arc<Exchange>,
    thread: JoinHandle<()>,
}

/// It reads one block ahead.
pub(crate) struct Reader(Worker);

/// It answers for bytes only once they are in the file. Until then they count as not taken, so they
/// stay in their owner's queue, which must offer the same again.
pub(crate) struct Writer(Worker);

impl Exchange {
    fn wait_while(&self, condition: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_while(lock(&self.state), condition);
        waited.unwrap_or_else(PoisonError::into_inner)
    }

    fn ring(&self) {
        if let Some(bell) = self.bell.get() {
            bell.ring();
        }
    }
}

impl State {
    fn check(&self) -> io::Result<()> {
        self.failure.map_or(Ok(()), |code| Err(errno(code)))
    }
}

impl Worker {
    fn start(work: impl FnOnce(&Exchange) + Send + 'static) -> io::Result<Worker> {
        let exchange = Arc::new(Exchange::default());
        lock(&exchange.state).bytes.reserve(BLOCK_BYTES);
        let builder = thread::Builder::new().name("pipe".into()).stack_size(STACK_BYTES);
        let shared = exchange.clone();
        Ok(Worker { thread: builder.spawn(move || work(&shared))?, exchange })
    }

    /// Has `bell` rung now, and whenever there is news.
    fn watch(&self, bell: Bell) {
        self.exchange.bell.get_or_init(|| bell).ring();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        lock(&self.exchange.state).is_abandoned = true;
        self.exchange.changed.notify_all();
        // A thread that is just about to block is missed, and ends when its call does.
        // SAFETY: the handle is open.
        unsafe { CancelSynchronousIo(self.thread.as_raw_handle()) };
    }
}

impl Reader {
    pub(super) fn start(mut file: File) -> io::Result<Reader> {
        let work = move |exchange: &Exchange| {
            let mut block = vec![0; BLOCK_BYTES];
            loop {
                let state =
                    exchange.wait_while(|state| !state.bytes.is_empty() && !state.is_abandoned);
                if state.is_abandoned || state.has_ended {
                    return;
                }
                drop(state);
                let result = file.read(&mut block);
                let mut state = lock(&exchange.state);
                match result {
                    Ok(count @ 1..) => state.bytes.extend(&block[..count]),
                    Ok(_) => state.has_ended = true,
                    Err(error) => {
                        (state.has_ended, state.failure) = (true, Some(errno::code(&error)))
                    }
                }
                drop(state);
                exchange.ring();
            }
        };
        Worker::start(work).map(Reader)
    }

    pub(super) fn watch(&self, bell: Bell) {
        self.0.watch(bell);
    }

    /// Adds at most `most` bytes to `bytes`. Gives their number, which is 0 at the end, or nothing if
    /// none has come.
    pub(super) fn read(&self, bytes: &mut Vec<u8>, most: usize) -> io::Result<Option<usize>> {
        let mut state = lock(&self.0.exchange.state);
        if state.bytes.is_empty() {
            return state.check().map(|()| state.has_ended.then_some(0));
        }
        let count = most.min(state.bytes.len());
        bytes.try_reserve(count)?;
        bytes.extend(state.bytes.drain(..count));
        self.0.exchange.changed.notify_all();
        Ok(Some(count))
    }
}

impl Writer {
    pub(super) fn start(file: Arc<File>) -> io::Result<Writer> {
        let work = move |exchange: &Exchange| {
            loop {
                let mut state = exchange.wait_while(|state| !state.is_busy && !state.is_abandoned);
                if state.is_abandoned {
                    return;
                }
                let mut bytes = std::mem::take(&mut state.bytes);
                drop(state);
                let start = std::time::Instant::now();
                let result = (&*file).write_all(&bytes);

                let mut state = lock(&exchange.state);
                (state.is_busy, state.is_slow) = (false, start.elapsed() > PATIENCE);
                (state.written, state.failure) =
                    (bytes.len(), result.err().map(|error| errno::code(&error)));
                bytes.clear();
                state.bytes = bytes;
                drop(state);
                exchange.changed.notify_all();
                exchange.ring();
            }
        };
        Worker::start(work).map(Writer)
    }

    pub(super) fn watch(&self, bell: Bell) {
        self.0.watch(bell);
    }

    /// Gives how many of the first bytes of `parts` are written, or nothing while none is. It
    /// allocates nothing.
    pub(super) fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>> {
        let exchange = &self.0.exchange;
        let mut state = lock(&exchange.state);
        state.check()?;
        let size: usize = parts.iter().map(|part| part.len()).sum();
        if !state.is_busy && state.written == 0 && size != 0 {
            for part in parts {
                let room = BLOCK_BYTES - state.bytes.len();
                state.bytes.extend(&part[..part.len().min(room)]);
            }
            state.is_busy = true;
            exchange.changed.notify_all();
            if !state.is_slow {
                let waited =
                    exchange.changed.wait_timeout_while(state, PATIENCE, |state| state.is_busy);
                (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
                state.check()?;
            }
        }
        if state.is_busy {
            return Ok(None);
        }
        let count = state.written.min(size);
        state.written -= count;
        Ok(Some(count))
    }

    /// Blocks until a write has an answer.
    pub(super) fn wait(&self) {
        drop(self.0.exchange.wait_while(|state| state.is_busy));
    }
}
