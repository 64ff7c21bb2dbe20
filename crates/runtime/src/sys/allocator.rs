//! The allocator: mimalloc for small blocks, and the C library's for large ones.
//!
//! A message or a process is often freed by another thread than the one that made it, which takes a
//! lock in the C library and none in mimalloc. For a large heap, stack or binary that does not
//! matter, and the C library maps each by itself, so it grows in place and goes back to the system
//! as soon as it is freed.
//!
//! The very [`first`] blocks come from neither, so a short program never starts mimalloc.

mod first;

#[cfg(not(target_env = "musl"))]
use std::alloc::System as Large;
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use libmimalloc_sys as mimalloc;

use super::fault::out_of_memory;
#[cfg(target_env = "musl")]
use super::musl::Large;

const LARGEST_SMALL: usize = 8 << 10;
/// How much address space mimalloc takes at first, in KiB. Its own choice is 1 GiB, which a limit
/// on the address space would count.
const FIRST_RESERVE: std::ffi::c_long = 32 << 10;

/// It turns a refusal into [`out_of_memory`], where Rust would abort.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

static FIRST: first::Arena = first::Arena::new();
static IS_STARTED: AtomicBool = AtomicBool::new(false);

/// A small block from before mimalloc's start. If there is none, mimalloc has started.
#[inline(always)]
fn early(layout: Layout) -> Option<NonNull<u8>> {
    #[cold]
    fn first_or_start(layout: Layout) -> Option<NonNull<u8>> {
        // Under musl the arena itself would come from mimalloc, before that has its options.
        let block = if cfg!(target_env = "musl") { None } else { FIRST.allocate(layout) };
        if block.is_none() {
            start();
        }
        block
    }
    if IS_STARTED.load(Ordering::Acquire) { None } else { first_or_start(layout) }
}

fn start() {
    unsafe extern "C" {
        /// What mimalloc's constructor would call, which the runtime's recipe leaves out.
        fn _mi_auto_process_init();
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: any thread may start it, and the others wait here until its options are set.
    ONCE.call_once(|| unsafe {
        _mi_auto_process_init();
        mimalloc::mi_option_set(mimalloc::mi_option_arena_reserve, FIRST_RESERVE);
        // Clearing one huge page takes a tenth of the time that a small program runs.
        mimalloc::mi_option_set(mimalloc::mi_option_allow_thp, 0);
    });
    IS_STARTED.store(true, Ordering::Release);
}

/// Gives the system the whole pages that are held free, but for those that other threads own.
pub(crate) fn trim() {
    trim_own();
    // SAFETY: it touches only memory that is free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The same for the pages of this thread. What other threads have freed there waits for it.
pub(crate) fn trim_own() {
    start();
    // SAFETY: it touches only memory that is free.
    unsafe { mimalloc::mi_collect(true) }
}

/// As `std::alloc::alloc`, but it gives null for a large block that the system refuses.
///
/// # Safety
/// As for that function.
pub(crate) unsafe fn try_allocate(layout: Layout) -> *mut u8 {
    // SAFETY: our caller's duties are the same.
    unsafe { if is_small(layout) { ALLOCATOR.alloc(layout) } else { Large.alloc(layout) } }
}

/// The same for `std::alloc::realloc`, with the whole new layout.
///
/// # Safety
/// As for that function, and the two layouts have one alignment.
pub(crate) unsafe fn try_resize(memory: *mut u8, layout: Layout, resized: Layout) -> *mut u8 {
    // SAFETY: our caller's duties are the same.
    unsafe {
        if !is_small(layout) && !is_small(resized) {
            return Large.realloc(memory, layout, resized.size());
        }
        let moved = try_allocate(resized);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(memory, layout.size().min(resized.size()));
            ALLOCATOR.dealloc(memory, layout);
        }
        moved
    }
}

#[inline(always)]
fn is_small(layout: Layout) -> bool {
    layout.size() <= LARGEST_SMALL
}

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { out_of_memory() } else { memory }
}

// SAFETY: a block's layout and address say which allocator has it, and each is used as it asks.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's duties are the same.
        granted(unsafe {
            match is_small(layout) {
                true if let Some(block) = early(layout) => block.as_ptr(),
                true if layout.align() <= align_of::<usize>() => {
                    mimalloc::mi_malloc(layout.size()).cast()
                }
                true => mimalloc::mi_malloc_aligned(layout.size(), layout.align()).cast(),
                false => Large.alloc(layout),
            }
        })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's duties are the same.
        granted(unsafe {
            match is_small(layout) {
                true if let Some(block) = early(layout) => {
                    block.write_bytes(0, layout.size());
                    block.as_ptr()
                }
                true => mimalloc::mi_zalloc_aligned(layout.size(), layout.align()).cast(),
                false => Large.alloc_zeroed(layout),
            }
        })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: our caller promises that the size makes a layout, and that the block has the old.
        granted(unsafe {
            try_resize(memory, layout, Layout::from_size_align_unchecked(size, layout.align()))
        })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: our caller's duties are the same.
        unsafe {
            match is_small(layout) {
                true if FIRST.contains(memory) => {}
                true => mimalloc::mi_free(memory.cast()),
                false => Large.dealloc(memory, layout),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::LARGEST_SMALL;

    #[test]
    fn a_block_keeps_its_contents_between_the_two_allocators() {
        let byte = |at: usize| (at % 251) as u8;
        let mut bytes = Vec::new();
        (0..4 * LARGEST_SMALL).for_each(|at| bytes.push(byte(at)));
        assert!(bytes.iter().copied().eq((0..4 * LARGEST_SMALL).map(byte)));

        bytes.truncate(100);
        bytes.shrink_to_fit();
        assert!(bytes.iter().copied().eq((0..100).map(byte)));
    }
}
