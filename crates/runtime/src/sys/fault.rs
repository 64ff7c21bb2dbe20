//! The faults that end a program whatever its handlers.

use std::alloc::{GlobalAlloc, Layout, System};

use erlcast_abi::program::FAULT_STATUS;

/// Reports that the host refused memory, and exits. It allocates nothing.
#[cold]
pub(crate) fn out_of_memory() -> ! {
    const MESSAGE: &str = "erlcast: out_of_memory\n";
    crate::sys::stdio::flush_last_words();
    // SAFETY: the pointer and length are those of a string.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(FAULT_STATUS)
    }
}

/// Turns a refusal into [`out_of_memory`], where Rust would abort.
struct Checked<A>(A);

#[global_allocator]
static ALLOCATOR: Checked<System> = Checked(System);

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { out_of_memory() } else { memory }
}

// SAFETY: every call goes to an allocator unchanged.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Checked<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's duties are the same.
        granted(unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's duties are the same.
        granted(unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: our caller's duties are the same.
        granted(unsafe { self.0.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: our caller's duties are the same.
        unsafe { self.0.dealloc(memory, layout) }
    }
}
