//! Expressions and clauses.

use erlcast_term::Term;
use erlcast_term::text::{CharText, StringText};

use super::{Printer, is_negative};
use crate::ast::*;

impl Printer<'_> {
    pub(super) fn expr(&mut self, id: ExprId) {
        self.operand(id, Precedence::Catch);
    }

    /// Prints `id`, in parentheses if it binds less tightly than `least`.
    fn operand(&mut self, id: ExprId, least: Precedence) {
        let precedence = match &self.nodes[id] {
            Expr::Catch(_) => Precedence::Catch,
            Expr::Match { .. } => Precedence::Match,
            Expr::Binary { op, .. } => op.precedence(),
            Expr::Unary { .. } => Precedence::Prefix,
            Expr::Literal(value) if is_negative(value) => Precedence::Prefix,
            Expr::Call { .. } => Precedence::Call,
            Expr::Remote { .. } => Precedence::Remote,
            Expr::Map { .. }
            | Expr::Record { .. }
            | Expr::RecordAccess { .. }
            | Expr::RecordIndex { .. }
            | Expr::LocalFun(_)
            | Expr::ExternalFun { .. } => Precedence::Update,
            _ => Precedence::Primary,
        };
        self.parenthesised(precedence < least, |p| p.bare(id));
    }

    fn bare(&mut self, id: ExprId) {
        let nodes = self.nodes;
        match &nodes[id] {
            Expr::Missing => self.put("?MISSING"),
            Expr::Literal(value) => self.put(value),
            Expr::Char(c) => self.put(CharText(*c)),
            Expr::String(text) => self.put(StringText(text)),
            Expr::Var(name) => self.put(name),
            Expr::Tuple(items) => self.exprs("{", items, "}"),
            Expr::List { items, tail } => {
                self.exprs("[", items, "");
                if nodes[*tail] != Expr::Literal(Term::Nil) {
                    self.exprs(" | ", &[*tail], "");
                }
                self.put("]");
            }
            Expr::Bits(segments) => self.enclosed("<<", segments, ">>", Self::segment),
            Expr::Map { base, fields } => {
                self.base(*base);
                self.enclosed("#{", fields, "}", Self::map_field);
            }
            Expr::Record { base, name, fields } => {
                self.base(*base);
                self.record_name(name);
                self.enclosed("{", fields, "}", |p, field| {
                    if field.is_var {
                        p.put(&field.name.text)
                    } else {
                        p.atom(&field.name.text)
                    }
                    p.exprs(" = ", &[field.value], "");
                });
            }
            Expr::RecordAccess { base, name, field } => self.field(Some(*base), name, field),
            Expr::RecordIndex { name, field } => {
                self.field(None, &RecordName::Local(name.clone()), field)
            }
            Expr::Match { pattern, value } => {
                self.infix(*pattern, " = ", *value, Precedence::Match)
            }
            Expr::MaybeMatch { pattern, value } => self.pair(*pattern, " ?= ", *value),
            Expr::Unary { op, operand } => {
                self.put(op.name());
                self.put(if matches!(op, UnaryOp::Not | UnaryOp::Bnot) { " " } else { "" });
                self.operand(*operand, Precedence::Call);
            }
            Expr::Binary { op, left, right } => {
                self.infix(*left, &format!(" {} ", op.name()), *right, op.precedence());
            }
            Expr::Call { callee, args } => {
                self.operand(*callee, Precedence::Call);
                self.exprs("(", args, ")");
            }
            Expr::Remote { module, function } => {
                self.infix(*module, ":", *function, Precedence::Remote)
            }
            Expr::Catch(value) => self.exprs("catch ", &[*value], ""),
            Expr::LocalFun(function) => {
                self.put("fun ");
                self.name_arity(function);
            }
            Expr::ExternalFun { module, function, arity } => {
                self.exprs("fun ", &[*module], ":");
                self.pair(*function, "/", *arity);
            }
            Expr::ListComprehension { templates, qualifiers } => {
                self.exprs("[", templates, "");
                self.enclosed(" || ", qualifiers, "]", Self::qualifier);
            }
            Expr::BitsComprehension { template, qualifiers } => {
                self.put("<< ");
                self.operand(*template, Precedence::Primary);
                self.enclosed(" || ", qualifiers, " >>", Self::qualifier);
            }
            Expr::MapComprehension { templates, qualifiers } => {
                self.enclosed("#{", templates, "", Self::map_field);
                self.enclosed(" || ", qualifiers, "}", Self::qualifier);
            }
            Expr::Block(body) => self.block("begin", |p| p.body(body)),
            Expr::If(clauses) => self.block("if", |p| {
                p.lines(clauses, ";", |p, clause| p.guards_and_body("", clause));
            }),
            Expr::Case { value, clauses } => self.block("case", |p| {
                p.exprs(" ", &[*value], " of");
                p.case_clauses(clauses);
            }),
            Expr::Receive { clauses, after } => self.block("receive", |p| {
                p.case_clauses(clauses);
                if let Some(after) = after {
                    p.line("after");
                    p.exprs(" ", &[after.timeout], " ->");
                    p.body(&after.body);
                }
            }),
            Expr::Try(sections) => self.block("try", |p| p.try_sections(sections)),
            Expr::Maybe { body, otherwise } => self.block("maybe", |p| {
                p.body(body);
                if let Some(otherwise) = otherwise {
                    p.line("else");
                    p.case_clauses(&otherwise.clauses);
                }
            }),
            Expr::Fun { name, clauses } => self.block("fun", |p| {
                p.lines(clauses, ";", |p, clause| {
                    p.put(name.as_deref().unwrap_or_default());
                    p.clause_with_arguments(clause);
                });
            }),
        }
    }

    fn exprs(&mut self, open: &str, ids: &[ExprId], close: &str) {
        self.enclosed(open, ids, close, |p, &id| p.expr(id));
    }

    fn pair(&mut self, left: ExprId, between: &str, right: ExprId) {
        self.expr(left);
        self.exprs(between, &[right], "");
    }

    fn infix(&mut self, left: ExprId, operator: &str, right: ExprId, precedence: Precedence) {
        let (least_left, least_right) = precedence.operands();
        self.operand(left, least_left);
        self.put(operator);
        self.operand(right, least_right);
    }

    fn base(&mut self, base: Option<ExprId>) {
        let Some(base) = base else { return };
        // `1#r.f` would be read as a number in base 1.
        let is_literal = matches!(self.nodes[base], Expr::Literal(_));
        self.parenthesised(is_literal, |p| p.operand(base, Precedence::Primary));
    }

    fn field(&mut self, base: Option<ExprId>, record: &RecordName, field: &Name) {
        self.base(base);
        self.record_name(record);
        self.put(".");
        self.atom(&field.text);
    }

    fn segment(&mut self, segment: &Segment) {
        self.operand(segment.value, Precedence::Primary);
        if let Some(size) = segment.size {
            self.put(":");
            self.operand(size, Precedence::Primary);
        }
        self.put(if segment.specifiers.is_empty() { "" } else { "/" });
        self.join(&segment.specifiers, "-", |p, specifier| {
            p.atom(&specifier.name);
            if let Some(value) = specifier.value {
                p.put(format_args!(":{value}"));
            }
        });
    }

    fn map_field(&mut self, field: &MapField) {
        self.pair(field.key, if field.exact { " := " } else { " => " }, field.value);
    }

    fn qualifier(&mut self, qualifier: &Qualifier) {
        match qualifier {
            Qualifier::Filter(test) => self.expr(*test),
            Qualifier::Zip { parts, .. } => self.join(parts, " && ", Self::qualifier),
            Qualifier::Generator(generator) => {
                match &generator.pattern {
                    GeneratorPattern::List(id) | GeneratorPattern::Bits(id) => self.expr(*id),
                    GeneratorPattern::Map(field) => self.map_field(field),
                }
                self.put(if generator.strict { " <:" } else { " <" });
                let is_bits = matches!(generator.pattern, GeneratorPattern::Bits(_));
                self.exprs(if is_bits { "= " } else { "- " }, &[generator.source], "");
            }
        }
    }

    fn block(&mut self, keyword: &str, contents: impl FnOnce(&mut Self)) {
        self.put(keyword);
        contents(self);
        self.line("end");
    }

    fn body(&mut self, body: &[ExprId]) {
        self.lines(body, ",", |p, &id| p.expr(id));
    }

    pub(super) fn clause_with_arguments(&mut self, clause: &Clause) {
        self.exprs("(", &clause.patterns, ")");
        self.guards_and_body(" when ", clause);
    }

    fn case_clauses(&mut self, clauses: &[Clause]) {
        self.lines(clauses, ";", |p, clause| {
            p.exprs("", &clause.patterns, "");
            p.guards_and_body(" when ", clause);
        });
    }

    fn guards_and_body(&mut self, keyword: &str, clause: &Clause) {
        self.put(if clause.guards.is_empty() { "" } else { keyword });
        self.join(&clause.guards, "; ", |p, tests| p.exprs("", tests, ""));
        self.put(" ->");
        self.body(&clause.body);
    }

    fn try_sections(&mut self, sections: &Try) {
        self.body(&sections.body);
        if !sections.of_clauses.is_empty() {
            self.line("of");
            self.case_clauses(&sections.of_clauses);
        }
        if !sections.catch_clauses.is_empty() {
            self.line("catch");
            self.lines(&sections.catch_clauses, ";", |p, clause| {
                if let Expr::Tuple(parts) = &p.nodes[clause.patterns[0]] {
                    p.join(parts, ":", |p, &part| p.expr(part));
                }
                p.guards_and_body(" when ", clause);
            });
        }
        if !sections.after.is_empty() {
            self.line("after");
            self.body(&sections.after);
        }
    }
}
