//! Removes the export of a function that no other module uses.

use super::editing::remove_entries;
use super::{AssistKind, Context, Offers};
use crate::index::{Kind, Qualifier, Role, qualifier};
use crate::navigation::search;
use crate::rename::behaviour_of;
use crate::resolve::declared;

pub(super) fn unexport(cx: &Context, offers: &mut Offers) -> Option<()> {
    let t = cx.t;
    let attribute = |offset| t.attribute(t.form_of(t.token_from(offset)));
    let here = cx.index.occurrence_at(cx.selection.start)?;
    let name = cx.index.name(here);
    let is_entry = attribute(here.range.start) == Some("export");
    if name.kind != Kind::Function || !(is_entry || cx.function_named_here().is_some()) {
        return None;
    }
    let symbols = declared(cx.db, cx.file, name);
    if !cx.index.exports(name)
        || cx.index.exports_all()
        || behaviour_of(cx.analysis, symbols.first()?).is_some()
    {
        return None;
    }

    let mut entries = Vec::new();
    for (span, found) in search(cx.db, &cx.analysis.files, &symbols) {
        if span.file != cx.file.id(cx.db) {
            return None;
        }
        let at = t.token_from(span.start);
        match attribute(span.start) {
            Some("export") => entries.push(at),
            // Only what is exported can be deprecated.
            Some("deprecated" | "unsafe") => return None,
            Some(_) if found.role != Role::Call => {}
            _ if found.role == Role::Data || !matches!(qualifier(t, at), Qualifier::None) => {
                return None;
            }
            _ => {}
        }
    }
    let mut lists: Vec<_> = entries.iter().filter_map(|&entry| t.parent(entry)).collect();
    lists.dedup();
    let edits = lists
        .into_iter()
        .flat_map(|open| remove_entries(cx.db, cx.file, open, |at| entries.contains(&at)));
    offers.add("unexport", AssistKind::Rewrite, format!("Stop exporting `{name}`"), edits.collect())
}
