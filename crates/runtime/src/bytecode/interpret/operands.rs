//! Reading and writing the operands of instructions.
//!
//! One instruction serves every mix of registers, slots and constants, so the choice between them
//! is made without a branch, which would be hard to predict.

use std::hint::select_unpredictable;

use erlcast_abi::code::frame;
use smallvec::SmallVec;

use crate::bytecode::op::{Continuation, FloatReg, Reg, Src};
use crate::heap::term::Term;
use crate::vm::code::Descriptor;

/// Where the registers and the running function's frame are.
///
/// # Safety
/// Each method takes operands of the instruction that is running, and the terms that it gives last
/// until the process next stops.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub(super) x: *mut usize,
    pub(super) frame: *mut usize,
}

impl Operands {
    #[inline(always)]
    pub(super) fn place(self, register: Reg) -> *mut usize {
        let is_slot = register.0 & 1 != 0;
        let base = select_unpredictable(is_slot, self.frame.wrapping_byte_sub(1), self.x);
        base.wrapping_byte_add(register.0.into())
    }

    #[inline(always)]
    pub(super) unsafe fn get<'a>(self, register: Reg) -> Term<'a> {
        // SAFETY: an instruction reads only registers that hold terms.
        unsafe { Term::from_word(*self.place(register)) }
    }

    #[inline(always)]
    pub(super) unsafe fn x<'a>(self, index: usize) -> Term<'a> {
        // SAFETY: as above.
        unsafe { Term::from_word(*self.x.add(index)) }
    }

    #[inline(always)]
    pub(super) unsafe fn source<'a>(self, source: &Src) -> Term<'a> {
        let register = self.place(source.register()).cast_const();
        // SAFETY: either holds a term.
        unsafe { Term::from_word(*select_unpredictable(source.is_register(), register, &source.0)) }
    }

    #[inline(always)]
    pub(super) unsafe fn gather(self, sources: &[Src]) -> SmallVec<[usize; 16]> {
        // SAFETY: as the caller promises.
        sources.iter().map(|source| unsafe { self.source(source) }.word()).collect()
    }

    #[inline(always)]
    pub(super) unsafe fn set(self, register: Reg, term: Term<'_>) {
        // SAFETY: as the caller promises.
        unsafe { self.set_word(register, term.word()) }
    }

    #[inline(always)]
    pub(super) unsafe fn set_word(self, register: Reg, word: usize) {
        // SAFETY: the register exists.
        unsafe { self.place(register).write(word) }
    }

    /// Puts `terms` in the `x` registers from `first`.
    #[inline(always)]
    pub(super) unsafe fn spread(self, first: usize, terms: &[Term<'_>]) {
        for (index, term) in terms.iter().enumerate() {
            // SAFETY: a function has at most 255 arguments.
            unsafe { self.x.add(first + index).write(term.word()) }
        }
    }

    #[inline(always)]
    pub(super) unsafe fn float(self, register: FloatReg) -> f64 {
        // SAFETY: the register exists.
        unsafe { self.x.byte_add(register.0.into()).cast::<f64>().read_unaligned() }
    }

    #[inline(always)]
    pub(super) unsafe fn set_float(self, register: FloatReg, value: f64) {
        // SAFETY: the register exists.
        unsafe { self.x.byte_add(register.0.into()).cast::<f64>().write_unaligned(value) }
    }

    /// The descriptor of the frame, which has its header.
    #[inline(always)]
    pub(super) unsafe fn descriptor(self) -> Descriptor {
        // SAFETY: as the caller promises.
        unsafe { Descriptor::at(*self.frame.add(frame::DESCRIPTOR as usize)) }
    }

    /// Writes the header of the frame.
    #[inline(always)]
    pub(super) unsafe fn link(self, continuation: &Continuation) {
        // SAFETY: the function has a frame.
        unsafe {
            let descriptor = std::ptr::from_ref(continuation) as usize;
            self.frame.add(frame::DESCRIPTOR as usize).write(descriptor);
            self.frame.add(frame::INDICES as usize).write(continuation.indices);
        }
    }
}
