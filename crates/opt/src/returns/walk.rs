//! Follows sets of terms through one body.
//!
//! A walk visits the blocks in the preorder of the dominator tree, so that what a test has shown
//! holds in the subtree below it, and is undone afterwards. An edge that the sets rule out is not
//! followed, and a block ends at an instruction that can give no term.

use erlcast_ir::analysis::index;
use erlcast_ir::{
    BlockId, Body, BodyId, Callee, Caught, Comparison, Inst, Op, Terminator, Test, Unit, ValueId,
};
use erlcast_term::Term;
use la_arena::ArenaMap;

use super::terms::{MAX_DEPTH, Terms};
use crate::types::{Graph, kind, result_kinds};

/// What is known on an edge because it was taken.
#[derive(Clone, Copy)]
pub(super) enum Condition<'a> {
    Always,
    Test { test: Test, args: &'a [ValueId], outcome: bool },
    Equal(ValueId, &'a Term),
    NoCase(ValueId, &'a [(Term, BlockId)]),
}

/// The successors of a terminator, each with what leads there.
pub(super) fn edges(terminator: &Terminator) -> Vec<(BlockId, Condition<'_>)> {
    match terminator {
        Terminator::Branch { test, args, then, otherwise } => {
            let condition = |outcome| Condition::Test { test: *test, args, outcome };
            vec![(*then, condition(true)), (*otherwise, condition(false))]
        }
        Terminator::Switch { value, cases, default } => {
            let taken = cases.iter().map(|(case, block)| (*block, Condition::Equal(*value, case)));
            taken.chain([(*default, Condition::NoCase(*value, cases))]).collect()
        }
        _ => terminator.successors().into_iter().map(|block| (block, Condition::Always)).collect(),
    }
}

pub(super) struct Walk<'a> {
    unit: &'a Unit,
    pub(super) body: &'a Body,
    pub(super) graph: Graph,
    /// What a function or a body of the unit returns.
    result: &'a dyn Fn(&Callee) -> Terms,
    definitions: ArenaMap<ValueId, &'a Inst>,
    /// The terms of each value at the current place.
    known: Vec<Terms>,
    /// The changes to `known`, each with what it replaced.
    trail: Vec<(ValueId, Terms)>,
    /// The parameters that stand for another value, on the one path that is being followed.
    pub(super) aliases: Vec<(ValueId, ValueId)>,
    /// The blocks that some edge can lead to, each with what is then known.
    reached: ArenaMap<BlockId, Condition<'a>>,
    /// What the jumps pass to each parameter.
    passed: Vec<Terms>,
    returned: Terms,
}

impl<'a> Walk<'a> {
    pub(super) fn new(unit: &'a Unit, id: BodyId, result: &'a dyn Fn(&Callee) -> Terms) -> Self {
        let body = &unit.bodies[id];
        let insts = body.blocks.values().flat_map(|block| block.all_insts());
        let mut passed = vec![Terms::NONE; body.values.len()];
        for (position, &param) in body.params().iter().enumerate() {
            passed[index(param)] = Terms::argument(position);
        }
        Walk {
            unit,
            body,
            graph: Graph::new(body),
            result,
            definitions: insts.map(|inst| (inst.result, inst)).collect(),
            known: vec![Terms::ANY; body.values.len()],
            trail: Vec::new(),
            aliases: Vec::new(),
            reached: [(Body::ENTRY, Condition::Always)].into_iter().collect(),
            passed,
            returned: Terms::NONE,
        }
    }

    /// Has the body start with what is known of the arguments of one call.
    pub(super) fn given(mut self, arguments: &[Terms]) -> Self {
        for (&param, terms) in self.body.params().iter().zip(arguments) {
            self.passed[index(param)] = terms.clone();
        }
        self
    }

    /// Walks until the loops bring nothing new, and gives what the body may return.
    pub(super) fn settle(&mut self) -> Terms {
        while self.visit_calls(|_, _, _, _| {}) {}
        self.returned.clone()
    }

    /// Makes one walk, and shows `visit` the state after each call that no handler covers.
    /// Returns whether an edge brought something new to a block that the walk had passed.
    pub(super) fn visit_calls(
        &mut self,
        mut visit: impl FnMut(&mut Self, BlockId, usize, &Callee),
    ) -> bool {
        let body = self.body;
        self.visit_steps(|walk, block, at| {
            let step = body.blocks[block].insts.get(at).map(|inst| &inst.op);
            if let Some(Op::Call(callee)) = step {
                visit(walk, block, at, callee);
            }
        })
    }

    /// The same after each instruction that control gets to, and before each terminator.
    pub(super) fn visit_steps(&mut self, mut visit: impl FnMut(&mut Self, BlockId, usize)) -> bool {
        let body = self.body;
        let mut is_passed = vec![false; body.blocks.len()];
        let mut scopes: Vec<(BlockId, usize)> = Vec::new();
        let mut is_unsettled = false;
        'blocks: for id in self.graph.dominators.preorder().to_vec() {
            while let Some((_, mark)) =
                scopes.pop_if(|(scope, _)| !self.graph.dominators.dominates(*scope, id))
            {
                self.undo(mark);
            }
            scopes.push((id, self.mark()));
            is_passed[index(id)] = true;
            let Some(&condition) = self.reached.get(id) else { continue };
            if !self.assume(condition) {
                continue;
            }
            let block = &body.blocks[id];
            for &param in &block.params {
                self.set(param, self.passed[index(param)].clone());
            }
            for (at, inst) in block.insts.iter().enumerate() {
                let completes = self.run(inst);
                visit(self, id, at);
                if !completes {
                    continue 'blocks;
                }
            }
            visit(self, id, block.insts.len());
            is_unsettled |= self.leave(id).iter().any(|&target| is_passed[index(target)]);
        }
        self.undo(0);
        is_unsettled
    }

    /// Takes note of a block's terminator, and gives the successors to which that is news.
    fn leave(&mut self, id: BlockId) -> Vec<BlockId> {
        let terminator = &self.body.blocks[id].terminator;
        let mut ruled_out = None;
        match terminator {
            Terminator::Return(value) => {
                self.returned.include(&self.get(*value));
            }
            Terminator::TailCall { callee, args } => {
                self.returned.include(&self.call(callee, args));
            }
            Terminator::Invoke { inst, next, .. } => {
                let completes = self.run(inst);
                ruled_out = (!completes).then_some(*next);
            }
            _ => {}
        }

        let mut grown = Vec::new();
        for (target, condition) in edges(terminator) {
            let mark = self.mark();
            let is_possible = self.assume(condition);
            self.undo(mark);
            if !is_possible || ruled_out == Some(target) {
                continue;
            }
            let is_only_way = self.graph.cfg.predecessors(target).len() == 1;
            let condition = if is_only_way { condition } else { Condition::Always };
            let mut is_news = self.reached.insert(target, condition).is_none();
            for (param, arg) in self.body.bindings(id) {
                let terms = self.get(arg);
                is_news |= self.passed[index(param)].include(&terms);
            }
            if is_news {
                grown.push(target);
            }
        }
        grown
    }

    /// Takes note of an instruction, and says whether it can give a term.
    pub(super) fn run(&mut self, inst: &Inst) -> bool {
        let args = &inst.args[..];
        let terms = match (&inst.op, args) {
            (Op::Call(callee), _) => self.call(callee, args),
            (Op::Tuple, _) => Terms::tuple(args.iter().map(|&arg| self.get(arg))),
            (Op::Element(at), &[tuple]) => self.get(tuple).element(*at as usize),
            (Op::UpdateTuple { size, indices }, [tuple, values @ ..]) => {
                let old = self.get(*tuple);
                Terms::tuple((0..*size).map(|at| match indices.binary_search(&at) {
                    Ok(updated) => self.get(values[updated]),
                    Err(_) => old.element(at as usize),
                }))
            }
            (op, _) => self.operation(op, args),
        };
        let completes = !terms.is_empty();
        self.set(inst.result, terms);
        completes
    }

    fn call(&self, callee: &Callee, args: &[ValueId]) -> Terms {
        let returned = match callee {
            Callee::Native(native) => return self.operation(&Op::Native(native), args),
            Callee::Fun => match args.last().and_then(|&fun| self.definition(fun)) {
                Some(Inst { op: Op::Fun(body), .. })
                    if self.unit.bodies[*body].params().len() == args.len() =>
                {
                    (self.result)(&Callee::Body(*body))
                }
                _ => Terms::ANY,
            },
            _ => (self.result)(callee),
        };
        returned.applied(&|position| self.get(args[position]))
    }

    fn operation(&self, op: &Op, args: &[ValueId]) -> Terms {
        match (op, args) {
            (Op::Fun(_), _) => Terms::of_kinds(kind::FUN),
            (Op::Native(native), &[timeout])
                if (native.module, native.name) == ("erlcast", "receive_wait")
                    && self.body.constant(timeout).is_some_and(|term| term.is_atom("infinity")) =>
            {
                Terms::constant(&Term::boolean(false))
            }
            (Op::Native(native), &[class, _, trace])
                if (native.module, native.name) == ("erlang", "raise") =>
            {
                if self.is_class(class) && self.is_trace(trace) {
                    return Terms::NONE;
                }
                Terms::constant(&Term::atom("badarg"))
            }
            _ => Terms::of_kinds(result_kinds(op, args.len(), |at| self.get(args[at]).kinds())),
        }
    }

    fn is_class(&self, value: ValueId) -> bool {
        match self.body.constant(value) {
            Some(term) => ["error", "exit", "throw"].iter().any(|class| term.is_atom(class)),
            None => self.definition(value).is_some_and(|inst| inst.op == Op::Caught(Caught::Class)),
        }
    }

    fn is_trace(&self, value: ValueId) -> bool {
        match self.definition(value) {
            Some(Inst { op: Op::Native(native), .. }) => {
                (native.module, native.name) == ("erlcast", "stacktrace")
            }
            _ => self.body.constant(value) == Some(&Term::Nil),
        }
    }

    /// Learns what `condition` shows, and says whether it can hold.
    pub(super) fn assume(&mut self, condition: Condition<'_>) -> bool {
        match condition {
            Condition::Always => true,
            Condition::Equal(value, term) => self.narrow(value, &|terms| terms.equal_to(term)),
            Condition::NoCase(value, cases) => self.narrow(value, &|terms| {
                cases.iter().fold(terms.clone(), |rest, (case, _)| rest.other_than(case))
            }),
            Condition::Test { test: Test::Is(test), args, outcome } => {
                self.narrow(args[0], &|terms| terms.tested(test, outcome))
            }
            Condition::Test { test: Test::Compare(Comparison::Exact), args: &[a, b], outcome } => {
                let (value, term) = match (self.body.constant(a), self.body.constant(b)) {
                    (_, Some(term)) => (a, term),
                    (Some(term), None) => (b, term),
                    (None, None) => return true,
                };
                self.narrow(value, &|terms| {
                    if outcome { terms.equal_to(term) } else { terms.other_than(term) }
                })
            }
            Condition::Test { .. } => true,
        }
    }

    /// Keeps a part of the terms of `value`, and says whether any are left.
    fn narrow(&mut self, value: ValueId, keep: &dyn Fn(&Terms) -> Terms) -> bool {
        self.narrow_upwards(value, keep, MAX_DEPTH)
    }

    /// What holds of an element also narrows the tuple that it was taken from.
    fn narrow_upwards(
        &mut self,
        value: ValueId,
        keep: &dyn Fn(&Terms) -> Terms,
        levels: usize,
    ) -> bool {
        let kept = keep(&self.get(value));
        if kept.is_empty() {
            return false;
        }
        self.set(self.origin(value), kept);
        match self.definition(value) {
            Some(Inst { op: Op::Element(at), args, .. }) if levels > 0 => {
                let keep_tuples = |tuples: &Terms| tuples.with_element(*at as usize, keep);
                self.narrow_upwards(args[0], &keep_tuples, levels - 1)
            }
            _ => true,
        }
    }

    /// The value that `value` stands for.
    pub(super) fn origin(&self, value: ValueId) -> ValueId {
        let alias = self.aliases.iter().find(|(param, _)| *param == value);
        alias.map_or(value, |(_, origin)| *origin)
    }

    pub(super) fn definition(&self, value: ValueId) -> Option<&'a Inst> {
        self.definitions.get(self.origin(value)).copied()
    }

    pub(super) fn get(&self, value: ValueId) -> Terms {
        let value = self.origin(value);
        self.body.constant(value).map_or_else(|| self.known[index(value)].clone(), Terms::constant)
    }

    fn set(&mut self, value: ValueId, terms: Terms) {
        let old = std::mem::replace(&mut self.known[index(value)], terms);
        self.trail.push((value, old));
    }

    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    pub(super) fn undo(&mut self, mark: usize) {
        for (value, old) in self.trail.drain(mark..).rev() {
            self.known[index(value)] = old;
        }
    }
}
