//! The decisions of frame lowering.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Block, Set, Value};

/// A function's frame form, as annotations on its graph.
///
/// At any point a live value is in its register, in its slot, or in both. A call or a taken
/// safepoint destroys every register. Each use finds its value in the register.
///
/// Resume index 0 is the entry. The handlers take the indices from 1, so that a handler index is
/// a resume index, and calls and safepoints follow with no gap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The number of term slots in the frame.
    pub term_slots: u32,
    /// The number of raw slots in the frame.
    pub raw_slots: u32,
    /// What to do before a step or an exit, in order.
    pub before: BTreeMap<Point, Vec<Action>>,
    /// What to do on the way from a block to its n-th successor. On a jump these come after the
    /// arguments are read and before the parameters are bound. The failure edge of a call has
    /// none: see [`Plan::handlers`].
    pub edges: BTreeMap<(Block, u32), Vec<Action>>,
    /// The steps that call.
    pub calls: BTreeMap<Point, Call>,
    /// The blocks that the unwinder can resume.
    pub handlers: BTreeMap<Block, Handler>,
    /// Whether the entry is a safepoint. It is not where a loop head follows at once.
    pub polls_at_entry: bool,
    /// The loop heads, which poll once their parameters are bound. Every cycle has one.
    pub safepoints: BTreeMap<Block, Safepoint>,
    /// The blocks that poll before they return, because a continuation allocated on the way.
    /// The frame is popped by then, and the result is the only root.
    pub polling_returns: BTreeSet<Block>,
}

/// A step, or the exit if `index` is the number of steps in the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point {
    /// The block.
    pub block: Block,
    /// The position in the block.
    pub index: u32,
}

/// A place in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    /// The n-th term slot.
    Term(u32),
    /// The n-th raw slot, and those after it that a wide value needs.
    Raw(u32),
}

/// An instruction that frame lowering adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Makes room for the frame. Pushing a frame that is already there changes nothing.
    Push,
    /// Copies a value from its register to a slot.
    Save(Value, Slot),
    /// Copies a value from a slot to its register.
    Reload(Value, Slot),
}

/// A call, as its caller's frame records it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// Where the callee's return resumes the frame.
    pub resume: u32,
    /// Where an exception resumes the frame, or 0 for nowhere.
    pub handler: u32,
    /// The term slots that are live meanwhile, the handler's included.
    pub roots: Set<u32>,
}

/// How the unwinder enters a block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Handler {
    /// The resume index that leads there.
    pub resume: u32,
    /// What to do between resuming and entering the block.
    pub actions: Vec<Action>,
}

/// The slow path of a loop head, which is a call to the scheduler without arguments or result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Safepoint {
    /// What to do before the call.
    pub suspend: Vec<Action>,
    /// The call, which has no handler.
    pub call: Call,
    /// What to do after it, before joining the fast path.
    pub restore: Vec<Action>,
}
