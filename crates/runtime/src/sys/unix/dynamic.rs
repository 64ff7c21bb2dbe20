//! Shared libraries that are opened while the program runs.

use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use crate::sys::exit;

/// What the name of a library's file ends in.
pub(crate) const EXTENSION: &str = ".so";

/// BEAM is linked with these, so a NIF that uses one works there without naming it.
const LINKED_WITH_BEAM: [&CStr; 3] = [c"libm.so.6", c"libstdc++.so.6", c"libz.so.1"];

#[repr(transparent)]
pub(crate) struct SharedLibrary(NonNull<c_void>);

// SAFETY: the dynamic linker takes its handles from any thread.
unsafe impl Send for SharedLibrary {}
// SAFETY: as above.
unsafe impl Sync for SharedLibrary {}

impl SharedLibrary {
    /// Opens a library and runs its constructors, or gives the system's reason why it cannot.
    pub(crate) fn open(path: &Path) -> Result<SharedLibrary, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        exit::LAST_ACT.get_or_init(|| flush_c_streams);
        match open(&path, 0) {
            Err(why) if why.contains("undefined symbol") => {
                let beams = LINKED_WITH_BEAM.iter().flat_map(|name| open(name, libc::RTLD_GLOBAL));
                beams.for_each(std::mem::forget);
                open(&path, 0)
            }
            opened => opened,
        }
    }

    pub(crate) fn symbol(&self, name: &CStr) -> Result<*mut c_void, String> {
        // SAFETY: the handle is open, and the name is a string.
        let address = unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) };
        if address.is_null() { Err(last_error()) } else { Ok(address) }
    }

    /// Its handle, which stays open.
    pub(crate) fn leak(self) -> *mut c_void {
        std::mem::ManuallyDrop::new(self).0.as_ptr()
    }
}

impl Drop for SharedLibrary {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the handle.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

fn open(path: &CStr, flags: c_int) -> Result<SharedLibrary, String> {
    // SAFETY: the path is a string. What the library does is the program's choice.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | flags) };
    NonNull::new(handle).map(SharedLibrary).ok_or_else(last_error)
}

fn last_error() -> String {
    // SAFETY: it gives null, or a string that lasts until this thread's next such call.
    let text = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    text.map_or("unknown error".into(), |text| text.to_string_lossy().into_owned())
}

/// Writes what libraries have left in the buffers of C's streams, as `exit` would.
fn flush_c_streams() {
    // Unlike `fflush`, glibc's `fcloseall` does not wait for a thread that is blocked in a read.
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            safe fn fcloseall() -> c_int;
        }
        fcloseall();
    }
    #[cfg(not(target_env = "gnu"))]
    // SAFETY: null stands for all streams.
    unsafe {
        libc::fflush(std::ptr::null_mut());
    }
}
