//! Tests for the base case of a branching recursion before each call. Half or more of the calls in
//! a walk of a tree are to its leaves, and this spares them.
//!
//! ```text
//! %2 = call m:size/1(%1)          if exact(%1, leaf) then b1 else b2
//!                               b1: jump b3(0)
//!                               b2: %3 = call m:size/1(%1)
//!                                   jump b3(%3)
//!                               b3(%2):
//! ```
//!
//! What is copied cannot fail and has no effect, so no trace changes.

use erlcast_ir::analysis::Cfg;
use erlcast_ir::compact::compact_body;
use erlcast_ir::{Block, Body, BodyId, Callee, Op, Terminator, Unit};

use super::splice::{block_size, expand, size};
use super::tail_loops::names;

/// The largest body whose calls are worth the code.
const BODY_SIZE: usize = 80;
/// The most that is copied to each call.
const COPY_SIZE: usize = 6;

pub(super) fn peel(unit: &mut Unit, id: BodyId) -> bool {
    let body = &unit.bodies[id];
    let insts = body.blocks.values().flat_map(Block::all_insts);
    let calls: Vec<_> = insts
        .filter_map(|inst| match &inst.op {
            Op::Call(callee) if names(callee, unit, id) => Some(callee.clone()),
            _ => None,
        })
        .collect();
    // Any other body is there for a rare case.
    let is_hot = id == Unit::MAIN || body.is_fun;
    let Some(stub) =
        calls.get(1).filter(|_| is_hot && size(body) <= BODY_SIZE).and_then(|it| stub(body, it))
    else {
        return false;
    };
    let body = &mut unit.bodies[id];
    for block in body.block_ids() {
        expand(body, block, |call| {
            (!call.is_tail && call.callee() == Some(&calls[1])).then(|| (stub.clone(), ()))
        });
    }
    true
}

/// A body that returns where `body` does so at once, and otherwise calls it.
fn stub(body: &Body, callee: &Callee) -> Option<Body> {
    let (cfg, mut stub) = (Cfg::new(body), body.clone());
    let call = Terminator::TailCall { callee: callee.clone(), args: body.params().into() };
    let mut returns = Vec::new();
    for &id in cfg.reverse_postorder().iter().rev() {
        let block = &mut stub.blocks[id];
        let is_plain = block.insts.iter().all(|inst| !inst.op.can_fail() && !inst.op.has_effect());
        let leads_to_return = match &block.terminator {
            Terminator::Return(_) => true,
            Terminator::Jump { .. } | Terminator::Branch { .. } | Terminator::Switch { .. } => {
                block.terminator.successors().iter().any(|it| returns.contains(it))
            }
            _ => false,
        };
        if is_plain && leads_to_return {
            returns.push(id);
        } else {
            (block.insts, block.terminator) = (Vec::new(), call.clone());
        }
    }
    compact_body(&mut stub);
    let copied =
        stub.blocks.values().filter(|it| !matches!(it.terminator, Terminator::TailCall { .. }));
    let cfg = Cfg::new(&stub);
    let is_short = copied.map(block_size).sum::<usize>() <= COPY_SIZE
        && !cfg.reverse_postorder().iter().any(|&it| cfg.is_loop_head(it));
    (is_short && returns.contains(&Body::ENTRY)).then(|| with_one_call(stub))
}

/// Makes the tail calls of `stub`, which are all alike, one.
fn with_one_call(mut stub: Body) -> Body {
    let shared = stub.blocks.alloc(Block::default());
    for id in stub.block_ids().filter(|&it| it != shared) {
        if matches!(stub.blocks[id].terminator, Terminator::TailCall { .. }) {
            let jump = Terminator::Jump { target: shared, args: Default::default() };
            stub.blocks[shared].terminator =
                std::mem::replace(&mut stub.blocks[id].terminator, jump);
        }
    }
    stub
}
