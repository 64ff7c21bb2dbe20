//! Expressions in general.

use erlcast_ir::{ValueId, Values};
use erlcast_syntax::ast::{BinaryOp, Expr, ExprId};
use erlcast_term::with_stack;

use super::code::native;
use super::{Lowerer, Use, at};

impl<'a> Lowerer<'a> {
    pub(super) fn value(&mut self, id: ExprId) -> ValueId {
        self.expr(id, Use::Value)
    }

    /// The values of the operands of one expression, from left to right.
    pub(super) fn operands(&mut self, ids: impl IntoIterator<Item = ExprId>) -> Values {
        self.siblings(ids, Self::value)
    }

    /// Lowers an expression. After [`Use::Tail`] the code is dead.
    pub(super) fn expr(&mut self, id: ExprId, usage: Use) -> ValueId {
        let value = match self.source.constant(id) {
            Some(term) => self.code.constant(term.clone()),
            None => with_stack(|| self.compute(id, usage)),
        };
        self.deliver(value, usage)
    }

    /// Does with a value what `usage` says.
    pub(super) fn deliver(&mut self, value: ValueId, usage: Use) -> ValueId {
        if usage == Use::Tail {
            self.code.ret(value);
        }
        value
    }

    /// Lowers the expressions of a body.
    pub(super) fn sequence(&mut self, body: &[ExprId], usage: Use) -> ValueId {
        let Some((&last, effects)) = body.split_last() else {
            let nil = self.code.nil();
            return self.deliver(nil, usage);
        };
        for &effect in effects {
            self.statement(effect, Use::Effect);
        }
        self.statement(last, usage)
    }

    fn compute(&mut self, id: ExprId, usage: Use) -> ValueId {
        match self.node(id) {
            Expr::Var(name) => self.variable(name).unwrap_or_else(|| self.illegal(at(id))),
            Expr::Tuple(items) => self.tuple(items),
            Expr::List { items, tail } => self.list(items, *tail),
            Expr::Bits(segments) => self.build_bits(None, segments, at(id)),
            Expr::Map { base, fields } => self.map(id, *base, fields),
            Expr::Record { base: None, name, fields } => self.create_record(id, name, fields),
            Expr::Record { base: Some(base), name, fields } => {
                self.update_record(*base, name, fields)
            }
            Expr::RecordAccess { base, name, field } => self.read_record(*base, name, &field.text),
            Expr::Match { pattern, value } => self.match_expr(id, *pattern, *value),
            Expr::Binary { op: op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right } => {
                self.short_circuit(id, *op, *left, *right, usage)
            }
            Expr::Binary { op: BinaryOp::Append, left, right } => {
                self.append(id, *left, *right, usage)
            }
            _ if self.is_connective(id) => self.boolean(id),
            Expr::Unary { .. } | Expr::Binary { .. } | Expr::Call { .. } => {
                let call = self.prepare_call(id, false);
                self.call(call, usage, at(id))
            }
            Expr::Block(body) => self.sequence(body, usage),
            Expr::If(clauses) => self.if_expr(id, clauses, usage),
            Expr::Case { value, clauses } => self.case(id, *value, clauses, usage),
            Expr::Receive { clauses, after } => self.receive(id, clauses, after.as_ref(), usage),
            Expr::Try(parts) => self.try_expr(id, parts, usage),
            Expr::Catch(body) => self.catch(*body),
            Expr::Maybe { body, otherwise } => self.maybe(id, body, otherwise.as_ref(), usage),
            Expr::LocalFun(name) => self.local_fun(id, name),
            Expr::ExternalFun { module, function, arity } => {
                let args = self.operands([*module, *function, *arity]);
                self.emit(native("erlang", "make_fun", 3), &args, at(id))
            }
            Expr::Fun { name, clauses } => self.fun(id, name.as_ref(), clauses),
            Expr::ListComprehension { .. }
            | Expr::BitsComprehension { .. }
            | Expr::MapComprehension { .. } => self.comprehension(id, None, usage),
            Expr::Missing
            | Expr::Literal(_)
            | Expr::Char(_)
            | Expr::String(_)
            | Expr::RecordIndex { .. }
            | Expr::Remote { .. }
            | Expr::MaybeMatch { .. } => self.illegal(at(id)),
        }
    }
}
