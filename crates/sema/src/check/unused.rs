//! The definitions that nothing uses.

use std::borrow::Cow;

use erlcast_syntax::ast::{Attribute, Form, NameArity};
use erlcast_term::{Atom, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::codes::Code;
use super::forms::Forms;
use super::place::Part;
use super::report;
use super::{CheckedFunction, Context, name_arity};

/// What a form, or the default of a field, refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
    /// The functions of this module, and the imported ones.
    pub(super) functions: Vec<NameArity>,
    pub(super) records: Vec<Atom>,
    pub(super) types: Vec<NameArity>,
    /// The defaults that it evaluates, each as its record's rank and its field's position.
    pub(super) defaults: Vec<(usize, usize)>,
    /// In a record's definition, the usage of each default. It counts where the default is used.
    pub(super) fields: FxHashMap<usize, Usage>,
    pub(super) loads_nif: bool,
}

/// The names that some usages refer to.
#[derive(Default)]
struct Used {
    functions: FxHashSet<NameArity>,
    records: FxHashSet<Atom>,
    types: FxHashSet<NameArity>,
}

/// `bodies` has the check of each form that is a function.
pub(super) fn check(contexts: &mut [Context], bodies: &[Option<Cow<CheckedFunction>>]) {
    let Some(&Context { module, functions, forms, .. }) = contexts.first() else { return };
    // What a broken form uses is not known.
    if forms.items.iter().any(|item| item.recovered) {
        return;
    }
    let usages: Vec<_> = (contexts.iter().zip(bodies))
        .map(|(cx, body)| body.as_ref().map_or(&cx.usage, |body| &body.usage))
        .collect();
    let anywhere = reach(forms, &usages, |_| true);
    let from_outside = reach(forms, &usages, |form| match form {
        Form::Function(it) => functions.exports(&name_arity(&it.name, it.arity as usize)),
        Form::Type(_) => false,
        _ => true,
    });
    let mut awaits_nifs = !usages.iter().any(|usage| usage.loads_nif);
    for (cx, item) in contexts.iter_mut().zip(forms.items) {
        let at = cx.name();
        match &item.form {
            Form::Function(it) => {
                let function = name_arity(&it.name, it.arity as usize);
                if !from_outside.functions.contains(&function)
                    && !functions.exports(&function)
                    && !module.options.lists_function("nowarn_unused_function", &function)
                {
                    let title = format!("function `{}` is unused", report::function(&function));
                    let note = cx.report.add(Code::UnusedFunction, at, title);
                    if anywhere.functions.contains(&function) {
                        note.label("only unused functions call it");
                    }
                }
            }
            Form::Record(it) if forms.is_in_own_file(cx.index) => {
                let name = &it.name.text;
                if !anywhere.records.contains(name)
                    && module.records[name].rank == cx.records_before
                {
                    cx.report.add(
                        Code::UnusedRecord,
                        at,
                        format!("record `{}` is unused", report::atom(name)),
                    );
                }
            }
            Form::Type(it) if forms.is_in_own_file(cx.index) => {
                let ty = name_arity(&it.name.text, it.parameters.len());
                if !from_outside.types.contains(&ty) && forms.types[&ty] == cx.index {
                    cx.report.add(
                        Code::UnusedType,
                        at,
                        format!("type `{}` is unused", report::function(&ty)),
                    );
                }
            }
            Form::Attribute(attribute) => match &**attribute {
                Attribute::Import { functions, .. } => {
                    for (index, function) in functions.iter().enumerate() {
                        if !anywhere.functions.contains(function) {
                            let title =
                                format!("the import of `{}` is unused", report::function(function));
                            cx.report.add(Code::UnusedImport, Part::Entry(index), title);
                        }
                    }
                }
                Attribute::Other { name, value: Term::List(_) }
                    if name == "nifs" && awaits_nifs =>
                {
                    awaits_nifs = false;
                    let title = "the module has NIFs, but never calls `erlang:load_nif/2`";
                    cx.report.add(Code::MissingLoadNif, at, title);
                }
                _ => {}
            },
            _ => {}
        }
    }
}

/// All that the forms for which `is_root` holds lead to.
fn reach(forms: &Forms, usages: &[&Usage], is_root: impl Fn(&Form) -> bool) -> Used {
    let roots = usages.iter().zip(forms.items).filter(|(_, item)| is_root(&item.form));
    let mut pending: Vec<_> = roots.map(|(&usage, _)| usage).collect();
    let mut used = Used::default();
    let mut defaults = FxHashSet::default();
    while let Some(usage) = pending.pop() {
        used.records.extend(usage.records.iter().cloned());
        let functions = usage.functions.iter().filter(|&it| used.functions.insert(it.clone()));
        let types = usage.types.iter().filter(|&it| used.types.insert(it.clone()));
        let functions = functions.filter_map(|function| forms.functions.get(function));
        let items = functions.chain(types.filter_map(|ty| forms.types.get(ty)));
        pending.extend(items.map(|&index| usages[index]));
        let new = usage.defaults.iter().filter(|&default| defaults.insert(default));
        pending
            .extend(new.filter_map(|(rank, field)| usages[forms.records[*rank]].fields.get(field)));
    }
    used
}
