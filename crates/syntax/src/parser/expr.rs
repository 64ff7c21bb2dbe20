//! Operators, calls and the expressions that have clauses.

use erlcast_term::Term;

use super::{Parser, arity_of};
use crate::ast::*;
use crate::lexer::TokenKind as K;
use crate::token::Tok;

/// The patterns of a function, a fun or a handler have a narrower grammar at their top level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Expr,
    Pattern,
}

pub(super) fn infix(kind: K) -> Option<BinaryOp> {
    Some(match kind {
        K::Bang => BinaryOp::Send,
        K::OrElse => BinaryOp::OrElse,
        K::AndAlso => BinaryOp::AndAlso,
        K::EqEq => BinaryOp::Eq,
        K::NotEq => BinaryOp::NotEq,
        K::LessEq => BinaryOp::LessEq,
        K::Less => BinaryOp::Less,
        K::GreaterEq => BinaryOp::GreaterEq,
        K::Greater => BinaryOp::Greater,
        K::ExactEq => BinaryOp::ExactEq,
        K::ExactNotEq => BinaryOp::ExactNotEq,
        K::PlusPlus => BinaryOp::Append,
        K::MinusMinus => BinaryOp::Subtract,
        K::Plus => BinaryOp::Add,
        K::Minus => BinaryOp::Sub,
        K::Bor => BinaryOp::Bor,
        K::Bxor => BinaryOp::Bxor,
        K::Bsl => BinaryOp::Bsl,
        K::Bsr => BinaryOp::Bsr,
        K::Or => BinaryOp::Or,
        K::Xor => BinaryOp::Xor,
        K::Slash => BinaryOp::FloatDiv,
        K::Star => BinaryOp::Mul,
        K::Div => BinaryOp::Div,
        K::Rem => BinaryOp::Rem,
        K::Band => BinaryOp::Band,
        K::And => BinaryOp::And,
        _ => return None,
    })
}

pub(super) fn prefix(kind: K) -> Option<UnaryOp> {
    Some(match kind {
        K::Plus => UnaryOp::Plus,
        K::Minus => UnaryOp::Minus,
        K::Bnot => UnaryOp::Bnot,
        K::Not => UnaryOp::Not,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn expr(&mut self) -> ExprId {
        self.operators(Mode::Expr, Precedence::Catch)
    }

    pub(super) fn exprs(&mut self) -> Box<[ExprId]> {
        self.separated(K::Comma, Self::expr)
    }

    /// Adds a node that began at `start`, and for which its first token stands.
    pub(super) fn node(&mut self, expr: Expr, start: usize) -> ExprId {
        self.out.expr(expr, self.since(start))
    }

    pub(super) fn node_at(&mut self, expr: Expr, start: usize, anchor: Position) -> ExprId {
        self.out.expr(expr, self.anchored(start, anchor))
    }

    /// Parses operands joined by operators that bind at least as tightly as `least`.
    pub(super) fn operators(&mut self, mode: Mode, least: Precedence) -> ExprId {
        self.nested(|this| this.operator_chain(mode, least))
    }

    fn operator_chain(&mut self, mode: Mode, least: Precedence) -> ExprId {
        let start = self.next;
        let mut left = self.operand(mode);
        let mut previous = Precedence::Catch;
        loop {
            let token = self.token();
            let (op, level) = match token.kind {
                K::Eq => (None, Precedence::Match),
                K::LParen if mode == Mode::Expr => (None, Precedence::Call),
                K::Colon if mode == Mode::Expr => (None, Precedence::Remote),
                kind => match infix(kind) {
                    Some(op) if mode == Mode::Expr || op.precedence() >= Precedence::Compare => {
                        (Some(op), op.precedence())
                    }
                    _ => return left,
                },
            };
            if level < least {
                return left;
            }
            if level == previous && matches!(level, Precedence::Compare | Precedence::Remote) {
                self.expected(if level == Precedence::Compare {
                    "the end of the comparison"
                } else {
                    "`(`"
                });
                return left;
            }
            previous = level;
            if level == Precedence::Call {
                let args = self.delimited(K::LParen, K::RParen, Self::expr);
                left = self.node_at(
                    Expr::Call { callee: left, args },
                    start,
                    self.first_position(left),
                );
                continue;
            }
            self.bump();
            let right = self.operators(mode, level.operands().1);
            let (expr, anchor) = match op {
                Some(op) => (Expr::Binary { op, left, right }, token.at),
                None if level == Precedence::Remote => {
                    (Expr::Remote { module: left, function: right }, token.at)
                }
                None => (Expr::Match { pattern: left, value: right }, self.first_position(left)),
            };
            left = self.node_at(expr, start, anchor);
        }
    }

    fn operand(&mut self, mode: Mode) -> ExprId {
        let start = self.next;
        if let Some(op) = prefix(self.kind()) {
            self.bump();
            let operand = self.operators(mode, Precedence::Prefix);
            return self.node(Expr::Unary { op, operand }, start);
        }
        match self.kind() {
            K::Catch if mode == Mode::Expr => {
                self.bump();
                let value = self.expr();
                self.node(Expr::Catch(value), start)
            }
            K::Hash | K::HashUnderscore => {
                let base = self.hashed(mode, None, start);
                self.updates(mode, base, start, true)
            }
            _ => {
                let base = self.primary(mode);
                self.updates(mode, base, start, false)
            }
        }
    }

    /// Parses an expression that needs no parentheses anywhere.
    pub(super) fn primary(&mut self, mode: Mode) -> ExprId {
        let (start, token) = (self.next, self.token());
        let expr = match token.kind {
            K::Var => Expr::Var(self.bump().name()),
            K::Atom => Expr::Literal(Term::Atom(self.bump().name())),
            K::Integer | K::Float => Expr::Literal(self.bump().number()),
            K::Char => Expr::Char(self.bump().character()),
            K::String => self.strings(),
            K::SigilPrefix => return self.sigil(),
            K::LBrace => Expr::Tuple(self.delimited(K::LBrace, K::RBrace, Self::expr)),
            K::LBracket => self.list(mode),
            K::LBits => self.nested(|this| this.bits(mode)),
            K::LParen => {
                self.bump();
                let inner = self.operators(mode, Precedence::Catch);
                self.close(K::RParen, "`)`", Some(token));
                return inner;
            }
            // The preprocessor has reported it, and what follows may well be sound.
            K::Error => {
                self.bump();
                Expr::Missing
            }
            K::Begin | K::If | K::Case | K::Receive | K::Fun | K::Try | K::Maybe
                if mode == Mode::Expr =>
            {
                self.block()
            }
            _ => {
                self.expected(if mode == Mode::Expr { "an expression" } else { "a pattern" });
                Expr::Missing
            }
        };
        self.node(expr, start)
    }

    fn block(&mut self) -> Expr {
        let keyword = self.bump();
        let (expr, follows) = match keyword.kind {
            K::Begin => (Expr::Block(self.exprs()), "`,` or `end`"),
            K::If => (Expr::If(self.separated(K::Semicolon, Self::if_clause)), "`,`, `;` or `end`"),
            K::Case => {
                let value = self.expr();
                self.close(K::Of, "`of`", Some(keyword));
                (Expr::Case { value, clauses: self.case_clauses() }, "`,`, `;` or `end`")
            }
            K::Receive => (self.receive(), "`,`, `;`, `after` or `end`"),
            K::Try => (self.try_sections(), "`,`, `;` or `end`"),
            K::Maybe => (self.maybe(), "`,`, `else` or `end`"),
            _ if self.at(K::LParen) || (self.at(K::Var) && self.nth(1).kind == K::LParen) => {
                (self.fun_clauses(), "`,`, `;` or `end`")
            }
            _ => return self.fun_reference(),
        };
        self.close(K::End, follows, Some(keyword));
        expr
    }

    fn if_clause(&mut self) -> Clause {
        let start = self.next;
        let guards = self.guards();
        let anchor = self.first_position(guards[0][0]);
        self.expect(K::Arrow);
        Clause {
            patterns: Box::default(),
            guards,
            body: self.exprs(),
            mark: self.mark(start, anchor),
        }
    }

    fn case_clauses(&mut self) -> Box<[Clause]> {
        self.separated(K::Semicolon, |this| {
            let start = this.next;
            let pattern = this.expr();
            this.clause_rest(Box::new([pattern]), start, this.first_position(pattern))
        })
    }

    fn receive(&mut self) -> Expr {
        let clauses = if self.at(K::After) { Box::default() } else { self.case_clauses() };
        let after = self.eat(K::After).then(|| {
            let timeout = self.expr();
            self.expect(K::Arrow);
            After { timeout, body: self.exprs() }
        });
        Expr::Receive { clauses, after }
    }

    fn try_sections(&mut self) -> Expr {
        let body = self.exprs();
        let of_clauses = if self.eat(K::Of) { self.case_clauses() } else { Box::default() };
        if !matches!(self.kind(), K::Catch | K::After) {
            self.expected("`catch` or `after`");
        }
        let catch_clauses = match self.eat(K::Catch) {
            true => self.separated(K::Semicolon, Self::catch_clause),
            false => Box::default(),
        };
        let after = if self.eat(K::After) { self.exprs() } else { Box::default() };
        Expr::Try(Box::new(Try { body, of_clauses, catch_clauses, after }))
    }

    fn catch_clause(&mut self) -> Clause {
        let start = self.next;
        let class = (self.token().is_name() && self.nth(1).kind == K::Colon).then(|| {
            let class = self.primary(Mode::Pattern);
            self.bump();
            class
        });
        let reason = self.operators(Mode::Pattern, Precedence::Catch);
        let stack = if class.is_some() && self.eat(K::Colon) {
            let var = self.expect_as(K::Var, "a variable for the stack trace");
            self.out.expr(Expr::Var(var.name()), var.at)
        } else {
            self.out.expr(Expr::Var("_".into()), self.last_position(reason))
        };
        let class = class.unwrap_or_else(|| {
            self.out.expr(Expr::Literal(Term::atom("throw")), self.first_position(reason))
        });
        let anchor = self.out.source[class];
        let pattern = self.node_at(Expr::Tuple(Box::new([class, reason, stack])), start, anchor);
        self.clause_rest(Box::new([pattern]), start, anchor)
    }

    fn maybe(&mut self) -> Expr {
        let body = self.separated(K::Comma, |this| {
            let (start, pattern) = (this.next, this.expr());
            if !this.at(K::QuestionEq) {
                return pattern;
            }
            let (operator, value) = (this.bump(), this.expr());
            this.node_at(Expr::MaybeMatch { pattern, value }, start, operator.at)
        });
        let start = self.next;
        let otherwise = self
            .eat(K::Else)
            .then(|| Else { clauses: self.case_clauses(), mark: self.out.mark(self.since(start)) });
        Expr::Maybe { body, otherwise }
    }

    fn fun_clauses(&mut self) -> Expr {
        let name = self.at(K::Var).then(|| self.token().name());
        let heads: Box<[(&'a Tok, Clause)]> = self.separated(K::Semicolon, |this| {
            let (start, head) = (this.next, this.token());
            this.eat(K::Var);
            (head, this.clause_with_arguments(start))
        });
        Expr::Fun { name, clauses: self.same_heads(heads.into()) }
    }

    fn fun_reference(&mut self) -> Expr {
        if self.at(K::Atom) && self.nth(1).kind != K::Colon {
            let name = self.bump().name();
            self.expect_as(K::Slash, "`/` and an arity");
            let arity = arity_of(&self.expect_as(K::Integer, "an arity").number());
            return if self.stopped {
                Expr::Missing
            } else {
                Expr::LocalFun(NameArity { name, arity })
            };
        }
        let module = self.fun_part(K::Atom, "`(` or a function's name");
        self.expect(K::Colon);
        let function = self.fun_part(K::Atom, "a function's name");
        self.expect_as(K::Slash, "`/` and an arity");
        Expr::ExternalFun { module, function, arity: self.fun_part(K::Integer, "an arity") }
    }

    fn fun_part(&mut self, literal: K, what: &str) -> ExprId {
        if !self.at(literal) && !self.at(K::Var) {
            self.expected(what);
        }
        self.primary(Mode::Expr)
    }
}
