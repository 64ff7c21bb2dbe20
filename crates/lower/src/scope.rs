//! Variables, and how branches that bind them meet again.

use std::ops::Range;

use erlcast_ir::{BlockId, ValueId, Values};
use erlcast_term::Atom;
use rustc_hash::FxHashMap;

use super::Lowerer;

/// The variables that are bound, with a trail by which bindings are undone.
#[derive(Default)]
pub(super) struct Scope {
    variables: FxHashMap<Atom, Variable>,
    /// Each change, as a name and what it meant before.
    trail: Vec<(Atom, Option<Variable>)>,
    /// The parts of the trail that earlier operands of an unfinished expression wrote.
    siblings: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
struct Variable {
    value: ValueId,
    /// The number of bodies around the one that `value` belongs to.
    depth: usize,
}

/// A state of the scope to return to.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint(usize);

impl Scope {
    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.trail.len())
    }

    pub(super) fn restore(&mut self, checkpoint: Checkpoint) {
        for (name, before) in self.trail.drain(checkpoint.0..).rev() {
            match before {
                Some(variable) => self.variables.insert(name, variable),
                None => self.variables.remove(&name),
            };
        }
    }

    fn set(&mut self, name: Atom, variable: Option<Variable>) {
        let before = match variable {
            Some(variable) => self.variables.insert(name.clone(), variable),
            None => self.variables.remove(&name),
        };
        self.trail.push((name, before));
    }
}

/// The place where some branches meet, while they are being written.
pub(super) struct Join {
    start: Checkpoint,
    edges: Vec<Edge>,
}

/// A block that is still open, with what it brings to a join.
struct Edge {
    block: BlockId,
    values: Values,
    bindings: Vec<(Atom, ValueId)>,
}

impl Lowerer<'_> {
    pub(super) fn bind(&mut self, name: &Atom, value: ValueId) {
        self.scope.set(name.clone(), Some(Variable { value, depth: self.enclosing.len() }));
    }

    /// The value of a variable, which every fun between here and its binding then captures.
    pub(super) fn variable(&mut self, name: &Atom) -> Option<ValueId> {
        let Variable { value, depth } = *self.scope.variables.get(name)?;
        let Some(home) = self.enclosing.get(depth) else { return Some(value) };
        if let Some(term) = home.known(value) {
            return Some(self.code.constant(term.clone()));
        }
        let funs = self.enclosing[depth + 1..].iter_mut().chain([&mut self.code]);
        Some(funs.fold(value, |value, fun| fun.capture(name, value)))
    }

    /// Those of the last `count` bindings that are this body's own.
    pub(super) fn own_variables(&self, count: usize) -> Vec<(Atom, ValueId)> {
        let Scope { variables, trail, .. } = &self.scope;
        let mut found: Vec<(Atom, ValueId)> = Vec::new();
        for (name, _) in &trail[trail.len().saturating_sub(count)..] {
            let Some(&Variable { value, depth }) = variables.get(name) else { continue };
            if depth == self.enclosing.len() && found.iter().all(|it| it.0 != *name) {
                found.push((name.clone(), value));
            }
        }
        found
    }

    /// Runs `lower`, and forgets what it bound.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.scope.checkpoint();
        let result = lower(self);
        self.scope.restore(start);
        result
    }

    /// The same for a fun or a comprehension, which does not see what the operands beside it bind:
    /// `{X = 1, (fun() -> X = 2 end)()}` is `{1, 2}`.
    pub(super) fn enclosed<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let siblings = std::mem::take(&mut self.scope.siblings);
        let result = self.scoped(|this| {
            for index in siblings.iter().cloned().flatten().rev() {
                let (name, before) = this.scope.trail[index].clone();
                this.scope.set(name, before);
            }
            lower(this)
        });
        self.scope.siblings = siblings;
        result
    }

    /// Lowers the operands of one expression, in order.
    pub(super) fn siblings<T>(
        &mut self,
        operands: impl IntoIterator<Item = T>,
        mut lower: impl FnMut(&mut Self, T) -> ValueId,
    ) -> Values {
        let (start, depth) = (self.scope.trail.len(), self.scope.siblings.len());
        let mut values = Values::new();
        for operand in operands {
            if self.scope.trail.len() > start {
                self.scope.siblings.push(start..self.scope.trail.len());
            }
            values.push(lower(self, operand));
            self.scope.siblings.truncate(depth);
        }
        values
    }

    /// A join for branches that start in the present scope.
    pub(super) fn join(&self) -> Join {
        Join { start: self.scope.checkpoint(), edges: Vec::new() }
    }

    /// Ends a branch, which brings `values` and the variables that it bound.
    pub(super) fn arrive(&mut self, join: &mut Join, values: &[ValueId]) {
        if self.code.is_live() {
            let Scope { variables, trail, .. } = &self.scope;
            let bindings = trail[join.start.0..]
                .iter()
                .filter_map(|(name, _)| Some((name.clone(), variables.get(name)?.value)))
                .collect();
            join.edges.push(Edge { block: self.code.suspend(), values: values.into(), bindings });
        }
        self.scope.restore(join.start);
    }

    /// Goes on after the branches, with the variables that all of them bound. It gives the values
    /// that they brought, or nothing if no branch gets here.
    pub(super) fn merge(&mut self, join: Join) -> Option<Values> {
        let mut edges = join.edges;
        if edges.len() < 2 {
            self.code.suspend();
            let Edge { block, values, bindings } = edges.pop()?;
            self.code.enter(block);
            bindings.iter().for_each(|(name, value)| self.bind(name, *value));
            return Some(values);
        }

        let count = edges[0].values.len();
        let names = common_bindings(&mut edges);
        let block = self.code.block();
        let mut merged = Values::new();
        let mut differing = Vec::new();
        for (index, &first) in edges[0].values.iter().enumerate() {
            if edges.iter().all(|edge| edge.values[index] == first) {
                merged.push(first);
            } else {
                merged.push(self.code.param(block, self.code.repr(first)));
                differing.push(index);
            }
        }
        for edge in &edges {
            let args: Values = differing.iter().map(|&index| edge.values[index]).collect();
            self.code.enter(edge.block);
            self.code.jump(block, &args);
        }
        self.code.enter(block);
        names.iter().zip(merged.drain(count..)).for_each(|(name, value)| self.bind(name, value));
        Some(merged)
    }

    /// The same for branches that bring one term each.
    pub(super) fn merge_value(&mut self, join: Join) -> ValueId {
        self.merge(join).map_or_else(|| self.code.nil(), |values| values[0])
    }
}

/// The names that every edge binds. Each edge gets its values for them added to its values.
fn common_bindings(edges: &mut [Edge]) -> Vec<Atom> {
    if edges.iter().any(|edge| edge.bindings.is_empty()) {
        return Vec::new();
    }
    let tables: Vec<FxHashMap<Atom, ValueId>> =
        edges.iter().map(|edge| edge.bindings.iter().cloned().collect()).collect();
    let names = edges[0].bindings.iter().map(|(name, _)| name.clone());
    let names: Vec<Atom> =
        names.filter(|name| tables.iter().all(|table| table.contains_key(name))).collect();
    for (edge, table) in edges.iter_mut().zip(&tables) {
        edge.values.extend(names.iter().map(|name| table[name]));
    }
    names
}
