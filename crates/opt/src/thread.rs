//! Takes a jump straight past the tests that its arguments decide.
//!
//! ```text
//! b1: jump b3(error)                       b1: jump b5
//! b2: %1 = tuple(ok, %0)                   b2: %1 = tuple(ok, %0)
//!     jump b3(%1)                              jump b4
//! b3(%2):
//!     if is_tuple[2](%2) then b4 else b5
//! ```
//!
//! The few instructions on the way are copied. No path enters a loop but through its head.

use erlcast_ir::{Block, BlockId, Body, Op, Terminator, ValueId, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fold::Definitions;
use super::types::{Flow, Graph};
use super::{Context, ssa};

/// The most blocks and instructions on a path.
const PATH_SIZE: usize = 20;
/// The most cases in a switch on a path.
const CASES: usize = 64;

/// The blocks to copy, and then the block to go on at.
type Path = SmallVec<[BlockId; 4]>;

pub(super) fn thread(body: &mut Body, context: &Context<'_>) -> bool {
    let tests_param = |block: &Block| {
        !block.params.is_empty()
            && matches!(block.terminator, Terminator::Branch { .. } | Terminator::Switch { .. })
    };
    if !body.blocks.values().skip(1).any(tests_param) {
        return false;
    }
    let (graph, definitions) = (Graph::new(body), Definitions::of(body));
    let mut paths = Vec::new();
    Flow::new(body, &graph, context).walk(body, |flow, id, at| {
        let block = &body.blocks[id];
        if let (Terminator::Jump { target, .. }, true) =
            (&block.terminator, at == block.insts.len())
            && tests_param(&body.blocks[*target])
        {
            let mark = flow.mark();
            let mut scout = Scout {
                body,
                graph: &graph,
                definitions: &definitions,
                flow,
                aliases: FxHashMap::default(),
            };
            paths.extend(scout.path(id).map(|path| (id, path)));
            flow.undo(mark);
        }
    });
    let copies: Vec<_> = paths.iter().map(|(source, path)| (*source, copy(body, path))).collect();
    for &(source, copy) in &copies {
        body.blocks[source].terminator.map_successors(|_| copy);
    }
    if !copies.is_empty() {
        ssa::restore(body);
    }
    !copies.is_empty()
}

fn copy(body: &mut Body, path: &[BlockId]) -> BlockId {
    let (&end, copied) = path.split_last().expect("a path has an end");
    copied.iter().rev().fold(end, |target, &id| {
        let Block { params, insts, terminator } = &body.blocks[id];
        let args = match terminator {
            Terminator::Jump { args, .. } => args.clone(),
            _ => Values::new(),
        };
        let copy = Block {
            params: params.clone(),
            insts: insts.clone(),
            terminator: Terminator::Jump { target, args },
        };
        body.blocks.alloc(copy)
    })
}

/// Runs ahead of a walk, along the one way that control can take.
struct Scout<'a, 'f> {
    body: &'a Body,
    graph: &'a Graph,
    definitions: &'a Definitions,
    flow: &'a mut Flow<'f>,
    /// For values that are defined on the way, the earlier value that they are.
    aliases: FxHashMap<ValueId, ValueId>,
}

impl Scout<'_, '_> {
    fn path(&mut self, mut id: BlockId) -> Option<Path> {
        let (mut path, mut decided, mut size) = (Path::new(), 0, 0);
        while let Some(next) = self.successor(id) {
            path.push(next);
            if !matches!(self.body.blocks[id].terminator, Terminator::Jump { .. }) {
                decided = path.len();
            }
            let insts = &self.body.blocks[next].insts;
            size += 1 + insts.len();
            let is_cheap = |op: &Op| !op.can_fail() && !op.has_effect() && !op.allocates();
            if size > PATH_SIZE
                || self.graph.cfg.is_loop_head(next)
                || !insts.iter().all(|it| is_cheap(&it.op))
            {
                break;
            }
            insts.iter().for_each(|inst| self.run(inst.result, &inst.op, &inst.args));
            id = next;
        }
        path.truncate(decided);
        (decided > 0).then_some(path)
    }

    fn resolve(&self, values: &[ValueId]) -> Values {
        values.iter().map(|it| *self.aliases.get(it).unwrap_or(it)).collect()
    }

    fn run(&mut self, result: ValueId, op: &Op, args: &[ValueId]) {
        let args = self.resolve(args);
        self.flow.run(result, op, &args);
        let Some(&whole) = args.first() else { return };
        let part = match (op, self.definitions.get(whole)) {
            (Op::Element(at), Some((Op::Tuple, items))) => items.get(*at as usize),
            (Op::Head, Some((Op::Cons, parts))) => parts.first(),
            (Op::Tail, Some((Op::Cons, parts))) => parts.last(),
            _ => None,
        };
        self.aliases.extend(part.map(|&it| (result, it)));
        if let Op::Element(at) = op
            && let Some(item) =
                self.body.constant(whole).and_then(|it| it.as_tuple()?.get(*at as usize))
        {
            let ty = self.flow.of_term(item);
            self.flow.define(result, ty);
        }
    }

    fn successor(&mut self, id: BlockId) -> Option<BlockId> {
        let terminator = &self.body.blocks[id].terminator;
        let args = self.resolve(terminator.uses());
        match terminator {
            Terminator::Jump { target, .. } => {
                self.aliases.extend(self.body.blocks[*target].params.iter().copied().zip(args));
                Some(*target)
            }
            Terminator::Branch { test, then, otherwise, .. } => {
                match [true, false].map(|it| self.flow.outcome(*test, &args, it).is_some()) {
                    [true, false] => Some(*then),
                    [false, true] => Some(*otherwise),
                    _ => None,
                }
            }
            Terminator::Switch { cases, default, .. } if cases.len() <= CASES => {
                let ty = self.flow.get(args[0]);
                let is_open = !self.flow.remainder(args[0], cases).is_empty();
                let possible =
                    cases.iter().filter(|(case, _)| !self.flow.of_term(case).meet(ty).is_empty());
                let mut targets = possible.map(|it| it.1).chain(is_open.then_some(*default));
                targets.next().filter(|&first| targets.all(|it| it == first))
            }
            _ => None,
        }
    }
}
