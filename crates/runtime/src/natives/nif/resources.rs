//! Resources: memory of a library's that terms keep alive.
//!
//! ```text
//! handles on heaps ─┐
//!                   ├─ Resource ─ Keeper ─ Header, then the library's object
//! C's references ───┘      └──────────────────┘ weak
//! ```
//!
//! Both kinds of reference are counts of the one `Arc`, so the collector knows nothing of NIFs.

use std::alloc::{Layout, alloc, dealloc};
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use erlcast_abi::bits::SLACK;

use super::env::Env;
use super::pointers::Out;
use super::resource_types::ResourceType;
use super::terms::AnyEnv;
use super::{deferred, monitors};
use crate::heap::Resource;
use crate::heap::term::{Reference, Term};
use crate::sys::fault::out_of_memory;

/// No system has smaller pages.
const LEAST_PAGE: usize = 4096;

/// What precedes an object. It is aligned as `malloc` aligns.
#[repr(align(16))]
pub(super) struct Header {
    pub(super) resource: Weak<Resource>,
    pub(super) kind: Arc<ResourceType>,
    size: usize,
    pub(super) has_monitored: AtomicBool,
}

/// The pointer by which a library knows a resource. It is valid until the destructor returns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(super) struct Object(NonNull<c_void>);

// SAFETY: the header never changes but for an atomic, and the rest is the library's to guard.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

/// The value of a [`Resource`] that stands for an object.
struct Keeper(Object);

/// The value of one that holds a copy of some of an object's bytes.
struct Copied {
    _bytes: Vec<u8>,
    original: Arc<Resource>,
}

impl Object {
    /// The object behind a handle, or behind a binary that was made of it.
    fn of(term: Term<'_>) -> Option<Object> {
        let handle = term.as_bits().map_or(term, |bits| bits.owner());
        let original = handle.as_resource::<Copied>().map(|copied| &*copied.original);
        let Keeper(object) = original.or(Resource::of(handle))?.value.downcast_ref()?;
        Some(*object)
    }

    pub(super) fn pointer(self) -> *mut c_void {
        self.0.as_ptr()
    }

    pub(super) fn header(&self) -> &Header {
        // SAFETY: the header comes just before the object, and is freed with it.
        unsafe { self.0.cast::<Header>().sub(1).as_ref() }
    }

    /// A further reference to it.
    pub(super) fn shared(self) -> Arc<Resource> {
        self.header().resource.upgrade().expect("a NIF uses a resource that has no references")
    }

    fn layout(size: usize) -> Layout {
        let size = size.saturating_add(size_of::<Header>());
        Layout::from_size_align(size, align_of::<Header>()).unwrap_or_else(|_| out_of_memory())
    }

    /// # Safety
    /// Its last reference has gone.
    unsafe fn destroy(self) {
        monitors::remove_all(self);
        let header = self.header();
        // SAFETY: the type gives the destructor for this object, which is freed only after that.
        unsafe {
            header.kind.call_back(|it| it.destroy, |destroy, env| destroy(env, self.pointer()));
            let (layout, start) = (Object::layout(header.size), self.0.cast::<Header>().sub(1));
            start.drop_in_place();
            dealloc(start.as_ptr().cast(), layout);
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let object = self.0;
        // SAFETY: the resource has gone, and this is its one keeper.
        deferred::run(move || unsafe { object.destroy() });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_alloc_resource(kind: *const ResourceType, size: usize) -> Object {
    // SAFETY: the layout starts with a header, and our allocator never returns null. A type lies in
    // an `Arc` that lasts as long as the library which has opened it.
    unsafe {
        let start = NonNull::new_unchecked(alloc(Object::layout(size))).cast::<Header>();
        let object = Object(start.add(1).cast());
        let (id, value) = (Reference::id_after(0), Box::new(Keeper(object)));
        let resource = Arc::new(Resource { id, bytes: size + size_of::<Header>(), value });
        Arc::increment_strong_count(kind);
        start.write(Header {
            resource: Arc::downgrade(&resource),
            kind: Arc::from_raw(kind),
            size,
            has_monitored: AtomicBool::new(false),
        });
        // This count is the library's.
        std::mem::forget(resource);
        object
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_keep_resource(object: Object) {
    std::mem::forget(object.shared());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_release_resource(object: Object) {
    let resource = object.header().resource.as_ptr();
    // SAFETY: the library gives up a count that it has.
    unsafe { Arc::decrement_strong_count(resource) }
}

#[unsafe(no_mangle)]
extern "C" fn enif_sizeof_resource(object: Object) -> usize {
    object.header().size
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_resource(env: Env<'_>, object: Object) -> Term<'_> {
    env.resource(object.shared())
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_resource(
    _: AnyEnv<'_>,
    term: Term<'_>,
    kind: *const ResourceType,
    out: Out<Object>,
) -> c_int {
    out.fill(Object::of(term).filter(|object| Arc::as_ptr(&object.header().kind) == kind))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_make_resource_binary(
    env: Env<'_>,
    object: Object,
    mut start: *const u8,
    size: usize,
) -> Term<'_> {
    let mut owner = object.shared();
    // Matching reads a little past the end of a binary. If that may be in a page which is not
    // mapped, as it is after a mapped file, the binary gets bytes of its own.
    let last = start.addr().wrapping_add(size).wrapping_sub(1);
    if size == 0 || last % LEAST_PAGE + SLACK as usize >= LEAST_PAGE {
        let mut bytes = vec![0; size + SLACK as usize];
        if size != 0 {
            // SAFETY: C gives that many bytes.
            bytes[..size].copy_from_slice(unsafe { std::slice::from_raw_parts(start, size) });
        }
        start = bytes.as_ptr();
        let (id, weight) = (owner.id, owner.bytes + size);
        let value = Box::new(Copied { _bytes: bytes, original: owner });
        owner = Arc::new(Resource { id, bytes: weight, value });
    }
    // SAFETY: the bytes stay as they are while the resource lasts, and the slack can be read.
    unsafe { env.borrowed_binary(owner, start, size) }
}

/// Gives 0 if it has made the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn enif_dynamic_resource_call(
    _: AnyEnv<'_>,
    module: Term<'_>,
    name: Term<'_>,
    resource: Term<'_>,
    data: *mut c_void,
) -> c_int {
    let Some(object) = Object::of(resource) else { return 1 };
    let kind = &object.header().kind;
    if kind.module.term() != module || kind.name.term() != name {
        return 1;
    }
    // SAFETY: the two libraries have agreed on what the data is.
    let was_called =
        kind.call_back(|it| it.call, |call, env| unsafe { call(env, object.pointer(), data) });
    (!was_called).into()
}
