//! Brings a body back to SSA form after blocks have been copied with the names of their values.
//!
//! A value with several definitions is a variable. It becomes a parameter of each block in the
//! iterated dominance frontier of its definitions where it is live, and each definition gets a
//! name of its own.

use std::mem::take;

use erlcast_ir::analysis::index;
use erlcast_ir::{Block, BlockId, Body, Op, Terminator, ValueId, Values};
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::types::Graph;

type Blocks = SmallVec<[BlockId; 2]>;

pub(super) fn restore(body: &mut Body) {
    loop {
        let graph = Graph::new(body);
        let variables = variables(body, &graph);
        let joins = joins(body, &graph, &variables);
        if !split_handlers(body, &graph, &joins) {
            add_params(body, &graph, &joins);
            return rename(body, &variables);
        }
    }
}

/// The blocks that define each variable.
fn variables(body: &Body, graph: &Graph) -> ArenaMap<ValueId, Blocks> {
    let mut homes = ArenaMap::<ValueId, Blocks>::with_capacity(body.values.len());
    for &id in graph.cfg.reverse_postorder() {
        let block = &body.blocks[id];
        let defined = block.params.iter().chain(block.insts.iter().map(|inst| &inst.result));
        defined.for_each(|&value| homes.entry(value).or_default().push(id));
        if let Terminator::Invoke { inst, next, .. } = &block.terminator {
            homes.entry(inst.result).or_default().push(*next);
        }
    }
    homes.into_iter().filter(|(_, blocks)| blocks.len() > 1).collect()
}

/// The variables that each block needs as parameters.
fn joins(
    body: &Body,
    graph: &Graph,
    variables: &ArenaMap<ValueId, Blocks>,
) -> ArenaMap<BlockId, Values> {
    let (frontiers, mut readers) = (frontiers(body, graph), ArenaMap::<ValueId, Blocks>::new());
    for &id in graph.cfg.reverse_postorder() {
        let read = body.blocks[id].uses().filter(|&it| variables.contains_idx(it));
        read.for_each(|variable| readers.entry(variable).or_default().push(id));
    }
    let mut joins = ArenaMap::<BlockId, Values>::new();
    // Each holds the variable that the fact was last found for.
    let [mut defines, mut is_live, mut is_joined] = [(); 3].map(|()| vec![None; body.blocks.len()]);
    for (variable, mut work) in readers {
        let mark = Some(variable);
        variables[variable].iter().for_each(|&it| defines[index(it)] = mark);
        // The copies are of SSA code, so a block that defines a variable does so before reading it.
        while let Some(block) = work.pop() {
            if defines[index(block)] != mark
                && std::mem::replace(&mut is_live[index(block)], mark) != mark
            {
                work.extend_from_slice(graph.cfg.predecessors(block));
            }
        }
        work.clone_from(&variables[variable]);
        while let Some(block) = work.pop() {
            for &join in &frontiers[index(block)] {
                if is_live[index(join)] == mark
                    && std::mem::replace(&mut is_joined[index(join)], mark) != mark
                {
                    joins.entry(join).or_default().push(variable);
                    work.push(join);
                }
            }
        }
    }
    joins
}

fn frontiers(body: &Body, Graph { cfg, dominators }: &Graph) -> Vec<Blocks> {
    let mut frontiers = vec![Blocks::new(); body.blocks.len()];
    for &join in cfg.reverse_postorder() {
        for &source in cfg.predecessors(join) {
            for block in std::iter::successors(Some(source), |&it| dominators.parent(it)) {
                let frontier = &mut frontiers[index(block)];
                if Some(block) == dominators.parent(join) || frontier.last() == Some(&join) {
                    break;
                }
                frontier.push(join);
            }
        }
    }
    frontiers
}

/// A handler cannot have parameters, so each edge to one that needs them gets its own handler,
/// which jumps to the rest. Says whether there was any.
fn split_handlers(body: &mut Body, graph: &Graph, joins: &ArenaMap<BlockId, Values>) -> bool {
    let mut found = false;
    for (join, _) in joins.iter() {
        let sources = graph.cfg.predecessors(join);
        if body.blocks[sources[0]].terminator.handler() != Some(join) {
            continue;
        }
        found = true;
        let insts = &mut body.blocks[join].insts;
        let count = insts.iter().take_while(|inst| matches!(inst.op, Op::Caught(_))).count();
        let own =
            Block { insts: insts.drain(..count).collect(), ..Block::jump(join, Values::new()) };
        for &source in sources {
            let own = body.blocks.alloc(own.clone());
            body.blocks[source].terminator.map_successors(|it| if it == join { own } else { it });
        }
    }
    found
}

fn add_params(body: &mut Body, graph: &Graph, joins: &ArenaMap<BlockId, Values>) {
    for &id in graph.cfg.reverse_postorder() {
        body.blocks[id].params.extend(joins.get(id).into_iter().flatten());
        let mut terminator = take(&mut body.blocks[id].terminator);
        if let Terminator::Jump { target, args } = &mut terminator {
            args.extend(joins.get(*target).into_iter().flatten().copied());
        } else {
            let mut edges = FxHashMap::default();
            terminator.map_successors(|target| match joins.get(target) {
                Some(args) => *edges
                    .entry(target)
                    .or_insert_with(|| body.blocks.alloc(Block::jump(target, args.clone()))),
                None => target,
            });
        }
        body.blocks[id].terminator = terminator;
    }
}

fn rename(body: &mut Body, variables: &ArenaMap<ValueId, Blocks>) {
    let Graph { dominators, .. } = Graph::new(body);
    // The names of each variable, each with the block in whose subtree it holds.
    let mut names = FxHashMap::<ValueId, Vec<(BlockId, ValueId)>>::default();
    let mut invoked = ArenaMap::<BlockId, (ValueId, ValueId)>::new();
    let Body { blocks, values, .. } = body;
    for &id in dominators.preorder() {
        let mut fresh = |value: &mut ValueId| {
            let variable = Some(*value).filter(|&it| variables.contains_idx(it))?;
            *value = values.alloc(values[variable].clone());
            Some((variable, *value))
        };
        let block = &mut blocks[id];
        let defined =
            block.params.iter_mut().chain(block.insts.iter_mut().map(|inst| &mut inst.result));
        for (variable, name) in defined.filter_map(&mut fresh).chain(invoked.get(id).copied()) {
            names.entry(variable).or_default().push((id, name));
        }
        if let Terminator::Invoke { inst, next, .. } = &mut block.terminator {
            invoked.extend(fresh(&mut inst.result).map(|it| (*next, it)));
        }
        for value in block.uses_mut() {
            if let Some(names) = names.get_mut(value) {
                while names.pop_if(|(home, _)| !dominators.dominates(*home, id)).is_some() {}
                *value = names.last().expect("a definition reaches each use").1;
            }
        }
    }
}
