//! The preprocessor: directives, headers and macros, feeding the parser one form at a time.

mod arguments;
mod condition;
mod directive;
mod expand;
mod guard;
mod macros;

use std::sync::Arc;

use erlcast_term::{Atom, Term};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use self::condition::Conditions;
use self::macros::Macros;
use crate::ast::{Attribute, Builder, Form, Module, Position};
use crate::lexer::{Lexed, TokenKind as K, lex};
use crate::token::{FormReader, Tok};
use crate::{Diagnostic, FileId, Span, parser};

/// Preprocesses and parses a module. Any text gives a module, along with at most one error a form.
pub fn parse_module(file: &SourceFile, options: &Options, includes: &mut dyn Includes) -> Parse {
    let mut preprocessor = Preprocessor {
        includes,
        parse: Parse::default(),
        macros: Macros::predefined(),
        out: Builder::default(),
        open_files: Vec::new(),
        in_prefix: true,
        runaway_includes: false,
    };
    preprocessor.apply(options, file.id);
    preprocessor.parse.module.end = preprocessor.file(file);
    let mut parse = preprocessor.parse;
    // A header that is included twice repeats its mistakes, and a macro repeats its arguments.
    let mut seen = FxHashSet::default();
    parse.diagnostics.retain(|diagnostic| seen.insert(diagnostic.clone()));
    parse.directives.uses.sort_by_key(|found| found.span);
    parse.directives.uses.dedup();
    parse
}

/// Parses a module that has no headers and no predefined macros, as the file `FileId(0)`.
pub fn parse_text(text: &str) -> Parse {
    struct NoIncludes;
    impl Includes for NoIncludes {
        fn open(&mut self, _: FileId, _: IncludeKind, _: &str) -> Option<SourceFile> {
            None
        }
    }
    let file = SourceFile { id: FileId(0), path: "nofile".into(), lexed: Arc::new(lex(text)) };
    parse_module(&file, &Options::default(), &mut NoIncludes)
}

/// A module or a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// What spans call it.
    pub id: FileId,
    /// What `?FILE` and stack traces call it.
    pub path: SmolStr,
    /// Its text and tokens.
    pub lexed: Arc<Lexed>,
}

/// The way to other files.
pub trait Includes {
    /// Finds what a directive in the file `from` calls `path`. Search paths, applications and a
    /// leading `$VARIABLE` are the implementor's to resolve.
    fn open(&mut self, from: FileId, kind: IncludeKind, path: &str) -> Option<SourceFile>;
}

/// The directives that name a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IncludeKind {
    /// `-include`: beside the including file, or on the include path.
    Include,
    /// `-include_lib`: the same, or else in the application that the path begins with.
    IncludeLib,
    /// `-doc {file, Path}`: beside the including file. Only its text is used.
    Doc,
}

/// What the command line says about a module's text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Macros, as with `-D`. One that is given no value stands for `true`.
    pub defines: Vec<(Atom, Term)>,
    /// Features to turn on or off, in order.
    pub features: Vec<(Atom, bool)>,
    /// The value of `?MODULE` until there is a `-module`, which an escript may leave out.
    pub module: Option<Atom>,
}

/// All that is learnt from a module's text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parse {
    /// Its forms.
    pub module: Module,
    /// Its mistakes, and what `-error` and `-warning` said, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// What preprocessing left no trace of in the forms.
    pub directives: Directives,
}

/// The macros, includes and conditions of a module and its headers, for an editor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directives {
    /// Each `-define` that took effect.
    pub macros: Vec<MacroDefinition>,
    /// Each mention of a macro, by span. One in another macro's body is seen when that expands.
    pub uses: Vec<MacroUse>,
    /// Each directive that names a file.
    pub includes: Vec<Include>,
    /// The forms that a condition left out.
    pub inactive: Vec<Span>,
}

/// A `-define`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroDefinition {
    /// The macro's name.
    pub name: Atom,
    /// Its parameters, if it has parentheses.
    pub parameters: Option<Vec<Atom>>,
    /// The name in the directive.
    pub name_span: Span,
    /// The whole directive.
    pub span: Span,
}

/// A macro's name after `?`, or in `-ifdef`, `-ifndef` or `-undef`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroUse {
    /// The macro's name.
    pub name: Atom,
    /// Where the name stands.
    pub span: Span,
    /// The [`MacroDefinition::span`] that it refers to, unless it is predefined or undefined.
    pub definition: Option<Span>,
}

/// An `-include`, an `-include_lib`, or documentation in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Include {
    /// The path in the directive.
    pub span: Span,
    /// The file, if it was found.
    pub file: Option<FileId>,
}

type Checked<T> = Result<T, Box<Diagnostic>>;

struct Preprocessor<'a> {
    includes: &'a mut dyn Includes,
    parse: Parse,
    macros: Macros,
    out: Builder,
    open_files: Vec<FileId>,
    /// Whether only forms that may come before `-feature` have been seen.
    in_prefix: bool,
    /// Whether a limit on includes has been passed, after which no header is opened.
    runaway_includes: bool,
}

/// What the preprocessor keeps for each file that it is in.
struct OpenFile<'a> {
    source: &'a SourceFile,
    reader: FormReader<'a>,
    conditions: Conditions,
    /// Its path, or what `-file` has put in its place.
    name: SmolStr,
}

impl Preprocessor<'_> {
    fn apply(&mut self, options: &Options, file: FileId) {
        let span = Span { file, start: 0, end: 0 };
        let at = Position { span, line: 1, column: 1, ..Position::default() };
        let default = [(Atom::new_static("maybe_expr"), true)];
        for (feature, on) in default.iter().chain(&options.features) {
            let result = self.set_feature(feature, *on, &at);
            self.report(result);
        }
        if let Some(module) = &options.module {
            self.macros.set_text("MODULE", K::Atom, module);
            self.macros.set_text("MODULE_STRING", K::String, module);
        }
        for (name, value) in &options.defines {
            let result = self.macros.define_term(name, value, &at);
            self.report(result);
        }
    }

    /// Reads a whole file, and returns its end.
    fn file(&mut self, source: &SourceFile) -> Position {
        let mut file = OpenFile {
            source,
            reader: FormReader::new(source.id, &source.lexed),
            conditions: Conditions::default(),
            name: source.path.clone(),
        };
        self.open_files.push(source.id);
        self.file_attribute(&source.path, 1, file.reader.start());
        let mut tokens = Vec::new();
        loop {
            let mistake = file.reader.read(&mut tokens);
            if tokens.is_empty() {
                break;
            }
            self.form(&mut file, &mut tokens, mistake);
        }
        self.open_files.pop();
        let end = file.reader.end();
        self.parse.diagnostics.extend(file.conditions.unterminated(&end));
        end
    }

    fn form(
        &mut self,
        file: &mut OpenFile<'_>,
        tokens: &mut Vec<Tok>,
        mistake: Option<Diagnostic>,
    ) {
        if !self.parse.module.features.iter().any(|feature| feature == "maybe_expr") {
            for token in tokens.iter_mut().filter(|t| matches!(t.kind, K::Maybe | K::Else)) {
                token.value = crate::lexer::Value::Text(token.name());
                token.kind = K::Atom;
            }
        }
        if mistake.is_none() && self.condition(&mut file.conditions, tokens) {
            return;
        }
        if !file.conditions.is_active() {
            self.parse.directives.inactive.push(span_of(tokens));
            return;
        }
        let mut error = mistake.map(Box::new);
        if let Some(result) = self.directive(file, tokens) {
            return self.report(error.map_or(result, Err));
        }
        let expanded = self.expand(tokens);
        error = error.or(expanded.error);
        self.in_prefix &= match &tokens[..] {
            [dash, name, ..] if dash.kind == K::Minus => {
                matches!(name.text(), "module" | "doc" | "moduledoc")
            }
            _ => false,
        };
        self.macros.note_module(tokens);
        self.out.source.expansions = expanded.expansions;
        let items = &mut self.parse.module.items;
        let error = parser::parse_form(tokens, error, &mut self.out, items);
        self.report(error.map_or(Ok(()), Err));
    }

    /// Says that the next forms are from the file `name`.
    fn file_attribute(&mut self, name: &SmolStr, line: u32, at: Position) {
        self.macros.set_text("FILE", K::String, name);
        self.out.source.file_name = name.clone();
        self.attribute(Attribute::File { name: name.clone(), line }, at);
    }

    fn attribute(&mut self, attribute: Attribute, at: Position) {
        let item = self.out.finish(Form::Attribute(Arc::new(attribute)), at, false);
        self.parse.module.items.push(item);
    }

    fn report(&mut self, result: Checked<()>) {
        self.parse.diagnostics.extend(result.err().map(|diagnostic| *diagnostic));
    }

    fn note_use(&mut self, name: &Tok) {
        let definition = self.macros.definitions(name.text()).first().and_then(|def| def.span);
        let found = MacroUse { name: name.name(), span: name.at.span, definition };
        self.parse.directives.uses.push(found);
    }
}

fn span_of(tokens: &[Tok]) -> Span {
    let ends = tokens.first().zip(tokens.last());
    ends.map(|(first, last)| first.at.span.cover(last.at.span)).unwrap_or_default()
}
