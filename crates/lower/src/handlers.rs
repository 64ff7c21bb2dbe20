//! `try` and `catch`.

use erlcast_abi::code::Raise;
use erlcast_ir::{BlockId, Caught, Failure, Op, ValueId, Values};
use erlcast_syntax::ast::{ExprId, Try};
use erlcast_term::Term;

use super::code::internal;
use super::paths::Paths;
use super::patterns::Variables;
use super::{Lowerer, Use};

impl<'a> Lowerer<'a> {
    /// Runs `lower` with its exceptions going to the block that this returns.
    fn protected(&mut self, lower: impl FnOnce(&mut Self) -> ValueId) -> (ValueId, BlockId) {
        let handler = self.code.block();
        let outer = self.code.failure.replace(Failure::Catch(handler));
        let value = lower(self);
        self.code.failure = outer;
        (value, handler)
    }

    /// Goes on in a handler, and gives the class, the reason and the trace.
    fn enter_handler(&mut self, handler: BlockId) -> Option<[ValueId; 3]> {
        let parts = [Caught::Class, Caught::Reason, Caught::Trace];
        self.code.enter(handler).then(|| parts.map(|part| self.code.pure(Op::Caught(part), &[])))
    }

    pub(super) fn catch(&mut self, body: ExprId) -> ValueId {
        let mut join = self.join();
        let (value, handler) = self.protected(|this| this.scoped(|this| this.value(body)));
        self.arrive(&mut join, &[value]);
        if let Some(exception) = self.enter_handler(handler) {
            let value = self.code.pure(internal("caught", 3), &exception);
            self.arrive(&mut join, &[value]);
        }
        self.merge_value(join)
    }

    pub(super) fn try_expr(&mut self, id: ExprId, parts: &'a Try, usage: Use) -> ValueId {
        if parts.after.is_empty() {
            return self.try_catch(id, parts, usage);
        }
        // Both ways out share one copy of the `after` body. The class is nil if nothing was raised.
        let inner = if usage == Use::Tail { Use::Value } else { usage };
        let mut join = self.join();
        let (value, handler) = self.protected(|this| this.try_catch(id, parts, inner));
        let nil = self.code.nil();
        self.arrive(&mut join, &[nil, value, nil]);
        if let Some(exception) = self.enter_handler(handler) {
            self.arrive(&mut join, &exception);
        }
        let outcome: Values = self.merge(join).unwrap_or_else(|| [nil; 3].into_iter().collect());
        self.scoped(|this| this.sequence(&parts.after, Use::Effect));
        let [returned, raised] = self.code.blocks();
        self.code.switch(outcome[0], vec![(Term::Nil, returned)], raised);
        self.code.enter(raised);
        self.raise(Raise::Again, &outcome, None);
        self.code.enter(returned);
        outcome[1]
    }

    /// A `try`, apart from its `after`.
    fn try_catch(&mut self, id: ExprId, parts: &'a Try, usage: Use) -> ValueId {
        let mut join = self.join();
        let start = self.scope.checkpoint();
        let is_unused = usage == Use::Effect && parts.of_clauses.is_empty();
        let body = |this: &mut Self| {
            this.sequence(&parts.body, if is_unused { usage } else { Use::Value })
        };
        let (value, handler) = match parts.catch_clauses.is_empty() {
            true => (body(self), self.code.block()),
            false => self.protected(body),
        };
        let value = match parts.of_clauses.is_empty() {
            true => self.deliver(value, usage),
            false => self.match_clauses(id, "try_clause", value, &parts.of_clauses, usage),
        };
        self.scope.restore(start);
        self.arrive(&mut join, &[value]);

        if let Some(exception) = self.enter_handler(handler) {
            let mut paths = Paths::default();
            let mut subjects = exception.map(|part| paths.value(part));
            subjects[2] = paths.op(internal("stacktrace", 1), [subjects[2]]);
            let rows = self.columns(&parts.catch_clauses, 3).unwrap_or_default();
            let choice = self.choose_rows(paths, &subjects, &rows, Variables::Compare);
            let value = self.scoped(|this| {
                this.clause_bodies(choice, usage, |this| {
                    this.raise(Raise::Again, &exception, None);
                })
            });
            self.arrive(&mut join, &[value]);
        }
        self.merge_value(join)
    }
}
