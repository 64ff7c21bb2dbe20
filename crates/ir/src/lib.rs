//! An SSA form for Erlang in which tail calls are terminators.
//!
//! This crate lowers a function's syntax tree to a [`Unit`], and checks, prints, parses,
//! interprets and optimises units. It knows nothing of frames or LLVM.

pub mod analysis;
mod body;
mod builder;
pub mod check;
mod edit;
mod evaluate;
mod facts;
mod interface;
pub mod interpret;
mod lower;
mod op;
mod opt;
mod resolve;
mod size;
mod text;
mod verify;

pub use body::{
    Block, BlockId, Body, BodyId, Failure, Inst, Location, Repr, Site, SiteId, Terminator, Unit,
    Value, ValueId, Values,
};
pub use builder::{BodyBuilder, UnitBuilder};
pub use interface::{
    Dialect, Env, Interface, Marks, RECORDS_FUNCTION, Record, Resolution, interface,
};
pub use lower::{
    Lowered, Place, Provenance, generated_unit, lower_function, native_unit, native_units,
};
pub use op::{Arith, Callee, Caught, Comparison, FloatOp, IntOp, Op, Test, TypeTest};
pub use opt::{
    Callees, Passes, UnknownPass, inline_declared, is_inline_candidate, optimise, simplify,
};
pub use resolve::resolve;
pub use text::{Annotations, ParseError, Printer, parse};
pub use verify::{VerifyError, verify};
