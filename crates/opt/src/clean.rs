//! Simplifies the graph: drops parameters that only ever get one value, goes round blocks that
//! only jump, and joins a block to its only predecessor.
//!
//! ```text
//! b0(%0):                    b0(%0):
//!   jump b1(%0)                %1 = negate(%0)
//! b1(%1):                      return %1
//!   jump b2
//! b2:
//!   %2 = negate(%1)
//!   return %2
//! ```

use std::mem::take;

use erlcast_ir::analysis::{Cfg, index};
use erlcast_ir::{BlockId, Body, Failure, Terminator, ValueId, Values};
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

/// The most rounds in the search for trivial parameters, which needs one for each level of loops.
const ROUNDS: usize = 16;

pub(super) fn clean(body: &mut Body) {
    let cfg = Cfg::new(body);
    remove_trivial_params(body, &cfg);
    bypass_jumps(body, &cfg);
    merge_blocks(body, &Cfg::new(body));
}

fn remove_trivial_params(body: &mut Body, cfg: &Cfg) {
    let Some(sources) = sources(body, cfg) else { return };
    let is_kept = |param: ValueId| sources.get(param).is_none_or(|&it| it == param);
    for &id in cfg.reverse_postorder() {
        let mut block = take(&mut body.blocks[id].terminator);
        if let Terminator::Jump { target, args } = &mut block {
            let mut params = body.blocks[*target].params.iter();
            args.retain(|_| params.next().is_some_and(|&it| is_kept(it)));
        }
        body.blocks[id].terminator = block;
        body.blocks[id].uses_mut().for_each(|it| *it = sources.get(*it).copied().unwrap_or(*it));
    }
    for &id in cfg.reverse_postorder() {
        body.blocks[id].params.retain(|&it| is_kept(it));
    }
}

/// The one value that each parameter ever gets, or else the parameter itself. A parameter that has
/// no answer yet is taken to agree, so that cycles of parameters are seen through.
fn sources(body: &Body, cfg: &Cfg) -> Option<ArenaMap<ValueId, ValueId>> {
    let joins = &cfg.reverse_postorder()[1..];
    let mut is_param = vec![false; body.values.len()];
    joins.iter().flat_map(|&it| &body.blocks[it].params).for_each(|&it| is_param[index(it)] = true);
    let are_same =
        |a: ValueId, b| a == b || body.constant(a).is_some_and(|it| Some(it) == body.constant(b));
    let mut sources = ArenaMap::new();
    for _ in 0..ROUNDS {
        let mut is_settled = true;
        for &id in joins {
            for (at, &param) in body.blocks[id].params.iter().enumerate() {
                let args =
                    cfg.predecessors(id).iter().map(|&it| body.blocks[it].terminator.uses()[at]);
                let known = args.filter_map(|it| {
                    if is_param[index(it)] { sources.get(it).copied() } else { Some(it) }
                });
                let mut known = known.filter(|&it| it != param);
                let source = known
                    .next()
                    .filter(|&first| known.all(|it| are_same(it, first)))
                    .unwrap_or(param);
                is_settled &= sources.insert(param, source) == Some(source);
            }
        }
        if is_settled {
            return Some(sources);
        }
    }
    None
}

fn bypass_jumps(body: &mut Body, cfg: &Cfg) {
    let mut uses = vec![0u32; body.values.len()];
    cfg.reverse_postorder()
        .iter()
        .flat_map(|&it| body.blocks[it].uses())
        .for_each(|it| uses[index(it)] += 1);
    // A block cannot be left out if a later one reads its parameters.
    let is_entered_specially =
        |id| match cfg.predecessors(id).first().map(|&it| &body.blocks[it].terminator) {
            Some(Terminator::Invoke { next, .. }) if *next == id => true,
            Some(terminator) => terminator.handler() == Some(id),
            None => true,
        };
    let mut only_jumps = vec![false; body.blocks.len()];
    for &id in cfg.reverse_postorder() {
        let block = &body.blocks[id];
        if let (Terminator::Jump { args, .. }, []) = (&block.terminator, &block.insts[..]) {
            let is_local = |&it: &ValueId| {
                uses[index(it)] as usize == args.iter().filter(|&&arg| arg == it).count()
            };
            only_jumps[index(id)] = !cfg.is_loop_head(id)
                && block.params.iter().all(is_local)
                && !is_entered_specially(id);
        }
    }
    let mut first_alike = FxHashMap::default();
    let mut alike = ArenaMap::new();
    for (id, block) in
        body.blocks.iter().filter(|(id, it)| only_jumps[index(*id)] && it.params.is_empty())
    {
        alike.insert(id, *first_alike.entry(&block.terminator).or_insert(id));
    }
    for &id in cfg.reverse_postorder().iter().rev() {
        let mut terminator = take(&mut body.blocks[id].terminator);
        let onward = |block: BlockId| match &body.blocks[block].terminator {
            Terminator::Jump { target, args } if only_jumps[index(block)] => Some((*target, args)),
            _ => None,
        };
        let past = |block| match onward(block) {
            Some((target, args)) if args.is_empty() => target,
            _ => alike.get(block).copied().unwrap_or(block),
        };
        match &mut terminator {
            Terminator::Jump { target, args } => {
                if let Some((next, passed)) = onward(*target) {
                    let params = &body.blocks[*target].params;
                    let bound = |value: &ValueId| {
                        params.iter().position(|it| it == value).map_or(*value, |at| args[at])
                    };
                    (*args, *target) = (passed.iter().map(bound).collect(), next);
                }
            }
            Terminator::Branch { .. } | Terminator::Switch { .. } => {
                terminator.map_successors(past)
            }
            Terminator::Invoke { failure: Failure::Guard(failed), .. } => *failed = past(*failed),
            _ => {}
        }
        body.blocks[id].terminator = match terminator {
            Terminator::Branch { then, otherwise, .. } if then == otherwise => {
                Terminator::Jump { target: then, args: Values::new() }
            }
            _ => terminator,
        };
    }
}

fn merge_blocks(body: &mut Body, cfg: &Cfg) {
    for &id in cfg.reverse_postorder() {
        while let Terminator::Jump { target, ref args } = body.blocks[id].terminator
            && args.is_empty()
            && cfg.predecessors(target).len() == 1
        {
            let mut merged = take(&mut body.blocks[target]);
            body.blocks[id].insts.append(&mut merged.insts);
            body.blocks[id].terminator = merged.terminator;
        }
    }
}
