//! What the interpreter does to a process. Generated code does the same through the fields and the
//! stubs that `erlcast_abi` names.

use std::cell::Cell;

use erlcast_abi::code::Raise;

use super::Process;
use super::run::Next;
use crate::heap::statics::Code;
use crate::heap::term::Term;
use crate::vm::code::Descriptor;

impl Process {
    /// The first of the [`Registers`](super::Registers) of the thread that runs it.
    #[inline]
    pub(crate) fn first_register(&self) -> *mut usize {
        self.x.get()
    }

    #[inline]
    pub(crate) fn reductions_left(&self) -> &Cell<isize> {
        &self.reductions
    }

    #[inline]
    pub(crate) fn innermost_frame(&self) -> *mut usize {
        self.frame.get()
    }

    /// # Safety
    /// `frame` is on its stack, and it and its callers have their headers.
    #[inline]
    pub(crate) unsafe fn set_innermost_frame(&self, frame: *mut usize) {
        self.frame.set(frame);
    }

    /// The frame of `words` below `frame`, for which the stack may move. Without one the process
    /// has passed its limit, and must stop.
    ///
    /// # Safety
    /// No [`Frame`](super::stack::Frame) is in use.
    #[inline]
    pub(crate) unsafe fn push_frame(
        &self,
        mut frame: *mut usize,
        words: usize,
    ) -> Option<*mut usize> {
        if (frame as usize - self.stack_limit.get() as usize) < words * size_of::<usize>() {
            // SAFETY: as the caller promises.
            frame = unsafe { self.make_room_below(frame, words) }?;
        }
        Some(frame.wrapping_sub(words))
    }

    /// Room for `words` on the heap, after which the next safepoint collects if that is due.
    #[inline]
    pub(crate) fn allocate_noticed(&self, words: usize) -> *mut usize {
        let room = self.heap.allocate(words);
        self.notice_heap();
        room
    }

    /// Whether it is in a turn, in which the frame of its running function may not be on its stack.
    pub(crate) fn is_running(&self) -> bool {
        !self.x.get().is_null()
    }

    /// The resume index that the code which a native gave expects.
    #[inline]
    pub(crate) fn resume_index(&self) -> u32 {
        self.resume.get() as u32
    }

    /// Gives `code` as the way to go on, at a resume index.
    #[inline]
    pub(crate) fn go_on_at(&self, code: Code, resume: u32) -> Option<Code> {
        self.resume.set(resume as usize);
        Some(code)
    }

    /// Stops at an entry, for a collection or a turn of the scheduler.
    pub(crate) fn stop_at_entry(&self, entry: Descriptor) -> Option<Code> {
        self.next.set(Next::Reenter(entry));
        None
    }

    /// The same, before a return to the innermost frame.
    pub(crate) fn stop_at_return(&self) -> Option<Code> {
        self.next.set(Next::Return(1));
        None
    }

    /// Leaves a call of `callee` on the first `arity` registers to the loop that runs the process,
    /// so that interpreters do not nest on the native stack.
    pub(crate) fn stop_at_call<'a>(&'a self, callee: Term<'a>, arity: usize) -> Option<Code> {
        self.load(arity, &[callee]);
        self.next.set(Next::call(callee, arity));
        None
    }

    /// Raises in the innermost frame, and gives the code of the handler.
    ///
    /// # Safety
    /// The first `operands` registers hold what `kind` takes.
    pub(crate) unsafe fn raise_in_frame(&self, kind: Raise, operands: usize) -> Option<Code> {
        // SAFETY: as the caller promises.
        unsafe { self.record_raise(kind, operands) };
        self.unwind(None)
    }

    /// The class, the reason and the opaque trace for a handler that has just been entered.
    pub(crate) fn caught(&self) -> [Term<'_>; 3] {
        [&self.class, &self.reason, &self.trace].map(|root| root.get(self))
    }

    /// The descriptors of its frames, and of the entry at which it was stopped.
    pub(crate) fn descriptors(&self) -> impl Iterator<Item = Descriptor> {
        let entry = match self.next.get() {
            Next::Reenter(descriptor) if self.x.get().is_null() => Some(descriptor),
            _ => None,
        };
        entry.into_iter().chain(self.frames().map(|frame| frame.descriptor()))
    }
}
