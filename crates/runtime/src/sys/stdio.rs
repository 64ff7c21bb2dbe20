//! The standard streams.
//!
//! Each of the two that are written to has an [`Outlet`], so a reader that stalls holds up only
//! those who write to it. A write first pushes out the other's buffer, which keeps their order.
//! Otherwise a buffer is written when it is full, when a scheduler has nothing to do, a moment
//! after it was first used, and at the end.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};

use super::clock;
use super::os::stdio as os;
pub(crate) use super::os::stdio::{locale_is_utf8, prepare, terminal_size};
use super::outlet::{Backlog, Outlet};

/// The size of each buffer, and the most that one read gives.
const BUFFER_BYTES: usize = 1 << 16;
/// How long output stays in the buffer of a busy program, in nanoseconds.
const DELAY: u64 = 10_000_000;
const NOT_DUE: u64 = 0;

/// A stream that is written to, and its descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Output = 1,
    Error = 2,
}

static OUTPUT: OnceLock<Arc<Outlet>> = OnceLock::new();
static ERROR: OnceLock<Arc<Outlet>> = OnceLock::new();
/// When the buffers are to be written.
static DUE: AtomicU64 = AtomicU64::new(NOT_DUE);
static BYTES_READ: AtomicU64 = AtomicU64::new(0);
static BYTES_WRITTEN: AtomicU64 = AtomicU64::new(0);

impl Stream {
    pub(crate) fn of(descriptor: i32) -> Option<Stream> {
        [Stream::Output, Stream::Error].into_iter().find(|&stream| stream as i32 == descriptor)
    }
}

/// The bytes that have been read, and written.
pub(crate) fn traffic() -> [u64; 2] {
    [BYTES_READ.load(Relaxed), BYTES_WRITTEN.load(Relaxed)]
}

/// Adds to the output, for a scheduler's thread. A writer must wait for its backlog.
pub(crate) fn write(stream: Stream, bytes: &[u8]) -> io::Result<Option<Backlog<'static>>> {
    let (own, other) = match stream {
        Stream::Output => (&OUTPUT, &ERROR),
        Stream::Error => (&ERROR, &OUTPUT),
    };
    if let Some(other) = other.get()
        && other.has_bytes()
    {
        other.push();
    }
    let outlet = own.get_or_init(|| Outlet::new(os::output(stream), BUFFER_BYTES));
    let backlog = outlet.write(bytes)?;
    BYTES_WRITTEN.fetch_add(bytes.len() as u64, Relaxed);
    if DUE.load(Relaxed) == NOT_DUE {
        DUE.store(clock::now() + DELAY, Relaxed);
    }
    Ok(backlog)
}

/// Writes to standard error, however long that takes.
pub(crate) fn complain(text: &str) {
    if let Ok(Some(backlog)) = write(Stream::Error, text.as_bytes()) {
        let (sender, receiver) = mpsc::channel();
        backlog.then(move |_| _ = sender.send(()));
        _ = receiver.recv();
    }
    ERROR.get().inspect(|outlet| outlet.flush());
}

fn outlets() -> impl Iterator<Item = &'static Arc<Outlet>> {
    [OUTPUT.get(), ERROR.get()].into_iter().flatten()
}

/// Writes all output that no writer waits for. It may block, though hardly ever does.
pub(crate) fn flush() {
    outlets().for_each(Outlet::flush);
}

/// Sees that all output so far gets written, without blocking. Tells whether a [`flush`] would
/// have nothing left to wait for.
pub(crate) fn push() -> bool {
    DUE.store(NOT_DUE, Relaxed);
    outlets().filter(|outlet| !outlet.push()).count() == 0
}

/// For a scheduler that is about to sleep.
#[inline]
pub(crate) fn push_if_buffered() {
    if DUE.load(Relaxed) != NOT_DUE {
        push();
    }
}

/// For a scheduler that is busy.
#[inline]
pub(crate) fn push_if_due() {
    let due = DUE.load(Relaxed);
    if due != NOT_DUE && due <= clock::now() {
        push();
    }
}

/// Writes what there is room for, when this thread may hold any lock. It allocates nothing.
pub(crate) fn flush_last_words() {
    outlets().for_each(|outlet| outlet.push_at_last());
}

/// Why output that the program takes for written is not. A reader that has left wants no more.
pub(super) fn unknown_loss() -> Option<io::Error> {
    OUTPUT.get()?.unknown_failure().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
}

/// Reads some of standard input, and blocks until there is any. It gives nothing at the end.
pub(crate) fn read() -> io::Result<Vec<u8>> {
    let bytes = os::read(BUFFER_BYTES)?;
    BYTES_READ.fetch_add(bytes.len() as u64, Relaxed);
    Ok(bytes)
}
