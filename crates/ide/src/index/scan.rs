//! Tells from the tokens around each name what it stands for.

use std::ops::Range;

use erlcast_syntax::{FileId, TokenKind as K, parse_term};
use erlcast_term::Atom;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Declaration, Index, Kind, Name, Occurrence, Role};
use crate::structure::{Form, Structure};

pub(super) fn scan(tokens: &Structure, module: &Atom) -> Index {
    let mut scanner = Scanner {
        tokens,
        module,
        index: Index::default(),
        numbers: FxHashMap::default(),
        is_taken: vec![false; tokens.tokens.len()],
        specs: FxHashMap::default(),
        docs: Vec::new(),
        module_docs: Vec::new(),
        loose_atoms: FxHashSet::default(),
    };
    tokens.forms.iter().for_each(|form| scanner.form(form));
    scanner.finish()
}

struct Scanner<'a> {
    tokens: &'a Structure,
    /// The value of `?MODULE`.
    module: &'a Atom,
    index: Index,
    numbers: FxHashMap<Name, u32>,
    /// The tokens that have an occurrence.
    is_taken: Vec<bool>,
    specs: FxHashMap<Name, Range<u32>>,
    /// The `-doc` attributes that wait for what they describe.
    docs: Vec<Range<u32>>,
    module_docs: Vec<Range<u32>>,
    loose_atoms: FxHashSet<Atom>,
}

impl Scanner<'_> {
    fn form(&mut self, form: &Form) {
        let t = self.tokens;
        let attribute = t.attribute(form);
        if let Some(attribute) = attribute {
            self.attribute(attribute, form);
        } else if let [first, others @ ..] = &form.heads[..] {
            self.declare(self.applied(Kind::Function, *first), *first, form.tokens.clone());
            for &head in others {
                self.note(self.applied(Kind::Function, head), head, Role::Definition);
            }
        }

        let is_define = attribute == Some("define");
        let has_macros = is_define || form.tokens.clone().any(|at| t.kind(at) == K::Question);
        for at in form.tokens.clone().skip(if attribute.is_some() { 2 } else { 0 }) {
            match t.kind(at) {
                K::Question => self.macro_call(at),
                K::Hash => self.record(at),
                K::Atom if !self.is_taken[at] => {
                    self.atom(at);
                    // In the body of a macro, `t()` may as well be a type.
                    if has_macros && (is_define || !self.is_taken[at]) {
                        self.loose_atoms.insert(t.name(at));
                    }
                }
                _ => {}
            }
        }
    }

    fn attribute(&mut self, attribute: &str, form: &Form) {
        let t = self.tokens;
        let (first, whole) = (t.first_argument(form), form.tokens.clone());
        if first >= whole.end {
            return;
        }
        let named = |kind| Name::new(kind, t.name(first));
        match (attribute, t.kind(first)) {
            ("module", K::Atom) => self.declare(named(Kind::Module), first, whole),
            ("behaviour" | "behavior", K::Atom) => {
                self.index.behaviours.push(t.name(first));
                self.note(named(Kind::Module), first, Role::Mention);
            }
            ("include" | "include_lib", K::String) => self.include(attribute, first),
            ("define", K::Atom | K::Var) => self.declare(self.macro_name(first), first, whole),
            ("ifdef" | "ifndef" | "undef", K::Atom | K::Var) => {
                self.note(named(Kind::Macro), first, Role::Mention);
            }
            ("record", _) => self.record_definition(first, whole),
            ("type" | "opaque" | "nominal", K::Atom) => {
                self.declare(self.applied(Kind::Type, first), first, whole);
            }
            ("callback", K::Atom) => {
                self.declare(self.applied(Kind::Callback, first), first, whole)
            }
            ("spec", K::Atom) => {
                let at = if t.kind(first + 1) == K::Colon { first + 2 } else { first };
                let name = self.applied(Kind::Function, at);
                self.specs.insert(name.clone(), t.extent(whole));
                self.note(name, at, Role::Mention);
            }
            ("doc", _) => self.docs.push(t.extent(whole)),
            ("moduledoc", _) => self.module_docs.push(t.extent(whole)),
            ("define" | "if" | "elif", _) => {}
            _ => self.listed_names(attribute, first..whole.end),
        }
    }

    fn include(&mut self, directive: &str, at: usize) {
        let path = parse_term(FileId(0), self.tokens.text(at)).ok().and_then(|it| it.to_text());
        let Some(path) = path else { return };
        let application = path.split('/').next().filter(|_| directive == "include_lib");
        let name = Name::new(Kind::Header, Atom::new(&path)).in_module(application.map(Atom::new));
        self.note(name, at, Role::Mention);
    }

    /// The `f/1` and `{f, 1}` in an attribute such as `-export` or `-compile`.
    fn listed_names(&mut self, attribute: &str, arguments: Range<usize>) {
        let t = self.tokens;
        let first = arguments.start;
        let is_import = matches!(attribute, "import" | "import_record") && t.kind(first) == K::Atom;
        let module = is_import.then(|| t.name(first));
        if let Some(module) = &module {
            self.note(Name::new(Kind::Module, module.clone()), first, Role::Mention);
        }
        let kind = match attribute {
            "export_type" => Kind::Type,
            "optional_callbacks" => Kind::Callback,
            "export_record" | "import_record" => Kind::Record,
            _ => Kind::Function,
        };
        let has_pairs = matches!(attribute, "compile" | "deprecated" | "dialyzer" | "on_load");
        for at in arguments.skip(is_import.into()).filter(|&at| t.kind(at) == K::Atom) {
            self.index.exports_all |= attribute == "compile" && t.text(at) == "export_all";
            let name = Name::new(kind, t.name(at)).in_module(module.clone());
            let (name, role) = match (t.kind_before(at, 1), t.kind(at + 1), integer(t, at + 2)) {
                _ if kind == Kind::Record => (name, Role::Mention),
                (_, K::Slash, Some(arity)) => (name.with_arity(arity), Role::Mention),
                (K::LBrace, K::Comma, Some(arity)) if has_pairs => {
                    (name.with_arity(arity), Role::Data)
                }
                _ => continue,
            };
            if is_import {
                self.index.imports.push(name.clone());
            } else if attribute.starts_with("export") {
                self.index.exports.push(name.clone());
            }
            self.note(name, at, role);
        }
    }

    fn record_definition(&mut self, first: usize, whole: Range<usize>) {
        let t = self.tokens;
        let start = first + usize::from(t.kind(first) == K::Hash);
        let Some((text, at)) = record_word(t, self.module, start) else { return };
        let record = Name::new(Kind::Record, text);
        self.declare(record.clone(), at, whole);
        let brace = at + 1 + usize::from(t.kind(at + 1) == K::Comma);
        if t.kind(brace) == K::LBrace {
            for field in t.items(brace).into_iter().filter(|it| t.kind(it.start) == K::Atom) {
                self.declare(record.field(t.name(field.start)), field.start, field);
            }
        }
    }

    fn macro_call(&mut self, question: usize) {
        let t = self.tokens;
        let is_quotation = t.kind_before(question, 1) == K::Question;
        if matches!(t.kind(question + 1), K::Atom | K::Var) && !is_quotation {
            self.note(self.macro_name(question + 1), question + 1, Role::Mention);
        }
    }

    fn macro_name(&self, at: usize) -> Name {
        let has_arguments = self.tokens.kind(at + 1) == K::LParen;
        let arity = has_arguments.then(|| self.tokens.item_count(at + 1));
        Name { arity, ..Name::new(Kind::Macro, self.tokens.name(at)) }
    }

    fn record(&mut self, hash: usize) {
        let t = self.tokens;
        let Some((record, at)) = record_after(t, self.module, hash) else { return };
        if let Some(module) = record.module.clone().filter(|_| t.kind(hash + 1) == K::Atom) {
            self.note(Name::new(Kind::Module, module), hash + 1, Role::Mention);
        }
        match (t.kind(at + 1), t.kind(at + 2)) {
            (K::Period, K::Atom) => self.note(record.field(t.name(at + 2)), at + 2, Role::Mention),
            (K::LBrace, _) => {
                for field in t.items(at + 1).into_iter().filter(|it| t.kind(it.start) == K::Atom) {
                    self.note(record.field(t.name(field.start)), field.start, Role::Mention);
                }
            }
            _ => {}
        }
        if t.kind_before(at, 1) != K::Question {
            self.note(record, at, Role::Mention);
        }
    }

    fn atom(&mut self, at: usize) {
        let t = self.tokens;
        let (module, start) = match qualifier(t, at) {
            Qualifier::None => (None, at),
            Qualifier::Own => (None, at - 3),
            Qualifier::Module(module) => (Some(module), at - 2),
            Qualifier::Computed => return,
        };
        let named = |kind| Name::new(kind, t.name(at)).in_module(module.clone());
        let is_after_fun = t.kind_before(start, 1) == K::Fun;
        match t.kind(at + 1) {
            K::LParen if t.tokens[at].is_in_type => {
                self.note(self.applied(Kind::Type, at).in_module(module), at, Role::Mention);
            }
            K::LParen => {
                self.note(self.applied(Kind::Function, at).in_module(module), at, Role::Call);
                self.record_argument(at);
            }
            K::Slash if is_after_fun => {
                let name = Name { arity: integer(t, at + 2), ..named(Kind::Function) };
                self.note(name, at, Role::Call);
            }
            K::Colon if is_after_fun || t.kind(at + 3) == K::LParen => {
                self.note(named(Kind::Module), at, Role::Mention);
            }
            K::Comma if t.kind_before(at, 1) == K::Comma => self.function_in_data(at),
            _ => {}
        }
    }

    /// The record in `is_record(Term, r)` and `record_info(fields, r)`.
    fn record_argument(&mut self, callee: usize) {
        let t = self.tokens;
        if matches!(t.text(callee), "is_record" | "record_info")
            && let [_, record] = &t.items(callee + 1)[..]
            && record.len() == 1
            && t.kind(record.start) == K::Atom
        {
            self.note(Name::new(Kind::Record, t.name(record.start)), record.start, Role::Mention);
        }
    }

    /// The `f` of `spawn(m, f, [A])` or `{?MODULE, f, []}`.
    fn function_in_data(&mut self, at: usize) {
        let t = self.tokens;
        let module = match (t.kind_before(at, 3), t.kind_before(at, 2)) {
            _ if t.is_own_module(at.wrapping_sub(3)) => None,
            (K::LParen | K::LBrace | K::Comma, K::Atom) => Some(t.name(at - 2)),
            _ => return,
        };
        let list = at + 2;
        let close = t.tokens.get(list).filter(|it| it.kind == K::LBracket).and_then(|it| it.close);
        let is_literal = close.is_some_and(|close| {
            let ends_item = matches!(t.kind(close + 1), K::Comma | K::RParen | K::RBrace);
            ends_item && !has_tail(t, list, close)
        });
        let callee = t.parent(at).map_or("", |open| t.text(open.wrapping_sub(1)));
        if is_literal || callee == "apply" || callee.starts_with("spawn") {
            let arity = is_literal.then(|| t.item_count(list));
            self.note(
                Name { arity, module, ..Name::new(Kind::Function, t.name(at)) },
                at,
                Role::Data,
            );
        }
    }

    /// The name at `at`, with the number of arguments that follow it.
    fn applied(&self, kind: Kind, at: usize) -> Name {
        let t = self.tokens;
        let arity = if t.kind(at + 1) == K::LParen { t.item_count(at + 1) } else { 0 };
        Name::new(kind, t.name(at)).with_arity(arity)
    }

    fn declare(&mut self, name: Name, at: usize, whole: Range<usize>) {
        let t = self.tokens;
        if !whole.contains(&at) {
            return;
        }
        let takes_docs = matches!(name.kind, Kind::Function | Kind::Type | Kind::Callback);
        self.index.declarations.push(Declaration {
            name: name.clone(),
            name_range: t.range(at),
            range: t.extent(whole),
            spec: None,
            docs: if takes_docs { std::mem::take(&mut self.docs) } else { Vec::new() },
        });
        self.note(name, at, Role::Definition);
    }

    /// Adds an occurrence, unless the token has one.
    fn note(&mut self, name: Name, at: usize, role: Role) {
        if self.is_taken.get_mut(at).is_none_or(|it| std::mem::replace(it, true)) {
            return;
        }
        let names = &mut self.index.names;
        let name = *self.numbers.entry(name).or_insert_with_key(|name| {
            names.push(name.clone());
            names.len() as u32 - 1
        });
        self.index.occurrences.push(Occurrence { range: self.tokens.range(at), name, role });
    }

    fn finish(mut self) -> Index {
        let mut index = self.index;
        for declaration in &mut index.declarations {
            declaration.spec = self.specs.get(&declaration.name).cloned();
            if declaration.name.kind == Kind::Module {
                declaration.docs = std::mem::take(&mut self.module_docs);
            }
        }
        index.loose_atoms = self.loose_atoms.into_iter().collect();
        index.loose_atoms.sort_unstable();
        index.exports.sort_unstable();
        index.occurrences.sort_by_key(|it| it.range.start);
        index.names.shrink_to_fit();
        index.occurrences.shrink_to_fit();
        index.declarations.shrink_to_fit();
        index
    }
}

/// What stands before a name and a colon.
pub(crate) enum Qualifier {
    /// There is no colon.
    None,
    /// `?MODULE`.
    Own,
    Module(Atom),
    Computed,
}

pub(crate) fn qualifier(t: &Structure, name: usize) -> Qualifier {
    match (t.kind_before(name, 3), t.kind_before(name, 2), t.kind_before(name, 1)) {
        (_, _, last) if last != K::Colon => Qualifier::None,
        _ if t.is_own_module(name.wrapping_sub(3)) => Qualifier::Own,
        (K::Question | K::Period, _, _) => Qualifier::Computed,
        (_, K::Atom, _) => Qualifier::Module(t.name(name - 2)),
        _ => Qualifier::Computed,
    }
}

/// The record whose `#r` or `#m:r` ends just before the token `at`.
pub(crate) fn record_before(t: &Structure, module: &Atom, at: usize) -> Option<Name> {
    let hash = (at.saturating_sub(6)..at).rfind(|&it| t.kind(it) == K::Hash)?;
    record_after(t, module, hash).filter(|(_, last)| last + 1 == at).map(|(record, _)| record)
}

/// The record that is named after a `#`, and the last token of its name.
fn record_after(t: &Structure, module: &Atom, hash: usize) -> Option<(Name, usize)> {
    let (first, at) = record_word(t, module, hash + 1)?;
    if t.kind(at + 1) != K::Colon {
        return Some((Name::new(Kind::Record, first), at));
    }
    let (second, at) = record_word(t, module, at + 2)?;
    Some((Name::new(Kind::Record, second).in_module(Some(first)), at))
}

/// A record's name and its last token. That of a native record may be any word.
fn record_word(t: &Structure, module: &Atom, at: usize) -> Option<(Atom, usize)> {
    if t.is_own_module(at) {
        return Some((module.clone(), at + 1));
    }
    let is_word = matches!(t.kind(at), K::Atom | K::Var) || t.kind(at).is_reserved_word();
    is_word.then(|| (t.name(at), at))
}

/// Whether a list has a `|` or a `||`, so that its length is not written.
fn has_tail(t: &Structure, open: usize, close: usize) -> bool {
    let next = |&at: &usize| Some(t.tokens[at].close.unwrap_or(at) + 1).filter(|&it| it < close);
    std::iter::successors(Some(open + 1), next).any(|at| matches!(t.kind(at), K::Bar | K::BarBar))
}

fn integer(t: &Structure, at: usize) -> Option<u32> {
    t.text(at).parse().ok()
}
