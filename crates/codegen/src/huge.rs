//! Functions that are too large for LLVM to optimise.
//!
//! Its optimising back end takes time that is quadratic in the size of a function, or worse, and
//! its instruction selection recurses over a block. So a huge function gets no passes and the quick
//! back end, which are linear, and the emitter cuts a long block in pieces. What the IR's own
//! optimiser has done stays.

use std::cell::Cell;
use std::ffi::c_void;

use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::LLVMDiagnosticSeverity as Severity;
use inkwell::llvm_sys::core::{LLVMContextSetDiagnosticHandler, LLVMGetDiagInfoSeverity};
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::values::FunctionValue;

use crate::Error;
use crate::llvm::{Label, Llvm};

/// The most LLVM instructions, as they are emitted, in a function that is optimised.
const MAX_INSTRUCTIONS: usize = 100_000;
/// The most blocks in one.
const MAX_BLOCKS: u32 = 16_000;
/// The most loads, stores and operations in one block.
const MAX_STEPS: u32 = 1_024;

/// How long the blocks of a module are.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lengths<'ctx> {
    latest: Option<Label<'ctx>>,
    steps: u32,
    has_cut: bool,
}

impl<'ctx> Llvm<'ctx> {
    /// Counts a step of the current block, and goes on in a new one if that is long.
    pub(crate) fn step(&self) {
        let (mut lengths, here) = (self.lengths.get(), Some(self.here()));
        lengths.steps = if lengths.latest == here { lengths.steps + 1 } else { 0 };
        lengths.latest = here;
        if lengths.steps > MAX_STEPS {
            let next = self.label();
            self.jump(next);
            self.at(next);
            lengths.has_cut = true;
        }
        self.lengths.set(lengths);
    }

    /// Whether the finished module has a huge function.
    pub(crate) fn is_huge(&self) -> bool {
        let is_huge = |function: FunctionValue<'ctx>| {
            let blocks = function.get_basic_block_iter();
            function.count_basic_blocks() > MAX_BLOCKS
                || blocks.flat_map(|block| block.get_instructions()).nth(MAX_INSTRUCTIONS).is_some()
        };
        self.module.get_functions().any(is_huge) || self.lengths.get().has_cut
    }

    /// Runs the back end through `generate`, and fails if a function needs too much of the native
    /// stack. The quick back end gives each value that outlives its block a word there.
    pub(crate) fn within_native_stack<T>(&self, generate: impl FnOnce() -> T) -> Result<T, Error> {
        type Worst = Cell<Option<Severity>>;
        extern "C" fn note(info: LLVMDiagnosticInfoRef, worst: *mut c_void) {
            // SAFETY: LLVM passes a live diagnostic, and the cell below, which outlives the handler.
            let (severity, worst) =
                unsafe { (LLVMGetDiagInfoSeverity(info), &*worst.cast::<Worst>()) };
            if let Severity::LLVMDSError | Severity::LLVMDSWarning = severity {
                worst.update(|it| it.filter(|it| *it == Severity::LLVMDSError).or(Some(severity)));
            }
        }
        let limit = erlcast_abi::code::NATIVE_FRAME_LIMIT;
        let warning = self.context.create_string_attribute("warn-stack-size", &limit.to_string());
        self.module
            .get_functions()
            .for_each(|it| it.add_attribute(AttributeLoc::Function, warning));
        let (context, worst) = (self.context.raw(), Worst::default());
        // SAFETY: the context is live, and is this thread's alone.
        unsafe { LLVMContextSetDiagnosticHandler(context, Some(note), worst.as_ptr().cast()) };
        let result = generate();
        // SAFETY: the same.
        unsafe { LLVMContextSetDiagnosticHandler(context, None, std::ptr::null_mut()) };
        match worst.get() {
            None => Ok(result),
            Some(Severity::LLVMDSError) => Err(Error::Internal("LLVM's back end failed".into())),
            Some(_) => {
                let why = format!("it needs more than {} MiB of the native stack", limit >> 20);
                Err(Error::Unsupported(why))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::MAX_STEPS;
    use crate::{Error, Options, Output, Target, machine};

    /// Compiles a function that has `words` on the native stack, and one long block.
    fn compile(words: u32) -> Result<Vec<u8>, Error> {
        machine::compile("m", &Options::new(Target::X86_64Linux), Output::Object, |llvm| {
            let function = llvm.function("f", llvm.signature(0, llvm.word));
            llvm.at(llvm.context.append_basic_block(function, ""));
            let array = llvm.address_of(llvm.variable(llvm.word.array_type(words)));
            (0..2 * MAX_STEPS).for_each(|at| llvm.store(array, llvm.bytes(at), array));
            llvm.unreachable();
            assert_eq!(function.count_basic_blocks(), 2);
            Ok(())
        })
    }

    #[test]
    fn the_native_stack_has_a_limit() {
        assert!(compile(500_000).is_ok());
        let why = "it needs more than 4 MiB of the native stack";
        assert_eq!(compile(600_000), Err(Error::Unsupported(why.into())));
    }
}
