//! What is known about the tree before any code is written: the records that it uses, and facts
//! about each expression.

use std::sync::Arc;

use erlcast_syntax::ast::{
    BinaryOp, Expr, ExprId, NameArity, Nodes, RecordDef, RecordField, RecordName, UnaryOp,
};
use erlcast_syntax::builtins::is_guard_function;
use erlcast_term::{Atom, Mfa, Term, with_stack};
use rustc_hash::FxHashMap;

use super::bits;
use crate::analysis::index;
use crate::size::{MAX_SIZE, RecordSize, size};
use crate::{Dialect, Env, Marks, Record, Resolution};

/// The most bits in an integer that an operator is folded to.
const FOLDED_BITS: u64 = 1 << 16;
/// The most levels in a constant, since hashing, comparing and dropping one recurse. What is deeper
/// is built when it runs.
pub(crate) const FOLDED_DEPTH: u8 = 200;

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

    /// The fact about `expr`, given those about its children.
    fn fact(&self, source: Source, expr: &Expr) -> Fact {
        let (mut literals, mut guards, mut booleans, mut harmless) = (true, true, true, true);
        let mut depth = match expr {
            Expr::Record { name, .. } => self.tuple_record(name).map_or(0, |it| it.depth),
            _ => 0,
        };
        expr.for_each_child(|child| {
            let fact = source.fact(child);
            depth = depth.max(fact.depth);
            literals &= fact.is_literal;
            guards &= fact.is_guard;
            booleans &= fact.is_boolean;
            harmless &= fact.is_harmless;
        });
        let constant = (depth < FOLDED_DEPTH).then(|| self.constant(source, expr)).flatten();
        let is_compound =
            matches!(constant, Some(Term::Tuple(_) | Term::List(_) | Term::Map(_) | Term::Bits(_)));
        let depth = if is_compound { depth + 1 } else { 0 };
        let mut fact = Fact { constant, depth, ..Fact::default() };
        match expr {
            Expr::Var(_) | Expr::Remote { .. } => (fact.is_guard, fact.is_harmless) = (true, true),
            Expr::Literal(_)
            | Expr::Char(_)
            | Expr::String(_)
            | Expr::RecordIndex { .. }
            | Expr::Tuple(_)
            | Expr::List { .. } => (fact.is_guard, fact.is_literal) = (guards, literals),
            Expr::Bits(segments) => {
                fact.is_guard = guards;
                fact.is_literal = segments.iter().all(|it| bits::is_text(source, it));
            }
            Expr::Map { .. } | Expr::RecordAccess { .. } => fact.is_guard = guards,
            Expr::Record { base: None, name, fields } => {
                fact.is_guard = guards
                    && self.tuple_record(name).is_some_and(|record| {
                        record.initials(fields).iter().all(|initial| match initial {
                            Initial::Default(id) => record.source().fact(*id).is_guard,
                            _ => true,
                        })
                    });
            }
            Expr::Unary { op, .. } => {
                (fact.is_guard, fact.is_literal) = (guards, literals);
                fact.is_boolean = *op == UnaryOp::Not;
                fact.is_harmless = fact.is_boolean && booleans && harmless;
            }
            Expr::Binary { op, right, .. } => {
                use BinaryOp::*;
                fact.is_guard = guards && op.is_for_guards();
                fact.is_literal = literals;
                (fact.is_boolean, fact.is_harmless) = match op {
                    Eq | NotEq | Less | LessEq | Greater | GreaterEq | ExactEq | ExactNotEq => {
                        (true, harmless)
                    }
                    And | Or | Xor => (true, booleans && harmless),
                    AndAlso | OrElse => (source.fact(*right).is_boolean, booleans && harmless),
                    _ => (false, false),
                };
            }
            Expr::Call { callee, args } => {
                if let Some(name) = self.bif(source.nodes, *callee, args.len()) {
                    let is_test = super::conditions::type_test(name).is_some() && args.len() == 1;
                    fact.is_boolean = is_test || is_boolean_bif(name, args.len());
                    let is_operator = super::calls::arithmetic(name, args.len()).is_some();
                    fact.is_guard = guards
                        && (fact.is_boolean || is_operator || is_guard_function(name, args.len()));
                    fact.is_harmless = is_test && harmless;
                }
            }
            _ => {}
        }
        fact.is_literal &= fact.constant.is_some();
        if let Some(constant) = &fact.constant {
            (fact.is_boolean, fact.is_harmless) = (constant.as_bool().is_some(), true);
        }
        fact
    }

    fn constant(&self, source: Source, expr: &Expr) -> Option<Term> {
        let get = |id: &ExprId| source.constant(*id).cloned();
        let all = |ids: &[ExprId]| ids.iter().map(get).collect::<Option<Vec<_>>>();
        match expr {
            Expr::Tuple(items) => all(items).map(Term::tuple),
            Expr::List { items, tail } => Some(Term::list_with_tail(all(items)?, get(tail)?)),
            Expr::Bits(segments) => bits::constant(source, segments),
            Expr::Map { base: None, fields } => {
                let pairs = fields.iter().map(|field| Some((get(&field.key)?, get(&field.value)?)));
                pairs.collect::<Option<Vec<_>>>().map(Term::map)
            }
            Expr::Record { base: None, name, fields } => {
                let record = self.tuple_record(name)?;
                let values = record.initials(fields).into_iter().map(|initial| match initial {
                    Initial::Given(id) => get(&id),
                    Initial::Default(id) => record.source().constant(id).cloned(),
                    Initial::Absent => Some(Term::atom("undefined")),
                });
                let tag = Some(Term::Atom(record.name().clone()));
                [tag].into_iter().chain(values).collect::<Option<Vec<_>>>().map(Term::tuple)
            }
            Expr::RecordIndex { name, field } => Some(Term::Int(
                i64::from(self.tuple_fields(&name.text)?.position(&field.text)?) + 1,
            )),
            Expr::Unary { op, operand } => op.apply(source.constant(*operand)?),
            Expr::Binary { op, left, right } => {
                let (a, b) = (source.constant(*left)?, source.constant(*right)?);
                match op {
                    BinaryOp::AndAlso => BinaryOp::And.apply(a, b, FOLDED_BITS),
                    BinaryOp::OrElse => BinaryOp::Or.apply(a, b, FOLDED_BITS),
                    BinaryOp::Append => {
                        Some(Term::list_with_tail(a.as_list()?.to_vec(), b.clone()))
                    }
                    _ => op.apply(a, b, FOLDED_BITS),
                }
            }
            Expr::ExternalFun { module, function, arity } => {
                let (module, function) = (get(module)?, get(function)?);
                let arity = u8::try_from(get(arity)?.as_int()?).ok()?;
                let name = Mfa::new(module.as_atom()?.clone(), function.as_atom()?.clone(), arity);
                Some(Term::ExternalFun(Arc::new(name)))
            }
            Expr::Call { callee, args } => {
                let [what, name] = **args else { return None };
                source.nodes[*callee].as_atom().filter(|name| *name == "record_info")?;
                let record = self.tuple_fields(source.nodes[name].as_atom()?)?;
                match source.nodes[what].as_atom()?.as_str() {
                    "size" => Some(Term::Int(record.size().into())),
                    "fields" => Some(Term::list(record.names())),
                    _ => None,
                }
            }
            _ => expr.literal(),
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

/// The functions of guards that give a boolean, apart from the plain type tests.
fn is_boolean_bif(name: &str, arity: usize) -> bool {
    match arity {
        1 => name == "not",
        2 => {
            matches!(name, "is_function" | "is_record" | "is_map_key" | "and" | "or" | "xor")
                || super::conditions::comparison(name).is_some()
        }
        3 => matches!(name, "is_integer" | "is_record"),
        _ => false,
    }
}
