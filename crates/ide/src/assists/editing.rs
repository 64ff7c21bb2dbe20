//! Edits that keep the layout around them.

use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::{Edit, TokenKind as K};
use erlcast_term::text::AtomText;

use crate::index::Name;
use crate::structure::{Form, Structure, structure};

/// The attributes that open a module.
const OPENING: [&str; 6] = ["module", "moduledoc", "feature", "behaviour", "behavior", "export"];
pub(super) const INDENT: &str = "    ";

pub(super) fn replace(db: &dyn Db, file: File, range: Range<u32>, text: impl Into<String>) -> Edit {
    Edit { span: crate::span(db, file, &range), text: text.into() }
}

/// The blanks before `offset`, if nothing else precedes it on its line.
pub(super) fn indentation(text: &str, offset: u32) -> Option<&str> {
    let line = text[..offset as usize].rsplit('\n').next()?;
    line.trim().is_empty().then_some(line)
}

/// The blanks that begin the line of `offset`.
pub(super) fn line_indentation(text: &str, offset: u32) -> &str {
    let line = text[..offset as usize].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

/// The text of `range` for a line that begins with `new`. The lines within a string stay as they are.
pub(super) fn reindented(t: &Structure, range: &Range<u32>, new: &str) -> String {
    let old = format!("\n{}", line_indentation(t.source(), range.start));
    let (mut text, mut done) = (String::new(), range.start);
    for token in t.tokens_in(range).map(|at| t.range(at)) {
        text += &crate::slice(t.source(), &(done..token.start)).replace(&old, &format!("\n{new}"));
        text += crate::slice(t.source(), &token);
        done = token.end;
    }
    text
}

/// Where to add a form after the one that has the token `at`: past a comment on its last line.
pub(super) fn after_form(t: &Structure, at: usize) -> u32 {
    let end = t.extent(t.form_of(at).tokens.clone()).end;
    let rest = t.source()[end as usize..].lines().next().unwrap_or_default();
    if rest.trim_start().starts_with('%') { end + rest.len() as u32 } else { end }
}

/// An edit that adds an attribute after the last of `names` before `limit`, or else after the
/// module's opening attributes.
pub(super) fn add_attribute(
    db: &dyn Db,
    file: File,
    names: &[&str],
    limit: u32,
    text: &str,
) -> Edit {
    let t = structure(db, file);
    let last = |names: &[&str]| {
        let forms = t.unconditional_forms().take_while(|form| form.heads.is_empty());
        let forms = forms.filter(|form| t.extent(form.tokens.clone()).end <= limit);
        let named = forms.filter(|form| t.attribute(form).is_some_and(|it| names.contains(&it)));
        named.last().map(|form| after_form(t, form.tokens.start))
    };
    match (last(names), last(&OPENING)) {
        (Some(end), _) => replace(db, file, end..end, format!("\n{text}")),
        (None, Some(end)) => replace(db, file, end..end, format!("\n\n{text}")),
        (None, None) => replace(db, file, 0..0, format!("{text}\n")),
    }
}

/// An edit that exports `functions`, in the last list that holds in every configuration.
pub(super) fn add_exports(db: &dyn Db, file: File, functions: &[Name]) -> Edit {
    let t = structure(db, file);
    let entries: Vec<_> = functions.iter().map(Name::to_string).collect();
    let is_export = |form: &&Form| t.attribute(form) == Some("export");
    let list = t.unconditional_forms().filter(is_export).last().map(|form| t.first_argument(form));
    let Some(open) = list.filter(|&open| t.kind(open) == K::LBracket) else {
        return add_attribute(
            db,
            file,
            &[],
            u32::MAX,
            &format!("-export([{}]).", entries.join(", ")),
        );
    };
    let Some(last) = t.items(open).pop().map(|tokens| t.extent(tokens)) else {
        let start = t.range(open).end;
        return replace(db, file, start..start, entries.join(", "));
    };
    let separator =
        indentation(t.source(), last.start).map_or(", ".into(), |it| format!(",\n{it}"));
    replace(db, file, last.end..last.end, format!("{separator}{}", entries.join(&separator)))
}

/// A function that only fails.
pub(super) fn stub(name: &Name, parameters: impl Iterator<Item = Option<String>>) -> String {
    let mut names: Vec<String> = Vec::new();
    for (parameter, number) in parameters.zip(1..) {
        let name = format!("_{}", parameter.as_deref().unwrap_or("Arg").trim_start_matches('_'));
        let is_taken = parameter.is_none() || names.contains(&name);
        names.push(if is_taken { format!("{name}{number}") } else { name });
    }
    format!(
        "{}({}) ->\n{INDENT}erlang:error(not_implemented).",
        AtomText(&name.text),
        names.join(", ")
    )
}

/// `range` with its lines, if it has them to itself, and otherwise with the blanks after it.
pub(super) fn with_lines(text: &str, range: Range<u32>) -> Range<u32> {
    let after = &text[range.end as usize..];
    let rest = after.split_inclusive('\n').next().unwrap_or_default();
    match indentation(text, range.start) {
        Some(blanks) if rest.trim().is_empty() => {
            range.start - blanks.len() as u32..range.end + rest.len() as u32
        }
        _ => {
            range.start
                ..range.end + (after.len() - after.trim_start_matches([' ', '\t']).len()) as u32
        }
    }
}

/// Edits that remove from the list `open` the entries for whose first token `is_removed` holds,
/// or its whole form if that is all of them.
pub(super) fn remove_entries(
    db: &dyn Db,
    file: File,
    open: usize,
    is_removed: impl Fn(usize) -> bool,
) -> Vec<Edit> {
    let t = structure(db, file);
    let entries = t.items(open);
    let Some(last_kept) = entries.iter().rposition(|entry| !is_removed(entry.start)) else {
        let form = t.extent(t.form_of(open).tokens.clone());
        return vec![replace(db, file, with_lines(t.source(), form), "")];
    };
    let mut ranges = Vec::new();
    for (at, entry) in entries.into_iter().enumerate().filter(|(_, it)| is_removed(it.start)) {
        if at < last_kept {
            ranges.push(with_lines(t.source(), t.extent(entry.start..entry.end + 1)));
            continue;
        }
        // The comma before it goes, but not a comment after that.
        let (comma, own) = (t.range(entry.start - 1), t.extent(entry));
        if crate::slice(t.source(), &(comma.end..own.start)).trim().is_empty() {
            ranges.push(comma.start..own.end);
        } else {
            ranges.extend([comma, own]);
        }
    }
    ranges.into_iter().map(|range| replace(db, file, range, "")).collect()
}

/// The first of `base`, `base2` and so on that is not taken.
pub(super) fn fresh_name(base: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{base}{number}"));
    let mut names = [base.to_owned()].into_iter().chain(numbered);
    names.find(|name| !is_taken(name)).expect("the names never end")
}
