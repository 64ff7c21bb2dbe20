//! Copies that keep the sharing within their terms.
//!
//! The source may be read by other threads, so it cannot be marked. A first walk notes the objects
//! that it has seen in a bitmap, and finds the few that it sees twice. Only those need their new
//! addresses kept during the copy.

use rustc_hash::FxHashMap;

use super::{Copier, Sharing, Uncopied, measure};
use crate::heap::shared::Handles;
use crate::heap::term::Term;

/// Replaces each of `words` with its copy. `allocate` is called once if anything is copied.
///
/// # Safety
/// `words` are terms. `allocate` gives room for so many words, which outlive their handles' places
/// in `handles`.
pub(in crate::heap) unsafe fn with_sharing(
    words: &mut [usize],
    uncopied: &Uncopied,
    allocate: impl FnOnce(usize) -> *mut usize,
    handles: &Handles,
) {
    let (mut seen, mut shared) = (Seen::default(), Shared::default());
    let mut is_new = |word| {
        let is_new = seen.insert(word);
        if !is_new {
            shared.0.insert(word, None);
        }
        is_new
    };
    let mut size = 0;
    for &word in &*words {
        // SAFETY: as the caller promises.
        size += measure(unsafe { Term::from_word(word) }, uncopied, &mut is_new);
    }
    if size == 0 {
        return;
    }
    let room = allocate(size);
    let mut copier = Copier { top: room, uncopied, sharing: shared };
    // SAFETY: the room has the size of all the objects, each counted once.
    unsafe {
        for word in words {
            *word = copier.shallow(*word);
        }
        copier.finish(room, handles);
        debug_assert_eq!(copier.top, room.add(size));
    }
}

/// A set of the addresses of objects, as a bit for each word of each page that has one.
#[derive(Default)]
struct Seen(FxHashMap<usize, [u64; Seen::PAGE_WORDS / 64]>);

impl Seen {
    const PAGE_WORDS: usize = 512;

    /// Tells whether it is new.
    #[inline]
    fn insert(&mut self, address: usize) -> bool {
        let word = address / size_of::<usize>();
        let page = self.0.entry(word / Seen::PAGE_WORDS).or_default();
        let (bits, bit) = (&mut page[word % Seen::PAGE_WORDS / 64], 1 << (word % 64));
        let is_new = *bits & bit == 0;
        *bits |= bit;
        is_new
    }
}

/// The objects that are reached more than once, and their copies so far.
#[derive(Default)]
struct Shared(FxHashMap<usize, Option<usize>>);

impl Sharing for Shared {
    #[inline]
    fn is_shared(&self, word: usize) -> bool {
        self.0.contains_key(&word)
    }

    #[inline]
    fn earlier_copy(&mut self, word: usize, copy: usize) -> Option<usize> {
        let known = self.0.get_mut(&word)?;
        let earlier = *known;
        known.get_or_insert(copy);
        earlier
    }
}
