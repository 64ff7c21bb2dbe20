//! What an operation may do besides giving its result.

use erlcast_abi::bits::SegmentType;
use erlcast_abi::natives::{Class, INTERNAL};

use crate::{FloatOp, Op};

impl Op {
    /// Whether it can fail, by raising or quietly.
    pub fn can_fail(&self) -> bool {
        match self {
            Op::Call(_) | Op::Native(_) | Op::Arith(_) | Op::BitsBuild(_) | Op::ToFloat => true,
            Op::Float(op) => *op != FloatOp::Negate,
            Op::MapUpdate(exact) => exact.contains(&true),
            _ => self.fails_quietly(),
        }
    }

    /// Whether it fails without an exception, so that only a guard can invoke it.
    pub fn fails_quietly(&self) -> bool {
        match self {
            Op::MapGet | Op::SegmentBits(_) | Op::BitsReadUtf(_) => true,
            Op::BitsRead(segment) => segment.ty == SegmentType::Float,
            Op::Native(native) => native.name == "receive_peek" && native.module == INTERNAL,
            _ => false,
        }
    }

    /// Whether it changes or depends on more than its operands, so that it may be neither moved
    /// nor shared. Failing does not count.
    pub fn has_effect(&self) -> bool {
        match self {
            Op::Call(_) | Op::Caught(_) | Op::ListOpen | Op::ListAppend | Op::ListClose => true,
            Op::Line(_) => true,
            Op::Native(native) => native.class != Class::Pure,
            _ => false,
        }
    }

    /// Whether it may take words from the heap, if only on a slow path.
    pub fn allocates(&self) -> bool {
        matches!(
            self,
            Op::Call(_)
                | Op::Native(_)
                | Op::Arith(_)
                | Op::Cons
                | Op::ListOpen
                | Op::ListAppend
                | Op::Tuple
                | Op::UpdateTuple { .. }
                | Op::Map
                | Op::MapUpdate(_)
                | Op::Fun(_)
                | Op::BitsRead(_)
                | Op::BitsBuild(_)
                | Op::BoxInt
                | Op::BoxFloat
        )
    }
}
