//! Functions that are too large for LLVM to optimise.
//!
//! Its optimising back end takes time that is quadratic in the size of a function, or worse. So a
//! huge function gets no passes and the quick back end, which are linear. What the IR's own
//! optimiser has done stays. Instruction selection also recurses over a block, so in any function
//! the emitter cuts a long block in pieces.

use std::cell::Cell;
use std::ffi::c_void;

use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::LLVMDiagnosticSeverity as Severity;
use inkwell::llvm_sys::core::{LLVMContextSetDiagnosticHandler, LLVMGetDiagInfoSeverity};
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::values::FunctionValue;

use crate::Error;
use crate::llvm::{Label, Llvm, Odds, built};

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
}

impl<'ctx> Llvm<'ctx> {
    /// Counts a step of the current block, and goes on in a new one if that is long.
    pub(crate) fn step(&self) {
        let (mut lengths, here) = (self.lengths.get(), Some(self.here()));
        lengths.steps = if lengths.latest == here { lengths.steps + 1 } else { 0 };
        lengths.latest = here;
        if lengths.steps > MAX_STEPS {
            self.cut();
        }
        self.lengths.set(lengths);
    }

    /// Ends the block with a branch that is never taken. A jump would not outlast the passes.
    fn cut(&self) {
        let (ty, constraints) = (self.signature(1, self.word), "=r,0".into());
        let identity = self.context.create_inline_asm(
            ty,
            String::new(),
            constraints,
            true,
            false,
            None,
            false,
        );
        let call = built(self.builder.build_indirect_call(ty, identity, &[self.int(0).into()], ""));
        let zero = call.try_as_basic_value().unwrap_basic().into_int_value();
        let never = self.aside(|| {
            self.assembly(String::new());
            self.unreachable();
        });
        self.require(self.eq(zero, 0), Odds::Likely, never);
    }

    /// Whether the finished module has a huge function.
    pub(crate) fn is_huge(&self) -> bool {
        let is_huge = |function: FunctionValue<'ctx>| {
            let blocks = function.get_basic_block_iter();
            function.count_basic_blocks() > MAX_BLOCKS
                || blocks.flat_map(|block| block.get_instructions()).nth(MAX_INSTRUCTIONS).is_some()
        };
        self.module.get_functions().any(is_huge)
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
    use super::{MAX_BLOCKS, MAX_STEPS};
    use crate::llvm::Llvm;
    use crate::{Error, Options, Output, Target, machine};

    fn compile(output: Output, fill: impl FnOnce(&Llvm<'_>)) -> Result<Vec<u8>, Error> {
        machine::compile("m", &Options::new(Target::X86_64Linux), output, |llvm| {
            let function = llvm.function("f", llvm.signature(1, llvm.word));
            llvm.at(llvm.context.append_basic_block(function, ""));
            fill(llvm);
            llvm.builder.build_return(Some(&llvm.int(0))).unwrap();
            Ok(())
        })
    }

    #[test]
    fn a_long_block_is_optimised_and_stays_in_pieces() {
        let text = compile(Output::Llvm, |llvm| {
            llvm.variable(llvm.word);
            (0..3 * MAX_STEPS).for_each(|at| llvm.store(llvm.int(8), llvm.bytes(at), llvm.int(0)));
        });
        let text = String::from_utf8(text.unwrap()).unwrap();
        assert_eq!((text.matches("alloca").count(), text.matches("br i1").count()), (0, 2));
    }

    #[test]
    fn the_native_stack_has_a_limit() {
        let compile = |words| {
            compile(Output::Object, |llvm| {
                let array = llvm.address_of(llvm.variable(llvm.word.array_type(words)));
                llvm.store(array, 0, array);
                for next in (0..MAX_BLOCKS).map(|_| llvm.label()) {
                    llvm.jump(next);
                    llvm.at(next);
                }
            })
        };
        assert!(compile(500_000).is_ok());
        let why = "it needs more than 4 MiB of the native stack";
        assert_eq!(compile(600_000), Err(Error::Unsupported(why.into())));
    }
}
