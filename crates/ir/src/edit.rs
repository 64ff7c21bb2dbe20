//! Walking and changing the parts of a body.

use erlcast_term::Term;

use crate::{
    Block, BlockId, Body, BodyId, Callee, Failure, Inst, Op, Repr, SiteId, Terminator, Value,
    ValueId, Values,
};

impl Body {
    /// Adds a value that a parameter or an instruction is yet to define.
    pub fn add_value(&mut self, repr: Repr) -> ValueId {
        self.values.alloc(Value { repr, constant: None })
    }

    /// Adds a constant.
    pub fn add_constant(&mut self, repr: Repr, constant: Term) -> ValueId {
        self.values.alloc(Value { repr, constant: Some(constant) })
    }

    /// An instruction without a site, whose result is a new value.
    pub fn new_inst(&mut self, op: Op, args: &[ValueId]) -> Inst {
        Inst { result: self.add_value(op.result()), op, args: args.into(), site: None }
    }

    /// The blocks that it has now.
    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(|it| BlockId::from_raw(it.into()))
    }

    /// Each parameter that a jump at the end of `block` binds, with its argument.
    pub fn bindings(&self, block: BlockId) -> impl Iterator<Item = (ValueId, ValueId)> {
        let terminator = &self.blocks[block].terminator;
        let params = match terminator {
            Terminator::Jump { target, .. } => &self.blocks[*target].params[..],
            _ => &[],
        };
        params.iter().copied().zip(terminator.uses().iter().copied())
    }

    /// The values that a call binds: the arguments, and for a fun the fun.
    pub fn params(&self) -> &[ValueId] {
        &self.blocks[Body::ENTRY].params
    }
}

impl Block {
    /// Its instructions, with the one that it invokes.
    pub fn all_insts(&self) -> impl Iterator<Item = &Inst> {
        self.insts.iter().chain(self.terminator.inst())
    }

    /// The values that its parameters and instructions define, the invoked one included.
    pub fn definitions(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.params.iter().copied().chain(self.all_insts().map(|inst| inst.result))
    }

    /// The values that it reads, with repeats.
    pub fn uses(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.insts.iter().flat_map(|inst| &inst.args).chain(self.terminator.uses()).copied()
    }

    /// What it calls, in any position.
    pub fn callees(&self) -> impl Iterator<Item = &Callee> {
        self.calls().map(|(callee, _)| callee)
    }

    /// What it calls, with the operands.
    pub fn calls(&self) -> impl Iterator<Item = (&Callee, &[ValueId])> {
        let calls = self.all_insts().filter_map(|inst| match &inst.op {
            Op::Call(callee) => Some((callee, &inst.args[..])),
            _ => None,
        });
        calls.chain(match &self.terminator {
            Terminator::TailCall { callee, args } => Some((callee, &args[..])),
            _ => None,
        })
    }

    /// What it calls, to change.
    pub fn callees_mut(&mut self) -> impl Iterator<Item = &mut Callee> {
        let (invoked, last) = match &mut self.terminator {
            Terminator::Invoke { inst, .. } => (Some(inst), None),
            Terminator::TailCall { callee, .. } => (None, Some(callee)),
            _ => (None, None),
        };
        let calls = self.insts.iter_mut().chain(invoked).filter_map(|inst| match &mut inst.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        });
        calls.chain(last)
    }

    /// A block that does nothing but jump.
    pub fn jump(target: BlockId, args: Values) -> Block {
        Block { terminator: Terminator::Jump { target, args }, ..Block::default() }
    }

    /// Its instructions, with the one that it invokes, to change.
    pub fn all_insts_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        let invoked = match &mut self.terminator {
            Terminator::Invoke { inst, .. } => Some(inst),
            _ => None,
        };
        self.insts.iter_mut().chain(invoked)
    }

    /// The values that it reads, to change.
    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut ValueId> {
        self.insts.iter_mut().flat_map(|inst| &mut inst.args).chain(self.terminator.uses_mut())
    }

    /// Replaces each value that it defines.
    pub fn map_definitions(&mut self, mut map: impl FnMut(ValueId) -> ValueId) {
        self.params.iter_mut().for_each(|param| *param = map(*param));
        self.all_insts_mut().for_each(|inst| inst.result = map(inst.result));
    }

    /// Replaces each site, and each absence of one.
    pub fn map_sites(&mut self, mut map: impl FnMut(Option<SiteId>) -> Option<SiteId>) {
        self.all_insts_mut().for_each(|inst| inst.site = map(inst.site));
        if let Terminator::Raise { site, .. } = &mut self.terminator {
            *site = map(*site);
        }
    }

    /// Replaces each body that it calls or makes a fun of.
    pub fn map_bodies(&mut self, mut map: impl FnMut(BodyId) -> BodyId) {
        for inst in self.all_insts_mut() {
            if let Op::Fun(body) | Op::Call(Callee::Body(body)) = &mut inst.op {
                *body = map(*body);
            }
        }
        if let Terminator::TailCall { callee: Callee::Body(body), .. } = &mut self.terminator {
            *body = map(*body);
        }
    }
}

impl Terminator {
    /// The instruction that it invokes.
    pub fn inst(&self) -> Option<&Inst> {
        match self {
            Terminator::Invoke { inst, .. } => Some(inst),
            _ => None,
        }
    }

    /// The block that its exception leads to.
    pub fn handler(&self) -> Option<BlockId> {
        match self {
            Terminator::Invoke { failure: Failure::Catch(handler), .. } => Some(*handler),
            Terminator::Raise { handler, .. } => *handler,
            _ => None,
        }
    }

    /// The values that it reads, to change.
    pub fn uses_mut(&mut self) -> &mut [ValueId] {
        match self {
            Terminator::Jump { args, .. }
            | Terminator::Branch { args, .. }
            | Terminator::TailCall { args, .. }
            | Terminator::Raise { args, .. }
            | Terminator::Invoke { inst: Inst { args, .. }, .. } => args,
            Terminator::Switch { value, .. } | Terminator::Return(value) => {
                std::slice::from_mut(value)
            }
            Terminator::Unreachable => &mut [],
        }
    }

    /// Replaces each successor, in the order of [`Terminator::successors`].
    pub fn map_successors(&mut self, mut map: impl FnMut(BlockId) -> BlockId) {
        let mut replace = |block: &mut BlockId| *block = map(*block);
        match self {
            Terminator::Jump { target, .. } => replace(target),
            Terminator::Branch { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(replace);
            }
            Terminator::Switch { cases, default, .. } => {
                cases.iter_mut().map(|(_, block)| block).chain([default]).for_each(replace);
            }
            Terminator::Invoke { next, failure, .. } => {
                let (Failure::Guard(failed) | Failure::Catch(failed)) = failure;
                [next, failed].into_iter().for_each(replace);
            }
            Terminator::Raise { handler, .. } => handler.iter_mut().for_each(replace),
            Terminator::Return(_) | Terminator::TailCall { .. } | Terminator::Unreachable => {}
        }
    }
}
