//! The program as a whole, and its functions.

use std::collections::HashSet;
use std::sync::LazyLock;

use erlcast_abi::natives;

use crate::heap::atom::Atom;
use crate::heap::external;
use crate::heap::term::Term;
use crate::heap::{Heap, literal};
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::program;

natives! {
    leaf "erlang":"function_exported"/3 => function_exported;
    leaf "erlang":"is_builtin"/3 => is_builtin;
    leaf "erlang":"module_loaded"/1 => module_loaded;
    leaf "erlang":"loaded"/0 => loaded;
    leaf "erlcast":"manifest"/0 => manifest;
}

static MODULES: LazyLock<HashSet<Atom>> =
    LazyLock::new(|| program::exports().map(|fun| fun.module()).collect());

fn function_exported<'a>(
    _: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    arity: Term<'a>,
) -> Outcome<'a> {
    let (module, name) = module.as_atom().zip(name.as_atom()).or_badarg()?;
    let arity = u8::try_from(arity.as_small().or_badarg()?).ok();
    let fun = arity.and_then(|arity| program::export(module, name, arity));
    Ok(Term::bool(fun.is_some_and(|fun| fun.is_defined())))
}

fn is_builtin<'a>(
    _: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    arity: Term<'a>,
) -> Outcome<'a> {
    let (module, name) = module.atom_name().zip(name.atom_name()).or_badarg()?;
    let arity = u8::try_from(arity.as_small().or_badarg()?).ok();
    Ok(Term::bool(arity.and_then(|arity| natives::find(module, name, arity)).is_some()))
}

fn module_loaded<'a>(_: &'a Process, module: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(MODULES.contains(&module.as_atom().or_badarg()?)))
}

fn loaded(p: &Process) -> Outcome<'_> {
    let mut modules: Vec<_> = MODULES.iter().copied().collect();
    modules.sort_unstable();
    Ok(p.list(modules.into_iter().map(|module| module.term())))
}

fn manifest(_: &Process) -> Outcome<'_> {
    static MANIFEST: LazyLock<Option<Term<'static>>> = LazyLock::new(|| {
        external::decode(&Heap::default(), program::manifest()).map(literal::make)
    });
    MANIFEST.or_badarg()
}
