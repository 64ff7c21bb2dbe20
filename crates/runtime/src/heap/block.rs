//! Raw memory for heaps, fragments and stacks.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::Cell;
use std::ptr::{NonNull, null_mut};

use erlcast_abi::bits::SLACK;

use super::literal::Area;
use super::shared::Handles;
use crate::sys::fault::out_of_memory;
use crate::sys::memory::{self, HUGE_PAGE};

/// `words` words, and the slack that a bitstring at their end needs.
#[inline]
fn layout(words: usize) -> Layout {
    let words = words.saturating_add(SLACK as usize / size_of::<usize>());
    Layout::array::<usize>(words).unwrap_or_else(|_| out_of_memory())
}

/// Uninitialised words.
pub(crate) struct Block {
    start: NonNull<usize>,
    words: usize,
}

impl Default for Block {
    fn default() -> Block {
        Block { start: NonNull::dangling(), words: 0 }
    }
}

impl Block {
    #[inline]
    pub(crate) fn new(words: usize) -> Block {
        if words == 0 {
            return Block::default();
        }
        // SAFETY: the size is not 0, and our allocator never returns null.
        let start = unsafe { NonNull::new_unchecked(alloc(layout(words)).cast()) };
        let block = Block { start, words };
        if words * size_of::<usize>() >= 2 * HUGE_PAGE {
            // A large block is new from the kernel, and faulting it in by small pages costs as much
            // as collecting into it.
            memory::prefer_huge_pages(block.start() as usize..block.end() as usize);
        }
        block
    }

    #[inline]
    pub(crate) fn start(&self) -> *mut usize {
        self.start.as_ptr()
    }

    #[inline]
    pub(crate) fn end(&self) -> *mut usize {
        self.start().wrapping_add(self.words)
    }

    #[inline]
    pub(crate) fn words(&self) -> usize {
        self.words
    }

    #[inline]
    pub(super) fn area(&self) -> Area {
        Area { start: self.start() as usize, bytes: self.words * size_of::<usize>() }
    }

    /// Fills it with cells at an address that no process maps, so that a stale term faults.
    pub(super) fn poison(&mut self) {
        // SAFETY: these are the block's own words.
        (0..self.words).for_each(|at| unsafe { self.start().add(at).write_volatile(POISON) });
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        if self.words != 0 {
            // SAFETY: it was allocated with this layout.
            unsafe { dealloc(self.start().cast(), layout(self.words)) }
        }
    }
}

const POISON: usize = 0xde1;

/// The start of a fragment's block, which can join a heap's chunks without an allocation.
#[repr(C)]
pub(super) struct Link {
    /// The next chunk. Until it is a chunk, the list of the handles in it.
    next: *mut Link,
    block: Block,
}

impl Link {
    const WORDS: usize = size_of::<Link>() / size_of::<usize>();

    /// A block with room for `words` after its link, which owns it.
    #[inline]
    pub(super) fn new(words: usize) -> NonNull<Link> {
        let block = Block::new(words.saturating_add(Link::WORDS));
        let link = block.start.cast::<Link>();
        // SAFETY: the block has room for the link.
        unsafe { link.write(Link { next: null_mut(), block }) };
        link
    }

    /// The room after a link.
    #[inline]
    pub(super) fn room(link: NonNull<Link>) -> *mut usize {
        link.as_ptr().wrapping_add(1).cast()
    }

    /// # Safety
    /// `link` came from [`Link::new`] and has not been freed.
    #[inline]
    pub(super) unsafe fn words(link: NonNull<Link>) -> usize {
        // SAFETY: the link is still there.
        unsafe { link.as_ref().block.words - Link::WORDS }
    }

    /// The handles in it.
    ///
    /// # Safety
    /// `link` came from [`Link::new`], and is neither freed nor made a chunk while they are used.
    #[inline]
    pub(super) unsafe fn handles<'a>(link: NonNull<Link>) -> &'a Handles {
        // SAFETY: a list of handles is one pointer, which is null for none.
        unsafe { &*(&raw mut (*link.as_ptr()).next).cast() }
    }

    /// Takes the block that frees it.
    ///
    /// # Safety
    /// `link` came from [`Link::new`], and is not used afterwards.
    #[inline]
    pub(super) unsafe fn into_block(link: NonNull<Link>) -> Block {
        // SAFETY: the link is still there, and this is its last use.
        unsafe { link.read().block }
    }
}

/// The further blocks of a young generation.
pub(super) struct Chunks(pub(super) Cell<*mut Link>);

impl Chunks {
    /// Adds a block, and gives its room.
    pub(super) fn grow(&self, words: usize) -> *mut usize {
        let link = Link::new(words);
        // SAFETY: the link is new.
        unsafe { self.adopt(link) };
        Link::room(link)
    }

    /// # Safety
    /// `link` came from [`Link::new`], and nothing else frees it.
    #[inline]
    pub(super) unsafe fn adopt(&self, mut link: NonNull<Link>) {
        // SAFETY: the link is now ours.
        unsafe { link.as_mut().next = self.0.replace(link.as_ptr()) };
    }

    pub(super) fn areas(&self) -> impl Iterator<Item = Area> {
        // SAFETY: the list owns its links, and frees them only when it is borrowed exclusively.
        let follow = |link: *mut Link| unsafe { link.as_ref() };
        std::iter::successors(follow(self.0.get()), move |link| follow(link.next))
            .map(|link| link.block.area())
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = Block> {
        std::iter::from_fn(|| {
            let link = NonNull::new(self.0.get())?;
            // SAFETY: the list owns its links, and this one leaves it.
            unsafe {
                self.0.set(link.as_ref().next);
                Some(Link::into_block(link))
            }
        })
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        self.drain().for_each(drop);
    }
}
