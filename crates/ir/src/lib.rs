//! An SSA form for Erlang in which tail calls are terminators.
//!
//! This crate lowers a function's syntax tree to a [`Unit`], and checks, prints, parses,
//! interprets and optimises units. It knows nothing of frames or LLVM.

mod body;
mod builder;
mod interface;
mod lower;
mod op;

pub use body::{
    Block, BlockId, Body, BodyId, Failure, Inst, Location, Repr, Site, SiteId, Terminator, Unit,
    Value, ValueId, Values,
};
pub use builder::{BodyBuilder, UnitBuilder};
pub use interface::{Env, Interface, RECORDS_FUNCTION, Record, Resolution, interface};
pub use op::{Arith, Callee, Caught, Comparison, FloatOp, IntOp, Op, Test, TypeTest};
