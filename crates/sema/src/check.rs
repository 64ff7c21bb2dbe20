//! The checks of a parsed module: what `erl_lint` rejects, and what it warns about.
//!
//! What the module declares is gathered once. Each form is then checked alone against that, and
//! says what it uses. A last step finds what nothing uses. [`check`] does all of that, and an
//! incremental caller keeps the result of [`check_function`] for each function instead.
//!
//! ```
//! use erlcast_sema::check::{NoModules, check};
//!
//! let parse = erlcast_syntax::parse_text("-module(m). -export([f/1]). f(Count) -> Count + Cuont.");
//! let found = check(&parse.module, &[], &NoModules);
//! assert_eq!(found[0].title, "variable `Cuont` is unbound");
//! assert_eq!(found[0].hint.as_deref(), Some("did you mean `Count`?"));
//! ```

mod attributes;
mod behaviours;
mod bits;
mod body;
mod builtins;
mod calls;
mod clauses;
mod codes;
mod constant;
mod declarations;
mod deprecations;
mod format;
mod forms;
mod functions;
mod guards;
mod options;
mod patterns;
mod place;
mod records;
mod report;
mod scope;
#[cfg(test)]
mod tests;
mod types;
mod unused;
mod variables;

use std::borrow::Cow;
use std::sync::Arc;

use erlcast_syntax::ast::{Form, Function, Module, NameArity, Position, SourceMap};
use erlcast_syntax::{Diagnostic, Severity};
use erlcast_term::{Atom, Term};

pub use self::behaviours::Behaviour;
pub use self::builtins::is_auto_imported;
pub use self::declarations::Declarations;
pub use self::deprecations::{Deprecations, Obsolete, Status, Subject};
use self::forms::Forms;
pub use self::functions::{
    CheckedFunction, FunctionForm, FunctionTable, Functions, check_function, function_forms,
};
use self::report::Report;
pub use self::report::likely_spelling;
use self::unused::Usage;
pub use self::variables::Variables;

/// What the checks ask about other modules.
pub trait Modules {
    /// What `module` asks of those that name it in `-behaviour`.
    fn behaviour(&self, module: &Atom) -> Behaviour;
    /// Whether a function, type or callback of `module` should no longer be used.
    fn obsolete(&self, subject: Subject, module: &Atom, name: &NameArity) -> Option<&Obsolete>;
    /// Whether `module` exists and exports `function`. This is only asked under the option
    /// `warn_undefined_remote_function`.
    fn exports(&self, module: &Atom, function: &NameArity) -> bool;
}

/// A world in which there is no other module.
#[derive(Clone, Copy, Debug)]
pub struct NoModules;

impl Modules for NoModules {
    fn behaviour(&self, _: &Atom) -> Behaviour {
        Behaviour::Unknown
    }

    fn obsolete(&self, _: Subject, _: &Atom, _: &NameArity) -> Option<&Obsolete> {
        None
    }

    fn exports(&self, _: &Atom, _: &NameArity) -> bool {
        false
    }
}

/// The errors and warnings of `module`, in the order of its text.
///
/// `options` are those of `erlc`, such as `nowarn_unused_vars`. The module's own `-compile`
/// attributes follow them. Nothing is said about a form that the parser had to guess at.
pub fn check(module: &Module, options: &[Term], modules: &dyn Modules) -> Vec<Diagnostic> {
    let declarations = Declarations::gather(module, options);
    let functions = FunctionTable::gather(module, &declarations);
    check_with(module, &declarations, &functions, modules, |_| None)
}

/// The same, where `known` may have what [`check_function`] gives for one of the module's
/// [`function_forms`].
pub fn check_with<'k>(
    module: &Module,
    declarations: &Declarations,
    functions: &dyn Functions,
    modules: &dyn Modules,
    known: impl Fn(NameArity) -> Option<&'k CheckedFunction>,
) -> Vec<Diagnostic> {
    let forms = Forms::gather(module);
    let mut attributes = attributes::Seen::default();
    let mut contexts = Vec::with_capacity(module.items.len());
    let mut bodies = Vec::with_capacity(module.items.len());
    for (index, item) in module.items.iter().enumerate() {
        let records_before = forms.records_before(index);
        let mut cx = Context {
            module: declarations,
            functions,
            modules,
            records_before,
            forms: &forms,
            index,
            report: Report::new(&declarations.options, item.recovered),
            usage: Usage::default(),
        };
        attributes.check(&mut cx, item);
        let mut body = None;
        match &item.form {
            Form::Function(function) => {
                body::check_definition(&mut cx, function);
                let name = name_arity(&function.name, function.arity as usize);
                let is_first = forms.functions.get(&name) == Some(&index);
                let kept = if is_first { known(name) } else { None };
                body = Some(kept.map(Cow::Borrowed).unwrap_or_else(|| {
                    let (function, is_muted) = (function.clone(), item.recovered);
                    let form = FunctionForm { function, records_before, is_muted };
                    Cow::Owned(check_function(&form, declarations, functions, modules))
                }));
            }
            Form::Record(record) => records::check_definition(&mut cx, record),
            Form::Type(definition) => types::check_definition(&mut cx, definition),
            Form::Spec(spec) => types::check_spec(&mut cx, spec),
            Form::Callback(spec) => types::check_callback(&mut cx, spec),
            Form::Attribute(_) => {}
        }
        contexts.push(cx);
        bodies.push(body);
    }
    unused::check(&mut contexts, &bodies);

    let mut found = Vec::from_iter(attributes.finish(module));
    for (cx, body) in contexts.iter().zip(&bodies) {
        let findings = cx.report.found.iter().chain(body.iter().flat_map(|body| &body.findings));
        found.extend(report::place(findings, cx.source(), &forms));
    }
    if declarations.options.has("warnings_as_errors") {
        found.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Error);
    }
    found
}

/// Finds what each variable of `function` refers to. The function may have errors.
pub fn resolve_variables(function: &Function) -> Variables {
    let form =
        FunctionForm { function: Arc::new(function.clone()), records_before: 0, is_muted: true };
    let declarations = Declarations::gather(&Module::default(), &[]);
    functions::walk(&form, &declarations, &FunctionTable::default(), &NoModules).1
}

/// What the check of one form reads and writes.
struct Context<'a> {
    module: &'a Declarations,
    functions: &'a dyn Functions,
    modules: &'a dyn Modules,
    /// It sees the records whose rank is below this.
    records_before: usize,
    /// The module's forms, and the index of this one. The check of a function's clauses is given
    /// none, since its result has to outlast changes to them.
    forms: &'a Forms<'a>,
    index: usize,
    report: Report<'a>,
    usage: Usage,
}

impl<'a> Context<'a> {
    fn source(&self) -> &'a SourceMap {
        &self.forms.items[self.index].source
    }

    /// Where the form has its name.
    fn name(&self) -> Position {
        self.forms.name_of(self.index)
    }
}

fn name_arity(name: &Atom, arity: usize) -> NameArity {
    NameArity { name: name.clone(), arity: arity as u32 }
}
