//! Turns recursion under a cons into a loop that builds the list from the front.
//!
//! ```text
//! %2 = call m:f/1(%1) @0          %3 = list_append(%last, %0)
//! %3 = cons(%0, %2)               jump b1(%1, %first, %3)
//! return %3
//! ...                             ...
//! return []                       %4 = list_close(%first, %last, [])
//!                                 return %4
//! ```
//!
//! A trace must still show the frames that the recursion would have had. With one recursive call,
//! they count as one frame however many they are: so the first round stays as it is, and the loop
//! is a copy of the body that is inlined at that call. With several, the trace depends on which
//! were taken. Then only a body without effects becomes a loop, and if that fails it starts again
//! from its arguments in a recursive copy, which fails in the same way and with the right trace.
//!
//! The copy need not have a large clause that ends the list. If only tests lead to that, the loop
//! calls the function instead, whose first round repeats them.

use erlcast_ir::{
    Block, BlockId, Body, BodyId, Callee, Failure, Inst, Op, Repr, SiteId, Terminator, Unit,
    ValueId, Values,
};
use rustc_hash::FxHashSet;

use super::splice::{CALL_SIZE, block_size, catch_failures, copy, size, take_result};
use super::tail_loops::names;

/// The largest body that is worth having twice.
const BODY_SIZE: usize = 120;
/// The largest way out of the loop that is.
const EXIT_SIZE: usize = 5 * CALL_SIZE;

pub(super) fn make_loop(unit: &mut Unit, id: BodyId) -> bool {
    let original = &unit.bodies[id];
    let Some(own) =
        original.blocks.values().flat_map(Block::callees).find(|it| names(it, unit, id)).cloned()
    else {
        return false;
    };
    let steps: Vec<_> =
        original.blocks.iter().filter_map(|(id, it)| Some((id, step(it, &own)?))).collect();
    // A recursion that never ends has to run out of stack, and not out of memory.
    let ends = |block: &Block| match &block.terminator {
        Terminator::TailCall { callee, .. } => *callee != own,
        Terminator::Return(_) => step(block, &own).is_none(),
        _ => false,
    };
    if size(original) > BODY_SIZE || !original.blocks.values().any(ends) {
        return false;
    }
    match &steps[..] {
        [] => return false,
        [(block, step)] => peel(&mut unit.bodies[id], *block, step, &own),
        _ if id == Unit::MAIN && original.blocks.values().all(|it| is_repeatable(it, &own)) => {
            let mut recursive = original.clone();
            let again = unit.bodies.alloc(recursive.clone());
            redirect(&mut recursive, &own, again);
            unit.bodies[again] = recursive;
            restartable(&mut unit.bodies[id], again, &own);
        }
        _ => return false,
    }
    true
}

/// A recursive call whose result is returned as the tail of new cells.
struct Step {
    /// The instructions of its block, without the call and the cells.
    rest: Vec<Inst>,
    args: Values,
    site: Option<SiteId>,
    /// The heads of the cells, from the front.
    heads: Values,
}

fn step(block: &Block, own: &Callee) -> Option<Step> {
    let Terminator::Return(mut list) = block.terminator else { return None };
    let at = block.insts.iter().rposition(|inst| inst.op.can_fail() || inst.op.has_effect())?;
    let call =
        Some(&block.insts[at]).filter(|it| matches!(&it.op, Op::Call(callee) if callee == own))?;
    let (mut heads, mut cells, mut later) = (Values::new(), Values::new(), Vec::new());
    for inst in block.insts[at + 1..].iter().rev() {
        if inst.result == list && inst.op == Op::Cons {
            heads.push(inst.args[0]);
            list = inst.args[1];
            cells.push(list);
        } else {
            later.push(inst);
        }
    }
    let mut others = later.iter().flat_map(|inst| &inst.args).chain(&heads);
    let is_step = list == call.result && !heads.is_empty() && !others.any(|it| cells.contains(it));
    let rest = block.insts[..at].iter().chain(later.into_iter().rev()).cloned();
    is_step.then(|| Step { rest: rest.collect(), args: call.args.clone(), site: call.site, heads })
}

/// Whether running `block` twice is the same as running it once, and no trace is seen in it.
fn is_repeatable(block: &Block, own: &Callee) -> bool {
    let step = step(block, own);
    let insts = step.as_ref().map_or(&block.insts, |it| &it.rest);
    !insts.iter().chain(block.terminator.inst()).any(|inst| inst.op.has_effect())
        && block.callees().all(|it| it == own)
        && block.terminator.handler().is_none()
}

fn redirect(body: &mut Body, from: &Callee, to: BodyId) {
    for block in body.blocks.values_mut() {
        block.callees_mut().filter(|it| *it == from).for_each(|it| *it = Callee::Body(to));
    }
}

fn peel(body: &mut Body, block: BlockId, step: &Step, own: &Callee) {
    let blocks = add_loop(body, step.site, own);
    share_exits(body, &blocks, step.site, own);
    body.blocks[block].insts.clone_from(&step.rest);
    let first = append(body, block, Op::ListOpen, &[]);
    go_round(body, block, step, blocks[0], [first, first]);
}

/// Replaces each large way out of the loop of `blocks` with a call of the function itself.
fn share_exits(body: &mut Body, blocks: &[BlockId], site: Option<SiteId>, own: &Callee) {
    let head = blocks[0];
    let goes_round = |block: BlockId| body.blocks[block].terminator.successors().contains(&head);
    let is_inside = |block| reachable(body, block).iter().any(|&it| goes_round(it));
    let inside: Vec<_> = blocks.iter().copied().filter(|&it| is_inside(it)).collect();
    let tests: Vec<_> = inside.iter().copied().filter(|&it| !goes_round(it)).collect();
    let is_pure = |block: &Block| {
        !block.all_insts().any(|inst| inst.op.has_effect()) && block.terminator.handler().is_none()
    };
    if !tests.iter().all(|&it| is_pure(&body.blocks[it])) {
        return;
    }
    let is_large = |exit| {
        let sizes = reachable(body, exit).into_iter().map(|it| block_size(&body.blocks[it]));
        body.blocks[exit].params.is_empty() && sizes.sum::<usize>() > EXIT_SIZE
    };
    let exits = tests.iter().flat_map(|&it| body.blocks[it].terminator.successors());
    let large: Vec<_> = exits.filter(|it| !inside.contains(it) && is_large(*it)).collect();
    if large.is_empty() {
        return;
    }

    let params = body.blocks[head].params.clone();
    let (args, &[first, last]) = params.split_last_chunk().expect("the head takes the list's ends");
    let terminator = Terminator::TailCall { callee: own.clone(), args: Values::from_slice(args) };
    let shared = body.blocks.alloc(Block { terminator, ..Block::default() });
    close(body, shared, site, [first, last]);
    for block in tests {
        let terminator = &mut body.blocks[block].terminator;
        terminator.map_successors(|it| if large.contains(&it) { shared } else { it });
    }
}

/// The blocks that can be reached from `start`, with itself.
fn reachable(body: &Body, start: BlockId) -> FxHashSet<BlockId> {
    let (mut seen, mut work) = (FxHashSet::default(), vec![start]);
    while let Some(block) = work.pop() {
        if seen.insert(block) {
            work.extend(body.blocks[block].terminator.successors());
        }
    }
    seen
}

fn restartable(body: &mut Body, again: BodyId, own: &Callee) {
    let mut blocks = add_loop(body, None, own);
    let mut args = Values::from_slice(body.params());
    let terminator = Terminator::TailCall { callee: Callee::Body(again), args: args.clone() };
    let restart = body.blocks.alloc(Block { terminator, ..Block::default() });
    catch_failures(body, &mut blocks, Failure::Guard(restart));
    body.blocks[Body::ENTRY].insts.clear();
    let first = append(body, Body::ENTRY, Op::ListOpen, &[]);
    args.extend([first, first]);
    body.blocks[Body::ENTRY].terminator = Terminator::Jump { target: blocks[0], args };
}

/// Adds a copy of the body, whose head takes the arguments and then the ends of an open list.
fn add_loop(body: &mut Body, site: Option<SiteId>, own: &Callee) -> Vec<BlockId> {
    let blocks = copy(body, &body.clone(), site);
    let (head, ends) = (blocks[0], [(); 2].map(|()| body.add_value(Repr::Term)));
    body.blocks[head].params.extend(ends);
    for &block in &blocks {
        if let Some(step) = step(&body.blocks[block], own) {
            body.blocks[block].insts.clone_from(&step.rest);
            go_round(body, block, &step, head, ends);
        } else if let Terminator::TailCall { callee, args } = &body.blocks[block].terminator
            && callee == own
        {
            let args = args.iter().copied().chain(ends).collect();
            body.blocks[block].terminator = Terminator::Jump { target: head, args };
        } else {
            close(body, block, site, ends);
        }
    }
    blocks
}

/// If `block` leaves the function, makes its result the tail of the open list.
fn close(body: &mut Body, block: BlockId, site: Option<SiteId>, [first, last]: [ValueId; 2]) {
    if let Some(tail) = take_result(body, block, site) {
        let list = append(body, block, Op::ListClose, &[first, last, tail]);
        body.blocks[block].terminator = Terminator::Return(list);
    }
}

fn go_round(
    body: &mut Body,
    block: BlockId,
    step: &Step,
    head: BlockId,
    [first, last]: [ValueId; 2],
) {
    let last =
        step.heads.iter().fold(last, |last, &it| append(body, block, Op::ListAppend, &[last, it]));
    let args = step.args.iter().copied().chain([first, last]).collect();
    body.blocks[block].terminator = Terminator::Jump { target: head, args };
}

fn append(body: &mut Body, block: BlockId, op: Op, args: &[ValueId]) -> ValueId {
    let inst = body.new_inst(op, args);
    let result = inst.result;
    body.blocks[block].insts.push(inst);
    result
}
