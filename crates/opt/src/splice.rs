//! Copying the code of one body into another.

use std::mem::{replace, take};

use erlcast_ir::analysis::index;
use erlcast_ir::{
    Block, BlockId, Body, BodyId, Callee, Failure, Inst, Op, Repr, Site, SiteId, Terminator, Unit,
    ValueId, Values,
};
use la_arena::{ArenaMap, Idx, RawIdx};

/// A rough count of the machine code that `body` comes to, in simple instructions.
pub(super) fn size(body: &Body) -> usize {
    body.blocks.values().map(block_size).sum()
}

/// What a call counts for in [`size`].
pub(super) const CALL_SIZE: usize = 4;

pub(super) fn block_size(block: &Block) -> usize {
    let inst = |inst: &Inst| match inst.op {
        Op::Call(_) => CALL_SIZE,
        Op::Tag | Op::Untag | Op::Line(_) => 0,
        _ if inst.op.allocates() => 2 + inst.args.len() / 4,
        _ => 1,
    };
    let end = match &block.terminator {
        Terminator::Branch { .. } | Terminator::Raise { .. } => 1,
        Terminator::Switch { cases, .. } => cases.len(),
        Terminator::TailCall { .. } => CALL_SIZE,
        _ => 0,
    };
    end + block.all_insts().map(inst).sum::<usize>()
}

/// Adds the blocks of `source` to `body`, its entry first, as if it were called at `site`.
pub(super) fn copy(body: &mut Body, source: &Body, site: Option<SiteId>) -> Vec<BlockId> {
    fn shifted<T>(by: usize) -> impl Fn(Idx<T>) -> Idx<T> + Copy {
        move |id| Idx::from_raw(RawIdx::from_u32((index(id) + by) as u32))
    }
    let (new_value, new_block) = (shifted(body.values.len()), shifted(body.blocks.len()));
    let shift_site = shifted(body.sites.len());
    let new_site = |old: Option<SiteId>| old.map(shift_site).or(site);
    body.values.extend(source.values.values().cloned());
    body.sites.extend(
        source.sites.values().map(|it| Site { inlined_at: new_site(it.inlined_at), ..it.clone() }),
    );
    let copies = source.blocks.values().cloned().map(|mut block| {
        block.map_definitions(new_value);
        block.uses_mut().for_each(|it| *it = new_value(*it));
        block.map_sites(new_site);
        block.terminator.map_successors(new_block);
        body.blocks.alloc(block)
    });
    copies.collect()
}

/// Adds the private bodies of `callee` to `unit`, and gives its main body in terms of the copies.
pub(super) fn import(unit: &mut Unit, callee: &Unit) -> Body {
    let private = callee.bodies.iter().skip(1);
    let ids: ArenaMap<BodyId, BodyId> =
        private.map(|(id, it)| (id, unit.bodies.alloc(it.clone()))).collect();
    let relink =
        |body: &mut Body| body.blocks.values_mut().for_each(|it| it.map_bodies(|id| ids[id]));
    ids.values().for_each(|&id| relink(&mut unit.bodies[id]));
    let mut main = callee.bodies[Unit::MAIN].clone();
    relink(&mut main);
    main
}

/// Turns a tail call at the end of `block` into a call at `site`, and gives what the block returns.
pub(super) fn take_result(
    body: &mut Body,
    block: BlockId,
    site: Option<SiteId>,
) -> Option<ValueId> {
    match take(&mut body.blocks[block].terminator) {
        Terminator::Return(value) => Some(value),
        Terminator::TailCall { callee, args } => {
            let result = body.add_value(Repr::Term);
            body.blocks[block].insts.push(Inst { result, op: Op::Call(callee), args, site });
            Some(result)
        }
        other => {
            body.blocks[block].terminator = other;
            None
        }
    }
}

/// Sends to `failure` whatever would leave the function from `blocks`, which gains the new blocks.
pub(super) fn catch_failures(body: &mut Body, blocks: &mut Vec<BlockId>, failure: Failure) {
    for at in 0..blocks.len() {
        let mut id = blocks[at];
        let mut terminator = take(&mut body.blocks[id].terminator);
        for inst in take(&mut body.blocks[id].insts) {
            if inst.op.can_fail() {
                let next = body.blocks.alloc(Block::default());
                body.blocks[replace(&mut id, next)].terminator =
                    Terminator::Invoke { inst, next, failure };
                blocks.push(next);
            } else {
                body.blocks[id].insts.push(inst);
            }
        }
        if let Terminator::Raise { handler: handler @ None, .. } = &mut terminator {
            match failure {
                Failure::Catch(block) => *handler = Some(block),
                Failure::Guard(target) => {
                    terminator = Terminator::Jump { target, args: Values::new() }
                }
            }
        }
        body.blocks[id].terminator = terminator;
    }
}

/// An instruction or a tail call that might give way to a body.
pub(super) struct Call<'a> {
    pub(super) op: &'a Op,
    pub(super) args: &'a [ValueId],
    pub(super) is_tail: bool,
}

impl Call<'_> {
    pub(super) fn callee(&self) -> Option<&Callee> {
        match self.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        }
    }
}

/// Puts in place of each instruction or tail call of `block` the body that `choose` gives for it,
/// which takes its operands. Gives the blocks of each copy, with what `choose` noted of it.
pub(super) fn expand<T>(
    body: &mut Body,
    mut block: BlockId,
    mut choose: impl FnMut(Call<'_>) -> Option<(Body, T)>,
) -> Vec<(Vec<BlockId>, T)> {
    let mut copies = Vec::new();
    let terminator = take(&mut body.blocks[block].terminator);
    for inst in take(&mut body.blocks[block].insts) {
        match choose(Call { op: &inst.op, args: &inst.args, is_tail: false }) {
            Some((source, note)) => {
                let after = body.blocks.alloc(Block::default());
                copies.push((splice(body, replace(&mut block, after), &source, inst, after), note));
            }
            None => body.blocks[block].insts.push(inst),
        }
    }
    match terminator {
        Terminator::Invoke { inst, next, failure }
            if let Some((source, note)) =
                choose(Call { op: &inst.op, args: &inst.args, is_tail: false }) =>
        {
            let after = body.blocks.alloc(Block::jump(next, Values::new()));
            let mut blocks = splice(body, block, &source, inst, after);
            catch_failures(body, &mut blocks, failure);
            copies.push((blocks, note));
        }
        Terminator::TailCall { callee, args }
            if let Some((source, note)) =
                choose(Call { op: &Op::Call(callee.clone()), args: &args, is_tail: true }) =>
        {
            let blocks = copy(body, &source, None);
            body.blocks[block].terminator = Terminator::Jump { target: blocks[0], args };
            copies.push((blocks, note));
        }
        _ => body.blocks[block].terminator = terminator,
    }
    copies
}

/// Ends `before` with a jump into a copy of `source`, whose results go to `after`.
fn splice(
    body: &mut Body,
    before: BlockId,
    source: &Body,
    call: Inst,
    after: BlockId,
) -> Vec<BlockId> {
    let blocks = copy(body, source, call.site);
    body.blocks[before].terminator = Terminator::Jump { target: blocks[0], args: call.args };
    body.blocks[after].params.push(call.result);
    for &block in &blocks {
        if let Some(result) = take_result(body, block, call.site) {
            body.blocks[block].terminator =
                Terminator::Jump { target: after, args: [result].into_iter().collect() };
        }
    }
    blocks
}
