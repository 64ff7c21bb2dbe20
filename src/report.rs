//! Diagnostics as text, for people and for tools.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use erlcast_db::queries::{self, Kind};
use erlcast_db::{Db, File};
use erlcast_syntax::{Diagnostic, Label, Severity, Span};
use serde_json::{Value, json};

/// A way to show a diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// With the lines of source that it is about.
    Human,
    /// The same, with a terminal's colours.
    Coloured,
    /// `FILE:LINE:COLUMN: error: TITLE`.
    Short,
    /// A JSON object on one line.
    Json,
}

/// The text for a diagnostic from `db`, with its final line break.
pub fn render(db: &dyn Db, diagnostic: &Diagnostic, format: Format) -> String {
    match format {
        Format::Human => human(db, diagnostic, &Renderer::plain()),
        Format::Coloured => human(db, diagnostic, &Renderer::styled()),
        Format::Short => {
            let place = Place::of(db, diagnostic.primary.span);
            let (line, column) = diagnostic.location.unwrap_or_else(|| place.start());
            let (severity, title) = (severity(diagnostic), diagnostic.title.replace('\n', " "));
            format!("{}:{line}:{}: {severity}: {title}\n", place.path, column.max(1))
        }
        Format::Json => format!("{}\n", to_json(db, diagnostic)),
    }
}

fn human(db: &dyn Db, diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Hint => Level::HELP.with_name("hint"),
    };
    let mut group = Group::with_title(level.primary_title(&diagnostic.title).id(diagnostic.code));

    let labels: Vec<_> = [&diagnostic.primary].into_iter().chain(&diagnostic.secondary).collect();
    let mut files: Vec<_> = labels.iter().map(|label| label.span.file).collect();
    files.dedup();
    for (at, &file) in files.iter().enumerate().filter(|(at, file)| !files[..*at].contains(file)) {
        let Place { path, text, .. } = Place::of(db, Span { file, start: 0, end: 0 });
        // A message about a whole file, or about a form without text, has no span to show.
        let is_spanless = at == 0 && diagnostic.primary.span.end == 0;
        let located = diagnostic.location.and_then(|location| offset(text, location));
        if text.is_empty() || (is_spanless && located.is_none()) {
            let mut origin = Origin::path(path);
            if let Some((line, column)) = diagnostic.location.filter(|_| at == 0) {
                origin = origin.line(line as usize).char_column(column as usize);
            }
            group = group.element(origin);
            continue;
        }
        let annotation = |(at, label): (usize, &'_ &Label)| {
            let kind = if at == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let range = match located {
                Some(offset) if at == 0 && is_spanless => offset..offset,
                _ => Place::of(db, label.span).range,
            };
            kind.span(range).label(Some(label.message.clone()).filter(|it| !it.is_empty()))
        };
        let here = labels.iter().enumerate().filter(|(_, label)| label.span.file == file);
        group = group.element(Snippet::source(text).path(path).annotations(here.map(annotation)));
    }
    if let Some(hint) = &diagnostic.hint {
        group = group.element(Level::HELP.with_name("hint").message(hint));
    }
    renderer.render(&[group]) + "\n\n"
}

fn to_json(db: &dyn Db, diagnostic: &Diagnostic) -> Value {
    let span = |span: Span| {
        let place = Place::of(db, span);
        let [start, end] = [place.range.start, place.range.end].map(|offset| {
            let (line, column) = position(place.text, offset);
            json!({"line": line, "column": column})
        });
        json!({"file": place.path, "start": start, "end": end})
    };
    let labels = [&diagnostic.primary].into_iter().chain(&diagnostic.secondary);
    let labels = labels.map(|label| json!({"span": span(label.span), "message": label.message}));
    let fixes = diagnostic.fixes.iter().map(|fix| {
        let edits =
            fix.edits.iter().map(|edit| json!({"span": span(edit.span), "text": edit.text}));
        json!({"title": fix.title, "edits": edits.collect::<Value>()})
    });
    let place = Place::of(db, diagnostic.primary.span);
    let (line, column) = diagnostic.location.unwrap_or_else(|| place.start());
    json!({
        "severity": severity(diagnostic),
        "code": diagnostic.code,
        "message": diagnostic.title,
        "file": place.path,
        "line": line,
        "column": column.max(1),
        "hint": diagnostic.hint,
        "labels": labels.collect::<Value>(),
        "fixes": fixes.collect::<Value>(),
    })
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "hint",
    }
}

/// A span with its file's text, which is empty if the file has none.
struct Place<'db> {
    path: String,
    text: &'db str,
    range: Range<usize>,
}

impl<'db> Place<'db> {
    fn of(db: &'db dyn Db, span: Span) -> Place<'db> {
        let file: File = db.file_by_id(span.file);
        let text = match queries::kind(db, file) {
            Kind::Beam => "",
            Kind::Source | Kind::Script => queries::text(db, file).as_deref().unwrap_or_default(),
        };
        let [start, end] = [span.start, span.end].map(|it| text.floor_char_boundary(it as usize));
        Place { path: file.path(db).display().to_string(), text, range: start..end.max(start) }
    }

    fn start(&self) -> (u32, u32) {
        position(self.text, self.range.start)
    }
}

/// The line and the column in characters of a byte offset, both from 1.
fn position(text: &str, offset: usize) -> (u32, u32) {
    let before = &text[..offset];
    let line = before.bytes().filter(|&byte| byte == b'\n').count();
    let column = before.chars().rev().take_while(|&c| c != '\n').count();
    (line as u32 + 1, column as u32 + 1)
}

/// The byte offset of a line and column, if the text has that line.
fn offset(text: &str, (line, column): (u32, u32)) -> Option<usize> {
    let mut lines = text.split_inclusive('\n');
    let before: usize = lines.by_ref().take(line.checked_sub(1)? as usize).map(str::len).sum();
    let within = lines.next()?.char_indices().nth(column.saturating_sub(1) as usize);
    Some(before + within.map_or(0, |(at, _)| at))
}
