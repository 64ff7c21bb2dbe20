//! Gathering the results of the passes in a plan.
//!
//! Afterwards each move names its slot, and each call lists as roots the slots of exactly the
//! terms that are live across it. The plan pushes no frame yet.

use std::collections::BTreeMap;

use crate::{
    Action, Block, Call, Continuations, Handler, Liveness, Moves, Plan, Polls, Safepoint, Set,
    Slot, Slots, Spills, Value,
};

/// Makes a plan that lacks only what [`push_frames`](crate::push_frames) adds.
///
/// # Panics
///
/// If the arguments do not come from the same graph, or it uses a value that it does not define.
pub fn assemble(
    polls: &Polls,
    liveness: &Liveness,
    handlers: &BTreeMap<Block, u32>,
    continuations: &Continuations,
    spills: &Spills,
    slots: &Slots,
) -> Plan {
    let slot = |value| slots.of(value).expect("a value that is moved has a slot");
    let actions = |action: fn(Value, Slot) -> Action, values: &[Value]| -> Vec<Action> {
        values.iter().map(|&value| action(value, slot(value))).collect()
    };
    let both = |moves: &Moves| {
        [actions(Action::Reload, &moves.reloads), actions(Action::Save, &moves.saves)].concat()
    };
    // Neighbouring calls keep much the same, so the roots of each are made from those of the last.
    let (mut last_live, mut last_roots) = (Set::<Value>::default(), Set::<u32>::default());
    let mut roots = |live: &Set| {
        let root = |value| match slot(value) {
            Slot::Term(root) => Some(root),
            Slot::Raw(_) => None,
        };
        last_live.difference(live).iter().filter_map(root).for_each(|it| last_roots.remove(it));
        last_roots.extend(live.difference(&last_live).iter().filter_map(root));
        last_live.clone_from(live);
        last_roots.clone()
    };

    let calls = continuations.calls.iter().map(|(&point, &(resume, handler))| {
        (point, Call { resume, handler, roots: roots(liveness.across(point)) })
    });
    let calls = calls.collect();
    let handlers = handlers.iter().map(|(&block, &resume)| {
        (block, Handler { resume, actions: actions(Action::Reload, &spills.handlers[&block]) })
    });
    let safepoints = continuations.loop_heads.iter().map(|(&block, &resume)| {
        let moves = &spills.safepoints[&block];
        let safepoint = Safepoint {
            suspend: actions(Action::Save, &moves.saves),
            call: Call { resume, handler: 0, roots: roots(liveness.live_at_start(block)) },
            restore: actions(Action::Reload, &moves.reloads),
        };
        (block, safepoint)
    });
    Plan {
        term_slots: slots.term_slots,
        raw_slots: slots.raw_slots,
        before: spills.before.iter().map(|(&point, moves)| (point, both(moves))).collect(),
        edges: spills.edges.iter().map(|(&edge, moves)| (edge, both(moves))).collect(),
        calls,
        handlers: handlers.collect(),
        polls_at_entry: polls.at_entry,
        safepoints: safepoints.collect(),
        polling_returns: polls.returns.clone(),
    }
}
