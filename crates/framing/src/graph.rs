//! A body as frame lowering sees it.

use erlcast_abi::Word;
use erlcast_frames::{self as frames, Class, Exit, Graph, Point, Step};
use erlcast_ir::{BlockId, Body, Inst, Op, Repr, Terminator, ValueId};
use la_arena::{Idx, RawIdx};

/// What a plan calls a block.
pub fn block(id: BlockId) -> frames::Block {
    frames::Block(id.into_raw().into_u32())
}

/// What a plan calls the instruction at `index`, or the terminator after the last.
pub fn point(id: BlockId, index: usize) -> Point {
    Point { block: block(id), index: index as u32 }
}

/// The block or value that a plan knows by `number`.
pub fn id<T>(number: u32) -> Idx<T> {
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

pub(crate) struct BodyGraph<'a> {
    pub(crate) body: &'a Body,
    pub(crate) word: Word,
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
