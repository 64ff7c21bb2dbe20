//! The body that is being written: which of its blocks control can reach, and where failures go.

use erlcast_abi::code::Raise;
use erlcast_abi::natives;
use erlcast_ir::{
    BlockId, Body, BodyBuilder, BodyId, Callee, Comparison, Failure, Inst, Location, Op, Repr,
    SiteId, Terminator, Test, ValueId,
};
use erlcast_term::{Atom, Term};
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use super::{Lowerer, Place};

/// A [`BodyBuilder`] that knows whether the current block is live.
///
/// A block is live once a live block leads to it, so the first edge into a block must be written
/// before the block is. Ending a block makes a dead one current.
pub(super) struct Code {
    pub(super) id: BodyId,
    /// Where a failure goes, unless it leaves the function.
    pub(super) failure: Option<Failure>,
    builder: BodyBuilder,
    live: ArenaMap<BlockId, ()>,
    dead: BlockId,
    /// The values of the enclosing body that this fun captures, and its own value for each.
    captured: Vec<ValueId>,
    captured_names: Vec<Atom>,
    copies: FxHashMap<ValueId, ValueId>,
}

impl Code {
    pub(super) fn new(id: BodyId, mut builder: BodyBuilder) -> Code {
        let dead = builder.block();
        let live = ArenaMap::from_iter([(Body::ENTRY, ())]);
        let (captured, captured_names, copies) = Default::default();
        Code { id, failure: None, builder, live, dead, captured, captured_names, copies }
    }

    pub(super) fn finish(self) -> Body {
        let itself = self.itself();
        let mut body = self.builder.finish();
        let loads = self.captured.iter().zip(0..).map(|(outer, index)| Inst {
            result: self.copies[outer],
            op: Op::Captured(index),
            args: itself.into_iter().collect(),
            site: None,
        });
        body.blocks[Body::ENTRY].insts.splice(..0, loads);
        // OTP's traces count what a fun captures among its arguments.
        let extra = u8::try_from(self.captured.len()).unwrap_or(u8::MAX);
        for site in body.sites.values_mut() {
            site.function.arity = site.function.arity.saturating_add(extra);
        }
        body
    }

    /// The arguments, without the fun itself.
    pub(super) fn arguments(&self) -> &[ValueId] {
        &self.builder.arguments()[..self.builder.body().name.arity.into()]
    }

    /// The fun whose code this is.
    pub(super) fn itself(&self) -> Option<ValueId> {
        self.builder.arguments().last().copied().filter(|_| self.builder.body().is_fun)
    }

    /// This fun's value for `value` of the enclosing body, which is that of the variable `name`.
    pub(super) fn capture(&mut self, name: &Atom, value: ValueId) -> ValueId {
        *self.copies.entry(value).or_insert_with(|| {
            self.captured.push(value);
            self.captured_names.push(name.clone());
            self.builder.value(Repr::Term)
        })
    }

    /// The variables that it captures, each with its own value.
    pub(super) fn captured_variables(&self) -> Vec<(Atom, ValueId)> {
        let values = self.captured.iter().map(|outer| self.copies[outer]);
        self.captured_names.iter().cloned().zip(values).collect()
    }

    pub(super) fn captured(&self) -> &[ValueId] {
        &self.captured
    }

    pub(super) fn constant(&mut self, term: Term) -> ValueId {
        self.builder.constant(term)
    }

    pub(super) fn atom(&mut self, name: impl Into<Atom>) -> ValueId {
        self.constant(Term::atom(name))
    }

    pub(super) fn boolean(&mut self, value: bool) -> ValueId {
        self.constant(Term::boolean(value))
    }

    pub(super) fn nil(&mut self) -> ValueId {
        self.constant(Term::Nil)
    }

    /// A raw integer.
    pub(super) fn int(&mut self, value: i64) -> ValueId {
        self.builder.int(value)
    }

    /// The constant that `value` is.
    pub(super) fn known(&self, value: ValueId) -> Option<&Term> {
        self.builder.body().constant(value)
    }

    pub(super) fn repr(&self, value: ValueId) -> Repr {
        self.builder.body().values[value].repr
    }

    pub(super) fn site(&mut self, location: Option<Location>) -> SiteId {
        self.builder.site(location)
    }

    pub(super) fn block(&mut self) -> BlockId {
        self.builder.block()
    }

    pub(super) fn blocks<const N: usize>(&mut self) -> [BlockId; N] {
        std::array::from_fn(|_| self.block())
    }

    pub(super) fn param(&mut self, block: BlockId, repr: Repr) -> ValueId {
        self.builder.param(block, repr)
    }

    /// A new block that takes one term, and that term.
    pub(super) fn block_with_term(&mut self) -> (BlockId, ValueId) {
        let block = self.block();
        (block, self.param(block, Repr::Term))
    }

    pub(super) fn is_live(&self) -> bool {
        self.live.contains_idx(self.builder.current())
    }

    /// Goes on in `block`, and tells whether it is live.
    pub(super) fn enter(&mut self, block: BlockId) -> bool {
        self.builder.switch_to(block);
        self.is_live()
    }

    /// Leaves the current block open, to be entered again.
    pub(super) fn suspend(&mut self) -> BlockId {
        let current = self.builder.current();
        self.builder.switch_to(self.dead);
        current
    }

    /// Where a failure goes, if this is a guard.
    pub(super) fn guard_failure(&self) -> Option<BlockId> {
        match self.failure {
            Some(Failure::Guard(block)) => Some(block),
            _ => None,
        }
    }

    /// Appends an instruction that cannot fail here.
    pub(super) fn pure(&mut self, op: Op, args: &[ValueId]) -> ValueId {
        self.builder.inst(op, args, None)
    }

    /// Appends an instruction that cannot fail, and still has a site.
    pub(super) fn mark(&mut self, op: Op, args: &[ValueId], site: SiteId) {
        self.builder.inst(op, args, Some(site));
    }

    /// Appends an instruction that goes to `otherwise`, without an exception, if it fails.
    pub(super) fn attempt(&mut self, op: Op, args: &[ValueId], otherwise: BlockId) -> ValueId {
        self.invoke(op, args, None, Failure::Guard(otherwise))
    }

    /// Appends an instruction that may raise.
    pub(super) fn fallible(&mut self, op: Op, args: &[ValueId], site: Option<SiteId>) -> ValueId {
        match self.failure {
            None => self.builder.inst(op, args, site),
            Some(Failure::Guard(block)) if matches!(op, Op::Call(_)) => {
                self.jump(block, &[]);
                self.nil()
            }
            Some(failure) => self.invoke(op, args, site, failure),
        }
    }

    pub(super) fn invoke(
        &mut self,
        op: Op,
        args: &[ValueId],
        site: Option<SiteId>,
        failure: Failure,
    ) -> ValueId {
        let (result, next) = (self.builder.value(op.result()), self.block());
        let inst = Inst { result, op, args: args.into(), site };
        self.end(Terminator::Invoke { inst, next, failure });
        self.enter(next);
        result
    }

    fn end(&mut self, terminator: Terminator) {
        if self.is_live() {
            self.live.extend(terminator.successors().into_iter().map(|block| (block, ())));
            self.builder.terminate(terminator);
        }
        self.suspend();
    }

    pub(super) fn jump(&mut self, target: BlockId, args: &[ValueId]) {
        self.end(Terminator::Jump { target, args: args.into() });
    }

    pub(super) fn branch(
        &mut self,
        test: Test,
        args: &[ValueId],
        then: BlockId,
        otherwise: BlockId,
    ) {
        self.end(Terminator::Branch { test, args: args.into(), then, otherwise });
    }

    /// Goes on if the test holds, and to `otherwise` if not.
    pub(super) fn require(&mut self, test: Test, args: &[ValueId], otherwise: BlockId) {
        let then = self.block();
        self.branch(test, args, then, otherwise);
        self.enter(then);
    }

    /// Goes on if `value` is exactly `term`.
    pub(super) fn require_term(&mut self, value: ValueId, term: Term, otherwise: BlockId) {
        let term = self.constant(term);
        self.require(Test::Compare(Comparison::Exact), &[value, term], otherwise);
    }

    /// Goes on unless `a < b`.
    pub(super) fn require_at_least(&mut self, a: ValueId, b: ValueId, otherwise: BlockId) {
        let then = self.block();
        self.branch(Test::Compare(Comparison::Less), &[a, b], otherwise, then);
        self.enter(then);
    }

    /// Goes to the case for the term `value`.
    pub(super) fn switch(&mut self, value: ValueId, cases: Vec<(Term, BlockId)>, default: BlockId) {
        if let Some(known) = self.known(value) {
            let case = cases.iter().find(|(term, _)| term == known);
            self.jump(case.map_or(default, |(_, block)| *block), &[]);
        } else if let [(term, then)] = &cases[..] {
            let term = self.constant(term.clone());
            self.branch(Test::Compare(Comparison::Exact), &[value, term], *then, default);
        } else {
            self.end(Terminator::Switch { value, cases, default });
        }
    }

    pub(super) fn ret(&mut self, value: ValueId) {
        self.end(Terminator::Return(value));
    }

    pub(super) fn tail_call(&mut self, callee: Callee, args: &[ValueId]) {
        self.end(Terminator::TailCall { callee, args: args.into() });
    }

    /// Raises an exception, or in a guard fails.
    pub(super) fn raise(&mut self, kind: Raise, args: &[ValueId], site: Option<SiteId>) {
        match self.failure {
            Some(Failure::Guard(block)) => self.jump(block, &[]),
            failure => {
                let handler = failure.map(Failure::block);
                self.end(Terminator::Raise { kind, args: args.into(), site, handler });
            }
        }
    }
}

/// The operation that calls a native on which the language itself rests.
pub(super) fn native(module: &str, name: &str, arity: u8) -> Op {
    match natives::find(module, name, arity) {
        Some(native) if native.is_leaf() => Op::Native(native),
        Some(native) => Op::Call(Callee::Native(native)),
        None => unreachable!("the table of natives has {module}:{name}/{arity}"),
    }
}

/// The same for a native of the runtime's own module.
pub(super) fn internal(name: &str, arity: u8) -> Op {
    native(natives::INTERNAL, name, arity)
}

impl Lowerer<'_> {
    /// Appends an instruction whose exception, if it can have one, is raised at `place`.
    pub(super) fn emit(&mut self, op: Op, args: &[ValueId], place: Option<Place>) -> ValueId {
        if !op.can_fail() {
            return self.code.pure(op, args);
        }
        let site = self.site(place);
        self.code.fallible(op, args, site)
    }

    /// Raises, and gives a value for the dead code that follows.
    pub(super) fn raise(&mut self, kind: Raise, args: &[ValueId], place: Option<Place>) -> ValueId {
        let site = self.site(place);
        self.code.raise(kind, args, site);
        self.code.nil()
    }

    /// Raises the error `{Tag, Value}`.
    pub(super) fn fail(&mut self, tag: &str, value: ValueId, place: Option<Place>) -> ValueId {
        let tag = self.code.atom(tag);
        self.raise(Raise::Tagged, &[tag, value], place)
    }

    /// Fills `block` with the error `{Tag, Value}`, and goes on where the code was.
    pub(super) fn fail_in(
        &mut self,
        block: BlockId,
        tag: &str,
        value: ValueId,
        place: Option<Place>,
    ) {
        let current = self.code.suspend();
        if self.code.enter(block) {
            self.fail(tag, value, place);
        }
        self.code.enter(current);
    }

    /// Stands in for what the checks of a module reject.
    pub(super) fn illegal(&mut self, place: Option<Place>) -> ValueId {
        let reason = self.code.atom("illegal_expr");
        self.raise(Raise::Error, &[reason], place)
    }
}
