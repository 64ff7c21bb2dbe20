//! Functions and their expressions.

use std::mem::replace;

use erlcast_syntax::ast::{BinaryOp, Else, Expr, ExprId, Function, MapField, Nodes};
use erlcast_term::{Term, with_stack};

use super::builtins::is_predefined;
use super::codes::Code;
use super::guards::Guard;
use super::patterns::Binds;
use super::place::{Part, Token};
use super::records::Purpose;
use super::report;
use super::scope::{Origin, Scope, State};
use super::variables::Variables;
use super::{Context, name_arity};
use crate::size::{MAX_SIZE, size};

pub(super) const MAX_ARITY: usize = 255;

/// The check of the expressions of one form.
pub(super) struct Body<'n, 'a> {
    pub(super) cx: &'n mut Context<'a>,
    pub(super) nodes: &'n Nodes,
    pub(super) scope: Scope<'n>,
    pub(super) variables: Variables,
    /// Why only guard expressions are allowed here, if so.
    pub(super) guard: Option<Guard>,
    /// Whether this is the default of a field, outside any fun or generator.
    pub(super) in_default: bool,
}

/// Checks what depends on a function's place in its module, and on how it is spelled.
pub(super) fn check_definition(cx: &mut Context, function: &Function) {
    if !cx.report.is_muted {
        check_name(cx, function);
        check_keywords(cx, &function.nodes);
    }
}

pub(super) fn check_clauses(cx: &mut Context, function: &Function) -> Variables {
    if !cx.report.is_muted {
        check_size(cx, function);
    }
    let mut body = Body::new(cx, &function.nodes);
    for clause in &function.clauses {
        body.clause(clause, Binds::Matching);
        body.scope.close(0);
    }
    body.finish()
}

pub(super) fn check_default(cx: &mut Context, nodes: &Nodes, default: ExprId) {
    let mut body = Body { in_default: true, ..Body::new(cx, nodes) };
    body.expr(default);
    body.finish();
}

fn check_name(cx: &mut Context, function: &Function) {
    let name = name_arity(&function.name, function.arity as usize);
    let at = cx.name();
    if is_predefined(&name) {
        let title = format!("every module already has a function `{name}`");
        cx.report.add(Code::DuplicateFunction, at, title);
    } else if cx.check_is_first(Code::DuplicateFunction, "function", &name, &cx.forms.functions)
        && let Some(module) = cx.module.imports.get(&name)
    {
        let (name, module) = (report::function(&name), report::atom(module));
        let title = format!("function `{name}` is defined here, and imported from `{module}`");
        cx.report.add(Code::DuplicateImport, at, title);
    }
}

fn check_keywords(cx: &mut Context, nodes: &Nodes) {
    if !cx.report.wants(Code::FutureKeyword) {
        return;
    }
    for (id, expr) in nodes.exprs.iter() {
        if let Some(word) = expr.as_atom().filter(|&word| word == "maybe" || word == "else")
            && cx.source()[id].span.range().len() == word.len()
        {
            let title = format!("`{word}` is a keyword of the feature `maybe_expr`");
            cx.report.add(Code::FutureKeyword, id, title).fix(id, format_args!("'{word}'"));
        }
    }
}

fn check_size(cx: &mut Context, function: &Function) {
    let at = Token(Part::Whole, &function.name);
    if size(&function.nodes, |name| cx.module.record_size(name)) > MAX_SIZE {
        let title = format!("a function can have at most {MAX_SIZE} expressions");
        cx.report
            .add(Code::FunctionTooLarge, at, title)
            .hint("the defaults of a record count wherever it is created");
    }
    if function.arity as usize > MAX_ARITY {
        let title = format!("a function can have at most {MAX_ARITY} arguments");
        cx.report
            .add(Code::TooManyArguments, at, title)
            .label(format_args!("has {}", function.arity));
    }
}

impl<'n, 'a> Body<'n, 'a> {
    fn new(cx: &'n mut Context<'a>, nodes: &'n Nodes) -> Self {
        let (scope, variables) = Default::default();
        Body { cx, nodes, scope, variables, guard: None, in_default: false }
    }

    fn finish(self) -> Variables {
        for at in self.variables.unused() {
            match &self.nodes[at] {
                Expr::Var(name) if !name.starts_with('_') => {
                    self.cx
                        .report
                        .add(Code::UnusedVariable, at, format_args!("variable `{name}` is unused"))
                        .hint(format_args!("write `_{name}` if that is intended"))
                        .fix(at, format_args!("_{name}"));
                }
                Expr::Fun { name: Some(name), .. } if !name.starts_with('_') => {
                    let title = format_args!("the fun never uses its name `{name}`");
                    self.cx.report.add(Code::UnusedVariable, Token(at, "fun"), title);
                }
                _ => {}
            }
        }
        self.variables
    }

    pub(super) fn expr(&mut self, id: ExprId) {
        match &self.nodes[id] {
            Expr::Missing | Expr::Literal(_) | Expr::Char(_) | Expr::String(_) => {}
            Expr::Var(name) => self.use_variable(id, name, false),
            _ => with_stack(|| {
                if !self.reject_in_guard(id) {
                    self.compound(id);
                }
            }),
        }
    }

    fn compound(&mut self, id: ExprId) {
        let within = |keyword| Origin { at: id, keyword: Some(keyword) };
        let mark = self.scope.mark();
        match &self.nodes[id] {
            Expr::Missing | Expr::Literal(_) | Expr::Char(_) | Expr::String(_) | Expr::Var(_) => {}
            Expr::Tuple(_) | Expr::List { .. } | Expr::Unary { .. } => self.operands(id),
            Expr::Bits(segments) => {
                segments.iter().for_each(|segment| _ = self.segment_type(segment));
                self.operands(id);
            }
            Expr::Map { base, fields } => {
                match base {
                    Some(base) => self.check_updated(id, *base),
                    None => self.check_associations(fields, "a new map"),
                }
                self.operands(id);
            }
            Expr::Record { base, name, fields } => {
                if let Some(base) = base {
                    self.check_record_base(id, *base);
                    self.check_updated(id, *base);
                }
                self.record(
                    id,
                    name,
                    fields,
                    if base.is_some() { Purpose::Update } else { Purpose::Build },
                );
                self.side_by_side(
                    base.iter().copied().chain(fields.iter().map(|field| field.value)),
                );
            }
            Expr::RecordAccess { base, name, field } => {
                self.check_record_base(id, *base);
                self.record_access(id, name, field);
                self.expr(*base);
            }
            Expr::RecordIndex { name, field } => self.record_index(id, name, field),
            Expr::Match { pattern, value } | Expr::MaybeMatch { pattern, value } => {
                self.expr(*value);
                self.patterns(&[*pattern], Binds::Matching);
            }
            Expr::Binary { op, left, right } => self.binary(id, *op, *left, *right),
            Expr::Call { callee, args } => self.call(id, *callee, args),
            Expr::Remote { module, .. } => {
                self.cx
                    .report
                    .add(
                        Code::IllegalExpression,
                        *module,
                        "`Module:Function` is no expression by itself",
                    )
                    .hint("add the arguments to call it, or write `fun Module:Function/Arity`");
                self.quietly(|body| body.operands(id));
            }
            Expr::Block(exprs) => {
                self.sequence(exprs);
                self.scope.leave(mark, State::Exported(within("begin")));
            }
            Expr::If(clauses) => self.alternatives(clauses, None, within("if")),
            Expr::Case { value, clauses } => {
                self.expr(*value);
                self.alternatives(clauses, None, within("case"));
            }
            Expr::Receive { clauses, after } => {
                self.receive(clauses, after.as_ref(), within("receive"))
            }
            Expr::Try(parts) => self.try_catch(parts, within("try")),
            Expr::Catch(inner) => {
                self.cx
                    .report
                    .add(Code::DeprecatedCatch, Token(id, "catch"), "`catch Expression` is deprecated")
                    .hint("write `try ... catch ... end`, or add `-compile(nowarn_deprecated_catch).`");
                self.expr(*inner);
                self.scope.leave(mark, State::Unsafe(within("catch")));
            }
            Expr::Maybe { body, otherwise } => {
                self.sequence(body);
                self.scope.leave(mark, State::Unsafe(within("maybe")));
                if let Some(Else { clauses, .. }) = otherwise {
                    self.alternatives(clauses, None, within("maybe"));
                    self.scope.leave(mark, State::Unsafe(within("maybe")));
                }
            }
            Expr::LocalFun(function) => self.local_fun(id, function),
            Expr::ExternalFun { module, function, arity } => {
                self.external_fun(id, [*module, *function, *arity]);
            }
            Expr::Fun { name, clauses } => self.fun(id, name.as_ref(), clauses),
            Expr::ListComprehension { templates, qualifiers } => {
                self.comprehension(qualifiers, templates.iter().copied());
            }
            Expr::BitsComprehension { template, qualifiers } => {
                self.comprehension(qualifiers, [*template])
            }
            Expr::MapComprehension { templates, qualifiers } => {
                self.check_associations(templates, "a map comprehension");
                self.comprehension(qualifiers, templates.iter().flat_map(|it| [it.key, it.value]));
            }
        }
    }

    /// Goes through part of a mistake for its variables and uses, and says no more about it.
    pub(super) fn quietly(&mut self, check: impl FnOnce(&mut Self)) {
        let mark = self.scope.mark();
        let outer = (replace(&mut self.cx.report.is_muted, true), self.guard.take());
        check(self);
        (self.cx.report.is_muted, self.guard) = outer;
        self.scope.leave(mark, State::Broken);
    }

    pub(super) fn sequence(&mut self, exprs: &[ExprId]) {
        exprs.iter().for_each(|&id| self.expr(id));
    }

    /// Checks expressions that do not see each other's variables.
    pub(super) fn side_by_side(&mut self, exprs: impl IntoIterator<Item = ExprId>) {
        let (mark, mut changes) = (self.scope.mark(), Vec::new());
        for id in exprs {
            self.expr(id);
            self.scope.take(mark, &mut changes);
        }
        self.join_operands(changes);
    }

    /// The same for `exprs` of `parent`, whose variables should not be used after it.
    pub(super) fn operands_of(&mut self, parent: ExprId, exprs: impl IntoIterator<Item = ExprId>) {
        let mark = self.scope.mark();
        self.side_by_side(exprs);
        self.scope.leave(mark, State::Exported(Origin { at: parent, keyword: None }));
    }

    /// The same for all children of `parent`.
    pub(super) fn operands(&mut self, parent: ExprId) {
        let mut children = smallvec::SmallVec::<[ExprId; 8]>::new();
        self.nodes[parent].for_each_child(|child| children.push(child));
        self.operands_of(parent, children);
    }

    fn binary(&mut self, id: ExprId, op: BinaryOp, left: ExprId, right: ExprId) {
        match op {
            BinaryOp::AndAlso | BinaryOp::OrElse if self.guard.is_none() => {
                self.operands_of(id, [left]);
                let mark = self.scope.mark();
                self.expr(right);
                return self
                    .scope
                    .leave(mark, State::Unsafe(Origin { at: id, keyword: Some(op.name()) }));
            }
            BinaryOp::ExactEq | BinaryOp::ExactNotEq => self.check_compared([left, right]),
            BinaryOp::And | BinaryOp::Or => {
                let (name, modern) =
                    (op.name(), if op == BinaryOp::And { "andalso" } else { "orelse" });
                self.cx
                    .report
                    .add(
                        Code::ObsoleteBooleanOperator,
                        Token(id, name),
                        format_args!("`{name}` is obsolete"),
                    )
                    .hint(format_args!(
                        "`{modern}` binds less tightly, and skips its right side if it can"
                    ));
            }
            _ => {}
        }
        self.operands_of(id, [left, right]);
    }

    /// Looks for `0.0` in the operands of an exact comparison.
    fn check_compared(&mut self, operands: [ExprId; 2]) {
        let mut pending = smallvec::SmallVec::<[ExprId; 8]>::from_slice(&operands);
        while let Some(id) = pending.pop() {
            match &self.nodes[id] {
                expr @ (Expr::Tuple(_) | Expr::List { .. }) => {
                    expr.for_each_child(|it| pending.push(it))
                }
                _ => self.check_float_zero(id),
            }
        }
    }

    pub(super) fn check_float_zero(&mut self, id: ExprId) {
        if matches!(self.nodes[id], Expr::Literal(Term::Float(float)) if float.0 == 0.0) {
            self.cx
                .report
                .add(Code::FloatZeroMatch, id, "`0.0` does not match `-0.0`")
                .hint("write `+0.0` if that is intended, or compare with `==`")
                .fix(id, "+0.0");
        }
    }

    fn check_associations(&mut self, fields: &[MapField], place: &str) {
        for field in fields.iter().filter(|field| field.exact) {
            self.cx
                .report
                .add(
                    Code::WrongMapOperator,
                    field.mark,
                    format!("{place} has no key for `:=` to update"),
                )
                .hint("write `=>`")
                .fix(Token(field.mark, ":="), "=>");
        }
    }

    fn check_updated(&mut self, id: ExprId, mut base: ExprId) {
        // A longer chain of updates has had its warning further in.
        for _ in 0..16 {
            match self.nodes[base] {
                Expr::Map { base: Some(inner), .. } | Expr::Record { base: Some(inner), .. } => {
                    base = inner
                }
                Expr::Map { .. } | Expr::Record { .. } if self.guard.is_none() => {
                    let title = "this updates a value that is written out right here";
                    self.cx.report.add(Code::LiteralUpdate, id, title).hint("is a comma missing?");
                    return;
                }
                _ => return,
            }
        }
    }

    fn check_record_base(&mut self, id: ExprId, base: ExprId) {
        let is_fun = matches!(
            self.nodes[base],
            Expr::Fun { .. } | Expr::LocalFun(_) | Expr::ExternalFun { .. }
        );
        if self.guard.is_none() && (is_fun || is_number_atom_or_list(&self.nodes[base])) {
            self.cx.report.add(Code::InvalidRecord, id, "this can never be a record");
        }
    }
}

/// Whether the syntax alone shows that `expr` is one of those.
pub(super) fn is_number_atom_or_list(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Literal(_)
            | Expr::Char(_)
            | Expr::String(_)
            | Expr::List { .. }
            | Expr::ListComprehension { .. }
            | Expr::RecordIndex { .. }
    )
}
