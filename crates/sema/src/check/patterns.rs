//! Patterns.

use erlcast_syntax::ast::{BinaryOp, Expr, ExprId, Nodes, Segment};
use erlcast_term::{Atom, Term, with_stack};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::codes::Code;
use super::constant;
use super::guards::Guard;
use super::place::{Place, Token};
use super::records::Purpose;
use super::scope::State;
use super::variables::VariableId;

/// What a pattern does with a variable that is already bound.
#[derive(Clone, Copy)]
pub(super) enum Binds {
    Matching,
    /// It binds a new one. The text says what kind of pattern this is.
    Hiding(&'static str),
}

/// The variables that patterns bind together. The keys and sizes in them cannot use these, but
/// for a size those of its own binary.
struct Fresh<'n> {
    binds: Binds,
    variables: FxHashMap<&'n Atom, (ExprId, VariableId)>,
}

impl<'n> Body<'n, '_> {
    pub(super) fn patterns(&mut self, patterns: &[ExprId], binds: Binds) {
        let mut fresh = Fresh { binds, variables: FxHashMap::default() };
        patterns.iter().for_each(|&id| self.pattern(id, &mut fresh));
        for (name, (at, variable)) in fresh.variables {
            if let Binds::Hiding(what) = binds {
                self.check_shadow(at, name, what);
            }
            self.scope.set(name, variable, State::Bound);
        }
    }

    pub(super) fn check_shadow(&mut self, at: impl Place, name: &Atom, what: &str) {
        if let Some(outer) = self.scope.get(name)
            && matches!(outer.state, State::Bound | State::Exported(_))
        {
            let note = self
                .cx
                .report
                .add(Code::ShadowedVariable, at, format_args!("{what} hides the variable `{name}`"))
                .hint("this is a new variable; use another name, and a guard if the two must be equal");
            if let Some(binding) = self.variables.bindings_of(outer.variable).next() {
                note.also(binding, "the outer one");
            }
        }
    }

    fn pattern(&mut self, id: ExprId, fresh: &mut Fresh<'n>) {
        let nodes = self.nodes;
        match &nodes[id] {
            Expr::Missing | Expr::Char(_) | Expr::String(_) => return,
            Expr::Literal(_) => return self.check_float_zero(id),
            Expr::Var(name) => return self.variable(id, name, fresh, false),
            Expr::Tuple(_) | Expr::List { .. } => {}
            Expr::Bits(segments) => return self.bits_pattern(segments, fresh),
            Expr::Map { base: None, fields } => {
                for field in fields {
                    if !field.exact {
                        self.cx
                            .report
                            .add(
                                Code::WrongMapOperator,
                                field.mark,
                                "a map pattern needs `:=`, and not `=>`",
                            )
                            .fix(Token(field.mark, "=>"), ":=");
                    }
                    self.restricted(Guard::MapKey, field.key);
                    self.part(field.value, field.exact, fresh);
                }
                return;
            }
            Expr::Record { base: None, name, fields } => {
                let is_sound = self.record(id, name, fields, Purpose::Match);
                return fields.iter().for_each(|field| self.part(field.value, is_sound, fresh));
            }
            Expr::RecordIndex { name, field } => self.record_index(id, name, field),
            Expr::Match { pattern, value } => {
                if !is_only_variables(nodes, *pattern) && !is_only_variables(nodes, *value) {
                    self.cx
                        .report
                        .add(
                            Code::AliasedPatterns,
                            id,
                            "both sides of this `=` take the value apart",
                        )
                        .hint("merge them into one pattern; a later OTP may reject this");
                }
            }
            Expr::Binary { op: BinaryOp::Append, left, .. } if is_text(nodes, *left) => {}
            _ => return self.constant_pattern(id, fresh),
        }
        with_stack(|| nodes[id].for_each_child(|child| self.pattern(child, fresh)));
    }

    /// Checks part of a pattern, but only binds its variables if the whole is a mistake.
    fn part(&mut self, id: ExprId, is_sound: bool, fresh: &mut Fresh<'n>) {
        with_stack(|| match is_sound {
            true => self.pattern(id, fresh),
            false => self.quietly(|body| body.pattern(id, fresh)),
        });
    }

    fn variable(
        &mut self,
        at: ExprId,
        name: &'n Atom,
        fresh: &mut Fresh<'n>,
        is_in_same_binary: bool,
    ) {
        if name == "_" {
        } else if let Some(&(first, variable)) = fresh.variables.get(name) {
            if !self.variables.refer(at, variable) && !is_in_same_binary {
                self.compares_with(first, name);
            }
            self.compares_with(at, name);
        } else if matches!(fresh.binds, Binds::Matching) && self.scope.get(name).is_some() {
            self.use_variable(at, name, true);
        } else {
            let variable = self.variables.bind(at);
            if self.in_default {
                let title = format!("the default of a field cannot bind the variable `{name}`");
                self.cx.report.add(Code::VariableInRecordDefault, at, title);
            }
            if self.in_default || self.cx.report.is_muted {
                self.variables.refer(at, variable);
            }
            fresh.variables.insert(name, (at, variable));
        }
    }

    /// Checks a pattern that can only be a number, an atom, or arithmetic on numbers.
    fn constant_pattern(&mut self, id: ExprId, fresh: &mut Fresh<'n>) {
        let expr = &self.nodes[id];
        let hint = match (constant::value(self.nodes, id), expr) {
            (Some(Term::Int(_) | Term::Big(_) | Term::Float(_)), _) | (_, Expr::Missing) => return,
            (Some(Term::Atom(_)), Expr::Literal(_)) => return,
            (_, Expr::Call { .. }) => {
                "a pattern cannot call; bind a variable and test it afterwards"
            }
            (_, Expr::Binary { op: BinaryOp::Append, .. }) => {
                "only a literal string can stand before `++`"
            }
            (_, Expr::Binary { .. } | Expr::Unary { .. }) => {
                "only arithmetic on literal numbers can be matched"
            }
            _ => "bind a variable here, and compare it in a guard",
        };
        self.cx.report.add(Code::IllegalPattern, id, "this is not a pattern").hint(hint);
        self.quietly(|body| {
            let mut pending = vec![id];
            while let Some(id) = pending.pop() {
                match &body.nodes[id] {
                    Expr::Var(name) => body.variable(id, name, fresh, false),
                    other => other.for_each_child(|child| pending.push(child)),
                }
            }
        });
    }

    fn bits_pattern(&mut self, segments: &'n [Segment], fresh: &mut Fresh<'n>) {
        let mut own = FxHashMap::default();
        for (index, segment) in segments.iter().enumerate() {
            if let Some(size) = segment.size {
                self.size_in_pattern(size, &own);
            }
            self.check_matched_segment(segment, index + 1 == segments.len());
            match &self.nodes[segment.value] {
                Expr::String(_) => {}
                Expr::Var(name) => {
                    self.variable(segment.value, name, fresh, own.contains_key(name));
                    own.extend(fresh.variables.get(name).map(|&(_, variable)| (name, variable)));
                }
                _ => self.constant_pattern(segment.value, fresh),
            }
        }
    }

    /// Checks a size, which can use the `earlier` variables of its binary.
    fn size_in_pattern(&mut self, size: ExprId, earlier: &FxHashMap<&'n Atom, VariableId>) {
        let mark = self.scope.mark();
        let (mut pending, mut others) = (vec![size], Vec::new());
        while let Some(id) = pending.pop() {
            match &self.nodes[id] {
                Expr::Var(name) if let Some(&variable) = earlier.get(name) => {
                    self.scope.set(name, variable, State::Bound);
                }
                Expr::Var(name) if self.scope.get(name).is_none() => others.push(name),
                other => other.for_each_child(|child| pending.push(child)),
            }
        }
        self.restricted(Guard::Size, size);
        // An unbound variable has had its message, and stays known.
        let unbound: Vec<_> =
            others.into_iter().filter_map(|it| Some((it, self.scope.get(it)?))).collect();
        self.scope.close(mark);
        unbound.into_iter().for_each(|(name, it)| self.scope.set(name, it.variable, it.state));

        let is_no_integer = match &self.nodes[size] {
            Expr::Bits(_) | Expr::List { .. } | Expr::Map { base: None, .. } | Expr::Tuple(_) => {
                true
            }
            _ => constant::value(self.nodes, size).is_some_and(|it| it.to_bigint().is_none()),
        };
        if is_no_integer {
            let title = "this size is no integer, so that the pattern never matches";
            self.cx.report.add(Code::ImpossibleSegmentSize, size, title);
        }
    }
}

fn is_only_variables(nodes: &Nodes, mut id: ExprId) -> bool {
    // A chain longer than this is given the benefit of the doubt, to keep the check linear.
    for _ in 0..64 {
        match nodes[id] {
            Expr::Var(_) => return true,
            Expr::Match { pattern, value } if matches!(nodes[pattern], Expr::Var(_)) => id = value,
            Expr::Match { pattern, value } if matches!(nodes[value], Expr::Var(_)) => id = pattern,
            _ => return false,
        }
    }
    true
}

/// Whether it is a string, or a proper list of literal integers.
fn is_text(nodes: &Nodes, mut id: ExprId) -> bool {
    let is_character = |&id: &ExprId| {
        matches!(nodes[id], Expr::Char(_) | Expr::Literal(Term::Int(_) | Term::Big(_)))
    };
    loop {
        match &nodes[id] {
            Expr::String(_) | Expr::Literal(Term::Nil) => return true,
            Expr::List { items, tail } if items.iter().all(is_character) => id = *tail,
            _ => return false,
        }
    }
}
