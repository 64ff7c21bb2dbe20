//! The variables that can be seen at a place.
//!
//! There is one table, with a log of its changes. To check a clause or an operand apart from its
//! neighbours, the checker notes the log's length, and afterwards *takes* what has changed since:
//! the table is as it was, and the changes can be merged with the neighbours' and put back.

use std::collections::hash_map::Entry;

use erlcast_syntax::ast::ExprId;
use erlcast_term::Atom;
use rustc_hash::FxHashMap;

use super::body::Body;
use super::codes::Code;
use super::place::Token;
use super::variables::VariableId;

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub(super) variable: VariableId,
    pub(super) state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Bound,
    /// Bound on every path through a construct that has ended.
    Exported(Origin),
    /// Bound on some paths through it.
    Unsafe(Origin),
    /// The stack trace of a `catch` clause, within its guard.
    Stacktrace,
    /// Part of a mistake that has had its message.
    Broken,
}

/// A construct that a variable was bound in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    pub(super) at: ExprId,
    /// Its keyword, or `None` if the variable was bound in an operand, an argument or an element.
    pub(super) keyword: Option<&'static str>,
}

impl State {
    /// The state once the construct that the variable is new in has ended.
    fn leaving(self, outcome: State) -> State {
        match (self, outcome) {
            (State::Broken, _) | (_, State::Bound) | (State::Unsafe(_), State::Exported(_)) => self,
            _ => outcome,
        }
    }
}

pub(super) struct Change<'n> {
    name: &'n Atom,
    before: Option<Binding>,
    after: Binding,
}

#[derive(Default)]
pub(super) struct Scope<'n> {
    table: FxHashMap<&'n Atom, Binding>,
    log: Vec<(&'n Atom, Option<Binding>)>,
}

impl<'n> Scope<'n> {
    pub(super) fn get(&self, name: &Atom) -> Option<Binding> {
        self.table.get(name).copied()
    }

    pub(super) fn set(&mut self, name: &'n Atom, variable: VariableId, state: State) {
        self.log.push((name, self.table.insert(name, Binding { variable, state })));
    }

    pub(super) fn mark(&self) -> usize {
        self.log.len()
    }

    /// Undoes what has changed since `mark`, and adds one change for each name to `changes`.
    pub(super) fn take(&mut self, mark: usize, changes: &mut Vec<Change<'n>>) {
        let start = changes.len();
        for (name, before) in self.log.drain(mark..) {
            if let Some(after) = self.table.remove(name) {
                changes.push(Change { name, before, after });
            }
        }
        self.table.extend(changes[start..].iter().filter_map(|it| Some((it.name, it.before?))));
    }

    /// Gives the variables that are new since `mark` the state `outcome`, unless theirs is worse.
    pub(super) fn leave(&mut self, mark: usize, outcome: State) {
        for (name, before) in &self.log[mark..] {
            if let (None, Some(binding)) = (before, self.table.get_mut(name)) {
                binding.state = binding.state.leaving(outcome);
            }
        }
    }

    /// Forgets the variables that are new since `mark`, and uncovers those that they hid.
    pub(super) fn close(&mut self, mark: usize) {
        let mut changes = Vec::new();
        self.take(mark, &mut changes);
        for Change { name, before, after } in changes {
            if before.is_some_and(|before| before.variable == after.variable) {
                self.set(name, after.variable, after.state);
            }
        }
    }
}

impl<'n> Body<'n, '_> {
    /// Puts back the changes of neighbours that all run, such as the elements of a tuple.
    pub(super) fn join_operands(&mut self, changes: Vec<Change<'n>>) {
        for (name, bindings) in self.put_back_old(changes) {
            let variable = self.variables.merge(bindings.iter().map(|it| it.variable).collect());
            if bindings.len() > 1 {
                // `{X = 1, X = 2}` compares the two.
                for at in self.variables.bindings_of(variable).collect::<Vec<_>>() {
                    self.variables.refer(at, variable);
                    self.compares_with(at, name);
                }
            }
            let states = bindings.iter().map(|binding| binding.state);
            self.scope.set(name, variable, states.fold(State::Bound, |all, it| it.leaving(all)));
        }
    }

    /// Puts back the changes of `count` clauses, of which one runs.
    pub(super) fn join_clauses(&mut self, changes: Vec<Change<'n>>, count: usize, origin: Origin) {
        for (name, bindings) in self.put_back_old(changes) {
            let outcome = if bindings.len() == count {
                State::Exported(origin)
            } else {
                State::Unsafe(origin)
            };
            let state = bindings.iter().fold(outcome, |all, it| {
                if all == State::Broken { all } else { it.state.leaving(all) }
            });
            let variable = self.variables.merge(bindings.iter().map(|it| it.variable).collect());
            self.scope.set(name, variable, state);
        }
    }

    /// Applies the changes to variables that were there before, and groups the rest by name.
    fn put_back_old(&mut self, changes: Vec<Change<'n>>) -> Vec<(&'n Atom, Vec<Binding>)> {
        let mut groups: Vec<(_, Vec<_>)> = Vec::new();
        let mut positions = FxHashMap::<_, usize>::default();
        for Change { name, before, after } in changes {
            match (before, positions.entry(name)) {
                (Some(_), _) => self.scope.set(name, after.variable, after.state),
                (None, Entry::Occupied(position)) => groups[*position.get()].1.push(after),
                (None, Entry::Vacant(position)) => {
                    position.insert(groups.len());
                    groups.push((name, vec![after]));
                }
            }
        }
        groups
    }

    /// Checks the use of a variable, which in a pattern is a comparison.
    pub(super) fn use_variable(&mut self, at: ExprId, name: &'n Atom, in_pattern: bool) {
        let Some(Binding { variable, state }) = self.scope.get(name) else {
            return self.unbound(at, name);
        };
        self.variables.refer(at, variable);
        if in_pattern && matches!(state, State::Bound | State::Exported(_)) {
            self.compares_with(at, name);
        }
        let (code, origin) = match state {
            State::Bound | State::Broken => return,
            State::Stacktrace => {
                let title = format!("a guard cannot use the stack trace `{name}`");
                self.cx.report.add(Code::StacktraceVariable, at, title);
                return;
            }
            State::Unsafe(origin) => (Code::UnsafeVariable, origin),
            State::Exported(origin) if origin.keyword.is_none() => {
                (Code::SubexpressionVariable, origin)
            }
            State::Exported(origin) if in_pattern => (Code::MatchedExportedVariable, origin),
            State::Exported(origin) => (Code::ExportedVariable, origin),
        };
        if self.cx.report.wants(code) {
            self.explain(code, at, name, variable, origin);
            self.scope.set(name, variable, State::Bound);
        }
    }

    fn explain(
        &mut self,
        code: Code,
        at: ExprId,
        name: &Atom,
        variable: VariableId,
        origin: Origin,
    ) {
        let keyword = origin.keyword.unwrap_or_default();
        let (title, hint) = match code {
            Code::UnsafeVariable if matches!(keyword, "case" | "if" | "receive") => (
                format!("variable `{name}` is not bound in every clause of the `{keyword}`"),
                format!("bind it in each clause, or write `{name} = {keyword} ... end`"),
            ),
            Code::UnsafeVariable => (
                format!(
                    "variable `{name}` is bound inside `{keyword}`, which may not get that far"
                ),
                format!("bind it before the `{keyword}`, or return it from there"),
            ),
            Code::SubexpressionVariable => (
                format!("variable `{name}` is bound inside another expression"),
                "bind it before that expression; a later OTP may reject this".to_owned(),
            ),
            Code::MatchedExportedVariable => (
                format!("variable `{name}` is already bound inside the `{keyword}` above"),
                "this compares with that value; use another name to bind a new variable".to_owned(),
            ),
            _ => (
                format!("variable `{name}` is bound inside the `{keyword}` above"),
                format!("return it from there: `{name} = {keyword} ... end`"),
            ),
        };
        let mut note = self.cx.report.add(code, at, title).hint(hint);
        if origin.keyword.is_some() {
            note = note.also(Token(origin.at, keyword), format_args!("this `{keyword}`"));
        }
        if let Some(binding) = self.variables.bindings_of(variable).next() {
            note.also(binding, "bound here");
        }
    }

    fn unbound(&mut self, at: ExprId, name: &'n Atom) {
        let note = self.cx.report.add(
            Code::UnboundVariable,
            at,
            format_args!("variable `{name}` is unbound"),
        );
        if name == "_" {
            note.hint("`_` matches anything in a pattern, but has no value");
            return;
        }
        let known =
            self.scope.table.iter().filter(|it| it.1.state != State::Broken).map(|it| *it.0);
        note.suggest(name, known, Some(at), Atom::to_string);
        let variable = self.variables.merge(Vec::new());
        self.variables.refer(at, variable);
        self.scope.set(name, variable, State::Broken);
    }

    /// Warns if a pattern compares with a variable that looks ignored.
    pub(super) fn compares_with(&mut self, at: ExprId, name: &Atom) {
        if name.starts_with('_') {
            self.cx
                .report
                .add(
                    Code::MatchedUnderscoreVariable,
                    at,
                    format!("`{name}` is compared here, and not ignored"),
                )
                .hint("only `_` itself matches anything each time; use that or another name");
        }
    }
}
