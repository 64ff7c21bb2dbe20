//! Makes a second, faster copy of code for the types that its values probably have.
//!
//! ```text
//! b1(%1):                       b1(%1):
//!   %2 = mul(%1, 0.5)             if is_float(%1) then b2 else b3
//!   jump b1(%2)                 b2: jump b4(%1)
//!                               b3: %2 = mul(%1, 0.5)
//!                                   jump b1(%2)
//!                               b4(%3):
//!                                   %4 = mul(%3, 0.5)
//!                                   jump b4(%4)
//! ```
//!
//! A guard leads into the copy, and a guard that fails in the copy goes on at the same place in
//! the original. The copy of a loop goes round without passing the guards at its head again. This
//! pass only copies and tests, so a wrong guess costs time and nothing else; folding and unboxing
//! draw the conclusions, and drop an original that could only have raised.

mod guess;

use std::collections::BTreeMap;
use std::mem::take;

use erlcast_ir::analysis::Loops;
use erlcast_ir::{
    Block, BlockId, Body, Comparison, Repr, Terminator, Test, TypeTest, ValueId, Values,
};
use erlcast_term::Term;
use la_arena::ArenaMap;
use smallvec::smallvec;

use super::splice::block_size;
use super::types::Graph;
use super::{Context, ssa};

/// The largest region that is copied.
const REGION_SIZE: usize = 600;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Guard {
    Is(ValueId, TypeTest),
    NotNegative(ValueId),
}

/// The guesses about one loop without its inner loops, or about what lies in no loop.
#[derive(Default)]
struct Guesses {
    at_head: Vec<Guard>,
    /// The guards before instructions, by block and position.
    inside: BTreeMap<(BlockId, usize), Vec<Guard>>,
    /// How much code they are worth.
    worth: usize,
}

pub(super) fn speculate(body: &mut Body, context: &Context<'_>) -> bool {
    let graph = Graph::new(body);
    let loops = Loops::new(&graph.cfg, &graph.dominators);
    let guesses = guess::guess(body, &graph, &loops, context);
    let mut levels = BTreeMap::<_, Vec<_>>::new();
    for &block in graph.dominators.preorder() {
        levels.entry(loops.innermost(block)).or_default().push(block);
    }
    let mut changed = false;
    for (level, guesses) in guesses {
        let head = level.filter(|_| !guesses.at_head.is_empty());
        let (mut region, mut tops) = (Vec::new(), Vec::new());
        for &block in &levels[&level] {
            if !tops.last().is_some_and(|&top| graph.dominators.dominates(top, block)) {
                let is_guarded =
                    guesses.inside.range((block, 0)..=(block, usize::MAX)).next().is_some();
                if !is_guarded && head != Some(block) {
                    continue;
                }
                tops.push(block);
            }
            region.push(block);
        }
        if region.iter().map(|&it| block_size(&body.blocks[it])).sum::<usize>()
            <= guesses.worth.min(REGION_SIZE)
        {
            version(body, region, &tops, head, guesses);
            changed = true;
        }
    }
    if changed {
        ssa::restore(body);
    }
    changed
}

/// Copies `region`, which `tops` dominate, from the first guard of each of those.
fn version(
    body: &mut Body,
    mut region: Vec<BlockId>,
    tops: &[BlockId],
    head: Option<BlockId>,
    guesses: Guesses,
) {
    // Each guard gets a jump to stand in for, from the end of a block to its other half.
    let mut cuts: Vec<(BlockId, Vec<Guard>)> = Vec::new();
    let at_head = head.map(|it| ((it, 0), guesses.at_head));
    for ((block, at), guards) in guesses.inside.into_iter().rev().chain(at_head) {
        let rest = split(body, block, at);
        region.push(rest);
        cuts.iter_mut().filter(|(it, _)| *it == block).for_each(|(it, _)| *it = rest);
        cuts.push((block, guards));
    }
    region.retain(|it| !tops.contains(it));
    // What an invoked instruction leads to cannot be shared.
    for id in region.clone() {
        if let Terminator::Invoke { next, .. } = body.blocks[id].terminator
            && !region.contains(&next)
        {
            let edge = body.blocks.alloc(Block::jump(next, Values::new()));
            body.blocks[id].terminator.map_successors(|it| if it == next { edge } else { it });
            region.push(edge);
        }
    }
    region.extend(head);
    let copies: ArenaMap<_, _> =
        region.iter().map(|&it| (it, body.blocks.alloc(body.blocks[it].clone()))).collect();
    for &copy in copies.values() {
        body.blocks[copy].terminator.map_successors(|it| copies.get(it).copied().unwrap_or(it));
    }
    for (block, guards) in cuts {
        let slow = body.blocks[block].terminator.successors()[0];
        let (guarded, fast) = if head == Some(block) {
            let args = body.blocks[block].params[..].into();
            (block, body.blocks.alloc(Block::jump(copies[block], args)))
        } else {
            (copies.get(block).copied().unwrap_or(block), copies[slow])
        };
        let first =
            guards.into_iter().rev().fold(fast, |next, guard| add_guard(body, guard, next, slow));
        body.blocks[guarded].terminator.map_successors(|_| first);
    }
}

/// Moves the instructions of `block` from `at` on to a new block.
fn split(body: &mut Body, id: BlockId, at: usize) -> BlockId {
    let block = &mut body.blocks[id];
    let rest = Block {
        params: Vec::new(),
        insts: block.insts.split_off(at),
        terminator: take(&mut block.terminator),
    };
    let target = body.blocks.alloc(rest);
    body.blocks[id].terminator = Terminator::Jump { target, args: Values::new() };
    target
}

fn add_guard(body: &mut Body, guard: Guard, holds: BlockId, fails: BlockId) -> BlockId {
    let terminator = match guard {
        Guard::Is(value, ty) => Terminator::Branch {
            test: Test::Is(ty),
            args: smallvec![value],
            then: holds,
            otherwise: fails,
        },
        Guard::NotNegative(value) => {
            let args = smallvec![value, body.add_constant(Repr::Term, Term::Int(0))];
            Terminator::Branch {
                test: Test::Compare(Comparison::Less),
                args,
                then: fails,
                otherwise: holds,
            }
        }
    };
    body.blocks.alloc(Block { terminator, ..Block::default() })
}
