//! Building a term from the outside in, which is the order of the external format.
//!
//! A tuple or a list is made at once, with a *hole* for each part. The holes form a stack that needs
//! no memory, since each holds the address of the next:
//!
//! ```text
//!             first ─┐   ┌───┐   ┌──────────┐
//!                    v   │   v   │          v
//!       {a, ● ─> {b, ○───┘ , ○───┘ },       ○ }
//! ```
//!
//! An address passes for a small integer, so a term that is given up leaves a well-formed heap. A
//! term that cannot be made before its parts, such as a map, has its holes in a buffer apart.

use std::marker::PhantomData;

use erlcast_abi::term::CONS;
use smallvec::SmallVec;

use crate::heap::Heap;
use crate::heap::term::{Kind, Term};

/// `S` tells what to make of the parts of a term that waits for them.
pub(super) struct Holes<'a, 'r, S> {
    heap: &'a Heap,
    /// Valid while there is any.
    first: *mut usize,
    len: usize,
    waiting: SmallVec<[Waiting<'a, S>; 2]>,
    /// How many holes are left when the innermost of those has all its parts.
    due_at: usize,
    root: PhantomData<&'r mut Term<'a>>,
}

struct Waiting<'a, S> {
    shape: S,
    parts: Vec<Term<'a>>,
    /// That of the term around it.
    due_at: usize,
}

impl<'a, 'r, S: Copy> Holes<'a, 'r, S> {
    /// One hole, which is `root`.
    #[inline]
    pub(super) fn new(heap: &'a Heap, root: &'r mut Term<'a>) -> Holes<'a, 'r, S> {
        let (first, waiting) = (std::ptr::from_mut(root).cast(), SmallVec::new());
        Holes { heap, first, len: 1, waiting, due_at: usize::MAX, root: PhantomData }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// How many of them nothing has been read for.
    #[inline(always)]
    pub(super) fn untouched(&self) -> usize {
        self.len - self.waiting.len()
    }

    /// Puts `term` in the first hole.
    #[inline(always)]
    pub(super) fn fill(&mut self, term: Term<'a>) {
        assert!(self.len != 0 && self.len != self.due_at);
        self.len -= 1;
        // SAFETY: there is a hole, in the heap, in a buffer of `waiting` or at the root.
        self.first = unsafe { self.first.replace(term.word()) } as *mut usize;
    }

    /// Fills the first hole with a tuple of holes.
    #[inline(always)]
    pub(super) fn fill_with_tuple(&mut self, size: usize) {
        // SAFETY: the elements are new, and are written before anything reads them.
        unsafe {
            let (tuple, elements) = self.heap.boxed(Kind::Tuple, size);
            self.fill(tuple);
            (0..size).rev().for_each(|at| self.push(elements.add(at)));
        }
    }

    /// Fills it with a list of `length` holes, whose tail is one more.
    #[inline]
    pub(super) fn fill_with_list(&mut self, length: usize) {
        if length == 0 {
            return;
        }
        let cells = self.heap.allocate(length.saturating_mul(2));
        // SAFETY: the cells are new, and each is written before anything reads it.
        unsafe {
            self.fill(Term::from_word(cells as usize + CONS as usize));
            let mut cell = cells.add(2 * (length - 1));
            self.push(cell.add(1));
            self.push(cell);
            while cell != cells {
                cell.sub(1).write(cell as usize + CONS as usize);
                cell = cell.sub(2);
                self.push(cell);
            }
        }
    }

    /// Leaves the first hole until `count` new ones have been filled.
    pub(super) fn wait_for(&mut self, shape: S, count: usize) {
        let mut parts = vec![Term::NIL; count];
        let due_at = std::mem::replace(&mut self.due_at, self.len);
        // SAFETY: the buffer stays in `waiting`, and so in place, until its holes are filled.
        (0..count).rev().for_each(|at| unsafe { self.push(parts.as_mut_ptr().add(at).cast()) });
        self.waiting.push(Waiting { shape, parts, due_at });
    }

    /// The term that has waited and now has all its parts, if there is one. Its hole is the first.
    #[inline(always)]
    pub(super) fn take_due(&mut self) -> Option<(S, Vec<Term<'a>>)> {
        if self.len != self.due_at {
            return None;
        }
        let Waiting { shape, parts, due_at } = self.waiting.pop()?;
        self.due_at = due_at;
        Some((shape, parts))
    }

    /// # Safety
    /// `hole` can be written until it is filled.
    #[inline(always)]
    unsafe fn push(&mut self, hole: *mut usize) {
        // SAFETY: as the caller promises.
        unsafe { hole.write(self.first as usize) };
        (self.first, self.len) = (hole, self.len + 1);
    }
}
