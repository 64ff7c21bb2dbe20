//! Random bytes from the kernel.
//!
//! The system call needs no `/dev`, and no C library that can be searched for a symbol, neither of
//! which a static program in an empty root has.

use std::io;

/// Fills `bytes`, with a quality that is fit for keys.
pub(crate) fn fill(mut bytes: &mut [u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: the pointer and the length are those of a slice.
        let count =
            unsafe { libc::syscall(libc::SYS_getrandom, bytes.as_mut_ptr(), bytes.len(), 0) };
        if let Ok(count) = usize::try_from(count) {
            bytes = &mut bytes[count..];
            continue;
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}
