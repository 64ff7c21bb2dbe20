//! Which functions of a module a NIF may take the place of.

use std::collections::BTreeSet;

use erlcast_syntax::ast::{Attribute, Expr, Form, Function, Module, NameArity};
use erlcast_term::Term;

use crate::interface::{flatten, function_of};

/// The functions that `-nifs` lists, or all if the module has no such attribute. Nothing if the
/// module cannot load a NIF, which only its own call of `erlang:load_nif/2` can.
pub fn nifs(module: &Module) -> Option<BTreeSet<NameArity>> {
    if !module.functions().any(|(function, _)| mentions_load_nif(function)) {
        return None;
    }
    let all = module.functions().map(|(function, _)| function);
    let all = all.map(|function| NameArity { name: function.name.clone(), arity: function.arity });
    let declared = declared(module);
    Some(all.filter(|name| declared.as_ref().is_none_or(|names| names.contains(name))).collect())
}

fn declared(module: &Module) -> Option<BTreeSet<NameArity>> {
    let mut nifs: Option<BTreeSet<_>> = None;
    for item in &module.items {
        if let Form::Attribute(attribute) = &item.form
            && let Attribute::Other { name, value } = &**attribute
            && name == "nifs"
        {
            nifs.get_or_insert_default().extend(flatten(value).iter().filter_map(function_of));
        }
    }
    nifs
}

fn mentions_load_nif(function: &Function) -> bool {
    let mut exprs = function.nodes.exprs.values();
    exprs.any(|expr| matches!(expr, Expr::Literal(Term::Atom(name)) if name == "load_nif"))
}
