//! Moves allocations to the branches that need them.
//!
//! ```text
//!   %2 = tuple(%0, %1)                     if is_atom(%0) then b1 else b2
//!   if is_atom(%0) then b1 else b2       b1:
//! b1:                                      %2 = tuple(%0, %1)
//!   return %2                              return %2
//! ```
//!
//! Nothing moves into a loop. A value that several branches need is made in each of them if it is
//! cheap, or if they lie outside its loop, and a block that raises always makes its own.

use std::mem::take;

use erlcast_abi::bits::SegmentType;
use erlcast_ir::analysis::{Loops, index};
use erlcast_ir::{BlockId, Body, Inst, Op, Terminator};
use la_arena::ArenaMap;
use smallvec::SmallVec;

use super::fold::{Definitions, as_suffix};
use super::ssa;
use super::types::Graph;

type Blocks = SmallVec<[BlockId; 2]>;

/// The most blocks that read a value which is moved, and the most dominators that are tried.
const REACH: usize = 48;
/// The most copies of a value that is not cheap.
const COPIES: usize = 3;

pub(super) fn sink(body: &mut Body) -> bool {
    let (graph, definitions) = (Graph::new(body), Definitions::of(body));
    let order = graph.cfg.reverse_postorder();
    let mut calls = ArenaMap::<BlockId, [usize; 2]>::new();
    for &id in order {
        let before = graph.dominators.parent(id).map_or(0, |it| calls[it][1]);
        calls.insert(id, [before, before + body.blocks[id].callees().count()]);
    }
    let mut raises = vec![false; body.blocks.len()];
    for &id in order.iter().rev() {
        raises[index(id)] = match body.blocks[id].terminator {
            Terminator::Jump { target, .. } => raises[index(target)],
            ref other => matches!(other, Terminator::Raise { .. }),
        };
    }
    let sinker =
        Sinker { loops: Loops::new(&graph.cfg, &graph.dominators), graph: &graph, calls, raises };

    let mut readers = vec![Blocks::new(); body.values.len()];
    let mut arrivals = ArenaMap::<BlockId, Vec<Inst>>::new();
    let mut is_copied = false;
    for &id in order.iter().rev() {
        let block = &mut body.blocks[id];
        block.terminator.uses().iter().for_each(|&it| readers[index(it)].push(id));
        let mut calls = sinker.calls[id][0] + block.insts.iter().filter(|it| is_call(it)).count();
        for inst in take(&mut block.insts).into_iter().rev() {
            calls -= usize::from(is_call(&inst));
            let is_cheap =
                inst.op == Op::BoxFloat || as_suffix(&definitions, inst.result).is_some();
            let mut needed = take(&mut readers[index(inst.result)]);
            needed.dedup();
            let places =
                is_movable(&inst.op).then(|| sinker.places(id, calls, is_cheap, needed)).flatten();
            let at = places.as_deref().unwrap_or(std::slice::from_ref(&id));
            inst.args.iter().for_each(|&it| readers[index(it)].extend_from_slice(at));
            is_copied |= at.len() > 1;
            match places {
                Some(places) => {
                    places.iter().for_each(|&it| arrivals.entry(it).or_default().push(inst.clone()))
                }
                None => block.insts.push(inst),
            }
        }
        block.insts.reverse();
    }
    let changed = arrivals.values().next().is_some();
    for (id, arrived) in arrivals {
        let insts = &mut body.blocks[id].insts;
        let start = insts.iter().take_while(|inst| matches!(inst.op, Op::Caught(_))).count();
        insts.splice(start..start, arrived.into_iter().rev());
    }
    if is_copied {
        ssa::restore(body);
    }
    changed
}

fn is_call(inst: &Inst) -> bool {
    matches!(inst.op, Op::Call(_))
}

fn is_movable(op: &Op) -> bool {
    match op {
        Op::Cons
        | Op::Tuple
        | Op::UpdateTuple { .. }
        | Op::Map
        | Op::Fun(_)
        | Op::BoxFloat
        | Op::BoxInt => true,
        Op::BitsRead(segment) => segment.ty == SegmentType::Bits,
        _ => false,
    }
}

struct Sinker<'a> {
    graph: &'a Graph,
    loops: Loops,
    /// The number of calls that dominate the start and the end of each block.
    calls: ArenaMap<BlockId, [usize; 2]>,
    raises: Vec<bool>,
}

impl Sinker<'_> {
    /// Where to make a value of `home` that follows `calls` calls, unless it should stay.
    fn places(
        &self,
        home: BlockId,
        calls: usize,
        is_cheap: bool,
        mut readers: Blocks,
    ) -> Option<Blocks> {
        if readers.is_empty() || readers.len() > REACH || readers.contains(&home) {
            return None;
        }
        let dominators = &self.graph.dominators;
        let up_from =
            |block| std::iter::successors(Some(block), |&it| dominators.parent(it)).take(REACH);
        let is_no_deeper =
            |block| self.loops.innermost(block).is_none_or(|it| self.loops.contains(it, home));
        let own_loop = self.loops.innermost(home);
        let is_outside = |block| own_loop.is_some_and(|it| !self.loops.contains(it, block));
        readers = readers
            .iter()
            .map(|&it| up_from(it).find(|&it| is_no_deeper(it)))
            .collect::<Option<_>>()?;
        self.keep_topmost(&mut readers);
        let (mut places, others): (Blocks, Blocks) =
            readers.into_iter().partition(|&it| is_cheap || self.raises[index(it)]);
        if others.len() <= COPIES && others.iter().all(|&it| is_outside(it)) {
            places.extend(others);
        } else {
            // Past a call, its operands would be saved instead of it.
            let suits = |&block: &BlockId| {
                others.iter().all(|&it| dominators.dominates(block, it))
                    && (block == home
                        || is_no_deeper(block)
                            && (self.calls[block][0] == calls || is_outside(block)))
            };
            places.push(up_from(others[0]).find(suits)?);
            self.keep_topmost(&mut places);
        }
        (!places.contains(&home)).then_some(places)
    }

    fn keep_topmost(&self, blocks: &mut Blocks) {
        blocks.sort();
        blocks.dedup();
        let all = blocks.clone();
        blocks.retain(|block| {
            !all.iter().any(|it| it != block && self.graph.dominators.dominates(*it, *block))
        });
    }
}
