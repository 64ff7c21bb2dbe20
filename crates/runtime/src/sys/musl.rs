//! The allocator of large blocks under musl.
//!
//! In an executable, `musl/faster.c` makes `malloc` mimalloc's, which copies a block to resize it and
//! is slow to give it back. So the largest are mapped here, each by itself, as glibc would.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

/// Below this it pays to use again memory that has been touched.
const SMALLEST_MAPPED: usize = 16 << 20;
/// No system has smaller pages.
const PAGE: usize = 4096;

pub(super) struct Large;

fn is_mapped(size: usize, align: usize) -> bool {
    size >= SMALLEST_MAPPED && align <= PAGE
}

fn null_if_failed(memory: *mut libc::c_void) -> *mut u8 {
    if memory == libc::MAP_FAILED { null_mut() } else { memory.cast() }
}

fn map(size: usize) -> *mut u8 {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping affects no other memory.
    null_if_failed(unsafe { libc::mmap(null_mut(), size, protection, flags, -1, 0) })
}

// SAFETY: a block's layout says whether it is a mapping, which is aligned to a page and starts as zeros.
unsafe impl GlobalAlloc for Large {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_mapped(layout.size(), layout.align()) {
            return map(layout.size());
        }
        // SAFETY: our caller's duties are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_mapped(layout.size(), layout.align()) {
            return map(layout.size());
        }
        // SAFETY: our caller's duties are the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (old, align) = (layout.size(), layout.align());
        // SAFETY: our caller promises that the size makes a layout, and that the block has the old.
        unsafe {
            match (is_mapped(old, align), is_mapped(size, align)) {
                (false, false) => System.realloc(memory, layout, size),
                (true, true) => {
                    null_if_failed(libc::mremap(memory.cast(), old, size, libc::MREMAP_MAYMOVE))
                }
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, align));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(memory, old.min(size));
                        self.dealloc(memory, layout);
                    }
                    moved
                }
            }
        }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: our caller's duties are the same.
        unsafe {
            if is_mapped(layout.size(), layout.align()) {
                libc::munmap(memory.cast(), layout.size());
            } else {
                System.dealloc(memory, layout);
            }
        }
    }
}
