//! A program's first small blocks, which lie end to end and are never used again.
//!
//! mimalloc makes fifteen system calls to start, and touches three pages for each size of block.
//! That would be a quarter of the time that hello world takes.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::Large;
use crate::sys::lock;

const SIZE: usize = 64 << 10;
/// Terms keep their tags in the low bits of addresses, whatever a layout asks for.
const ALIGN: usize = 16;

pub(super) struct Arena {
    /// Null until the first block. The bytes cannot be static, since a term that lies in the
    /// executable's image counts as a literal.
    start: AtomicPtr<u8>,
    used: Mutex<usize>,
}

impl Arena {
    pub(super) const fn new() -> Arena {
        Arena { start: AtomicPtr::new(null_mut()), used: Mutex::new(0) }
    }

    /// A block, if there is room.
    pub(super) fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        let mut used = lock(&self.used);
        if *used == 0 {
            // SAFETY: the size is not zero.
            let start = unsafe { Large.alloc(Layout::from_size_align(SIZE, ALIGN).ok()?) };
            self.start.store(start, Relaxed);
        }
        let start = NonNull::new(self.start.load(Relaxed))?;
        let free = start.addr().get() + *used;
        let offset = *used + (free.next_multiple_of(layout.align().max(ALIGN)) - free);
        *used = Some(offset + layout.size()).filter(|&end| end <= SIZE)?;
        // SAFETY: the block ends within the bytes.
        Some(unsafe { start.add(offset) })
    }

    /// Whoever has been given one of its blocks sees where it starts.
    #[inline(always)]
    pub(super) fn contains(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.start.load(Relaxed).addr()) < SIZE
    }
}

#[cfg(test)]
mod tests {
    use std::alloc::Layout;

    use super::{Arena, SIZE};
    use crate::sys::memory;

    #[test]
    fn blocks_are_aligned_apart_and_outside_the_image() {
        let arena = Arena::new();
        let layouts = (1..).map(|n| Layout::from_size_align(n, 1 << (n % 8)).unwrap());
        let blocks = layouts.map_while(|layout| Some((arena.allocate(layout)?.as_ptr(), layout)));
        let (mut bytes, mut end) = (0, std::ptr::null_mut());
        for (block, layout) in blocks {
            assert!(block >= end && block.addr().is_multiple_of(layout.align()));
            assert!(!memory::image().contains(&block.addr()));
            (bytes, end) = (bytes + layout.size(), block.wrapping_add(layout.size()));
            assert!(arena.contains(block) && arena.contains(end.wrapping_sub(1)));
        }
        assert!(bytes > SIZE / 2);
        assert!(!arena.contains(end.wrapping_add(SIZE)));
    }
}
