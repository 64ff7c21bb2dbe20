//! Frame pushes.
//!
//! Afterwards every path pushes the frame before its first save or call, and a path that has
//! neither pushes none. A push stands wherever some path can arrive without a frame, so that
//! another path may push twice.
//!
//! ```text
//! b0(n): branch n, b1, b2       b0(n): branch n, b1, b2
//! b1:    return n               b1:    return n
//! b2:    save n; a = call       b2:    push; save n; a = call
//! ```

use crate::{Action, Block, Flow, Plan};

/// Adds the pushes to a plan that has none.
pub fn push_frames(flow: &Flow, plan: &mut Plan) {
    let mut frameless = flow.table(false);
    let mut pending = vec![Block(0)];
    while let Some(block) = pending.pop() {
        if let Some(safepoint) = plan.safepoints.get_mut(&block) {
            safepoint.suspend.insert(0, Action::Push);
        }
        // Within a block, only calls have saves before them.
        if let Some((point, _)) = flow.steps(block).find(|(_, step)| step.calls) {
            plan.before.entry(point).or_default().insert(0, Action::Push);
            continue;
        }
        for (&successor, edge) in flow.node(block).successors.iter().zip(0..) {
            let saves =
                |actions: &&mut Vec<_>| actions.iter().any(|a| matches!(a, Action::Save(..)));
            if let Some(actions) = plan.edges.get_mut(&(block, edge)).filter(saves) {
                actions.insert(0, Action::Push);
            } else if !std::mem::replace(&mut frameless[successor], true) {
                pending.push(successor);
            }
        }
    }
}
