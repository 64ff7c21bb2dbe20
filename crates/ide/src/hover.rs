//! What a name stands for, in Markdown.

use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::ast::Attribute;
use erlcast_syntax::{Span, TokenKind as K, parse_text};
use erlcast_term::Term;

use crate::expansion::expansion;
use crate::index::{Declaration, Kind, stem};
use crate::navigation::{Meaning, declarations, target};
use crate::structure::Structure;
use crate::{slice, text};

/// The most lines of a declaration that are shown.
const MAX_LINES: usize = 40;

/// A description of a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hover {
    /// The name.
    pub span: Span,
    /// The description.
    pub markdown: String,
}

pub(crate) fn hover(db: &dyn Db, file: File, offset: u32) -> Option<Hover> {
    let target = target(db, file, offset)?;
    let span = target.span;
    let sections: Vec<_> = match target.meaning {
        Meaning::Variable(variable) => {
            let source = text(db, file);
            let others = variable.bindings.iter().filter(|&&it| it != span);
            others.map(|it| code(line_at(source, it.start as usize).trim())).collect()
        }
        Meaning::Named(name, symbols) if name.kind == Kind::Header => {
            symbols.iter().map(|it| format!("`{}`", it.file.path(db).display())).collect()
        }
        Meaning::Named(name, symbols) => {
            let found = declarations(db, span, &name, symbols);
            let mut sections: Vec<_> =
                found.iter().map(|&(file, it)| describe(db, file, it)).collect();
            let expanded = (name.kind == Kind::Macro).then(|| expansion(db, file, span.start));
            sections.extend(expanded.flatten().map(|it| format!("Expands to\n\n{}", code(&it))));
            sections
        }
    };
    (!sections.is_empty()).then(|| Hover { span, markdown: sections.join("\n\n---\n\n") })
}

pub(crate) fn describe(db: &dyn Db, file: File, declaration: &Declaration) -> String {
    let (source, name) = (text(db, file), &declaration.name);
    let whole = slice(source, &declaration.range);
    let shown = match (name.kind, &declaration.spec) {
        (_, Some(spec)) => slice(source, spec),
        (Kind::Function, None) => head(whole),
        _ => whole,
    };
    let title = match (name.kind, &name.record) {
        (Kind::Function | Kind::Type | Kind::Callback, _) => {
            Some(format!("`{}:{name}`", stem(db, file)))
        }
        (_, Some(record)) => Some(format!("`#{record}.{name}`")),
        _ => None,
    };
    let parts = title.into_iter().chain([code(shown)]).chain(documentation(db, file, declaration));
    parts.collect::<Vec<_>>().join("\n\n")
}

/// A function's text up to its first `->`.
fn head(function: &str) -> &str {
    let t = Structure::of_text(function);
    let arrow = t.tokens.iter().find(|it| it.kind == K::Arrow && it.parent.is_none());
    arrow.map_or(function, |arrow| function[..arrow.range.start as usize].trim_end())
}

fn code(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().take(MAX_LINES + 1).collect();
    if let Some(last) = lines.get_mut(MAX_LINES) {
        *last = "    ...";
    }
    format!("```erlang\n{}\n```", lines.join("\n"))
}

fn line_at(text: &str, offset: usize) -> &str {
    let start = text[..offset].rfind('\n').map_or(0, |it| it + 1);
    text[start..].lines().next().unwrap_or_default()
}

/// The text of the `-doc` attributes, or else the comment just above.
fn documentation(db: &dyn Db, file: File, declaration: &Declaration) -> Option<String> {
    let source = text(db, file);
    let written = declaration.docs.iter().filter_map(|range| attribute_text(db, file, range));
    let written: Vec<_> = written.collect();
    if !written.is_empty() {
        return Some(written.join("\n\n"));
    }
    let mut starts = declaration.spec.iter().chain([&declaration.range]).map(|it| it.start);
    starts.find_map(|start| comment_above(&source[..start as usize]))
}

fn attribute_text(db: &dyn Db, file: File, range: &Range<u32>) -> Option<String> {
    let form = slice(text(db, file), range);
    let t = Structure::of_text(form);
    let first = t.first_argument(t.forms.first()?);
    match t.kind(first) {
        K::LBrace => {
            let path =
                erlcast_syntax::parse_term(file.id(db), t.text(first + 3)).ok()?.to_text()?;
            Some(text(db, db.file(&file.path(db).parent()?.join(path))).trim().to_owned())
        }
        K::Hash => {
            let equivalent =
                t.items(first + 1).into_iter().find(|it| t.text(it.start) == "equiv")?;
            let call = slice(form, &t.extent(equivalent.start + 2..equivalent.end));
            Some(format!("Equivalent to `{call}`."))
        }
        _ => parse_text(form).module.attributes().find_map(|attribute| match attribute {
            Attribute::Other { value, .. } if *value != Term::Nil => value.to_text(),
            _ => None,
        }),
    }
}

/// The comment on the last lines of `before`, without its rules and its `@doc`.
fn comment_above(before: &str) -> Option<String> {
    let before = before.trim_end_matches([' ', '\t']).strip_suffix('\n')?;
    let lines = before.rsplit('\n').map_while(|line| line.trim().strip_prefix('%'));
    let lines = lines.map(|line| line.trim_start_matches('%').trim());
    let is_rule =
        |line: &&str| line.len() > 3 && line.chars().all(|c| matches!(c, '-' | '=' | '*'));
    let mut lines: Vec<_> = lines.filter(|line| !is_rule(line)).collect();
    lines.reverse();
    let text = lines.join("\n");
    Some(text.trim().trim_start_matches("@doc").trim().to_owned()).filter(|it| !it.is_empty())
}
