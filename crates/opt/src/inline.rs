//! Replaces calls with the code that they call.
//!
//! ```text
//! %1 = call m:next/1(%0) @0          %1 = add(%0, 1) @1        ; @1 = m:next/1 row 0 in @0
//! ```
//!
//! The copy's sites name the call that they were inlined at, so traces stay as they were. Code
//! takes time to compile, so it may grow only where that pays: in loops and recursions, and where
//! a function such as `lists:foldl/3` is given a known fun, which later rounds then inline too.

use std::rc::Rc;
use std::sync::Arc;

use erlcast_ir::analysis::Loops;
use erlcast_ir::{Block, BlockId, Body, BodyId, Callee, Op, Terminator, Unit, ValueId};
use erlcast_term::Mfa;
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use super::Context;
use super::splice::{CALL_SIZE, Call, expand, import, size};
use super::tail_loops::names;
use super::types::Graph;

/// The largest callee anywhere: about as much as the call and its saves.
const ANYWHERE_SIZE: usize = 2 * CALL_SIZE;
/// The largest callee in a fun, which is likely to be called from a loop.
const IN_FUN_SIZE: usize = 20;
/// The largest callee in a loop or a recursion, or that is given a known fun.
const HOT_SIZE: usize = 70;
/// The largest fun in a loop, or that has just one call.
const FUN_SIZE: usize = 150;
/// The largest callee in a loop, a recursion or a fun of a library.
const LIBRARY_SIZE: usize = 14;
/// The size from which a body takes in only what makes it no larger.
const FULL_SIZE: usize = 500;
/// The most calls that are inlined one within another in a round.
const DEPTH: usize = 6;

pub(super) fn is_candidate(unit: &Unit) -> bool {
    let is_recursive = |callee| names(callee, unit, Unit::MAIN);
    unit.bodies.values().map(size).sum::<usize>() <= HOT_SIZE
        && !unit
            .bodies
            .values()
            .flat_map(|it| it.blocks.values())
            .flat_map(Block::callees)
            .any(is_recursive)
}

/// What the inliner remembers of a unit from one round to the next.
#[derive(Default)]
pub(super) struct Memory {
    candidates: FxHashMap<Mfa, Option<Arc<Unit>>>,
    /// The main body of each callee whose other bodies the unit has taken in.
    imported: FxHashMap<Mfa, Body>,
}

/// Where a block came from.
#[derive(Clone)]
struct Origin {
    is_hot: bool,
    /// The calls that were inlined to bring it here.
    through: Rc<[Callee]>,
}

pub(super) fn inline(unit: &mut Unit, id: BodyId, context: &mut Context<'_>) -> bool {
    let mut body = unit.bodies[id].clone();
    let callees = || body.blocks.values().flat_map(Block::callees);
    if !callees().any(|it| matches!(it, Callee::Function(_) | Callee::Body(_))) {
        return false;
    }
    let is_recursive = (id == Unit::MAIN || body.is_fun) && callees().any(|it| names(it, unit, id));
    let mut direct_calls = FxHashMap::default();
    callees()
        .filter(|it| matches!(it, Callee::Body(_)))
        .for_each(|it| *direct_calls.entry(it.clone()).or_insert(0) += 1);
    let in_loops = in_loops(&body);
    let origin = |block| Origin {
        is_hot: is_recursive || in_loops.contains_idx(block),
        through: Rc::new([]),
    };
    let mut work: Vec<_> = body.block_ids().map(|it| (it, origin(it))).collect();
    // What is hot comes first, while there is room.
    work.sort_by_key(|(block, origin)| (origin.is_hot, std::cmp::Reverse(*block)));
    let mut inliner =
        Inliner { size: size(&body), funs: known_funs(&body), direct_calls, unit, id, context };
    let mut changed = false;
    while let Some((block, mut origin)) = work.pop() {
        origin.is_hot &= !matches!(body.blocks[block].terminator, Terminator::Raise { .. });
        for (blocks, origin) in expand(&mut body, block, |call| inliner.choose(&call, &origin)) {
            changed = true;
            work.extend(blocks.into_iter().rev().map(|it| (it, origin.clone())));
        }
    }
    unit.bodies[id] = body;
    changed
}

fn in_loops(body: &Body) -> ArenaMap<BlockId, ()> {
    let graph = Graph::new(body);
    let loops = Loops::new(&graph.cfg, &graph.dominators);
    body.block_ids().filter(|&it| loops.innermost(it).is_some()).map(|it| (it, ())).collect()
}

fn known_funs(body: &Body) -> ArenaMap<ValueId, ()> {
    let insts = body.blocks.values().flat_map(|block| &block.insts);
    insts.filter(|inst| matches!(inst.op, Op::Fun(_))).map(|inst| (inst.result, ())).collect()
}

struct Inliner<'a, 'c> {
    unit: &'a mut Unit,
    id: BodyId,
    context: &'a mut Context<'c>,
    size: usize,
    funs: ArenaMap<ValueId, ()>,
    direct_calls: FxHashMap<Callee, u32>,
}

impl Inliner<'_, '_> {
    fn choose(&mut self, call: &Call<'_>, origin: &Origin) -> Option<(Body, Origin)> {
        let callee = call
            .callee()
            .filter(|it| !names(it, self.unit, self.id) && origin.through.len() < DEPTH)?;
        if origin.through.contains(callee) {
            // A later round would unroll this mutual recursion further.
            if let Callee::Function(name) = callee {
                self.context.inliner.candidates.insert(name.clone(), None);
            }
            return None;
        }
        let body = match callee {
            Callee::Function(name) if *name != self.unit.name => {
                self.function(name, call.args, origin)?
            }
            Callee::Body(id) => {
                let fun = Some(&self.unit.bodies[*id]).filter(|it| it.is_fun)?;
                let is_welcome = origin.is_hot || self.direct_calls.get(callee) == Some(&1);
                let is_recursive =
                    || fun.blocks.values().flat_map(Block::callees).any(|it| it == callee);
                let limit = if is_welcome { FUN_SIZE } else { IN_FUN_SIZE };
                (self.has_room(size(fun), limit) && !is_recursive()).then(|| fun.clone())?
            }
            _ => return None,
        };
        self.size = (self.size + size(&body)).saturating_sub(CALL_SIZE);
        let through = origin.through.iter().chain([callee]).cloned().collect();
        Some((body, Origin { is_hot: origin.is_hot, through }))
    }

    fn has_room(&self, size: usize, limit: usize) -> bool {
        size <= if self.size < FULL_SIZE { limit } else { CALL_SIZE }
    }

    fn function(&mut self, name: &Mfa, args: &[ValueId], origin: &Origin) -> Option<Body> {
        let callee = self.candidate(name)?;
        let funs: Vec<_> = (0..args.len()).filter(|&at| self.funs.contains_idx(args[at])).collect();
        let limit =
            if origin.is_hot || funs.into_iter().any(|at| self.calls_argument(&callee, at, 2)) {
                HOT_SIZE
            } else if self.unit.bodies[self.id].is_fun {
                IN_FUN_SIZE
            } else {
                ANYWHERE_SIZE
            };
        let limit = if self.context.is_library { limit.min(LIBRARY_SIZE) } else { limit };
        self.has_room(callee.bodies.values().map(size).sum(), limit).then(|| self.import(&callee))
    }

    fn candidate(&mut self, name: &Mfa) -> Option<Arc<Unit>> {
        let Context { inliner, callees, .. } = self.context;
        inliner.candidates.entry(name.clone()).or_insert_with(|| callees.candidate(name)).clone()
    }

    /// Whether `unit` calls its argument `at` as a fun, perhaps through `depth` further candidates.
    fn calls_argument(&mut self, unit: &Unit, at: usize, depth: u32) -> bool {
        let main = &unit.bodies[Unit::MAIN];
        let param = main.params()[at];
        main.blocks.values().flat_map(Block::calls).any(|(callee, args)| match callee {
            Callee::Fun => args.last() == Some(&param),
            Callee::Function(name) if depth > 0 => {
                let Some(at) = args.iter().position(|&it| it == param) else { return false };
                self.candidate(name).is_some_and(|it| self.calls_argument(&it, at, depth - 1))
            }
            _ => false,
        })
    }

    fn import(&mut self, callee: &Unit) -> Body {
        let imported = self.context.inliner.imported.entry(callee.name.clone());
        imported.or_insert_with(|| import(self.unit, callee)).clone()
    }
}
