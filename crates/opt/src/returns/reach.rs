//! Where control can get in a unit, for telling the programmer of code that can never succeed.
//!
//! The unit is freshly lowered with a mark before each expression of a body. Nothing is assumed of
//! its arguments, so what is found holds for every caller.

use std::collections::BTreeSet;
use std::sync::Arc;

use erlcast_abi::code::Raise;
use erlcast_ir::{Body, Callee, Op, SiteId, Terminator, Unit, ValueId};
use erlcast_term::Mfa;

use super::terms::Terms;
use super::walk::Walk;
use crate::types::demanded_kinds;

/// What can happen in a unit. Its places are rows of its line table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// The marks that control can get to.
    pub marks: BTreeSet<u32>,
    /// The matches and the `case`s that it can get to the failure of.
    pub mismatches: BTreeSet<u32>,
    /// The calls and operations that fail whenever they run, and that no handler covers.
    pub failing: Vec<FailingCall>,
}

/// A call or an operation that can only raise an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailingCall {
    /// Its row. That of a tail call is the row of the mark before it.
    pub row: u32,
    /// The function none of whose clauses match, unless it is a built-in one.
    pub callee: Option<Mfa>,
}

/// Follows the terms through each body of `unit`. For a function that it calls by name, `result`
/// tells what that returns, and `marked` may give its unit, to see whether any clause matches.
pub fn find_reach(
    unit: &Unit,
    result: impl Fn(&Mfa) -> Terms,
    marked: impl Fn(&Mfa) -> Option<Arc<Unit>>,
) -> Reach {
    let result = |callee: &Callee| match callee {
        Callee::Function(name) | Callee::Remote(name) => result(name),
        _ => Terms::ANY,
    };
    let mut reach = Reach::default();
    for (id, body) in unit.bodies.iter() {
        let mut walk = Walk::new(unit, id, &result);
        walk.settle();
        let mut last_mark = None;
        walk.visit_steps(|walk, block, at| {
            if at == 0 {
                last_mark = None;
            }
            let block = &body.blocks[block];
            let (op, args, row) = match (block.insts.get(at), &block.terminator) {
                (Some(inst), _) => (inst.op.clone(), &inst.args, row(body, inst.site)),
                (None, Terminator::TailCall { callee, args }) => {
                    (Op::Call(callee.clone()), args, last_mark)
                }
                (None, Terminator::Raise { kind: Raise::Tagged, site, handler: None, .. }) => {
                    reach.mismatches.extend(row(body, *site));
                    return;
                }
                (None, _) => return,
            };
            let Some(row) = row else { return };
            match op {
                Op::Line(_) => {
                    last_mark = Some(row);
                    reach.marks.insert(row);
                }
                Op::Call(Callee::Function(name) | Callee::Remote(name)) => {
                    let fails = is_refused(walk, args, || marked(&name));
                    reach.failing.extend(fails.then_some(FailingCall { row, callee: Some(name) }));
                }
                _ if has_wrong_operand(walk, &op, args) => {
                    reach.failing.push(FailingCall { row, callee: None });
                }
                _ => {}
            }
        });
    }
    reach
}

fn row(body: &Body, site: Option<SiteId>) -> Option<u32> {
    Some(body.sites[site?].location.as_ref()?.index)
}

fn has_wrong_operand(walk: &Walk, op: &Op, args: &[ValueId]) -> bool {
    let mut kinds = args.iter().map(|&arg| walk.get(arg).kinds()).enumerate();
    kinds.any(|(at, kinds)| kinds != 0 && kinds & demanded_kinds(op, at) == 0)
}

/// Whether `args` get past the head of no clause of the callee.
fn is_refused(walk: &Walk, args: &[ValueId], callee: impl FnOnce() -> Option<Arc<Unit>>) -> bool {
    // The caller's own arguments mean nothing to the callee.
    let arguments: Vec<_> =
        args.iter().map(|&arg| walk.get(arg).applied(&|_| Terms::ANY)).collect();
    if arguments.iter().all(|terms| *terms == Terms::ANY) {
        return false;
    }
    let Some(callee) = callee() else { return false };
    let body = &callee.bodies[Unit::MAIN];
    let mut is_entered = false;
    // The first mark that control gets to lies before any loop, so one walk finds it.
    Walk::new(&callee, Unit::MAIN, &|_| Terms::ANY).given(&arguments).visit_steps(
        |_, block, at| {
            let step = body.blocks[block].insts.get(at);
            is_entered |= step.is_some_and(|inst| matches!(inst.op, Op::Line(_)));
        },
    );
    !is_entered
}
