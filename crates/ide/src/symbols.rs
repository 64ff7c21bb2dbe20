//! The declarations of a file, and the search for one in a workspace.

use erlcast_db::{Db, File};
use erlcast_syntax::Span;

use crate::index::{Declaration, Kind, index, stem};

/// The most that a search returns.
const MAX_RESULTS: usize = 256;

/// A declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Such as `map/2`, `#state` or `?TIMEOUT`.
    pub label: String,
    /// What it declares.
    pub kind: Kind,
    /// The name of its module or header.
    pub container: String,
    /// All of it.
    pub span: Span,
    /// Its name.
    pub name_span: Span,
    /// In an outline, the fields of a record.
    pub children: Vec<Item>,
}

impl Item {
    pub(crate) fn new(db: &dyn Db, file: File, declaration: &Declaration) -> Item {
        Item {
            label: declaration.name.to_string(),
            kind: declaration.name.kind,
            container: stem(db, file).into(),
            span: crate::span(db, file, &declaration.range),
            name_span: crate::span(db, file, &declaration.name_range),
            children: Vec::new(),
        }
    }
}

pub(crate) fn outline(db: &dyn Db, file: File) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for item in index(db, file).declarations.iter().map(|it| Item::new(db, file, it)) {
        match items.last_mut() {
            Some(record) if item.kind == Kind::Field => record.children.push(item),
            _ => items.push(item),
        }
    }
    items
}

pub(crate) fn search(db: &dyn Db, files: &[File], query: &str) -> Vec<Item> {
    let (module, name) = query.split_once(':').unwrap_or(("", query));
    let name = name.trim_start_matches(['?', '#']);
    let (name, arity) = name.split_once('/').map_or((name, None), |(it, n)| (it, n.parse().ok()));
    let mut found = Vec::new();
    for &file in files.iter().filter(|&&it| is_subsequence(module, &stem(db, it))) {
        let is_other_module = stem(db, file) != module;
        for declaration in
            index(db, file).declarations.iter().filter(|it| it.name.kind != Kind::Field)
        {
            let text = &declaration.name.text;
            if is_subsequence(name, text) && (arity.is_none() || arity == declaration.name.arity) {
                let rank =
                    (!text.starts_with(name), !text.contains(name), text.len(), is_other_module);
                found.push((rank, file, declaration));
            }
        }
    }
    found.sort_by_key(|&(rank, ..)| rank);
    found.iter().take(MAX_RESULTS).map(|&(_, file, it)| Item::new(db, file, it)).collect()
}

/// Whether `text` has the letters of `pattern` in order, in either case.
pub(crate) fn is_subsequence(pattern: &str, text: &str) -> bool {
    let mut rest = text.chars();
    pattern.chars().all(|wanted| rest.any(|c| c.eq_ignore_ascii_case(&wanted)))
}
