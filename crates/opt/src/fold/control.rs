//! The rules for terminators and calls.

use erlcast_ir::analysis::index;
use erlcast_ir::{BlockId, Callee, Comparison, Op, Terminator, Test, ValueId, Values, evaluate};
use erlcast_term::Term;
use smallvec::smallvec;

use super::Folder;
use crate::types::{equal_is_exact, kind};

fn jump(target: BlockId) -> Terminator {
    Terminator::Jump { target, args: Values::new() }
}

impl Folder<'_> {
    pub(super) fn terminator(&mut self, terminator: Terminator) -> Terminator {
        match terminator {
            Terminator::Branch { test, args, then, otherwise } => {
                self.branch(test, args, then, otherwise)
            }
            Terminator::Switch { value, cases, default } => self.switch(value, cases, default),
            Terminator::TailCall { mut callee, args } => {
                self.make_direct(&mut callee, &args);
                Terminator::TailCall { callee, args }
            }
            _ => terminator,
        }
    }

    /// Names the body of a fun that is known, and takes these arguments.
    pub(super) fn make_direct(&self, callee: &mut Callee, args: &[ValueId]) {
        let (Callee::Fun, [args @ .., fun]) = (&callee, args) else { return };
        let body = match self.definitions.get(*fun) {
            Some((Op::Fun(body), _)) => Some(*body),
            _ => self.own_fun.filter(|(own, _)| own == fun).map(|(_, body)| body),
        };
        if let Some(body) =
            body.filter(|&it| self.context.arities[index(it)] as usize == args.len())
        {
            *callee = Callee::Body(body);
        }
    }

    fn branch(
        &mut self,
        test: Test,
        args: Values,
        then: BlockId,
        otherwise: BlockId,
    ) -> Terminator {
        if let Some(known) = self.decided(test, &args, then, otherwise) {
            return known;
        }
        let test = match test {
            Test::Compare(Comparison::Equal)
                if equal_is_exact(self.ty(args[0]), self.ty(args[1])) =>
            {
                Test::Compare(Comparison::Exact)
            }
            _ => test,
        };
        let cheaper = self.test_raw(test, &args).or_else(|| self.test_slice(test, &args));
        let (test, args) = cheaper.unwrap_or((test, args));
        if let Some(known) = self.decided(test, &args, then, otherwise) {
            return known;
        }
        let only_way = |block| Some(block).filter(|&it| self.graph.cfg.predecessors(it).len() == 1);
        self.tested.insert((test, args.clone()), [only_way(otherwise), only_way(then)]);
        Terminator::Branch { test, args, then, otherwise }
    }

    fn decided(
        &self,
        test: Test,
        args: &Values,
        then: BlockId,
        otherwise: BlockId,
    ) -> Option<Terminator> {
        let go = |holds| Some(jump(if holds { then } else { otherwise }));
        if let Some(args) = self.as_constants(args) {
            return go(evaluate::test(test, &args, self.word));
        }
        let is_behind = |it: &Option<BlockId>| {
            it.is_some_and(|it| self.graph.dominators.dominates(it, self.at.home))
        };
        if let Some(outcome) =
            self.tested.get(&(test, args.clone())).and_then(|it| it.iter().position(is_behind))
        {
            return go(outcome == 1);
        }
        match [true, false].map(|it| self.flow.outcome(test, args, it).is_some()) {
            [true, true] => None,
            [false, false] => Some(Terminator::Unreachable),
            [holds, _] => go(holds),
        }
    }

    fn switch(
        &mut self,
        mut value: ValueId,
        mut cases: Vec<(Term, BlockId)>,
        mut default: BlockId,
    ) -> Terminator {
        if let Some(known) = self.body.constant(value) {
            return jump(cases.iter().find(|(case, _)| case == known).map_or(default, |it| it.1));
        }
        let ty = self.ty(value);
        cases.retain(|(case, _)| !self.flow.of_term(case).meet(ty).is_empty());
        if self.flow.remainder(value, &cases).is_empty() {
            let Some((_, last)) = cases.pop() else { return Terminator::Unreachable };
            default = last;
        }
        cases.retain(|(_, target)| *target != default);
        if ty.is(kind::INTEGER) && matches!(self.definitions.get(value), Some((Op::Tag, _))) {
            value = self.emit(Op::Untag, &[value]);
        }
        match &cases[..] {
            [] => jump(default),
            [(case, then)] => {
                let case = self.constant(self.body.values[value].repr, case.clone());
                self.branch(
                    Test::Compare(Comparison::Exact),
                    smallvec![value, case],
                    *then,
                    default,
                )
            }
            _ => Terminator::Switch { value, cases, default },
        }
    }
}
