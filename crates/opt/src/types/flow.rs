//! Follows types through a body.
//!
//! A walk visits the blocks in the preorder of the dominator tree. Each value has the type of its
//! definition, narrowed by the tests and operations that dominate the current place; leaving a
//! subtree undoes what was learnt in it. An edge that the types rule out is not followed.
//!
//! A walk meets a loop's head before the edges back to it, so [`Flow::settle`] first walks until
//! the parameters of all heads have types that those edges keep.

use erlcast_abi::Word;
use erlcast_ir::analysis::{Cfg, Dominators, index};
use erlcast_ir::{BlockId, Body, Comparison, Op, Terminator, Test, ValueId};
use erlcast_term::{Atom, Term};
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Range, Type, after_test, kind, transfer};
use crate::Context;

/// The most walks that [`Flow::settle`] makes before it gives up on loops.
const WALKS: usize = 12;

/// The shape of a body before a pass changes it.
pub(crate) struct Graph {
    pub(crate) cfg: Cfg,
    pub(crate) dominators: Dominators,
}

impl Graph {
    pub(crate) fn new(body: &Body) -> Graph {
        let cfg = Cfg::new(body);
        Graph { dominators: Dominators::new(&cfg), cfg }
    }
}

/// What an edge shows.
pub(crate) type Facts = SmallVec<[(ValueId, Type); 2]>;

pub(crate) struct Flow<'a> {
    pub(crate) word: Word,
    graph: &'a Graph,
    arities: &'a [u32],
    types: ArenaMap<ValueId, Type>,
    /// The types to restore, and for each dominator how many of them there were before it.
    trail: Vec<(ValueId, Type)>,
    scopes: Vec<(BlockId, usize)>,
    /// For each block that this walk has found an edge to, what all those edges show.
    reached: Vec<Option<Facts>>,
    /// What the jumps of this walk have passed to each parameter.
    passed: ArenaMap<ValueId, Type>,
    /// What the edges back pass to the parameters of loop heads, if that is known.
    carried: Option<ArenaMap<ValueId, Type>>,
    /// Parameters of loop heads whose type on entering the loop is made up.
    supposed: ArenaMap<ValueId, Type>,
    atoms: Vec<Atom>,
    atom_numbers: FxHashMap<Atom, u32>,
}

impl<'a> Flow<'a> {
    /// Starts a walk that knows nothing of the parameters of loop heads.
    pub(crate) fn new(body: &Body, graph: &'a Graph, context: &'a Context<'_>) -> Flow<'a> {
        let mut flow = Flow {
            word: context.word,
            graph,
            arities: &context.arities,
            types: ArenaMap::with_capacity(body.values.len()),
            trail: Vec::new(),
            scopes: Vec::new(),
            reached: vec![None; body.blocks.len()],
            passed: ArenaMap::new(),
            carried: None,
            supposed: ArenaMap::new(),
            atoms: Vec::new(),
            atom_numbers: FxHashMap::default(),
        };
        for (id, value) in body.values.iter() {
            let ty =
                value.constant.as_ref().map_or(Type::held_as(value.repr), |it| flow.of_term(it));
            flow.define(id, ty);
        }
        if let (true, [args @ .., fun]) = (body.is_fun, body.params()) {
            flow.define(*fun, Type::detailed(kind::FUN, args.len() as u32));
        }
        flow
    }

    /// Makes the next [`Flow::settle`] ask what would follow if loops were entered with these types.
    pub(crate) fn suppose(&mut self, types: impl IntoIterator<Item = (ValueId, Type)>) {
        self.supposed = types.into_iter().collect();
    }

    /// Finds the types of the parameters of loop heads, and starts a new walk.
    pub(crate) fn settle(&mut self, body: &Body) {
        let cfg = &self.graph.cfg;
        let heads = cfg.reverse_postorder().iter().filter(|&&it| cfg.is_loop_head(it));
        let params: Vec<_> = heads.flat_map(|&it| &body.blocks[it].params).copied().collect();
        let mut carried = ArenaMap::new();
        let mut grown = ArenaMap::new();
        for _ in 0..if params.is_empty() { 0 } else { WALKS } {
            self.restart();
            self.carried = Some(carried.clone());
            self.walk(body, |_, _, _| {});
            let mut is_settled = true;
            for &param in &params {
                let Some(passed) = self.passed.get(param) else { continue };
                let old = self.types[param];
                let mut new = old.join(*passed);
                if new != old {
                    if grown.insert(param, ()).is_some() && old.may_be(kind::INTEGER) {
                        new.range = new.range.widened(old.range, self.word);
                    }
                    carried.insert(param, new);
                    is_settled = false;
                }
            }
            if is_settled {
                // A later walk may know more about the way in, which says nothing of the way back.
                self.carried = Some(params.iter().map(|&it| (it, self.types[it])).collect());
                return self.restart();
            }
        }
        self.carried = None;
        self.restart();
    }

    fn restart(&mut self) {
        self.undo(0);
        self.scopes.clear();
        self.reached.fill(None);
        self.passed.clear();
    }

    /// Makes a whole walk, and shows `visit` the state before each instruction and terminator.
    /// Afterwards each value has the type of its definition.
    pub(crate) fn walk(&mut self, body: &Body, mut visit: impl FnMut(&mut Self, BlockId, usize)) {
        for &id in self.graph.dominators.preorder() {
            if !self.enter(body, id) {
                continue;
            }
            let block = &body.blocks[id];
            for (at, inst) in block.insts.iter().enumerate() {
                visit(self, id, at);
                self.run(inst.result, &inst.op, &inst.args);
            }
            visit(self, id, block.insts.len());
            self.leave(body, &block.terminator);
        }
        self.undo(0);
    }

    /// Moves on to the next block in preorder, and says whether control can get there.
    pub(crate) fn enter(&mut self, body: &Body, id: BlockId) -> bool {
        let Graph { cfg, dominators } = self.graph;
        while let Some((_, mark)) = self.scopes.pop_if(|(it, _)| !dominators.dominates(*it, id)) {
            self.undo(mark);
        }
        self.scopes.push((id, self.mark()));
        let mut edges_back =
            cfg.predecessors(id).iter().filter(|&&it| cfg.position(it) >= cfg.position(id));
        // Nothing is known of a cycle that has several ways in.
        if id == Body::ENTRY || edges_back.any(|&it| !dominators.dominates(id, it)) {
            return true;
        }
        let Some(facts) = self.reached[index(id)].take() else { return false };
        facts.into_iter().for_each(|(value, ty)| self.narrow(value, ty));
        for &param in &body.blocks[id].params {
            if let Some(&ty) = self.supposed.get(param) {
                self.passed.insert(param, ty);
            }
            let carried = match &self.carried {
                _ if !cfg.is_loop_head(id) => Type::NONE,
                Some(carried) => carried.get(param).copied().unwrap_or(Type::NONE),
                None => Type::held_as(body.values[param].repr),
            };
            self.define(param, self.passed[param].join(carried));
        }
        true
    }

    /// Takes note of an instruction that has succeeded.
    pub(crate) fn run(&mut self, result: ValueId, op: &Op, args: &[ValueId]) {
        self.define(result, self.result(op, args));
        if op.can_fail() {
            for (at, &arg) in args.iter().enumerate() {
                transfer::demand(op, at).into_iter().for_each(|ty| self.narrow(arg, ty));
            }
        }
    }

    pub(crate) fn result(&self, op: &Op, args: &[ValueId]) -> Type {
        match op {
            Op::Fun(body) => Type::detailed(kind::FUN, self.arities[index(*body)]),
            _ => transfer::result(op, args.len(), |at| self.get(args[at]), self.word),
        }
    }

    /// Follows the edges of a terminator that the types allow.
    pub(crate) fn leave(&mut self, body: &Body, terminator: &Terminator) {
        match terminator {
            Terminator::Jump { target, args } => {
                for (&param, &arg) in body.blocks[*target].params.iter().zip(args) {
                    let ty = self.get(arg);
                    self.passed.entry(param).and_modify(|it| *it = it.join(ty)).or_insert(ty);
                }
                self.reach(*target, Facts::new());
            }
            Terminator::Branch { test, args, then, otherwise } => {
                for (outcome, target) in [(true, *then), (false, *otherwise)] {
                    self.outcome(*test, args, outcome)
                        .into_iter()
                        .for_each(|it| self.reach(target, it));
                }
            }
            Terminator::Switch { value, cases, default } => {
                for (case, target) in cases {
                    let ty = self.of_term(case).meet(self.get(*value));
                    if !ty.is_empty() {
                        self.reach(*target, [(*value, ty)].into_iter().collect());
                    }
                }
                let rest = self.remainder(*value, cases);
                if !rest.is_empty() {
                    self.reach(*default, [(*value, rest)].into_iter().collect());
                }
            }
            Terminator::Invoke { inst, next, failure } => {
                let mark = self.mark();
                self.run(inst.result, &inst.op, &inst.args);
                self.reach_with_facts_since(*next, mark);
                self.reach(failure.block(), Facts::new());
            }
            _ => terminator.handler().into_iter().for_each(|it| self.reach(it, Facts::new())),
        }
    }

    /// What `test` shows by having `outcome`, if it can have it.
    pub(crate) fn outcome(&self, test: Test, args: &[ValueId], outcome: bool) -> Option<Facts> {
        let ends = [args[0], args[args.len() - 1]];
        if let (Test::Compare(comparison), true) = (test, ends[0] == ends[1]) {
            return (outcome == (comparison != Comparison::Less)).then(Facts::new);
        }
        let types = after_test(test, ends.map(|it| self.get(it)), outcome, self.word);
        types.iter().all(|it| !it.is_empty()).then(|| args.iter().copied().zip(types).collect())
    }

    /// The type of `value` if it is none of `cases`.
    pub(crate) fn remainder(&mut self, value: ValueId, cases: &[(Term, BlockId)]) -> Type {
        cases.iter().fold(self.get(value), |rest, (case, _)| {
            let case = self.of_term(case);
            if case.is_single() { rest.without(case) } else { rest }
        })
    }

    pub(crate) fn reach(&mut self, target: BlockId, facts: Facts) {
        match &mut self.reached[index(target)] {
            Some(shared) => shared.retain(|(value, ty)| {
                let other = facts.iter().find(|(it, _)| it == value);
                other.inspect(|(_, other)| *ty = ty.join(*other)).is_some()
            }),
            unreached => *unreached = Some(facts),
        }
    }

    /// Moves what has been learnt since `mark` to the edge to `target`.
    pub(crate) fn reach_with_facts_since(&mut self, target: BlockId, mark: usize) {
        let facts = self.trail[mark..].iter().map(|&(value, _)| (value, self.get(value))).collect();
        self.undo(mark);
        self.reach(target, facts);
    }

    pub(crate) fn get(&self, value: ValueId) -> Type {
        self.types[value]
    }

    pub(crate) fn define(&mut self, value: ValueId, ty: Type) {
        self.types.insert(value, ty);
    }

    /// Learns that `value` has the type `ty` in the rest of the current subtree.
    pub(crate) fn narrow(&mut self, value: ValueId, ty: Type) {
        let old = self.get(value);
        let new = old.meet(ty);
        if new != old {
            self.trail.push((value, old));
            self.define(value, new);
        }
    }

    pub(crate) fn mark(&self) -> usize {
        self.trail.len()
    }

    pub(crate) fn undo(&mut self, mark: usize) {
        self.types.extend(self.trail.drain(mark..).rev());
    }

    pub(crate) fn of_term(&mut self, term: &Term) -> Type {
        match term {
            Term::Int(value) => Type::integers(Range::new(*value, *value)),
            Term::Big(_) => {
                let bound = if term.compare(&Term::Int(0)).is_lt() { i64::MIN } else { i64::MAX };
                Type::integers(Range::new(bound, bound))
            }
            Term::Atom(name) if term.as_bool().is_none() => {
                let number = self.atom_numbers.entry(name.clone()).or_insert_with(|| {
                    self.atoms.push(name.clone());
                    self.atoms.len() as u32 - 1
                });
                Type::detailed(kind::OTHER_ATOM, *number)
            }
            Term::ExternalFun(name) => Type::detailed(kind::FUN, name.arity.into()),
            Term::Tuple(items) => Type::detailed(kind::TUPLE, items.len() as u32),
            _ => Type::of(kind::of(term)),
        }
    }

    /// The only term of `ty`, if it has just one.
    pub(crate) fn single(&self, ty: Type) -> Option<Term> {
        match ty.kinds {
            kind::TRUE | kind::FALSE => Some(Term::boolean(ty.kinds == kind::TRUE)),
            kind::NIL => Some(Term::Nil),
            kind::OTHER_ATOM => ty.details[2].map(|it| Term::Atom(self.atoms[it as usize].clone())),
            kind::INTEGER => ty.range.single().map(Term::Int),
            _ => None,
        }
    }
}
