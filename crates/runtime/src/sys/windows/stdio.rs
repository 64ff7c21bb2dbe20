//! The standard streams, and the end of the program.

use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::{FromRawHandle, IntoRawHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Media::timeBeginPeriod;
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

use super::descriptor::{Descriptor, misuse};
pub(crate) use super::terminal::size as terminal_size;
use crate::sys::stdio::Stream;

/// By their numbers.
const STREAMS: [u32; 3] = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE];

/// Opens `NUL` for each stream that the program was started without.
pub(crate) fn prepare() {
    for (number, stream) in (0..).zip(STREAMS) {
        if handle(number).is_err()
            && let Ok(nothing) = File::options().read(true).write(true).open("NUL")
        {
            // SAFETY: the handle stays open.
            unsafe { SetStdHandle(stream, nothing.into_raw_handle()) };
        }
    }
    // Or every wait would be rounded up to a 64th of a second.
    // SAFETY: it touches no memory.
    unsafe { timeBeginPeriod(1) };
}

/// The handle of the standard stream with this number.
pub(super) fn handle(number: i32) -> io::Result<HANDLE> {
    let stream = STREAMS.get(number as usize).ok_or_else(misuse)?;
    // SAFETY: it touches no memory.
    let handle = unsafe { GetStdHandle(*stream) };
    if handle.is_null() || handle == INVALID_HANDLE_VALUE { Err(misuse()) } else { Ok(handle) }
}

/// The system's own text is Unicode, whatever the locale.
pub(crate) fn locale_is_utf8() -> bool {
    true
}

fn file(stream: Stream) -> File {
    // SAFETY: the stream stays open, since no caller drops the file. Without one, writes fail.
    unsafe { File::from_raw_handle(handle(stream as i32).unwrap_or_default()) }
}

/// The file of a stream, for an owner that is never dropped.
pub(in crate::sys) fn output(stream: Stream) -> Descriptor {
    Descriptor::Blocking(file(stream))
}

pub(in crate::sys) fn read(most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; most];
    // Rust's library makes UTF-8 of a console's text.
    let count = io::stdin().read(&mut bytes)?;
    bytes.truncate(count);
    Ok(bytes)
}

/// Writes to standard error, past the buffers. It allocates nothing.
pub(in crate::sys) fn write_error(text: &str) {
    _ = ManuallyDrop::new(file(Stream::Error)).write_all(text.as_bytes());
}

pub(in crate::sys) fn exit(status: i32) -> ! {
    // `ExitProcess` would stop the other threads and then run destructors, which may need their locks.
    // SAFETY: it touches no memory.
    unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    std::process::exit(status)
}
