//! What is known about the tree before any code is written: the records that it uses, and facts
//! about each expression.

mod facts;

use std::sync::Arc;

use erlcast_ir::analysis::index;
use erlcast_sema::size::{FOLDED_DEPTH, MAX_SIZE, RecordSize, size};
use erlcast_sema::{Dialect, Env, Marks, Record, Resolution};
use erlcast_syntax::ast::{Expr, ExprId, NameArity, Nodes, RecordDef, RecordField, RecordName};
use erlcast_term::{Atom, Term, with_stack};
use rustc_hash::FxHashMap;

const _: () = assert!(MAX_SIZE < erlcast_abi::term::TUPLE_LIMIT as u64);

/// The part of a module that one function uses.
pub(super) struct Module<'a> {
    pub(super) name: Atom,
    pub(super) dialect: Dialect,
    pub(super) marks: Marks,
    env: &'a dyn Env,
    records: FxHashMap<Atom, Option<KnownRecord>>,
}

/// What `#name` means.
pub(super) enum KnownRecord {
    Tuple(Fields),
    Native { fields: Fields, exported: bool },
    Imported(Atom),
}

/// The definition of a record.
pub(super) struct Fields {
    pub(super) definition: Arc<RecordDef>,
    facts: Facts,
    size: RecordSize,
    /// That of its deepest default.
    depth: u8,
    positions: FxHashMap<Atom, u32>,
}

/// Where a field of a record that is being created gets its value.
#[derive(Clone, Copy)]
pub(super) enum Initial {
    /// From an expression at the creation.
    Given(ExprId),
    /// From an expression in the definition.
    Default(ExprId),
    Absent,
}

impl Fields {
    pub(super) fn name(&self) -> &Atom {
        &self.definition.name.text
    }

    pub(super) fn source(&self) -> Source<'_> {
        self.facts.of(&self.definition.nodes)
    }

    /// The size of the record as a tuple.
    pub(super) fn size(&self) -> u32 {
        self.definition.fields.len() as u32 + 1
    }

    /// The index of a field in that tuple, counted from 0.
    pub(super) fn position(&self, field: &Atom) -> Option<u32> {
        self.positions.get(field).copied()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = Term> {
        self.definition.fields.iter().map(|field| Term::Atom(field.name.text.clone()))
    }

    /// What `#r{Given}` says about each field.
    pub(super) fn initials(&self, given: &[RecordField]) -> Vec<Initial> {
        let rest = given.iter().find(|field| field.is_var).map(|it| Initial::Given(it.value));
        let defaults = self.definition.fields.iter().map(|field| field.default);
        let mut initials: Vec<_> = defaults
            .map(|default| rest.or(default.map(Initial::Default)).unwrap_or(Initial::Absent))
            .collect();
        for field in given.iter().filter(|field| !field.is_var) {
            if let Some(position) = self.position(&field.name.text) {
                initials[position as usize - 1] = Initial::Given(field.value);
            }
        }
        initials
    }
}

/// The nodes of one form, with their facts.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) nodes: &'a Nodes,
    facts: &'a Facts,
}

impl<'a> Source<'a> {
    pub(super) fn fact(self, id: ExprId) -> &'a Fact {
        &self.facts.0[index(id)]
    }

    /// The value of an expression that always has the same one.
    pub(super) fn constant(self, id: ExprId) -> Option<&'a Term> {
        self.fact(id).constant.as_ref()
    }
}

/// Calls `visit` on each variable in `roots` and below them.
pub(super) fn for_each_variable<'a>(
    nodes: &'a Nodes,
    roots: impl IntoIterator<Item = ExprId>,
    mut visit: impl FnMut(&'a Atom),
) {
    let mut pending: Vec<ExprId> = roots.into_iter().collect();
    while let Some(id) = pending.pop() {
        match &nodes[id] {
            Expr::Var(name) => visit(name),
            expr => expr.for_each_child(|child| pending.push(child)),
        }
    }
}

/// Whether the variable `name` is in `roots` or below them.
pub(super) fn mentions(
    nodes: &Nodes,
    roots: impl IntoIterator<Item = ExprId>,
    name: &Atom,
) -> bool {
    let mut found = false;
    for_each_variable(nodes, roots, |it| found |= it == name);
    found
}

/// A [`Fact`] for each expression of a form.
#[derive(Default)]
pub(super) struct Facts(Vec<Fact>);

impl Facts {
    pub(super) fn of<'a>(&'a self, nodes: &'a Nodes) -> Source<'a> {
        Source { nodes, facts: self }
    }
}

#[derive(Default)]
pub(super) struct Fact {
    constant: Option<Term>,
    /// The levels of expressions that a compound constant was made from.
    depth: u8,
    /// As a pattern, it matches its constant and nothing else.
    pub(super) is_literal: bool,
    /// It may stand in a guard.
    pub(super) is_guard: bool,
    /// If it has a value, that is a boolean.
    pub(super) is_boolean: bool,
    /// It neither fails nor has an effect, so it may be skipped.
    pub(super) is_harmless: bool,
}

impl<'a> Module<'a> {
    pub(super) fn new(env: &'a dyn Env) -> Module<'a> {
        let (name, dialect, marks) = (env.module(), env.dialect(), env.marks());
        Module { name, dialect, marks, env, records: FxHashMap::default() }
    }

    pub(super) fn record(&self, name: &Atom) -> Option<&KnownRecord> {
        self.records.get(name)?.as_ref()
    }

    pub(super) fn tuple_record(&self, name: &RecordName) -> Option<&Fields> {
        let RecordName::Local(name) = name else { return None };
        self.tuple_fields(&name.text)
    }

    fn tuple_fields(&self, name: &Atom) -> Option<&Fields> {
        match self.record(name)? {
            KnownRecord::Tuple(fields) => Some(fields),
            _ => None,
        }
    }

    pub(super) fn resolve(&self, name: &Atom, arity: usize) -> Resolution {
        self.env.resolve(&NameArity { name: name.clone(), arity: arity as u32 })
    }

    /// The name of the function of `erlang` that a callee stands for.
    pub(super) fn bif<'n>(
        &self,
        nodes: &'n Nodes,
        callee: ExprId,
        arity: usize,
    ) -> Option<&'n str> {
        match &nodes[callee] {
            Expr::Remote { module, function } => {
                nodes[*module].as_atom().filter(|module| *module == "erlang")?;
                nodes[*function].as_atom()
            }
            callee => callee.as_atom().filter(|name| self.resolve(name, arity) == Resolution::Bif),
        }
        .map(Atom::as_str)
    }

    /// Fetches the records that `nodes` use, and works out the facts unless they are too large.
    pub(super) fn source(&mut self, nodes: &Nodes) -> Option<Facts> {
        for expr in nodes.exprs.values() {
            if let Some(name) = record_used(nodes, expr) {
                self.load(name);
            }
        }
        if size(nodes, |name| self.record_size(name)) > MAX_SIZE {
            return None;
        }
        let mut facts = Facts(Vec::with_capacity(nodes.exprs.len()));
        for expr in nodes.exprs.values() {
            let fact = self.fact(facts.of(nodes), expr);
            facts.0.push(fact);
        }
        Some(facts)
    }

    pub(super) fn load(&mut self, name: &Atom) {
        if self.records.contains_key(name) {
            return;
        }
        // A default that names its own record finds none.
        self.records.insert(name.clone(), None);
        let record = self.env.record(name).map(|record| match record {
            Record::Tuple(definition) => KnownRecord::Tuple(self.fields(definition)),
            Record::Native { definition, exported } => {
                KnownRecord::Native { fields: self.fields(definition), exported }
            }
            Record::Imported(module) => KnownRecord::Imported(module),
        });
        self.records.insert(name.clone(), record);
    }

    fn fields(&mut self, definition: Arc<RecordDef>) -> Fields {
        let facts = with_stack(|| self.source(&definition.nodes)).unwrap_or_else(|| {
            // Whatever creates such a record is too large as well.
            Facts(definition.nodes.exprs.iter().map(|_| Fact::default()).collect())
        });
        let size = RecordSize::of(&definition, |name| self.record_size(name));
        let depth = facts.0.iter().map(|fact| fact.depth).max().unwrap_or(0);
        let names = definition.fields.iter().map(|field| field.name.text.clone());
        Fields { positions: names.zip(1..).collect(), facts, size, depth, definition }
    }

    fn record_size(&self, name: &Atom) -> Option<RecordSize> {
        match self.record(name)? {
            KnownRecord::Tuple(fields) | KnownRecord::Native { fields, .. } => Some(fields.size),
            KnownRecord::Imported(_) => None,
        }
    }
}

/// The record of this module that `expr` itself names.
fn record_used<'n>(nodes: &'n Nodes, expr: &'n Expr) -> Option<&'n Atom> {
    match expr {
        Expr::Record { name: RecordName::Local(name), .. }
        | Expr::RecordAccess { name: RecordName::Local(name), .. }
        | Expr::RecordIndex { name, .. } => Some(&name.text),
        Expr::Call { callee, args } if args.len() == 2 => {
            let function = match &nodes[*callee] {
                Expr::Remote { function, .. } => &nodes[*function],
                callee => callee,
            };
            let takes_record = ["is_record", "record", "record_info"];
            function.as_atom().filter(|name| takes_record.contains(&name.as_str()))?;
            nodes[args[1]].as_atom()
        }
        _ => None,
    }
}
