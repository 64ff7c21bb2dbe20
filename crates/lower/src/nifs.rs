//! Makes the units of a module that loads NIFs give way to them.
//!
//! A function that a NIF may replace starts by looking at a cell, which the runtime fills when it
//! loads one. The test is ordinary code, so inlining takes it along, and no pass can conclude from
//! the stub what the function does.
//!
//! ```text
//! b0(%0):                      b0(%0):
//!   raise error(not_loaded)      %1 = native erlcast:has_nif/1(fun 'm/nif':f/1)
//!                                switch %1, [0: b1], b2
//!                              b1:
//!                                raise error(not_loaded)
//!                              b2:
//!                                tail_call fun(%0, fun 'm/nif':f/1)
//! ```

use std::collections::BTreeSet;
use std::sync::Arc;

use erlcast_abi::natives::nif_cells;
use erlcast_ir::{Block, BlockId, Body, Callee, Inst, Repr, Terminator, Unit, ValueId};
use erlcast_sema::Interface;
use erlcast_syntax::ast::NameArity;
use erlcast_term::{Mfa, Term};

use super::code::{internal, native};
use super::generated::functions;

/// Adapts a unit of the module of `interface`, of whose functions NIFs may replace `nifs`.
pub fn admit_nifs(mut unit: Unit, interface: &Interface, nifs: &BTreeSet<NameArity>) -> Unit {
    let others = interface.functions.difference(nifs).chain(&interface.generated);
    let caller =
        [Term::Atom(interface.name.clone()), Term::tuple([functions(nifs), functions(others)])];
    for body in unit.bodies.values_mut() {
        name_caller_of_loads(body, &caller);
    }
    let name = NameArity { name: unit.name.function.clone(), arity: unit.name.arity.into() };
    let body = &mut unit.bodies[Unit::MAIN];
    if nifs.contains(&name) {
        call_nif_if_loaded(body);
    } else if (name.name.as_str(), name.arity) == ("module_info", 1) {
        list_loaded_nifs(body);
    }
    unit
}

/// `erlang:load_nif/2` acts on the module that calls it, so each call must say which that is.
fn name_caller_of_loads(body: &mut Body, caller: &[Term; 2]) {
    let plain = native("erlang", "load_nif", 2);
    if !body.blocks.values().flat_map(Block::all_insts).any(|inst| inst.op == plain) {
        return;
    }
    let caller = caller.clone().map(|term| body.add_constant(Repr::Term, term));
    for inst in body.blocks.values_mut().flat_map(Block::all_insts_mut) {
        if inst.op == plain {
            inst.op = internal("load_nif", 4);
            inst.args.extend(caller);
        }
    }
}

fn call_nif_if_loaded(body: &mut Body) {
    let Mfa { module, function, arity } = &body.name;
    let cell = Mfa::new(nif_cells(module), function.clone(), *arity);
    let cell = body.add_constant(Repr::Term, Term::ExternalFun(Arc::new(cell)));
    let args = body.params().iter().copied().chain([cell]).collect();
    let stub = move_entry(body);
    let nif = add_block(body, Vec::new(), Terminator::TailCall { callee: Callee::Fun, args });
    let test = body.new_inst(internal("has_nif", 1), &[cell]);
    choose(body, test.result, (Term::Int(0), stub), nif);
    body.blocks[Body::ENTRY].insts.push(test);
}

/// Has `module_info(nifs)` ask the runtime.
fn list_loaded_nifs(body: &mut Body) {
    let module = body.add_constant(Repr::Term, Term::Atom(body.name.module.clone()));
    let list = body.new_inst(internal("loaded_nifs", 1), &[module]);
    let (other_keys, result) = (move_entry(body), list.result);
    let answer = add_block(body, vec![list], Terminator::Return(result));
    choose(body, body.params()[0], (Term::atom("nifs"), answer), other_keys);
}

/// Moves the code of the entry to a new block.
fn move_entry(body: &mut Body) -> BlockId {
    let entry = &mut body.blocks[Body::ENTRY];
    let (insts, terminator) =
        (std::mem::take(&mut entry.insts), std::mem::take(&mut entry.terminator));
    add_block(body, insts, terminator)
}

fn add_block(body: &mut Body, insts: Vec<Inst>, terminator: Terminator) -> BlockId {
    body.blocks.alloc(Block { params: Vec::new(), insts, terminator })
}

/// Ends the entry with a switch of one case.
fn choose(body: &mut Body, value: ValueId, case: (Term, BlockId), default: BlockId) {
    body.blocks[Body::ENTRY].terminator = Terminator::Switch { value, cases: vec![case], default };
}
