//! The C library's allocator, in the form that zlib takes one.

use std::ffi::{c_uint, c_void};

pub(crate) extern "C" fn allocate(_: *mut c_void, items: c_uint, size: c_uint) -> *mut c_void {
    // SAFETY: any size may be asked for.
    unsafe { libc::malloc(items as usize * size as usize) }
}

/// # Safety
/// `memory` is from [`allocate`], and is not used again.
pub(crate) unsafe extern "C" fn free(_: *mut c_void, memory: *mut c_void) {
    // SAFETY: as the caller promises.
    unsafe { libc::free(memory) }
}
