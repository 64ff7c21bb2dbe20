//! The parser: the expanded tokens of a form to its tree, by recursive descent.
//!
//! It stops at the same token as `erl_parse`, and reports one error a form. From that token on it
//! sees the end of the input, so every rule winds up with [`Expr::Missing`] for what it lacks and
//! none needs an error path. Parsing then resumes, silently, at the next thing in the first column
//! that looks like a clause or an attribute.

mod anchor;
mod attribute;
mod data;
mod error;
mod expr;
mod types;

use std::sync::Arc;

use erlcast_term::{Term, with_stack};

use self::expr::Mode;
use crate::Diagnostic;
use crate::ast::*;
use crate::lexer::{TokenKind as K, Value};
use crate::token::{Tok, error_at};

/// Adds the form that `tokens` spell to `items`, and returns its error. If the caller already has
/// an `error` for these tokens, that is the one.
pub(crate) fn parse_form(
    tokens: &[Tok],
    error: Option<Box<Diagnostic>>,
    out: &mut Builder,
    items: &mut Vec<Item>,
) -> Option<Box<Diagnostic>> {
    let eof = end_of(tokens);
    let mut parser = Parser { error, ..Parser::new(tokens, &eof, out) };
    loop {
        let start = parser.next;
        let (form, anchor) = if parser.at(K::Minus) {
            let anchor = parser.nth(1).at;
            (parser.attribute(), anchor)
        } else {
            let anchor = parser.token().at;
            (parser.function(), anchor)
        };
        let position = Position { span: parser.since(start).span, ..anchor };
        match form {
            Some(form) => items.push(parser.out.finish(form, position, parser.error.is_some())),
            None => parser.out.discard(),
        }
        parser.next = parser.next.max(start + 1);
        if !parser.stopped || !parser.resume() {
            return parser.error;
        }
    }
}

/// Parses one expression and a full stop.
pub(crate) fn parse_expr(tokens: &[Tok]) -> Result<(Builder, ExprId), Box<Diagnostic>> {
    let (eof, mut out) = (end_of(tokens), Builder::default());
    let mut parser = Parser::new(tokens, &eof, &mut out);
    let root = parser.expr();
    parser.expect(K::Dot);
    parser.error.map_or(Ok((out, root)), Err)
}

fn end_of(tokens: &[Tok]) -> Tok {
    let at = tokens.last().map(|last| last.at).unwrap_or_default();
    Tok { kind: K::Eof, value: Value::None, at }
}

struct Parser<'a> {
    tokens: &'a [Tok],
    eof: &'a Tok,
    next: usize,
    /// Whether a syntax error hides the tokens from `next` on.
    stopped: bool,
    depth: u32,
    error: Option<Box<Diagnostic>>,
    out: &'a mut Builder,
}

impl<'a> Parser<'a> {
    fn new(tokens: &'a [Tok], eof: &'a Tok, out: &'a mut Builder) -> Parser<'a> {
        Parser { tokens, eof, next: 0, stopped: false, depth: 0, error: None, out }
    }

    fn function(&mut self) -> Option<Form> {
        let name = self.token();
        if name.kind != K::Atom {
            self.expected("a function or an attribute");
            return None;
        }
        let mut heads = Vec::new();
        loop {
            let start = self.next;
            let head = self.expect_as(K::Atom, "the function's next clause");
            heads.push((head, self.clause_with_arguments(start)));
            if self.eat(K::Semicolon) {
                continue;
            }
            self.close(K::Dot, "`,`, `;` or `.`", None);
            if !self.stopped || !self.resume_at_clause(name) {
                break;
            }
        }
        let clauses = self.same_heads(heads);
        let (name, arity) = (name.name(), clauses[0].patterns.len() as u32);
        Some(Form::Function(Arc::new(Function {
            name,
            arity,
            clauses,
            nodes: self.out.take_nodes(),
        })))
    }

    /// Parses `(Patterns) when Guards -> Body`, for a clause whose first token is at `start`.
    fn clause_with_arguments(&mut self, start: usize) -> Clause {
        let patterns =
            self.delimited(K::LParen, K::RParen, |p| p.operators(Mode::Pattern, Precedence::Catch));
        self.clause_rest(patterns, start, self.since(start))
    }

    fn clause_rest(&mut self, patterns: Box<[ExprId]>, start: usize, anchor: Position) -> Clause {
        let guards = if self.eat(K::When) { self.guards() } else { Box::default() };
        self.expect(K::Arrow);
        let body = self.exprs();
        Clause { patterns, guards, body, mark: self.mark(start, anchor) }
    }

    fn guards(&mut self) -> Box<[Box<[ExprId]>]> {
        self.separated(K::Semicolon, Self::exprs)
    }

    /// Keeps the clauses that have the name and arity of the first. Each comes with its first token.
    fn same_heads(&mut self, heads: Vec<(&Tok, Clause)>) -> Box<[Clause]> {
        let (name, arity) = (heads[0].0, heads[0].1.patterns.len());
        let mut clauses = Vec::with_capacity(heads.len());
        for (head, clause) in heads {
            if clauses.is_empty() || (head.text(), clause.patterns.len()) == (name.text(), arity) {
                clauses.push(clause);
            } else {
                self.head_mismatch((name, arity), (head, clause.patterns.len()));
            }
        }
        clauses.into()
    }

    /// The index of the next token that seems to begin a clause or a form.
    fn next_start(&self) -> Option<usize> {
        (self.next..self.tokens.len().saturating_sub(1)).find(|&index| {
            let (first, second) = (&self.tokens[index], &self.tokens[index + 1]);
            first.at.column == 1
                && !first.at.is_from_macro()
                && matches!((first.kind, second.kind), (K::Atom, K::LParen) | (K::Minus, K::Atom))
        })
    }

    fn resume(&mut self) -> bool {
        let Some(index) = self.next_start() else { return false };
        (self.next, self.stopped) = (index, false);
        true
    }

    fn resume_at_clause(&mut self, name: &Tok) -> bool {
        let is_clause = |index: usize| {
            self.tokens[index].text() == name.text() && self.tokens[index - 1].kind == K::Semicolon
        };
        self.next_start().is_some_and(is_clause) && self.resume()
    }

    fn nth(&self, ahead: usize) -> &'a Tok {
        match self.tokens.get(self.next + ahead) {
            Some(token) if !self.stopped => token,
            _ => self.eof,
        }
    }

    fn token(&self) -> &'a Tok {
        self.nth(0)
    }

    fn kind(&self) -> K {
        self.nth(0).kind
    }

    fn at(&self, kind: K) -> bool {
        self.nth(0).kind == kind
    }

    fn bump(&mut self) -> &'a Tok {
        let token = self.nth(0);
        self.next += usize::from(token.kind != K::Eof);
        token
    }

    fn eat(&mut self, kind: K) -> bool {
        // Rust 1.95 drops `self.next += usize::from(found)` from an optimised `while self.eat(..)`.
        // Any string literal then hangs a release build, as in `cargo xtask run examples/hello.erl`.
        if !self.at(kind) {
            return false;
        }
        self.next += 1;
        true
    }

    fn expect(&mut self, kind: K) -> &'a Tok {
        if !self.at(kind) {
            self.expected(&format!("`{}`", kind.text().unwrap_or_default()));
        }
        self.bump()
    }

    fn expect_as(&mut self, kind: K, what: &str) -> &'a Tok {
        if !self.at(kind) {
            self.expected(what);
        }
        self.bump()
    }

    fn name(&mut self, kind: K, what: &str) -> Name {
        let token = self.expect_as(kind, what);
        self.out.name(token.name(), token.at)
    }

    /// Parses one or more items.
    fn separated<T>(&mut self, separator: K, mut item: impl FnMut(&mut Self) -> T) -> Box<[T]> {
        let first = item(self);
        self.continued(first, separator, item)
    }

    fn continued<T>(
        &mut self,
        first: T,
        separator: K,
        mut item: impl FnMut(&mut Self) -> T,
    ) -> Box<[T]> {
        if !self.at(separator) {
            return Box::new([first]);
        }
        let mut items = Vec::with_capacity(4);
        items.push(first);
        while self.eat(separator) {
            items.push(item(self));
        }
        items.into()
    }

    /// Parses any number of items between brackets and commas.
    fn delimited<T>(&mut self, open: K, close: K, item: impl FnMut(&mut Self) -> T) -> Box<[T]> {
        let opening = self.expect(open);
        if self.eat(close) || self.stopped {
            return Box::default();
        }
        let items = self.separated(K::Comma, item);
        self.close_list(close, opening);
        items
    }

    /// Runs a rule that may recurse.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == MAX_NESTING {
            let title = format!("this is nested more than {MAX_NESTING} levels deep");
            self.report(error_at("nesting_too_deep", title, &self.token().at));
            self.stopped = true;
        }
        self.depth += 1;
        // Some levels fit well within the margin that `with_stack` keeps.
        let result = if self.depth % 4 == 1 { with_stack(|| rule(self)) } else { rule(self) };
        self.depth -= 1;
        result
    }

    /// The position of the token at `start`, with a span up to the last token taken.
    fn since(&self, start: usize) -> Position {
        let first = self.tokens.get(start).unwrap_or(self.eof).at;
        match self.tokens[..self.next].last() {
            Some(last) if self.next > start => {
                Position { span: first.span.cover(last.at.span), ..first }
            }
            _ => first,
        }
    }

    /// The position of a node that began at `start` and for which `anchor` stands.
    fn anchored(&self, start: usize, anchor: Position) -> Position {
        Position { span: self.since(start).span.cover(anchor.span), ..anchor }
    }

    fn mark(&mut self, start: usize, anchor: Position) -> Mark {
        self.out.mark(self.anchored(start, anchor))
    }
}

/// An arity, or the largest one that the tree can hold.
fn arity_of(integer: &Term) -> u32 {
    integer.as_int().and_then(|arity| arity.try_into().ok()).unwrap_or(u32::MAX)
}
