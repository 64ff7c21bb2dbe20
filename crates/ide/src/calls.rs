//! The callers and the callees of a function.

use std::collections::BTreeMap;

use erlcast_db::{Db, File};
use erlcast_syntax::Span;

use crate::Item;
use crate::expanded::{item_at, uses};
use crate::index::{Kind, Role, index};
use crate::navigation::{Meaning, search, target, with_files_of};
use crate::resolve::{Symbol, resolve};

/// The calls between two functions. A `fun f/1` or a `spawn(m, f, [])` counts as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Calls {
    /// The other function. A caller may be a macro or a record too.
    pub item: Item,
    /// The callee's name at each call.
    pub spans: Vec<Span>,
}

pub(crate) fn functions_at(db: &dyn Db, file: File, offset: u32) -> Vec<Item> {
    symbols_at(db, file, offset).iter().filter_map(|symbol| item_of(db, symbol)).collect()
}

pub(crate) fn callers(db: &dyn Db, files: &[File], file: File, offset: u32) -> Vec<Calls> {
    let symbols = symbols_at(db, file, offset);
    let found = search(db, &with_files_of(files, file, &symbols), &symbols).into_iter();
    grouped(found.filter(|(_, it)| is_call(it.role)).filter_map(|(span, _)| {
        let file = db.file_by_id(span.file);
        Some((Item::new(db, file, index(db, file).declaration_around(span.start)?), span))
    }))
}

pub(crate) fn callees(db: &dyn Db, file: File, offset: u32) -> Vec<Calls> {
    let index = index(db, file);
    let Some(caller) = index.declaration_around(offset) else { return Vec::new() };
    let written = index.occurrences.iter().filter(|it| caller.range.contains(&it.range.start));
    let written = written.map(|it| (index.name(it), it.role, crate::span(db, file, &it.range)));
    let mut expanded = item_at(db, file, offset).map(uses).unwrap_or_default();
    // The span of a `fun f/1` is more than its name, and the index has it anyway.
    expanded.retain(|it| it.definition.is_some() || crate::text_at(db, it.span) == it.name.text);
    let all = written.chain(expanded.iter().map(|it| (&it.name, it.role, it.span)));
    grouped(
        all.filter(|&(_, role, _)| is_call(role)).filter_map(|(name, _, span)| {
            Some((item_of(db, resolve(db, file, name).first()?)?, span))
        }),
    )
}

fn is_call(role: Role) -> bool {
    matches!(role, Role::Call | Role::Data)
}

fn symbols_at(db: &dyn Db, file: File, offset: u32) -> Vec<Symbol> {
    match target(db, file, offset).map(|target| target.meaning) {
        Some(Meaning::Named(name, symbols)) if name.kind == Kind::Function => symbols,
        _ => Vec::new(),
    }
}

fn item_of(db: &dyn Db, symbol: &Symbol) -> Option<Item> {
    Some(Item::new(db, symbol.file, symbol.declarations(db).next()?))
}

/// In the order of their first calls.
fn grouped(calls: impl Iterator<Item = (Item, Span)>) -> Vec<Calls> {
    let mut groups = BTreeMap::new();
    for (item, span) in calls {
        groups.entry(item.name_span).or_insert(Calls { item, spans: Vec::new() }).spans.push(span);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    for group in &mut groups {
        group.spans.sort_unstable();
        group.spans.dedup();
    }
    groups.sort_by_key(|group| group.spans[0]);
    groups
}
