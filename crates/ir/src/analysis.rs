//! Facts about the control flow of a body. None of them recurses over the graph, and all of them
//! leave out the blocks that the entry does not reach.

use la_arena::{ArenaMap, Idx};
use smallvec::SmallVec;

use crate::{BlockId, Body};

/// The position of an item in its arena.
pub fn index<T>(id: Idx<T>) -> usize {
    id.into_raw().into_u32() as usize
}

/// The order of a body's blocks, and the edges into them.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<BlockId>,
    positions: Vec<u32>,
    predecessors: Vec<SmallVec<[BlockId; 2]>>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    /// Walks `body` from its entry.
    pub fn new(body: &Body) -> Cfg {
        let mut positions = vec![UNREACHED; body.blocks.len()];
        let mut order = Vec::with_capacity(body.blocks.len());
        let mut stack = vec![(Body::ENTRY, body.blocks[Body::ENTRY].terminator.successors())];
        positions[index(Body::ENTRY)] = 0;
        // Taking the last successor first puts the first one first in the reversed order.
        while let Some((block, successors)) = stack.last_mut() {
            match successors.pop() {
                Some(next) if positions[index(next)] == UNREACHED => {
                    positions[index(next)] = 0;
                    stack.push((next, body.blocks[next].terminator.successors()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut predecessors = vec![SmallVec::new(); body.blocks.len()];
        for (position, &block) in (0..).zip(&order) {
            positions[index(block)] = position;
            for next in body.blocks[block].terminator.successors() {
                predecessors[index(next)].push(block);
            }
        }
        Cfg { order, positions, predecessors }
    }

    /// The blocks, each before its successors but for the edges that close a cycle.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// The source of each edge into `block`, in reverse postorder and with repeats.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[index(block)]
    }

    /// The place of a reachable block in reverse postorder.
    pub fn position(&self, block: BlockId) -> u32 {
        self.positions[index(block)]
    }

    /// Whether an edge that closes a cycle leads to `block`. Every cycle has such a block.
    pub fn is_loop_head(&self, block: BlockId) -> bool {
        self.predecessors(block).last().is_some_and(|&it| self.position(it) >= self.position(block))
    }
}

/// The dominator tree, by the iteration of Cooper, Harvey and Kennedy.
#[derive(Clone, Debug)]
pub struct Dominators {
    parents: Vec<Option<BlockId>>,
    preorder: Vec<BlockId>,
    /// The range of `preorder` that each block dominates.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    /// Builds the tree.
    pub fn new(cfg: &Cfg) -> Dominators {
        let order = cfg.reverse_postorder();
        let above = parent_positions(cfg);
        let mut sizes = vec![1; order.len()];
        for at in (1..order.len()).rev() {
            sizes[above[at] as usize] += sizes[at];
        }
        let mut parents = vec![None; cfg.positions.len()];
        let mut spans = vec![(UNREACHED, 0); cfg.positions.len()];
        let mut preorder = vec![Body::ENTRY; order.len()];
        let mut free = vec![1; order.len()];
        spans[index(Body::ENTRY)] = (0, sizes[0]);
        for (at, &block) in order.iter().enumerate().skip(1) {
            let parent = above[at] as usize;
            let start = free[parent];
            free[parent] += sizes[at];
            free[at] = start + 1;
            parents[index(block)] = Some(order[parent]);
            spans[index(block)] = (start, start + sizes[at]);
            preorder[start as usize] = block;
        }
        Dominators { parents, preorder, spans }
    }

    /// The immediate dominator of `block`.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[index(block)]
    }

    /// Whether every path to `block` goes through `dominator`, which may be `block` itself.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let (start, end) = self.spans[index(dominator)];
        (start..end).contains(&self.spans[index(block)].0)
    }

    /// The blocks, each followed by those that it dominates. Siblings are in reverse postorder.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }
}

/// For each position in reverse postorder, that of the block's immediate dominator.
fn parent_positions(cfg: &Cfg) -> Vec<u32> {
    let mut above = vec![UNREACHED; cfg.order.len()];
    above[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (at, &block) in cfg.order.iter().enumerate().skip(1) {
            // Deepest first: the join of a long chain of clauses then climbs the chain only once.
            let known = cfg.predecessors(block).iter().rev().map(|&it| cfg.position(it));
            let common =
                known.filter(|&it| above[it as usize] != UNREACHED).reduce(|mut a, mut b| {
                    while a != b {
                        let deeper = if a > b { &mut a } else { &mut b };
                        *deeper = above[*deeper as usize];
                    }
                    a
                });
            let common = common.expect("a block follows one of its predecessors");
            changed |= std::mem::replace(&mut above[at], common) != common;
        }
    }
    above
}

/// The natural loops, each named by its head. A cycle with several ways in is none of them.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    heads: Vec<BlockId>,
    innermost: ArenaMap<BlockId, BlockId>,
    parents: ArenaMap<BlockId, BlockId>,
}

impl Loops {
    /// Finds the loops.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops::default();
        for &head in cfg.order.iter().rev().filter(|&&it| cfg.is_loop_head(it)) {
            let latches = cfg.predecessors(head).iter().copied();
            let mut work: Vec<_> = latches.filter(|&it| dominators.dominates(head, it)).collect();
            if work.is_empty() {
                continue;
            }
            loops.heads.push(head);
            loops.innermost.insert(head, head);
            while let Some(block) = work.pop() {
                match loops.around(block).last() {
                    Some(outermost) if outermost == head => {}
                    Some(inner) => {
                        loops.parents.insert(inner, head);
                        work.extend(cfg.predecessors(inner));
                    }
                    None => {
                        loops.innermost.insert(block, head);
                        work.extend(cfg.predecessors(block));
                    }
                }
            }
        }
        loops.heads.reverse();
        loops
    }

    /// The heads, outer loops before those inside them.
    pub fn heads(&self) -> &[BlockId] {
        &self.heads
    }

    /// The head of the smallest loop that holds `block`.
    pub fn innermost(&self, block: BlockId) -> Option<BlockId> {
        self.innermost.get(block).copied()
    }

    /// The heads of the loops that hold `block`, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(self.innermost(block), |&head| self.parents.get(head).copied())
    }

    /// Whether the loop of `head` holds `block`.
    pub fn contains(&self, head: BlockId, block: BlockId) -> bool {
        self.around(block).any(|it| it == head)
    }
}
