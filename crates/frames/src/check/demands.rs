//! The symbolic check: every use finds its value, along every path.
//!
//! It runs the plan backwards and keeps what the rest of a path *demands*: that a value be in its
//! register, that a word of the frame hold a value, that the frame be there.
//!
//! | Going back over | Meets | Demands | Is a fault if what remains has |
//! |---|---|---|---|
//! | a use | | the register | |
//! | a reload | the register | the slot, the frame | |
//! | a save | the slot | the register, the frame | another value in that slot |
//! | a definition | the register | | the value in a slot |
//! | a call | | the frame | a register, or term slots other than its roots |
//! | a push | the frame | | |
//! | the entry | | | anything |
//!
//! Demands only grow, so that a fault seen on the way to the fixed point is a true one. A root
//! can only be called dead at the fixed point, which is why roots are compared in a last sweep.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Blocks, CheckError, Code, Fault, ensure, start};
use crate::{Action, Block, Call, Class, Exit, Graph, Plan, Point, Set, Slot, Step, Value};

pub(super) fn check(graph: &impl Graph, blocks: &Blocks, plan: &Plan) -> Result<(), CheckError> {
    let mut checker = Checker {
        graph,
        plan,
        holdings: Holdings::gather(graph, plan)?,
        at_start: vec![Demands::default(); graph.block_count()],
        compares_roots: false,
    };
    let order: Vec<_> = blocks.iter().collect();
    let mut predecessors = vec![Vec::new(); graph.block_count()];
    for (position, (_, code)) in order.iter().enumerate() {
        code.successors.iter().for_each(|next| predecessors[next.0 as usize].push(position));
    }
    let mut pending: BTreeSet<usize> = (0..order.len()).collect();
    let mut cursor = 0;
    while let Some(&position) = pending.range(cursor..).next().or(pending.first()) {
        pending.remove(&position);
        cursor = position + 1;
        let (block, code) = order[position];
        let demands = checker.block(block, code)?;
        if demands != checker.at_start[block.0 as usize] {
            checker.at_start[block.0 as usize] = demands;
            pending.extend(&predecessors[block.0 as usize]);
        }
    }

    let (entry, at) = (&checker.at_start[0], start(Block(0)));
    if let Some(value) = entry.registers.iter().next() {
        return Err(CheckError { at, fault: Fault::Undefined(value) });
    }
    if let Some(holding) = entry.holdings.iter().next() {
        let Holding { value, slot, .. } = checker.holdings.all[holding as usize];
        return Err(CheckError { at, fault: Fault::NotSaved(value, slot) });
    }
    ensure(!entry.frame, at, Fault::NoFrame)?;
    checker.compares_roots = true;
    order.iter().try_for_each(|&(block, code)| checker.block(block, code).map(drop))
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Demands {
    registers: Set<Value>,
    /// Positions in [`Holdings::all`].
    holdings: Set<u32>,
    frame: bool,
}

impl Demands {
    fn add(&mut self, other: &Demands) {
        self.registers = self.registers.union(&other.registers);
        self.holdings = self.holdings.union(&other.holdings);
        self.frame |= other.frame;
    }
}

/// The claim that a word of the frame has its part of a value that was saved to `slot`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Holding {
    word: Slot,
    value: Value,
    slot: Slot,
}

/// Every holding that an action of the plan speaks of.
struct Holdings {
    /// In ascending order, so that the claims on one word are adjacent.
    all: Vec<Holding>,
    of_value: Vec<Vec<u32>>,
}

impl Holdings {
    fn gather(graph: &impl Graph, plan: &Plan) -> Result<Holdings, CheckError> {
        let before = plan.before.iter().map(|(&at, actions)| (at, actions));
        let edges = plan.edges.iter().map(|(&(block, _), actions)| (start(block), actions));
        let handlers = plan.handlers.iter().map(|(&block, it)| (start(block), &it.actions));
        let safepoints = plan.safepoints.iter().flat_map(|(&block, safepoint)| {
            [(start(block), &safepoint.suspend), (start(block), &safepoint.restore)]
        });
        let mut all = Vec::new();
        for (at, actions) in before.chain(edges).chain(handlers).chain(safepoints) {
            for &action in actions {
                let (Action::Save(value, slot) | Action::Reload(value, slot)) = action else {
                    continue;
                };
                let class = ((value.0 as usize) < graph.value_count()).then(|| graph.class(value));
                match (class, slot) {
                    (Some(Class::Term), Slot::Term(index)) if index < plan.term_slots => {
                        all.push(Holding { word: slot, value, slot });
                    }
                    (Some(Class::Raw { words }), Slot::Raw(first))
                        if first.checked_add(words).is_some_and(|end| end <= plan.raw_slots) =>
                    {
                        let words = (first..first + words).map(Slot::Raw);
                        all.extend(words.map(|word| Holding { word, value, slot }));
                    }
                    _ => return Err(CheckError { at, fault: Fault::WrongSlot(value, slot) }),
                }
            }
        }
        all.sort_unstable();
        all.dedup();
        let mut of_value = vec![Vec::new(); graph.value_count()];
        for (holding, position) in all.iter().zip(0..) {
            of_value[holding.value.0 as usize].push(position);
        }
        Ok(Holdings { all, of_value })
    }

    /// The holdings that make up `value` in `slot`.
    fn of(&self, value: Value, slot: Slot) -> impl Iterator<Item = u32> {
        let positions = self.of_value[value.0 as usize].iter().copied();
        positions.filter(move |&position| self.all[position as usize].slot == slot)
    }

    /// All claims on the word that `holding` is about.
    fn rivals(&self, holding: u32) -> Range<u32> {
        let word = self.all[holding as usize].word;
        let first = self.all.partition_point(|other| other.word < word);
        first as u32..self.all.partition_point(|other| other.word <= word) as u32
    }
}

struct Checker<'a, G> {
    graph: &'a G,
    plan: &'a Plan,
    holdings: Holdings,
    /// What each block demands before its parameters are bound.
    at_start: Vec<Demands>,
    compares_roots: bool,
}

impl<G: Graph> Checker<'_, G> {
    fn block(&self, block: Block, code: &Code) -> Result<Demands, CheckError> {
        let at = Point { block, index: code.steps.len() as u32 };
        let mut demands = self.exit(at, code).map_err(|fault| CheckError { at, fault })?;
        for (index, step) in code.steps.iter().enumerate().rev() {
            let at = Point { block, index: index as u32 };
            let checked = self.define(&mut demands, step.def);
            let checked = checked.and_then(|()| self.begin_step(&mut demands, at, step));
            checked.map_err(|fault| CheckError { at, fault })?;
        }
        self.enter(&mut demands, block).map_err(|fault| CheckError { at: start(block), fault })?;
        Ok(demands)
    }

    fn exit(&self, at: Point, code: &Code) -> Result<Demands, Fault> {
        let mut demands = Demands::default();
        for (successor, edge) in code.successors.iter().zip(0..) {
            let mut on_edge = self.at_start[successor.0 as usize].clone();
            let actions = match &code.exit {
                Exit::Invoke { step, .. } if step.calls && edge == 1 => {
                    self.plan.handlers.get(successor).map(|handler| &handler.actions)
                }
                _ => self.plan.edges.get(&(at.block, edge)),
            };
            self.actions(&mut on_edge, actions)?;
            if let (Exit::Invoke { step, .. }, 0) = (&code.exit, edge) {
                self.define(&mut on_edge, step.def)?;
            }
            demands.add(&on_edge);
        }
        let uses = match &code.exit {
            Exit::Invoke { step, .. } => {
                self.begin_step(&mut demands, at, step)?;
                return Ok(demands);
            }
            Exit::Jump { args: uses, .. } | Exit::Branch { uses, .. } | Exit::Leave(uses) => uses,
            Exit::Return(value) => std::slice::from_ref(value),
        };
        self.read(&mut demands, uses);
        self.actions(&mut demands, self.plan.before.get(&at))?;
        Ok(demands)
    }

    /// Goes back over all of a step but its definition.
    fn begin_step(&self, demands: &mut Demands, at: Point, step: &Step) -> Result<(), Fault> {
        if let Some(call) = self.plan.calls.get(&at) {
            self.call(demands, call)?;
        }
        self.read(demands, &step.uses);
        self.actions(demands, self.plan.before.get(&at))
    }

    /// Goes back over the poll and the parameters of `block`.
    fn enter(&self, demands: &mut Demands, block: Block) -> Result<(), Fault> {
        if let Some(safepoint) = self.plan.safepoints.get(&block) {
            let mut slow = demands.clone();
            self.actions(&mut slow, Some(&safepoint.restore))?;
            self.call(&mut slow, &safepoint.call)?;
            self.actions(&mut slow, Some(&safepoint.suspend))?;
            demands.add(&slow);
        }
        self.graph.params(block).try_for_each(|param| self.define(demands, Some(param)))
    }

    fn read(&self, demands: &mut Demands, uses: &[Value]) {
        let variables = uses.iter().filter(|&&value| self.graph.class(value) != Class::Constant);
        demands.registers.extend(variables.copied());
    }

    fn define(&self, demands: &mut Demands, def: Option<Value>) -> Result<(), Fault> {
        let Some(value) = def else { return Ok(()) };
        demands.registers.remove(value);
        let mut holdings = self.holdings.of_value[value.0 as usize].iter();
        match holdings.find(|&&holding| demands.holdings.contains(holding)) {
            Some(&holding) => Err(Fault::NotSaved(value, self.holdings.all[holding as usize].slot)),
            None => Ok(()),
        }
    }

    fn actions(&self, demands: &mut Demands, actions: Option<&Vec<Action>>) -> Result<(), Fault> {
        for &action in actions.into_iter().flatten().rev() {
            demands.frame = action != Action::Push;
            match action {
                Action::Push => {}
                Action::Reload(value, slot) => {
                    demands.registers.remove(value);
                    demands.holdings.extend(self.holdings.of(value, slot));
                }
                Action::Save(value, slot) => {
                    demands.registers.insert(value);
                    for holding in self.holdings.of(value, slot) {
                        demands.holdings.remove(holding);
                        if let Some(lost) =
                            demands.holdings.range(self.holdings.rivals(holding)).next()
                        {
                            let lost = self.holdings.all[lost as usize];
                            return Err(Fault::Overwritten(lost.value, lost.slot));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn call(&self, demands: &mut Demands, call: &Call) -> Result<(), Fault> {
        if let Some(value) = demands.registers.iter().next() {
            return Err(Fault::Destroyed(value));
        }
        demands.frame = true;
        if !self.compares_roots {
            return Ok(());
        }
        let mut roots = call.roots.iter();
        for holding in demands.holdings.iter() {
            let Slot::Term(live) = self.holdings.all[holding as usize].word else { break };
            match roots.next() {
                Some(root) if root == live => {}
                Some(root) if root < live => return Err(Fault::DeadRoot(root)),
                _ => return Err(Fault::MissingRoot(live)),
            }
        }
        roots.next().map_or(Ok(()), |root| Err(Fault::DeadRoot(root)))
    }
}
