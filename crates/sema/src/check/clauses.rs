//! The expressions that have clauses or qualifiers, and so a scope of their own.

use std::mem::replace;

use erlcast_syntax::ast::{
    After, Clause, Expr, ExprId, Generator, GeneratorPattern, Qualifier, Try,
};
use erlcast_term::Atom;

use super::body::{Body, MAX_ARITY};
use super::codes::Code;
use super::patterns::Binds;
use super::place::Token;
use super::scope::{Origin, State};

impl<'n> Body<'n, '_> {
    pub(super) fn clause(&mut self, clause: &'n Clause, binds: Binds) {
        self.patterns(&clause.patterns, binds);
        self.guards(clause);
        self.sequence(&clause.body);
    }

    /// Checks clauses of which one runs, or else `after`.
    pub(super) fn alternatives(
        &mut self,
        clauses: &'n [Clause],
        after: Option<&[ExprId]>,
        origin: Origin,
    ) {
        let (mark, mut changes) = (self.scope.mark(), Vec::new());
        for clause in clauses {
            self.clause(clause, Binds::Matching);
            self.scope.take(mark, &mut changes);
        }
        self.sequence(after.unwrap_or_default());
        self.scope.take(mark, &mut changes);
        self.join_clauses(changes, clauses.len() + usize::from(after.is_some()), origin);
    }

    pub(super) fn receive(
        &mut self,
        clauses: &'n [Clause],
        after: Option<&'n After>,
        origin: Origin,
    ) {
        let Some(after) = after else { return self.alternatives(clauses, None, origin) };
        let (mark, mut changes) = (self.scope.mark(), Vec::new());
        self.expr(after.timeout);
        self.scope.take(mark, &mut changes);
        self.alternatives(clauses, Some(&after.body), origin);
        self.scope.take(mark, &mut changes);
        self.join_operands(changes);
    }

    /// The `of` clauses can use what the body binds. Nothing else can use what any part binds.
    pub(super) fn try_catch(&mut self, parts: &'n Try, origin: Origin) {
        let start = self.scope.mark();
        self.sequence(&parts.body);
        let (mark, mut changes) = (self.scope.mark(), Vec::new());
        for clause in &parts.of_clauses {
            self.clause(clause, Binds::Matching);
            self.scope.take(mark, &mut changes);
        }
        self.scope.leave(start, State::Unsafe(origin));
        for clause in &parts.catch_clauses {
            self.catch_clause(clause);
            self.scope.take(mark, &mut changes);
        }
        self.join_clauses(changes, 0, origin);
        self.scope.leave(start, State::Unsafe(origin));
        self.sequence(&parts.after);
        self.scope.leave(start, State::Unsafe(origin));
    }

    fn catch_clause(&mut self, clause: &'n Clause) {
        self.patterns(&clause.patterns, Binds::Matching);
        let nodes = self.nodes;
        if let Some(Expr::Tuple(parts)) = clause.patterns.first().map(|&id| &nodes[id])
            && let [_, _, at] = **parts
            && let Expr::Var(name) = &nodes[at]
            && let Some(binding) = self.scope.get(name)
        {
            if self.variables.is_used(binding.variable) {
                let title = format!("the stack trace needs a new variable, and `{name}` is bound");
                self.cx.report.add(Code::StacktraceVariable, at, title);
            }
            self.scope.set(name, binding.variable, State::Stacktrace);
            self.guards(clause);
            self.scope.set(name, binding.variable, State::Bound);
        } else {
            self.guards(clause);
        }
        self.sequence(&clause.body);
    }

    pub(super) fn fun(&mut self, id: ExprId, name: Option<&'n Atom>, clauses: &'n [Clause]) {
        let start = self.scope.mark();
        let in_default = replace(&mut self.in_default, false);
        if let Some(name) = name.filter(|&name| name != "_") {
            self.check_shadow(Token(id, "fun"), name, "the name of this fun");
            self.scope.set(name, self.variables.bind(id), State::Bound);
        }
        if clauses.first().is_some_and(|clause| clause.patterns.len() > MAX_ARITY) {
            let title = format!("a fun can have at most {MAX_ARITY} arguments");
            self.cx.report.add(Code::TooManyArguments, Token(id, "fun"), title);
        }
        for clause in clauses {
            let mark = self.scope.mark();
            self.clause(clause, Binds::Hiding("the head of this fun"));
            self.scope.close(mark);
        }
        self.in_default = in_default;
        self.scope.close(start);
    }

    pub(super) fn comprehension(
        &mut self,
        qualifiers: &'n [Qualifier],
        templates: impl IntoIterator<Item = ExprId>,
    ) {
        let start = self.scope.mark();
        let in_default = replace(&mut self.in_default, false);
        for qualifier in qualifiers {
            match qualifier {
                Qualifier::Filter(test) => self.filter(*test),
                Qualifier::Generator(_) => self.generators(std::slice::from_ref(qualifier)),
                Qualifier::Zip { parts, .. } => self.generators(parts),
            }
        }
        self.in_default = in_default;
        self.side_by_side(templates);
        self.scope.close(start);
    }

    pub(super) fn filter(&mut self, test: ExprId) {
        if matches!(self.nodes[test], Expr::Match { .. })
            && !self.cx.module.has_comprehension_matches
        {
            self.cx
                .report
                .add(
                    Code::MatchInComprehension,
                    test,
                    "a comprehension cannot have a match as a filter",
                )
                .hint("write `Pattern <- [Value]`, or add `-feature(compr_assign, enable).`");
        }
        if !self.old_type_test(test, false) {
            self.expr(test);
        }
    }

    /// Checks generators that advance together.
    fn generators(&mut self, parts: &'n [Qualifier]) {
        let mut patterns = Vec::new();
        for part in parts {
            let mark = self.scope.mark();
            match part {
                Qualifier::Generator(Generator { pattern, source, .. }) => {
                    self.expr(*source);
                    match pattern {
                        GeneratorPattern::List(id) => patterns.push(*id),
                        GeneratorPattern::Map(field) => patterns.extend([field.key, field.value]),
                        GeneratorPattern::Bits(id) => {
                            self.check_generator_segments(*id);
                            patterns.push(*id);
                        }
                    }
                }
                Qualifier::Filter(test) => {
                    self.cx
                        .report
                        .add(Code::IllegalZip, *test, "`&&` can only join generators")
                        .hint("put a filter after a comma");
                    self.quietly(|body| body.expr(*test));
                }
                Qualifier::Zip { parts, .. } => self.generators(parts),
            }
            self.scope.close(mark);
        }
        self.patterns(&patterns, Binds::Hiding("this generator"));
    }
}
