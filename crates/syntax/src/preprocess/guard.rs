//! Evaluating the condition of `-if` and `-elif`.

use erlcast_term::eval::{call, update_map};
use erlcast_term::{MAX_DEPTH, MAX_INTEGER_BITS, Term, with_stack};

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
                    update_map(&map, &eval(field.key)?, &eval(field.value)?, field.exact).ok()
                })
            }
            Expr::Call { callee, args } => match (called(self.nodes, *callee)?.0, &args[..]) {
                ("defined", &[name]) => {
                    Some(Term::boolean((self.defined)(macro_name(&self.nodes[name])?)))
                }
                ("is_pid", &[arg]) if self.is_self(arg) => Some(Term::boolean(true)),
                ("node", []) => Some(Term::atom("nonode@nohost")),
                (name, _) => {
                    let args = args.iter().map(|&arg| eval(arg)).collect::<Option<Vec<_>>>()?;
                    call(name, &args, MAX_INTEGER_BITS).ok()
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
