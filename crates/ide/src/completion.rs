//! What can be written at the cursor, going by the tokens before it.

use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::{Span, TokenKind as K};
use erlcast_term::Atom;
use erlcast_term::text::{AtomText, starts_variable};
use rustc_hash::FxHashSet;

use crate::index::{Declaration, Kind, Name, Qualifier, index, qualifier, record_before, stem};
use crate::resolve::{is_built_in, module_from, resolve, scope, visible, workspace_modules};
use crate::signature::Head;
use crate::structure::{Structure, structure};

/// The predefined macros.
pub(crate) const MACROS: [&str; 10] = [
    "FEATURE_AVAILABLE",
    "FEATURE_ENABLED",
    "FILE",
    "FUNCTION_ARITY",
    "FUNCTION_NAME",
    "LINE",
    "MACHINE",
    "MODULE",
    "MODULE_STRING",
    "OTP_RELEASE",
];

const ATTRIBUTES: &str = "behaviour callback compile define deprecated dialyzer doc elif else \
    endif error export export_record export_type feature if ifdef ifndef import import_record \
    include include_lib module moduledoc nifs nominal on_load opaque optional_callbacks record \
    spec type undef vsn warning";

const KEYWORDS: &str = "after and andalso band begin bnot bor bsl bsr bxor case catch div else end \
    fun if maybe not of or orelse receive rem try when xor";

/// The ways to finish a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completions {
    /// The part of the word before the cursor, which an item replaces.
    pub span: Span,
    /// Those that have its first letter first, and then the others in order. The nearest come first.
    pub items: Vec<Completion>,
}

/// One way to finish a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// Such as `map/2`.
    pub label: String,
    /// What it names.
    pub kind: Kind,
    /// The text to write.
    pub text: String,
    /// The names of the arguments, if they should follow the text in parentheses.
    pub arguments: Option<Vec<String>>,
    /// Its signature or its declaration, on one line.
    pub detail: Option<String>,
}

pub(crate) fn completions(db: &dyn Db, file: File, offset: u32) -> Completions {
    let t = structure(db, file);
    let last = t.token_before(offset);
    let is_word =
        |at: usize| matches!(t.kind(at), K::Atom | K::Var) || t.kind(at).is_reserved_word();
    let word = last.filter(|&at| is_word(at) && offset <= t.range(at).end);
    let typed = word.map_or(offset, |at| t.range(at).start)..offset;
    let mut completer = Completer {
        db,
        file,
        t,
        at: word.or(last.map(|it| it + 1)).unwrap_or_default(),
        word,
        prefix: crate::slice(t.source(), &typed),
        start: typed.start,
        seen: FxHashSet::default(),
        items: Vec::new(),
    };
    let is_within = |range: &Range<u32>| range.start < offset && offset <= range.end;
    let is_in_text = last.is_some_and(|at| match t.kind(at) {
        K::String => offset < t.range(at).end,
        K::Char | K::Integer | K::Float | K::Error => offset <= t.range(at).end,
        _ => false,
    });
    if !is_in_text && !t.comments.iter().any(is_within) {
        completer.complete();
    }
    Completions { span: crate::span(db, file, &typed), items: completer.items }
}

/// What follows the name of a function or a type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Suffix {
    Arguments,
    Arity,
}

struct Completer<'a> {
    db: &'a dyn Db,
    file: File,
    t: &'a Structure,
    /// The index that the word has, or would have.
    at: usize,
    word: Option<usize>,
    prefix: &'a str,
    start: u32,
    seen: FxHashSet<(Kind, String)>,
    items: Vec<Completion>,
}

impl Completer<'_> {
    fn complete(&mut self) {
        let (t, module) = (self.t, stem(self.db, self.file));
        let Some(last) = self.at.checked_sub(1) else { return };
        let form = t.form_of(last);
        let (attribute, open) = (t.attribute(form), t.open_after(last));
        let applied = if t.tokens[last].is_in_type { Kind::Type } else { Kind::Function };
        let fields_of = |at| record_before(t, &module, at);
        let braces = open.filter(|&it| t.kind(it) == K::LBrace).and_then(fields_of);
        match (t.kind(last), qualifier(t, self.at)) {
            (K::Question, _) => {
                self.declared(self.file, Kind::Macro, Suffix::Arguments, |_| true);
                MACROS.iter().for_each(|name| self.word(Kind::Macro, name));
            }
            (K::Hash, _) => {
                self.declared(self.file, Kind::Record, Suffix::Arguments, |_| true);
                self.imported(Kind::Record, Suffix::Arguments);
            }
            // Before a blank, the `.` of `#r.` is taken for the end of the form.
            (K::Period | K::Dot, _) => {
                if let Some(record) = fields_of(last).filter(|_| t.range(last).end == self.start) {
                    self.fields(&record, None);
                }
            }
            (K::LBrace | K::Comma, _) if let Some(record) = braces => self.fields(&record, open),
            (K::Minus, _) if last == form.tokens.start || t.begins_line(last) => {
                ATTRIBUTES.split(' ').for_each(|name| self.word(Kind::Keyword, name));
            }
            (_, Qualifier::Module(name)) if t.kind_before(last, 2) == K::Hash => {
                self.exported(&name, Kind::Record, Suffix::Arguments);
            }
            (_, Qualifier::Module(name)) => self.exported(&name, applied, self.suffix(last - 1)),
            (_, Qualifier::Own) => self.exported(&module, applied, self.suffix(last - 2)),
            (_, Qualifier::Computed) => self.variables(last),
            _ => match attribute {
                Some("export" | "nifs" | "on_load") => self.unexported(Kind::Function),
                Some("export_type") => self.unexported(Kind::Type),
                Some("export_record") => self.unexported(Kind::Record),
                Some("optional_callbacks") => self.unexported(Kind::Callback),
                Some("ifdef" | "ifndef" | "undef") => {
                    self.declared(self.file, Kind::Macro, Suffix::Arity, |_| true);
                }
                Some("import") if self.at > t.first_argument(form) => {
                    self.exported(&t.name(t.first_argument(form)), Kind::Function, Suffix::Arity);
                }
                Some("behaviour" | "behavior" | "import") => self.modules(),
                Some("spec") if self.at == t.first_argument(form) => {
                    self.declared(self.file, Kind::Function, Suffix::Arguments, |it| {
                        it.spec.is_none()
                    });
                }
                _ => self.expression(last, applied),
            },
        }
    }

    /// What follows a name whose first token, with its module, is at `start`.
    fn suffix(&self, start: usize) -> Suffix {
        if self.t.kind_before(start, 1) == K::Fun { Suffix::Arity } else { Suffix::Arguments }
    }

    fn expression(&mut self, last: usize, kind: Kind) {
        self.variables(last);
        if self.prefix.starts_with(starts_variable) {
            return;
        }
        let suffix = self.suffix(self.at);
        self.declared(self.file, kind, suffix, |_| true);
        self.imported(kind, suffix);
        // With nothing typed, these would bury the rest.
        if !self.prefix.is_empty() {
            if let Some(erlang) = module_from(self.db, self.file, &Atom::new_static("erlang")) {
                self.declared(erlang, kind, suffix, |it| is_built_in(&it.name));
            }
            if kind == Kind::Function {
                KEYWORDS.split(' ').for_each(|word| self.word(Kind::Keyword, word));
            }
            self.modules();
        }
    }

    /// The variables of the clause that has the token `last`. Those of a comprehension or a spec are
    /// bound after they are used, so the later ones follow the earlier.
    fn variables(&mut self, last: usize) {
        let (t, clause) = (self.t, self.t.clause_of(last));
        for at in (clause.start..=last).rev().chain(last + 1..clause.end) {
            if t.is_variable(at) && Some(at) != self.word {
                self.word(Kind::Variable, t.text(at));
            }
        }
    }

    fn modules(&mut self) {
        let mut own: Vec<_> = workspace_modules(self.db).keys().collect();
        own.sort_unstable();
        let otp = self.db.otp().into_iter().flat_map(|otp| otp.modules()).map(|(name, _)| name);
        for name in own.into_iter().chain(otp) {
            if self.matches(name) {
                self.word(Kind::Module, &AtomText(name).to_string());
            }
        }
    }

    fn fields(&mut self, record: &Name, braces: Option<usize>) {
        let t = self.t;
        let given = braces.map(|open| t.items(open)).unwrap_or_default().into_iter();
        let given = given.map(|it| it.start).filter(|&at| Some(at) != self.word);
        let given: FxHashSet<_> = given.map(|at| t.name(at)).collect();
        for symbol in resolve(self.db, self.file, record) {
            self.declared(symbol.file, Kind::Field, Suffix::Arguments, |it| {
                it.name.record.as_ref() == Some(&record.text) && !given.contains(&it.name.text)
            });
        }
    }

    fn exported(&mut self, module: &Atom, kind: Kind, suffix: Suffix) {
        if let Some(file) = module_from(self.db, self.file, module) {
            let db = self.db;
            self.declared(file, kind, suffix, |it| is_exported(db, file, &it.name));
        }
    }

    fn unexported(&mut self, kind: Kind) {
        let (db, file) = (self.db, self.file);
        self.declared(file, kind, Suffix::Arity, |it| !is_exported(db, file, &it.name));
    }

    fn imported(&mut self, kind: Kind, suffix: Suffix) {
        let db = self.db;
        let imports = scope(db, self.file).iter().flat_map(|&it| &index(db, it).imports);
        for name in imports.filter(|it| it.kind == kind) {
            for symbol in resolve(db, self.file, name) {
                symbol.declarations(db).for_each(|it| self.declaration(symbol.file, it, suffix));
            }
        }
    }

    fn declared(
        &mut self,
        file: File,
        kind: Kind,
        suffix: Suffix,
        keep: impl Fn(&Declaration) -> bool,
    ) {
        for (file, it) in visible(self.db, file).filter(|(_, it)| it.name.kind == kind && keep(it))
        {
            self.declaration(file, it, suffix);
        }
    }

    fn declaration(&mut self, file: File, declaration: &Declaration, suffix: Suffix) {
        let Name { kind, text: name, arity, .. } = &declaration.name;
        let is_being_typed = file == self.file && declaration.name_range.start == self.start;
        if !self.matches(name) || is_being_typed {
            return;
        }
        let name = if *kind == Kind::Macro { name.to_string() } else { AtomText(name).to_string() };
        let label = arity.map_or_else(|| name.clone(), |arity| format!("{name}/{arity}"));
        let head = arity.map(|_| Head::of(self.db, file, declaration));
        let detail = match &head {
            Some(head) => head.label().0,
            None => {
                let whole = crate::slice(crate::text(self.db, file), &declaration.range);
                whole.lines().next().unwrap_or_default().to_owned()
            }
        };
        let next = self.word.map_or(K::Eof, |word| self.t.kind(word + 1));
        let wants_arguments = suffix == Suffix::Arguments && next != K::LParen;
        let arguments = head.filter(|_| wants_arguments).map(|head| {
            let numbered = head.parameters.into_iter().zip(1..);
            numbered.map(|(it, n)| it.name.unwrap_or_else(|| format!("Arg{n}"))).collect()
        });
        let wants_arity = suffix == Suffix::Arity && next != K::Slash && *kind != Kind::Macro;
        let text = if wants_arity { label.clone() } else { name };
        self.push(Completion { label, kind: *kind, text, arguments, detail: Some(detail) });
    }

    fn word(&mut self, kind: Kind, word: &str) {
        if self.matches(word) {
            let (label, text) = (word.to_owned(), word.to_owned());
            self.push(Completion { label, kind, text, arguments: None, detail: None });
        }
    }

    fn matches(&self, name: &str) -> bool {
        let (prefix, name) = (self.prefix.trim_matches('\''), name.trim_start_matches('\''));
        prefix.chars().next().is_none_or(|first| name.starts_with(first))
            && crate::symbols::is_subsequence(prefix, name)
    }

    fn push(&mut self, item: Completion) {
        if self.seen.insert((item.kind, item.label.clone())) {
            self.items.push(item);
        }
    }
}

fn is_exported(db: &dyn Db, module: File, name: &Name) -> bool {
    scope(db, module).iter().any(|&file| index(db, file).exports(name))
}
