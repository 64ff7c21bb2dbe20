//! A body as frame lowering sees it, and the result as text.

use std::fmt::Write;

use erlcast_abi::Word;
use erlcast_frames::{self as frames, Action, Class, Exit, Graph, Plan, Point, Slot, Step};
use erlcast_ir::{
    Annotations, BlockId, Body, Inst, Op, Printer, Repr, SiteId, Terminator, Unit, ValueId,
};
use la_arena::{Idx, RawIdx};

use crate::{Error, Target};

/// The text of `unit` with the decisions of frame lowering as comments.
///
/// Unlike [`compile_unit`](crate::compile_unit) in a release build, it checks them too.
pub fn frame_form(unit: &Unit, target: Target) -> Result<String, Error> {
    let mut text = String::new();
    for (id, body) in unit.bodies.iter() {
        let plan = Notes(plan(body, target.word(), true)?);
        write!(text, "{}", Printer::new(body).body(id, &plan)).expect("a string takes any text");
    }
    Ok(text)
}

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

struct Notes(Plan);

impl Annotations for Notes {
    fn body(&self) -> Option<String> {
        let Plan { term_slots, raw_slots, polls_at_entry, .. } = self.0;
        let poll = if polls_at_entry { ", safepoint" } else { "" };
        Some(format!("{term_slots} term slots, {raw_slots} raw slots{poll}"))
    }

    fn block(&self, id: BlockId) -> Option<String> {
        let mut notes = Vec::new();
        if let Some(handler) = self.0.handlers.get(&block(id)) {
            notes.push(format!("handler {}", handler.resume));
            notes.extend(handler.actions.iter().map(action));
        }
        if let Some(safepoint) = self.0.safepoints.get(&block(id)) {
            notes.push("safepoint".to_owned());
            notes.extend(safepoint.suspend.iter().map(action));
            notes.push(call(&safepoint.call));
            notes.extend(safepoint.restore.iter().map(action));
        }
        if self.0.polling_returns.contains(&block(id)) {
            notes.push("safepoint at the return".to_owned());
        }
        joined(notes)
    }

    fn inst(&self, id: BlockId, index: usize) -> Option<String> {
        let before = self.0.before.get(&point(id, index)).into_iter().flatten().map(action);
        joined(before.chain(self.0.calls.get(&point(id, index)).map(call)).collect())
    }

    fn edge(&self, id: BlockId, successor: usize) -> Option<String> {
        joined(self.0.edges.get(&(block(id), successor as u32))?.iter().map(action).collect())
    }
}

fn joined(notes: Vec<String>) -> Option<String> {
    (!notes.is_empty()).then(|| notes.join(", "))
}

fn action(action: &Action) -> String {
    let slot = |slot| match slot {
        Slot::Term(index) => format!("t{index}"),
        Slot::Raw(index) => format!("r{index}"),
    };
    match *action {
        Action::Push => "push".to_owned(),
        Action::Save(value, to) => format!("{} = %{}", slot(to), value.0),
        Action::Reload(value, from) => format!("%{} = {}", value.0, slot(from)),
    }
}

fn call(call: &frames::Call) -> String {
    let roots: Vec<_> = call.roots.iter().map(|slot| format!("t{slot}")).collect();
    let handler = if call.handler == 0 { String::new() } else { format!(" or {}", call.handler) };
    format!("resume {}{handler} with [{}]", call.resume, roots.join(" "))
}
