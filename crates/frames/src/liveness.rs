//! Liveness.
//!
//! A value is live where some path leads to a use of it without passing its definition.
//! Constants are never live.

use std::collections::BTreeMap;

use crate::flow::PerBlock;
use crate::{Block, Flow, Point, Set};

/// Which values are live at the start of each block and during each call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Liveness {
    live_in: PerBlock<Set>,
    live_at_start: PerBlock<Set>,
    across: BTreeMap<Point, Set>,
}

impl Liveness {
    /// The values that are live on the way into `block`, before its parameters are bound.
    pub fn live_in(&self, block: Block) -> &Set {
        &self.live_in[block]
    }

    /// The same, and the parameters of `block` that are used.
    pub fn live_at_start(&self, block: Block) -> &Set {
        &self.live_at_start[block]
    }

    /// The values that are needed after the call at `point` returns or raises, besides its result.
    ///
    /// # Panics
    ///
    /// If there is no reachable call at `point`.
    pub fn across(&self, point: Point) -> &Set {
        &self.across[&point]
    }

    /// Every reachable call, with the values that are live across it.
    pub fn calls(&self) -> impl Iterator<Item = (Point, &Set)> {
        self.across.iter().map(|(point, live)| (*point, live))
    }
}

/// Finds the live values.
pub fn find_liveness(flow: &Flow) -> Liveness {
    let mut across = BTreeMap::new();
    let mut live_at_start = flow.table(Set::default());
    // The last visit to a block sees the final facts, and overwrites what earlier ones noted.
    let live_in = flow.solve_backward(|block, live_in: &PerBlock<Set>| {
        let node = flow.node(block);
        let mut live = Set::default();
        for &successor in &node.successors {
            live = live.union(&live_in[successor]);
        }
        for (point, step) in flow.steps(block).rev() {
            if let Some(def) = step.def {
                live.remove(def);
            }
            if step.calls {
                across.insert(point, live.clone());
            }
            live.extend(step.uses.iter().copied());
        }
        live_at_start[block] = live.clone();
        for &param in &node.params {
            live.remove(param);
        }
        live
    });
    Liveness { live_in, live_at_start, across }
}
