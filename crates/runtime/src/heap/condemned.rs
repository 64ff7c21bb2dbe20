//! Finding a heap's pointers into condemned pools, and giving it copies in their place.

use erlcast_abi::bits::{SLICE_ADDRESS, SLICE_OWNER};

use super::copy::{self, Uncopied};
use super::literal::Condemned;
use super::{Collection, Heap, Tracer};
use crate::heap::term::{Kind, Term, header_kind, header_words, is_header, is_pointer};

/// Lists the places that point into condemned pools.
pub(crate) struct Search {
    condemned: Condemned,
    places: Vec<*mut usize>,
    /// The slices whose owners are among the places.
    slices: Vec<*mut usize>,
}

impl Tracer for Search {
    #[inline]
    unsafe fn visit(&mut self, place: *mut usize) {
        // SAFETY: the place holds a term.
        let word = unsafe { *place };
        if is_pointer(word) && self.condemned.contains(word) {
            self.places.push(place);
        }
    }
}

impl Search {
    pub(super) fn new() -> Search {
        Search { condemned: Condemned::now(), places: Vec::new(), slices: Vec::new() }
    }

    pub(super) fn has_found(&self) -> bool {
        !self.places.is_empty()
    }

    /// # Safety
    /// The `words` at `start` are a sequence of cells and objects.
    pub(super) unsafe fn scan(&mut self, start: *mut usize, words: usize) {
        let (mut place, end) = (start, start.wrapping_add(words));
        // SAFETY: a header says which of the words after it are terms.
        unsafe {
            while place < end {
                let word = *place;
                if is_header(word) && header_kind(word) > Kind::Record {
                    let owner = place.wrapping_add(SLICE_OWNER as usize);
                    if header_kind(word) == Kind::Slice && self.condemned.contains(*owner) {
                        self.places.push(owner);
                        self.slices.push(place);
                    }
                    place = place.add(header_words(word));
                } else {
                    self.visit(place);
                }
                place = place.add(1);
            }
        }
    }
}

impl Heap {
    /// Whether a root or an old term, live or not, points into a condemned pool. It must have been
    /// collected since it last had a young term.
    pub(crate) fn points_to_condemned(&self, roots: impl FnOnce(&mut Search)) -> bool {
        self.search(roots).has_found()
    }

    /// Gives it one copy of all that it points to in condemned pools. It must have been collected
    /// since it last had a young term, and it asks for another collection if it copies anything.
    pub(crate) fn copy_condemned(&mut self, roots: impl FnOnce(&mut Search)) {
        let Search { places, slices, .. } = self.search(roots);
        if places.is_empty() {
            return;
        }
        // SAFETY: the places hold terms, and nothing borrows the heap. The copies are young.
        unsafe {
            // The bytes of an inline owner move with it, so meanwhile the address is an offset.
            let rebase = |change: fn(usize, usize) -> usize| {
                for &slice in &slices {
                    let owner = *slice.add(SLICE_OWNER as usize);
                    if Term::from_word(owner).kind() == Some(Kind::InlineBits) {
                        let address = slice.add(SLICE_ADDRESS as usize);
                        *address = change(*address, owner);
                    }
                }
            };
            rebase(usize::wrapping_sub);
            let mut words: Vec<usize> = places.iter().map(|&place| *place).collect();
            let allocate = |size| self.allocate(size);
            copy::with_sharing(&mut words, &Uncopied::in_process(), allocate, &self.young_handles);
            for (place, word) in places.into_iter().zip(words) {
                *place = word;
            }
            rebase(usize::wrapping_add);
        }
        // Old terms and old frames now point to young terms, which a minor collection would miss.
        self.request(Collection::Major);
    }

    fn search(&self, roots: impl FnOnce(&mut Search)) -> Search {
        assert!(!self.has_young_terms());
        let mut search = Search::new();
        roots(&mut search);
        // SAFETY: a collection has filled that part of the old block.
        unsafe { search.scan(self.old.start(), self.old_used) };
        search
    }
}
