//! Units, bodies and blocks.

use erlcast_abi::code::Raise;
use erlcast_term::{Mfa, Term};
use la_arena::{Arena, Idx, RawIdx};
use smallvec::{SmallVec, smallvec};

use crate::{Callee, Op, Test};

/// A body of a unit.
pub type BodyId = Idx<Body>;
/// A block of a body.
pub type BlockId = Idx<Block>;
/// A value of a body.
pub type ValueId = Idx<Value>;
/// A site of a body.
pub type SiteId = Idx<Site>;
/// The operands of an instruction.
pub type Values = SmallVec<[ValueId; 4]>;

/// One function with its funs: what is compiled and cached together.
///
/// A unit holds no position in a file and assumes no word size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The name by which other units call it.
    pub name: Mfa,
    /// The function itself, then the bodies that only this unit can name.
    pub bodies: Arena<Body>,
}

impl Unit {
    /// The body of the function itself.
    pub const MAIN: BodyId = Idx::from_raw(RawIdx::from_u32(0));
}

/// The code of a function or a fun.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Body {
    /// Its name in a stack trace, such as `m:'-f/1-fun-0-'/2`. Two funs with the same name and
    /// the same captured values are equal, so a copy of a fun's body keeps the name.
    pub name: Mfa,
    /// Whether it is the code of a fun, which gets the fun itself after its arguments.
    pub is_fun: bool,
    /// The blocks. The parameters of [`Body::ENTRY`] are the arguments, and nothing leads to it.
    pub blocks: Arena<Block>,
    /// The constants, parameters and results of instructions.
    pub values: Arena<Value>,
    /// The places that can appear in a stack trace.
    pub sites: Arena<Site>,
}

impl Body {
    /// The block at which a call starts.
    pub const ENTRY: BlockId = Idx::from_raw(RawIdx::from_u32(0));

    /// The constant that `value` is, if it is one.
    pub fn constant(&self, value: ValueId) -> Option<&Term> {
        self.values[value].constant.as_ref()
    }
}

/// An SSA value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// How it is held.
    pub repr: Repr,
    /// A constant has no definition, and may be used anywhere. That of a raw value is a number.
    pub constant: Option<Term>,
}

/// How a value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    /// A tagged term.
    Term,
    /// A signed machine word.
    Int,
    /// A finite 64-bit float.
    Float,
}

/// A place that can appear in a stack trace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The function that the trace shows.
    pub function: Mfa,
    /// Where its file and line are found.
    pub location: Option<Location>,
    /// The site of the inlined call that brought this one here, unless that was a tail call.
    /// It comes before this one in the arena.
    pub inlined_at: Option<SiteId>,
}

/// A row of a unit's line table. Lowering returns that table beside the unit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The unit whose source this code was lowered from.
    pub unit: Mfa,
    /// The row.
    pub index: u32,
}

/// A sequence of instructions with one way in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    /// The values that a [`Terminator::Jump`] binds. Only jumps lead to a block that has any.
    pub params: Vec<ValueId>,
    /// The instructions. If one fails, its exception leaves the function.
    pub insts: Vec<Inst>,
    /// Where control goes next.
    pub terminator: Terminator,
}

/// An operation applied to operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// The value that it defines.
    pub result: ValueId,
    /// The operation.
    pub op: Op,
    /// The operands.
    pub args: Values,
    /// What a trace shows if it raises. Without one, a trace leaves this function out.
    pub site: Option<SiteId>,
}

/// The end of a block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Terminator {
    /// Goes to a block and binds its parameters.
    Jump {
        /// The block.
        target: BlockId,
        /// A value for each of its parameters.
        args: Values,
    },
    /// Goes one of two ways.
    Branch {
        /// What decides.
        test: Test,
        /// The operands of the test.
        args: Values,
        /// Where to go if it holds.
        then: BlockId,
        /// Where to go if it does not.
        otherwise: BlockId,
    },
    /// Goes to the case that is exactly equal to a value.
    Switch {
        /// A term, or a raw integer.
        value: ValueId,
        /// Distinct atoms, integers or nil, each with its block.
        cases: Vec<(Term, BlockId)>,
        /// Where to go for any other value.
        default: BlockId,
    },
    /// Runs an instruction whose failure stays in this function.
    Invoke {
        /// The instruction. Its result is defined in `next`.
        inst: Inst,
        /// Where to go on success. Nothing else leads there.
        next: BlockId,
        /// Where to go on failure.
        failure: Failure,
    },
    /// Returns a term.
    Return(ValueId),
    /// Leaves this function for another, whose result becomes its own.
    TailCall {
        /// What is called.
        callee: Callee,
        /// Its operands.
        args: Values,
    },
    /// Raises an exception.
    Raise {
        /// How the operands make one. Never [`Raise::Pending`].
        kind: Raise,
        /// The operands.
        args: Values,
        /// What the trace shows.
        site: Option<SiteId>,
        /// The handler in this function, if there is one.
        handler: Option<BlockId>,
    },
    /// Control never gets here.
    #[default]
    Unreachable,
}

/// Where control goes when an invoked instruction fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// To a block, with no exception, as in a guard or a pattern. A call cannot fail this way.
    Guard(BlockId),
    /// To a handler: a block that only exceptions lead to, and that alone may start with
    /// [`Op::Caught`] instructions.
    Catch(BlockId),
}

impl Failure {
    /// The block that it leads to.
    pub fn block(self) -> BlockId {
        let (Failure::Guard(block) | Failure::Catch(block)) = self;
        block
    }
}

impl Terminator {
    /// The blocks that it can lead to, in the order of its fields, with repeats.
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Terminator::Jump { target, .. } => smallvec![*target],
            Terminator::Branch { then, otherwise, .. } => smallvec![*then, *otherwise],
            Terminator::Switch { cases, default, .. } => {
                cases.iter().map(|(_, block)| *block).chain([*default]).collect()
            }
            Terminator::Invoke { next, failure, .. } => smallvec![*next, failure.block()],
            Terminator::Raise { handler, .. } => handler.iter().copied().collect(),
            Terminator::Return(_) | Terminator::TailCall { .. } | Terminator::Unreachable => {
                SmallVec::new()
            }
        }
    }

    /// The values that it reads.
    pub fn uses(&self) -> &[ValueId] {
        match self {
            Terminator::Jump { args, .. }
            | Terminator::Branch { args, .. }
            | Terminator::TailCall { args, .. }
            | Terminator::Raise { args, .. }
            | Terminator::Invoke { inst: Inst { args, .. }, .. } => args,
            Terminator::Switch { value, .. } | Terminator::Return(value) => {
                std::slice::from_ref(value)
            }
            Terminator::Unreachable => &[],
        }
    }
}
