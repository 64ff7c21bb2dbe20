//! Follows each path on from a call, to see whether all of them just return its result.

use erlcast_ir::{BlockId, Inst, Op, Terminator, ValueId};

use super::terms::MAX_DEPTH;
use super::walk::{Walk, edges};

/// The most blocks that are followed from one call, over all its paths.
const MAX_BLOCKS: usize = 256;

/// Whether nothing that can be seen happens between the call at `at` in `block` and the return of a
/// term that is equal to its result. `walk` knows what holds after that call.
pub(super) fn only_returns(walk: &mut Walk<'_>, block: BlockId, at: usize) -> bool {
    let result = walk.body.blocks[block].insts[at].result;
    let mark = walk.mark();
    let holds = Paths { walk, result, blocks_left: MAX_BLOCKS }.all_return(block, at + 1);
    walk.undo(mark);
    holds
}

/// Whether it would show if `inst` did not run. A debugger's marks do not count, since they must
/// not cost a loop its constant space.
pub(super) fn is_visible(inst: &Inst) -> bool {
    inst.op.can_fail() || inst.op.has_effect() && !matches!(inst.op, Op::Line(_))
}

struct Paths<'w, 'a> {
    walk: &'w mut Walk<'a>,
    /// The result of the call.
    result: ValueId,
    blocks_left: usize,
}

impl Paths<'_, '_> {
    fn all_return(&mut self, id: BlockId, start: usize) -> bool {
        if self.blocks_left == 0 {
            return false;
        }
        self.blocks_left -= 1;
        let block = &self.walk.body.blocks[id];
        for inst in &block.insts[start..] {
            if is_visible(inst) {
                return false;
            }
            self.walk.run(inst);
        }
        match &block.terminator {
            Terminator::Return(value) => self.is_part(*value, &mut Vec::new()),
            Terminator::Jump { .. } | Terminator::Branch { .. } | Terminator::Switch { .. } => {
                edges(&block.terminator).into_iter().all(|(target, condition)| {
                    let mark = self.walk.mark();
                    let holds = !self.walk.assume(condition) || self.all_return_from(id, target);
                    self.walk.undo(mark);
                    holds
                })
            }
            _ => false,
        }
    }

    fn all_return_from(&mut self, source: BlockId, target: BlockId) -> bool {
        // A second round of a loop would give its values a second meaning.
        if self.walk.graph.cfg.is_loop_head(target) {
            return false;
        }
        let outer = self.walk.aliases.len();
        for (param, arg) in self.walk.body.bindings(source) {
            let origin = self.walk.origin(arg);
            self.walk.aliases.push((param, origin));
        }
        let holds = self.all_return(target, 0);
        self.walk.aliases.truncate(outer);
        holds
    }

    /// Whether `value` equals the part of the result that the indices of `path` lead to.
    fn is_part(&self, value: ValueId, path: &mut Vec<usize>) -> bool {
        let part = path.iter().fold(self.walk.get(self.result), |whole, &at| whole.element(at));
        if self.is_taken_from(value, path) || part.is_single() && self.walk.get(value) == part {
            return true;
        }
        // `{ok, State} = loop(), {ok, State}` puts the same term together again.
        let args = match self.walk.definition(value) {
            Some(Inst { op: Op::Tuple, args, .. }) => args,
            Some(Inst { op: Op::Cons, args, .. }) => {
                return [Op::Head, Op::Tail].iter().zip(args).all(|(op, &half)| {
                    let half = self.walk.definition(half);
                    half.is_some_and(|half| {
                        half.op == *op && self.is_taken_from(half.args[0], path)
                    })
                });
            }
            _ => return false,
        };
        if path.len() == MAX_DEPTH || !part.is_tuple_of(args.len()) {
            return false;
        }
        args.iter().enumerate().all(|(at, &element)| {
            path.push(at);
            let holds = self.is_part(element, path);
            path.pop();
            holds
        })
    }

    fn is_taken_from(&self, value: ValueId, path: &[usize]) -> bool {
        let Some((&last, outer)) = path.split_last() else {
            return self.walk.origin(value) == self.result;
        };
        match self.walk.definition(value) {
            Some(Inst { op: Op::Element(at), args, .. }) => {
                *at as usize == last && self.is_taken_from(args[0], outer)
            }
            _ => false,
        }
    }
}
