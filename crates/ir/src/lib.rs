//! An SSA form for Erlang in which tail calls are terminators.
//!
//! This crate builds, prints, parses, verifies and interprets a [`Unit`], which is a function with
//! its funs. It knows nothing of Erlang's syntax, of optimisation, of frames or of LLVM.
//!
//! ```
//! use erlcast_abi::Word;
//! use erlcast_ir::{interpret::Interpreter, parse, verify};
//! use erlcast_term::Term;
//!
//! let unit = parse("body0 m:twice/1 { b0(%0): %1 = tuple(%0, %0) return %1 }")?;
//! assert_eq!(verify(&unit), Ok(()));
//! let (name, units) = (unit.name.clone(), [unit]);
//! let result = Interpreter::new(&units, Word::Bits64, 100).call(&name, vec![Term::Int(7)]);
//! assert_eq!(result.unwrap().to_string(), "{7,7}");
//! # Ok::<(), erlcast_ir::ParseError>(())
//! ```

#![forbid(unsafe_code)]

pub mod analysis;
mod body;
mod builder;
pub mod compact;
pub mod dead;
mod edit;
pub mod evaluate;
mod facts;
pub mod interpret;
mod op;
mod resolve;
mod text;
mod verify;

pub use body::{
    Block, BlockId, Body, BodyId, Failure, Inst, Location, Repr, Site, SiteId, Terminator, Unit,
    Value, ValueId, Values,
};
pub use builder::{BodyBuilder, UnitBuilder};
pub use op::{Arith, Callee, Caught, Comparison, FloatOp, IntOp, Op, Test, TypeTest};
pub use resolve::resolve;
pub use text::{Annotations, ParseError, Printer, parse};
pub use verify::{VerifyError, verify};
