//! Random bytes from the system.

use std::io;

use windows_sys::Win32::Security::Cryptography::{
    BCRYPT_USE_SYSTEM_PREFERRED_RNG, BCryptGenRandom,
};

/// Fills `bytes`, with a quality that is fit for keys.
pub(crate) fn fill(bytes: &mut [u8]) -> io::Result<()> {
    for part in bytes.chunks_mut(u32::MAX as usize) {
        let (start, size) = (part.as_mut_ptr(), part.len() as u32);
        // SAFETY: the pointer and the length are those of a slice.
        if unsafe {
            BCryptGenRandom(std::ptr::null_mut(), start, size, BCRYPT_USE_SYSTEM_PREFERRED_RNG)
        } < 0
        {
            return Err(io::ErrorKind::Other.into());
        }
    }
    Ok(())
}
