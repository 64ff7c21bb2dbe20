//! Clauses, and the expressions that choose between them.

use erlcast_abi::code::Raise;
use erlcast_ir::{BlockId, Op, Repr, ValueId};
use erlcast_sema::Marks;
use erlcast_syntax::ast::{After, Clause, Else, Expr, ExprId};
use erlcast_term::Term;

use super::code::internal;
use super::conditions::{Exits, Other};
use super::paths::{PathId, Paths};
use super::patterns::{Arm, Variables};
use super::scope::Join;
use super::tables::Row;
use super::{Lowerer, Place, Use, at};

/// Clauses whose tests have been written, and whose bodies have not.
pub(super) struct Choice<'a> {
    /// The way into each body. A table has no body, but brings a value.
    cases: Vec<(Join, Option<&'a [ExprId]>)>,
    /// Where control goes if no clause applies.
    none: BlockId,
    /// The values of bound variables that every clause compares a part of the subject with.
    needed: Vec<ValueId>,
}

impl<'a> Lowerer<'a> {
    /// The whole code of a function or a fun.
    pub(super) fn function_clauses(
        &mut self,
        arguments: &[ValueId],
        clauses: &'a [Clause],
        place: Option<Place>,
    ) {
        let choice = self.choose(arguments, clauses, Variables::Shadow);
        self.clause_bodies(choice, Use::Tail, |this| {
            this.raise(Raise::FunctionClause, arguments, place);
        });
    }

    fn choose(
        &mut self,
        subjects: &[ValueId],
        clauses: &'a [Clause],
        variables: Variables,
    ) -> Choice<'a> {
        let mut paths = Paths::default();
        let subjects: Vec<_> = subjects.iter().map(|&value| paths.value(value)).collect();
        let rows: Vec<_> = clauses.iter().map(|clause| (&*clause.patterns, clause)).collect();
        self.choose_rows(paths, &subjects, &rows, variables)
    }

    /// Matches `subjects` with the patterns beside each clause, which take the place of its own.
    pub(super) fn choose_rows(
        &mut self,
        mut paths: Paths,
        subjects: &[PathId],
        mut rows: &[Row<'a>],
        variables: Variables,
    ) -> Choice<'a> {
        let (mut arms, mut bodies) = (Vec::new(), Vec::new());
        while !rows.is_empty() {
            // A debugger could not stop in a clause that has become a row of a table.
            let may_tabulate = self.module.marks == Marks::None;
            let table =
                may_tabulate.then(|| self.table(&mut paths, subjects, &mut rows, variables));
            let plain = match table.flatten() {
                Some((table, others)) => {
                    arms.push(table);
                    bodies.push(None);
                    others
                }
                None => rows.split_off_first().into_iter().copied().collect(),
            };
            for (patterns, clause) in plain {
                let mut arm = self.arm(&mut paths, variables);
                patterns.iter().zip(subjects).for_each(|(&id, &path)| arm.pattern(id, path));
                arms.push(Arm { guards: &clause.guards, ..arm.finish() });
                bodies.push(Some(&*clause.body));
            }
        }
        let mut needed = arms.first().map(|arm| arm.compared(&paths)).unwrap_or_default();
        needed.retain(|&value| self.code.known(value).is_none());
        for arm in arms.iter().skip(1) {
            if !needed.is_empty() {
                let compared = arm.compared(&paths);
                needed.retain(|value| compared.contains(value));
            }
        }
        let none = self.code.block();
        let entries = self.decide(&mut paths, &arms, none);
        Choice { cases: entries.into_iter().zip(bodies).collect(), none, needed }
    }

    /// Writes the bodies, each after what `prologue` writes, and has them arrive at `join`.
    fn write_bodies(
        &mut self,
        cases: Vec<(Join, Option<&[ExprId]>)>,
        usage: Use,
        join: &mut Join,
        mut prologue: impl FnMut(&mut Self),
    ) {
        for (entry, body) in cases {
            let Some(found) = self.merge(entry) else { continue };
            prologue(self);
            let value = match body {
                Some(body) => self.sequence(body, usage),
                None => self.deliver(found[0], usage),
            };
            self.arrive(join, &[value]);
        }
    }

    /// Writes the bodies, and with `reject` what is raised if no clause applies.
    pub(super) fn clause_bodies(
        &mut self,
        choice: Choice,
        usage: Use,
        reject: impl FnOnce(&mut Self),
    ) -> ValueId {
        let mut join = self.join();
        self.write_bodies(choice.cases, usage, &mut join, |_| {});
        if self.code.enter(choice.none) {
            reject(self);
        }
        self.merge_value(join)
    }

    /// Matches `value` with clauses, and raises `{Tag, Value}` if none applies.
    pub(super) fn match_clauses(
        &mut self,
        id: ExprId,
        tag: &str,
        value: ValueId,
        clauses: &'a [Clause],
        usage: Use,
    ) -> ValueId {
        let choice = self.choose(&[value], clauses, Variables::Compare);
        self.clause_bodies(choice, usage, |this| {
            this.fail(tag, value, at(id));
        })
    }

    /// Goes on, with the variables of `pattern` bound, if `value` matches it.
    pub(super) fn match_or(
        &mut self,
        pattern: ExprId,
        value: ValueId,
        variables: Variables,
        otherwise: BlockId,
    ) {
        let mut paths = Paths::default();
        let subject = paths.value(value);
        let mut arm = self.arm(&mut paths, variables);
        arm.pattern(pattern, subject);
        let arm = arm.finish();
        self.match_arm(&mut paths, arm, otherwise);
    }

    /// The same for an arm.
    pub(super) fn match_arm(&mut self, paths: &mut Paths, arm: Arm<'a>, otherwise: BlockId) {
        for entry in self.decide(paths, &[arm], otherwise) {
            self.merge(entry);
        }
    }

    pub(super) fn match_expr(&mut self, id: ExprId, pattern: ExprId, value: ExprId) -> ValueId {
        let mismatch = self.code.block();
        if let (Expr::Tuple(patterns), Expr::Tuple(items)) = (self.node(pattern), self.node(value))
            && patterns.len() == items.len()
        {
            // The tuple is built only where it is needed.
            let items = self.operands(items.iter().copied());
            let mut paths = Paths::default();
            let subjects: Vec<_> = items.iter().map(|&item| paths.value(item)).collect();
            let mut arm = self.arm(&mut paths, Variables::Compare);
            patterns.iter().zip(subjects).for_each(|(&id, path)| arm.pattern(id, path));
            let arm = arm.finish();
            self.match_arm(&mut paths, arm, mismatch);
            let matched = self.code.suspend();
            self.code.enter(mismatch);
            let tuple = self.code.pure(Op::Tuple, &items);
            self.fail("badmatch", tuple, at(id));
            self.code.enter(matched);
            return self.code.pure(Op::Tuple, &items);
        }
        let value = self.value(value);
        self.match_or(pattern, value, Variables::Compare, mismatch);
        self.fail_in(mismatch, "badmatch", value, at(id));
        value
    }

    pub(super) fn if_expr(&mut self, id: ExprId, clauses: &'a [Clause], usage: Use) -> ValueId {
        let choice = self.choose(&[], clauses, Variables::Compare);
        self.clause_bodies(choice, usage, |this| {
            let reason = this.code.atom("if_clause");
            this.raise(Raise::Error, &[reason], at(id));
        })
    }

    pub(super) fn case(
        &mut self,
        id: ExprId,
        subject: ExprId,
        clauses: &'a [Clause],
        usage: Use,
    ) -> ValueId {
        if let Some(bodies) = self.boolean_bodies(clauses) {
            return self.boolean_case(id, subject, bodies, usage);
        }
        if let Expr::Tuple(items) = self.node(subject)
            && let Some(rows) = self.columns(clauses, items.len())
        {
            let items = self.operands(items.iter().copied());
            let mut paths = Paths::default();
            let subjects: Vec<_> = items.iter().map(|&item| paths.value(item)).collect();
            let choice = self.choose_rows(paths, &subjects, &rows, Variables::Compare);
            return self.clause_bodies(choice, usage, |this| {
                let tuple = this.code.pure(Op::Tuple, &items);
                this.fail("case_clause", tuple, at(id));
            });
        }
        let value = self.value(subject);
        self.match_clauses(id, "case_clause", value, clauses, usage)
    }

    /// The patterns for the elements of a tuple, if no clause needs the tuple itself.
    pub(super) fn columns(&self, clauses: &'a [Clause], size: usize) -> Option<Vec<Row<'a>>> {
        let row = |clause: &'a Clause| match self.node(*clause.patterns.first()?) {
            Expr::Tuple(patterns) if patterns.len() == size => Some((&**patterns, clause)),
            Expr::Var(name) if name == "_" => Some((&[][..], clause)),
            _ => None,
        };
        clauses.iter().map(row).collect()
    }

    /// The bodies for `true`, `false` and `_`, if the clauses ask nothing else.
    fn boolean_bodies(&self, clauses: &'a [Clause]) -> Option<[Option<&'a [ExprId]>; 3]> {
        let mut bodies = [None; 3];
        for clause in clauses {
            let index = match self.node(*clause.patterns.first()?) {
                _ if !clause.guards.is_empty() || bodies[2].is_some() => return None,
                Expr::Literal(term) => usize::from(!term.as_bool()?),
                Expr::Var(name) if name == "_" => 2,
                _ => return None,
            };
            bodies[index].get_or_insert(&*clause.body);
        }
        Some(bodies)
    }

    fn boolean_case(
        &mut self,
        id: ExprId,
        subject: ExprId,
        bodies: [Option<&[ExprId]>; 3],
        usage: Use,
    ) -> ValueId {
        let rest = self.code.block();
        let [yes, no] = [0, 1].map(|index| match (bodies[index], bodies[2]) {
            (None, Some(_)) => rest,
            _ => self.code.block(),
        });
        let (other, unmatched) = match bodies[2] {
            Some(_) => (Other::Drop(rest), self.code.nil()),
            None => (Other::Pass(rest), self.code.param(rest, Repr::Term)),
        };
        self.condition(subject, Exits { yes, no, other });
        let mut join = self.join();
        for (index, block) in [yes, no, rest].into_iter().enumerate() {
            if index < 2 && block == rest || !self.code.enter(block) {
                continue;
            }
            let value = match bodies[index] {
                Some(body) => self.sequence(body, usage),
                None if index == 2 => self.fail("case_clause", unmatched, at(id)),
                None => {
                    let value = self.code.boolean(index == 0);
                    self.code.jump(rest, &[value]);
                    value
                }
            };
            self.arrive(&mut join, &[value]);
        }
        self.merge_value(join)
    }

    pub(super) fn maybe(
        &mut self,
        id: ExprId,
        body: &[ExprId],
        otherwise: Option<&'a Else>,
        usage: Use,
    ) -> ValueId {
        let mut join = self.join();
        let (failed, unmatched) = self.code.block_with_term();
        let value = self.scoped(|this| {
            let mut value = this.code.nil();
            for (index, &step) in body.iter().enumerate() {
                let usage = if index + 1 == body.len() { usage } else { Use::Effect };
                this.mark(step);
                let Expr::MaybeMatch { pattern, value: subject } = this.node(step) else {
                    value = this.expr(step, usage);
                    continue;
                };
                value = this.value(*subject);
                let mismatch = this.code.block();
                this.match_or(*pattern, value, Variables::Compare, mismatch);
                let matched = this.code.suspend();
                this.code.enter(mismatch);
                this.code.jump(failed, &[value]);
                this.code.enter(matched);
            }
            this.deliver(value, usage)
        });
        self.arrive(&mut join, &[value]);
        if self.code.enter(failed) {
            let value = self.scoped(|this| match otherwise {
                Some(it) => this.match_clauses(id, "else_clause", unmatched, &it.clauses, usage),
                None => this.deliver(unmatched, usage),
            });
            self.arrive(&mut join, &[value]);
        }
        self.merge_value(join)
    }

    pub(super) fn receive(
        &mut self,
        id: ExprId,
        clauses: &'a [Clause],
        after: Option<&After>,
        usage: Use,
    ) -> ValueId {
        let timeout = match after {
            Some(after) => self.value(after.timeout),
            None => self.code.atom("infinity"),
        };
        if let (Some(after), []) = (after, clauses) {
            // No message can match, so none is looked at.
            let [head] = self.code.blocks();
            self.code.jump(head, &[]);
            self.code.enter(head);
            let timed_out = self.emit(internal("receive_wait", 1), &[timeout], at(id));
            self.code.require_term(timed_out, Term::boolean(true), head);
            return self.sequence(&after.body, usage);
        }
        let [head, empty] = self.code.blocks();
        let before = self.code.suspend();
        self.code.enter(before);
        self.code.jump(head, &[]);

        self.code.enter(head);
        let message = self.code.attempt(internal("receive_peek", 0), &[], empty);
        let choice = self.choose(&[message], clauses, Variables::Compare);
        self.code.enter(choice.none);
        self.code.pure(internal("receive_next", 0), &[]);
        self.code.jump(head, &[]);
        self.code.enter(before);
        for value in choice.needed.into_iter().filter(|&value| value != message) {
            self.code.pure(internal("receive_from", 1), &[value]);
        }

        let mut join = self.join();
        self.write_bodies(choice.cases, usage, &mut join, |this| {
            this.code.pure(internal("receive_take", 0), &[]);
        });
        self.code.enter(empty);
        let timed_out = self.emit(internal("receive_wait", 1), &[timeout], at(id));
        match after {
            Some(after) => {
                self.code.require_term(timed_out, Term::boolean(true), head);
                let value = self.sequence(&after.body, usage);
                self.arrive(&mut join, &[value]);
            }
            None => self.code.jump(head, &[]),
        }
        self.merge_value(join)
    }
}
