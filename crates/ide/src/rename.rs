//! Renaming, which refuses where it might change what the program does.

mod module;

use std::collections::BTreeSet;

use erlcast_db::{Db, File};
use erlcast_syntax::{Edit, Span, TokenKind as K};
use erlcast_term::Atom;

use crate::index::{Kind, Name, index};
use crate::lines::lines;
use crate::navigation::{Meaning, modules_of, search, target, with_files_of};
use crate::resolve::{Symbol, declared, module_from, resolve, scope};
use crate::structure::{Structure, structure, unquoted};
use crate::{Analysis, Change, text_at};

/// The occurrences that have to change together.
struct Plan {
    /// The one at the cursor.
    span: Span,
    spans: Vec<Span>,
    /// `None` for a variable.
    symbol: Option<Symbol>,
}

/// The name at the cursor, if it can be renamed.
pub(crate) fn prepare(cx: &Analysis, file: File, offset: u32) -> Result<Span, String> {
    match module::at(cx, file, offset) {
        Some((span, module)) => module::occurrences(cx, module).map(|_| span),
        None => plan(cx, file, offset).map(|plan| plan.span),
    }
}

fn plan(cx: &Analysis, file: File, offset: u32) -> Result<Plan, String> {
    let db = &cx.db;
    let target = target(db, file, offset).ok_or("there is nothing to rename here")?;
    let (spans, symbol) = match target.meaning {
        Meaning::Variable(variable) => match variable.doubt {
            Some(doubt) => return Err(format!("this variable cannot be renamed: {doubt}")),
            None => (variable.occurrences, None),
        },
        Meaning::Named(name, symbols) => match &symbols[..] {
            _ if name.kind == Kind::Header => {
                return Err(format!("`{name}` is named after its file"));
            }
            [] => return Err(format!("`{name}` is not defined")),
            [symbol] => (occurrences(cx, file, symbol)?, Some(symbol.clone())),
            _ => return Err(format!("`{name}` has more than one meaning here")),
        },
    };
    match spans.iter().find(|it| !cx.is_own(db.file_by_id(it.file))) {
        Some(&span) => Err(format!("it occurs in a library, at {}", place(cx, span))),
        None => Ok(Plan { span: target.span, spans, symbol }),
    }
}

fn occurrences(cx: &Analysis, cursor: File, symbol: &Symbol) -> Result<Vec<Span>, String> {
    let (db, name) = (&cx.db, &symbol.name);
    if !cx.is_own(symbol.file) {
        return Err(format!("`{name}` is defined in a library"));
    }
    if name.kind == Kind::Callback {
        return Err(format!("`{name}` is called through a module that is only known at run time"));
    }
    if let Some(behaviour) = behaviour_of(cx, symbol) {
        return Err(format!("`{name}` is a callback of `{behaviour}`"));
    }
    let symbols = std::slice::from_ref(symbol);
    let found = search(db, &with_files_of(&cx.files, cursor, symbols), symbols);
    for (&span, occurrence) in &found {
        if occurrence.is_ambiguous {
            return Err(format!(
                "the `{}` at {} may mean something else",
                name.text,
                place(cx, span)
            ));
        }
        if unquoted(text_at(db, span)) != name.text {
            return Err(format!("a macro names `{name}` at {}", place(cx, span)));
        }
    }
    Ok(found.into_keys().collect())
}

/// The behaviour that asks for the function `symbol`.
pub(crate) fn behaviour_of(cx: &Analysis, symbol: &Symbol) -> Option<Atom> {
    let db = &cx.db;
    let callback = Name { kind: Kind::Callback, ..symbol.name.clone() };
    let behaviours = scope(db, symbol.file).iter().flat_map(|&it| &index(db, it).behaviours);
    let asking = behaviours.filter(|_| symbol.name.kind == Kind::Function).find(|behaviour| {
        let file = module_from(db, symbol.file, behaviour);
        file.is_some_and(|file| !declared(db, file, &callback).is_empty())
    });
    asking.cloned()
}

pub(crate) fn rename(cx: &Analysis, file: File, offset: u32, new: &str) -> Result<Change, String> {
    if let Some((_, module)) = module::at(cx, file, offset) {
        return module::rename(cx, module, new);
    }
    let plan = plan(cx, file, offset)?;
    let written = Structure::of_text(new);
    let kind = Some(written.kind(0)).filter(|_| written.text(0) == new);
    let (is_valid, wanted) = match plan.symbol.as_ref().map(|it| it.name.kind) {
        None => (kind == Some(K::Var) && new != "_", "a variable"),
        Some(Kind::Macro) => (matches!(kind, Some(K::Var | K::Atom)), "a macro's name"),
        Some(_) => (kind == Some(K::Atom), "an atom"),
    };
    if !is_valid {
        return Err(format!("`{new}` is not {wanted}"));
    }
    if unquoted(new) != unquoted(text_at(&cx.db, plan.span)) {
        let is_taken = match &plan.symbol {
            Some(symbol) => is_name_taken(cx, &plan, symbol, unquoted(new)),
            None => is_variable_taken(cx, file, plan.span, new),
        };
        if is_taken {
            return Err(format!("`{new}` is already in use"));
        }
    }
    let edits = plan.spans.into_iter().map(|span| Edit { span, text: new.to_owned() });
    Ok(Change { edits: edits.collect(), moved: None })
}

/// Whether the new name means something in a module that has the old one without a colon.
fn is_name_taken(cx: &Analysis, plan: &Plan, symbol: &Symbol, text: Atom) -> bool {
    let db = &cx.db;
    let new = Name { text, ..symbol.name.clone() };
    let is_predefined = new.kind == Kind::Macro && crate::completion::MACROS.contains(&&*new.text);
    let files: BTreeSet<_> = plan.spans.iter().map(|span| span.file).collect();
    let files = files.into_iter().map(|id| db.file_by_id(id));
    let mut scopes = files.flat_map(|file| modules_of(db, file).into_iter().chain([file]));
    is_predefined
        || crate::resolve::is_built_in(&new)
        || scopes.any(|file| {
            resolve(db, file, &symbol.name).contains(symbol) && !resolve(db, file, &new).is_empty()
        })
}

/// Whether the clause has a variable `new`, in its text or through a macro.
fn is_variable_taken(cx: &Analysis, file: File, span: Span, new: &str) -> bool {
    let t = structure(&cx.db, file);
    let Some(clause) = t.word_at(span.start).map(|at| t.clause_of(at)) else { return false };
    let extent = t.extent(clause.clone());
    let is_in_tree = crate::expanded::item_at(&cx.db, file, span.start).is_some_and(|item| {
        item.form.nodes().into_iter().flat_map(|it| it.exprs.iter()).any(|(id, expr)| {
            matches!(expr, erlcast_syntax::ast::Expr::Var(name) if name == new)
                && extent.contains(&item.source[id].span.start)
        })
    });
    is_in_tree || clause.into_iter().any(|at| t.is_variable(at) && t.text(at) == new)
}

fn place(cx: &Analysis, span: Span) -> String {
    let file = cx.db.file_by_id(span.file);
    let name = file.path(&cx.db).file_name().unwrap_or_default();
    format!("{}:{}", name.display(), lines(&cx.db, file).position(span.start).0 + 1)
}
