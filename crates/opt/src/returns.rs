//! Finds the calls that need not return, because their caller would only return the same term.
//!
//! OTP's compiler makes such a call a tail call, so a server that is written this way runs in
//! constant space there, and must here. That makes it no optimisation: it runs at every level.
//!
//! ```text
//! loop() ->                           %1 = call m:loop/0()         tail_call m:loop/0()
//!     receive                         if exact(%1, ok) then b3 else b4
//!         stop -> ok;               b3:
//!         _ -> ok = loop()            return %1
//!     end.                          b4:
//!                                     raise tagged(badmatch, %1)
//! ```
//!
//! First, the terms that each function of a recursion may return are found as a least fixed point,
//! from "none" upwards. Then a call within the recursion is a tail call if it can return no term,
//! or if for each term that it can return its caller does nothing but return an equal one.
//!
//! Nothing is assumed about a call with a module, since that may be replaced while the program runs,
//! nor about a call that is part of no recursion, which costs one frame at most. Those are tail
//! calls only if the caller passes on every term, as `case m:f() of ok -> ok; Error -> Error end` does.

mod onward;
mod reach;
mod terms;
mod walk;

use std::collections::BTreeSet;

use erlcast_abi::natives::Class;
use erlcast_ir::analysis::index;
use erlcast_ir::compact::compact;
use erlcast_ir::dead::remove_dead;
use erlcast_ir::{Block, BlockId, BodyId, Callee, Op, Terminator, Unit};
use erlcast_term::Mfa;
use rustc_hash::FxHashMap;

pub use self::reach::{FailingCall, Reach, find_reach};
pub use self::terms::{Member, Terms};
use self::walk::Walk;

/// What is known of the returns of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Returns {
    /// What it may return.
    pub terms: Terms,
    /// The calls in its unit that [`make_tail_calls`] can make tail calls.
    pub tail_calls: Vec<CallPlace>,
}

/// An instruction that is a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallPlace {
    body: BodyId,
    block: BlockId,
    at: usize,
}

/// The calls in a freshly lowered `unit` whose result, whatever it is, is just returned.
pub fn find_passed_on_calls(unit: &Unit) -> Vec<CallPlace> {
    let mut found = Vec::new();
    for (id, body) in unit.bodies.iter() {
        // Most bodies have no call that could be one, and so need no walk.
        let mut walk = None;
        for (block, Block { insts, terminator, .. }) in body.blocks.iter() {
            let Some(at) = insts.iter().rposition(onward::is_visible) else { continue };
            let Op::Call(callee) = &insts[at].op else { continue };
            let must_return =
                matches!(callee, Callee::Native(native) if native.class != Class::Tail);
            if must_return || terminator.successors().is_empty() {
                continue;
            }
            let walk = walk.get_or_insert_with(|| Walk::new(unit, id, &|_| Terms::ANY));
            if onward::only_returns(walk, block, at) {
                found.push(CallPlace { body: id, block, at });
            }
        }
    }
    found
}

/// Whether [`find_returns`] might find a tail call in `unit`, given which functions are in its group.
pub fn may_gain_tail_calls(unit: &Unit, is_member: impl Fn(&Mfa) -> bool) -> bool {
    let is_recursive = calls_any(unit, &is_member);
    blocks(unit).flat_map(|block| &block.insts).any(|inst| match &inst.op {
        Op::Call(callee) => is_recursion(callee, is_recursive, &is_member),
        _ => false,
    })
}

/// The returns of each freshly lowered unit of `group`: functions that all lead to each other by
/// calls without a module, or a single function. `outside` tells what any other function returns
/// that they call that way, for which [`Terms::ANY`] is always right.
pub fn find_returns(group: &[&Unit], outside: impl Fn(&Mfa) -> Terms) -> Vec<Returns> {
    let mut analysis = Analysis {
        group,
        members: group.iter().enumerate().map(|(member, unit)| (&unit.name, member)).collect(),
        outside: &outside,
        returned: group.iter().map(|unit| vec![Terms::NONE; unit.bodies.len()]).collect(),
    };
    analysis.settle();
    let is_runaway = !group.iter().any(|unit| analysis.has_effects(unit));
    let returns = |member: usize| Returns {
        terms: analysis.returned[member][index(Unit::MAIN)].clone(),
        tail_calls: analysis.tail_calls(member, is_runaway),
    };
    (0..group.len()).map(returns).collect()
}

/// Makes tail calls of `calls`, which were found in this same unit.
pub fn make_tail_calls(mut unit: Unit, calls: &[CallPlace]) -> Unit {
    for call in calls {
        let block = &mut unit.bodies[call.body].blocks[call.block];
        // An earlier call of the block may have become its end already.
        let Some(inst) = block.insts.get(call.at) else { continue };
        let Op::Call(callee) = &inst.op else { continue };
        block.terminator = Terminator::TailCall { callee: callee.clone(), args: inst.args.clone() };
        block.insts.truncate(call.at);
    }
    unit.bodies.values_mut().for_each(remove_dead);
    compact(&mut unit);
    unit
}

struct Analysis<'a> {
    group: &'a [&'a Unit],
    members: FxHashMap<&'a Mfa, usize>,
    outside: &'a dyn Fn(&Mfa) -> Terms,
    /// What each body of each member has been found to return so far.
    returned: Vec<Vec<Terms>>,
}

impl Analysis<'_> {
    /// Grows what the members return until nothing changes. [`Terms`] cannot grow for ever.
    fn settle(&mut self) {
        let mut callers = vec![BTreeSet::new(); self.group.len()];
        for (caller, unit) in self.group.iter().enumerate() {
            for callee in blocks(unit).flat_map(Block::callees) {
                let member = match callee {
                    Callee::Function(name) => self.members.get(name).copied(),
                    Callee::Body(_) | Callee::Fun if unit.bodies.len() > 1 => Some(caller),
                    _ => None,
                };
                if let Some(member) = member {
                    callers[member].insert(caller);
                }
            }
        }

        let mut pending: BTreeSet<usize> = (0..self.group.len()).collect();
        while let Some(member) = pending.pop_last() {
            let unit = self.group[member];
            for (id, _) in unit.bodies.iter() {
                let found = Walk::new(unit, id, &|callee| self.result(member, callee)).settle();
                if self.returned[member][index(id)].include(&found) {
                    pending.extend(&callers[member]);
                }
            }
        }
    }

    /// What `callee` returns to `member`, in terms of its own arguments.
    fn result(&self, member: usize, callee: &Callee) -> Terms {
        match callee {
            Callee::Body(body) => self.returned[member][index(*body)].clone(),
            Callee::Function(name) => match self.members.get(name) {
                Some(&other) => self.returned[other][index(Unit::MAIN)].clone(),
                None => (self.outside)(name),
            },
            _ => Terms::ANY,
        }
    }

    /// Whether `unit` does anything but compute and recurse.
    fn has_effects(&self, unit: &Unit) -> bool {
        let is_effect = |callee: &Callee| match callee {
            Callee::Function(name) => !self.members.contains_key(name),
            _ => !matches!(callee, Callee::Body(_)),
        };
        blocks(unit).any(|block| {
            let mut natives = block.all_insts().filter(|inst| matches!(inst.op, Op::Native(_)));
            block.callees().any(is_effect) || natives.any(|inst| inst.op.has_effect())
        })
    }

    fn tail_calls(&self, member: usize, is_runaway: bool) -> Vec<CallPlace> {
        let unit = self.group[member];
        let is_member = |name: &Mfa| self.members.contains_key(name);
        if !may_gain_tail_calls(unit, is_member) {
            return Vec::new();
        }
        let is_recursive = calls_any(unit, is_member);
        let result = |callee: &Callee| self.result(member, callee);
        let mut found = Vec::new();
        for (id, body) in unit.bodies.iter() {
            let mut walk = Walk::new(unit, id, &result);
            walk.settle();
            walk.visit_calls(|walk, block, at, callee| {
                if !is_recursion(callee, is_recursive, is_member) {
                    return;
                }
                let value = body.blocks[block].insts[at].result;
                let is_needless = if walk.get(value).is_empty() {
                    // `f(N) -> 1 + f(N + 1)` is no server but a mistake, which a limit on the stack
                    // is there to stop. As a loop it would spin for ever.
                    !is_runaway || !body.blocks.values().flat_map(Block::uses).any(|v| v == value)
                } else {
                    onward::only_returns(walk, block, at)
                };
                if is_needless {
                    found.push(CallPlace { body: id, block, at });
                }
            });
        }
        found
    }
}

fn blocks(unit: &Unit) -> impl Iterator<Item = &Block> {
    unit.bodies.values().flat_map(|body| body.blocks.values())
}

fn calls_any(unit: &Unit, is_member: impl Fn(&Mfa) -> bool) -> bool {
    let mut callees = blocks(unit).flat_map(Block::callees);
    callees.any(|callee| matches!(callee, Callee::Function(name) if is_member(name)))
}

/// Whether a call may lead back to its caller. Lowering names a body only in a fun that calls
/// itself, and any other fun of a unit leads back only if the unit `is_recursive`.
fn is_recursion(callee: &Callee, is_recursive: bool, is_member: impl Fn(&Mfa) -> bool) -> bool {
    match callee {
        Callee::Function(name) => is_member(name),
        Callee::Body(_) => true,
        Callee::Fun => is_recursive,
        Callee::Remote(_) | Callee::Native(_) => false,
    }
}
