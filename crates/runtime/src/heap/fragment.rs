//! Terms that belong to no process: messages in flight, and the objects of tables.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::block::Link;
use super::condemned::Search;
use super::copy::Uncopied;
use super::{Collection, Heap, Tracer, copy, sizing};
use crate::heap::term::Term;

/// A term with just the memory that it needs, in at most one allocation. It has two words, so
/// that it travels in registers.
pub(crate) struct Fragment {
    word: usize,
    memory: Option<NonNull<Link>>,
}

// SAFETY: it owns what it points to, but for literals and atomically counted handles.
unsafe impl Send for Fragment {}
// SAFETY: nothing changes it through a shared reference.
unsafe impl Sync for Fragment {}

impl Fragment {
    #[inline]
    pub(crate) fn new(term: Term<'_>) -> Fragment {
        Fragment::copy(term, Uncopied::permanent)
    }

    /// A fragment that may point into pools of literals.
    ///
    /// # Safety
    /// It goes straight to the inbox or the mailbox of a process, and from there only to its heap.
    #[inline]
    pub(crate) unsafe fn message(term: Term<'_>) -> Fragment {
        Fragment::copy(term, Uncopied::in_process)
    }

    #[inline]
    fn copy(term: Term<'_>, uncopied: impl FnOnce() -> Uncopied) -> Fragment {
        let mut fragment = Fragment { word: term.word(), memory: None };
        if term.as_immediate().is_some() {
            return fragment;
        }
        let uncopied = &uncopied();
        let words = copy::size(term, uncopied);
        if words != 0 {
            let memory = *fragment.memory.insert(Link::new(words));
            // SAFETY: the memory has the term's size, and is freed after the handles.
            fragment.word =
                unsafe { copy::copy(term, uncopied, Link::room(memory), Link::handles(memory)) };
        }
        fragment
    }

    /// Whether it is a message that points into a condemned pool.
    pub(crate) fn points_to_condemned(&self) -> bool {
        let (mut search, mut word) = (Search::new(), self.word);
        // SAFETY: the word is a term, the memory holds cells and objects, and neither is written.
        unsafe {
            search.visit(&mut word);
            if let Some(memory) = self.memory {
                search.scan(Link::room(memory), self.words());
            }
        }
        search.has_found()
    }

    /// The fragment for a term that `build` makes, for code that has no process.
    pub(crate) fn build(build: impl for<'a> FnOnce(&'a Heap) -> Term<'a>) -> Fragment {
        Fragment::new(build(&Heap::default()))
    }

    #[inline]
    pub(crate) fn term(&self) -> Term<'_> {
        // SAFETY: it points into the fragment, or to literals.
        unsafe { Term::from_word(self.word) }
    }

    /// Changes elements of its tuple where it lies, if they and their new values are all
    /// immediate. Tells whether it did.
    #[inline]
    pub(crate) fn set_elements(&mut self, changes: &[(usize, Term<'_>)]) -> bool {
        let (Some(memory), Some(elements)) = (self.memory, self.term().as_tuple()) else {
            return false;
        };
        let is_plain = |&(at, new): &(usize, Term<'_>)| {
            elements[at].as_immediate().and(new.as_immediate()).is_some()
        };
        let can = changes.iter().all(is_plain);
        for &(at, new) in changes.iter().filter(|_| can) {
            // SAFETY: a fragment with memory starts with its term, which has that element.
            unsafe { Link::room(memory).add(1 + at).write(new.word()) };
        }
        can
    }

    #[inline]
    pub(crate) fn words(&self) -> usize {
        // SAFETY: the fragment owns its memory.
        self.memory.map_or(0, |memory| unsafe { Link::words(memory) })
    }
}

impl Clone for Fragment {
    fn clone(&self) -> Fragment {
        Fragment::new(self.term())
    }
}

impl Drop for Fragment {
    #[inline]
    fn drop(&mut self) {
        if let Some(memory) = self.memory {
            // SAFETY: this is the last use of either, and the handles go first.
            unsafe {
                Link::handles(memory).release();
                drop(Link::into_block(memory));
            }
        }
    }
}

impl Heap {
    /// The fragment for the term that `build` makes here, which is cheaper than to copy any term.
    ///
    /// # Safety
    /// `build` leaves no words unused, and uses no term that the heap has already.
    #[inline]
    pub(crate) unsafe fn detach<'a>(
        &'a self,
        build: impl FnOnce() -> Option<Term<'a>>,
    ) -> Option<Fragment> {
        let (start, limit) = (self.top.get(), self.limit.get());
        let term = build()?;
        let tag = term.word().wrapping_sub(start as usize);
        let is_first = term.as_immediate().is_none() && tag < size_of::<usize>();
        if !is_first || self.limit.get() != limit || self.top.get() == start {
            return Some(Fragment::new(term));
        }
        // SAFETY: all of the term lies between `start` and the top, in one block.
        unsafe {
            let words = self.top.get().offset_from_unsigned(start);
            let memory = Link::new(words);
            copy::relocate(start, Link::room(memory), words, Link::handles(memory));
            Some(Fragment { word: Link::room(memory) as usize + tag, memory: Some(memory) })
        }
    }

    /// Takes a fragment into the young generation where it lies, so that what already points
    /// into it stays valid.
    #[inline]
    pub(crate) fn adopt(&self, fragment: Fragment) -> Term<'_> {
        let fragment = ManuallyDrop::new(fragment);
        // SAFETY: the heap takes over both the memory and the handles in it.
        unsafe {
            if let Some(memory) = fragment.memory {
                let earlier = self.young_handles.newest();
                Link::handles(memory).move_to(&self.young_handles);
                self.chunks.adopt(memory);
                self.count_copied_handles(earlier);
                self.overflow.set(self.overflow.get() + fragment.words());
                if self.overflow.get() > sizing::adoption_allowance(self.nursery.words()) {
                    self.request(Collection::Minor);
                }
            }
            Term::from_word(fragment.word)
        }
    }

    /// A copy of a fragment's term.
    #[inline]
    pub(crate) fn copy_fragment<'a>(&'a self, fragment: &Fragment) -> Term<'a> {
        let mut word = fragment.word;
        // SAFETY: the room is new and young, and a fragment with memory starts with its term.
        unsafe {
            if let Some(memory) = fragment.memory {
                let (source, words) = (Link::room(memory), fragment.words());
                let target = self.allocate(words);
                let earlier = self.young_handles.newest();
                copy::relocate(source, target, words, &self.young_handles);
                self.count_copied_handles(earlier);
                word = word - source as usize + target as usize;
            }
            Term::from_word(word)
        }
    }
}
