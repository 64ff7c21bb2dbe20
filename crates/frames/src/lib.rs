//! Frame lowering for any SSA graph.
//!
//! A function that runs on a stack of explicit frames cannot keep a value in a register across
//! a call, because the callee is entered by a jump and the collector may move what the value
//! points to. This crate decides where a function pushes its frame, which values it saves to
//! which slots, where it loads them again, where it may be stopped, and which slots are roots
//! while it is stopped.
//!
//! It reads its input through [`Graph`] and returns its decisions as a [`Plan`]. It knows
//! nothing of Erlang, salsa or LLVM.

mod graph;
mod plan;

pub use graph::{Block, Class, Exit, Graph, Step, Value};
pub use plan::{Action, Call, Handler, Plan, Point, Safepoint, Slot};
