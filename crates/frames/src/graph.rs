//! What frame lowering needs to know of a function.

use smallvec::SmallVec;

/// A block, numbered from 0, which is the entry and has no predecessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub u32);

/// An SSA value, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// A function in SSA form with block parameters. Blocks that the entry does not reach are ignored.
pub trait Graph {
    /// One more than the highest block number.
    fn block_count(&self) -> usize;
    /// One more than the highest value number.
    fn value_count(&self) -> usize;
    /// How `value` is kept in a frame.
    fn class(&self, value: Value) -> Class;
    /// The values that `block` defines on entry. Those of the entry block are the arguments.
    fn params(&self, block: Block) -> impl Iterator<Item = Value>;
    /// The instructions of `block`, in order.
    fn steps(&self, block: Block) -> impl Iterator<Item = Step>;
    /// How control leaves `block`.
    fn exit(&self, block: Block) -> Exit;
}

/// How a value is kept in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// The collector must see it, and may change it.
    Term,
    /// The collector must not see it.
    Raw {
        /// The number of adjacent raw slots that it takes.
        words: u32,
    },
    /// It is at hand everywhere, has no definition and is never saved.
    Constant,
}

/// One instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// The values that it reads.
    pub uses: SmallVec<[Value; 4]>,
    /// The value that it defines.
    pub def: Option<Value>,
    /// Whether it transfers to other code, which later resumes this frame with the result.
    pub calls: bool,
    /// Whether it may fill the heap, so that a safepoint must follow before long.
    pub allocates: bool,
}

/// How control leaves a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Goes to `target`, binding its parameters. No other exit leads to a block with parameters.
    Jump {
        /// The only successor.
        target: Block,
        /// One value for each parameter of `target`.
        args: SmallVec<[Value; 4]>,
    },
    /// Goes to one of `targets`.
    Branch {
        /// The values that decide which.
        uses: SmallVec<[Value; 4]>,
        /// The successors, which may repeat.
        targets: SmallVec<[Block; 2]>,
    },
    /// Runs a step that may fail.
    Invoke {
        /// The step, whose result is defined on the way to `next` alone.
        step: Step,
        /// Successor 0, taken on success. It has no other predecessor.
        next: Block,
        /// Successor 1, taken on failure: by a branch, or by the unwinder if the step calls.
        failure: Block,
    },
    /// Hands a result to the caller.
    Return(Value),
    /// Leaves for good by a tail call or an exception, reading these values.
    Leave(SmallVec<[Value; 4]>),
}
