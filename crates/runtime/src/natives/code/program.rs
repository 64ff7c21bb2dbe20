//! What the program has: its functions, its modules and its files.

use std::sync::LazyLock;

use erlcast_abi::natives;

use crate::heap::term::{FunRecord, Term};
use crate::heap::{Heap, external, literal};
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::{kernel, modules, program};

natives! {
    leaf "erlang":"function_exported"/3 => function_exported;
    leaf "erlang":"is_builtin"/3 => is_builtin;
    leaf "erlang":"module_loaded"/1 => module_loaded;
    leaf "erlang":"loaded"/0 => loaded;
    leaf "erlcast":"bytecode_info"/1 => bytecode_info;
    leaf "erlcast":"manifest"/0 => manifest;
    leaf "erlcast":"defer_kernel"/0 => |p| done(|| kernel::defer(p));
    leaf "erlcast":"kernel_started"/0 => |_| done(kernel::end_start);
}

fn done(effect: impl FnOnce()) -> Outcome<'static> {
    effect();
    Ok(atom!(ok))
}

fn function_exported<'a>(
    _: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    arity: Term<'a>,
) -> Outcome<'a> {
    let (module, name) = module.as_atom().zip(name.as_atom()).or_badarg()?;
    let arity = u8::try_from(arity.as_small().or_badarg()?);
    Ok(Term::bool(arity.is_ok_and(|arity| modules::is_exported(module, name, arity))))
}

fn is_builtin<'a>(
    _: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    arity: Term<'a>,
) -> Outcome<'a> {
    let (module, name) = module.atom_name().zip(name.atom_name()).or_badarg()?;
    let arity = u8::try_from(arity.as_small().or_badarg()?).ok();
    Ok(Term::bool(arity.is_some_and(|arity| {
        natives::find(module, name, arity).is_some() || is_shipped_built_in(module, name, arity)
    })))
}

/// Whether it is one of the built-in functions that the runtime has in Erlang.
fn is_shipped_built_in(module: &str, name: &str, arity: u8) -> bool {
    let is_it = |it: &&FunRecord| {
        (it.module().name(), it.name().name(), it.arity()) == (module, name, arity)
    };
    matches!(module, "erlang" | "erts_internal" | "error_logger" | "os" | "unicode")
        && program::overrides().iter().any(is_it)
}

fn module_loaded<'a>(_: &'a Process, module: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(modules::is_loaded(module.as_atom().or_badarg()?)))
}

fn loaded(p: &Process) -> Outcome<'_> {
    Ok(p.list(modules::loaded().into_iter().map(|module| module.term())))
}

fn bytecode_info<'a>(p: &'a Process, module: Term<'a>) -> Outcome<'a> {
    Ok(modules::bytecode_info(p, module.as_atom().or_badarg()?).unwrap_or(Term::bool(false)))
}

fn manifest(_: &Process) -> Outcome<'_> {
    static MANIFEST: LazyLock<Option<Term<'static>>> = LazyLock::new(|| {
        external::decode(&Heap::default(), program::manifest()).map(literal::make)
    });
    MANIFEST.or_badarg()
}
