//! Passes the parts of a value to a block, where its predecessors made the value only to pass it.
//!
//! ```text
//!   %2 = box_float(%1)            jump b1(%1)
//!   jump b1(%2)                 b1(%4: float):
//! b1(%3):                         %3 = box_float(%4)
//! ```
//!
//! The block makes the value again. Folding then reads through that, and sinking moves it to where
//! it is still needed. The same goes for small integers, for tuples, and for the rest of a
//! bitstring, whose parts are the whole and a position.

use std::mem::take;

use erlcast_ir::analysis::Loops;
use erlcast_ir::{BlockId, Body, Inst, IntOp, Op, Repr, Terminator, ValueId, Values};
use erlcast_term::Term;
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use super::Context;
use super::fold::{Definitions, SLICE, as_suffix};
use super::sets::Sets;
use super::types::{Flow, Graph, Type, kind};

/// The most elements of a tuple that are passed one by one.
pub(super) const TUPLE_SIZE: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Small,
    Float,
    Tuple(u32),
    Suffix,
}

impl Shape {
    fn of(ty: Type, context: &Context<'_>) -> Option<Shape> {
        match ty.tuple_size() {
            Some(size) => (size <= TUPLE_SIZE).then_some(Shape::Tuple(size)),
            None if ty.is(kind::FLOAT) => Some(Shape::Float),
            None if ty.is(kind::BITSTRING) => Some(Shape::Suffix),
            None => ty.is_small(context.word).then_some(Shape::Small),
        }
    }

    fn parts(self) -> Vec<Repr> {
        match self {
            Shape::Small => vec![Repr::Int],
            Shape::Float => vec![Repr::Float],
            Shape::Tuple(size) => vec![Repr::Term; size as usize],
            Shape::Suffix => vec![Repr::Term, Repr::Int],
        }
    }
}

fn is_made_here(definitions: &Definitions, value: ValueId) -> bool {
    matches!(
        definitions.get(value),
        Some((Op::Tag | Op::BoxFloat | Op::Tuple | Op::UpdateTuple { .. }, _))
    ) || as_suffix(definitions, value).is_some()
}

/// What is known of a web: parameters of one shape that are passed to each other.
#[derive(Default)]
struct Web {
    gets_new: bool,
    gets_old: bool,
    is_read: bool,
    /// The loop heads that have its parameters.
    heads: Vec<BlockId>,
    /// The blocks that need one of its values whole, other than to raise it.
    escapes: Vec<BlockId>,
}

impl Web {
    fn pays(&self, shape: Shape, loops: &Loops) -> bool {
        let is_inside = |&block: &BlockId| loops.around(block).any(|it| self.heads.contains(&it));
        self.gets_new
            && match shape {
                Shape::Small | Shape::Float => true,
                Shape::Suffix => !self.heads.is_empty(),
                Shape::Tuple(_) if !self.heads.is_empty() => !self.escapes.iter().any(is_inside),
                Shape::Tuple(_) => self.is_read && (self.escapes.is_empty() || !self.gets_old),
            }
    }
}

pub(super) fn unbox(body: &mut Body, context: &Context<'_>) -> bool {
    let shapes = choose(body, context);
    if shapes.is_empty() {
        return false;
    }
    let definitions = Definitions::of(body);
    let mut parts = FxHashMap::<ValueId, Values>::default();
    for (param, shape) in shapes.iter().copied() {
        parts.insert(param, shape.parts().into_iter().map(|it| body.add_value(it)).collect());
    }
    let shapes: ArenaMap<ValueId, Shape> = shapes.into_iter().collect();
    for id in body.block_ids() {
        let Terminator::Jump { target, args } = body.blocks[id].terminator.clone() else {
            continue;
        };
        let (mut insts, mut passed) = (take(&mut body.blocks[id].insts), Values::new());
        for (param, arg) in body.blocks[target].params.clone().into_iter().zip(args) {
            match (shapes.get(param), parts.get(&arg)) {
                (None, _) => passed.push(arg),
                (Some(shape), Some(parts)) if *shape == shapes[arg] => {
                    passed.extend_from_slice(parts)
                }
                (Some(Shape::Suffix), _)
                    if let Some([whole, start]) = as_suffix(&definitions, arg) =>
                {
                    passed.extend(match parts.get(&whole).map(|it| &it[..]) {
                        Some(&[base, skipped]) => {
                            [base, push(body, &mut insts, Op::Int(IntOp::Add), &[skipped, start])]
                        }
                        _ => [whole, start],
                    });
                }
                (Some(shape), _) => passed.extend(take_apart(body, &mut insts, *shape, arg)),
            }
        }
        body.blocks[id].insts = insts;
        body.blocks[id].terminator = Terminator::Jump { target, args: passed };
    }
    for id in body.block_ids() {
        let mut insts = Vec::new();
        for param in take(&mut body.blocks[id].params) {
            let Some(parts) = parts.get(&param) else {
                body.blocks[id].params.push(param);
                continue;
            };
            body.blocks[id].params.extend(parts);
            put_together(body, &mut insts, shapes[param], parts, param);
        }
        body.blocks[id].insts.splice(..0, insts);
    }
    true
}

fn choose(body: &Body, context: &Context<'_>) -> Vec<(ValueId, Shape)> {
    let passed = body.blocks.values().filter(|it| matches!(it.terminator, Terminator::Jump { .. }));
    let mut passed = passed.flat_map(|it| it.terminator.uses()).peekable();
    let Some(definitions) = passed.peek().map(|_| Definitions::of(body)) else { return Vec::new() };
    if !passed.any(|&it| is_made_here(&definitions, it)) {
        return Vec::new();
    }
    let graph = Graph::new(body);
    let order = graph.cfg.reverse_postorder();
    let mut flow = Flow::new(body, &graph, context);
    flow.settle(body);
    flow.walk(body, |_, _, _| {});
    let params = order[1..].iter().flat_map(|&it| &body.blocks[it].params);
    let terms = params.filter(|&&it| body.values[it].repr == Repr::Term);
    let shapes: ArenaMap<_, _> =
        terms.filter_map(|&it| Some((it, Shape::of(flow.get(it), context)?))).collect();

    let mut sets = Sets::new(body);
    let is_linked = |param, arg| shapes.get(param).is_some_and(|it| Some(it) == shapes.get(arg));
    for (param, arg) in
        order.iter().flat_map(|&it| body.bindings(it)).filter(|it| is_linked(it.0, it.1))
    {
        sets.unite(param, arg);
    }
    let mut webs = FxHashMap::<ValueId, Web>::default();
    let mut note = |value, change: &dyn Fn(&mut Web)| {
        if shapes.contains_idx(value) {
            change(webs.entry(sets.find(value)).or_default());
        }
    };
    for &id in order {
        let (block, escapes) = (&body.blocks[id], |web: &mut Web| web.escapes.push(id));
        if graph.cfg.is_loop_head(id) {
            block.params.iter().for_each(|&it| note(it, &|web| web.heads.push(id)));
        }
        for inst in &block.insts {
            let reads = usize::from(matches!(inst.op, Op::Element(_) | Op::UpdateTuple { .. }));
            inst.args[..reads].iter().for_each(|&it| note(it, &|web| web.is_read = true));
            inst.args[reads..].iter().for_each(|&it| note(it, &escapes));
        }
        for (param, arg) in body.bindings(id).filter(|it| !is_linked(it.0, it.1)) {
            let is_new = is_made_here(&definitions, arg);
            note(param, &|web| *if is_new { &mut web.gets_new } else { &mut web.gets_old } = true);
            note(arg, &escapes);
        }
        if !matches!(block.terminator, Terminator::Jump { .. } | Terminator::Raise { .. }) {
            block.terminator.uses().iter().for_each(|&it| note(it, &escapes));
        }
    }
    let loops = Loops::new(&graph.cfg, &graph.dominators);
    let mut verdicts = FxHashMap::default();
    let mut pays = |param, shape| {
        let web = sets.find(param);
        *verdicts
            .entry(web)
            .or_insert_with(|| webs.get(&web).is_some_and(|it| it.pays(shape, &loops)))
    };
    shapes.into_iter().filter(|&(param, shape)| pays(param, shape)).collect()
}

fn push(body: &mut Body, insts: &mut Vec<Inst>, op: Op, args: &[ValueId]) -> ValueId {
    insts.push(body.new_inst(op, args));
    insts[insts.len() - 1].result
}

fn take_apart(
    body: &mut Body,
    insts: &mut Vec<Inst>,
    shape: Shape,
    value: ValueId,
) -> Vec<ValueId> {
    match shape {
        Shape::Small => vec![push(body, insts, Op::Untag, &[value])],
        Shape::Float => vec![push(body, insts, Op::UnboxFloat, &[value])],
        Shape::Tuple(size) => {
            (0..size).map(|at| push(body, insts, Op::Element(at), &[value])).collect()
        }
        Shape::Suffix => vec![value, body.add_constant(Repr::Int, Term::Int(0))],
    }
}

fn put_together(
    body: &mut Body,
    insts: &mut Vec<Inst>,
    shape: Shape,
    parts: &[ValueId],
    result: ValueId,
) {
    let mut args = Values::from_slice(parts);
    let op = match shape {
        Shape::Small => Op::Tag,
        Shape::Float => Op::BoxFloat,
        Shape::Tuple(_) => Op::Tuple,
        Shape::Suffix => {
            let total = push(body, insts, Op::BitSize, &parts[..1]);
            args.push(push(body, insts, Op::Int(IntOp::Sub), &[total, parts[1]]));
            Op::BitsRead(SLICE)
        }
    };
    insts.push(Inst { result, op, args, site: None });
}
