//! References.

use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Kind, Term};
use crate::heap::Resource;

/// What identifies a reference, in the order of references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub(crate) struct Reference {
    /// Unique on this node.
    pub(crate) id: u64,
    /// The number of the process that made it, where a message to it goes. A resource has 0.
    pub(crate) owner: usize,
}

impl Reference {
    /// An id that no reference has had, and that is above `earlier` and 0.
    #[inline]
    pub(crate) fn id_after(earlier: u64) -> u64 {
        /// Each thread takes this many ids at a time.
        const BATCH: u64 = 1 << 10;
        static UNUSED: AtomicU64 = AtomicU64::new(BATCH);
        thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });

        let mut id = NEXT.get();
        if id <= earlier || id.is_multiple_of(BATCH) {
            id = UNUSED.fetch_add(BATCH, Ordering::Relaxed);
        }
        NEXT.set(id + 1);
        id
    }

    #[inline]
    pub(super) fn of(term: Term<'_>, kind: Kind) -> Reference {
        match kind {
            // SAFETY: that is the payload of this kind.
            Kind::Reference => unsafe { term.payload().as_ptr().cast::<Reference>().read() },
            _ => Reference { id: Resource::of(term).map_or(0, |it| it.id), owner: 0 },
        }
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn as_reference(self) -> Option<Reference> {
        let kind = self.kind().filter(|kind| matches!(kind, Kind::Reference | Kind::Resource))?;
        Some(Reference::of(self, kind))
    }

    /// What a reference keeps alive, if it is a `T`.
    #[inline]
    pub(crate) fn as_resource<T: Any>(self) -> Option<&'a T> {
        Resource::of(self)?.value.downcast_ref()
    }
}
