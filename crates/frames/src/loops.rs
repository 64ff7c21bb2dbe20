//! The loop nest, as far as it guides spilling.
//!
//! Loops are found from the inside out, each by walking back from its latches among the blocks
//! that the depth-first search found from its head. A finished loop then stands for all its
//! blocks. An irreducible loop has further entries, which count as predecessors of its head.

use std::cmp::Reverse;

use crate::flow::PerBlock;
use crate::{Block, Flow, Set};

/// How often the iterations of a loop call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Calls {
    #[default]
    Never,
    Sometimes,
    Always,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Loop {
    pub(crate) calls: Calls,
    /// The values that it reads, in its inner loops too.
    pub(crate) uses: Set,
}

pub(crate) struct Loops {
    by_head: PerBlock<Loop>,
    ruling_head: PerBlock<Option<Block>>,
}

impl Loops {
    pub(crate) fn find(flow: &Flow) -> Loops {
        let is_head = |block: &Block| flow.latches(*block).next().is_some();
        let mut heads: Vec<_> = flow.order.iter().copied().filter(is_head).collect();
        heads.sort_by_key(|&head| Reverse(flow.node(head).visit));

        let call_free_since = call_free_since(flow);
        let mut by_head = flow.table(Loop::default());
        let mut parent = flow.table(None);
        let mut outermost = flow.table(None);
        let mut side_entries = flow.table(Vec::new());
        for &head in &heads {
            let top = flow.node(head);
            let mut body = vec![head];
            let mut pending: Vec<_> = flow.latches(head).collect();
            while let Some(block) = pending.pop() {
                let block = representative(&mut outermost, block);
                let node = flow.node(block);
                if node.visit < top.visit || node.rank < top.rank {
                    side_entries[head].push(block);
                } else if block != head {
                    (parent[block], outermost[block]) = (Some(head), Some(head));
                    body.push(block);
                    pending.extend(flow.earlier(block));
                    pending.append(&mut side_entries[block]);
                }
            }

            let mut found = Loop::default();
            let mut calls = false;
            for block in body {
                let (node, inner) = (flow.node(block), &by_head[block]);
                calls |= node.calls || inner.calls != Calls::Never;
                found.uses.extend(node.steps.iter().flat_map(|step| step.uses.iter().copied()));
                if !inner.uses.is_empty() {
                    found.uses = found.uses.union(&inner.uses);
                }
            }
            if calls {
                let can_avoid = flow.latches(head).any(|latch| call_free_since[latch] <= top.rank);
                found.calls = if can_avoid { Calls::Sometimes } else { Calls::Always };
            }
            by_head[head] = found;
        }

        let mut ruling_head = flow.table(None);
        for &block in &flow.order {
            let outer: Option<Block> = parent[block].and_then(|head| ruling_head[head]);
            let outer_is_call_free = outer.is_some_and(|head| by_head[head].calls == Calls::Never);
            ruling_head[block] =
                if is_head(&block) && !outer_is_call_free { Some(block) } else { outer };
        }
        Loops { by_head, ruling_head }
    }

    /// The outermost loop around `block` that never calls, or else the innermost loop.
    pub(crate) fn around(&self, block: Block) -> Option<&Loop> {
        self.ruling_head[block].map(|head| &self.by_head[head])
    }
}

/// The head of the outermost finished loop around `block`, or `block` itself.
fn representative(outermost: &mut PerBlock<Option<Block>>, mut block: Block) -> Block {
    while let Some(outer) = outermost[block] {
        outermost[block] = outermost[outer].or(Some(outer));
        block = outermost[block].unwrap_or(outer);
    }
    block
}

/// For each block, the lowest rank from which a forward path leaves it without having called.
fn call_free_since(flow: &Flow) -> PerBlock<u32> {
    let mut since = flow.table(u32::MAX);
    for &block in &flow.order {
        let node = flow.node(block);
        if !node.calls {
            since[block] =
                flow.earlier(block).map(|source| since[source]).fold(node.rank, u32::min);
        }
    }
    since
}
