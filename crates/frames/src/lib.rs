//! Frame lowering for any SSA graph.
//!
//! A function that runs on a stack of explicit frames cannot keep a value in a register across
//! a call, because the callee is entered by a jump and the collector may move what the value
//! points to. This crate decides where a function pushes its frame, which values it saves to
//! which slots, where it loads them again, where it may be stopped, and which slots are roots
//! while it is stopped.
//!
//! It reads its input through [`Graph`] and returns its decisions as a [`Plan`]. It knows
//! nothing of Erlang, salsa or LLVM. [`lower`] runs the passes in order, each of which can also
//! be called alone, and [`check`] tells whether a plan is right, whoever made it.
//!
//! ```
//! use erlcast_frames::{Action, Block, Class, Exit, Graph, Point, Slot, Step, Value};
//!
//! /// `f(v0) { call(); return v0 }`
//! struct KeepsItsArgument;
//!
//! impl Graph for KeepsItsArgument {
//!     fn block_count(&self) -> usize { 1 }
//!     fn value_count(&self) -> usize { 1 }
//!     fn class(&self, _: Value) -> Class { Class::Term }
//!     fn params(&self, _: Block) -> impl Iterator<Item = Value> { [Value(0)].into_iter() }
//!     fn steps(&self, _: Block) -> impl Iterator<Item = Step> {
//!         [Step { calls: true, ..Step::default() }].into_iter()
//!     }
//!     fn exit(&self, _: Block) -> Exit { Exit::Return(Value(0)) }
//! }
//!
//! let plan = erlcast_frames::lower(&KeepsItsArgument);
//! let [call, exit] = [0, 1].map(|index| Point { block: Block(0), index });
//! assert_eq!(plan.before[&call], [Action::Push, Action::Save(Value(0), Slot::Term(0))]);
//! assert_eq!(plan.calls[&call].roots.iter().collect::<Vec<_>>(), [0]);
//! assert_eq!(plan.before[&exit], [Action::Reload(Value(0), Slot::Term(0))]);
//! assert_eq!(erlcast_frames::check(&KeepsItsArgument, &plan), Ok(()));
//! ```

#![forbid(unsafe_code)]

mod assemble;
mod check;
mod continuations;
mod flow;
mod graph;
mod handlers;
mod liveness;
mod loops;
mod plan;
mod pushes;
mod safepoints;
mod set;
mod slots;
mod spill;

pub use assemble::assemble;
pub use check::{CheckError, Fault, check};
pub use continuations::{Continuations, split_at_continuations};
pub use flow::Flow;
pub use graph::{Block, Class, Exit, Graph, Step, Value};
pub use handlers::number_handlers;
pub use liveness::{Liveness, find_liveness};
pub use plan::{Action, Call, Handler, Plan, Point, Safepoint, Slot};
pub use pushes::push_frames;
pub use safepoints::{Polls, place_safepoints};
pub use set::Set;
pub use slots::{Slots, share_slots};
pub use spill::{Moves, Spills, spill};

/// Runs every pass on `graph`.
///
/// # Panics
///
/// It may if `graph` breaks the rules of [`Graph`], such as by a use that its definition does not
/// dominate.
pub fn lower(graph: &impl Graph) -> Plan {
    let flow = Flow::read(graph);
    let polls = place_safepoints(&flow);
    let liveness = find_liveness(&flow);
    let handlers = number_handlers(&flow);
    let continuations = split_at_continuations(&flow, &polls, &handlers);
    let spills = spill(&flow, &polls, &liveness);
    let slots = share_slots(&flow, &liveness, &spills);
    let mut plan = assemble(&polls, &liveness, &handlers, &continuations, &spills, &slots);
    push_frames(&flow, &mut plan);
    plan
}
