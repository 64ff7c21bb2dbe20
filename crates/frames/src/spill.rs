//! Spilling and reloading.
//!
//! Afterwards every value that is live across a call or a taken safepoint is in its slot
//! meanwhile, and every use finds its value in a register. Slots have no numbers yet.
//!
//! ```text
//! b0(n): a = call n             b0(n): save n; a = call n
//!        b = call                      save a; b = call
//!        c = add a, n                  reload a; reload n; c = add a, n
//! ```
//!
//! One sweep in reverse postorder follows where each live value is. Within a block a value is
//! saved just before the first call that it outlives, and reloaded just before its next use.
//! Where paths meet, the sweep picks a state for the block, and moves on the edges bring it
//! about. Any pick would be correct, so that loops need no fixed point and may be irreducible.
//! The picks are made for speed:
//!
//! - A join keeps what all its predecessors agree on. A value that only some of them have saved
//!   is saved on the others if a call lies ahead of it and this costs no path a frame. If not,
//!   it goes on in a register.
//! - A loop that calls on every iteration has its invariants saved before it starts.
//! - Any other loop has what it reads in registers, and its paths that call restore them.
//!
//! Keeping `k` values in registers past `n` optional calls or loops takes `k * n` moves. So once
//! more than [`MANY`] values may need saving later, they are saved now, at the price of a frame.

use std::collections::{BTreeMap, BTreeSet};

use crate::flow::PerBlock;
use crate::loops::{Calls, Loop, Loops};
use crate::{Block, Flow, Liveness, Point, Polls, Set, Value};

/// More values than a machine has registers for.
const MANY: usize = 24;

/// Where values move between registers and slots.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spills {
    /// The moves before a step or an exit.
    pub before: BTreeMap<Point, Moves>,
    /// The moves on the way from a block to its n-th successor.
    pub edges: BTreeMap<(Block, u32), Moves>,
    /// What is reloaded when the unwinder enters a block.
    pub handlers: BTreeMap<Block, Vec<Value>>,
    /// The moves on the slow path of each loop head. Here the saves come first, then the call to
    /// the scheduler, and then the reloads.
    pub safepoints: BTreeMap<Block, Moves>,
    /// The values in slots at the start of each block that an edge with saves leads to.
    pub saved_at_start: BTreeMap<Block, Set>,
}

/// The moves at one place. Reloads come first, since a save may take a slot that they free.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Moves {
    /// The values that go from their slots to registers.
    pub reloads: Vec<Value>,
    /// The values that go from registers to their slots.
    pub saves: Vec<Value>,
}

impl Moves {
    fn is_empty(&self) -> bool {
        self.reloads.is_empty() && self.saves.is_empty()
    }
}

/// Decides where values are saved and reloaded.
pub fn spill(flow: &Flow, polls: &Polls, liveness: &Liveness) -> Spills {
    let mut spiller = Spiller {
        flow,
        liveness,
        loops: Loops::find(flow),
        will_call: will_call(flow),
        outlives_call: outliving(flow, liveness, &BTreeSet::new()),
        outlives_stop: outliving(flow, liveness, &polls.loop_heads),
        at_start: flow.table(State::default()),
        at_end: flow.table(State::default()),
        spills: Spills::default(),
    };
    for &block in &flow.order {
        spiller.visit(block, polls.loop_heads.contains(&block));
    }
    for &block in &flow.order {
        spiller.reconcile(block);
    }
    spiller.spills
}

/// Where the live values are. Each is in at least one of the two sets.
#[derive(Clone, Default)]
struct State {
    registers: Set,
    slots: Set,
    /// Whether every path that leads here has a frame.
    has_frame: bool,
}

struct Spiller<'a> {
    flow: &'a Flow,
    liveness: &'a Liveness,
    loops: Loops,
    will_call: PerBlock<bool>,
    outlives_call: PerBlock<Set>,
    /// The values that may outlive a call or a poll.
    outlives_stop: PerBlock<Set>,
    /// The state of each block before its parameters are bound.
    at_start: PerBlock<State>,
    at_end: PerBlock<State>,
    spills: Spills,
}

impl Spiller<'_> {
    fn visit(&mut self, block: Block, polls: bool) {
        let mut state = self.join(block);
        if polls && let Some(around) = self.loops.around(block) {
            state = enter_loop(state, around, self.liveness.live_in(block));
        }
        state.has_frame |= !state.slots.is_empty();
        self.at_start[block] = state.clone();

        let live = self.liveness.live_at_start(block);
        let params = self.flow.node(block).params.iter().copied();
        state.registers.extend(params.filter(|&param| live.contains(param)));
        if polls {
            let saves = live.difference(&state.slots).iter().collect();
            let reloads = state.registers.iter().collect();
            self.spills.safepoints.insert(block, Moves { reloads, saves });
        }

        for (point, step) in self.flow.steps(block) {
            let mut moves = Moves::default();
            moves.reloads.extend(step.uses.iter().filter(|&&value| state.registers.insert(value)));
            if step.calls {
                let across = self.liveness.across(point);
                moves.saves.extend(across.difference(&state.slots).iter());
                state = State { registers: Set::default(), slots: across.clone(), has_frame: true };
            }
            state.registers.extend(step.def);
            if !moves.is_empty() {
                self.spills.before.insert(point, moves);
            }
        }
        self.at_end[block] = state;
    }

    /// Picks the state at the start of `block` from those of its earlier predecessors.
    fn join(&self, block: Block) -> State {
        let live = self.liveness.live_in(block);
        let mut all = State { registers: live.clone(), slots: live.clone(), has_frame: true };
        let mut any = State::default();
        let mut edges = 0;
        for source in self.flow.earlier(block) {
            let state = &self.at_end[source];
            let (registers, slots) =
                (state.registers.intersection(live), state.slots.intersection(live));
            all.registers = all.registers.intersection(&registers);
            all.slots = all.slots.intersection(&slots);
            all.has_frame &= state.has_frame;
            any.registers = any.registers.union(&registers);
            any.slots = any.slots.union(&slots);
            edges += 1;
        }
        if edges == 0 {
            return State::default();
        }

        let around = self.loops.around(block);
        let unsaved = self.outlives_stop[block].difference(&all.slots);
        if unsaved.len() > MANY && around.is_none_or(|around| around.calls != Calls::Never) {
            all.slots = all.slots.union(&unsaved);
        }
        if edges == 1 {
            return all;
        }
        let disputed = any.slots.difference(&all.slots).intersection(&self.outlives_call[block]);
        if all.has_frame || self.will_call[block] {
            all.slots = all.slots.union(&disputed);
        }
        all.registers = all.registers.union(&live.difference(&all.slots));
        if let Some(around) = around {
            // The path that called pays for the reloads, and the others keep their registers.
            let wanted = any.registers.intersection(&around.uses);
            match around.calls {
                Calls::Always => {}
                Calls::Sometimes if wanted.len() > MANY => {}
                Calls::Sometimes | Calls::Never => all.registers = all.registers.union(&wanted),
            }
        }
        all
    }

    /// Adds the moves that each edge into `block` needs.
    fn reconcile(&mut self, block: Block) {
        let wanted = &self.at_start[block];
        for &(source, edge) in &self.flow.node(block).predecessors {
            if self.flow.node(source).unwinds(edge) {
                let reloads = || wanted.registers.iter().collect();
                self.spills.handlers.entry(block).or_insert_with(reloads);
                continue;
            }
            let found = &self.at_end[source];
            let moves = Moves {
                reloads: wanted.registers.difference(&found.registers).iter().collect(),
                saves: wanted.slots.difference(&found.slots).iter().collect(),
            };
            if !moves.saves.is_empty() {
                self.spills.saved_at_start.entry(block).or_insert_with(|| wanted.slots.clone());
            }
            if !moves.is_empty() {
                self.spills.edges.insert((source, edge), moves);
            }
        }
    }
}

/// Picks the state at a loop head, given the state in which the loop is entered.
fn enter_loop(entered: State, around: &Loop, live: &Set) -> State {
    let used = live.intersection(&around.uses);
    let (slots, wanted) = match around.calls {
        Calls::Always => (live.clone(), Set::default()),
        Calls::Sometimes if used.len() > MANY => (live.clone(), Set::default()),
        Calls::Sometimes if entered.has_frame || live.len() > MANY => (live.clone(), used),
        Calls::Sometimes => (entered.slots, used),
        Calls::Never => {
            let idle = live.difference(&used).difference(&entered.slots);
            (if idle.len() > MANY { entered.slots.union(&idle) } else { entered.slots }, used)
        }
    };
    State { registers: wanted.union(&live.difference(&slots)), slots, has_frame: entered.has_frame }
}

/// Whether every path from the start of a block calls before it leaves or goes round a loop.
fn will_call(flow: &Flow) -> PerBlock<bool> {
    let mut will_call = flow.table(false);
    for &block in flow.order.iter().rev() {
        let node = flow.node(block);
        let later = &node.successors;
        will_call[block] =
            node.calls || (!later.is_empty() && later.iter().all(|&next| will_call[next]));
    }
    will_call
}

/// The values that are live into a block and, on some path from there, across a call or the
/// start of one of `stops`.
fn outliving(flow: &Flow, liveness: &Liveness, stops: &BTreeSet<Block>) -> PerBlock<Set> {
    flow.solve_backward(|block, facts: &PerBlock<Set>| {
        let live = liveness.live_in(block);
        if stops.contains(&block) {
            return live.clone();
        }
        if let Some((first_call, _)) = flow.steps(block).find(|(_, step)| step.calls) {
            return live.intersection(liveness.across(first_call));
        }
        let successors = flow.node(block).successors.iter();
        successors.fold(Set::default(), |all, &next| all.union(&facts[next])).intersection(live)
    })
}
