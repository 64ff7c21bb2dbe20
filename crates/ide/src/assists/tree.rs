//! A function as refactorings see it: what each expression is to its parent, and where its text is.

mod effects;

use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_sema::check::{Variables, resolve_variables};
use erlcast_syntax::TokenKind as K;
use erlcast_syntax::ast::{
    BinaryOp, Clause, Expr, ExprId, Form, Function, GeneratorPattern, Item, Qualifier, SourceMap,
};
use erlcast_term::Atom;
use la_arena::ArenaMap;

pub(super) use self::effects::Effect;
use crate::expanded::item_at;
use crate::structure::{Structure, structure};

pub(super) struct Tree<'a> {
    pub(super) function: &'a Function,
    pub(super) source: &'a SourceMap,
    pub(super) t: &'a Structure,
    pub(super) variables: Variables,
    /// The tokens of the clause that it was asked for in.
    clause: Range<usize>,
    parents: ArenaMap<ExprId, ExprId>,
    slots: ArenaMap<ExprId, Slot<'a>>,
    effects: effects::Effects,
}

/// What an expression is to its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot<'a> {
    /// One of this body.
    Statement(&'a [ExprId]),
    Pattern,
    /// A test of a guard, or a filter, where an error may mean `false`.
    Guard,
    /// It is evaluated once, after the operands to its left.
    Operand,
    /// It is evaluated once, in an order of the compiler's choice.
    Field,
    /// It may be evaluated many times or never, or under a handler.
    Conditional,
    /// It has to be written as it is, such as the name of a record.
    Fixed,
}

impl<'a> Tree<'a> {
    /// The function at `offset`, unless it has a syntax error.
    pub(super) fn at(db: &'a dyn Db, file: File, offset: u32) -> Option<Tree<'a>> {
        let Item { form: Form::Function(function), source, recovered: false } =
            item_at(db, file, offset)?
        else {
            return None;
        };
        let t = structure(db, file);
        let mut tree = Tree {
            function,
            source,
            t,
            variables: resolve_variables(function),
            clause: t.clause_of(t.token_before(offset.saturating_add(1))?),
            parents: ArenaMap::default(),
            slots: ArenaMap::default(),
            effects: effects::Effects::of(db, file, function),
        };
        // A macro may have written the whole function.
        if t.form_of(tree.clause.start).heads.len() != function.clauses.len() {
            return None;
        }
        tree.link_clauses(&function.clauses);
        function.nodes.exprs.iter().for_each(|(id, expr)| tree.link(id, expr));
        Some(tree)
    }

    fn link(&mut self, id: ExprId, expr: &'a Expr) {
        let mut children = Vec::new();
        expr.for_each_child(|child| children.push(child));
        let usual = match expr {
            Expr::Record { .. } => Slot::Field,
            Expr::ExternalFun { .. } => Slot::Fixed,
            Expr::Catch(_) | Expr::Receive { .. } => Slot::Conditional,
            _ if qualifiers(expr).is_some() => Slot::Conditional,
            _ => Slot::Operand,
        };
        for &child in &children {
            self.parents.insert(child, id);
            self.slots.insert(child, usual);
        }
        match expr {
            Expr::Match { pattern, .. } | Expr::MaybeMatch { pattern, .. } => {
                self.set([*pattern], Slot::Pattern)
            }
            Expr::Binary { op: BinaryOp::AndAlso | BinaryOp::OrElse, right, .. } => {
                self.set([*right], Slot::Conditional)
            }
            Expr::Record { fields, .. } => {
                self.set(
                    fields.iter().filter(|it| it.is_var).map(|it| it.value),
                    Slot::Conditional,
                );
            }
            Expr::Call { callee, args } => match self.callee_name(*callee) {
                // Parse transforms read the arguments of the last two.
                Some("record_info" | "fun2ms" | "q") => self.set(args.iter().copied(), Slot::Fixed),
                Some("is_record") => self.set(args.iter().skip(1).copied(), Slot::Fixed),
                _ => {}
            },
            Expr::Block(body) => self.link_body(body),
            Expr::If(clauses) | Expr::Case { clauses, .. } | Expr::Fun { clauses, .. } => {
                self.link_clauses(clauses)
            }
            Expr::Receive { clauses, after } => {
                self.link_clauses(clauses);
                after.iter().for_each(|after| self.link_body(&after.body));
            }
            Expr::Try(parts) => {
                [&parts.body, &parts.after].into_iter().for_each(|body| self.link_body(body));
                [&parts.of_clauses, &parts.catch_clauses]
                    .into_iter()
                    .for_each(|it| self.link_clauses(it));
            }
            Expr::Maybe { body, otherwise } => {
                self.link_body(body);
                otherwise.iter().for_each(|otherwise| self.link_clauses(&otherwise.clauses));
            }
            _ => {}
        }
        if let Some(qualifiers) = qualifiers(expr) {
            qualifiers.iter().for_each(|qualifier| self.link_qualifier(qualifier));
            if let Some(Qualifier::Generator(first)) = qualifiers.first() {
                self.set([first.source], Slot::Operand);
            }
        }
    }

    fn link_qualifier(&mut self, qualifier: &Qualifier) {
        match qualifier {
            Qualifier::Filter(test) => self.set([*test], Slot::Guard),
            Qualifier::Generator(generator) => match &generator.pattern {
                GeneratorPattern::List(id) | GeneratorPattern::Bits(id) => {
                    self.set([*id], Slot::Pattern)
                }
                GeneratorPattern::Map(field) => self.set([field.key, field.value], Slot::Pattern),
            },
            Qualifier::Zip { parts, .. } => parts.iter().for_each(|part| self.link_qualifier(part)),
        }
    }

    fn link_clauses(&mut self, clauses: &'a [Clause]) {
        for clause in clauses {
            self.set(clause.patterns.iter().copied(), Slot::Pattern);
            self.set(clause.guards.iter().flatten().copied(), Slot::Guard);
            self.link_body(&clause.body);
        }
    }

    fn link_body(&mut self, body: &'a [ExprId]) {
        self.set(body.iter().copied(), Slot::Statement(body));
    }

    fn set(&mut self, ids: impl IntoIterator<Item = ExprId>, slot: Slot<'a>) {
        self.slots.extend(ids.into_iter().map(|id| (id, slot)));
    }

    fn callee_name(&self, callee: ExprId) -> Option<&'a str> {
        let name = match *self.node(callee) {
            Expr::Remote { function, .. } => function,
            _ => callee,
        };
        self.node(name).as_atom().map(Atom::as_str)
    }

    pub(super) fn node(&self, id: ExprId) -> &'a Expr {
        &self.function.nodes[id]
    }

    pub(super) fn parent(&self, id: ExprId) -> Option<ExprId> {
        self.parents.get(id).copied()
    }

    pub(super) fn slot(&self, id: ExprId) -> Slot<'a> {
        self.slots.get(id).copied().unwrap_or(Slot::Fixed)
    }

    /// `id` and the expressions around it, innermost first.
    pub(super) fn path(&self, id: ExprId) -> impl Iterator<Item = ExprId> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }

    pub(super) fn is_within(&self, id: ExprId, roots: &[ExprId]) -> bool {
        // A node comes after its parts, so the path can end at the last root.
        let last = roots.iter().max();
        self.path(id).take_while(|id| Some(id) <= last).any(|id| roots.contains(&id))
    }

    /// Whether `id` is or lies in an expression in `slot`.
    pub(super) fn is_under(&self, id: ExprId, slot: Slot) -> bool {
        self.path(id).any(|id| self.slot(id) == slot)
    }

    /// The expressions of the clause, each after its parts.
    pub(super) fn exprs(&self) -> impl DoubleEndedIterator<Item = ExprId> {
        let clause = self.t.extent(self.clause.clone());
        let ids = self.function.nodes.exprs.iter().map(|(id, _)| id);
        ids.filter(move |&id| clause.contains(&self.source[id].span.start))
    }

    /// The variable that `id` is, or that it names a fun by.
    pub(super) fn variable(&self, id: ExprId) -> Option<&'a Atom> {
        match self.node(id) {
            Expr::Var(name) | Expr::Fun { name: Some(name), .. } if name != "_" => Some(name),
            _ => None,
        }
    }

    pub(super) fn is_binding(&self, id: ExprId) -> bool {
        self.variables.bindings(id).contains(&id)
    }

    /// The bindings in `root` that code after it can see.
    pub(super) fn leaking_bindings(&self, root: ExprId) -> impl Iterator<Item = ExprId> {
        let is_scope =
            |id| matches!(self.node(id), Expr::Fun { .. }) || qualifiers(self.node(id)).is_some();
        let bindings =
            self.exprs().filter(move |&id| self.is_within(id, &[root]) && self.is_binding(id));
        bindings.filter(move |&id| !self.path(id).take_while(|&id| id <= root).any(is_scope))
    }

    /// Whether the clause has a variable of this name, in its text or through a macro.
    pub(super) fn has_variable(&self, name: &str) -> bool {
        self.clause.clone().any(|at| self.t.text(at) == name)
            || self.exprs().any(|id| self.variable(id).is_some_and(|it| it == name))
    }

    /// The tokens of the variables that a macro drops, and may use in another configuration.
    pub(super) fn unseen_variables(&self) -> impl Iterator<Item = usize> {
        let is_seen = |at| {
            self.exprs().any(|id| {
                matches!(self.node(id), Expr::Var(_)) && self.range(id) == self.t.range(at)
            })
        };
        let in_macros =
            self.clause.clone().filter(|&at| self.t.is_variable(at) && self.t.is_in_macro_call(at));
        in_macros.filter(move |&at| !is_seen(at))
    }

    pub(super) fn range(&self, id: ExprId) -> Range<u32> {
        self.source[id].span.start..self.source[id].span.end
    }

    /// The same with the parentheses that only group it.
    pub(super) fn outer_range(&self, id: ExprId) -> Range<u32> {
        let t = self.t;
        let Range { mut start, mut end } = t.tokens_in(&self.range(id));
        // A parenthesis after one of these holds arguments.
        let ends_callee = |kind| {
            matches!(
                kind,
                K::Atom
                    | K::Var
                    | K::RParen
                    | K::RBrace
                    | K::RBracket
                    | K::RBits
                    | K::End
                    | K::Fun
                    | K::String
                    | K::Integer
                    | K::Float
                    | K::Char
            )
        };
        while t.kind_before(start, 1) == K::LParen
            && t.tokens[start - 1].close == Some(end)
            && !ends_callee(t.kind_before(start, 2))
        {
            (start, end) = (start - 1, end + 1);
        }
        t.extent(start..end)
    }

    /// The expression that is exactly `selection`, or else the statements that are, if they can be
    /// moved as text.
    pub(super) fn selected(&self, selection: &Range<u32>) -> Option<Vec<ExprId>> {
        let starts = |id| {
            [self.range(id), self.outer_range(id)].iter().any(|it| it.start == selection.start)
        };
        let ends =
            |id| [self.range(id), self.outer_range(id)].iter().any(|it| it.end == selection.end);
        let is_inside =
            |id| selection.start <= self.range(id).start && self.range(id).end <= selection.end;
        let first = self.exprs().rfind(|&id| is_inside(id) && starts(id))?;
        let roots = match self.slot(first) {
            _ if ends(first) => vec![first],
            Slot::Statement(body) => {
                let rest = &body[body.iter().position(|&id| id == first)?..];
                rest[..=rest.iter().position(|&id| ends(id))?].to_vec()
            }
            _ => return None,
        };
        // The body of a macro need not be one expression, and the tail of a list has no text.
        let tokens = self.t.tokens_in(selection);
        let is_balanced = self.t.parent(tokens.start) == self.t.parent(tokens.end.checked_sub(1)?)
            && !matches!(self.t.kind(tokens.start), K::RBracket | K::Bar);
        let is_whole = self.exprs().all(|id| !is_inside(id) || self.is_within(id, &roots));
        let is_value = |&id: &ExprId| {
            let is_name = self.parent(id).is_some_and(|parent| match self.node(parent) {
                Expr::Call { callee, .. } => *callee == id && self.node(id).as_atom().is_some(),
                Expr::Remote { .. } => self.node(id).as_atom().is_some(),
                // A string is a sequence of segments there.
                Expr::Bits(_) => matches!(self.node(id), Expr::String(_)),
                _ => false,
            });
            !is_name && !matches!(self.node(id), Expr::Remote { .. } | Expr::MaybeMatch { .. })
        };
        let is_movable = [Slot::Pattern, Slot::Guard, Slot::Fixed]
            .into_iter()
            .all(|it| !self.is_under(first, it));
        let is_written = !self.t.is_in_macro_call(tokens.start);
        (is_balanced && is_whole && is_movable && is_written && roots.iter().all(is_value))
            .then_some(roots)
    }

    /// Whether only a variable, a literal or something in brackets can stand in the place of `id`.
    pub(super) fn needs_primary(&self, id: ExprId) -> bool {
        self.parent(id).is_some_and(|parent| match *self.node(parent) {
            Expr::Bits(_) | Expr::Remote { .. } | Expr::RecordAccess { .. } => true,
            Expr::Call { callee: child, .. } | Expr::BitsComprehension { template: child, .. } => {
                child == id
            }
            Expr::Map { base, .. } | Expr::Record { base, .. } => base == Some(id),
            _ => false,
        })
    }
}

fn qualifiers(expr: &Expr) -> Option<&[Qualifier]> {
    match expr {
        Expr::ListComprehension { qualifiers, .. }
        | Expr::BitsComprehension { qualifiers, .. }
        | Expr::MapComprehension { qualifiers, .. } => Some(qualifiers),
        _ => None,
    }
}
