//! The table of macros.

use std::rc::Rc;

use erlcast_term::{Atom, Term, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Checked;
use crate::ast::Position;
use crate::lexer::{TokenKind as K, Value, lex};
use crate::token::{FormReader, Tok, error_at};
use crate::{FileId, Span};

pub(super) const FEATURES: [&str; 2] = ["compr_assign", "maybe_expr"];

/// A macro's name, and its number of arguments if it has parentheses.
pub(super) type Key = (Atom, Option<usize>);

#[derive(Default)]
pub(super) struct Macros {
    table: FxHashMap<Atom, Entry>,
    /// Macros that are known not to lead back to themselves.
    acyclic: FxHashSet<Key>,
    /// The number of tokens that expansion has handled in this module.
    pub(super) work: usize,
}

#[derive(Default)]
struct Entry {
    predefined: bool,
    /// One for each arity. None for a predefined macro that has no value yet, such as `?MODULE`.
    definitions: Vec<Rc<Definition>>,
}

#[derive(Default)]
pub(super) struct Definition {
    pub(super) parameters: Option<Vec<Atom>>,
    pub(super) body: Vec<Tok>,
    /// The macros that the body calls.
    pub(super) calls: Vec<Key>,
    pub(super) span: Option<Span>,
}

impl Definition {
    pub(super) fn arity(&self) -> Option<usize> {
        self.parameters.as_ref().map(Vec::len)
    }
}

impl Macros {
    pub(super) fn predefined() -> Macros {
        let mut macros = Macros::default();
        let later = ["MODULE", "MODULE_STRING", "BASE_MODULE", "BASE_MODULE_STRING"];
        for name in later.into_iter().chain(["FUNCTION_NAME", "FUNCTION_ARITY"]) {
            macros.table.insert(name.into(), Entry { predefined: true, definitions: Vec::new() });
        }
        for (name, text) in
            [("LINE", "1"), ("MACHINE", "'BEAM'"), ("BEAM", "true"), ("OTP_RELEASE", "29")]
        {
            macros.set(name, Definition { body: tokens_of(text), ..Definition::default() });
        }
        macros.set_feature_test("FEATURE_AVAILABLE", &FEATURES.map(Atom::new_static));
        macros
    }

    fn set(&mut self, name: &str, definition: Definition) {
        let entry = Entry { predefined: true, definitions: vec![Rc::new(definition)] };
        self.table.insert(name.into(), entry);
    }

    /// Makes a predefined macro stand for one atom or string.
    pub(super) fn set_text(&mut self, name: &str, kind: K, text: &Atom) {
        let token = Tok { kind, value: Value::Text(text.clone()), at: Position::default() };
        self.set(name, Definition { body: vec![token], ..Definition::default() });
    }

    /// Makes `?name(X)` test whether `X` is among `features`.
    pub(super) fn set_feature_test(&mut self, name: &str, features: &[Atom]) {
        let tests: Vec<_> = features.iter().rev().map(|name| format!("(X) == {name}")).collect();
        let text =
            if tests.is_empty() { "false".into() } else { format!("({})", tests.join(" orelse ")) };
        let parameters = Some(vec!["X".into()]);
        self.set(name, Definition { parameters, body: tokens_of(&text), ..Definition::default() });
    }

    /// Gives `?MODULE` and its kin their values, if `form` is the attribute that does.
    pub(super) fn note_module(&mut self, form: &[Tok]) {
        let [dash, attribute, open, name, after, ..] = form else { return };
        if [dash.kind, attribute.kind, open.kind, name.kind]
            != [K::Minus, K::Atom, K::LParen, K::Atom]
        {
            return;
        }
        let (atom, string) = match (attribute.text(), after.kind) {
            ("module", K::RParen | K::Comma) => ("MODULE", "MODULE_STRING"),
            ("extends", K::RParen) => ("BASE_MODULE", "BASE_MODULE_STRING"),
            _ => return,
        };
        self.set_text(atom, K::Atom, &name.name());
        self.set_text(string, K::String, &name.name());
    }

    pub(super) fn define_term(&mut self, name: &Atom, value: &Term, at: &Position) -> Checked<()> {
        let body = tokens_of(&value.to_string());
        self.define(name, Definition { body, ..Definition::default() }, at)
    }

    pub(super) fn define(&mut self, name: &Atom, new: Definition, at: &Position) -> Checked<()> {
        let entry = self.table.entry(name.clone()).or_default();
        if entry.predefined {
            let title = format!("macro `?{name}` is predefined and cannot be redefined");
            return Err(error_at("redefined_macro", title, at).into());
        }
        if let Some(old) = entry.definitions.iter().find(|old| old.arity() == new.arity()) {
            let error =
                error_at("redefined_macro", format!("macro `?{name}` is already defined"), at);
            return Err(Box::new(match old.span {
                Some(span) => error.with_secondary(span, "first defined here"),
                None => {
                    error.with_hint(format!("`-D` defines it; guard this with `-ifndef({name}).`"))
                }
            }));
        }
        entry.definitions.push(Rc::new(new));
        self.acyclic.clear();
        Ok(())
    }

    pub(super) fn undefine(&mut self, name: &str) {
        self.table.remove(name);
        self.acyclic.clear();
    }

    pub(super) fn definitions(&self, name: &str) -> &[Rc<Definition>] {
        self.table.get(name).map_or(&[], |entry| &entry.definitions)
    }

    /// Whether `name` is defined, or is predefined and yet to get a value.
    pub(super) fn is_known(&self, name: &str) -> bool {
        self.table.contains_key(name)
    }

    /// The name of a macro that `name` may be a slip for.
    pub(super) fn similar(&self, name: &str) -> Option<&Atom> {
        let close = |other: &&Atom| {
            let (a, b) = (name.to_ascii_lowercase(), other.to_ascii_lowercase());
            let prefix = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
            let suffix = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
            *other != name && prefix + suffix + a.len().min(8) / 4 >= a.len().max(b.len())
        };
        // Searching a huge table for each of many mistakes would be quadratic.
        (self.table.len() <= 2_000).then(|| self.table.keys().filter(close).min())?
    }

    /// A macro that `key` leads to and that leads back to itself, if there is one.
    pub(super) fn find_cycle(&mut self, key: &Key) -> Option<Key> {
        self.find_cycle_from(key, &mut FxHashSet::default())
    }

    fn find_cycle_from(&mut self, key: &Key, entered: &mut FxHashSet<Key>) -> Option<Key> {
        if self.acyclic.contains(key) {
            return None;
        }
        if !entered.insert(key.clone()) {
            return Some(key.clone());
        }
        let with_arity = |arity| self.definitions(&key.0).iter().find(|def| def.arity() == arity);
        let definition = with_arity(key.1).or_else(|| with_arity(None)).cloned();
        let mut calls = definition.iter().flat_map(|definition| &definition.calls);
        let cycle = with_stack(|| calls.find_map(|call| self.find_cycle_from(call, entered)));
        if cycle.is_none() {
            self.acyclic.insert(key.clone());
        }
        cycle
    }
}

fn tokens_of(text: &str) -> Vec<Tok> {
    let mut tokens = Vec::new();
    FormReader::new(FileId(0), &lex(text)).read(&mut tokens);
    tokens
}
