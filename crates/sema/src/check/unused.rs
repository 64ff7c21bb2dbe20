//! The definitions that nothing uses.

use erlcast_syntax::ast::{Attribute, Form, NameArity};
use erlcast_term::{Atom, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::codes::Code;
use super::declarations::Declarations;
use super::report::{self, Part};
use super::{Context, name_arity};

/// What a form, or the default of a field, refers to.
#[derive(Default)]
pub(super) struct Usage {
    /// The functions of this module, and the imported ones.
    pub(super) functions: Vec<NameArity>,
    pub(super) records: Vec<Atom>,
    pub(super) types: Vec<NameArity>,
    /// The defaults that it evaluates, each as its record's item and its field's position.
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

pub(super) fn check(module: &Declarations, forms: &mut [Context]) {
    // What a broken form uses is not known.
    if module.items.iter().any(|item| item.recovered) {
        return;
    }
    let anywhere = reach(module, forms, |_| true);
    let from_outside = reach(module, forms, |form| match form {
        Form::Function(it) => module.is_exported(&name_arity(&it.name, it.arity as usize)),
        Form::Type(_) => false,
        _ => true,
    });
    let mut awaits_nifs = !forms.iter().any(|cx| cx.usage.loads_nif);
    for (cx, item) in forms.iter_mut().zip(module.items) {
        let at = module.name_of(cx.index);
        match &item.form {
            Form::Function(it) => {
                let function = name_arity(&it.name, it.arity as usize);
                if !from_outside.functions.contains(&function)
                    && !module.is_exported(&function)
                    && !module.options.lists_function("nowarn_unused_function", &function)
                {
                    let title = format!("function `{}` is unused", report::function(&function));
                    let note = cx.report.add(Code::UnusedFunction, at, title);
                    if anywhere.functions.contains(&function) {
                        note.label("only unused functions call it");
                    }
                }
            }
            Form::Record(it) if module.is_in_own_file(cx.index) => {
                let name = &it.name.text;
                if !anywhere.records.contains(name) && module.records[name].index == cx.index {
                    cx.report.add(
                        Code::UnusedRecord,
                        at,
                        format!("record `{}` is unused", report::atom(name)),
                    );
                }
            }
            Form::Type(it) if module.is_in_own_file(cx.index) => {
                let ty = name_arity(&it.name.text, it.parameters.len());
                if !from_outside.types.contains(&ty) && module.types[&ty] == cx.index {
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
fn reach(module: &Declarations, forms: &[Context], is_root: impl Fn(&Form) -> bool) -> Used {
    let roots = forms.iter().zip(module.items).filter(|(_, item)| is_root(&item.form));
    let mut pending: Vec<_> = roots.map(|(cx, _)| &cx.usage).collect();
    let mut used = Used::default();
    let mut defaults = FxHashSet::default();
    while let Some(usage) = pending.pop() {
        used.records.extend(usage.records.iter().cloned());
        let functions = usage.functions.iter().filter(|&it| used.functions.insert(it.clone()));
        let types = usage.types.iter().filter(|&it| used.types.insert(it.clone()));
        let functions = functions.filter_map(|function| module.functions.get(function));
        let items = functions.chain(types.filter_map(|ty| module.types.get(ty)));
        pending.extend(items.map(|&index| &forms[index].usage));
        let new = usage.defaults.iter().filter(|&default| defaults.insert(default));
        pending.extend(new.filter_map(|(record, field)| forms[*record].usage.fields.get(field)));
    }
    used
}
