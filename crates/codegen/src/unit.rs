//! The object for one unit.

use std::cell::RefCell;

use erlcast_abi::symbols;
use erlcast_framing::FrameForm;
use erlcast_ir::{Body, BodyId, Unit};
use erlcast_term::{Mfa, Term};
use inkwell::GlobalVisibility;
use inkwell::module::Linkage;
use inkwell::values::FunctionValue;
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use crate::debug::{Dwarf, Sources};
use crate::llvm::{Int, Llvm};
use crate::{Error, Options, Output, body, current, machine};

/// The code of a unit, which must be resolved, and have its frames laid out for the target.
pub fn compile_unit(form: &FrameForm, options: &Options, output: Output) -> Result<Vec<u8>, Error> {
    compile_units(&symbol(&form.unit().name), &[form], &Sources::new(), options, output)
}

/// The code of several units with distinct names, as one LLVM module called `name`.
///
/// Only [`Options::debug`] makes use of `sources`.
pub fn compile_units(
    name: &str,
    forms: &[&FrameForm],
    sources: &Sources,
    options: &Options,
    output: Output,
) -> Result<Vec<u8>, Error> {
    if forms.iter().any(|form| form.word() != options.target.word()) {
        let why = format!("the frames of {name} are not laid out for {}", options.target);
        return Err(Error::Unsupported(why));
    }
    let fill = |llvm: &Llvm<'_>| {
        let first = forms.iter().find_map(|form| sources.get(&form.unit().name));
        let dwarf = first.filter(|_| options.debug).map(|first| Dwarf::new(llvm, sources, first));
        let mut private = Vec::new();
        for form in forms {
            let shared = Shared::new(llvm, form, dwarf.as_ref());
            for (id, body) in form.unit().bodies.iter() {
                body::emit(&shared, id)?;
                private.extend((id != Unit::MAIN).then_some((shared.functions[id], &body.name)));
            }
        }
        // Bodies may share a name, with each other and with a function that a unit calls. Those
        // have theirs by now, and LLVM adds a number to one that is taken.
        private.iter().for_each(|(it, name)| it.as_global_value().set_name(&symbol(name)));
        Ok(())
    };
    current::named(name, || machine::compile(name, options, output, fill))
}

pub(crate) fn symbol(name: &Mfa) -> String {
    symbols::function(&name.module, &name.function, name.arity)
}

/// What the bodies of a unit have in common.
pub(crate) struct Shared<'a, 'ctx> {
    pub(crate) llvm: &'a Llvm<'ctx>,
    pub(crate) form: &'a FrameForm,
    pub(crate) unit: &'a Unit,
    pub(crate) dwarf: Option<&'a Dwarf<'a, 'ctx>>,
    pub(crate) functions: ArenaMap<BodyId, FunctionValue<'ctx>>,
    literals: RefCell<FxHashMap<&'a Term, Int<'ctx>>>,
    lazy_literals: RefCell<FxHashMap<&'a Term, [Int<'ctx>; 3]>>,
    fun_records: RefCell<FxHashMap<BodyId, Int<'ctx>>>,
}

impl<'a, 'ctx> Shared<'a, 'ctx> {
    fn new(llvm: &'a Llvm<'ctx>, form: &'a FrameForm, dwarf: Option<&'a Dwarf<'a, 'ctx>>) -> Self {
        let unit = form.unit();
        let declare = |(id, _): (BodyId, &Body)| {
            if id == Unit::MAIN {
                return (id, llvm.code(&symbol(&unit.name)));
            }
            let function = llvm.code("");
            function.as_global_value().set_visibility(GlobalVisibility::Default);
            function.set_linkage(Linkage::Internal);
            (id, function)
        };
        let functions = unit.bodies.iter().map(declare).collect();
        let (literals, lazy_literals, fun_records) = Default::default();
        Shared { llvm, form, unit, dwarf, functions, literals, lazy_literals, fun_records }
    }

    pub(crate) fn code(&self, body: BodyId) -> Int<'ctx> {
        self.llvm.address(self.functions[body].as_global_value(), 0)
    }

    /// The constant for a term that has a static form.
    pub(crate) fn literal(&self, term: &'a Term) -> Int<'ctx> {
        *self.literals.borrow_mut().entry(term).or_insert_with(|| self.llvm.literal(term))
    }

    /// The arguments of the helper that builds `term`, which `define` gives the first time.
    pub(crate) fn lazy_literal(
        &self,
        term: &'a Term,
        define: impl FnOnce() -> [Int<'ctx>; 3],
    ) -> [Int<'ctx>; 3] {
        *self.lazy_literals.borrow_mut().entry(term).or_insert_with(define)
    }

    /// The address of the record for funs with this body, which capture so many values.
    pub(crate) fn fun_record(&self, id: BodyId, captured: usize) -> Int<'ctx> {
        *self.fun_records.borrow_mut().entry(id).or_insert_with(|| {
            let body = &self.unit.bodies[id];
            let arity = body.params().len() - 1;
            let name = Mfa { arity: arity as u8, ..body.name.clone() };
            self.llvm.local_record(&name, self.code(id), captured)
        })
    }
}
