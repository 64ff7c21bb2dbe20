//! The collector: generational, and copying in Cheney's way.
//!
//! A minor collection moves every young survivor to the end of the old block, so afterwards
//! nothing is young, and nothing old points to anything young. Only the open tail of a list
//! changes that, and its cell is remembered. A major collection moves all that is live to a new
//! old block.
//!
//! A moved object has its new address in the place of its header. A moved cell has the non-value
//! as its head, and its new address as its tail.

use erlcast_abi::bits::{SLICE_ADDRESS, SLICE_OWNER};
use erlcast_abi::term::{BOXED, CONS, NONE};
use smallvec::SmallVec;

use super::copy::copy_words;
use super::literal::{Area, Literals};
use super::shared::Handles;
use super::{Block, Collection, Heap, Tracer};
use crate::heap::term::{Kind, Term, header_kind, header_words, is_cell, is_header, is_pointer};
use crate::sys::memory;
use crate::sys::settings::SETTINGS;

/// How many words before it follows a pointer the scan asks for what that points to.
const LOOK_AHEAD: usize = 16;

/// Moves what the roots point to.
#[derive(Clone, Copy)]
pub(crate) struct Collector {
    top: *mut usize,
    /// Where most pointers point, and all of it moves.
    likely: Area,
    /// What stays, besides literals.
    kept: Area,
    literals: Literals,
    is_minor: bool,
}

impl Heap {
    /// Collects, and tells whether it collected the old generation too.
    ///
    /// `roots` shows the tracer each root once, and may be called more than once. `stack` is the
    /// number of words that it visits for a major collection, in frames and elsewhere.
    pub(crate) fn collect(&mut self, stack: usize, mut roots: impl FnMut(&mut Collector)) -> bool {
        let wanted = self.wanted.take().unwrap_or(Collection::Minor);
        let (young, nursery, old_used) = (self.young_words(), self.nursery.words(), self.old_used);
        let is_sweep = !self.sizing.allows_minor();
        let is_major = is_sweep
            || wanted > Collection::Minor
            || young > self.old.words() - old_used
            || self.sizing.old_is_due(old_used + self.weights.old(), nursery, stack);

        if is_major {
            self.major(self.sizing.old_capacity(old_used + young, stack), &mut roots);
        } else {
            self.minor(&mut roots);
        }
        self.remembered.set(None);
        self.overflow.set(0);
        self.weights.forget_young();
        self.chunks.drain().for_each(discard);

        let next = if wanted == Collection::Compact {
            self.major(self.old_used, &mut roots);
            0
        } else if is_sweep {
            self.sizing.nursery_for_sweeps(nursery, young, self.old_used + stack)
        } else if is_major && old_used != 0 {
            // A major collection does not tell how much of the nursery survived.
            nursery
        } else {
            self.sizing.next_nursery(nursery, young, self.old_used.saturating_sub(old_used))
        };
        if next != nursery || SETTINGS.gc_stress.is_some() {
            discard(std::mem::replace(&mut self.nursery, Block::new(next)));
        }
        self.top.set(self.nursery.start());
        self.limit.set(self.nursery.end());
        is_major
    }

    fn minor(&mut self, roots: &mut impl FnMut(&mut Collector)) {
        let start = self.old.start().wrapping_add(self.old_used);
        let (likely, kept) = (self.nursery.area(), self.old.area());
        let mut tracer =
            Collector { top: start, likely, kept, literals: Literals::all(), is_minor: true };
        // SAFETY: the old block has room for all that is young, and what is remembered are the
        // addresses of terms.
        unsafe {
            for &tail in self.remembered.get_mut().iter().flat_map(|tails| tails.iter()) {
                tracer.visit(tail);
            }
            roots(&mut tracer);
            self.old_used += tracer.scan(start);
            self.young_handles.sweep(&self.old_handles, &mut self.weights);
        }
        self.sizing.minors += 1;
    }

    fn major(&mut self, capacity: usize, roots: &mut impl FnMut(&mut Collector)) {
        let (mut block, survivors) = (Block::new(capacity), Handles::default());
        let (top, likely, kept) = (block.start(), self.old.area(), block.area());
        let mut tracer =
            Collector { top, likely, kept, literals: Literals::all(), is_minor: false };
        roots(&mut tracer);
        // SAFETY: the new block has room for all that is live, and nothing is freed yet.
        unsafe {
            self.old_used = tracer.scan(top);
            self.weights.forget_old();
            self.young_handles.sweep(&survivors, &mut self.weights);
            self.old_handles.sweep(&survivors, &mut self.weights);
        }
        self.old_handles = survivors;
        self.sizing.collected_old(self.old_used + self.weights.old());
        std::mem::swap(&mut self.old, &mut block);
        Area { start: self.old_start, bytes: self.old_bytes } = self.old.area();
        discard(block);
    }
}

fn discard(mut block: Block) {
    if cfg!(test) || SETTINGS.gc_stress.is_some() {
        block.poison();
    }
}

impl Tracer for Collector {
    const IS_COLLECTOR: bool = true;

    #[inline]
    fn is_minor(&self) -> bool {
        self.is_minor
    }

    #[inline(always)]
    unsafe fn visit(&mut self, place: *mut usize) {
        // SAFETY: as the caller promises.
        unsafe { self.forward::<true>(place) }
    }
}

impl Collector {
    #[inline(always)]
    fn moves(&self, word: usize) -> bool {
        self.likely.contains(word) || !(self.kept.contains(word) || self.literals.contains(word))
    }

    /// With `GATHERS`, a node of a large map takes its branches along.
    ///
    /// # Safety
    /// `place` holds a term.
    #[inline(always)]
    unsafe fn forward<const GATHERS: bool>(&mut self, place: *mut usize) {
        // SAFETY: as the caller promises.
        unsafe {
            let word = *place;
            if is_pointer(word) && self.moves(word) {
                *place = self.evacuate::<GATHERS>(word);
            }
        }
    }

    /// # Safety
    /// `word` is a cell or a boxed term that moves.
    #[inline(always)]
    unsafe fn evacuate<const GATHERS: bool>(&mut self, word: usize) -> usize {
        let target = self.top;
        // SAFETY: the tag and the header say what lies there, and there is room for all that moves.
        unsafe {
            if word & CONS as usize != 0 {
                let cell = (word - CONS as usize) as *mut [usize; 2];
                if (*cell)[0] != NONE as usize {
                    self.evacuate_spine(cell);
                }
                return (*cell)[1];
            }
            let object = (word - BOXED as usize) as *mut usize;
            let header = *object;
            if is_header(header) {
                let words = 1 + header_words(header);
                copy_words(object, target, words);
                *object = target as usize + BOXED as usize;
                self.top = target.add(words);
                if GATHERS && header_kind(header) == Kind::HashNode {
                    self.top = self.gather(target);
                }
            }
            *object
        }
    }

    /// Puts the branches of a node just after it, each leaf with its key, and then what is below
    /// them. Gives the new top. The scan would put each level far from the last, and a look-up would
    /// wait for memory at every one. No trie is deeper than 17, which bounds the recursion.
    ///
    /// # Safety
    /// `node` has just moved.
    #[inline(never)]
    unsafe fn gather(mut self, node: *mut usize) -> *mut usize {
        // SAFETY: all after the header are terms, and what has just moved is at the old top.
        unsafe {
            let branches = std::slice::from_raw_parts_mut(node.add(1), header_words(*node));
            let mut inner = SmallVec::<[*mut usize; 16]>::new();
            branches.iter().for_each(|&branch| memory::prefetch(branch));
            for branch in branches {
                let copy = self.top;
                self.forward::<false>(branch);
                if self.top == copy {
                    continue;
                }
                if is_cell(*branch) {
                    self.forward::<false>(copy);
                } else if header_kind(*copy) == Kind::HashNode {
                    inner.push(copy);
                }
            }
            inner.iter().for_each(|&node| self.top = self.gather(node));
        }
        self.top
    }

    /// Moves a cell and those after it, so that a list stays in one piece, whatever its items are.
    ///
    /// # Safety
    /// `cell` moves, and has not yet.
    #[inline(always)]
    unsafe fn evacuate_spine(&mut self, mut cell: *mut [usize; 2]) {
        // SAFETY: a word with that tag points to a cell, and there is room for all that moves.
        unsafe {
            loop {
                let (target, [head, tail]) = (self.top, *cell);
                *cell = [NONE as usize, target as usize + CONS as usize];
                self.top = target.add(2);
                cell = tail.wrapping_sub(CONS as usize) as *mut _;
                if !is_cell(tail) || !self.likely.contains(tail) || (*cell)[0] == NONE as usize {
                    return *target.cast() = [head, tail];
                }
                *target.cast() = [head, self.top as usize + CONS as usize];
            }
        }
    }

    /// Visits all that has moved to `start` and beyond, and gives its size.
    ///
    /// # Safety
    /// `start` is where this tracer began to put objects.
    #[inline(never)]
    unsafe fn scan(mut self, start: *mut usize) -> usize {
        let mut scan = start;
        // SAFETY: what lies between `scan` and the top is a sequence of cells and objects.
        unsafe {
            while scan < self.top {
                let word = *scan;
                memory::prefetch(*scan.wrapping_add(LOOK_AHEAD).min(self.top.sub(1)));
                if is_pointer(word) {
                    self.visit(scan);
                } else if is_header(word) && header_kind(word) > Kind::Record {
                    if header_kind(word) == Kind::Slice {
                        self.visit_slice(scan);
                    }
                    scan = scan.add(header_words(word));
                }
                scan = scan.add(1);
            }
            scan.offset_from_unsigned(start)
        }
    }

    /// # Safety
    /// `slice` is a slice that has just moved.
    #[inline(always)]
    unsafe fn visit_slice(&mut self, slice: *mut usize) {
        // SAFETY: a slice has these words, and its owner is boxed.
        unsafe {
            let (owner, address) = (slice.add(SLICE_OWNER as _), slice.add(SLICE_ADDRESS as _));
            let before = *owner;
            self.visit(owner);
            // The bytes of an inline owner move with it.
            if Term::from_word(*owner).kind() == Some(Kind::InlineBits) {
                *address = (*address).wrapping_sub(before).wrapping_add(*owner);
            }
        }
    }
}
