//! Collecting the diagnostics of one form.

use std::fmt::Display;

use erlcast_syntax::ast::{NameArity, SourceMap};
use erlcast_syntax::{Diagnostic, Edit, Fix, Label};
use erlcast_term::{Atom, Term};

use super::codes::{CODES, Code, Kind};
use super::forms::Forms;
use super::options::Options;
use super::place::{Place, Spot};

/// How many names a search for a likely spelling looks at, so that many errors stay cheap.
const CANDIDATES: usize = 2_000;

/// A diagnostic that has no position yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Finding {
    code: Code,
    spot: Spot,
    title: String,
    label: String,
    hint: Option<String>,
    /// Remarks on other places.
    remarks: Vec<(Spot, String)>,
    /// What can be written in the place of what.
    fixes: Vec<(Spot, String)>,
}

impl Finding {
    fn place(&self, source: &SourceMap, forms: &Forms) -> Diagnostic {
        let (position, title) = (self.spot.position(source, forms), self.title.clone());
        let diagnostic = match CODES[self.code as usize] {
            (name, Kind::Error) => Diagnostic::error(name, title, position.span),
            (name, _) => Diagnostic::warning(name, title, position.span),
        };
        let mut diagnostic = diagnostic.at(&position, source).with_label(&self.label);
        diagnostic.hint.clone_from(&self.hint);
        for (spot, message) in &self.remarks {
            let span = spot.position(source, forms).span;
            if span.start != span.end {
                diagnostic.secondary.push(Label { span, message: message.clone() });
            }
        }
        for (spot, text) in &self.fixes {
            let position = spot.position(source, forms);
            if !position.is_from_macro() && position.span.start != position.span.end {
                let edits = vec![Edit { span: position.span, text: text.clone() }];
                diagnostic.fixes.push(Fix { title: format!("Write `{text}`"), edits });
            }
        }
        diagnostic
    }
}

/// The diagnostics for the findings in the form that has `source`, in the order of its text.
pub(super) fn place<'f>(
    findings: impl Iterator<Item = &'f Finding>,
    source: &SourceMap,
    forms: &Forms,
) -> Vec<Diagnostic> {
    let mut found: Vec<_> = findings.map(|finding| finding.place(source, forms)).collect();
    found.sort_by_key(|found| (found.location, found.primary.span));
    // A macro can repeat its argument, and a mistake in it.
    found.dedup_by(|a, b| {
        a.primary.span == b.primary.span && a.location == b.location && a.title == b.title
    });
    found
}

pub(super) struct Report<'a> {
    options: &'a Options,
    /// Whether to keep quiet, because what is being checked has already had its message.
    pub(super) is_muted: bool,
    pub(super) found: Vec<Finding>,
}

impl<'a> Report<'a> {
    pub(super) fn new(options: &'a Options, is_muted: bool) -> Report<'a> {
        Report { options, is_muted, found: Vec::new() }
    }

    /// Whether a mistake of this kind would be reported.
    pub(super) fn wants(&self, code: Code) -> bool {
        !self.is_muted && self.options.reports(code)
    }

    /// Reports a mistake, if it is wanted.
    pub(super) fn add(&mut self, code: Code, place: impl Place, title: impl Display) -> Note<'_> {
        if !self.wants(code) {
            return Note { open: None };
        }
        let (spot, title) = (place.spot(), title.to_string());
        let (label, hint, remarks, fixes) = Default::default();
        self.found.push(Finding { code, spot, title, label, hint, remarks, fixes });
        Note { open: self.found.last_mut() }
    }
}

/// A finding to which more can be added. Nothing happens if it was not wanted.
pub(super) struct Note<'a> {
    open: Option<&'a mut Finding>,
}

impl Note<'_> {
    fn edit(mut self, change: impl FnOnce(&mut Finding)) -> Self {
        if let Some(finding) = &mut self.open {
            change(finding);
        }
        self
    }

    pub(super) fn label(self, message: impl Display) -> Self {
        self.edit(|finding| finding.label = message.to_string())
    }

    pub(super) fn hint(self, hint: impl Display) -> Self {
        self.edit(|finding| finding.hint = Some(hint.to_string()))
    }

    /// Adds a remark on another place.
    pub(super) fn also(self, place: impl Place, message: impl Display) -> Self {
        self.edit(|finding| finding.remarks.push((place.spot(), message.to_string())))
    }

    /// Offers to write `text` instead of `place`, unless a macro wrote that.
    pub(super) fn fix(self, place: impl Place, text: impl Display) -> Self {
        self.edit(|finding| finding.fixes.push((place.spot(), text.to_string())))
    }

    /// Suggests the one of `known` that `name` is a misspelling of, and offers to write it `at`.
    pub(super) fn suggest<'n>(
        self,
        name: &str,
        known: impl IntoIterator<Item = &'n Atom>,
        at: Option<impl Place>,
        show: fn(&Atom) -> String,
    ) -> Self {
        let Some(text) = self.open.as_ref().and_then(|_| likely_spelling(name, known)).map(show)
        else {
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

/// The one of `known` that `name` is most likely a misspelling of.
pub fn likely_spelling<'n>(
    name: &str,
    known: impl IntoIterator<Item = &'n Atom>,
) -> Option<&'n Atom> {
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
