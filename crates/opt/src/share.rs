//! Makes one block of several that do the same, as the clauses of a generated table often do.
//!
//! ```text
//!   switch %0 [1: b1, 5: b2] else b3         switch %0 [1: b1, 5: b1] else b3
//! b1:                                      b1:
//!   %2 = cons(1, %1)                         %2 = cons(%0, %1)
//!   return %2                                return %2
//! b2:
//!   %3 = cons(5, %1)
//!   return %3
//! ```
//!
//! Only blocks that leave the function are compared, so nothing else reads what they define. Their
//! sites must be the same too, so no trace changes.

use std::collections::hash_map::Entry;

use erlcast_ir::analysis::Cfg;
use erlcast_ir::{Block, BlockId, Body, Repr, Terminator, ValueId};
use la_arena::{ArenaMap, RawIdx};
use rustc_hash::FxHashMap;

pub(super) fn share(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let mut firsts = FxHashMap::<Block, BlockId>::default();
    let mut replacements = ArenaMap::new();
    for &id in cfg.reverse_postorder() {
        if !is_exit(body, &cfg, id) {
            continue;
        }
        match firsts.entry(shape(body, generalised(body, &cfg, id))) {
            Entry::Occupied(first) => _ = replacements.insert(id, *first.get()),
            Entry::Vacant(place) => _ = place.insert(id),
        }
    }
    if replacements.values().next().is_none() {
        return false;
    }
    for &first in replacements.values() {
        body.blocks[first] = generalised(body, &cfg, first);
    }
    for block in body.blocks.values_mut() {
        block.terminator.map_successors(|it| replacements.get(it).copied().unwrap_or(it));
    }
    true
}

/// Whether a block does some work and leaves the function, and only tests lead to it.
fn is_exit(body: &Body, cfg: &Cfg, id: BlockId) -> bool {
    let (block, sources) = (&body.blocks[id], cfg.predecessors(id));
    let is_test = |&source: &BlockId| {
        matches!(
            body.blocks[source].terminator,
            Terminator::Branch { .. } | Terminator::Switch { .. }
        )
    };
    let leaves = match block.terminator {
        Terminator::Return(_) => !block.insts.is_empty(),
        ref other => matches!(other, Terminator::TailCall { .. }),
    };
    leaves && !sources.is_empty() && sources.iter().all(is_test)
}

/// The block with the value of a switch in the place of the one constant that leads to it.
fn generalised(body: &Body, cfg: &Cfg, id: BlockId) -> Block {
    let mut block = body.blocks[id].clone();
    let &[source] = cfg.predecessors(id) else { return block };
    let Terminator::Switch { value, cases, default } = &body.blocks[source].terminator else {
        return block;
    };
    let mut own = cases.iter().filter(|case| case.1 == id);
    if let (Some((constant, _)), None) = (own.next(), own.next())
        && *default != id
        && body.values[*value].repr == Repr::Term
    {
        let is_case =
            |it: ValueId| body.values[it].repr == Repr::Term && body.constant(it) == Some(constant);
        block.uses_mut().filter(|it| is_case(**it)).for_each(|it| *it = *value);
    }
    block
}

/// The block with what it defines numbered from the end of the body's values.
fn shape(body: &Body, mut block: Block) -> Block {
    let numbers = (body.values.len() as u32..).map(|it| ValueId::from_raw(RawIdx::from_u32(it)));
    let own: FxHashMap<_, _> = block.definitions().zip(numbers).collect();
    block.map_definitions(|it| own[&it]);
    block.uses_mut().for_each(|it| *it = own.get(it).copied().unwrap_or(*it));
    block
}
