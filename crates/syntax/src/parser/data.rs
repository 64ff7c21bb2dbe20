//! Strings, lists, bitstrings, maps and records, and the comprehensions that begin like them.

use erlcast_term::Term;

use super::Parser;
use super::expr::{Mode, prefix};
use crate::ast::*;
use crate::lexer::TokenKind as K;

impl Parser<'_> {
    pub(super) fn strings(&mut self) -> Expr {
        let start = self.next;
        while self.eat(K::String) {}
        Expr::String(match &self.tokens[start..self.next] {
            [only] => only.name(),
            all => all.iter().map(|token| token.text()).collect(),
        })
    }

    pub(super) fn sigil(&mut self) -> ExprId {
        let (start, prefix) = (self.next, self.bump());
        let string = self.expect_as(K::String, "a string");
        let suffix = self.expect_as(K::SigilSuffix, "the end of a sigil");
        if !matches!(prefix.text(), "" | "b" | "B" | "s" | "S") {
            let title =
                format!("there is no sigil `~{}`, only `~b`, `~B`, `~s` and `~S`", prefix.text());
            self.complain("bad_sigil", title, prefix.at);
        } else if !suffix.text().is_empty() {
            self.complain("bad_sigil", "nothing may follow the string of a sigil", suffix.at);
        }
        if matches!(prefix.text(), "s" | "S") {
            return self.node_at(Expr::String(string.name()), start, string.at);
        }
        let value = self.out.expr(Expr::String(string.name()), string.at);
        let specifiers = Box::new([Specifier { name: "utf8".into(), value: None }]);
        let segment = Segment { value, size: None, specifiers, mark: self.out.mark(string.at) };
        self.node(Expr::Bits(Box::new([segment])), start)
    }

    pub(super) fn list(&mut self, mode: Mode) -> Expr {
        let opening = self.bump();
        if self.eat(K::RBracket) {
            return Expr::Literal(Term::Nil);
        }
        let first = self.expr();
        let items = self.continued(first, K::Comma, |this| {
            let item = this.expr();
            this.out.cell(item, this.first_position(item));
            item
        });
        if mode == Mode::Expr && self.eat(K::BarBar) {
            let qualifiers = self.qualifiers();
            self.close_list(K::RBracket, opening);
            return Expr::ListComprehension { templates: items, qualifiers };
        }
        if self.eat(K::Bar) {
            let tail = self.expr();
            self.close(K::RBracket, "`]`", Some(opening));
            return Expr::List { items, tail };
        }
        let tail = self.out.expr(Expr::Literal(Term::Nil), self.token().at);
        self.close_list(K::RBracket, opening);
        Expr::List { items, tail }
    }

    pub(super) fn bits(&mut self, mode: Mode) -> Expr {
        let opening = self.bump();
        if self.eat(K::RBits) {
            return Expr::Bits(Box::default());
        }
        let (start, prefixed) = (self.next, prefix(self.kind()).is_some());
        let template = self.segment_value();
        let expr = if mode == Mode::Expr && !prefixed && self.eat(K::BarBar) {
            Expr::BitsComprehension { template, qualifiers: self.qualifiers() }
        } else {
            let first = self.segment(start, template);
            Expr::Bits(self.continued(first, K::Comma, |this| {
                let (start, value) = (this.next, this.segment_value());
                this.segment(start, value)
            }))
        };
        self.close_list(K::RBits, opening);
        expr
    }

    fn segment_value(&mut self) -> ExprId {
        let Some(op) = prefix(self.kind()) else { return self.segment_primary() };
        let start = self.next;
        self.bump();
        let operand = self.segment_primary();
        self.node(Expr::Unary { op, operand }, start)
    }

    fn segment_primary(&mut self) -> ExprId {
        let start = self.next;
        if !self.at(K::Hash) {
            return self.primary(Mode::Expr);
        }
        let id = self.hashed(Mode::Expr, None, start);
        if !matches!(self.out.nodes[id], Expr::MapComprehension { .. }) {
            self.complain("syntax_error", "in a segment this needs parentheses", self.since(start));
        }
        id
    }

    fn segment(&mut self, start: usize, value: ExprId) -> Segment {
        let size = self.eat(K::Colon).then(|| self.segment_primary());
        let specifiers = match self.eat(K::Slash) {
            true => self.separated(K::Minus, Self::specifier),
            false => Box::default(),
        };
        Segment { value, size, specifiers, mark: self.mark(start, self.first_position(value)) }
    }

    fn specifier(&mut self) -> Specifier {
        let name = self.expect_as(K::Atom, "a type such as `binary`").name();
        let value = self.eat(K::Colon).then(|| self.expect_as(K::Integer, "an integer").number());
        Specifier { name, value: value.map(|value| value.as_int().unwrap_or(i64::MAX)) }
    }

    /// Parses the updates and field accesses after `base`, which is `bare` if it is a map or a
    /// record without parentheses. Those go on only with their own kind.
    pub(super) fn updates(
        &mut self,
        mode: Mode,
        mut base: ExprId,
        start: usize,
        mut bare: bool,
    ) -> ExprId {
        while mode == Mode::Expr && matches!(self.kind(), K::Hash | K::HashUnderscore) {
            let is_map = self.at(K::Hash) && self.nth(1).kind == K::LBrace;
            let is_local = self.at(K::Hash) && !is_map && self.nth(2).kind != K::Colon;
            let allowed = match self.out.nodes[base] {
                Expr::MapComprehension { .. } => true,
                Expr::Map { .. } => is_map,
                _ => is_local,
            };
            if bare && !allowed {
                let title = "the expression before this `#` needs parentheses";
                self.complain("syntax_error", title, self.token().at);
            }
            base = self.hashed(mode, Some(base), start);
            bare = true;
        }
        base
    }

    /// Parses from a `#` on.
    pub(super) fn hashed(&mut self, mode: Mode, base: Option<ExprId>, start: usize) -> ExprId {
        let hash = self.bump();
        let expr = if hash.kind == K::HashUnderscore {
            self.record(base, RecordName::Any)
        } else if self.at(K::LBrace) {
            self.map(mode, base)
        } else if base.is_none() && self.at(K::Atom) && self.nth(1).kind == K::Period {
            let name = self.record_word();
            self.bump();
            Expr::RecordIndex { name, field: self.name(K::Atom, "a field's name") }
        } else {
            let name = self.record_name();
            self.record(base, name)
        };
        self.node_at(expr, start, hash.at)
    }

    pub(super) fn record_name(&mut self) -> RecordName {
        if !self.at(K::Atom) || self.nth(1).kind != K::Colon {
            return RecordName::Local(self.record_word());
        }
        let module = self.record_word();
        self.bump();
        RecordName::Remote(Box::new(RemoteName { module, name: self.record_word() }))
    }

    /// After `#`, a variable or a reserved word is a name too.
    pub(super) fn record_word(&mut self) -> Name {
        let is_word = self.at(K::Var) || self.kind().is_reserved_word();
        self.name(if is_word { self.kind() } else { K::Atom }, "a record's name or `{`")
    }

    fn record(&mut self, base: Option<ExprId>, name: RecordName) -> Expr {
        if let Some(base) = base
            && self.eat(K::Period)
        {
            return Expr::RecordAccess { base, name, field: self.name(K::Atom, "a field's name") };
        }
        let fields = self.delimited(K::LBrace, K::RBrace, |this| {
            let (start, is_var) = (this.next, this.at(K::Var));
            let name = this.name(if is_var { K::Var } else { K::Atom }, "a field's name");
            this.expect(K::Eq);
            RecordField { name, is_var, value: this.expr(), mark: this.out.mark(this.since(start)) }
        });
        Expr::Record { base, name, fields }
    }

    fn map(&mut self, mode: Mode, base: Option<ExprId>) -> Expr {
        let opening = self.bump();
        if self.eat(K::RBrace) {
            return Expr::Map { base, fields: Box::default() };
        }
        let fields = self.separated(K::Comma, |this| {
            let (start, key) = (this.next, this.expr());
            this.map_field(start, key)
        });
        let expr = if mode == Mode::Expr && base.is_none() && self.eat(K::BarBar) {
            Expr::MapComprehension { templates: fields, qualifiers: self.qualifiers() }
        } else {
            Expr::Map { base, fields }
        };
        self.close_list(K::RBrace, opening);
        expr
    }

    fn map_field(&mut self, start: usize, key: ExprId) -> MapField {
        let (exact, anchor) = self.map_operator();
        MapField { key, exact, value: self.expr(), mark: self.mark(start, anchor) }
    }

    /// Takes `=>` or `:=`, and says whether it was the latter.
    pub(super) fn map_operator(&mut self) -> (bool, Position) {
        let exact = self.at(K::ColonEq);
        (exact, self.expect_as(if exact { K::ColonEq } else { K::FatArrow }, "`=>` or `:=`").at)
    }

    fn qualifiers(&mut self) -> Box<[Qualifier]> {
        self.separated(K::Comma, |this| {
            let start = this.next;
            let (first, first_anchor) = this.qualifier();
            if !this.at(K::AmpAmp) {
                return first;
            }
            let parts = this.continued(first, K::AmpAmp, |this| this.qualifier().0);
            // `erl_parse` puts a zip at the comma after it, if there is one.
            let anchor = if this.at(K::Comma) { this.token().at } else { first_anchor };
            let span = this.since(start).span;
            Qualifier::Zip { parts, mark: this.out.mark(Position { span, ..anchor }) }
        })
    }

    fn qualifier(&mut self) -> (Qualifier, Position) {
        let (start, is_bits) = (self.next, self.at(K::LBits));
        let left = self.expr();
        let pattern = match self.kind() {
            K::LeftArrow | K::StrictLeftArrow => GeneratorPattern::List(left),
            K::LeftFatArrow | K::StrictLeftFatArrow
                if is_bits && matches!(self.out.nodes[left], Expr::Bits(_)) =>
            {
                GeneratorPattern::Bits(left)
            }
            K::ColonEq => {
                let field = self.map_field(start, left);
                if !matches!(self.kind(), K::LeftArrow | K::StrictLeftArrow) {
                    self.expected("`<-` or `<:-`");
                }
                GeneratorPattern::Map(field)
            }
            _ => return (Qualifier::Filter(left), self.out.source[left]),
        };
        let arrow = self.bump();
        let strict = matches!(arrow.kind, K::StrictLeftArrow | K::StrictLeftFatArrow);
        let (source, mark) = (self.expr(), self.mark(start, arrow.at));
        (Qualifier::Generator(Generator { pattern, strict, source, mark }), arrow.at)
    }
}
