//! Several operators of one expression, with one way for small integers and one for all else.
//!
//! ```text
//! %2 = mul(%0, %1)          if %0 and %1 are small, and nothing overflows:  %0 * %1 + 1
//! %3 = add(%2, 1)           otherwise:  erlang:'+'(erlang:'*'(%0, %1), 1)
//! ```
//!
//! Where each operator has its own slow way, the next must test its result again. Operators have no
//! effects, so here the slow way can start over from the operands.

use erlcast_frames::Action;
use erlcast_framing::point;
use erlcast_ir::{Arith, BlockId, Inst, Op, ValueId};

use super::{Emitter, Fail};
use crate::llvm::{Int, Odds};

/// The most instructions of a formula, all of which take the slow way if one does.
const LONGEST: usize = 16;

/// Whether it reads a part of a term, which it can do as well before the operators around it.
fn is_selector(inst: &Inst) -> bool {
    matches!(inst.op, Op::Element(_) | Op::Head | Op::Tail | Op::Captured(_))
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    /// How many instructions from `start` are operators that data connects, or selectors among them.
    pub(super) fn formula_length(&self, block: BlockId, start: usize) -> usize {
        let insts = &self.body.blocks[block].insts[start..];
        if self.debugging.is_some() || self.inline_operator(&insts[0]).is_none() {
            return 0;
        }
        let belongs = |&(inst, at): &(&Inst, usize)| {
            let mut actions = self.plan.before.get(&point(block, at)).into_iter().flatten();
            (is_selector(inst) || self.inline_operator(inst).is_some())
                && (at == start || actions.all(|it| matches!(it, Action::Reload(..))))
        };
        let stretch = &insts[..insts.iter().zip(start..).take(LONGEST).take_while(belongs).count()];
        let mut length = 1;
        for (at, inst) in stretch.iter().enumerate() {
            let mut operators = stretch[..length].iter().filter(|it| !is_selector(it));
            if operators.any(|it| inst.args.contains(&it.result)) {
                length = at + 1;
            }
        }
        // A selector of a number is in code that never runs, and must not start to.
        let is_number = |value: &ValueId| {
            let mut operators = stretch.iter().filter(|it| !is_selector(it));
            operators.any(|it| it.result == *value || it.args.contains(value))
        };
        let is_safe = |inst: &&Inst| !(is_selector(inst) && is_number(&inst.args[0]));
        stretch[..length].iter().take_while(is_safe).count()
    }

    /// Emits the instructions that [`Self::formula_length`] has counted. The actions before the
    /// first are done.
    pub(super) fn formula(&self, block: BlockId, start: usize, length: usize) {
        let (llvm, mut operators) = (self.llvm, Vec::new());
        for (inst, at) in self.body.blocks[block].insts[start..][..length].iter().zip(start..) {
            if at != start {
                self.perform_before(block, at);
            }
            match self.inline_operator(inst) {
                Some(op) => operators.push((op, inst)),
                None => self.inst(block, at, inst, &Fail::leave(inst.site)),
            }
        }
        let is_input = |arg: &&ValueId| operators.iter().all(|(_, inst)| inst.result != **arg);
        let inputs = operators.iter().flat_map(|(_, inst)| &inst.args).filter(is_input);
        let tags = inputs.fold(llvm.int(0), |tags, &input| llvm.or(self.int(input), tags));

        let (slow, join) = (llvm.label(), llvm.label());
        let way = |apply: &dyn Fn(Arith, &Inst) -> Int<'ctx>| {
            let mut results = Vec::new();
            for &(op, inst) in &operators {
                llvm.step();
                let result = apply(op, inst);
                self.define(inst.result, result);
                results.push(result);
            }
            let end = llvm.here();
            llvm.jump(join);
            results.into_iter().map(move |result| (result, end))
        };
        llvm.require(self.is_small(tags), Odds::Likely, slow);
        let small = way(&|op, inst| self.small_arith(op, &self.ints(&inst.args), slow));
        llvm.at(slow);
        let general = llvm.cold(|| {
            way(&|op, inst| self.general_arith(op, &self.ints(&inst.args), &Fail::leave(inst.site)))
        });
        llvm.at(join);
        let results: Vec<_> = small.zip(general).map(|ways| llvm.merge(ways.into())).collect();
        for ((_, inst), result) in operators.iter().zip(results) {
            self.define(inst.result, result);
        }
    }
}
