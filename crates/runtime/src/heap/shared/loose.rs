//! Bytes that foreign code fills or owns, and that become binaries without a copy.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use erlcast_abi::bits::INLINE_LIMIT;

use super::{Buffer, Handle, Resource};
use crate::heap::Heap;
use crate::heap::term::{Kind, Term};
use crate::sys::allocator::{try_allocate, try_resize};

/// The most bytes whose bits can be counted.
const MOST_BYTES: usize = usize::MAX / 8;

/// A buffer that no heap has yet. Its owner is told when there is no memory for it.
#[repr(transparent)]
pub(crate) struct LooseBuffer(NonNull<Buffer>);

impl LooseBuffer {
    pub(crate) fn new(capacity: usize) -> Option<LooseBuffer> {
        if capacity > MOST_BYTES {
            return None;
        }
        // SAFETY: the layout has room for the start.
        unsafe { Some(LooseBuffer(start(try_allocate(Buffer::layout(capacity)), capacity)?)) }
    }

    /// Tells whether it could. If not, it is unchanged.
    pub(crate) fn resize(&mut self, capacity: usize) -> bool {
        if capacity > MOST_BYTES {
            return false;
        }
        let (before, tally) = (self.capacity(), Buffer::tally(self.0));
        let (layout, resized) = (Buffer::layout(before), Buffer::layout(capacity));
        // SAFETY: it has that layout and no other holder, and the new one has room for the start.
        let moved = unsafe { start(try_resize(self.0.as_ptr().cast(), layout, resized), capacity) };
        let Some(moved) = moved else { return false };
        tally.fetch_sub(before, Ordering::Relaxed);
        self.0 = moved;
        true
    }

    pub(crate) fn bytes(&self) -> *mut u8 {
        Buffer::bytes(self.0)
    }

    pub(crate) fn capacity(&self) -> usize {
        // SAFETY: it holds the buffer's count.
        unsafe { self.0.as_ref().capacity }
    }
}

/// # Safety
/// `memory` is null, or new and of the layout for `capacity`.
unsafe fn start(memory: *mut u8, capacity: usize) -> Option<NonNull<Buffer>> {
    let buffer = NonNull::new(memory)?.cast::<Buffer>();
    // SAFETY: as the caller promises.
    unsafe { buffer.write(Buffer { count: AtomicUsize::new(1), capacity }) };
    Buffer::tally(buffer).fetch_add(capacity, Ordering::Relaxed);
    Some(buffer)
}

impl Drop for LooseBuffer {
    fn drop(&mut self) {
        // SAFETY: it holds a count.
        unsafe { Buffer::release(self.0) }
    }
}

impl Heap {
    /// The binary of the first `size` bytes of `buffer`.
    ///
    /// # Safety
    /// They have been written.
    pub(crate) unsafe fn adopt_buffer(&self, buffer: LooseBuffer, size: usize) -> Term<'_> {
        let (bytes, size) = (buffer.bytes(), size.min(buffer.capacity()));
        // SAFETY: the buffer has the bytes, and the handle takes over its count.
        unsafe {
            if size <= INLINE_LIMIT as usize {
                return self.binary(std::slice::from_raw_parts(bytes, size));
            }
            let target = std::mem::ManuallyDrop::new(buffer).0.as_ptr().cast();
            self.slice(self.handle(Kind::Buffer, target, Handle::SEALED), bytes, 0, size * 8)
        }
    }

    /// A binary whose bytes `owner` keeps.
    ///
    /// # Safety
    /// They do not change while it lasts, and the slack after them can be read.
    pub(crate) unsafe fn borrowed_binary(
        &self,
        owner: Arc<Resource>,
        start: *const u8,
        size: usize,
    ) -> Term<'_> {
        // SAFETY: as the caller promises.
        unsafe { self.slice(self.resource(owner), start, 0, size * 8) }
    }
}
