//! Forms as source text, which parses back to the same forms.

mod expr;
mod types;

use std::fmt::{Display, Write};

use erlcast_term::Term;
use erlcast_term::text::{AtomText, StringText};

use crate::abstract_format;
use crate::ast::*;

/// Indentation stops growing here, so that the text stays linear in the size of the tree.
const MAX_INDENT: usize = 40;

/// The source text of all forms, with a blank line before each function.
pub fn print_module(module: &Module) -> String {
    let mut text = String::new();
    for item in &module.items {
        if matches!(item.form, Form::Function(_)) && !text.is_empty() {
            text.push('\n');
        }
        text.push_str(&print_form(&item.form));
    }
    text
}

/// The source text of a form, up to and including the line end after its full stop.
pub fn print_form(form: &Form) -> String {
    let no_nodes = Nodes::default();
    let mut p =
        Printer { nodes: form.nodes().unwrap_or(&no_nodes), text: String::new(), indent: 0 };
    match form {
        Form::Function(function) => p.join(&function.clauses, ";\n", |p, clause| {
            p.atom(&function.name);
            p.clause_with_arguments(clause);
        }),
        Form::Record(record) => p.record_def(record),
        Form::Type(def) => p.type_def(def),
        Form::Spec(spec) => p.spec("spec", spec),
        Form::Callback(spec) => p.spec("callback", spec),
        Form::Attribute(attribute) => p.attribute(attribute),
    }
    p.text + ".\n"
}

/// The source text of one expression.
pub fn print_expr(nodes: &Nodes, id: ExprId) -> String {
    let mut p = Printer { nodes, text: String::new(), indent: 0 };
    p.expr(id);
    p.text
}

struct Printer<'a> {
    nodes: &'a Nodes,
    text: String,
    indent: usize,
}

impl Printer<'_> {
    fn attribute(&mut self, attribute: &Attribute) {
        match attribute {
            Attribute::Module { name, parameters } => {
                self.put(format_args!("-module({}", AtomText(name)));
                if let Some(parameters) = parameters {
                    self.enclosed(", [", parameters, "]", |p, name| p.put(name));
                }
            }
            Attribute::Export(functions) => {
                self.enclosed("-export([", functions, "]", Self::name_arity)
            }
            Attribute::Import { module, functions } => {
                self.put(format_args!("-import({}", AtomText(module)));
                self.enclosed(", [", functions, "]", Self::name_arity);
            }
            Attribute::ImportRecord { module, records } => {
                self.put(format_args!("-import_record({}", AtomText(module)));
                self.enclosed(", [", records, "]", |p, name| p.atom(name));
            }
            Attribute::File { name, line } => {
                self.put(format_args!("-file({}, {line}", StringText(name)))
            }
            Attribute::Other { name, value } => {
                self.put(format_args!("-{}(", AtomText(name)));
                match (name.as_str(), value, value.as_list().and_then(|_| value.to_text())) {
                    ("doc" | "moduledoc", _, Some(text)) => self.put(StringText(&text)),
                    ("doc", Term::Map(pairs), _) => {
                        self.enclosed("#{", pairs, "}", Self::doc_entry)
                    }
                    _ => self.put(value),
                }
            }
        }
        self.put(")");
    }

    /// The call in `equiv => f(X)` is kept in the abstract format.
    fn doc_entry(&mut self, (key, value): &(Term, Term)) {
        self.put(format_args!("{key} => "));
        match key.is_atom("equiv").then(|| abstract_format::expr_from_term(value)).flatten() {
            Some((nodes, call)) => {
                let mut inner = Printer { nodes: &nodes, text: String::new(), indent: self.indent };
                inner.expr(call);
                self.put(inner.text);
            }
            None => self.put(value),
        }
    }

    fn record_def(&mut self, record: &RecordDef) {
        let (open, close) = if record.native { ("{", "}") } else { (", {", "})") };
        self.put(if record.native { "-record #" } else { "-record(" });
        self.atom(&record.name.text);
        self.enclosed(open, &record.fields, close, |p, field| {
            p.atom(&field.name.text);
            if let Some(default) = field.default {
                p.put(" = ");
                p.expr(default);
            }
            if let Some(ty) = field.ty {
                p.put(" :: ");
                p.ty(ty);
            }
        });
    }

    fn name_arity(&mut self, function: &NameArity) {
        self.put(format_args!("{}/{}", AtomText(&function.name), function.arity));
    }

    fn record_name(&mut self, name: &RecordName) {
        self.put("#");
        match name {
            RecordName::Local(name) => self.atom(&name.text),
            RecordName::Remote(name) => self.remote_name(name),
            RecordName::Any => self.put("_"),
        }
    }

    fn remote_name(&mut self, name: &RemoteName) {
        self.put(format_args!("{}:{}", AtomText(&name.module.text), AtomText(&name.name.text)));
    }

    fn atom(&mut self, name: &str) {
        self.put(AtomText(name));
    }

    fn put(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        _ = write!(self.text, "{text}");
    }

    fn join<T>(&mut self, items: &[T], separator: &str, mut item: impl FnMut(&mut Self, &T)) {
        for (index, value) in items.iter().enumerate() {
            self.put(if index == 0 { "" } else { separator });
            item(self, value);
        }
    }

    fn enclosed<T>(
        &mut self,
        open: &str,
        items: &[T],
        close: &str,
        item: impl FnMut(&mut Self, &T),
    ) {
        self.put(open);
        self.join(items, ", ", item);
        self.put(close);
    }

    /// Prints each item on a line of its own, one level further in.
    fn lines<T>(&mut self, items: &[T], separator: &str, mut item: impl FnMut(&mut Self, &T)) {
        self.indent += 1;
        self.join(items, separator, |p, value| {
            p.line("");
            item(p, value);
        });
        self.indent -= 1;
    }

    fn line(&mut self, text: &str) {
        self.put(format_args!("\n{:1$}{text}", "", self.indent.min(MAX_INDENT) * 4));
    }

    fn parenthesised(&mut self, needed: bool, print: impl FnOnce(&mut Self)) {
        self.put(if needed { "(" } else { "" });
        erlcast_term::with_stack(|| print(self));
        self.put(if needed { ")" } else { "" });
    }
}

fn is_negative(literal: &Term) -> bool {
    literal.compare(&Term::Int(0)).is_lt()
        || matches!(literal, Term::Float(value) if value.0.is_sign_negative())
}
