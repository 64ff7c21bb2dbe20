//! The standard streams.
//!
//! Output to both goes through one buffer, so that it keeps its order. The buffer is written when
//! it is full, when the program has nothing to do, a moment after it was first used, and at the
//! end. A write that might block is left to the pool.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::io::{Error, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::sys::clock;
use crate::sys::exit;
use crate::sys::lock;
use crate::vm::scheduler::pool;
use crate::vm::scheduler::timers::{self, Action, Key};

/// A writer waits once the buffer has this many bytes.
const FULL_BYTES: usize = 1 << 16;
/// How long output stays in the buffer of a busy program, in nanoseconds.
const DELAY: u64 = 10_000_000;
/// What a pipe that is ready takes without blocking.
const PIPE_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Output = 1,
    Error = 2,
}

struct Buffer {
    runs: VecDeque<(Stream, Vec<u8>)>,
    bytes: usize,
    has_timer: bool,
}

static BUFFER: Mutex<Buffer> =
    Mutex::new(Buffer { runs: VecDeque::new(), bytes: 0, has_timer: false });
/// Held from taking bytes out of the buffer until they are written.
static WRITING: Mutex<()> = Mutex::new(());
/// Whether the pool has been asked for a flush that it has not begun.
static FLUSH_IS_DUE: AtomicBool = AtomicBool::new(false);

/// The bytes that have been read, and written.
static TRAFFIC: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

pub(crate) fn traffic() -> [u64; 2] {
    TRAFFIC.each_ref().map(|it| it.load(Ordering::Relaxed))
}

/// Whether the locale's encoding is UTF-8.
pub(crate) fn locale_is_utf8() -> bool {
    static IS_UTF8: LazyLock<bool> = LazyLock::new(|| {
        let values = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(std::env::var_os);
        let locale = values.into_iter().find(|value| !value.is_empty()).unwrap_or_default();
        locale.to_string_lossy().to_ascii_lowercase().replace('-', "").contains("utf8")
    });
    *IS_UTF8
}

/// Adds to the output, and tells whether the writer should now wait for a [`flush`].
pub(crate) fn write(stream: Stream, bytes: &[u8]) -> bool {
    let mut buffer = lock(&BUFFER);
    match buffer.runs.back_mut() {
        Some((last, run)) if *last == stream => run.extend_from_slice(bytes),
        _ => buffer.runs.push_back((stream, bytes.to_vec())),
    }
    buffer.bytes += bytes.len();
    let is_full = buffer.bytes >= FULL_BYTES;
    if !std::mem::replace(&mut buffer.has_timer, true) {
        drop(buffer);
        let key = Key { deadline: clock::now() + DELAY, id: 0, owner: usize::MAX };
        let flush = || {
            lock(&BUFFER).has_timer = false;
            flush_soon();
        };
        timers::set(key, Action::Call(flush), None);
    }
    is_full
}

/// Writes all output so far, however long that takes.
pub(crate) fn flush() {
    let _writing = lock(&WRITING);
    write_out(lock(&BUFFER));
}

/// Sees that all output so far is written, without blocking.
pub(crate) fn flush_soon() {
    let writing = WRITING.try_lock();
    let buffer = lock(&BUFFER);
    if buffer.bytes == 0 {
        return;
    }
    let is_ready = |(stream, _): &(Stream, _)| wait_for(*stream as c_int, libc::POLLOUT, 0);
    if writing.is_ok() && buffer.bytes <= PIPE_BYTES && buffer.runs.iter().all(is_ready) {
        return write_out(buffer);
    }
    drop((writing, buffer));
    if !FLUSH_IS_DUE.swap(true, Ordering::AcqRel) {
        pool::run(|| {
            let _writing = lock(&WRITING);
            FLUSH_IS_DUE.swap(false, Ordering::AcqRel);
            write_out(lock(&BUFFER));
        });
    }
}

/// Writes what it can after a fault, when this thread may hold any lock. It allocates nothing.
pub(crate) fn flush_last_words() {
    if let Ok(buffer) = BUFFER.try_lock() {
        write_out(buffer);
    }
}

fn write_out(mut buffer: MutexGuard<'_, Buffer>) {
    let runs = std::mem::take(&mut buffer.runs);
    TRAFFIC[1].fetch_add(std::mem::take(&mut buffer.bytes) as u64, Ordering::Relaxed);
    drop(buffer);
    for (stream, run) in runs {
        match write_all(stream as c_int, &run) {
            Ok(()) => {}
            Err(_) if stream == Stream::Error => {}
            // The reader has all that it wants, as `head` does.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => exit::now(0),
            Err(error) => {
                eprintln!("erlcast: cannot write to standard output: {error}");
                exit::now(1)
            }
        }
    }
}

fn write_all(file: c_int, mut bytes: &[u8]) -> Result<(), Error> {
    while !bytes.is_empty() {
        // SAFETY: the pointer and length are those of a slice.
        let write = || unsafe { libc::write(file, bytes.as_ptr().cast(), bytes.len()) };
        bytes = &bytes[patiently(file, libc::POLLOUT, write)?..];
    }
    Ok(())
}

/// Reads some of standard input, and blocks until there is any. It gives nothing at the end.
pub(crate) fn read() -> Result<Vec<u8>, Error> {
    let mut bytes = vec![0_u8; FULL_BYTES];
    // SAFETY: the pointer and length are those of a vector.
    let read = || unsafe { libc::read(libc::STDIN_FILENO, bytes.as_mut_ptr().cast(), bytes.len()) };
    let count = patiently(libc::STDIN_FILENO, libc::POLLIN, read)?;
    bytes.truncate(count);
    TRAFFIC[0].fetch_add(count as u64, Ordering::Relaxed);
    Ok(bytes)
}

/// Repeats a system call that was interrupted, or found a non-blocking file not ready.
fn patiently(file: c_int, event: i16, mut call: impl FnMut() -> isize) -> Result<usize, Error> {
    loop {
        match usize::try_from(call()).map_err(|_| Error::last_os_error()) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => drop(wait_for(file, event, -1)),
            result => return result,
        }
    }
}

/// Whether `file` gets ready within `timeout` milliseconds.
fn wait_for(file: c_int, event: i16, timeout: c_int) -> bool {
    let mut request = libc::pollfd { fd: file, events: event, revents: 0 };
    // SAFETY: that is one request.
    unsafe { libc::poll(&mut request, 1, timeout) == 1 }
}

/// The columns and rows of the terminal that a file is, which are 0 if it does not say.
pub(crate) fn terminal_size(file: c_int) -> Option<(u16, u16)> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request writes a `winsize`.
    let is_terminal = unsafe { libc::ioctl(file, libc::TIOCGWINSZ, &mut size) } == 0;
    is_terminal.then_some((size.ws_col, size.ws_row))
}
