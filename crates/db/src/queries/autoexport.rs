//! What EUnit's header has a parse transform do, done in place for an editor.
//!
//! An editor defines `TEST`, so most modules with tests in them ask for `eunit_autoexport`. To start
//! a VM for it takes some fifty times as long as the rest of a check, after every edit, and the tree
//! that comes back has no spans for fixes to use. A build runs the real transform.

use std::sync::Arc;

use erlcast_syntax::ast::{Attribute, Expr, Form, Item, Module, NameArity};
use erlcast_term::Term;

/// The ends of the names of the functions without arguments that the transform exports.
const SUFFIXES: [&str; 3] = ["_test", "_test_", "_exported_"];

/// Puts an export of the module's tests in the place of its request for the transform.
pub(super) fn export_tests(module: &mut Module) {
    let Some(request) = module.items.iter().position(is_request) else { return };
    let functions =
        module.functions().map(|(it, _)| NameArity { name: it.name.clone(), arity: it.arity });
    let mut tests: Vec<_> = functions.collect();
    if !tests.iter().any(is_runner) && names_runner(module) {
        // Only the transform can define it.
        return;
    }
    tests.retain(|function| match function.arity {
        0 => SUFFIXES.iter().any(|suffix| function.name.ends_with(suffix)),
        1 => function.name == "eunit_wrapper_",
        _ => false,
    });
    tests.retain(|test| !exports(module).any(|exported| exported == test));
    tests.sort_unstable();
    tests.dedup();

    let item = module.items.remove(request);
    // The header may come after a function, and an export may not.
    let is_name = |item: &Item| matches!(&item.form, Form::Attribute(it) if matches!(**it, Attribute::Module { .. }));
    if let Some(name) = module.items.iter().position(is_name) {
        let form = Form::Attribute(Arc::new(Attribute::Export(tests)));
        module.items.insert(name + 1, Item { form, ..item });
    }
}

fn is_request(item: &Item) -> bool {
    let Form::Attribute(attribute) = &item.form else { return false };
    let Attribute::Other { name, value } = &**attribute else { return false };
    name == "compile"
        && matches!(value.as_tuple(), Some([key, Term::Atom(module)])
            if key.is_atom("parse_transform") && module == "eunit_autoexport")
}

fn exports(module: &Module) -> impl Iterator<Item = &NameArity> {
    module.attributes().flat_map(|attribute| match attribute {
        Attribute::Export(functions) => &functions[..],
        _ => &[],
    })
}

/// Whether it is the `test/0` that the transform adds to a module that has none.
pub(super) fn is_runner(function: &NameArity) -> bool {
    function.name == "test" && function.arity == 0
}

fn names_runner(module: &Module) -> bool {
    let is_called = module.functions().any(|(function, _)| {
        let nodes = &function.nodes;
        nodes.exprs.values().any(|expr| match expr {
            Expr::LocalFun(name) => is_runner(name),
            Expr::Call { callee, args } if args.is_empty() => {
                let name = match nodes[*callee] {
                    Expr::Remote { function, .. } => function,
                    _ => *callee,
                };
                nodes[name].as_atom().is_some_and(|name| name == "test")
            }
            _ => false,
        })
    });
    is_called || exports(module).any(is_runner)
}
