//! The unit between the runtime and the user's `main`.

use erlcast_abi::code::Raise;
use erlcast_db::queries::ENTRY;
use erlcast_ir::{BodyBuilder, Callee, Op, Unit, UnitBuilder};
use erlcast_term::{Mfa, Term};

/// A function that calls `main` with the program's arguments, or given the atom `on_load`, calls
/// each of those functions. A `main` that `is_interpreted` is called through its cell.
pub(super) fn entry<'a>(
    main: &Mfa,
    is_interpreted: bool,
    on_load: impl IntoIterator<Item = &'a Mfa>,
) -> Unit {
    let mut body = BodyBuilder::function(ENTRY.clone());
    let arguments = body.arguments().to_vec();
    let (loading, running) = (body.block(), body.block());
    body.switch(arguments[0], vec![(Term::atom("on_load"), loading)], running);
    body.switch_to(running);
    let mut operands = arguments[..main.arity.into()].to_vec();
    if is_interpreted {
        operands.push(body.constant(Term::ExternalFun(main.clone().into())));
        body.tail_call(Callee::Fun, &operands);
    } else {
        body.tail_call(Callee::Function(main.clone()), &operands);
    }

    body.switch_to(loading);
    for function in on_load {
        let result = body.inst(Op::Call(Callee::Function(function.clone())), &[], None);
        let (loaded, failed) = (body.block(), body.block());
        body.switch(result, vec![(Term::atom("ok"), loaded)], failed);
        body.switch_to(failed);
        let tag = body.constant(Term::atom("on_load_function_failed"));
        let module = body.constant(Term::Atom(function.module.clone()));
        let site = body.site(None);
        body.raise(Raise::Tagged, &[tag, module, result], Some(site), None);
        body.switch_to(loaded);
    }
    let done = body.constant(Term::atom("ok"));
    body.ret(done);
    let mut unit = UnitBuilder::new(ENTRY.clone());
    unit.define(Unit::MAIN, body.finish());
    unit.finish()
}
