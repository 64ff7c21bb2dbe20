//! The fixes that need no review, since they change no behaviour in any configuration.

use std::collections::BTreeMap;

use erlcast_db::{Db, File, queries};
use erlcast_syntax::{Diagnostic, Fix};

use super::editing::remove_entries;
use super::tree::Tree;
use crate::index::{Index, Name, index};
use crate::structure::structure;

/// The diagnostics whose own fix only spells the same thing in another way.
const RESPELLINGS: [&str; 6] = [
    "float_zero_match",
    "future_keyword",
    "imported_fun",
    "obsolete_guard",
    "renamed_type",
    "singleton_type_variable",
];

/// The fixes for the module in `file` that can all be applied unseen. None edits another file.
pub fn safe_fixes(db: &dyn Db, file: File) -> Vec<Fix> {
    let (t, index) = (structure(db, file), index(db, file));
    let has_conditions = t.unconditional_forms().count() < t.forms.len();
    let mut fixes = Vec::new();
    // The first token of each entry to remove, by the bracket of its list.
    let mut entries = BTreeMap::<usize, Vec<usize>>::new();
    for diagnostic in queries::diagnostics(db, file) {
        let span = diagnostic.primary.span;
        let at = t.token_from(span.start);
        if span.file != file.id(db) || span.start == span.end || t.is_in_macro_call(at) {
            continue;
        }
        let name = index.occurrence_at(span.start).map(|entry| index.name(entry));
        let is_needless_entry = match diagnostic.code {
            "unused_import" => name.is_some_and(|name| occurs_once(index, name)),
            // The other entry may hold only under a condition.
            "duplicate_export" => name.is_some() && !has_conditions,
            _ => false,
        };
        if let (true, Some(list)) = (is_needless_entry, t.parent(at)) {
            entries.entry(list).or_default().push(at);
        } else if RESPELLINGS.contains(&diagnostic.code) || is_unused_for_good(db, file, diagnostic)
        {
            fixes.extend(diagnostic.fixes.first().cloned());
        }
    }
    for (list, removed) in entries {
        let edits = remove_entries(db, file, list, |at| removed.contains(&at));
        fixes.push(Fix { title: "Remove needless entries".into(), edits });
    }
    fixes
}

/// Whether nothing in the text but its own entry names an import.
pub(super) fn occurs_once(index: &Index, import: &Name) -> bool {
    let namesakes = index.occurrences.iter().filter(|it| index.name(it).can_mean(import));
    namesakes.count() == 1 && !index.has_loose_atom(&import.text)
}

/// Whether it is about a variable that can take an underscore: no macro drops a use of it, as a
/// logging macro does in some configurations, and the new name is free.
fn is_unused_for_good(db: &dyn Db, file: File, diagnostic: &Diagnostic) -> bool {
    let span = diagnostic.primary.span;
    let tree = (diagnostic.code == "unused_variable").then(|| Tree::at(db, file, span.start));
    let Some(tree) = tree.flatten() else { return false };
    let name = crate::text_at(db, span);
    !tree.unseen_variables().any(|at| tree.t.text(at) == name)
        && !tree.has_variable(&format!("_{name}"))
}
