//! A process's heap.
//!
//! ```text
//! nursery   where allocation bumps a pointer
//! chunks    further room after the nursery filled up, and adopted fragments
//! old       one block, which survivors of a collection move to
//! ```
//!
//! A pointer is old if it is in the old block, literal if it is in one of the two literal areas,
//! and otherwise young. Allocation never collects: it takes a chunk and asks for a collection at
//! the next safepoint.

#[macro_use]
pub(crate) mod atom;

mod binary;
mod block;
mod build;
mod collect;
mod condemned;
mod copy;
pub(crate) mod external;
mod fill;
pub(crate) mod float_text;
mod fragment;
pub(crate) mod integer;
pub(crate) mod literal;
mod shared;
mod sizing;
pub(crate) mod statics;
pub(crate) mod term;
#[cfg(test)]
mod tests;
mod verify;
mod weights;
pub(crate) mod work_list;

use std::cell::Cell;
use std::ptr::null_mut;

pub(crate) use self::block::Block;
use self::block::Chunks;
pub(crate) use self::build::ListBuilder;
pub(crate) use self::fill::Filler;
pub(crate) use self::fragment::Fragment;
use self::shared::{Handle, Handles};
pub(crate) use self::shared::{LooseBuffer, Resource, buffer_bytes};
use self::sizing::Sizing;
use self::weights::Weights;
use crate::heap::term::Term;

/// Generated code reads and writes the first four fields.
#[repr(C)]
pub(crate) struct Heap {
    pub(crate) top: Cell<*mut usize>,
    pub(crate) limit: Cell<*mut usize>,
    pub(crate) old_start: usize,
    pub(crate) old_bytes: usize,
    old: Block,
    old_used: usize,
    old_handles: Handles,
    nursery: Block,
    chunks: Chunks,
    young_handles: Handles,
    /// The words in chunks, less those that were left over where allocation moved on.
    overflow: Cell<usize>,
    weights: Weights,
    /// The tails of old cells that were set since the last collection.
    #[expect(clippy::box_collection, reason = "few heaps have any, and every heap has this word")]
    remembered: Cell<Option<Box<Vec<*mut usize>>>>,
    sizing: Sizing,
    wanted: Cell<Option<Collection>>,
}

// SAFETY: a heap owns all that it points to, but for literals and atomically counted handles.
unsafe impl Send for Heap {}

/// How much a collection does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Collection {
    /// Moves the young survivors, unless the old generation is due as well.
    Minor,
    /// Moves everything that is live.
    Major,
    /// The same, and keeps no spare room.
    Compact,
}

impl Default for Heap {
    fn default() -> Heap {
        Heap::with_room(0)
    }
}

impl Heap {
    /// A heap whose nursery has `words`.
    pub(crate) fn with_room(words: usize) -> Heap {
        let nursery = Block::new(words);
        Heap {
            top: Cell::new(nursery.start()),
            limit: Cell::new(nursery.end()),
            old_start: 0,
            old_bytes: 0,
            old: Block::default(),
            old_used: 0,
            old_handles: Handles::default(),
            nursery,
            chunks: Chunks(Cell::new(null_mut())),
            young_handles: Handles::default(),
            overflow: Cell::new(0),
            weights: Weights::default(),
            remembered: Cell::new(None),
            sizing: Sizing::default(),
            wanted: Cell::new(None),
        }
    }

    /// Room for `words`, which the caller fills before any term points there.
    #[inline]
    pub(crate) fn allocate(&self, words: usize) -> *mut usize {
        let start = self.top.get();
        if words > (self.limit.get() as usize - start as usize) / size_of::<usize>() {
            return self.allocate_in_chunk(words);
        }
        self.top.set(start.wrapping_add(words));
        start
    }

    #[cold]
    fn allocate_in_chunk(&self, words: usize) -> *mut usize {
        let room = words.max(sizing::chunk_words(self.overflow.get()));
        let is_first =
            self.sizing.is_new() && self.overflow.get() == 0 && room == sizing::FIRST_CHUNK;
        let start = self.chunks.grow(room);
        // What is left of the last chunk will hold no term, and profilers count the words in use.
        let left = (self.limit.get() as usize - self.top.get() as usize) / size_of::<usize>();
        self.overflow.set(self.overflow.get() + room - left);
        self.top.set(start.wrapping_add(words));
        self.limit.set(start.wrapping_add(room));
        if !is_first {
            self.request(Collection::Minor);
        }
        start
    }

    /// Asks for a collection at the next safepoint.
    #[inline]
    pub(crate) fn request(&self, collection: Collection) {
        self.wanted.set(self.wanted.get().max(Some(collection)));
    }

    #[inline]
    pub(crate) fn wanted(&self) -> Option<Collection> {
        self.wanted.get()
    }

    /// Notes that `tail`, a word of an old cell, is about to point to a young term.
    pub(crate) fn remember(&self, tail: *mut usize) {
        let mut remembered = self.remembered.take().unwrap_or_default();
        remembered.push(tail);
        self.remembered.set(Some(remembered));
    }

    /// Notes that the process has nothing to do, so that its nursery need not grow.
    #[inline]
    pub(crate) fn rest(&self) {
        self.sizing.rest();
    }

    /// The words that may hold terms: all that a collection could find live.
    pub(crate) fn used_words(&self) -> usize {
        self.old_used + self.young_words()
    }

    pub(crate) fn has_young_terms(&self) -> bool {
        self.young_words() != 0
    }

    pub(crate) fn young_words(&self) -> usize {
        let free = (self.limit.get() as usize - self.top.get() as usize) / size_of::<usize>();
        self.nursery.words() + self.overflow.get() - free
    }

    /// The words that it has taken for its young generation, and for its old one.
    pub(crate) fn capacity(&self) -> (usize, usize) {
        (self.nursery.words() + self.overflow.get(), self.old.words())
    }

    /// The words outside the heap that its terms keep alive.
    pub(crate) fn shared_words(&self) -> usize {
        self.weights.young() + self.weights.old()
    }

    /// Counts the young handles that have been added since `earlier` was the newest.
    #[inline]
    fn count_copied_handles(&self, earlier: *const Handle) {
        if self.young_handles.newest() == earlier {
            return;
        }
        for handle in self.young_handles.iter().take_while(|&handle| !std::ptr::eq(handle, earlier))
        {
            self.weights.add_copy(handle);
        }
        self.notice_weight();
    }

    #[inline]
    fn notice_weight(&self) {
        if self.weights.young() > sizing::shared_allowance(self.nursery.words()) {
            self.request(Collection::Minor);
        }
    }

    /// The number of collections since the last major one.
    pub(crate) fn minor_collections(&self) -> u16 {
        self.sizing.minors
    }

    pub(crate) fn limits_minor_collections(&self) -> bool {
        self.sizing.most_minors.get() != u16::MAX
    }

    /// Allows at most so many minor collections in a row.
    pub(crate) fn limit_minor_collections(&self, most: u16) {
        self.sizing.most_minors.set(most);
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: the handles lie in blocks that are freed only after this.
        unsafe {
            self.young_handles.release();
            self.old_handles.release();
        }
    }
}

/// What a heap's owner shows its roots to: the collector, or a search that moves nothing.
pub(crate) trait Tracer {
    /// Whether the roots point to no young term after it.
    const IS_COLLECTOR: bool = false;

    /// Whether a root which is known to be old can be skipped.
    #[inline]
    fn is_minor(&self) -> bool {
        false
    }

    /// # Safety
    /// `place` holds a literal or a term of the heap that is being traced, and may be written.
    unsafe fn visit(&mut self, place: *mut usize);

    #[inline]
    fn root(&mut self, root: &Root) {
        // SAFETY: a root holds a term of this heap.
        unsafe { self.visit(root.0.as_ptr()) }
    }
}

/// A term that a process keeps across collections. Its owner shows it to the [`Tracer`].
#[repr(transparent)]
pub(crate) struct Root(Cell<usize>);

impl Default for Root {
    fn default() -> Root {
        Root(Cell::new(Term::NIL.word()))
    }
}

impl Root {
    /// A term's lifetime does not tell which heap it is in, so a fragment's would do here as well.
    ///
    /// # Safety
    /// All of `term` is literal or lies in `heap`. Until the root is last read, that is the heap it
    /// is read with, and each collection of it traces the root.
    #[inline]
    pub(crate) unsafe fn new(heap: &Heap, term: Term<'_>) -> Root {
        debug_assert!(heap.owns(term), "a root must lie in its heap");
        Root(Cell::new(term.word()))
    }

    #[inline]
    pub(crate) fn get<'a>(&self, heap: &'a Heap) -> Term<'a> {
        // SAFETY: every collection of the heap has updated it.
        let term = unsafe { Term::from_word(self.0.get()) };
        debug_assert!(heap.owns(term), "a root must be read with its heap");
        term
    }

    /// # Safety
    /// As for [`Root::new`].
    #[inline]
    pub(crate) unsafe fn set(&self, heap: &Heap, term: Term<'_>) {
        // SAFETY: as the caller promises.
        self.0.set(unsafe { Root::new(heap, term) }.0.get());
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.0.set(Term::NIL.word());
    }
}
