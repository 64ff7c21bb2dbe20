//! Shared libraries, which are refused. A NIF for Windows does not find the API by its symbols, but
//! in a table whose layout is that of one version of OTP's header.

use std::convert::Infallible;
use std::ffi::{CStr, c_void};
use std::path::Path;
use std::ptr::NonNull;

/// What the name of a library's file ends in.
pub(crate) const EXTENSION: &str = ".dll";

#[repr(transparent)]
pub(crate) struct SharedLibrary(NonNull<Infallible>);

// SAFETY: there is none.
unsafe impl Send for SharedLibrary {}
// SAFETY: as above.
unsafe impl Sync for SharedLibrary {}

const REFUSAL: &str = "a program for Windows cannot load a NIF";

impl SharedLibrary {
    pub(crate) fn open(_: &Path) -> Result<SharedLibrary, String> {
        Err(REFUSAL.into())
    }

    pub(crate) fn symbol(&self, _: &CStr) -> Result<*mut c_void, String> {
        Err(REFUSAL.into())
    }

    pub(crate) fn leak(self) -> *mut c_void {
        self.0.as_ptr().cast()
    }
}
