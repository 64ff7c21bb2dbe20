//! Evaluating the condition of `-if` and `-elif`.

use erlcast_term::{BigInt, MAX_DEPTH, MAX_INTEGER_BITS, Term, with_stack};
use num_traits::{FromPrimitive, Signed, ToPrimitive};

use crate::ast::{BinaryOp, Expr, ExprId, Nodes, UnaryOp};
use crate::builtins::is_guard_function;
use crate::constant::Constructor;

/// Whether `test` is `true`; one that raises is not. Fails with a part that no guard may hold.
pub(super) fn holds(
    nodes: &Nodes,
    test: ExprId,
    defined: &dyn Fn(&str) -> bool,
) -> Result<bool, ExprId> {
    if let Some((culprit, _)) = nodes.exprs.iter().find(|(_, expr)| !is_allowed(nodes, expr)) {
        return Err(culprit);
    }
    let evaluator = Evaluator { nodes, constructor: Constructor::new(nodes), defined };
    Ok(evaluator.eval(test, 0).is_some_and(|value| value.is_atom("true")))
}

fn is_allowed(nodes: &Nodes, expr: &Expr) -> bool {
    match expr {
        Expr::Literal(_) | Expr::Char(_) | Expr::String(_) | Expr::Var(_) => true,
        Expr::Tuple(_) | Expr::List { .. } | Expr::Bits(_) | Expr::Map { .. } => true,
        Expr::Unary { .. } | Expr::Remote { .. } => true,
        Expr::RecordIndex { .. } | Expr::RecordAccess { .. } | Expr::Record { base: None, .. } => {
            true
        }
        Expr::Binary { op, .. } => op.is_for_guards(),
        Expr::Call { callee, args } => match (called(nodes, *callee), &args[..]) {
            (Some(("defined", false)), &[name]) => macro_name(&nodes[name]).is_some(),
            (Some((name, remote)), _) => {
                let operator = match args.len() {
                    1 => UnaryOp::from_name(name).is_some(),
                    2 => BinaryOp::from_name(name).is_some_and(BinaryOp::is_for_guards),
                    _ => false,
                };
                is_guard_function(name, args.len()) || (remote && operator)
            }
            (None, _) => false,
        },
        _ => false,
    }
}

/// The name in `name(...)` or `erlang:name(...)`, and whether it is the latter.
fn called(nodes: &Nodes, callee: ExprId) -> Option<(&str, bool)> {
    match nodes[callee] {
        Expr::Remote { module, function } if nodes[module].as_atom()? == "erlang" => {
            Some((nodes[function].as_atom()?, true))
        }
        _ => Some((nodes[callee].as_atom()?, false)),
    }
}

fn macro_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Var(name) | Expr::Literal(Term::Atom(name)) => Some(name),
        _ => None,
    }
}

struct Evaluator<'a> {
    nodes: &'a Nodes,
    constructor: Constructor<'a>,
    defined: &'a dyn Fn(&str) -> bool,
}

impl Evaluator<'_> {
    fn eval(&self, id: ExprId, depth: usize) -> Option<Term> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let eval = |id| with_stack(|| self.eval(id, depth + 1));
        match &self.nodes[id] {
            Expr::Unary { op, operand } => op.apply(&eval(*operand)?),
            Expr::Binary { op: op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right } => {
                let left = eval(*left)?;
                if left.as_bool()? == (*op == BinaryOp::OrElse) { Some(left) } else { eval(*right) }
            }
            Expr::Binary { op, left, right } => {
                op.apply(&eval(*left)?, &eval(*right)?, MAX_INTEGER_BITS)
            }
            Expr::Map { base: Some(base), fields } => {
                fields.iter().try_fold(eval(*base)?, |map, field| {
                    let (key, value) = (eval(field.key)?, eval(field.value)?);
                    let Term::Map(pairs) = &map else { return None };
                    (!field.exact || map.map_get(&key).is_some())
                        .then(|| Term::map(pairs.iter().cloned().chain([(key, value)])))
                })
            }
            Expr::Call { callee, args } => match (called(self.nodes, *callee)?.0, &args[..]) {
                ("defined", &[name]) => {
                    Some(Term::boolean((self.defined)(macro_name(&self.nodes[name])?)))
                }
                ("is_pid", &[arg]) if self.is_self(arg) => Some(Term::boolean(true)),
                (name, _) => {
                    call(name, &args.iter().map(|&arg| eval(arg)).collect::<Option<Vec<_>>>()?)
                }
            },
            _ => self.constructor.construct(id, &eval),
        }
    }

    /// Whether `id` is `self()`, whose value no [`Term`] can hold.
    fn is_self(&self, id: ExprId) -> bool {
        matches!(self.nodes[id], Expr::Call { callee, .. }
            if called(self.nodes, callee).is_some_and(|(name, _)| name == "self"))
    }
}

fn call(name: &str, args: &[Term]) -> Option<Term> {
    let count = |count: usize| Term::Int(count as i64);
    let is_integer = |term: &Term| matches!(term, Term::Int(_) | Term::Big(_));
    let rounded = |value: f64| BigInt::from_f64(value).map(Term::integer);
    Some(match (name, args) {
        ("node", []) => Term::atom("nonode@nohost"),
        ("abs", [Term::Float(x)]) => Term::float(x.0.abs())?,
        ("abs", [x]) => Term::integer(x.to_bigint()?.abs()),
        ("float", [x]) => Term::float(x.to_float()?)?,
        ("ceil", [Term::Float(x)]) => rounded(x.0.ceil())?,
        ("floor", [Term::Float(x)]) => rounded(x.0.floor())?,
        ("round", [Term::Float(x)]) => rounded(x.0.round())?,
        ("trunc", [Term::Float(x)]) => rounded(x.0.trunc())?,
        ("ceil" | "floor" | "round" | "trunc", [x]) if is_integer(x) => x.clone(),
        ("bit_size", [Term::Bits(bits)]) => Term::Int(bits.len as i64),
        ("byte_size", [Term::Bits(bits)]) => count(bits.bytes.len()),
        ("size", [Term::Bits(bits)]) => Term::Int(bits.len as i64 / 8),
        ("size" | "tuple_size", [Term::Tuple(items)]) => count(items.len()),
        ("map_size", [Term::Map(pairs)]) => count(pairs.len()),
        ("length", [list]) => count(list.as_list()?.len()),
        ("hd", [Term::List(list)]) => list.items[0].clone(),
        ("tl", [Term::List(list)]) => {
            Term::list_with_tail(list.items[1..].to_vec(), list.tail.clone())
        }
        ("element", [Term::Int(n @ 1..), Term::Tuple(items)]) => {
            items.get(n.to_usize()? - 1)?.clone()
        }
        ("map_get", [key, map]) => map.map_get(key)?.clone(),
        ("is_map_key", [key, map @ Term::Map(_)]) => Term::boolean(map.map_get(key).is_some()),
        ("max", [a, b]) => if a.compare(b).is_lt() { b } else { a }.clone(),
        ("min", [a, b]) => if a.compare(b).is_gt() { b } else { a }.clone(),
        ("binary_part", [binary, Term::Tuple(part)]) if part.len() == 2 => {
            return call(name, &[binary.clone(), part[0].clone(), part[1].clone()]);
        }
        ("binary_part", [binary, Term::Int(start), Term::Int(length)]) => {
            let (a, b) = (start.to_usize()?, start.checked_add(*length)?.to_usize()?);
            Term::binary(binary.as_binary()?.get(a.min(b)..a.max(b))?)
        }
        ("is_integer", [x, low, high]) if is_integer(low) && is_integer(high) => {
            Term::boolean(is_integer(x) && low.compare(x).is_le() && x.compare(high).is_le())
        }
        ("is_record", [x, tag @ Term::Atom(_), size @ ..]) => {
            Term::boolean(x.as_tuple().is_some_and(|items| {
                items.first() == Some(tag) && size.iter().all(|size| *size == count(items.len()))
            }))
        }
        ("is_function", [_, Term::Int(0..)]) => Term::boolean(false),
        (_, [x]) => match UnaryOp::from_name(name) {
            Some(op) => op.apply(x)?,
            None => Term::boolean(type_test(name, x)?),
        },
        (_, [a, b]) => BinaryOp::from_name(name)?.apply(a, b, MAX_INTEGER_BITS)?,
        _ => return None,
    })
}

fn type_test(name: &str, term: &Term) -> Option<bool> {
    Some(match name {
        "is_atom" => matches!(term, Term::Atom(_)),
        "is_binary" => term.as_binary().is_some(),
        "is_bitstring" => matches!(term, Term::Bits(_)),
        "is_boolean" => term.as_bool().is_some(),
        "is_float" => matches!(term, Term::Float(_)),
        "is_integer" => matches!(term, Term::Int(_) | Term::Big(_)),
        "is_list" => matches!(term, Term::Nil | Term::List(_)),
        "is_map" => matches!(term, Term::Map(_)),
        "is_number" => matches!(term, Term::Int(_) | Term::Big(_) | Term::Float(_)),
        "is_tuple" => matches!(term, Term::Tuple(_)),
        "is_function" | "is_pid" | "is_port" | "is_record" | "is_reference" => false,
        _ => return None,
    })
}
