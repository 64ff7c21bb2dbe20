//! LLVM's back ends: from a finished module to text or an object.

use std::cell::RefCell;
use std::ffi::CStr;
use std::rc::Rc;
use std::sync::{Once, PoisonError, RwLock};

use erlcast_abi::Word;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    self, CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple,
};

use crate::llvm::Llvm;
use crate::{Error, OptLevel, Options, Output, Target, Transfers};

/// The emitter keeps its variables in `alloca`s, and has dead stores and loads for them.
const O0_PASSES: &str = "function(mem2reg)";
/// Inlining and loops were the IR's business, so only the passes that tidy up tests are left.
const O2_PASSES: &str = "function(mem2reg,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,\
                         jump-threading,adce,simplifycfg)";

const FLAGS: [&CStr; 13] = [
    c"erlcast",
    // Linkers do not merge the indexes of names that DWARF 5 has, and gdb warns of the result.
    c"-accel-tables=Disable",
    // LLVM's usual layout puts a slow path before the block that it rejoins, among the hot ones.
    c"-enable-ext-tsp-block-placement",
    c"-ext-tsp-apply-without-profile",
    c"-ext-tsp-block-placement-max-blocks=1000",
    // These take an eighth of LLVM's time, and make no benchmark faster: blocks are short, and the
    // IR has moved and shared what it could.
    c"-enable-misched=false",
    c"-pre-RA-sched=source",
    c"-disable-machine-sink",
    c"-disable-machine-licm",
    c"-disable-postra-machine-licm",
    c"-disable-machine-cse",
    c"-disable-lsr",
    c"-disable-constant-hoisting",
];

/// Held for reading while LLVM may look at its flags.
static FLAGS_IN_USE: RwLock<()> = RwLock::new(());

/// Asks LLVM for the passes, the layout of blocks and the debug information that erlcast's programs
/// are built with. Without this, code is as correct, but a little slower to build and to run.
///
/// LLVM has these only as flags of the whole process, so they reach every other user of it there.
/// Call this only where nothing else uses LLVM.
pub fn set_llvm_flags() {
    static SET: Once = Once::new();
    SET.call_once(|| {
        let _alone = FLAGS_IN_USE.write().unwrap_or_else(PoisonError::into_inner);
        let flags = FLAGS.map(CStr::as_ptr);
        // SAFETY: they are C strings, and the lock keeps this crate's other threads out of LLVM.
        unsafe { LLVMParseCommandLineOptions(flags.len() as _, flags.as_ptr(), c"".as_ptr()) };
    });
}

/// The version of the LLVM library in use, as major, minor and patch.
pub fn llvm_version() -> (u32, u32, u32) {
    inkwell::support::get_llvm_version()
}

/// Lets `fill` define a module called `name`, and gives its code.
pub(crate) fn compile(
    name: &str,
    options: &Options,
    output: Output,
    fill: impl FnOnce(&Llvm<'_>) -> Result<(), Error>,
) -> Result<Vec<u8>, Error> {
    // LLVM 22.1.8 aborts the process on `preserve_none` there.
    if options.transfers == Transfers::Registers && options.target.word() == Word::Bits32 {
        let message = format!("`registers` transfers need a 64-bit target, not {}", options.target);
        return Err(Error::Unsupported(message));
    }
    let internal = |error: &dyn ToString| Error::Internal(format!("{name}: {}", error.to_string()));
    let _flags = FLAGS_IN_USE.read().unwrap_or_else(PoisonError::into_inner);
    let mut machine = machine(options)?;
    let context = Context::create();
    let llvm = Llvm::new(&context, name, *options);
    llvm.module.set_triple(&machine.get_triple());
    llvm.module.set_data_layout(&machine.get_target_data().get_data_layout());
    fill(&llvm)?;

    if cfg!(debug_assertions) {
        llvm.module.verify().map_err(|error| internal(&error))?;
    }
    let is_huge = llvm.is_huge();
    if is_huge {
        machine = self::machine(&Options { opt_level: OptLevel::O0, ..*options })?;
    } else {
        let passes = if options.opt_level == OptLevel::O0 { O0_PASSES } else { O2_PASSES };
        let optimised = llvm.module.run_passes(passes, &machine, PassBuilderOptions::create());
        optimised.map_err(|error| internal(&error))?;
    }
    let kind = match output {
        Output::Llvm => return Ok(llvm.module.print_to_string().to_bytes().to_vec()),
        Output::Assembly => FileType::Assembly,
        Output::Object => FileType::Object,
    };
    let generate = || machine.write_to_memory_buffer(&llvm.module, kind);
    let buffer = if is_huge { llvm.within_native_stack(generate)? } else { generate() };
    Ok(buffer.map_err(|it| internal(&it))?.as_slice().to_vec())
}

/// A machine builds its tables at its first use, which takes longer than to compile a small function.
fn machine(options: &Options) -> Result<Rc<TargetMachine>, Error> {
    thread_local! {
        static LATEST: RefCell<Option<(Options, Rc<TargetMachine>)>> = const { RefCell::new(None) };
    }
    LATEST.with_borrow_mut(|latest| {
        let kept = latest.take().filter(|(used, _)| used == options);
        let machine = kept.map_or_else(|| new_machine(options).map(Rc::new), |it| Ok(it.1))?;
        *latest = Some((*options, Rc::clone(&machine)));
        Ok(machine)
    })
}

fn new_machine(options: &Options) -> Result<TargetMachine, Error> {
    static INITIALISE: Once = Once::new();
    INITIALISE.call_once(|| {
        let config = InitializationConfig { disassembler: false, ..Default::default() };
        targets::Target::initialize_x86(&config);
        targets::Target::initialize_aarch64(&config);
        targets::Target::initialize_arm(&config);
    });
    let [cpu, features] = match options.target {
        Target::Arm64MacOs => ["apple-m1", ""],
        target => target.processor().facts().llvm,
    };
    let level = match options.opt_level {
        OptLevel::O0 => OptimizationLevel::None,
        OptLevel::O2 => OptimizationLevel::Default,
    };
    let relocation = if options.position_independent { RelocMode::PIC } else { RelocMode::Static };
    let triple = TargetTriple::create(options.target.triple());
    let backend = targets::Target::from_triple(&triple).ok();
    backend
        .and_then(|it| {
            it.create_target_machine(&triple, cpu, features, level, relocation, CodeModel::Small)
        })
        .ok_or_else(|| Error::Unsupported(format!("this LLVM cannot target {}", options.target)))
}
