//! References.

use std::any::Any;
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Kind, Term};
use crate::heap::Resource;
use crate::sys::random;

/// What identifies a reference, in the order of references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub(crate) struct Reference {
    /// Unique on this node.
    pub(crate) id: u64,
    /// The number of the process that made it, where a message to it goes. A resource has 0.
    pub(crate) owner: usize,
}

/// Each thread takes this many ids at a time.
const BATCH: u64 = 1 << 10;
/// The number of bits of an id in the first digit of the external format.
const FIRST_DIGIT_BITS: u32 = 18;
/// No run starts below this id, and none of version 0.1, which always started at 1024, got as far.
const LEAST_START: u64 = 1 << 50;

/// The first id of this run. It is random, so that the references which two runs store differ.
static START: LazyLock<u64> = LazyLock::new(|| LEAST_START + (random::seed() >> 1) / BATCH * BATCH);
/// How many ids the threads have taken.
static TAKEN: AtomicU64 = AtomicU64::new(0);

impl Reference {
    /// An id that no reference has had, and that is above `earlier` and 0.
    #[inline]
    pub(crate) fn id_after(earlier: u64) -> u64 {
        thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });

        let mut id = NEXT.get();
        if id <= earlier || id.is_multiple_of(BATCH) {
            id = *START + TAKEN.fetch_add(BATCH, Ordering::Relaxed);
        }
        NEXT.set(id + 1);
        id
    }

    /// Whether the process `number` made it, and not its namesake in another run.
    #[inline]
    pub(crate) fn was_made_by(self, number: usize) -> bool {
        self.owner == number && self.id.wrapping_sub(*START) < TAKEN.load(Ordering::Relaxed)
    }

    /// Its digits in the external format, least significant first.
    pub(crate) fn digits(self) -> [u32; 5] {
        let (rest, owner) = (self.id >> FIRST_DIGIT_BITS, self.owner as u64);
        [self.id % (1 << FIRST_DIGIT_BITS), rest, rest >> 32, owner, owner >> 32].map(|n| n as u32)
    }

    pub(crate) fn is_first_digit(digit: u32) -> bool {
        digit < 1 << FIRST_DIGIT_BITS
    }

    /// The reference with these digits, unless they are too large for one.
    pub(super) fn from_digits(digits: [u32; 5]) -> Option<Reference> {
        let [first, low, high, owner_low, owner_high] = digits.map(u64::from);
        let id = (high << 32 | low).checked_mul(1 << FIRST_DIGIT_BITS)? | first;
        let reference = Reference { id, owner: (owner_high << 32 | owner_low).try_into().ok()? };
        (reference.digits() == digits).then_some(reference)
    }

    /// What `phash2` takes of it: the first digit, as on OTP.
    pub(crate) fn hashed_part(self) -> u32 {
        // Version 0.1 took 32 bits, and its `dets` files have their keys placed by that.
        if self.id < LEAST_START { self.id as u32 } else { self.digits()[0] }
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
