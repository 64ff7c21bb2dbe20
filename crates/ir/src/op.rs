//! Operations and tests.

use erlcast_abi::bits::Segment;
use erlcast_abi::natives::Native;
use erlcast_term::{Atom, Mfa};

use crate::{BodyId, Repr};

/// What an instruction does. Operands and results are terms unless they are called raw.
///
/// Where an operand is said to be a cell, a tuple and so on, an earlier test must have shown it.
/// An operation that *fails quietly* has no exception, so it must be invoked with a
/// [`Failure::Guard`](crate::Failure::Guard).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A call that returns here.
    Call(Callee),
    /// A call to a leaf native.
    Native(&'static Native),
    /// An arithmetic operator on any terms.
    Arith(Arith),
    /// A part of the exception that led to this handler.
    Caught(Caught),
    /// `(variables...)`: a place for a debugger to stop, at the site, where the variables with these
    /// names have those values. It gives nil.
    Line(Box<[Atom]>),

    /// `(head, tail)`: a new cell.
    Cons,
    /// `(cell)`: its head.
    Head,
    /// `(cell)`: its tail.
    Tail,
    /// `()`: an open list without elements, which is its own first and last link. A link is an
    /// opaque term that only the next two operations may read.
    ListOpen,
    /// `(last, element)`: adds an element after the last link, and gives the new last link.
    ListAppend,
    /// `(first, last, tail)`: closes an open list with `tail`, and gives the list.
    ListClose,

    /// `(elements...)`: a new tuple.
    Tuple,
    /// `(tuple)`: the element at this index, counted from 0, which must exist.
    Element(u32),
    /// `(tuple)`: its size.
    TupleSize,
    /// `(tuple, values...)`: a copy of a tuple of `size` elements, with some replaced.
    UpdateTuple {
        /// The size of the tuple.
        size: u32,
        /// The ascending indices, counted from 0, that take the values.
        indices: Box<[u32]>,
    },

    /// `(keys, values...)`: a new map. `keys` is a constant tuple of at most 32 keys in key order.
    Map,
    /// `(map, key)`: the value. Fails quietly.
    MapGet,
    /// `(map, key, value, ...)`: a copy with each key set in turn. It raises `{badkey, Key}` where
    /// a key marked `true`, for `:=`, is missing.
    MapUpdate(Box<[bool]>),

    /// `(captured...)`: a fun with this body.
    Fun(BodyId),
    /// `(fun)`: the captured value at this index.
    Captured(u32),

    /// `(bitstring)`: its raw size in bits.
    BitSize,
    /// `(size)`: the raw product of a size and this unit. Fails quietly unless the size is an
    /// integer that is not negative and the product is small.
    SegmentBits(u16),
    /// `(bitstring, raw position, raw size in bits)`: the integer, float or bitstring there, which
    /// must be in bounds. Reading a float fails quietly. The segment's unit is ignored.
    BitsRead(Segment),
    /// `(bitstring, raw position)`: the character encoded there. Fails quietly.
    BitsReadUtf(Segment),
    /// `(character)`: the raw number of bits that this segment encodes it in.
    UtfBits(Segment),
    /// `(value, size if sized, ...)`: a new bitstring. It raises `badarg` or `system_limit`.
    BitsBuild(Box<[Segment]>),

    /// `(small integer)`: its raw value.
    Untag,
    /// `(raw integer)`: the term for a value that is known to be small.
    Tag,
    /// `(raw integer)`: the term for any value.
    BoxInt,
    /// An operator on raw integers.
    Int(IntOp),

    /// `(float)`: its raw value.
    UnboxFloat,
    /// `(raw float)`: the term for it.
    BoxFloat,
    /// `(raw integer)`: the nearest raw float.
    IntToFloat,
    /// `(term)`: the raw float for a number. It raises `badarith`.
    ToFloat,
    /// An operator on raw floats. It raises `badarith` unless the result is finite.
    Float(FloatOp),
}

impl Op {
    /// How its result is held.
    pub fn result(&self) -> Repr {
        match self {
            Op::BitSize | Op::SegmentBits(_) | Op::UtfBits(_) | Op::Untag | Op::Int(_) => Repr::Int,
            Op::UnboxFloat | Op::IntToFloat | Op::ToFloat | Op::Float(_) => Repr::Float,
            _ => Repr::Term,
        }
    }
}

/// What a call transfers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function that the caller may call even if it is not exported: one of its own module, or
    /// one that resolution has found.
    Function(Mfa),
    /// `M:F(...)`, before resolution has found out whether there is such an export. Code is
    /// generated only for units that have none.
    Remote(Mfa),
    /// A body of this unit. That of a fun gets the fun as a last operand.
    Body(BodyId),
    /// The last operand, which may be any term. The others are the arguments.
    Fun,
    /// A transferring native.
    Native(&'static Native),
}

/// An arithmetic operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arith {
    /// `A + B`.
    Add,
    /// `A - B`.
    Sub,
    /// `A * B`.
    Mul,
    /// `A / B`.
    Divide,
    /// `A div B`.
    Div,
    /// `A rem B`.
    Rem,
    /// `A band B`.
    Band,
    /// `A bor B`.
    Bor,
    /// `A bxor B`.
    Bxor,
    /// `A bsl B`.
    Bsl,
    /// `A bsr B`.
    Bsr,
    /// `+A`.
    Plus,
    /// `-A`.
    Negate,
    /// `bnot A`.
    Bnot,
}

impl Arith {
    /// Every operator.
    pub const ALL: [Arith; 14] = {
        use Arith::*;
        [Add, Sub, Mul, Divide, Div, Rem, Band, Bor, Bxor, Bsl, Bsr, Plus, Negate, Bnot]
    };

    /// Its name and arity in the module `erlang`.
    pub fn function(self) -> (&'static str, u8) {
        match self {
            Arith::Add => ("+", 2),
            Arith::Sub => ("-", 2),
            Arith::Mul => ("*", 2),
            Arith::Divide => ("/", 2),
            Arith::Div => ("div", 2),
            Arith::Rem => ("rem", 2),
            Arith::Band => ("band", 2),
            Arith::Bor => ("bor", 2),
            Arith::Bxor => ("bxor", 2),
            Arith::Bsl => ("bsl", 2),
            Arith::Bsr => ("bsr", 2),
            Arith::Plus => ("+", 1),
            Arith::Negate => ("-", 1),
            Arith::Bnot => ("bnot", 1),
        }
    }
}

/// An operator on two raw integers. The first three wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product.
    Mul,
    /// The quotient, rounded towards zero. It must exist and fit.
    Div,
    /// The remainder of that division.
    Rem,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// A shift left, by less than the size of a word.
    Shl,
    /// An arithmetic shift right, by less than the size of a word.
    Shr,
}

/// An operator on raw floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    /// `A + B`.
    Add,
    /// `A - B`.
    Sub,
    /// `A * B`.
    Mul,
    /// `A / B`.
    Div,
    /// `-A`.
    Negate,
    /// The square root of `A`.
    Sqrt,
}

/// A part of an exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caught {
    /// `error`, `exit` or `throw`.
    Class,
    /// The reason.
    Reason,
    /// An opaque term for raising it again, which `erlcast:stacktrace/1` turns into a list.
    Trace,
}

/// What a branch decides by. No test fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// `(term)`: whether it has a type.
    Is(TypeTest),
    /// `(a, b)`: a comparison of two terms, or of two raw values that are held alike.
    Compare(Comparison),
}

/// A comparison. The others are these with the operands or the branches exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `A =:= B`.
    Exact,
    /// `A == B`.
    Equal,
    /// `A < B`.
    Less,
}

/// A set of terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeTest {
    /// The atoms.
    Atom,
    /// `true` and `false`.
    Boolean,
    /// The integers that are immediate on the target.
    Small,
    /// The integers.
    Integer,
    /// The floats.
    Float,
    /// The integers and floats.
    Number,
    /// The list cells.
    Cons,
    /// The list cells and nil.
    List,
    /// The tuples.
    Tuple,
    /// The tuples of this size.
    TupleOf(u32),
    /// The maps.
    Map,
    /// The native records.
    Record,
    /// The bitstrings.
    Bitstring,
    /// The bitstrings of whole bytes.
    Binary,
    /// The funs.
    Function,
    /// The funs of this arity.
    FunctionOf(u8),
    /// The pids.
    Pid,
    /// The ports.
    Port,
    /// The references.
    Reference,
}
