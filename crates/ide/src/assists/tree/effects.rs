//! Which expressions can change places without a difference that the program could see.

use erlcast_db::{Db, File, queries};
use erlcast_sema::{Env, Interface, Record, Resolution};
use erlcast_syntax::ast::{
    BinaryOp, Expr, ExprId, Function, NameArity, Nodes, RecordName, UnaryOp,
};
use erlcast_syntax::builtins::is_guard_function;
use erlcast_term::Term;
use la_arena::ArenaMap;

use super::{Slot, Tree};

/// The most that evaluating an expression may do, besides giving a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::assists) enum Effect {
    None,
    /// It may raise `badarith`.
    Arithmetic,
    /// It may raise any error, but does the same each time.
    Error,
    Any,
}

impl Effect {
    /// Whether it makes no difference which of the two comes first.
    pub(in crate::assists) fn commutes_with(self, other: Effect) -> bool {
        self.min(other) == Effect::None || self.max(other) == Effect::Arithmetic
    }
}

pub(super) struct Effects {
    whole: ArenaMap<ExprId, Effect>,
    /// For each record that is created, that of its defaults.
    defaults: ArenaMap<ExprId, Effect>,
}

impl Effects {
    pub(super) fn of(db: &dyn Db, file: File, function: &Function) -> Effects {
        let interface = erlcast_sema::interface(&queries::parse(db, file).parse.module);
        Effects::in_nodes(&interface, &function.nodes, true)
    }

    fn in_nodes(interface: &Interface, nodes: &Nodes, sees_records: bool) -> Effects {
        let mut effects = Effects { whole: ArenaMap::default(), defaults: ArenaMap::default() };
        for (id, expr) in nodes.exprs.iter() {
            let mut effect = match expr {
                Expr::Record { base: None, name, .. } => {
                    let defaults =
                        if sees_records { of_defaults(interface, name) } else { Effect::Any };
                    effects.defaults.insert(id, defaults);
                    defaults
                }
                _ => own_effect(interface, nodes, expr),
            };
            // To make a fun is not to run it.
            if !matches!(expr, Expr::Fun { .. }) {
                expr.for_each_child(|child| effect = effect.max(effects.whole[child]));
            }
            effects.whole.insert(id, effect);
        }
        effects
    }
}

fn of_defaults(interface: &Interface, name: &RecordName) -> Effect {
    let RecordName::Local(name) = name else { return Effect::Any };
    let Some(Record::Tuple(record)) = interface.records.get(&name.text) else { return Effect::Any };
    let effects = Effects::in_nodes(interface, &record.nodes, false);
    effects.whole.values().copied().max().unwrap_or(Effect::None)
}

fn own_effect(interface: &Interface, nodes: &Nodes, expr: &Expr) -> Effect {
    use BinaryOp::*;

    let is_number = |id: ExprId| {
        matches!(nodes[id], Expr::Literal(Term::Int(_) | Term::Big(_) | Term::Float(_)))
    };
    match expr {
        Expr::Literal(_) | Expr::Char(_) | Expr::String(_) | Expr::Var(_) => Effect::None,
        Expr::Tuple(_) | Expr::List { .. } | Expr::Map { base: None, .. } => Effect::None,
        Expr::Fun { .. } | Expr::LocalFun(_) | Expr::RecordIndex { .. } | Expr::Remote { .. } => {
            Effect::None
        }
        Expr::Bits(segments) => {
            let is_text = |segment: &erlcast_syntax::ast::Segment| {
                matches!(nodes[segment.value], Expr::String(_))
                    && segment.size.is_none()
                    && segment.specifiers.iter().all(|it| it.name == "utf8")
            };
            if segments.iter().all(is_text) { Effect::None } else { Effect::Error }
        }
        Expr::Unary { op: UnaryOp::Minus | UnaryOp::Plus, operand } if is_number(*operand) => {
            Effect::None
        }
        Expr::Unary { op: UnaryOp::Not, .. } => Effect::Error,
        Expr::Unary { .. } => Effect::Arithmetic,
        Expr::Binary { op, .. } => match op {
            Eq | NotEq | LessEq | Less | GreaterEq | Greater | ExactEq | ExactNotEq => Effect::None,
            Add | Sub | Mul | FloatDiv | Div | Rem | Band | Bor | Bxor => Effect::Arithmetic,
            Bsl | Bsr | And | Or | Xor | AndAlso | OrElse | Append | Subtract => Effect::Error,
            Send => Effect::Any,
        },
        Expr::Map { .. }
        | Expr::Record { .. }
        | Expr::RecordAccess { .. }
        | Expr::ExternalFun { .. } => Effect::Error,
        Expr::Call { callee, args } => {
            let Some(name) = nodes[*callee].as_atom() else { return Effect::Any };
            let function = NameArity { name: name.clone(), arity: args.len() as u32 };
            let is_pure = is_guard_function(name, args.len())
                && interface.resolve(&function) == Resolution::Bif;
            // The first two depend on where they run, and a guard takes `float/1` for a test.
            if is_pure && !matches!(name.as_str(), "self" | "node" | "float") {
                Effect::Error
            } else {
                Effect::Any
            }
        }
        _ => Effect::Any,
    }
}

/// The way from a statement to an expression in it that is evaluated exactly once.
pub(in crate::assists) struct Approach {
    pub(in crate::assists) statement: ExprId,
    /// The operands that are evaluated before it, in that order.
    pub(in crate::assists) earlier: Vec<ExprId>,
    /// That of the fields which may be evaluated before it or after.
    pub(in crate::assists) unordered: Effect,
}

impl Tree<'_> {
    pub(in crate::assists) fn effect(&self, id: ExprId) -> Effect {
        self.effects.whole[id]
    }

    pub(in crate::assists) fn approach(&self, mut id: ExprId) -> Option<Approach> {
        let (mut earlier, mut unordered) = (Vec::new(), Effect::None);
        loop {
            let slot = self.slot(id);
            if let Slot::Statement(_) = slot {
                earlier.reverse();
                return Some(Approach { statement: id, earlier, unordered });
            }
            let parent = self.parent(id)?;
            let mut siblings = Vec::new();
            self.node(parent).for_each_child(|child| siblings.push(child));
            match slot {
                Slot::Operand => {
                    let before = siblings.into_iter().take_while(|&sibling| sibling != id);
                    let operands: Vec<_> =
                        before.filter(|&it| self.slot(it) == Slot::Operand).collect();
                    earlier.extend(operands.into_iter().rev());
                }
                Slot::Field => {
                    let others =
                        siblings.into_iter().filter(|&it| it != id).map(|it| self.effect(it));
                    let defaults = self.effects.defaults.get(parent).copied();
                    unordered = others.chain(defaults).fold(unordered, Effect::max);
                }
                _ => return None,
            }
            id = parent;
        }
    }
}
