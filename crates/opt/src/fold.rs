//! Rewrites each instruction and test in the light of what dominates it: constants, types and
//! ranges, the operations that made its operands, and equal operations that have already run.
//!
//! ```text
//! %1 = tuple(ok, %0)                       %1 = band(%0, 255)
//! %2 = element[1](%1)                      %2 = untag(%1)
//! %3 = band(%2, 255)                       %3 = int_add(%2, int(1))
//! %4 = add(%3, 1)                          %4 = tag(%3)
//! if is_integer(%0) then b1 else b2        jump b1
//! ```
//!
//! The body is built anew through [`Folder::emit`], whose rules call it in turn. No rule moves an
//! operation that can fail past another, or changes its reason.

mod bits;
mod control;
mod data;
mod numbers;

use std::mem::take;

use erlcast_abi::Word;
use erlcast_ir::{
    BlockId, Body, BodyId, Callee, Failure, Inst, Op, Repr, SiteId, Terminator, Test, Value,
    ValueId, Values, evaluate,
};
use erlcast_term::Term;
use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::bits::{SLICE, as_suffix};
use super::Context;
use super::types::{Facts, Flow, Graph, Type};

/// The most parts in a constant that folding makes. Copying them again and again would be slow.
const CONSTANT_PARTS: usize = 256;

/// The operation that made each value.
#[derive(Default)]
pub(super) struct Definitions(ArenaMap<ValueId, (Op, Values)>);

impl Definitions {
    pub(super) fn of(body: &Body) -> Definitions {
        let insts = body.blocks.values().flat_map(|block| block.all_insts());
        Definitions(insts.map(|inst| (inst.result, (inst.op.clone(), inst.args.clone()))).collect())
    }

    pub(super) fn get(&self, value: ValueId) -> Option<(&Op, &[ValueId])> {
        self.0.get(value).map(|(op, args)| (op, &args[..]))
    }
}

pub(super) fn fold(body: &mut Body, id: BodyId, context: &Context<'_>) {
    let graph = Graph::new(body);
    let mut flow = Flow::new(body, &graph, context);
    flow.settle(body);
    let mut folder = Folder {
        own_fun: body.params().last().filter(|_| body.is_fun).map(|&it| (it, id)),
        calls_after: ArenaMap::new(),
        body,
        context,
        word: context.word,
        graph: &graph,
        flow,
        replacements: ArenaMap::new(),
        definitions: Definitions::default(),
        constants: FxHashMap::default(),
        available: FxHashMap::default(),
        tested: FxHashMap::default(),
        harmless: FxHashSet::default(),
        at: Cursor::new(Body::ENTRY, 0),
    };
    for &block in graph.dominators.preorder() {
        if folder.flow.enter(folder.body, block) {
            folder.block(block);
        }
    }
    let harmless = folder.harmless;
    erlcast_ir::dead::remove_dead_with(body, &harmless);
}

struct Folder<'a> {
    body: &'a mut Body,
    context: &'a Context<'a>,
    word: Word,
    graph: &'a Graph,
    flow: Flow<'a>,
    /// In the body of a fun, the fun itself.
    own_fun: Option<(ValueId, BodyId)>,
    replacements: ArenaMap<ValueId, ValueId>,
    definitions: Definitions,
    constants: FxHashMap<Value, ValueId>,
    /// The latest result of each operation, with its block and [`Cursor::calls`] there.
    available: FxHashMap<(Op, Values), (ValueId, BlockId, u32)>,
    /// For each test, the latest blocks that only its failure and only its success lead to.
    tested: FxHashMap<(Test, Values), [Option<BlockId>; 2]>,
    /// The results of operations that can fail, but not on the operands that they have.
    harmless: FxHashSet<ValueId>,
    calls_after: ArenaMap<BlockId, u32>,
    at: Cursor,
}

/// Where new instructions go.
struct Cursor {
    /// The block that takes them.
    block: BlockId,
    /// The block of the old graph that stands for it.
    home: BlockId,
    /// The number of calls that dominate it.
    calls: u32,
    site: Option<SiteId>,
    failure: Option<Failure>,
}

impl Cursor {
    fn new(block: BlockId, calls: u32) -> Cursor {
        Cursor { block, home: block, calls, site: None, failure: None }
    }
}

impl Folder<'_> {
    fn block(&mut self, id: BlockId) {
        let before = self.graph.dominators.parent(id).and_then(|it| self.calls_after.get(it));
        self.at = Cursor::new(id, before.copied().unwrap_or(0));
        for inst in take(&mut self.body.blocks[id].insts) {
            self.inst(inst);
        }
        match take(&mut self.body.blocks[id].terminator) {
            Terminator::Invoke { inst, next, failure } => self.invoke(inst, next, failure),
            mut terminator => {
                terminator.uses_mut().iter_mut().for_each(|it| *it = self.operand(*it));
                let terminator = self.terminator(terminator);
                self.flow.leave(self.body, &terminator);
                self.body.blocks[id].terminator = terminator;
            }
        }
        self.calls_after.insert(id, self.at.calls);
    }

    fn inst(&mut self, mut inst: Inst) {
        inst.args.iter_mut().for_each(|it| *it = self.operand(*it));
        self.at.site = inst.site;
        let result = self.emit(inst.op, &inst.args);
        self.replacements.insert(inst.result, result);
    }

    fn invoke(&mut self, mut inst: Inst, next: BlockId, failure: Failure) {
        let jump = |target| Terminator::Jump { target, args: Values::new() };
        inst.args.iter_mut().for_each(|it| *it = self.operand(*it));
        if matches!(failure, Failure::Guard(_)) && self.must_fail(&inst.op, &inst.args) {
            self.body.blocks[self.at.block].terminator = jump(failure.block());
            return self.flow.reach(failure.block(), Facts::new());
        }
        (self.at.home, self.at.failure) = (next, Some(failure));
        let (start, mark) = (self.at.block, self.flow.mark());
        self.inst(inst);
        self.flow.reach_with_facts_since(next, mark);
        self.body.blocks[self.at.block].terminator = jump(next);
        if self.at.block != start {
            self.flow.reach(failure.block(), Facts::new());
        }
    }

    /// What stands for a value of the old body here.
    fn operand(&mut self, old: ValueId) -> ValueId {
        let value = match self.replacements.get(old) {
            Some(&value) => value,
            None if self.body.constant(old).is_some() => {
                let value = *self.constants.entry(self.body.values[old].clone()).or_insert(old);
                self.replacements.insert(old, value);
                value
            }
            None => old,
        };
        self.sharpened(value)
    }

    /// The constant that `value` is known to be here, or else `value`.
    fn sharpened(&mut self, value: ValueId) -> ValueId {
        if self.body.constant(value).is_some() {
            return value;
        }
        if let Some((Op::Tag, &[raw])) = self.definitions.get(value) {
            self.flow.narrow(value, self.flow.get(raw));
        }
        match self.flow.single(self.flow.get(value)) {
            Some(term) => self.constant(self.body.values[value].repr, term),
            None => value,
        }
    }

    fn constant(&mut self, repr: Repr, term: Term) -> ValueId {
        let ty = self.flow.of_term(&term);
        *self.constants.entry(Value { repr, constant: Some(term) }).or_insert_with_key(|value| {
            let id = self.body.values.alloc(value.clone());
            self.flow.define(id, ty);
            id
        })
    }

    fn term(&mut self, term: Term) -> ValueId {
        self.constant(Repr::Term, term)
    }

    fn int(&mut self, value: i64) -> ValueId {
        self.constant(Repr::Int, Term::Int(value))
    }

    fn ty(&self, value: ValueId) -> Type {
        self.flow.get(value)
    }

    fn as_int(&self, value: ValueId) -> Option<i64> {
        self.body.constant(value)?.as_int()
    }

    fn as_constants(&self, values: &[ValueId]) -> Option<Vec<Term>> {
        values.iter().map(|&it| self.body.constant(it).cloned()).collect()
    }

    fn definition(&self, value: ValueId) -> Option<(Op, Values)> {
        self.definitions.0.get(value).cloned()
    }

    /// The value of `op` on `args`, with whatever instructions that takes.
    fn emit(&mut self, op: Op, args: &[ValueId]) -> ValueId {
        let args: Values = args.iter().map(|&it| self.sharpened(it)).collect();
        let simpler = (self.evaluate(&op, &args))
            .or_else(|| self.fold_data(&op, &args))
            .or_else(|| self.fold_number(&op, &args))
            .or_else(|| self.fold_bits(&op, &args));
        let value = simpler.unwrap_or_else(|| self.share(op, args));
        self.sharpened(value)
    }

    fn evaluate(&mut self, op: &Op, args: &[ValueId]) -> Option<ValueId> {
        let is_part = matches!(op, Op::Element(_) | Op::Head | Op::MapGet);
        let fits = |term: &Term| has_at_most(term, CONSTANT_PARTS);
        let is_known = |&it: &ValueId| self.body.constant(it).is_some_and(|it| is_part || fits(it));
        if !args.iter().all(is_known) {
            return None;
        }
        let op = match op {
            Op::Call(Callee::Native(native)) => &Op::Native(native),
            _ => op,
        };
        let result = evaluate::operation(op, &self.as_constants(args)?, self.word).ok()?;
        fits(&result).then(|| self.constant(op.result(), result))
    }

    /// The result of an equal operation that dominates this one, or else a new instruction.
    fn share(&mut self, op: Op, args: Values) -> ValueId {
        if op.has_effect() {
            return self.append(op, args);
        }
        let key = (op, args);
        let dominators = &self.graph.dominators;
        let earlier =
            self.available.get(&key).filter(|it| dominators.dominates(it.1, self.at.home));
        let value = match earlier.copied() {
            // Doing it again is cheaper than keeping the result in the frame during a call.
            Some((value, _, calls)) if calls != self.at.calls && !key.0.can_fail() => {
                let again = self.append(key.0.clone(), key.1.clone());
                self.flow.narrow(again, self.ty(value));
                again
            }
            Some((value, ..)) => {
                self.flow.narrow(value, self.flow.result(&key.0, &key.1));
                return value;
            }
            None => self.append(key.0.clone(), key.1.clone()),
        };
        self.available.insert(key, (value, self.at.home, self.at.calls));
        value
    }

    fn append(&mut self, mut op: Op, args: Values) -> ValueId {
        if let Op::Call(callee) = &mut op {
            self.make_direct(callee, &args);
            self.at.calls += 1;
        }
        let result = self.body.add_value(op.result());
        let can_fail =
            op.can_fail() && !(self.is_harmless(&op, &args) && self.harmless.insert(result));
        self.flow.run(result, &op, &args);
        self.definitions.0.insert(result, (op.clone(), args.clone()));
        let site = self.at.site.filter(|_| can_fail || matches!(op, Op::Line(_)));
        let inst = Inst { result, op, args, site };
        match self.at.failure.filter(|_| can_fail) {
            Some(failure) => {
                let next = self.body.blocks.alloc(Default::default());
                self.body.blocks[self.at.block].terminator =
                    Terminator::Invoke { inst, next, failure };
                self.at.block = next;
            }
            None => self.body.blocks[self.at.block].insts.push(inst),
        }
        result
    }
}

fn has_at_most(term: &Term, mut parts: usize) -> bool {
    let mut work = smallvec::SmallVec::<[&Term; 8]>::from_elem(term, 1);
    while let Some(term) = work.pop() {
        let size = match term {
            Term::Tuple(items) => items.len(),
            Term::List(list) => list.items.len(),
            Term::Map(pairs) => pairs.len(),
            Term::Bits(bits) => bits.bytes.len(),
            Term::Big(value) => value.bits() as usize / 8,
            _ => 0,
        };
        let Some(rest) = parts.checked_sub(size) else { return false };
        parts = rest;
        match term {
            Term::Tuple(items) => work.extend(items.iter()),
            Term::List(list) => work.extend(list.items.iter().chain([&list.tail])),
            Term::Map(pairs) => work.extend(pairs.iter().flat_map(|(key, value)| [key, value])),
            _ => {}
        }
    }
    true
}
