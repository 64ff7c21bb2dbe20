//! Messages about source text, as data.

use std::ops::Range;

use crate::ast::{Position, SourceMap};

/// A file, as numbered by the caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in the decoded text of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    /// The bytes, for slicing the file's text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The least span that holds both, which are in the same file.
    pub fn cover(self, other: Span) -> Span {
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// Whether a diagnostic stops the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// The module cannot be compiled.
    Error,
    /// The module is legal, but probably not what was meant.
    Warning,
    /// A remark that no option makes an error, and that a build does not show.
    Hint,
}

/// One message about one mistake.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// Whether it stops the build.
    pub severity: Severity,
    /// The stable name of this kind of mistake, such as `undefined_macro`.
    pub code: &'static str,
    /// What is wrong, in lower case and with no full stop.
    pub title: String,
    /// Where it is wrong. The message may be empty.
    pub primary: Label,
    /// The line and column where `erlc` would report it, if that may differ from the start of the
    /// primary span. One-line output should prefer it, and a `.beam` file has nothing else.
    pub location: Option<(u32, u32)>,
    /// Other places that explain it.
    pub secondary: Vec<Label>,
    /// The likely remedy.
    pub hint: Option<String>,
    /// Edits that an editor can offer.
    pub fixes: Vec<Fix>,
}

/// A span with a remark.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The text meant.
    pub span: Span,
    /// The remark.
    pub message: String,
}

/// A change that removes a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fix {
    /// What it does, as a command: "Insert `,`".
    pub title: String,
    /// The edits, which do not overlap.
    pub edits: Vec<Edit>,
}

/// The replacement of some text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    /// The text to remove, empty for an insertion.
    pub span: Span,
    /// The text to put there.
    pub text: String,
}

impl Diagnostic {
    /// An error at `span`.
    pub fn error(code: &'static str, title: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            code,
            title: title.into(),
            primary: Label { span, message: String::new() },
            location: None,
            secondary: Vec::new(),
            hint: None,
            fixes: Vec::new(),
        }
    }

    /// A warning at `span`.
    pub fn warning(code: &'static str, title: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(code, title, span) }
    }

    /// A remark at `span`, of the severity [`Severity::Hint`].
    pub fn remark(code: &'static str, title: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic { severity: Severity::Hint, ..Diagnostic::error(code, title, span) }
    }

    /// Whether it stops the build.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Takes the line and column from a node's position, and labels the definition of the macro
    /// that the node came from, if any.
    pub fn at(mut self, position: &Position, source: &SourceMap) -> Diagnostic {
        self.location = Some((position.line, position.column));
        let defined = source.expansions(position).find_map(|e| Some((&e.name, e.definition?)));
        match defined {
            Some((name, span)) => self.with_secondary(span, format!("`?{name}` is defined here")),
            None => self,
        }
    }

    /// Sets the remark on the primary span.
    pub fn with_label(mut self, message: impl Into<String>) -> Diagnostic {
        self.primary.message = message.into();
        self
    }

    /// Adds a remark on another span.
    pub fn with_secondary(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.secondary.push(Label { span, message: message.into() });
        self
    }

    /// Sets the hint.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Diagnostic {
        self.hint = Some(hint.into());
        self
    }

    /// Adds a fix that replaces `span` with `text`.
    pub fn with_fix(
        mut self,
        title: impl Into<String>,
        span: Span,
        text: impl Into<String>,
    ) -> Diagnostic {
        let edits = vec![Edit { span, text: text.into() }];
        self.fixes.push(Fix { title: title.into(), edits });
        self
    }
}
