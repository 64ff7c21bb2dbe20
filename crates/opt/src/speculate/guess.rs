//! Which types are worth guessing.
//!
//! - Sums and products are taken to be of floats when they meet a float and no integer.
//! - A loop's parameter is taken to be a small natural number when it would then stay one, and
//!   several operations would become raw.
//! - It is taken to be a tuple or a bitstring when the loop passes on a new tuple or a suffix.

use std::collections::BTreeMap;

use erlcast_abi::natives::Native;
use erlcast_ir::analysis::Loops;
use erlcast_ir::{Arith, BlockId, Body, Comparison, Op, Repr, Terminator, Test, TypeTest, ValueId};
use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Guard, Guesses};
use crate::Context;
use crate::fold::{Definitions, as_suffix};
use crate::sets::Sets;
use crate::types::{Flow, Graph, Range, Type, kind};
use crate::unbox::TUPLE_SIZE;

/// How much code may be copied to spare an allocation, and to make an integer operation raw.
const ALLOCATION_WORTH: usize = 40;
const INTEGER_WORTH: usize = 10;
/// How much for a match position. Little of the original survives the failed guard.
const POSITION_WORTH: usize = 600;

type ByLoop = BTreeMap<Option<BlockId>, Guesses>;

pub(super) fn guess(body: &Body, graph: &Graph, loops: &Loops, context: &Context<'_>) -> ByLoop {
    let mut flow = Flow::new(body, graph, context);
    flow.settle(body);
    let mut guesser =
        Guesser { body, graph, loops, definitions: Definitions::of(body), guesses: ByLoop::new() };
    guesser.floats(&mut flow);
    guesser.structures(&flow);
    guesser.naturals(&mut flow);
    guesser.guesses.retain(|_, it| !it.at_head.is_empty() || !it.inside.is_empty());
    guesser.guesses
}

struct Guesser<'a> {
    body: &'a Body,
    graph: &'a Graph,
    loops: &'a Loops,
    definitions: Definitions,
    guesses: ByLoop,
}

/// A place that would do less with floats, and its operands that are not known to be any.
struct Opening {
    block: BlockId,
    at: usize,
    unknown: Vec<ValueId>,
    result: Option<ValueId>,
}

impl Guesser<'_> {
    fn at_head(&mut self, head: BlockId, guards: &[Guard], worth: usize) {
        let guesses = self.guesses.entry(Some(head)).or_default();
        guesses.worth += worth;
        for guard in guards {
            if !guesses.at_head.contains(guard) {
                guesses.at_head.push(*guard);
            }
        }
    }

    /// The parameters of loop heads that are terms.
    fn carried(&self) -> Vec<(BlockId, ValueId)> {
        let params =
            |&head: &BlockId| self.body.blocks[head].params.iter().map(move |&it| (head, it));
        self.loops
            .heads()
            .iter()
            .flat_map(params)
            .filter(|it| self.body.values[it.1].repr == Repr::Term)
            .collect()
    }

    fn floats(&mut self, flow: &mut Flow<'_>) {
        let body = self.body;
        let (openings, mut sets, likely) = float_evidence(body, flow);
        let mut is_likely = |value| likely.contains(&sets.find(value));
        let openings: Vec<_> = openings.into_iter().filter(|it| is_likely(it.unknown[0])).collect();
        let computed: FxHashSet<_> = openings.iter().filter_map(|it| it.result).collect();
        for (head, param) in self.carried() {
            if is_likely(param)
                && flow.get(param).may_be(kind::FLOAT)
                && !flow.get(param).is(kind::FLOAT)
            {
                let is_passed_float =
                    |arg| computed.contains(&arg) || flow.get(arg).is(kind::FLOAT);
                if self.passed_back(head, param).into_iter().any(is_passed_float) {
                    self.at_head(head, &[Guard::Is(param, TypeTest::Float)], ALLOCATION_WORTH);
                }
            }
        }
        if openings.is_empty() {
            return;
        }
        // For each value, its block and the first instruction there that can be guarded on it.
        let mut homes = ArenaMap::new();
        for (id, block) in body.blocks.iter() {
            homes.extend(block.params.iter().map(|&it| (it, (id, 0))));
            homes
                .extend(block.all_insts().zip(1..).map(|(inst, after)| (inst.result, (id, after))));
        }
        let mut latest = FxHashMap::<BlockId, usize>::default();
        for Opening { block, at, unknown, .. } in openings {
            let level = self.loops.innermost(block);
            self.guesses.entry(level).or_default().worth +=
                ALLOCATION_WORTH / if level.is_some() { 1 } else { 4 };
            for value in unknown.into_iter().filter(|it| !computed.contains(it)) {
                let (guard, (home, from)) = (Guard::Is(value, TypeTest::Float), homes[value]);
                if let Some(head) = level.filter(|&it| !self.loops.contains(it, home)) {
                    self.at_head(head, &[guard], 0);
                    continue;
                }
                // Guards stand together where they can, since each place has its own way out.
                let place = latest.entry(block).or_insert(at);
                if home == block && from > *place {
                    *place = at;
                }
                let guards = self
                    .guesses
                    .entry(level)
                    .or_default()
                    .inside
                    .entry((block, *place))
                    .or_default();
                if !guards.contains(&guard) {
                    guards.push(guard);
                }
            }
        }
    }

    /// What the edges back to `head` pass to `param`.
    fn passed_back(&self, head: BlockId, param: ValueId) -> Vec<ValueId> {
        let latches =
            self.graph.cfg.predecessors(head).iter().filter(|&&it| self.loops.contains(head, it));
        latches
            .flat_map(|&it| self.body.bindings(it))
            .filter(|it| it.0 == param)
            .map(|it| it.1)
            .collect()
    }

    fn structures(&mut self, flow: &Flow<'_>) {
        let tested = self.body.blocks.values().filter_map(|block| match &block.terminator {
            Terminator::Branch {
                test: Test::Is(ty @ TypeTest::TupleOf(..=TUPLE_SIZE)),
                args,
                ..
            } => Some((args[0], *ty)),
            _ => None,
        });
        let tested: FxHashSet<_> = tested.collect();
        for (head, param) in self.carried() {
            let mut passed = self.passed_back(head, param);
            passed.retain(|&it| it != param);
            let is_suffix = |&it: &ValueId| as_suffix(&self.definitions, it).is_some();
            let is_new = |&it: &ValueId| {
                matches!(self.definitions.get(it), Some((Op::Tuple | Op::UpdateTuple { .. }, _)))
            };
            let ty = flow.get(param);
            let again = passed.iter().fold(Type::NONE, |all, &it| all.join(flow.get(it)));
            if again.is(kind::BITSTRING) && !ty.is(kind::BITSTRING) && passed.iter().any(is_suffix)
            {
                self.at_head(head, &[Guard::Is(param, TypeTest::Bitstring)], POSITION_WORTH);
            } else if let Some(test) = again.tuple_size().map(TypeTest::TupleOf)
                && tested.contains(&(param, test))
                && passed.iter().all(is_new)
            {
                self.at_head(head, &[Guard::Is(param, test)], 3 * ALLOCATION_WORTH);
            }
        }
    }

    fn naturals(&mut self, flow: &mut Flow<'_>) {
        let (body, word) = (self.body, flow.word);
        let natural = Type::integers(Range::new(0, Range::small(word).high));
        let insts = body.blocks.values().flat_map(|block| block.all_insts());
        let operands: FxHashSet<_> =
            insts.filter(|it| matches!(it.op, Op::Arith(_))).flat_map(|it| &it.args).collect();
        let mut params = self.carried();
        params.retain(|(_, it)| {
            operands.contains(it)
                && flow.get(*it).may_be(kind::INTEGER)
                && !flow.get(*it).is_small(word)
        });
        // Each round drops the parameters that do not stay natural, which others may rest on.
        for _ in 0..if params.is_empty() { 0 } else { 3 } {
            flow.suppose(params.iter().map(|it| (it.1, natural)));
            flow.settle(body);
            let mut raw = FxHashMap::<BlockId, usize>::default();
            flow.walk(body, |flow, id, at| {
                if let Some(inst) =
                    body.blocks[id].all_insts().nth(at).filter(|it| matches!(it.op, Op::Arith(_)))
                    && let Some(head) = self.loops.innermost(id)
                    && inst.args.iter().all(|&it| flow.get(it).is(kind::INTEGER))
                    && flow.result(&inst.op, &inst.args).is_small(word)
                {
                    *raw.entry(head).or_default() += 1;
                }
            });
            let count = params.len();
            params.retain(|(head, it)| {
                natural.join(flow.get(*it)) == natural && raw.get(head) >= Some(&4)
            });
            if params.len() == count || params.is_empty() {
                for (head, param) in params {
                    let worth = raw.remove(&head).unwrap_or(0) * INTEGER_WORTH;
                    self.at_head(
                        head,
                        &[Guard::Is(param, TypeTest::Small), Guard::NotNegative(param)],
                        worth,
                    );
                }
                return;
            }
        }
    }
}

/// The openings, the sets of values that arithmetic and jumps connect, and those of floats.
fn float_evidence(body: &Body, flow: &mut Flow<'_>) -> (Vec<Opening>, Sets, FxHashSet<ValueId>) {
    let (mut openings, mut sets) = (Vec::new(), Sets::new(body));
    let (mut floats, mut integers) = (Vec::new(), Vec::new());
    flow.walk(body, |flow, block, at| {
        let is_open =
            |&it: &ValueId| flow.get(it).may_be(kind::FLOAT) && !flow.get(it).is(kind::FLOAT);
        let open = |args: &[ValueId]| args.iter().copied().filter(is_open).collect::<Vec<_>>();
        let Some(inst) = body.blocks[block].all_insts().nth(at) else {
            for (param, arg) in body.bindings(block) {
                match flow.get(arg) {
                    ty if ty.is(kind::FLOAT) => floats.push(param),
                    _ if is_open(&arg) => sets.unite(param, arg),
                    _ => {}
                }
            }
            if let Terminator::Branch { test: Test::Compare(Comparison::Less), args, .. } =
                &body.blocks[block].terminator
                && args.iter().any(|&it| flow.get(it).is(kind::FLOAT))
                && let [other] = open(args)[..]
            {
                floats.push(other);
                openings.push(Opening { block, at, unknown: vec![other], result: None });
            }
            return;
        };
        match &inst.op {
            Op::Arith(op @ (Arith::Add | Arith::Sub | Arith::Mul | Arith::Negate)) => {
                let unknown = open(&inst.args);
                unknown.iter().for_each(|&it| sets.unite(inst.result, it));
                // `2 * X` says little of `X`, but `X + 1` does.
                if unknown.len() < inst.args.len() && *op != Arith::Mul {
                    integers.push(inst.result);
                } else if !unknown.is_empty() {
                    openings.push(Opening { block, at, unknown, result: Some(inst.result) });
                }
            }
            Op::Arith(_) => integers.extend(open(&inst.args)),
            Op::ToFloat | Op::Native(Native { module: "math", .. }) => {
                floats.extend(open(&inst.args))
            }
            _ => {}
        }
    });
    let mut likely: FxHashSet<_> = floats.into_iter().map(|it| sets.find(it)).collect();
    integers.into_iter().for_each(|it| _ = likely.remove(&sets.find(it)));
    (openings, sets, likely)
}
