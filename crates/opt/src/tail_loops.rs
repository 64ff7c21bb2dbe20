//! Turns the tail calls of a body to itself into jumps.
//!
//! ```text
//! b0(%0):                       b0(%0):
//!   %1 = tail(%0)                 jump b1(%0)
//!   tail_call m:f/1(%1)         b1(%1):
//!                                 %2 = tail(%1)
//!                                 jump b1(%2)
//! ```

use std::mem::take;

use erlcast_ir::{Block, Body, BodyId, Callee, Repr, Terminator, Unit, Values};

/// Whether `callee` names the body `id`.
pub(super) fn names(callee: &Callee, unit: &Unit, id: BodyId) -> bool {
    match callee {
        Callee::Function(name) => id == Unit::MAIN && *name == unit.name,
        Callee::Body(body) => *body == id,
        _ => false,
    }
}

pub(super) fn make_loop(unit: &mut Unit, id: BodyId) -> bool {
    let repeats = |block: &Block| matches!(&block.terminator, Terminator::TailCall { callee, .. } if names(callee, unit, id));
    let latches: Vec<_> =
        unit.bodies[id].blocks.iter().filter(|(_, it)| repeats(it)).map(|it| it.0).collect();
    if latches.is_empty() {
        return false;
    }
    let body = &mut unit.bodies[id];
    let head = body.blocks.alloc(Block::default());
    for latch in latches {
        let terminator = &mut body.blocks[latch].terminator;
        *terminator = Terminator::Jump { target: head, args: terminator.uses().into() };
    }
    body.blocks[head] = take(&mut body.blocks[Body::ENTRY]);
    let args: Values =
        (0..body.blocks[head].params.len()).map(|_| body.add_value(Repr::Term)).collect();
    body.blocks[Body::ENTRY] = Block { params: args.to_vec(), ..Block::jump(head, args) };
    true
}
