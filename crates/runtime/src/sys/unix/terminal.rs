//! The mode of the terminal that standard input is.

use std::io;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use crate::sys::errno::counted;

/// The mode that it had before the program first changed it.
static ORIGINAL: OnceLock<libc::termios> = OnceLock::new();

/// Has each key read as it is typed, without echo, and output written as it is. Keys that send
/// signals still do.
pub(crate) fn make_raw() -> io::Result<()> {
    let mut current = MaybeUninit::uninit();
    // SAFETY: it writes a `termios`, which is read only if that succeeds.
    let current = unsafe {
        counted(libc::tcgetattr(libc::STDIN_FILENO, current.as_mut_ptr()))?;
        current.assume_init()
    };
    let mut mode = *ORIGINAL.get_or_init(|| current);
    mode.c_iflag &= !(libc::ISTRIP | libc::ICRNL);
    mode.c_oflag &= !libc::OPOST;
    mode.c_lflag &= !(libc::ICANON | libc::ECHO | libc::IEXTEN);
    (mode.c_cc[libc::VMIN], mode.c_cc[libc::VTIME]) = (1, 0);
    set(&mode)
}

/// Gives the terminal its original mode back.
pub(crate) fn restore() -> io::Result<()> {
    ORIGINAL.get().map_or(Ok(()), set)
}

fn set(mode: &libc::termios) -> io::Result<()> {
    // SAFETY: it only reads the mode.
    counted(unsafe { libc::tcsetattr(libc::STDIN_FILENO, libc::TCSANOW, mode) }).map(drop)
}
