//! References.

use std::any::Any;

use super::{Kind, Term};
use crate::heap::Resource;

/// What identifies a reference, in the order of references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub(crate) struct Reference {
    /// Unique on this node.
    pub(crate) id: u64,
    /// The pid number that a message to it goes to if it is an alias, and otherwise 0.
    pub(crate) owner: usize,
}

impl Reference {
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
