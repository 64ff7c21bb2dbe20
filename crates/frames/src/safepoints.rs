//! Safepoint placement.
//!
//! Afterwards every cycle passes a poll, and so does every path from where the function is
//! entered or resumed, through an allocation, to a return.
//!
//! ```text
//! b0(n):  jump b1(n)            b0(n):  jump b1(n)           the entry leaves polling to b1
//! b1(i):  branch i, b2, b3      b1(i):  poll; branch i, b2, b3
//! b2:     jump b1(i)            b2:     jump b1(i)
//! b3:     r = call              b3:     r = call
//!         t = allocate r                t = allocate r
//!         return t                      poll; return t
//! ```

use std::collections::BTreeSet;

use crate::{Block, Flow};

/// Where a function polls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polls {
    /// Whether the entry does.
    pub at_entry: bool,
    /// The blocks that do once their parameters are bound.
    pub loop_heads: BTreeSet<Block>,
    /// The blocks that do before they return.
    pub returns: BTreeSet<Block>,
}

/// What a path has done since it last polled, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Debt {
    None,
    Resumed,
    Allocated,
}

/// Decides where the function polls.
pub fn place_safepoints(flow: &Flow) -> Polls {
    let mut polls = Polls::default();
    let mut debts = flow.table(Debt::None);
    // Every edge that leads back ends at a poll, so that one sweep is enough.
    for &block in &flow.order {
        let mut debt = flow.earlier(block).map(|source| debts[source]).max().unwrap_or(Debt::None);
        if flow.latches(block).next().is_some() {
            polls.loop_heads.insert(block);
            debt = Debt::None;
        }
        for step in &flow.node(block).steps {
            if step.calls {
                debt = Debt::Resumed;
            } else if step.allocates && debt == Debt::Resumed {
                debt = Debt::Allocated;
            }
        }
        if flow.node(block).returns && debt == Debt::Allocated {
            polls.returns.insert(block);
        }
        debts[block] = debt;
    }
    let entry = flow.node(Block(0));
    let only_jumps = entry.jumps && entry.steps.len() == 1;
    polls.at_entry = !(only_jumps && polls.loop_heads.contains(&entry.successors[0]));
    polls
}
