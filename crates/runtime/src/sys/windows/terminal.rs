//! The console: its modes, its size, and its text, which is UTF-16.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::sync::{Mutex, OnceLock};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::{
    CONSOLE_SCREEN_BUFFER_INFO, ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT, ENABLE_PROCESSED_OUTPUT,
    ENABLE_VIRTUAL_TERMINAL_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode,
    GetConsoleScreenBufferInfo, SetConsoleMode, WriteConsoleW,
};

use super::checked;
use super::stdio::handle;
use crate::sys::lock;

/// The most bytes in one write.
const BLOCK_BYTES: usize = 1 << 12;

/// The mode that its input had before the program first changed it.
static ORIGINAL: OnceLock<u32> = OnceLock::new();

/// Has each key read as it is typed, without echo, and special keys as ANSI sequences. Ctrl-C still
/// ends the program.
pub(crate) fn make_raw() -> io::Result<()> {
    let input = handle(0)?;
    let current = mode(input)?;
    let original = *ORIGINAL.get_or_init(|| current);
    set_mode(
        input,
        original & !(ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT) | ENABLE_VIRTUAL_TERMINAL_INPUT,
    )
}

/// Gives its input the original mode back.
pub(crate) fn restore() -> io::Result<()> {
    ORIGINAL.get().map_or(Ok(()), |&original| set_mode(handle(0)?, original))
}

/// The columns and rows of the console that a standard stream is, which are 0 if it does not say.
pub(crate) fn size(descriptor: i32) -> Option<(u16, u16)> {
    mode(handle(descriptor).ok()?).ok()?;
    // Its input has no size.
    let Ok(screen) = File::options().read(true).write(true).open("CONOUT$") else {
        return Some((0, 0));
    };
    let mut facts = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: it writes only the facts.
    if unsafe { GetConsoleScreenBufferInfo(screen.as_raw_handle(), &mut facts) } == 0 {
        return Some((0, 0));
    }
    let window = facts.srWindow;
    Some(((window.Right - window.Left + 1) as u16, (window.Bottom - window.Top + 1) as u16))
}

fn mode(console: HANDLE) -> io::Result<u32> {
    let mut mode = 0;
    // SAFETY: the call checks the handle, and writes only the mode.
    checked(unsafe { GetConsoleMode(console, &mut mode) }).map(|()| mode)
}

fn set_mode(console: HANDLE, mode: u32) -> io::Result<()> {
    // SAFETY: the call checks the handle.
    checked(unsafe { SetConsoleMode(console, mode) })
}

/// A console that takes UTF-8.
pub(in crate::sys) struct Console {
    file: File,
    /// The start of a character that the last write ended in.
    cut: Mutex<Vec<u8>>,
}

impl Console {
    pub(super) fn is_one(file: &File) -> bool {
        mode(file.as_raw_handle()).is_ok()
    }

    pub(super) fn new(file: File) -> Console {
        // An old console refuses, and shows ANSI sequences as they are.
        let ansi = ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING;
        _ = mode(file.as_raw_handle()).and_then(|mode| set_mode(file.as_raw_handle(), mode | ansi));
        Console { file, cut: Mutex::new(Vec::with_capacity(BLOCK_BYTES + char::MAX_LEN_UTF8)) }
    }

    /// Writes some of `bytes`, and gives their number. A byte that is not UTF-8 is taken for Latin-1.
    /// It allocates nothing.
    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let (mut pending, count) = (lock(&self.cut), bytes.len().min(BLOCK_BYTES));
        pending.extend(&bytes[..count]);
        let last = pending.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_cut = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let whole = pending.len() - if is_cut { last.len() } else { 0 };

        let (mut units, mut size) = ([0; BLOCK_BYTES + char::MAX_LEN_UTF8], 0);
        for chunk in pending[..whole].utf8_chunks() {
            for unit in
                chunk.valid().encode_utf16().chain(chunk.invalid().iter().map(|&byte| byte.into()))
            {
                units[size] = unit;
                size += 1;
            }
        }
        pending.drain(..whole);

        let mut rest = &units[..size];
        while !rest.is_empty() {
            let (console, mut written) = (self.file.as_raw_handle(), 0);
            // SAFETY: the text has that length.
            checked(unsafe {
                WriteConsoleW(
                    console,
                    rest.as_ptr(),
                    rest.len() as u32,
                    &mut written,
                    std::ptr::null(),
                )
            })?;
            rest = &rest[written as usize..];
        }
        Ok(count)
    }
}
