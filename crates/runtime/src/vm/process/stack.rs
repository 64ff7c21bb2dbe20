//! The stack of explicit frames.
//!
//! ```text
//! limit                      frame                                   end
//!   | free ...               | innermost | its caller | ... | bottom |
//! ```
//!
//! No frame holds an address in the stack, so the stack grows and shrinks by moving.

use std::cell::UnsafeCell;
use std::marker::PhantomData;

use erlcast_abi::code::frame::{self, HANDLER_MASK, HANDLER_SHIFT, RESUME_MASK, WATERMARK};

use super::run::Next;
use super::{Process, Stop};
use crate::heap::{Block, Tracer};
use crate::sys::settings::SETTINGS;
use crate::vm::code::{Descriptor, Site};

const FIRST_WORDS: usize = 18;
/// A stack of at most this size is not worth shrinking, except to hibernate.
const KEPT_WORDS: usize = 1 << 10;

pub(super) struct Stack(UnsafeCell<Block>);

impl Stack {
    /// A stack, and its bottom frame.
    pub(super) fn new() -> (Stack, *mut usize) {
        let stack = Stack(UnsafeCell::new(Block::new(FIRST_WORDS)));
        let bottom = stack.bottom();
        let indices = frame::indices(Descriptor::RETURNED, Descriptor::RAISED) as usize;
        // SAFETY: the block has room for a header.
        unsafe { bottom.cast::<[usize; 2]>().write([Descriptor::bottom().address(), indices]) };
        (stack, bottom)
    }

    #[inline]
    fn block(&self) -> &Block {
        // SAFETY: only `move_stack` replaces it, and holds no such reference meanwhile.
        unsafe { &*self.0.get() }
    }

    pub(super) fn limit(&self) -> *mut usize {
        self.block().start()
    }

    #[inline]
    fn bottom(&self) -> *mut usize {
        self.block().end().wrapping_sub(frame::HEADER as usize)
    }
}

/// A frame that is in a call. Whoever moves the stack of a borrowed process promises that none is
/// in use.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a>(*mut usize, PhantomData<&'a Stack>);

impl Frame<'_> {
    #[inline]
    pub(crate) fn descriptor(self) -> Descriptor {
        // SAFETY: a frame starts with its descriptor.
        unsafe { Descriptor::at(*self.0.add(frame::DESCRIPTOR as usize)) }
    }

    pub(crate) fn slots(self) -> *const usize {
        self.0.wrapping_add(frame::HEADER as usize)
    }

    #[inline]
    fn indices(self) -> u32 {
        // SAFETY: a frame has this word.
        unsafe { *self.0.add(frame::INDICES as usize) as u32 }
    }

    #[inline]
    pub(super) fn resume(self) -> u32 {
        self.indices() & RESUME_MASK
    }

    #[inline]
    pub(crate) fn handler(self) -> Option<u32> {
        Some(self.indices() >> HANDLER_SHIFT & HANDLER_MASK).filter(|&index| index != 0)
    }

    #[inline]
    pub(crate) fn site(self) -> Option<Site> {
        // SAFETY: a frame holds the resume index of its call.
        unsafe { self.descriptor().call_site(self.resume()) }
    }
}

impl Process {
    /// The frames from the innermost to the bottom one.
    #[inline]
    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        let (mut next, bottom) = (self.frame.get(), self.stack.bottom());
        std::iter::from_fn(move || {
            let frame = (next <= bottom).then_some(Frame(next, PhantomData))?;
            next = next.wrapping_add(frame.descriptor().frame_words());
            Some(frame)
        })
    }

    #[inline]
    pub(super) fn innermost(&self) -> Frame<'_> {
        Frame(self.frame.get(), PhantomData)
    }

    /// The number of frames that would catch an exception, but for the bottom one.
    pub(crate) fn handler_count(&self) -> usize {
        self.frames().filter(|frame| frame.handler().is_some()).count() - 1
    }

    /// Pops every frame inside `frame`.
    #[inline]
    pub(super) fn pop_to(&self, frame: Frame<'_>) {
        self.frame.set(frame.0);
    }

    /// Pops every frame but the bottom one, as `erlang:hibernate/3` does.
    pub(crate) fn discard_stack(&self) {
        self.frame.set(self.stack.bottom());
    }

    /// The words that its frames take, and the size of its stack.
    pub(crate) fn stack_words(&self) -> (usize, usize) {
        let block = self.stack.block();
        ((block.end() as usize - self.frame.get() as usize) / size_of::<usize>(), block.words())
    }

    /// Moves the stack so that `words` fit below `frame`, and gives the new place of that. If they
    /// would pass the limit, it ends the process.
    ///
    /// # Safety
    /// No [`Frame`] is in use, nor any iterator over them.
    #[cold]
    pub(super) unsafe fn make_room_below(
        &self,
        frame: *mut usize,
        words: usize,
    ) -> Option<*mut usize> {
        self.frame.set(frame);
        let (used, size) = self.stack_words();
        let limit = SETTINGS.stack_limit.map_or(usize::MAX, usize::from);
        if used + words > limit {
            self.next.set(Next::Return(0));
            self.abort(Stop::ResourceLimit);
            return None;
        }
        // SAFETY: as the caller promises.
        unsafe { self.move_stack((size * 2).max(used + words).min(limit)) };
        Some(self.frame.get())
    }

    /// Gives back half of a stack that is mostly unused, or with `tightly` all that is unused.
    pub(super) fn shrink_stack(&mut self, tightly: bool) {
        let (used, size) = self.stack_words();
        if tightly || (size > KEPT_WORDS && used < size / 8) {
            // SAFETY: nothing borrows the process.
            unsafe { self.move_stack(if tightly { used } else { size / 2 }) };
        }
    }

    /// # Safety
    /// Its frames fit in `words`. No [`Frame`] is in use, nor any iterator over them.
    unsafe fn move_stack(&self, words: usize) {
        let (block, used) = (Block::new(words), self.stack_words().0);
        // SAFETY: the new block has room for the frames, and nothing borrows the old one.
        unsafe {
            let frame = block.end().sub(used);
            frame.copy_from_nonoverlapping(self.frame.replace(frame), used);
            self.stack_limit.set(block.start());
            *self.stack.0.get() = block;
        }
    }

    /// Shows the tracer the live slots. A collector marks the frames as pointing only to old terms.
    pub(super) fn trace_stack<T: Tracer>(&self, tracer: &mut T) {
        for frame in self.frames() {
            if tracer.is_minor() && frame.indices() & WATERMARK != 0 {
                return;
            }
            // SAFETY: the descriptor says which slots hold terms during the frame's call.
            unsafe {
                if T::IS_COLLECTOR {
                    *frame.0.add(frame::INDICES as usize) |= WATERMARK as usize;
                }
                let slots = frame.0.add(frame::HEADER as usize);
                frame.descriptor().each_live_slot(frame.resume(), |at| tracer.visit(slots.add(at)));
            }
        }
    }
}
