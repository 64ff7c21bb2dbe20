//! What lives outside the heaps and is shared by counting: the bytes of large binaries, and
//! resources. A heap holds each count through a handle, and keeps its handles in a list, so that
//! a collection finds those that died.

mod loose;

use std::alloc::{Layout, alloc, dealloc};
use std::any::Any;
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering, fence};

use erlcast_abi::bits::{BUFFER_APPENDS_AT, BUFFER_CAPACITY, BUFFER_STORAGE, SLACK};
use erlcast_abi::term::BOXED;

pub(crate) use self::loose::LooseBuffer;
use super::Heap;
use super::weights::Weights;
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

    #[inline]
    pub(super) fn target(&self) -> usize {
        self.target as usize
    }

    /// Ends appending in place. A handle that other threads can see is sealed from the start, and
    /// is not written.
    pub(super) fn seal(&self) {
        if self.appends_at.get() != Handle::SEALED {
            self.appends_at.set(Handle::SEALED);
        }
    }

    /// The words that it keeps alive.
    #[inline]
    pub(super) fn weight(&self) -> usize {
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
#[repr(transparent)]
pub(super) struct Handles(Cell<*mut Handle>);

impl Default for Handles {
    fn default() -> Handles {
        Handles(Cell::new(null_mut()))
    }
}

impl Handles {
    #[inline]
    pub(super) fn newest(&self) -> *const Handle {
        self.0.get()
    }

    /// Its handles, newest first.
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = &Handle> {
        // SAFETY: a handle outlives its place in the list.
        let follow = |handle: *mut Handle| unsafe { handle.as_ref() };
        std::iter::successors(follow(self.0.get()), move |handle| follow(handle.next))
    }

    /// Adds a handle that holds its count already.
    ///
    /// # Safety
    /// `handle` is in no other list, and outlives its place in this one.
    unsafe fn push(&self, handle: *mut Handle) {
        // SAFETY: the handle is valid.
        unsafe { (*handle).next = self.0.replace(handle) };
    }

    /// Makes a handle of its own out of a bitwise copy of a live one.
    ///
    /// # Safety
    /// `object` is such a copy, and outlives its place in this list.
    pub(super) unsafe fn push_copy(&self, object: *mut usize) {
        let handle = object.cast::<Handle>();
        // SAFETY: the original's count keeps the target alive.
        unsafe {
            (*handle).appends_at.set(Handle::SEALED);
            match (*handle).buffer() {
                Some(buffer) => drop(buffer.as_ref().count.fetch_add(1, Ordering::Relaxed)),
                None => Arc::increment_strong_count((*handle).target.cast::<Resource>()),
            }
            self.push(handle);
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

    /// Moves every handle to `other`.
    ///
    /// # Safety
    /// The handles outlive their places in `other`.
    #[inline]
    pub(super) unsafe fn move_to(&self, other: &Handles) {
        // SAFETY: each has just left this list.
        self.drain().for_each(|handle| unsafe { other.push(handle) });
    }

    /// After a collection, puts the handles that moved in `survivors` and counts them as old, and
    /// releases the rest.
    ///
    /// # Safety
    /// The collection covered all of this list, and their old places are not freed yet.
    pub(super) unsafe fn sweep(&self, survivors: &Handles, weights: &mut Weights) {
        for handle in self.drain() {
            // SAFETY: a moved object has its new address in the place of its header.
            unsafe {
                if is_header((*handle).header) {
                    (*handle).release();
                    continue;
                }
                let moved = ((*handle).header - BOXED as usize) as *mut Handle;
                survivors.push(moved);
                weights.add_old(&*moved);
            }
        }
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

    /// The part of [`buffer_bytes`] that it counts in. The allocator gives each thread regions of
    /// its own, so threads seldom share one.
    #[inline]
    fn tally(buffer: NonNull<Buffer>) -> &'static AtomicUsize {
        const REGION: usize = 64 << 20;
        &TALLIES[buffer.addr().get() / REGION % TALLIES.len()].0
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
                Buffer::tally(buffer).fetch_sub(buffer.as_ref().capacity, Ordering::Relaxed);
                dealloc(buffer.as_ptr().cast(), Buffer::layout(buffer.as_ref().capacity));
            }
        }
    }
}

#[repr(align(64))]
struct Tally(AtomicUsize);

static TALLIES: [Tally; 31] = [const { Tally(AtomicUsize::new(0)) }; 31];

/// The size of all buffers, whoever holds them.
pub(crate) fn buffer_bytes() -> usize {
    TALLIES.iter().map(|tally| tally.0.load(Ordering::Relaxed)).sum()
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
        let facts = |address: NonNull<Buffer>| {
            // SAFETY: a handle keeps its buffer alive.
            let buffer = unsafe { address.as_ref() };
            [address.addr().get(), buffer.capacity, buffer.count.load(Ordering::Relaxed)]
        };
        let handles = self.young_handles.iter().chain(self.old_handles.iter());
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
            Buffer::tally(buffer).fetch_add(capacity, Ordering::Relaxed);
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
            self.young_handles.push(handle);
            match kind {
                Kind::Buffer => self.weights.add_new(&*handle),
                _ => self.weights.add_copy(&*handle),
            }
            self.notice_weight();
            term
        }
    }
}
