//! Types, their definitions and specs.

use erlcast_term::text::CharText;

use super::{Printer, is_negative};
use crate::ast::*;

impl Printer<'_> {
    pub(super) fn type_def(&mut self, def: &TypeDef) {
        self.put(format_args!("-{} ", def.kind.name()));
        self.atom(&def.name.text);
        self.enclosed("(", &def.parameters, ") :: ", |p, name| p.put(&name.text));
        self.ty(def.body);
    }

    pub(super) fn spec(&mut self, attribute: &str, spec: &Spec) {
        self.put(format_args!("-{attribute} "));
        if let Some(module) = &spec.module {
            self.atom(&module.text);
            self.put(":");
        }
        self.atom(&spec.name.text);
        self.join(&spec.signatures, ";\n    ", |p, &id| p.signature(id));
    }

    fn signature(&mut self, id: TypeId) {
        match &self.nodes[id] {
            Type::Fun { parameters, result, .. } => {
                match parameters {
                    Some(parameters) => self.types("(", parameters, ")"),
                    None => self.put("(...)"),
                }
                self.types(" -> ", &[*result], "");
            }
            Type::Bounded { fun, constraints } => {
                erlcast_term::with_stack(|| self.signature(*fun));
                self.enclosed(" when ", constraints, "", |p, constraint| {
                    p.put(&constraint.var.text);
                    p.types(" :: ", &[constraint.ty], "");
                });
            }
            _ => self.ty(id),
        }
    }

    pub(super) fn ty(&mut self, id: TypeId) {
        self.type_operand(id, Precedence::Catch);
    }

    fn types(&mut self, open: &str, ids: &[TypeId], close: &str) {
        self.enclosed(open, ids, close, |p, &id| p.ty(id));
    }

    fn type_operand(&mut self, id: TypeId, least: Precedence) {
        let precedence = match &self.nodes[id] {
            Type::Annotated { .. } | Type::Union(_) => Precedence::Catch,
            Type::Range { .. } => Precedence::Compare,
            Type::Binary { op, .. } => op.precedence(),
            Type::Unary { .. } => Precedence::Prefix,
            Type::Literal(value) if is_negative(value) => Precedence::Prefix,
            _ => Precedence::Primary,
        };
        self.parenthesised(precedence < least, |p| p.bare_type(id));
    }

    fn bare_type(&mut self, id: TypeId) {
        match &self.nodes[id] {
            Type::Missing => self.put("?MISSING"),
            Type::Var(name) => self.put(name),
            Type::Literal(value) => self.put(value),
            Type::Char(c) => self.put(CharText(*c)),
            Type::Annotated { name, ty } => {
                self.put(&name.text);
                self.types(" :: ", &[*ty], "");
            }
            Type::Union(members) => {
                self.join(members, " | ", |p, &member| p.type_operand(member, Precedence::Compare));
            }
            Type::Range { low, high } => self.type_infix(*low, "..", *high, Precedence::Compare),
            Type::Unary { op, operand } => {
                self.put(op.name());
                self.put(if matches!(op, UnaryOp::Not | UnaryOp::Bnot) { " " } else { "" });
                self.type_operand(*operand, Precedence::Primary);
            }
            Type::Binary { op, left, right } => {
                self.type_infix(*left, &format!(" {} ", op.name()), *right, op.precedence());
            }
            Type::Builtin { name, args } if name == "fun" && args.is_empty() => self.put("fun()"),
            Type::Builtin { name, args } if name == "nil" && args.is_empty() => self.put("[]"),
            Type::Builtin { name, args } if name == "list" && args.len() == 1 => {
                self.types("[", args, "]")
            }
            Type::Builtin { name, args } | Type::User { name, args } => {
                self.atom(name);
                self.types("(", args, ")");
            }
            Type::Remote { name, args } => {
                self.remote_name(name);
                self.types("(", args, ")");
            }
            Type::Tuple(items) => self.types("{", items, "}"),
            Type::Map(fields) => self.enclosed("#{", fields, "}", |p, field| {
                p.ty(field.key);
                p.types(if field.exact { " := " } else { " => " }, &[field.value], "");
            }),
            Type::Record { name, fields } => {
                self.record_name(name);
                self.enclosed("{", fields, "}", |p, field| {
                    p.atom(&field.name.text);
                    p.types(" :: ", &[field.ty], "");
                });
            }
            Type::Bits { base, unit } => {
                self.put("<<_:");
                self.type_operand(*base, Precedence::Primary);
                self.put(", _:_*");
                self.type_operand(*unit, Precedence::Primary);
                self.put(">>");
            }
            Type::Fun { .. } | Type::Bounded { .. } => {
                self.put("fun(");
                self.signature(id);
                self.put(")");
            }
        }
    }

    fn type_infix(&mut self, left: TypeId, operator: &str, right: TypeId, precedence: Precedence) {
        let (least_left, least_right) = precedence.operands();
        self.type_operand(left, least_left);
        self.put(operator);
        self.type_operand(right, least_right);
    }
}
