//! The checks of a parsed module: what `erl_lint` rejects, and what it warns about.
//!
//! What the module declares is gathered once. Each form is then checked alone against that, and
//! says what it uses. A last step finds what nothing uses.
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
mod guards;
mod options;
mod patterns;
mod records;
mod report;
mod scope;
#[cfg(test)]
mod tests;
mod types;
mod unused;
mod variables;

use erlcast_syntax::ast::{Form, Function, Module, NameArity};
use erlcast_syntax::{Diagnostic, Severity};
use erlcast_term::{Atom, Term};

pub use self::behaviours::Behaviour;
pub use self::builtins::is_auto_imported;
use self::declarations::Declarations;
pub use self::deprecations::{Deprecations, Obsolete, Status, Subject};
use self::report::Report;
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
    let mut attributes = attributes::Seen::default();
    let mut forms = Vec::new();
    for (index, item) in module.items.iter().enumerate() {
        let report = Report::new(&item.source, &declarations.options, item.recovered);
        let mut cx = Context::new(&declarations, modules, index, report);
        attributes.check(&mut cx, item);
        match &item.form {
            Form::Function(function) => _ = body::check_function(&mut cx, function),
            Form::Record(record) => records::check_definition(&mut cx, record),
            Form::Type(definition) => types::check_definition(&mut cx, definition),
            Form::Spec(spec) => types::check_spec(&mut cx, spec),
            Form::Callback(spec) => types::check_callback(&mut cx, spec),
            Form::Attribute(_) => {}
        }
        forms.push(cx);
    }
    unused::check(&declarations, &mut forms);

    let mut found = Vec::from_iter(attributes.finish(module));
    found.extend(forms.into_iter().flat_map(|cx| cx.report.finish()));
    if declarations.options.has("warnings_as_errors") {
        found.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Error);
    }
    found
}

/// Finds what each variable of `function` refers to. The function may have errors.
pub fn resolve_variables(function: &Function) -> Variables {
    let (module, source) = Default::default();
    let declarations = Declarations::gather(&module, &[]);
    let report = Report::new(&source, &declarations.options, true);
    body::check_function(&mut Context::new(&declarations, &NoModules, 0, report), function)
}

/// What the check of one form reads and writes.
struct Context<'a> {
    module: &'a Declarations<'a>,
    modules: &'a dyn Modules,
    /// The form's position among the module's items.
    index: usize,
    report: Report<'a>,
    usage: Usage,
}

impl<'a> Context<'a> {
    fn new(
        module: &'a Declarations<'a>,
        modules: &'a dyn Modules,
        index: usize,
        report: Report<'a>,
    ) -> Context<'a> {
        Context { module, modules, index, report, usage: Usage::default() }
    }
}

fn name_arity(name: &Atom, arity: usize) -> NameArity {
    NameArity { name: name.clone(), arity: arity as u32 }
}
