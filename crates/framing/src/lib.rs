//! The frame form of a unit: its IR, with the decisions of frame lowering for each body.
//!
//! `erlcast-frames` knows no IR, and the IR knows no frames. This crate joins the two, for the code
//! generator and for an editor alike. It knows nothing of syntax, salsa or LLVM.
//!
//! ```
//! use erlcast_abi::Word;
//! use erlcast_framing::frame_form;
//! use erlcast_ir::{BodyBuilder, Callee, Op, Unit};
//! use erlcast_term::Mfa;
//!
//! // f(X) -> g(), h(X).
//! let mut body = BodyBuilder::function(Mfa::new("m", "f", 1));
//! let (arguments, site) = (body.arguments().to_vec(), body.site(None));
//! body.inst(Op::Call(Callee::Function(Mfa::new("m", "g", 0))), &[], Some(site));
//! body.tail_call(Callee::Function(Mfa::new("m", "h", 1)), &arguments);
//!
//! let form = frame_form(Unit::from(body.finish()), Word::Bits64);
//! assert_eq!(form.check(), Ok(()));
//! assert_eq!(form.call_frames(Unit::MAIN)[0].saved, 1);
//! ```

#![forbid(unsafe_code)]

mod graph;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use erlcast_abi::Word;
use erlcast_frames::{self as frames, Plan, Point, Slot};
use erlcast_ir::{BodyId, SiteId, Terminator, Unit, ValueId};
use la_arena::ArenaMap;

use crate::graph::BodyGraph;
pub use crate::graph::{block, id, point};

/// Lowers the frames of `unit` for a target with this size of word.
///
/// # Panics
///
/// It may if `unit` does not pass the IR's verifier.
pub fn frame_form(unit: impl Into<Arc<Unit>>, word: Word) -> FrameForm {
    let unit = unit.into();
    let bodies = unit.bodies.iter();
    let plans = bodies.map(|(id, body)| (id, frames::lower(&BodyGraph { body, word }))).collect();
    FrameForm { unit, word, plans }
}

/// A unit with its frames. It displays as the unit's text, with the decisions as comments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameForm {
    unit: Arc<Unit>,
    word: Word,
    plans: ArenaMap<BodyId, Plan>,
}

/// The frame that a body keeps while it waits for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallFrame {
    /// The call.
    pub site: SiteId,
    /// The size of the frame, with its header.
    pub words: u32,
    /// The number of terms that it keeps alive meanwhile.
    pub saved: u32,
}

impl FrameForm {
    /// The IR.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The size of word that the frames are laid out for.
    pub fn word(&self) -> Word {
        self.word
    }

    /// The decisions for one body.
    pub fn plan(&self, body: BodyId) -> &Plan {
        &self.plans[body]
    }

    /// Runs the checker of frame lowering on every body.
    pub fn check(&self) -> Result<(), String> {
        for (id, body) in self.unit.bodies.iter() {
            frames::check(&self.graph(id), self.plan(id))
                .map_err(|error| format!("the frames of {}: {error}", body.name))?;
        }
        Ok(())
    }

    /// The frame of `body` at each call that has a site and is not a tail call.
    pub fn call_frames(&self, body: BodyId) -> Vec<CallFrame> {
        let (plan, body) = (self.plan(body), &self.unit.bodies[body]);
        let words = erlcast_abi::code::frame::HEADER + plan.term_slots + plan.raw_slots;
        let frame = |(at, call): (&Point, &frames::Call)| {
            let block = &body.blocks[id(at.block.0)];
            let inst = match (block.insts.get(at.index as usize), &block.terminator) {
                (Some(inst), _) | (None, Terminator::Invoke { inst, .. }) => inst,
                (None, _) => return None,
            };
            Some(CallFrame { site: inst.site?, words, saved: call.roots.len() as u32 })
        };
        plan.calls.iter().filter_map(frame).collect()
    }

    /// The terms in the frame of `body` during each call and safepoint, by resume index, each with
    /// its slot. A plan has only the slots, since no one but a debugger asks what is in them.
    pub fn saved_terms(&self, body: BodyId) -> BTreeMap<u32, Vec<(ValueId, u32)>> {
        let (plan, flow) = (self.plan(body), frames::Flow::read(&self.graph(body)));
        let liveness = frames::find_liveness(&flow);
        let spills = frames::spill(&flow, &frames::place_safepoints(&flow), &liveness);
        let slots = frames::share_slots(&flow, &liveness, &spills);
        let term = |value: frames::Value| match slots.of(value)? {
            Slot::Term(slot) => Some((id(value.0), slot)),
            Slot::Raw(_) => None,
        };
        let calls = plan.calls.iter().map(|(&at, call)| (call.resume, liveness.across(at)));
        let polls =
            plan.safepoints.iter().map(|(&at, it)| (it.call.resume, liveness.live_at_start(at)));
        calls
            .chain(polls)
            .map(|(resume, live)| (resume, live.iter().filter_map(term).collect()))
            .collect()
    }

    fn graph(&self, body: BodyId) -> BodyGraph<'_> {
        BodyGraph { body: &self.unit.bodies[body], word: self.word }
    }
}
