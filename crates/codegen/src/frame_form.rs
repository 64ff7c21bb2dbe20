//! A body as frame lowering sees it.

mod text;

use std::collections::BTreeMap;

use erlcast_abi::Word;
use erlcast_frames::{self as frames, Class, Exit, Graph, Plan, Point, Slot, Step};
use erlcast_ir::{BlockId, Body, Inst, Op, Repr, SiteId, Terminator, ValueId};
use la_arena::{Idx, RawIdx};

pub use self::text::frame_form;
use crate::{Error, Target};

/// The frame that `body` keeps while it waits for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallFrame {
    /// The call.
    pub site: SiteId,
    /// The size of the frame, with its header.
    pub words: u32,
    /// The number of terms that it keeps alive meanwhile.
    pub saved: u32,
}

/// The frame of `body` at each call that has a site and is not a tail call.
pub fn call_frames(body: &Body, target: Target) -> Vec<CallFrame> {
    let plan = frames::lower(&BodyGraph { body, word: target.word() });
    let words = erlcast_abi::code::frame::HEADER + plan.term_slots + plan.raw_slots;
    let frame = |(at, call): (&Point, &frames::Call)| {
        let block = &body.blocks[id(at.block.0)];
        let inst = match (block.insts.get(at.index as usize), &block.terminator) {
            (Some(inst), _) | (None, Terminator::Invoke { inst, .. }) => inst,
            (None, _) => return None,
        };
        Some(CallFrame { site: inst.site?, words, saved: call.roots.len() as u32 })
    };
    plan.calls.iter().filter_map(frame).collect()
}

pub(crate) fn plan(body: &Body, word: Word, check: bool) -> Result<Plan, Error> {
    let graph = BodyGraph { body, word };
    let plan = frames::lower(&graph);
    if check {
        frames::check(&graph, &plan)
            .map_err(|error| Error::Internal(format!("the frames of {}: {error}", body.name)))?;
    }
    Ok(plan)
}

/// The terms in the frame of `body` during each call and safepoint, by resume index, each with its
/// slot.
pub(crate) fn saved_terms(
    body: &Body,
    word: Word,
    plan: &Plan,
) -> BTreeMap<u32, Vec<(ValueId, u32)>> {
    let flow = frames::Flow::read(&BodyGraph { body, word });
    let liveness = frames::find_liveness(&flow);
    let spills = frames::spill(&flow, &frames::place_safepoints(&flow), &liveness);
    let slots = frames::share_slots(&flow, &liveness, &spills);
    let term = |value: frames::Value| match slots.of(value)? {
        Slot::Term(slot) => Some((id(value.0), slot)),
        Slot::Raw(_) => None,
    };
    let calls = plan.calls.iter().map(|(&at, call)| (call.resume, liveness.across(at)));
    let polls =
        plan.safepoints.iter().map(|(&at, it)| (it.call.resume, liveness.live_at_start(at)));
    calls
        .chain(polls)
        .map(|(resume, live)| (resume, live.iter().filter_map(term).collect()))
        .collect()
}

pub(crate) fn block(id: BlockId) -> frames::Block {
    frames::Block(id.into_raw().into_u32())
}

pub(crate) fn point(id: BlockId, index: usize) -> Point {
    Point { block: block(id), index: index as u32 }
}

pub(crate) fn id<T>(number: u32) -> Idx<T> {
    Idx::from_raw(RawIdx::from_u32(number))
}

fn value(id: &ValueId) -> frames::Value {
    frames::Value(id.into_raw().into_u32())
}

fn step(inst: &Inst) -> Step {
    Step {
        uses: inst.args.iter().map(value).collect(),
        def: Some(value(&inst.result)),
        calls: matches!(inst.op, Op::Call(_)),
        // Arithmetic that unwinds a recursion makes bignums, as `N * fact(N - 1)` does.
        allocates: inst.op.allocates() && !matches!(inst.op, Op::Call(_)),
    }
}

struct BodyGraph<'a> {
    body: &'a Body,
    word: Word,
}

impl Graph for BodyGraph<'_> {
    fn block_count(&self) -> usize {
        self.body.blocks.len()
    }

    fn value_count(&self) -> usize {
        self.body.values.len()
    }

    fn class(&self, value: frames::Value) -> Class {
        let value = &self.body.values[id(value.0)];
        match value.repr {
            _ if value.constant.is_some() => Class::Constant,
            Repr::Term => Class::Term,
            Repr::Int => Class::Raw { words: 1 },
            Repr::Float => Class::Raw { words: self.word.float_words() },
        }
    }

    fn params(&self, block: frames::Block) -> impl Iterator<Item = frames::Value> {
        self.body.blocks[id(block.0)].params.iter().map(value)
    }

    fn steps(&self, block: frames::Block) -> impl Iterator<Item = Step> {
        self.body.blocks[id(block.0)].insts.iter().map(step)
    }

    fn exit(&self, from: frames::Block) -> Exit {
        let terminator = &self.body.blocks[id(from.0)].terminator;
        let (uses, targets) =
            (terminator.uses().iter().map(value).collect(), terminator.successors());
        match terminator {
            Terminator::Jump { target, .. } => Exit::Jump { target: block(*target), args: uses },
            Terminator::Invoke { inst, next, failure } => Exit::Invoke {
                step: step(inst),
                next: block(*next),
                failure: block(failure.block()),
            },
            Terminator::Return(result) => Exit::Return(value(result)),
            _ if targets.is_empty() => Exit::Leave(uses),
            _ => Exit::Branch { uses, targets: targets.into_iter().map(block).collect() },
        }
    }
}
