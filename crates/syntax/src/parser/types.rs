//! Types and signatures.

use erlcast_term::{Atom, Term};

use super::Parser;
use super::expr::{infix, prefix};
use crate::ast::*;
use crate::builtins::is_builtin_type;
use crate::lexer::TokenKind as K;

impl Parser<'_> {
    pub(super) fn signature(&mut self) -> TypeId {
        let start = self.next;
        let fun = self.fun_type();
        if !self.eat(K::When) {
            return fun;
        }
        let constraints = self.separated(K::Comma, Self::constraint);
        self.type_node(Type::Bounded { fun, constraints }, start)
    }

    fn constraint(&mut self) -> Constraint {
        let start = self.next;
        let old_style = self.at(K::Atom) && self.token().text() == "is_subtype";
        if old_style {
            self.bump();
            self.expect(K::LParen);
        }
        let anchor = self.token().at;
        let var = self.type_variable();
        self.expect(if old_style { K::Comma } else { K::ColonColon });
        let ty = self.top_type();
        if old_style {
            self.expect(K::RParen);
        }
        Constraint { var, ty, mark: self.mark(start, anchor) }
    }

    pub(super) fn type_variable(&mut self) -> Name {
        if self.at(K::Var) && self.token().text() == "_" {
            self.complain("bad_type_variable", "`_` cannot name a type variable", self.token().at);
        }
        self.name(K::Var, "a type variable")
    }

    fn type_node(&mut self, ty: Type, start: usize) -> TypeId {
        self.out.ty(ty, self.since(start))
    }

    pub(super) fn top_type(&mut self) -> TypeId {
        let start = self.next;
        let members = self.separated(K::Bar, |this| this.nested(Self::union_member));
        let [first, .., last] = members[..] else { return members[0] };
        // `a | (b | c)` is one union, though `(a | b) | c` is two.
        let members = match &self.out.nodes[last] {
            Type::Union(inner) => {
                members[..members.len() - 1].iter().chain(inner).copied().collect()
            }
            _ => members,
        };
        self.out.ty(Type::Union(members), self.anchored(start, self.first_type_position(first)))
    }

    fn union_member(&mut self) -> TypeId {
        if !self.at(K::Var) || self.nth(1).kind != K::ColonColon {
            return self.range();
        }
        let (start, name) = (self.next, self.name(K::Var, "a variable"));
        self.bump();
        let ty = self.top_type();
        self.type_node(Type::Annotated { name, ty }, start)
    }

    fn range(&mut self) -> TypeId {
        let (start, low) = (self.next, self.type_operators(Precedence::Add));
        if !self.eat(K::DotDot) {
            return low;
        }
        let high = self.type_operators(Precedence::Add);
        self.out.ty(Type::Range { low, high }, self.anchored(start, self.out.source[low]))
    }

    fn type_operators(&mut self, least: Precedence) -> TypeId {
        let start = self.next;
        let mut left = match prefix(self.kind()) {
            Some(op) => {
                self.bump();
                let operand = self.nested(|this| this.type_operators(Precedence::Prefix));
                self.type_node(Type::Unary { op, operand }, start)
            }
            None => self.primary_type(),
        };
        while let Some(op) = infix(self.kind()).filter(|op| op.precedence() >= least) {
            let (operator, right) =
                (self.bump(), self.type_operators(op.precedence().operands().1));
            left = self.out.ty(Type::Binary { op, left, right }, self.anchored(start, operator.at));
        }
        left
    }

    fn primary_type(&mut self) -> TypeId {
        let (start, token) = (self.next, self.token());
        let ty = match token.kind {
            K::Var => Type::Var(self.bump().name()),
            K::Integer => Type::Literal(self.bump().number()),
            K::Char => Type::Char(self.bump().character()),
            K::Atom => self.named_type(),
            K::LBrace => Type::Tuple(self.delimited(K::LBrace, K::RBrace, Self::top_type)),
            K::LBracket => self.list_type(),
            K::LBits => self.nested(Self::bits_type),
            K::Hash => self.hashed_type(),
            K::LParen => {
                self.bump();
                let inner = self.top_type();
                self.close(K::RParen, "`)`", Some(token));
                return inner;
            }
            K::Fun => {
                self.bump();
                let opening = self.expect(K::LParen);
                if !self.eat(K::RParen) {
                    let fun = self.fun_type();
                    self.close(K::RParen, "`)`", Some(opening));
                    return fun;
                }
                builtin("fun", [])
            }
            K::Error => {
                self.bump();
                Type::Missing
            }
            _ => {
                self.expected("a type");
                Type::Missing
            }
        };
        self.type_node(ty, start)
    }

    fn type_arguments(&mut self) -> Box<[TypeId]> {
        self.delimited(K::LParen, K::RParen, Self::top_type)
    }

    fn named_type(&mut self) -> Type {
        match self.nth(1).kind {
            K::Colon => {
                let module = self.name(K::Atom, "a module");
                self.bump();
                let name =
                    Box::new(RemoteName { module, name: self.name(K::Atom, "a type's name") });
                Type::Remote { name, args: self.type_arguments() }
            }
            K::LParen => {
                let (name, args) = (self.bump().name(), self.type_arguments());
                match is_builtin_type(&name, args.len()) {
                    true => Type::Builtin { name, args },
                    false => Type::User { name, args },
                }
            }
            _ => Type::Literal(Term::Atom(self.bump().name())),
        }
    }

    fn list_type(&mut self) -> Type {
        let opening = self.bump();
        if self.eat(K::RBracket) {
            return builtin("nil", []);
        }
        let element = self.top_type();
        let nonempty = self.eat(K::Comma);
        if nonempty {
            self.expect_as(K::Ellipsis, "`...`, as a list type has one type of element");
        }
        self.close(K::RBracket, "`]`", Some(opening));
        builtin(if nonempty { "nonempty_list" } else { "list" }, [element])
    }

    fn bits_type(&mut self) -> Type {
        let opening = self.bump();
        let (mut base, mut unit) = (None, None);
        if !self.at(K::RBits) {
            self.underscore_before(K::Colon);
            let has_base = !self.at(K::Var) || self.nth(1).kind != K::Star;
            base = has_base.then(|| self.range());
            if has_base && self.eat(K::Comma) {
                self.underscore_before(K::Colon);
                self.underscore_before(K::Star);
                unit = Some(self.range());
            } else if !has_base {
                self.underscore_before(K::Star);
                unit = Some(self.range());
            }
        }
        self.close(K::RBits, "`>>`", Some(opening));
        let at = Position { column: 0, ..opening.at };
        let mut zero = || self.out.ty(Type::Literal(Term::Int(0)), at);
        Type::Bits { base: base.unwrap_or_else(&mut zero), unit: unit.unwrap_or_else(zero) }
    }

    fn underscore_before(&mut self, kind: K) {
        if self.token().text() != "_" {
            self.expected("`_`, as in `<<_:Size, _:_*Unit>>`");
        }
        self.expect_as(K::Var, "`_`");
        self.expect(kind);
    }

    fn hashed_type(&mut self) -> Type {
        self.bump();
        if self.at(K::LBrace) {
            return Type::Map(self.delimited(K::LBrace, K::RBrace, |this| {
                let (start, key) = (this.next, this.top_type());
                let (exact, anchor) = this.map_operator();
                MapFieldType { key, exact, value: this.top_type(), mark: this.mark(start, anchor) }
            }));
        }
        if !self.at(K::Atom) {
            self.expected("a record's name as an atom, or `{`");
        }
        let name = self.record_name();
        let fields = self.delimited(K::LBrace, K::RBrace, |this| {
            let (start, name) = (this.next, this.name(K::Atom, "a field's name"));
            this.expect(K::ColonColon);
            FieldType { name, ty: this.top_type(), mark: this.out.mark(this.since(start)) }
        });
        Type::Record { name, fields }
    }

    fn fun_type(&mut self) -> TypeId {
        let start = self.next;
        let parameters = if self.at(K::LParen) && self.nth(1).kind == K::Ellipsis {
            self.next += 2;
            self.expect(K::RParen);
            None
        } else {
            Some(self.type_arguments())
        };
        let mark = self.out.mark(self.since(start));
        self.expect(K::Arrow);
        let result = self.top_type();
        self.type_node(Type::Fun { parameters, mark, result }, start)
    }
}

fn builtin<const N: usize>(name: &'static str, args: [TypeId; N]) -> Type {
    Type::Builtin { name: Atom::new_static(name), args: Box::new(args) }
}
