//! What is at the cursor, where it is defined and where it is used.

use std::collections::BTreeMap;

use erlcast_db::{Db, File, queries};
use erlcast_syntax::{Span, TokenKind as K};

use crate::expanded::{item_at, items, uses};
use crate::index::{Declaration, Kind, Name, Role, index};
use crate::resolve::{Symbol, includers, is_header, resolve, scope};
use crate::structure::structure;
use crate::variables::{Variable, variable};

/// A name in the text, and what it means.
pub(crate) struct Target {
    pub(crate) span: Span,
    pub(crate) meaning: Meaning,
}

pub(crate) enum Meaning {
    Variable(Variable),
    /// The name as it is written, and the symbols that it can mean.
    Named(Name, Vec<Symbol>),
}

pub(crate) fn target(db: &dyn Db, file: File, offset: u32) -> Option<Target> {
    let index = index(db, file);
    let t = structure(db, file);
    let named = |name: &Name, span| {
        let symbols = resolve(db, file, name);
        (!symbols.is_empty())
            .then(|| Target { span, meaning: Meaning::Named(name.clone(), symbols) })
    };
    // The cursor may be on the `?` or `#` before a name.
    let is_on_sign = matches!(t.source().as_bytes().get(offset as usize), Some(b'?' | b'#'));
    let offsets = [is_on_sign.then(|| offset + 1), Some(offset)];
    let at = offsets.into_iter().flatten().find_map(|offset| t.word_at(offset))?;
    let span = crate::span(db, file, &t.range(at));
    let occurrence = index.occurrence_at(span.start).filter(|it| it.range == t.range(at));
    if let Some(target) = occurrence.and_then(|it| named(index.name(it), span)) {
        return Some(target);
    }
    if t.is_variable(at) && occurrence.is_none() {
        return Some(Target { span, meaning: Meaning::Variable(variable(db, file, at)) });
    }
    if t.kind(at) != K::Atom {
        return None;
    }
    let item = index.has_loose_atom(&t.name(at)).then(|| item_at(db, file, span.start));
    let expanded = item.flatten().map(uses).unwrap_or_default();
    let expanded =
        expanded.iter().filter(|it| it.span == span).find_map(|it| named(&it.name, span));
    expanded.or_else(|| match occurrence.filter(|it| it.role != Role::Data) {
        Some(occurrence) => {
            Some(Target { span, meaning: Meaning::Named(index.name(occurrence).clone(), vec![]) })
        }
        None => named(&Name::new(Kind::Module, t.name(at)), span),
    })
}

pub(crate) fn definition(db: &dyn Db, file: File, offset: u32) -> Vec<Span> {
    let Some(target) = target(db, file, offset) else { return Vec::new() };
    match target.meaning {
        Meaning::Variable(variable) => variable.bindings,
        Meaning::Named(name, symbols) if matches!(name.kind, Kind::Module | Kind::Header) => {
            symbols.iter().flat_map(|symbol| symbol.places(db)).collect()
        }
        Meaning::Named(name, symbols) => {
            let found = declarations(db, target.span, &name, symbols);
            found.iter().map(|(file, it)| crate::span(db, *file, &it.name_range)).collect()
        }
    }
}

/// The declarations to show for the `name` at `span`, given the `symbols` that it resolves to.
pub(crate) fn declarations<'db>(
    db: &'db dyn Db,
    span: Span,
    name: &Name,
    mut symbols: Vec<Symbol>,
) -> Vec<(File, &'db Declaration)> {
    let file = db.file_by_id(span.file);
    if symbols.is_empty() {
        // A call with an argument too few is still worth following.
        symbols = resolve(db, file, &Name { arity: None, ..name.clone() });
    }
    let each = symbols.iter().flat_map(|it| it.declarations(db).map(|found| (it.file, found)));
    let mut found: Vec<_> = each.collect();
    if found.len() > 1 && name.kind == Kind::Macro {
        // The preprocessor knows which definition is in force.
        let uses = &queries::parse(db, file).parse.directives.uses;
        let active = uses.iter().find(|it| it.span == span).and_then(|it| it.definition);
        narrow(&mut found, |(_, it)| it.name.arity == name.arity);
        narrow(&mut found, |(file, it)| Some(crate::span(db, *file, &it.range)) == active);
    }
    found
}

/// Keeps the items that pass `test`, if any do.
fn narrow<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if items.iter().any(&test) {
        items.retain(test);
    }
}

/// A place where a name occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The name, or the call of a macro that has it.
    pub span: Span,
    /// Whether it is defined or bound there.
    pub is_definition: bool,
}

pub(crate) fn references(db: &dyn Db, files: &[File], file: File, offset: u32) -> Vec<Reference> {
    references_in(db, file, offset, |symbols| with_files_of(files, file, symbols))
}

pub(crate) fn occurrences(db: &dyn Db, file: File, offset: u32) -> Vec<Reference> {
    references_in(db, file, offset, |_| vec![file])
}

fn references_in(
    db: &dyn Db,
    file: File,
    offset: u32,
    files: impl FnOnce(&[Symbol]) -> Vec<File>,
) -> Vec<Reference> {
    let found: Vec<_> = match target(db, file, offset).map(|target| target.meaning) {
        None => Vec::new(),
        Some(Meaning::Variable(Variable { bindings, occurrences, .. })) => {
            occurrences.into_iter().map(|it| (it, bindings.binary_search(&it).is_ok())).collect()
        }
        Some(Meaning::Named(_, symbols)) => {
            let found = search(db, &files(&symbols), &symbols).into_iter();
            found.map(|(span, it)| (span, it.role == Role::Definition)).collect()
        }
    };
    found.into_iter().map(|(span, is_definition)| Reference { span, is_definition }).collect()
}

/// `files`, and those of the cursor and of `symbols`, which may be OTP's.
pub(crate) fn with_files_of(files: &[File], cursor: File, symbols: &[Symbol]) -> Vec<File> {
    let mut all = files.to_vec();
    for file in symbols.iter().map(|it| it.file).chain([cursor]) {
        if !all.contains(&file) {
            all.push(file);
        }
    }
    all
}

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub(crate) role: Role,
    /// Whether the same text can mean something else too.
    pub(crate) is_ambiguous: bool,
}

/// The occurrences of `symbols` in `files`.
pub(crate) fn search(db: &dyn Db, files: &[File], symbols: &[Symbol]) -> BTreeMap<Span, Found> {
    let mut found = BTreeMap::new();
    // `None` if it is another name, or else whether it is ambiguous.
    let judge = |file: File, name: &Name| {
        let is_candidate =
            name.kind == Kind::Header || symbols.iter().any(|it| name.can_mean(&it.name));
        if !is_candidate || symbols.iter().all(|it| it.name.kind != name.kind) {
            return None;
        }
        let meant = resolve(db, file, name);
        let is_ours = |it: &Symbol| symbols.contains(it);
        let lacks_arity = name.kind == Kind::Function && name.arity.is_none();
        meant.iter().any(is_ours).then(|| lacks_arity || !meant.iter().all(is_ours))
    };
    for &file in files {
        let index = index(db, file);
        let verdicts: Vec<_> = index.names.iter().map(|name| judge(file, name)).collect();
        if verdicts.iter().any(Option::is_some) {
            found.extend(index.occurrences.iter().filter_map(|it| {
                let is_ambiguous = verdicts[it.name as usize]?;
                Some((crate::span(db, file, &it.range), Found { role: it.role, is_ambiguous }))
            }));
        }
    }

    for module in modules_with_loose_names(db, files, symbols) {
        for it in items(db, module).iter().flat_map(uses) {
            let written = it.definition.unwrap_or(it.span);
            let (start, end) =
                (Span { end: 0, ..written }, Span { start: written.end, end: 0, ..written });
            if let Some(is_ambiguous) = judge(module, &it.name)
                && found.range(start..end).next().is_none()
                && files.contains(&db.file_by_id(it.span.file))
            {
                found.insert(it.span, Found { role: it.role, is_ambiguous });
            }
        }
    }
    found
}

/// The modules in which a macro may make a use of `symbols` out of an atom.
fn modules_with_loose_names(db: &dyn Db, files: &[File], symbols: &[Symbol]) -> Vec<File> {
    let is_atom = |it: &&Symbol| {
        matches!(it.name.kind, Kind::Function | Kind::Type | Kind::Record | Kind::Field)
    };
    let atoms: Vec<_> = symbols.iter().filter(is_atom).map(|it| &it.name.text).collect();
    let is_loose = |&file: &File| atoms.iter().any(|atom| index(db, file).has_loose_atom(atom));
    let modules = files.iter().copied().filter(|&it| !is_header(db, it));
    modules.filter(|&it| scope(db, it).iter().any(is_loose)).collect()
}

/// The modules in which the text of `file` is compiled.
pub(crate) fn modules_of(db: &dyn Db, file: File) -> Vec<File> {
    if is_header(db, file) { includers(db, file).to_vec() } else { vec![file] }
}
