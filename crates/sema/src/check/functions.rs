//! The check of one function alone, in a form that can be kept while the rest of its module changes.
//!
//! Neither what it reads nor what it gives holds a position. It learns of the other functions only
//! by asking [`Functions`], so an incremental caller knows which answers it rests on.

use std::sync::Arc;

use erlcast_syntax::ast::{Attribute, Form, Function, Module, NameArity};
use erlcast_term::Atom;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::is_predefined;
use super::declarations::{Declarations, declares_records};
use super::forms::Forms;
use super::report::{Finding, Report};
use super::unused::Usage;
use super::{Context, Modules, Variables, body, name_arity};

/// What the check of a function asks about the functions of its own module.
pub trait Functions {
    /// Whether the module has `function`, or may once its syntax errors are mended.
    fn defines(&self, function: &NameArity) -> bool;
    /// Whether other modules may call `function`.
    fn exports(&self, function: &NameArity) -> bool;
    /// All that are defined. This is only asked in search of a likely spelling.
    fn names(&self) -> Vec<NameArity>;
}

/// The [`Functions`] of a module. It stays equal when their clauses change.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct FunctionTable {
    defined: FxHashSet<NameArity>,
    /// The names in forms with a syntax error, whose arity is not to be trusted.
    broken: FxHashSet<Atom>,
    listed: FxHashSet<NameArity>,
    exports_all: bool,
}

impl FunctionTable {
    /// Finds the functions and the exports of `module`.
    pub fn gather(module: &Module, declarations: &Declarations) -> FunctionTable {
        let exports_all = declarations.options.has("export_all");
        let mut table = FunctionTable { exports_all, ..FunctionTable::default() };
        for item in &module.items {
            match &item.form {
                Form::Function(function) if item.recovered => {
                    table.broken.insert(function.name.clone());
                }
                Form::Function(function) => {
                    table.defined.insert(name_arity(&function.name, function.arity as usize));
                }
                Form::Spec(spec) if item.recovered => {
                    table.broken.insert(spec.name.text.clone());
                }
                Form::Attribute(attribute) if let Attribute::Export(listed) = &**attribute => {
                    table.listed.extend(listed.iter().cloned());
                }
                _ => {}
            }
        }
        table
    }
}

impl Functions for FunctionTable {
    fn defines(&self, function: &NameArity) -> bool {
        self.defined.contains(function)
            || is_predefined(function)
            || self.broken.contains(&function.name)
    }

    fn exports(&self, function: &NameArity) -> bool {
        self.listed.contains(function)
            || (function.name == "module_info" && function.arity <= 1)
            || (self.exports_all && self.defines(function))
    }

    fn names(&self) -> Vec<NameArity> {
        let mut names: Vec<_> = self.defined.iter().cloned().collect();
        names.sort_unstable();
        names
    }
}

/// A function, with all that its place in the module means to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionForm {
    pub(super) function: Arc<Function>,
    pub(super) records_before: usize,
    /// Whether the parser had to guess at it, so that nothing is said about it.
    pub(super) is_muted: bool,
}

/// The first definition without a syntax error of each function in `module`.
pub fn function_forms(module: &Module) -> FxHashMap<NameArity, FunctionForm> {
    let (mut forms, mut records_before) = (FxHashMap::default(), 0);
    for item in &module.items {
        records_before += usize::from(declares_records(item));
        if let (Form::Function(function), false) = (&item.form, item.recovered) {
            let form = FunctionForm { function: function.clone(), records_before, is_muted: false };
            forms.entry(name_arity(&function.name, function.arity as usize)).or_insert(form);
        }
    }
    forms
}

/// What is wrong with a function, and what it uses, for [`check_with`](super::check_with).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckedFunction {
    pub(super) findings: Vec<Finding>,
    pub(super) usage: Usage,
}

/// Checks the clauses of one function.
pub fn check_function(
    form: &FunctionForm,
    declarations: &Declarations,
    functions: &dyn Functions,
    modules: &dyn Modules,
) -> CheckedFunction {
    walk(form, declarations, functions, modules).0
}

pub(super) fn walk(
    form: &FunctionForm,
    declarations: &Declarations,
    functions: &dyn Functions,
    modules: &dyn Modules,
) -> (CheckedFunction, Variables) {
    let mut cx = Context {
        module: declarations,
        functions,
        modules,
        records_before: form.records_before,
        forms: &Forms::default(),
        index: 0,
        report: Report::new(&declarations.options, form.is_muted),
        usage: Usage::default(),
    };
    let variables = body::check_clauses(&mut cx, &form.function);
    (CheckedFunction { findings: cx.report.found, usage: cx.usage }, variables)
}
