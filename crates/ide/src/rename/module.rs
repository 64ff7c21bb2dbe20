//! Renaming a module, along with its file.
//!
//! A module's name is also an atom like any other. Where it stands as data, it is renamed if the
//! place shows that it means the module, or if it has an underscore, as names that carry the prefix
//! of their application do. A plain word in any other place might be a key or a tag, so that is
//! refused.

use erlcast_db::{Db, File};
use erlcast_syntax::{Edit, Span, TokenKind as K};

use super::place;
use crate::content::Content;
use crate::index::{Kind, Role, index, stem};
use crate::navigation::{Meaning, target};
use crate::resolve::module_from;
use crate::structure::{Structure, structure, unquoted};
use crate::{Analysis, Change, text};

/// The modules whose functions take a module for an atom, unless they take an application.
const TAKE_MODULES: [&str; 9] = [
    "code",
    "erpc",
    "gen_event",
    "gen_server",
    "gen_statem",
    "meck",
    "proc_lib",
    "rpc",
    "supervisor",
];

/// The name at the cursor and the file of its module, if it names one.
pub(super) fn at(cx: &Analysis, file: File, offset: u32) -> Option<(Span, File)> {
    let target = target(&cx.db, file, offset)?;
    match target.meaning {
        Meaning::Named(name, symbols) if name.kind == Kind::Module => {
            Some((target.span, symbols.first()?.file))
        }
        _ => None,
    }
}

pub(super) fn rename(cx: &Analysis, module: File, new: &str) -> Result<Change, String> {
    let db = &cx.db;
    let spans = occurrences(cx, module)?;
    let (written, name) = (Structure::of_text(new), unquoted(new));
    let is_file_name = !name.is_empty() && !name.contains(['/', '\\']) && !name.starts_with('.');
    let is_latin1 = name.chars().all(|c| c <= '\u{ff}' && !c.is_control());
    if written.kind(0) != K::Atom || written.text(0) != new || !is_file_name || !is_latin1 {
        return Err(format!("`{new}` cannot be the name of a module"));
    }
    let edits = spans.into_iter().map(|span| Edit { span, text: new.to_owned() }).collect();
    if name == stem(db, module) {
        return Ok(Change { edits, moved: None });
    }
    let path = module.path(db).with_file_name(format!("{name}.erl"));
    let is_taken = module_from(db, module, &name).is_some()
        || db.otp().is_some_and(|otp| otp.application_of(&name).is_some())
        || crate::grammars::grammar_of(cx, &name).is_some()
        || db.file(&path).contents(db).is_some();
    if is_taken {
        return Err(format!("`{new}` is already in use"));
    }
    Ok(Change { edits, moved: Some((module.id(db), path)) })
}

/// The atoms that have to change with the name of `module`.
pub(super) fn occurrences(cx: &Analysis, module: File) -> Result<Vec<Span>, String> {
    let (db, name) = (&cx.db, stem(&cx.db, module));
    if !cx.is_own(module) {
        return Err(format!("`{name}` is defined in a library"));
    }
    if Content::of(module.path(db)) != Content::Module
        || crate::grammars::grammar_of(cx, &name).is_some()
    {
        return Err(format!("`{name}` is named after a file that is no module"));
    }
    let is_application = cx.listing.names.contains(name.as_str());
    let mut records =
        index(db, module).declarations.iter().filter(|it| it.name.kind == Kind::Record);
    let names_record = records.any(|it| {
        it.name.text == name && crate::slice(text(db, module), &it.name_range) == "MODULE"
    });

    let others = cx.listing.others.iter().map(|path| db.file(path));
    let mut files: Vec<_> =
        cx.files.iter().copied().chain(others.filter(|it| !cx.files.contains(it))).collect();
    files.retain(|&file| text(db, file).contains(&*name));
    let mut found = Vec::new();
    for file in files {
        let (t, index) = (structure(db, file), index(db, file));
        let is_fetched = cx.listing.is_fetched(file.path(db));
        for at in (0..t.tokens.len()).filter(|&at| t.kind(at) == K::Atom && t.name(at) == name) {
            let span = crate::span(db, file, &t.range(at));
            let occurrence = index.occurrence_at(span.start).filter(|it| it.range == t.range(at));
            let kind = occurrence.filter(|it| it.role != Role::Data).map(|it| index.name(it).kind);
            let is_meant = match kind {
                Some(Kind::Module) => module_from(db, file, &name) == Some(module),
                Some(Kind::Record) if names_record && file == module => true,
                Some(_) => false,
                // A function that is named in data, as the `f` of `{m, f, []}` is.
                None if occurrence.is_some() => false,
                None if is_fetched || t.kind(at + 1) == K::LParen => false,
                None if is_application && stands_for_application(t, at, file.path(db)) => false,
                None if stands_for_module(t, at) || (name.contains('_') && !is_application) => true,
                None => {
                    return Err(format!(
                        "the `{name}` at {} may mean something else",
                        place(cx, span)
                    ));
                }
            };
            if is_meant && is_fetched {
                return Err(format!("it occurs in a library, at {}", place(cx, span)));
            }
            found.extend(is_meant.then_some(span));
        }
    }
    Ok(found)
}

/// The module and the name of the function that has the token `at` as a whole argument.
fn callee(t: &Structure, at: usize) -> Option<(&str, &str)> {
    let open = t.parent(at).filter(|&open| t.kind(open) == K::LParen)?;
    let module = if t.kind_before(open, 2) == K::Colon { t.text(open.wrapping_sub(3)) } else { "" };
    Some((module, t.text(open.wrapping_sub(1))))
}

/// The atom before the bracket that has the token `at`, as in `{mod, {m, []}}`.
fn key(t: &Structure, at: usize) -> &str {
    t.parent(at).map_or("", |open| t.text(open.wrapping_sub(2)))
}

fn stands_for_application(t: &Structure, at: usize, path: &std::path::Path) -> bool {
    match callee(t, at) {
        Some((module, function)) => module == "application" || function.ends_with("_dir"),
        None => !Content::of(path).is_code() && !stands_for_module(t, at),
    }
}

fn stands_for_module(t: &Structure, at: usize) -> bool {
    let is_before_function =
        [1, 2, 3, 4].map(|n| t.kind(at + n)) == [K::Comma, K::Atom, K::Comma, K::LBracket];
    let is_argument = callee(t, at).is_some_and(|(module, function)| {
        TAKE_MODULES.contains(&module)
            || matches!(function, "apply" | "function_exported")
            || function.starts_with("spawn")
    });
    is_before_function
        || is_argument
        || t.kind(at + 1) == K::Colon
        || matches!(key(t, at), "mod" | "modules")
        || (t.kind_before(at, 1) == K::Comma && t.text(at.wrapping_sub(2)) == "parse_transform")
}
