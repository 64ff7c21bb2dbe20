//! Collecting the diagnostics of one form.

use std::fmt::Display;

use erlcast_syntax::ast::{ExprId, Mark, NameArity, Position, SourceMap, TypeId};
use erlcast_syntax::{Diagnostic, Edit, Fix, Label, Span};
use erlcast_term::{Atom, Term};

use super::codes::{CODES, Code, Kind};
use super::options::Options;

/// How many names a search for a likely spelling looks at, so that many errors stay cheap.
const CANDIDATES: usize = 2_000;

pub(super) struct Report<'a> {
    pub(super) source: &'a SourceMap,
    options: &'a Options,
    /// Whether to keep quiet, because what is being checked has already had its message.
    pub(super) is_muted: bool,
    found: Vec<Diagnostic>,
}

impl<'a> Report<'a> {
    pub(super) fn new(source: &'a SourceMap, options: &'a Options, is_muted: bool) -> Report<'a> {
        Report { source, options, is_muted, found: Vec::new() }
    }

    /// Whether a mistake of this kind would be reported.
    pub(super) fn wants(&self, code: Code) -> bool {
        !self.is_muted && self.options.reports(code)
    }

    /// Reports a mistake, if it is wanted.
    pub(super) fn add(&mut self, code: Code, place: impl Place, title: impl Display) -> Note<'_> {
        if !self.wants(code) {
            return Note { open: None, source: self.source };
        }
        let position = place.position(self.source);
        let diagnostic = match CODES[code as usize] {
            (name, Kind::Error) => Diagnostic::error(name, title.to_string(), position.span),
            (name, _) => Diagnostic::warning(name, title.to_string(), position.span),
        };
        self.found.push(diagnostic.at(&position, self.source));
        Note { open: self.found.last_mut(), source: self.source }
    }

    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        self.found.sort_by_key(|found| (found.location, found.primary.span));
        // A macro can repeat its argument, and a mistake in it.
        self.found.dedup_by(|a, b| {
            a.primary.span == b.primary.span && a.location == b.location && a.title == b.title
        });
        self.found
    }
}

/// A diagnostic to which more can be added. Nothing happens if it was not wanted.
pub(super) struct Note<'a> {
    open: Option<&'a mut Diagnostic>,
    source: &'a SourceMap,
}

impl Note<'_> {
    fn edit(mut self, change: impl FnOnce(&mut Diagnostic, &SourceMap)) -> Self {
        if let Some(diagnostic) = &mut self.open {
            change(diagnostic, self.source);
        }
        self
    }

    pub(super) fn label(self, message: impl Display) -> Self {
        self.edit(|it, _| it.primary.message = message.to_string())
    }

    pub(super) fn hint(self, hint: impl Display) -> Self {
        self.edit(|it, _| it.hint = Some(hint.to_string()))
    }

    /// Adds a remark on another place.
    pub(super) fn also(self, place: impl Place, message: impl Display) -> Self {
        self.edit(|it, source| {
            let span = place.position(source).span;
            if span.start != span.end {
                it.secondary.push(Label { span, message: message.to_string() });
            }
        })
    }

    /// Offers to write `text` instead of `place`, unless a macro wrote that.
    pub(super) fn fix(self, place: impl Place, text: impl Display) -> Self {
        self.edit(|it, source| {
            let position = place.position(source);
            if !position.is_from_macro() && position.span.start != position.span.end {
                let edits = vec![Edit { span: position.span, text: text.to_string() }];
                it.fixes.push(Fix { title: format!("Write `{text}`"), edits });
            }
        })
    }

    /// Suggests the one of `known` that `name` is a misspelling of, and offers to write it `at`.
    pub(super) fn suggest<'n>(
        self,
        name: &str,
        known: impl IntoIterator<Item = &'n Atom>,
        at: Option<impl Place>,
        show: fn(&Atom) -> String,
    ) -> Self {
        let Some(text) = self.open.as_ref().and_then(|_| closest(name, known)).map(show) else {
            return self;
        };
        let note = self.hint(format_args!("did you mean `{text}`?"));
        match at {
            Some(place) => note.fix(place, text),
            None => note,
        }
    }

    /// The same for a function or a type, which may also exist with other arities.
    pub(super) fn suggest_function<'n>(
        self,
        wanted: &NameArity,
        known: impl Iterator<Item = &'n NameArity> + Clone,
        at: Option<impl Place>,
    ) -> Self {
        if self.open.is_none() {
            return self;
        }
        let namesakes = known.clone().take(CANDIDATES).filter(|known| known.name == wanted.name);
        let mut namesakes: Vec<_> = namesakes.collect();
        if namesakes.is_empty() {
            let alike = known.take(CANDIDATES).filter(|known| known.arity == wanted.arity);
            return self.suggest(&wanted.name, alike.map(|known| &known.name), at, atom);
        }
        namesakes.sort();
        let list: Vec<_> = namesakes.iter().map(|known| format!("`{}`", function(known))).collect();
        self.hint(format_args!("did you mean {}?", list.join(" or ")))
    }
}

fn closest<'n>(name: &str, known: impl IntoIterator<Item = &'n Atom>) -> Option<&'n Atom> {
    let limit = name.len().div_ceil(4).min(name.len().saturating_sub(1));
    let near =
        known.into_iter().take(CANDIDATES).filter(|it| it.len().abs_diff(name.len()) <= limit);
    let scored = near.map(|known| (strsim::osa_distance(name, known), known));
    scored.filter(|&(distance, _)| (1..=limit).contains(&distance)).min().map(|(_, known)| known)
}

/// An atom as it is written.
pub(super) fn atom(name: &Atom) -> String {
    Term::Atom(name.clone()).to_string()
}

/// `name/arity` as it is written.
pub(super) fn function(function: &NameArity) -> String {
    format!("{}/{}", atom(&function.name), function.arity)
}

/// "1 argument" or "2 arguments".
pub(super) fn arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}

/// Something that a diagnostic can point at.
pub(super) trait Place: Copy {
    fn position(self, source: &SourceMap) -> Position;
}

macro_rules! indexed_places {
    ($($key:ty),*) => {$(
        impl Place for $key {
            fn position(self, source: &SourceMap) -> Position {
                source[self]
            }
        }
    )*};
}

indexed_places!(ExprId, TypeId, Mark);

impl Place for Position {
    fn position(self, _: &SourceMap) -> Position {
        self
    }
}

/// A part of a form. Its line and column are the form's, as with `erlc`.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    /// The n-th element of an attribute's list.
    Entry(usize),
    Name(Mark),
}

impl Place for Part {
    fn position(self, source: &SourceMap) -> Position {
        let mut position = source.form;
        position.span = match self {
            Part::Whole => position.span,
            Part::Entry(index) => source.entries.get(index).unwrap_or(&position).span,
            Part::Name(mark) => source[mark].span,
        };
        position
    }
}

/// The token that stands for a place, given its text.
#[derive(Clone, Copy)]
pub(super) struct Token<'a, P>(pub(super) P, pub(super) &'a str);

impl<P: Place> Place for Token<'_, P> {
    fn position(self, source: &SourceMap) -> Position {
        let mut position = self.0.position(source);
        let Span { file, start, end } = position.span;
        let token =
            Span { file, start: position.anchor, end: position.anchor + self.1.len() as u32 };
        // With quotes or escapes the token is longer, and only ASCII can be cut anywhere.
        if self.1.is_ascii()
            && !position.is_from_macro()
            && start <= token.start
            && token.end <= end
        {
            position.span = token;
        }
        position
    }
}
