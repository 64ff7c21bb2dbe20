//! Working out what is known of an expression from what is known of its parts.

use std::sync::Arc;

use erlcast_syntax::ast::{BinaryOp, Expr, ExprId, UnaryOp};
use erlcast_syntax::builtins::is_guard_function;
use erlcast_term::{Mfa, Term};

use super::{FOLDED_DEPTH, Fact, Initial, Module, Source};
use crate::{bits, calls, conditions};

/// The most bits in an integer that an operator is folded to.
const FOLDED_BITS: u64 = 1 << 16;

impl Module<'_> {
    /// The fact about `expr`, given those about its children.
    pub(super) fn fact(&self, source: Source, expr: &Expr) -> Fact {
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
                    let is_test = conditions::type_test(name).is_some() && args.len() == 1;
                    fact.is_boolean = is_test || is_boolean_bif(name, args.len());
                    let is_operator = calls::arithmetic(name, args.len()).is_some();
                    fact.is_guard = guards
                        && (fact.is_boolean || is_operator || is_guard_function(name, args.len()));
                    fact.is_harmless = is_test && harmless;
                }
                // `record_info/2` is a literal by the time that OTP asks whether a filter is a guard.
                fact.is_guard |= fact.constant.is_some();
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

/// The functions of guards that give a boolean, apart from the plain type tests.
fn is_boolean_bif(name: &str, arity: usize) -> bool {
    match arity {
        1 => name == "not",
        2 => {
            matches!(name, "is_function" | "is_record" | "is_map_key" | "and" | "or" | "xor")
                || conditions::comparison(name).is_some()
        }
        3 => matches!(name, "is_integer" | "is_record"),
        _ => false,
    }
}
