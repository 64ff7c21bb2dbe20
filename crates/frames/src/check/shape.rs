//! The checks that follow no value: tables, indices and polls.

use std::mem::replace;

use super::{Blocks, CheckError, Fault, ensure, start};
use crate::{Block, Exit, Graph, Plan, Point};

pub(super) fn check(graph: &impl Graph, blocks: &Blocks, plan: &Plan) -> Result<(), CheckError> {
    entries_can_run(blocks, plan)?;
    calls_have_their_handlers(blocks, plan)?;
    resume_indices_are_dense(plan)?;
    cycles_poll(graph.block_count(), blocks, plan)?;
    entry_polls(blocks, plan)?;
    returns_poll(graph.block_count(), blocks, plan)
}

fn entries_can_run(blocks: &Blocks, plan: &Plan) -> Result<(), CheckError> {
    for &at in plan.before.keys() {
        let exists = blocks.get(at.block).is_some_and(|code| at.index as usize <= code.steps.len());
        ensure(exists, at, Fault::StrayEntry)?;
    }
    for &at in plan.calls.keys() {
        let step = blocks.get(at.block).and_then(|code| code.step(at.index));
        ensure(step.is_some_and(|step| step.calls), at, Fault::StrayEntry)?;
    }
    for &(block, edge) in plan.edges.keys() {
        let exists = blocks.get(block).is_some_and(|code| match &code.exit {
            Exit::Invoke { step, .. } if step.calls => edge == 0,
            _ => (edge as usize) < code.successors.len(),
        });
        ensure(exists, start(block), Fault::StrayEntry)?;
    }
    for &block in plan.handlers.keys().chain(plan.safepoints.keys()) {
        ensure(blocks.get(block).is_some(), start(block), Fault::StrayEntry)?;
    }
    for &block in &plan.polling_returns {
        let returns = blocks.get(block).is_some_and(|code| matches!(code.exit, Exit::Return(_)));
        ensure(returns, start(block), Fault::StrayEntry)?;
    }
    Ok(())
}

fn calls_have_their_handlers(blocks: &Blocks, plan: &Plan) -> Result<(), CheckError> {
    for (block, code) in blocks.iter() {
        for (_, index) in code.all_steps().zip(0..).filter(|(step, _)| step.calls) {
            let at = Point { block, index };
            let call = plan.calls.get(&at).ok_or(CheckError { at, fault: Fault::MissingCall })?;
            let expected = match &code.exit {
                Exit::Invoke { failure, .. } if index as usize == code.steps.len() => {
                    plan.handlers.get(failure).map(|handler| handler.resume)
                }
                _ => Some(0),
            };
            ensure(expected == Some(call.handler), at, Fault::WrongHandler)?;
        }
    }
    for (&block, safepoint) in &plan.safepoints {
        ensure(safepoint.call.handler == 0, start(block), Fault::WrongHandler)?;
    }
    Ok(())
}

fn resume_indices_are_dense(plan: &Plan) -> Result<(), CheckError> {
    let first_call = plan.handlers.len() + 1;
    let end = first_call + plan.calls.len() + plan.safepoints.len();
    let handlers =
        plan.handlers.iter().map(|(&block, it)| (start(block), it.resume, 1..first_call));
    let calls = plan.calls.iter().map(|(&at, call)| (at, call));
    let safepoints = plan.safepoints.iter().map(|(&block, it)| (start(block), &it.call));
    let others = calls.chain(safepoints).map(|(at, call)| (at, call.resume, first_call..end));
    let mut taken = vec![false; end];
    for (at, resume, range) in handlers.chain(others) {
        let index = resume as usize;
        let is_free = range.contains(&index) && !replace(&mut taken[index], true);
        ensure(is_free, at, Fault::WrongResumeIndex(resume))?;
    }
    Ok(())
}

/// Without the edges into safepoints, the graph can be taken apart source by source.
fn cycles_poll(block_count: usize, blocks: &Blocks, plan: &Plan) -> Result<(), CheckError> {
    let unpolled = |block: Block| {
        let successors = blocks.get(block).into_iter().flat_map(|code| &code.successors);
        successors.copied().filter(|successor| !plan.safepoints.contains_key(successor))
    };
    let mut ways_in = vec![0_u32; block_count];
    for successor in blocks.postorder.iter().flat_map(|&block| unpolled(block)) {
        ways_in[successor.0 as usize] += 1;
    }
    let mut sources = blocks.postorder.clone();
    sources.retain(|block| ways_in[block.0 as usize] == 0);
    while let Some(block) = sources.pop() {
        for successor in unpolled(block) {
            ways_in[successor.0 as usize] -= 1;
            if ways_in[successor.0 as usize] == 0 {
                sources.push(successor);
            }
        }
    }
    let mut order = blocks.postorder.iter().rev();
    order.try_for_each(|&at| ensure(ways_in[at.0 as usize] == 0, start(at), Fault::MissingPoll))
}

fn entry_polls(blocks: &Blocks, plan: &Plan) -> Result<(), CheckError> {
    let polls_at_once = blocks.get(Block(0)).is_some_and(|code| match &code.exit {
        Exit::Jump { target, .. } => code.steps.is_empty() && plan.safepoints.contains_key(target),
        _ => false,
    });
    ensure(plan.polls_at_entry || polls_at_once, start(Block(0)), Fault::MissingPoll)
}

/// Explores each block in each state: whether it was resumed, and has allocated since.
fn returns_poll(block_count: usize, blocks: &Blocks, plan: &Plan) -> Result<(), CheckError> {
    let mut seen = vec![[[false; 2]; 2]; block_count];
    let mut pending = vec![(Block(0), false, false)];
    while let Some((block, mut resumed, mut allocated)) = pending.pop() {
        if plan.safepoints.contains_key(&block) {
            (resumed, allocated) = (false, false);
        }
        let seen = &mut seen[block.0 as usize][usize::from(resumed)][usize::from(allocated)];
        let Some(code) = blocks.get(block).filter(|_| !replace(seen, true)) else { continue };
        for step in code.all_steps() {
            allocated = !step.calls && (allocated || (resumed && step.allocates));
            resumed |= step.calls;
        }
        if allocated && matches!(code.exit, Exit::Return(_)) {
            let at = Point { block, index: code.steps.len() as u32 };
            ensure(plan.polling_returns.contains(&block), at, Fault::MissingPoll)?;
        }
        pending.extend(code.successors.iter().map(|&next| (next, resumed, allocated)));
    }
    Ok(())
}
