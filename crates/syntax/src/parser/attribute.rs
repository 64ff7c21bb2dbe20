//! Attributes: records, types, specs, and those whose arguments are plain terms.

use std::sync::Arc;

use erlcast_term::{Atom, Term};

use super::{Parser, arity_of};
use crate::ast::*;
use crate::lexer::TokenKind as K;
use crate::token::Tok;
use crate::{Diagnostic, abstract_format, constant};

impl Parser<'_> {
    /// Parses from the `-` on. A broken attribute still gives a form if it names what it defines.
    pub(super) fn attribute(&mut self) -> Option<Form> {
        self.bump();
        let name = self.expect_as(K::Atom, "an attribute's name");
        let form = match (name.text(), TypeDefKind::from_name(name.text())) {
            (_, Some(kind)) => self.parenthesised(|this| this.type_def(kind)).map(Form::Type),
            ("record", _) => self.parenthesised(Self::record_def).map(Form::Record),
            ("spec", _) => self.parenthesised(Self::spec).map(Form::Spec),
            ("callback", _) => self.parenthesised(Self::spec).map(Form::Callback),
            _ => {
                let args = self.attribute_arguments();
                self.close(K::Dot, "`.`", None);
                let attribute = self.plain_attribute(name, &args);
                let entries = self.elements(args[args.len() - 1]).0;
                let source = &mut self.out.source;
                source.entries = entries.iter().map(|&entry| source[entry]).collect();
                (source.exprs, source.marks, source.cells) = Default::default();
                return attribute.map(|attribute| Form::Attribute(Arc::new(attribute)));
            }
        };
        self.close(K::Dot, "`.`", None);
        form
    }

    fn parenthesised<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<Arc<T>> {
        let opening = self.at(K::LParen).then(|| self.bump());
        let parsed = rule(self);
        if opening.is_some() {
            self.close(K::RParen, "`)`", opening);
        }
        parsed.map(Arc::new)
    }

    fn type_def(&mut self, kind: TypeDefKind) -> Option<TypeDef> {
        let name = self.name(K::Atom, "a type's name");
        let parameters = self.delimited(K::LParen, K::RParen, Self::type_variable);
        self.expect(K::ColonColon);
        let body = self.top_type();
        (!name.text.is_empty() || !self.stopped).then(|| TypeDef {
            kind,
            name,
            parameters,
            body,
            nodes: self.out.take_nodes(),
        })
    }

    fn record_def(&mut self) -> Option<RecordDef> {
        let native = self.eat(K::Hash);
        let name = if native { self.record_word() } else { self.name(K::Atom, "a record's name") };
        if self.stopped {
            return None;
        }
        if !native {
            self.expect(K::Comma);
        }
        let fields = self.delimited(K::LBrace, K::RBrace, |this| {
            let (start, name) = (this.next, this.name(K::Atom, "a field's name"));
            let default = this.eat(K::Eq).then(|| this.expr());
            let ty = this.eat(K::ColonColon).then(|| this.top_type());
            FieldDef { name, default, ty, mark: this.out.mark(this.since(start)) }
        });
        // The field at which parsing stopped may have no name.
        let named = |field: &FieldDef| !self.stopped || !field.name.text.is_empty();
        let fields = fields.into_iter().filter(named).collect();
        Some(RecordDef { name, native, fields, nodes: self.out.take_nodes() })
    }

    fn spec(&mut self) -> Option<Spec> {
        let mut name = self.name(K::Atom, "a function's name");
        let mut module = None;
        if self.eat(K::Colon) {
            module = Some(std::mem::replace(&mut name, self.name(K::Atom, "a function's name")));
        }
        let signatures = self.separated(K::Semicolon, Self::signature);
        let first = match self.out.nodes[signatures[0]] {
            Type::Bounded { fun, .. } => fun,
            _ => signatures[0],
        };
        let Type::Fun { parameters: Some(parameters), .. } = &self.out.nodes[first] else {
            self.complain(
                "bad_attribute",
                "a spec must list its parameters",
                self.out.source[first],
            );
            return None;
        };
        let arity = parameters.len() as u32;
        // The arity of a broken spec is a guess, which would not match its function.
        (!self.stopped).then(|| Spec {
            module,
            name,
            arity,
            signatures,
            nodes: self.out.take_nodes(),
        })
    }

    /// Parses one or more arguments, which need no parentheses.
    fn attribute_arguments(&mut self) -> Box<[ExprId]> {
        let start = self.next;
        if self.at(K::LParen) {
            let (opening, args) = (self.bump(), self.exprs());
            self.close_list(K::RParen, opening);
            let next_form = self.token().at.column == 1;
            if args.len() > 1 || next_form || matches!(self.kind(), K::Dot | K::Eof) {
                return args;
            }
            self.next = start;
        }
        self.exprs()
    }

    fn plain_attribute(&mut self, name: &Tok, args: &[ExprId]) -> Option<Attribute> {
        let first = self.out.nodes[args[0]].clone();
        let usage = match (name.text(), first, &args[1..]) {
            ("module", Expr::Literal(Term::Atom(name)), rest @ ([] | [_])) => {
                let parameters = rest.first().map(|&list| {
                    self.entries(list, "a variable", |nodes, id| match &nodes[id] {
                        Expr::Var(name) => Some(name.clone()),
                        _ => None,
                    })
                });
                return Some(Attribute::Module { name, parameters });
            }
            ("export", _, []) => return Some(Attribute::Export(self.functions(args[0]))),
            ("import", Expr::Literal(Term::Atom(module)), &[list]) => {
                return Some(Attribute::Import { module, functions: self.functions(list) });
            }
            ("import_record", Expr::Literal(Term::Atom(module)), &[list]) => {
                let records =
                    self.entries(list, "a record's name", |nodes, id| nodes[id].as_atom().cloned());
                return Some(Attribute::ImportRecord { module, records });
            }
            ("module", ..) => "-module(name).",
            ("export", ..) => "-export([name/Arity, ...]).",
            ("import", ..) => "-import(module, [name/Arity, ...]).",
            ("import_record", ..) => "-import_record(module, [name, ...]).",
            ("native_record", ..) => "-record #name{field, ...}.",
            ("file", ..) => "-file(\"name\", Line).",
            (text, _, rest) => {
                let (value, usage) = match text {
                    "doc" | "moduledoc" => (self.documentation(text, args[0]), "-doc \"Text\"."),
                    _ => (constant::term(&self.out.nodes, args[0], true), "-name(ConstantTerm)."),
                };
                match value {
                    Some(value) if rest.is_empty() => {
                        return Some(Attribute::Other { name: name.name(), value });
                    }
                    _ => usage,
                }
            }
        };
        let second = args.get(1).filter(|_| !matches!(name.text(), "module" | "doc" | "moduledoc"));
        let culprit = *second.unwrap_or(&args[0]);
        let title = format!("malformed `-{}` attribute", name.text());
        let error = Diagnostic::error("bad_attribute", title, self.out.source[culprit].span)
            .at(&self.first_position(culprit), &self.out.source);
        self.report(error.with_hint(format!("its form is `{usage}`")));
        None
    }

    fn documentation(&self, attribute: &str, id: ExprId) -> Option<Term> {
        let nodes = &self.out.nodes;
        match &nodes[id] {
            Expr::Literal(Term::Atom(name)) if matches!(&**name, "true" | "false" | "hidden") => {
                nodes[id].literal()
            }
            Expr::String(_) | Expr::Bits(_) => constant::term(nodes, id, false),
            Expr::Tuple(_) => constant::term(nodes, id, false)
                .filter(|tuple| matches!(tuple.as_tuple(), Some([tag, _]) if tag.is_atom("file"))),
            Expr::Map { base: None, fields } => {
                let pair = |field: &MapField| {
                    let key = constant::term(nodes, field.key, false).filter(|_| !field.exact)?;
                    let value = match nodes[field.value] {
                        Expr::Call { .. } if attribute == "doc" && key.is_atom("equiv") => {
                            abstract_format::expr_to_term(nodes, &self.out.source, field.value)
                        }
                        _ => constant::term(nodes, field.value, true),
                    };
                    Some((key, value?))
                };
                fields.iter().map(pair).collect::<Option<Vec<_>>>().map(Term::map)
            }
            _ => None,
        }
    }

    fn functions(&mut self, list: ExprId) -> Vec<NameArity> {
        self.entries(list, "a function as `name/Arity`", |nodes, id| {
            let Expr::Binary { op: BinaryOp::FloatDiv, left, right } = nodes[id] else {
                return None;
            };
            let Expr::Literal(arity @ (Term::Int(_) | Term::Big(_))) = &nodes[right] else {
                return None;
            };
            Some(NameArity { name: Atom::clone(nodes[left].as_atom()?), arity: arity_of(arity) })
        })
    }

    /// Reads the elements of a list up to the first that `read` refuses, which is reported.
    fn entries<T>(
        &mut self,
        list: ExprId,
        what: &str,
        read: fn(&Nodes, ExprId) -> Option<T>,
    ) -> Vec<T> {
        let (elements, is_list) = self.elements(list);
        if !is_list {
            self.complain("bad_attribute", "expected a list in brackets", self.out.source[list]);
            return Vec::new();
        }
        let entries: Vec<T> = elements.iter().map_while(|&id| read(&self.out.nodes, id)).collect();
        if let Some(&culprit) = elements.get(entries.len()) {
            // `erlc` blames the cell of a wrong element, and the first cell is at the bracket.
            let is_fraction =
                matches!(self.out.nodes[culprit], Expr::Binary { op: BinaryOp::FloatDiv, .. });
            let blamed = if entries.is_empty() && !is_fraction { list } else { culprit };
            let at =
                Position { span: self.out.source[culprit].span, ..self.first_position(blamed) };
            self.complain("bad_attribute", format!("expected {what}"), at);
        }
        entries
    }

    /// The elements of `id` and true if it is a proper list, or else `id` alone and false.
    fn elements(&self, id: ExprId) -> (Vec<ExprId>, bool) {
        let (mut elements, mut rest) = (Vec::new(), id);
        while let Expr::List { items, tail } = &self.out.nodes[rest] {
            elements.extend_from_slice(items);
            rest = *tail;
        }
        match self.out.nodes[rest] {
            Expr::Literal(Term::Nil) => (elements, true),
            _ => (vec![id], false),
        }
    }
}
