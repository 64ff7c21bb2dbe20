//! Expressions in general, and those that build lists, tuples and maps.

use erlcast_abi::term::FLAT_MAP_LIMIT;
use erlcast_syntax::ast::{BinaryOp, Expr, ExprId, MapField};
use erlcast_term::{Term, with_stack};

use super::code::native;
use super::{Lowerer, Use, at};
use crate::{Op, Test, TypeTest, ValueId, Values};

/// The longest constant list that `++` puts in front of its right side cell by cell.
const PREPEND_LIMIT: usize = 8;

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
            Expr::Tuple(items) => {
                let items = self.operands(items.iter().copied());
                self.code.pure(Op::Tuple, &items)
            }
            Expr::List { items, tail } => {
                let values = self.operands(items.iter().chain([tail]).copied());
                self.list(&values[..items.len()], values[items.len()])
            }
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

    /// `[Items | Tail]`, whose constant end stays one constant.
    pub(super) fn list(&mut self, mut items: &[ValueId], mut tail: ValueId) -> ValueId {
        if self.code.known(tail) == Some(&Term::Nil) {
            let is_atomic = |it: &&Term| matches!(it, Term::Atom(_) | Term::Int(_) | Term::Nil);
            let end = items.iter().rev().map_while(|&it| self.code.known(it).filter(is_atomic));
            let end: Vec<Term> = end.cloned().collect();
            items = &items[..items.len() - end.len()];
            tail = self.code.constant(Term::list(end.into_iter().rev()));
        }
        items.iter().rfold(tail, |tail, &item| self.code.pure(Op::Cons, &[item, tail]))
    }

    /// The elements of a list that is written out, and has no tail.
    pub(super) fn written_list(&self, id: ExprId) -> Option<&'a [ExprId]> {
        match self.node(id) {
            Expr::Literal(Term::Nil) => Some(&[]),
            Expr::List { items, tail } if self.source.constant(*tail) == Some(&Term::Nil) => {
                Some(items)
            }
            _ => None,
        }
    }

    fn append(&mut self, id: ExprId, left: ExprId, right: ExprId, usage: Use) -> ValueId {
        if let Some(items) = self.source.constant(left).and_then(Term::as_list) {
            if items.len() <= PREPEND_LIMIT {
                let items: Values = items.iter().map(|it| self.code.constant(it.clone())).collect();
                let tail = self.value(right);
                return self.list(&items, tail);
            }
        } else if let Some(items) = self.written_list(left) {
            let values = self.operands(items.iter().copied().chain([right]));
            return self.list(&values[..items.len()], values[items.len()]);
        } else if let Expr::ListComprehension { .. } = self.node(left) {
            // OTP too evaluates the right side of `[...] ++ Tail` before the comprehension.
            let mut tail = None;
            return self.siblings([right, left], |this, operand| match tail {
                None => *tail.insert(this.value(operand)),
                Some(_) => this.comprehension(operand, tail, Use::Value),
            })[1];
        }
        let call = self.prepare_call(id, false);
        self.call(call, usage, at(id))
    }

    fn map(&mut self, id: ExprId, base: Option<ExprId>, fields: &[MapField]) -> ValueId {
        let pairs = fields.iter().flat_map(|field| [field.key, field.value]);
        let mut args = self.operands(base.into_iter().chain(pairs));
        if base.is_some() {
            let bad = self.code.block();
            self.code.require(Test::Is(TypeTest::Map), &args[..1], bad);
            self.fail_in(bad, "badmap", args[0], at(id));
            if fields.is_empty() {
                return args[0];
            }
        } else if let Some(map) = self.map_with_constant_keys(&args) {
            return map;
        } else {
            args.insert(0, self.code.constant(Term::map([])));
        }
        self.emit(Op::MapUpdate(fields.iter().map(|field| field.exact).collect()), &args, at(id))
    }

    /// A flat map, given each key and then its value.
    fn map_with_constant_keys(&mut self, pairs: &[ValueId]) -> Option<ValueId> {
        let mut sorted = Vec::new();
        // Reversed, so that the last value of a repeated key is the one that stays.
        for pair in pairs.chunks(2).rev() {
            sorted.push((self.code.known(pair[0])?.clone(), pair[1]));
        }
        sorted.sort_by(|a, b| a.0.compare_exact(&b.0));
        sorted.dedup_by(|a, b| a.0 == b.0);
        if sorted.len() > FLAT_MAP_LIMIT {
            return None;
        }
        let (keys, mut args): (Vec<Term>, Values) = sorted.into_iter().unzip();
        args.insert(0, self.code.constant(Term::tuple(keys)));
        Some(self.code.pure(Op::Map, &args))
    }
}
