//! Building bodies and units by hand, as a front end does.

use erlcast_abi::code::Raise;
use erlcast_term::{Mfa, Term};
use la_arena::Arena;
use rustc_hash::FxHashMap;

use crate::{
    Block, BlockId, Body, BodyId, Callee, Failure, Inst, Location, Op, Repr, Site, SiteId,
    Terminator, Test, Unit, Value, ValueId, Values,
};

/// Builds one [`Body`], by appending to a current block.
///
/// Ending a block does not start another: call [`BodyBuilder::switch_to`] next.
///
/// ```
/// use erlcast_ir::{Arith, BodyBuilder, Op, Unit};
/// use erlcast_term::{Mfa, Term};
///
/// let mut body = BodyBuilder::function(Mfa::new("m", "successor", 1));
/// let (n, one) = (body.arguments()[0], body.constant(Term::Int(1)));
/// let sum = body.inst(Op::Arith(Arith::Add), &[n, one], None);
/// body.ret(sum);
/// let unit = Unit::from(body.finish());
/// assert_eq!(unit.bodies[Unit::MAIN].blocks.len(), 1);
/// ```
#[derive(Debug)]
pub struct BodyBuilder {
    body: Body,
    current: BlockId,
    constants: FxHashMap<(Repr, Term), ValueId>,
    sites: FxHashMap<Option<Location>, SiteId>,
}

impl BodyBuilder {
    /// Starts a function, at its entry.
    pub fn function(name: Mfa) -> BodyBuilder {
        BodyBuilder::new(name, false)
    }

    /// Starts the code of a fun, at its entry. The arity in `name` does not count the fun itself,
    /// which is the last of [`BodyBuilder::arguments`].
    pub fn fun(name: Mfa) -> BodyBuilder {
        BodyBuilder::new(name, true)
    }

    fn new(name: Mfa, is_fun: bool) -> BodyBuilder {
        let arguments = usize::from(name.arity) + usize::from(is_fun);
        let (blocks, values, sites) = Default::default();
        let mut builder = BodyBuilder {
            body: Body { name, is_fun, blocks, values, sites },
            current: Body::ENTRY,
            constants: FxHashMap::default(),
            sites: FxHashMap::default(),
        };
        builder.block();
        for _ in 0..arguments {
            builder.param(Body::ENTRY, Repr::Term);
        }
        builder
    }

    /// The body as it is so far.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The finished body. A block that was never ended is [`Terminator::Unreachable`].
    pub fn finish(self) -> Body {
        self.body
    }

    /// The parameters of the entry.
    pub fn arguments(&self) -> &[ValueId] {
        &self.body.blocks[Body::ENTRY].params
    }

    /// The value of a constant term. Equal terms give the same value.
    pub fn constant(&mut self, term: Term) -> ValueId {
        self.constant_as(Repr::Term, term)
    }

    /// The value of a constant raw integer.
    pub fn int(&mut self, value: i64) -> ValueId {
        self.constant_as(Repr::Int, Term::Int(value))
    }

    /// The value of a constant that is held as `repr` says.
    pub fn constant_as(&mut self, repr: Repr, term: Term) -> ValueId {
        let values = &mut self.body.values;
        *self
            .constants
            .entry((repr, term))
            .or_insert_with_key(|key| values.alloc(Value { repr, constant: Some(key.1.clone()) }))
    }

    /// The site that shows this body at `location`.
    pub fn site(&mut self, location: Option<Location>) -> SiteId {
        let Body { name, sites, .. } = &mut self.body;
        *self.sites.entry(location).or_insert_with_key(|location| {
            let (function, location) = (name.clone(), location.clone());
            sites.alloc(Site { function, location, inlined_at: None })
        })
    }

    /// A new empty block. The current block stays as it is.
    pub fn block(&mut self) -> BlockId {
        self.body.blocks.alloc(Block::default())
    }

    /// Adds a parameter to `block`.
    pub fn param(&mut self, block: BlockId, repr: Repr) -> ValueId {
        let value = self.value(repr);
        self.body.blocks[block].params.push(value);
        value
    }

    /// A new value, which the caller must define.
    pub fn value(&mut self, repr: Repr) -> ValueId {
        self.body.values.alloc(Value { repr, constant: None })
    }

    /// The block that is being appended to.
    pub fn current(&self) -> BlockId {
        self.current
    }

    /// Makes `block` the current block.
    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    /// Appends an instruction whose exception, if it has one, leaves the function.
    pub fn inst(&mut self, op: Op, args: &[ValueId], site: Option<SiteId>) -> ValueId {
        let result = self.value(op.result());
        self.body.blocks[self.current].insts.push(Inst { result, op, args: args.into(), site });
        result
    }

    /// Appends an instruction that goes to `failure` if it fails. A new block, which the result is
    /// defined in, becomes current.
    pub fn invoke(
        &mut self,
        op: Op,
        args: &[ValueId],
        site: Option<SiteId>,
        failure: Failure,
    ) -> ValueId {
        let (result, next) = (self.value(op.result()), self.block());
        let inst = Inst { result, op, args: args.into(), site };
        self.terminate(Terminator::Invoke { inst, next, failure });
        self.switch_to(next);
        result
    }

    /// Ends the current block.
    pub fn terminate(&mut self, terminator: Terminator) {
        self.body.blocks[self.current].terminator = terminator;
    }

    /// Ends the current block with a [`Terminator::Jump`].
    pub fn jump(&mut self, target: BlockId, args: &[ValueId]) {
        self.terminate(Terminator::Jump { target, args: args.into() });
    }

    /// Ends the current block with a [`Terminator::Branch`].
    pub fn branch(&mut self, test: Test, args: &[ValueId], then: BlockId, otherwise: BlockId) {
        self.terminate(Terminator::Branch { test, args: args.into(), then, otherwise });
    }

    /// Ends the current block with a [`Terminator::Switch`].
    pub fn switch(&mut self, value: ValueId, cases: Vec<(Term, BlockId)>, default: BlockId) {
        self.terminate(Terminator::Switch { value, cases, default });
    }

    /// Ends the current block with a [`Terminator::Return`].
    pub fn ret(&mut self, value: ValueId) {
        self.terminate(Terminator::Return(value));
    }

    /// Ends the current block with a [`Terminator::TailCall`].
    pub fn tail_call(&mut self, callee: Callee, args: &[ValueId]) {
        self.terminate(Terminator::TailCall { callee, args: args.into() });
    }

    /// Ends the current block with a [`Terminator::Raise`].
    pub fn raise(
        &mut self,
        kind: Raise,
        args: &[ValueId],
        site: Option<SiteId>,
        handler: Option<BlockId>,
    ) {
        self.terminate(Terminator::Raise { kind, args: Values::from(args), site, handler });
    }
}

/// Builds a [`Unit`] whose bodies name each other before they are finished.
#[derive(Debug)]
pub struct UnitBuilder {
    unit: Unit,
}

impl UnitBuilder {
    /// Starts the unit of the function `name`, with [`Unit::MAIN`] declared.
    pub fn new(name: Mfa) -> UnitBuilder {
        let mut builder = UnitBuilder { unit: Unit { name, bodies: Arena::new() } };
        builder.declare();
        builder
    }

    /// Names a further body, which must be defined before the unit is finished.
    pub fn declare(&mut self) -> BodyId {
        self.unit.bodies.alloc(BodyBuilder::function(self.unit.name.clone()).finish())
    }

    /// Gives a declared body its code.
    pub fn define(&mut self, id: BodyId, body: Body) {
        self.unit.bodies[id] = body;
    }

    /// The finished unit.
    pub fn finish(self) -> Unit {
        self.unit
    }
}

impl From<Body> for Unit {
    /// The unit of a function that has no funs.
    fn from(body: Body) -> Unit {
        Unit { name: body.name.clone(), bodies: Arena::from_iter([body]) }
    }
}
