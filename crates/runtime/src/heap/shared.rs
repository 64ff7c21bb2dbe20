//! What lives outside the heaps and is shared by counting: the bytes of large binaries, and
//! resources. A heap holds each count through a handle, and keeps its handles in a list, so that
//! a collection finds those that died.

use std::alloc::{Layout, alloc, dealloc};
use std::any::Any;
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering, fence};

use erlcast_abi::bits::{BUFFER_APPENDS_AT, BUFFER_CAPACITY, BUFFER_STORAGE, SLACK};
use erlcast_abi::term::BOXED;

use super::Heap;
use crate::heap::term::{Kind, Term, header_kind, is_header};
use crate::sys::fault::out_of_memory;

/// An object of kind `Buffer` or `Resource`.
#[repr(C)]
pub(super) struct Handle {
    header: usize,
    next: *mut Handle,
    target: *const (),
    /// Where the next append goes, in bits, if this is the one handle that may append to its
    /// buffer. A copy in another heap may not, so no two threads ever write to a buffer.
    pub(super) appends_at: Cell<usize>,
}

const _: () = {
    const WORD: usize = size_of::<usize>();
    assert!(offset_of!(Handle, target) == BUFFER_STORAGE as usize * WORD);
    assert!(offset_of!(Handle, appends_at) == BUFFER_APPENDS_AT as usize * WORD);
    assert!(offset_of!(Buffer, capacity) == BUFFER_CAPACITY as usize * WORD);
};

impl Handle {
    pub(super) const WORDS: usize = size_of::<Handle>() / size_of::<usize>();
    pub(super) const SEALED: usize = usize::MAX;

    /// The handle that `term` is, if it is one of this kind.
    #[inline]
    pub(super) fn of<'a>(term: Term<'a>, kind: Kind) -> Option<&'a Handle> {
        // SAFETY: the two kinds that callers ask for are handles.
        (term.kind()? == kind).then(|| unsafe { &*((term.word() - BOXED as usize) as *const _) })
    }

    pub(super) fn buffer(&self) -> Option<NonNull<Buffer>> {
        // SAFETY: a handle starts with a header.
        let is_buffer = unsafe { header_kind(self.header) } == Kind::Buffer;
        NonNull::new(self.target.cast_mut().cast()).filter(|_| is_buffer)
    }

    /// The words that it keeps alive.
    fn weight(&self) -> usize {
        // SAFETY: the handle's count keeps its target alive.
        let bytes = unsafe {
            match self.buffer() {
                Some(buffer) => buffer.as_ref().capacity,
                None => (*self.target.cast::<Resource>()).bytes,
            }
        };
        bytes / size_of::<usize>()
    }

    /// Gives up its count.
    ///
    /// # Safety
    /// The handle is not used afterwards.
    unsafe fn release(&self) {
        // SAFETY: the handle holds one count of its target.
        unsafe {
            match self.buffer() {
                Some(buffer) => Buffer::release(buffer),
                None => Arc::decrement_strong_count(self.target.cast::<Resource>()),
            }
        }
    }
}

/// A list of handles.
pub(super) struct Handles(Cell<*mut Handle>);

impl Default for Handles {
    fn default() -> Handles {
        Handles(Cell::new(null_mut()))
    }
}

impl Handles {
    /// Adds a handle that holds its count already, and gives its weight.
    ///
    /// # Safety
    /// `handle` is in no other list, and outlives its place in this one.
    unsafe fn push(&self, handle: *mut Handle) -> usize {
        // SAFETY: the handle is valid.
        unsafe {
            (*handle).next = self.0.replace(handle);
            (*handle).weight()
        }
    }

    /// Makes a handle of its own out of a bitwise copy of a live one, and gives its weight.
    ///
    /// # Safety
    /// `object` is such a copy, and outlives its place in this list.
    pub(super) unsafe fn push_copy(&self, object: *mut usize) -> usize {
        let handle = object.cast::<Handle>();
        // SAFETY: the original's count keeps the target alive.
        unsafe {
            (*handle).appends_at.set(Handle::SEALED);
            match (*handle).buffer() {
                Some(buffer) => drop(buffer.as_ref().count.fetch_add(1, Ordering::Relaxed)),
                None => Arc::increment_strong_count((*handle).target.cast::<Resource>()),
            }
            self.push(handle)
        }
    }

    fn drain(&self) -> impl Iterator<Item = *mut Handle> + use<> {
        let mut next = self.0.replace(null_mut());
        std::iter::from_fn(move || {
            let handle = NonNull::new(next)?.as_ptr();
            // SAFETY: a handle outlives its place in the list, and moving it leaves this word.
            next = unsafe { (*handle).next };
            Some(handle)
        })
    }

    /// Moves every handle to `other`, and gives their weight.
    ///
    /// # Safety
    /// The handles outlive their places in `other`.
    #[inline]
    pub(super) unsafe fn move_to(&self, other: &Handles) -> usize {
        // SAFETY: each has just left this list.
        self.drain().map(|handle| unsafe { other.push(handle) }).sum()
    }

    /// After a collection, puts the handles that moved in `survivors` and releases the rest.
    /// Gives the weight of the survivors.
    ///
    /// # Safety
    /// The collection covered all of this list, and their old places are not freed yet.
    pub(super) unsafe fn sweep(&self, survivors: &Handles) -> usize {
        // SAFETY: a moved object has its new address in the place of its header.
        let sweep = |handle: *mut Handle| unsafe {
            if is_header((*handle).header) {
                (*handle).release();
                return 0;
            }
            survivors.push(((*handle).header - BOXED as usize) as *mut Handle)
        };
        self.drain().map(sweep).sum()
    }

    /// # Safety
    /// The handles are not freed yet, and are not used afterwards.
    #[inline]
    pub(super) unsafe fn release(&self) {
        // SAFETY: as the caller promises.
        self.drain().for_each(|handle| unsafe { (*handle).release() });
    }
}

/// The start of an allocation whose bytes follow it.
#[repr(C)]
pub(super) struct Buffer {
    count: AtomicUsize,
    pub(super) capacity: usize,
}

impl Buffer {
    fn layout(capacity: usize) -> Layout {
        let size = capacity.saturating_add(size_of::<Buffer>() + SLACK as usize);
        Layout::from_size_align(size, align_of::<Buffer>()).unwrap_or_else(|_| out_of_memory())
    }

    #[cfg(test)]
    pub(super) fn holders(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    pub(super) fn bytes(buffer: NonNull<Buffer>) -> *mut u8 {
        buffer.as_ptr().wrapping_add(1).cast()
    }

    /// # Safety
    /// The caller holds a count, and gives it up.
    unsafe fn release(buffer: NonNull<Buffer>) {
        // SAFETY: the count keeps it alive, and the last one frees it, as an `Arc` does.
        unsafe {
            if buffer.as_ref().count.fetch_sub(1, Ordering::Release) == 1 {
                fence(Ordering::Acquire);
                dealloc(buffer.as_ptr().cast(), Buffer::layout(buffer.as_ref().capacity));
            }
        }
    }
}

/// Something of the runtime's that lives while a term refers to it.
pub(crate) struct Resource {
    /// The number of the reference that stands for it.
    pub(crate) id: u64,
    /// Roughly the memory that it holds, which hastens the collection that frees it.
    pub(crate) bytes: usize,
    pub(crate) value: Box<dyn Any + Send + Sync>,
}

impl Resource {
    #[inline]
    pub(crate) fn of<'a>(term: Term<'a>) -> Option<&'a Resource> {
        // SAFETY: the handle's count keeps it alive.
        Handle::of(term, Kind::Resource).map(|handle| unsafe { &*handle.target.cast() })
    }

    /// A further count of the resource that `term` stands for.
    pub(crate) fn shared(term: Term<'_>) -> Option<Arc<Resource>> {
        let target = Handle::of(term, Kind::Resource)?.target.cast::<Resource>();
        // SAFETY: the handle holds a count of that `Arc`.
        unsafe {
            Arc::increment_strong_count(target);
            Some(Arc::from_raw(target))
        }
    }
}

impl Heap {
    /// The address, the size and the count of each buffer that it has a handle to.
    pub(crate) fn buffers(&self) -> Vec<[usize; 3]> {
        // SAFETY: a handle outlives its place in a list, and keeps its buffer alive.
        let (handle, buffer) =
            unsafe { (|it: *mut Handle| it.as_ref(), |it: NonNull<Buffer>| it.as_ref()) };
        let lists = [&self.young_handles, &self.old_handles].into_iter();
        let handles = lists
            .flat_map(|list| std::iter::successors(handle(list.0.get()), |it| handle(it.next)));
        let facts = |it: NonNull<Buffer>| {
            [it.addr().get(), buffer(it).capacity, buffer(it).count.load(Ordering::Relaxed)]
        };
        handles.filter_map(Handle::buffer).map(facts).collect()
    }

    /// The reference that stands for `resource`.
    pub(crate) fn resource(&self, resource: Arc<Resource>) -> Term<'_> {
        // SAFETY: the handle takes over the count.
        unsafe { self.handle(Kind::Resource, Arc::into_raw(resource).cast(), Handle::SEALED) }
    }

    /// A handle to a new buffer, and the buffer's uninitialised bytes.
    pub(super) fn buffer(&self, capacity: usize, appends_at: usize) -> (Term<'_>, *mut u8) {
        // SAFETY: the layout has room for the start, and the handle takes over the count.
        unsafe {
            let buffer = NonNull::new_unchecked(alloc(Buffer::layout(capacity)).cast::<Buffer>());
            buffer.write(Buffer { count: AtomicUsize::new(1), capacity });
            (self.handle(Kind::Buffer, buffer.as_ptr().cast(), appends_at), Buffer::bytes(buffer))
        }
    }

    /// # Safety
    /// `target` is what `kind` stands for, and comes with a count.
    unsafe fn handle(&self, kind: Kind, target: *const (), appends_at: usize) -> Term<'_> {
        // SAFETY: the payload is filled, and the handle is in the young generation.
        unsafe {
            let (term, payload) = self.boxed(kind, Handle::WORDS - 1);
            let handle = payload.sub(1).cast::<Handle>();
            let (header, appends_at) = ((*handle).header, Cell::new(appends_at));
            handle.write(Handle { header, next: null_mut(), target, appends_at });
            self.count_shared(self.young_handles.push(handle));
            term
        }
    }
}
