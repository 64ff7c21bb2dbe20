//! LLVM's debug metadata for one module.

use std::cell::RefCell;

use erlcast_ir::Location;
use erlcast_term::Mfa;
use inkwell::debug_info::{
    AsDIScope, DIFile, DIFlags, DIFlagsConstants, DILocation, DIScope, DISubprogram, DIType,
    DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder, debug_metadata_version,
};
use inkwell::llvm_sys::debuginfo::LLVMDIBuilderInsertDeclareRecordAtEnd;
use inkwell::module::FlagBehavior;
use inkwell::values::{AsValueRef, PointerValue};
use rustc_hash::FxHashMap;

use super::{Source, Sources};
use crate::OptLevel;
use crate::llvm::Llvm;

/// The name of the type of every variable, by which the script knows to print it as a term.
pub(super) const TERM_TYPE: &str = "erlang_term";

/// The name of the compiler, by which the script tells Erlang's functions from others.
pub(super) const PRODUCER: &str = "erlcast";

const DW_ATE_UNSIGNED: u32 = 0x07;
const DW_OP_PLUS_UCONST: i64 = 0x23;

/// Dropping it completes the metadata.
pub(crate) struct Dwarf<'a, 'ctx> {
    llvm: &'a Llvm<'ctx>,
    sources: &'a Sources,
    /// The source that the line table has as its file 0.
    first: &'a Source,
    builder: DebugInfoBuilder<'ctx>,
    term: DIType<'ctx>,
    inlined: RefCell<FxHashMap<(Mfa, Mfa), DISubprogram<'ctx>>>,
}

impl<'a, 'ctx> Dwarf<'a, 'ctx> {
    pub(crate) fn new(llvm: &'a Llvm<'ctx>, sources: &'a Sources, first: &'a Source) -> Self {
        for (flag, value) in
            [("Debug Info Version", debug_metadata_version()), ("Dwarf Version", 5)]
        {
            let value = llvm.context.i32_type().const_int(value.into(), false);
            llvm.module.add_basic_value_flag(flag, FlagBehavior::Warning, value);
        }
        // DWARF has no number for Erlang, and as C a debugger takes the usual expressions.
        let (builder, _) = llvm.module.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C,
            &first.file,
            &first.folder,
            PRODUCER,
            llvm.options.opt_level != OptLevel::O0,
            "",
            0,
            "",
            DWARFEmissionKind::Full,
            0,
            false,
            false,
            "",
            "",
        );
        let bits = llvm.word_bits().into();
        let term = builder.create_basic_type(TERM_TYPE, bits, DW_ATE_UNSIGNED, DIFlags::ZERO);
        let term = term.expect("the type has a name").as_type();
        Dwarf { llvm, sources, first, builder, term, inlined: RefCell::default() }
    }

    pub(crate) fn source(&self, unit: &Mfa) -> Option<&'a Source> {
        self.sources.get(unit)
    }

    /// The source and the line of `location`, if both are known.
    pub(crate) fn line(&self, location: &Location) -> Option<(&'a Source, u32)> {
        let source = self.source(&location.unit)?;
        source.rows.get(location.index as usize).filter(|&&it| it != 0).map(|&it| (source, it))
    }

    /// The assembler's directive that starts a statement on `line`, if it can name the file.
    pub(crate) fn statement_directive(&self, source: &Source, line: u32) -> Option<String> {
        let is_first = (&source.folder, &source.file) == (&self.first.folder, &self.first.file);
        (is_first && self.llvm.options.target.is_linux())
            .then(|| format!(".loc 0 {line} 0 is_stmt 1\n"))
    }

    fn file(&self, source: &Source) -> DIFile<'ctx> {
        self.builder.create_file(&source.file, &source.folder)
    }

    /// A new function that starts on `line`.
    pub(crate) fn function(&self, name: &str, source: &Source, line: u32) -> DISubprogram<'ctx> {
        let file = self.file(source);
        self.builder.create_function(
            file.as_debug_info_scope(),
            name,
            Some(""),
            file,
            line,
            self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO),
            false,
            true,
            line,
            DIFlags::ZERO,
            self.llvm.options.opt_level != OptLevel::O0,
        )
    }

    /// The function that all inlined copies of `name` share, whose code is from `unit`.
    pub(crate) fn inlined(&self, name: &Mfa, unit: &Mfa, source: &Source) -> DIScope<'ctx> {
        let mut inlined = self.inlined.borrow_mut();
        let entry = inlined.entry((name.clone(), unit.clone()));
        entry
            .or_insert_with(|| self.function(&name.to_string(), source, source.start))
            .as_debug_info_scope()
    }

    /// A new scope within `parent`.
    pub(crate) fn block(&self, parent: DIScope<'ctx>, source: &Source, line: u32) -> DIScope<'ctx> {
        self.builder.create_lexical_block(parent, self.file(source), line, 0).as_debug_info_scope()
    }

    pub(crate) fn location(
        &self,
        line: u32,
        scope: DIScope<'ctx>,
        inlined_at: Option<DILocation<'ctx>>,
    ) -> DILocation<'ctx> {
        self.builder.create_debug_location(self.llvm.context, line, 0, scope, inlined_at)
    }

    /// Declares, in the scope of `at`, a term that is word `index` of `array`.
    pub(crate) fn variable(
        &self,
        name: &str,
        source: &Source,
        at: DILocation<'ctx>,
        (array, index): (PointerValue<'ctx>, u32),
    ) {
        let (scope, file, line) = (at.get_scope(), self.file(source), at.get_line());
        let variable =
            self.builder.create_auto_variable(scope, name, file, line, self.term, false, 0, 0);
        let offset =
            self.builder.create_expression(vec![DW_OP_PLUS_UCONST, self.llvm.bytes(index)]);
        // inkwell 0.11's wrapper takes the record that this gives for an instruction, and asserts so.
        // SAFETY: each handle is live, and of the kind that its parameter asks for.
        unsafe {
            LLVMDIBuilderInsertDeclareRecordAtEnd(
                self.builder.as_mut_ptr(),
                array.as_value_ref(),
                variable.as_mut_ptr(),
                offset.as_mut_ptr(),
                at.as_mut_ptr(),
                self.llvm.here().as_mut_ptr(),
            );
        }
    }
}
