//! The standard streams, and the end of the program.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::LazyLock;

use super::descriptor::{self, Descriptor};
use super::kernel::ONLY_A_NAME;
use crate::sys::stdio::Stream;

/// Opens `/dev/null` for each stream that the program was started without. Otherwise the next file
/// to be opened would get that number, and with it the program's messages.
pub(crate) fn prepare() {
    let events = descriptor::poll([(0, 0), (1, 0), (2, 0)], 0);
    for _ in events.into_iter().filter(|events| events & libc::POLLNVAL != 0) {
        // SAFETY: the names are C strings. A new descriptor has the lowest number that is free.
        unsafe {
            if libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) < 0 {
                // An empty `chroot` has nothing else to hold the number with.
                libc::open(c"/".as_ptr(), ONLY_A_NAME);
            }
        }
    }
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

/// The file of a stream, for an owner that is never dropped.
pub(in crate::sys) fn output(stream: Stream) -> Descriptor {
    // SAFETY: the stream is open, and stays so.
    Descriptor(unsafe { File::from_raw_fd(stream as i32) })
}

pub(in crate::sys) fn read(most: usize) -> io::Result<Vec<u8>> {
    // SAFETY: the stream is open, and this does not close it.
    let input = ManuallyDrop::new(Descriptor(unsafe { File::from_raw_fd(libc::STDIN_FILENO) }));
    let mut bytes = Vec::new();
    while input.read(&mut bytes, most)?.is_none() {
        input.poll(libc::POLLIN, -1);
    }
    Ok(bytes)
}

/// Writes to standard error, past the buffers. It allocates nothing.
pub(in crate::sys) fn write_error(text: &str) {
    // SAFETY: the pointer and length are those of a string.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

pub(in crate::sys) fn exit(status: i32) -> ! {
    // SAFETY: it runs no destructors, so no other thread sees anything half torn down.
    unsafe { libc::_exit(status) }
}

/// The columns and rows of the terminal that a file is, which are 0 if it does not say.
pub(crate) fn terminal_size(descriptor: i32) -> Option<(u16, u16)> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request writes a `winsize`.
    let is_terminal = unsafe { libc::ioctl(descriptor, libc::TIOCGWINSZ, &mut size) } == 0;
    is_terminal.then_some((size.ws_col, size.ws_row))
}
