//! Removes an unused function, record, type or import.

use std::ops::Range;

use super::editing::{indentation, remove_entries, with_lines};
use super::{Context, Offers};
use crate::index::{Declaration, Kind, index};
use crate::resolve::{is_header, scope};

const CODES: [&str; 3] = ["unused_function", "unused_record", "unused_type"];

pub(super) fn remove_unused(cx: &Context, offers: &mut Offers) -> Option<()> {
    if let Some(diagnostic) = cx.diagnostic(&["unused_import"]) {
        let (name, entry) = cx.name_in(diagnostic, Kind::Function)?;
        let edits = remove_entries(cx.db, cx.file, cx.t.parent(entry)?, |at| at == entry);
        let is_unused = super::safe_fixes::occurs_once(cx.index, name);
        return is_unused.then(|| {
            offers.fix("remove_unused", format!("Remove the import of `{name}`"), diagnostic, edits)
        })?;
    }

    // Other modules may use what a header defines.
    let diagnostic = cx.diagnostic(&CODES).filter(|_| !is_header(cx.db, cx.file))?;
    let first = cx.index.declaration_around(diagnostic.primary.span.start)?;
    let removed = with_users(cx, first)?;
    let mut ranges: Vec<_> =
        removed.iter().flat_map(|it| forms(it)).map(|form| with_surroundings(cx, form)).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, previous| {
        let touches = next.start <= previous.end;
        if touches {
            previous.end = previous.end.max(next.end);
        }
        touches
    });
    // Nothing follows the last form that a blank line could part it from.
    if let Some(last) = ranges.last_mut().filter(|last| last.end as usize == cx.t.source().len()) {
        let before = cx.text(&(0..last.start));
        let line_end = before[before.trim_end().len()..].find('\n');
        last.start = line_end.map_or(last.start, |at| (before.trim_end().len() + at + 1) as u32);
    }
    let title = match removed.len() {
        1 => format!("Remove `{}`", first.name),
        _ => format!("Remove `{}` and its unused users", first.name),
    };
    offers.fix(
        "remove_unused",
        title,
        diagnostic,
        ranges.into_iter().map(|range| cx.replace(range, "")).collect(),
    )
}

/// `first` and the unused definitions that lead to it, unless anything else names one of them, such
/// as code for another configuration.
fn with_users<'a>(cx: &Context<'a>, first: &'a Declaration) -> Option<Vec<&'a Declaration>> {
    let is_unused = |declaration: &Declaration| {
        let mut unused = cx.diagnostics.iter().filter(|it| CODES.contains(&it.code));
        unused.any(|it| declaration.range.contains(&it.primary.span.start))
    };
    let (mut removed, mut next) = (vec![first], 0);
    while let Some(&declaration) = removed.get(next) {
        let name = &declaration.name;
        let in_header = |&header: &_| index(cx.db, header).names.iter().any(|it| it.can_mean(name));
        if scope(cx.db, cx.file).iter().skip(1).any(in_header) {
            return None;
        }
        for mention in cx.index.occurrences.iter().filter(|it| cx.index.name(it).can_mean(name)) {
            let start = mention.range.start;
            let is_elsewhere = cx
                .index
                .name(mention)
                .module
                .as_ref()
                .is_some_and(|it| *it != crate::index::stem(cx.db, cx.file));
            if !is_elsewhere
                && !removed.iter().flat_map(|it| forms(it)).any(|form| form.contains(&start))
            {
                removed.push(cx.index.declaration_around(start).filter(|user| is_unused(user))?);
            }
        }
        next += 1;
    }
    Some(removed)
}

fn forms(declaration: &Declaration) -> impl Iterator<Item = &Range<u32>> {
    declaration.docs.iter().chain(&declaration.spec).chain([&declaration.range])
}

/// A form with the comment just above it, and with the blank lines after it if one precedes it.
fn with_surroundings(cx: &Context, form: &Range<u32>) -> Range<u32> {
    let text = cx.t.source();
    let Range { mut start, mut end } = with_lines(text, form.clone());
    if indentation(text, form.start).is_none() {
        return start..end;
    }
    let previous = cx.t.token_before(start).map_or(0, |last| cx.t.range(last).end);
    let mut above = cx.text(&(previous..start)).split_inclusive('\n').skip(1).collect::<Vec<_>>();
    while let Some(comment) = above.pop_if(|line| line.trim_start().starts_with('%')) {
        start -= comment.len() as u32;
    }
    let follows_own_form =
        cx.t.token_before(start)
            .is_some_and(|last| matches!(cx.t.attribute(cx.t.form_of(last)), Some("spec" | "doc")));
    if !above.is_empty() || follows_own_form {
        let blank =
            text[end as usize..].split_inclusive('\n').take_while(|line| line.trim().is_empty());
        end += blank.map(str::len).sum::<usize>() as u32;
    }
    start..end
}
