//! Splitting at continuations.
//!
//! The function is cut after each call and at each loop head. Each piece gets the resume index
//! by which the function's opening switch finds it. These follow the handlers' with no gap.
//!
//! ```text
//! b0: a = call                  b0: a = call               resume 2, no handler
//!     invoke call, b1, b2           invoke call, b1, b2    resume 3, handler 1
//! ```

use std::collections::BTreeMap;

use crate::{Block, Flow, Point, Polls};

/// The places at which a stopped function goes on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Continuations {
    /// For each call, its resume index and that of its handler, or 0.
    pub calls: BTreeMap<Point, (u32, u32)>,
    /// For each loop head, the resume index of its slow path.
    pub loop_heads: BTreeMap<Block, u32>,
}

/// Numbers the continuations, given the result of [`number_handlers`](crate::number_handlers).
pub fn split_at_continuations(
    flow: &Flow,
    polls: &Polls,
    handlers: &BTreeMap<Block, u32>,
) -> Continuations {
    let mut calls = BTreeMap::new();
    let mut resume = handlers.len() as u32 + 1;
    for &block in &flow.order {
        let node = flow.node(block);
        for (point, _) in flow.steps(block).filter(|(_, step)| step.calls) {
            let is_exit = point.index as usize + 1 == node.steps.len();
            let handler = node.handler.filter(|_| is_exit).map_or(0, |block| handlers[&block]);
            calls.insert(point, (resume, handler));
            resume += 1;
        }
    }
    Continuations { calls, loop_heads: polls.loop_heads.iter().copied().zip(resume..).collect() }
}
