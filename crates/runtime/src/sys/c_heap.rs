//! The C library's allocator, in the forms that zlib and NIFs take one.

use std::ffi::{c_uint, c_void};

pub(crate) extern "C" fn allocate(_: *mut c_void, items: c_uint, size: c_uint) -> *mut c_void {
    // SAFETY: any size may be asked for.
    unsafe { libc::malloc(items as usize * size as usize) }
}

/// Gives null only if there is no memory, which leaves `memory` as it is.
///
/// # Safety
/// `memory` is null, or from this module and not used again.
pub(crate) unsafe fn resize(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: as the caller promises.
    unsafe { libc::realloc(memory, size.max(1)) }
}

/// # Safety
/// `memory` is from this module, and is not used again.
pub(crate) unsafe extern "C" fn free(_: *mut c_void, memory: *mut c_void) {
    // SAFETY: as the caller promises.
    unsafe { libc::free(memory) }
}
