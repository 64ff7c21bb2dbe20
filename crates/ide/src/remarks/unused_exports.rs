//! The exports that nothing in the workspace can reach.
//!
//! Others may call a library, so there only what its documentation hides is judged. A function whose
//! name occurs as data anywhere counts as used, since a call may be computed from it.

use erlcast_db::queries::{self, ModuleId};
use erlcast_db::{Db, File};
use erlcast_sema::check::Behaviour;
use erlcast_syntax::Diagnostic;
use erlcast_term::Atom;

use super::mentions::{Mentions, mentions, mentions_in_code};
use crate::index::{Declaration, Index, Kind, Name, Role, index, stem};
use crate::resolve::{is_header, scope};
use crate::structure::structure;
use crate::workspace::projects::rebar_config;
use crate::{Analysis, slice, text};

/// What OTP and its tools call by name, in a module that declares no behaviour for it.
const CONVENTIONS: [&str; 14] = [
    "behaviour_info",
    "core_transform",
    "format_error",
    "format_status",
    "main",
    "parse_transform",
    "parse_transform_info",
    "start",
    "system_code_change",
    "system_continue",
    "system_get_state",
    "system_replace_state",
    "system_terminate",
    "test",
];

pub(super) fn unused_exports(cx: &Analysis, file: File) -> Vec<Diagnostic> {
    let db = &cx.db;
    let (index, module, t) = (index(db, file), stem(db, file), structure(db, file));
    let others = cx.listing.others.iter().map(|path| mentions(db, db.file(path)));
    let everywhere: Vec<&Mentions> = [mentions_in_code(db)].into_iter().chain(others).collect();
    let anywhere = |test: &dyn Fn(&Mentions) -> bool| everywhere.iter().any(|it| test(it));

    let Some(callbacks) = callbacks(db, file) else { return Vec::new() };
    let is_passed_on = anywhere(&|it| it.data.contains(&module));
    // Whoever is given a module that declares no behaviour may call anything in it. One that
    // nothing names is started from outside, or by a computed name.
    let is_open =
        anywhere(&|it| it.open.contains(&module)) || (is_passed_on && callbacks.is_empty());
    let is_named =
        is_passed_on || exports_main(index) || anywhere(&|it| it.modules.contains(&module));
    // The exports of a behaviour are there for implementations that others write.
    let is_behaviour = index.declarations.iter().any(|it| it.name.kind == Kind::Callback);
    if is_open || !is_named || is_behaviour || index.exports_all() || has_foreign_callers(cx) {
        return Vec::new();
    }
    let mut modules = index.declarations.iter().filter(|it| it.name.kind == Kind::Module);
    let is_internal =
        modules.any(|module| documentation(db, file, module) == Documentation::Hidden);
    let is_program = is_program(cx);

    let mut found = Vec::new();
    for entry in index.occurrences.iter().filter(|it| it.role == Role::Mention) {
        let name = index.name(entry);
        if name.kind != Kind::Function
            || t.attribute(t.form_of(t.token_from(entry.range.start))) != Some("export")
        {
            continue;
        }
        let key = |arity| (module.clone(), name.text.clone(), arity);
        let is_used = CONVENTIONS.contains(&&*name.text)
            || name.text.starts_with('$')
            || ["_test", "_test_"].iter().any(|suffix| name.text.ends_with(suffix))
            || callbacks
                .iter()
                .any(|(text, arity)| *text == name.text && Some(*arity) == name.arity)
            || anywhere(&|it| {
                it.data.contains(&name.text)
                    || [name.arity, None].iter().any(|&arity| it.functions.contains(&key(arity)))
            });
        let function = index.declarations.iter().find(|it| it.name == *name);
        let is_for_others = match function.map(|function| documentation(db, file, function)) {
            Some(Documentation::Hidden) => false,
            Some(Documentation::None) => !is_program && !is_internal,
            Some(Documentation::Written) => !is_internal,
            None => true,
        };
        if !is_used && !is_for_others {
            found.push(remark(db, file, name, &entry.range));
        }
    }
    found
}

fn remark(db: &dyn Db, file: File, name: &Name, entry: &std::ops::Range<u32>) -> Diagnostic {
    let index = index(db, file);
    let mut calls =
        index.occurrences.iter().filter(|it| it.role == Role::Call && index.name(it) == name);
    let is_called = calls
        .any(|call| index.declaration_around(call.range.start).is_none_or(|it| it.name != *name));
    let title = match is_called {
        true => format!("function `{name}` is exported, but only its own module uses it"),
        false => format!("function `{name}` is exported, but nothing uses it"),
    };
    Diagnostic::remark("unused_export", title, crate::span(db, file, entry))
}

/// What the module's behaviours may call, unless one does not tell.
fn callbacks(db: &dyn Db, file: File) -> Option<Vec<(Atom, u32)>> {
    let mut callbacks = Vec::new();
    for behaviour in scope(db, file).iter().flat_map(|&it| &index(db, it).behaviours) {
        match queries::behaviour(db, ModuleId::new(db, behaviour)) {
            Behaviour::Callbacks { all, .. } if !all.is_empty() => {
                callbacks
                    .extend(all.iter().map(|callback| (callback.name.clone(), callback.arity)));
            }
            _ => return None,
        }
    }
    Some(callbacks)
}

fn exports_main(index: &Index) -> bool {
    (0..=1).any(|arity| {
        let main = Name::new(Kind::Function, "main".into()).with_arity(arity);
        !index.exports_all() && index.exports(&main)
    })
}

/// Whether the workspace makes a release or an executable, and so is no library.
fn is_program(cx: &Analysis) -> bool {
    let db = &cx.db;
    let has_release = |root: &std::path::PathBuf| {
        rebar_config(db, root).property("relx").is_some()
            || db.file(&root.join("relx.config")).contents(db).is_some()
    };
    let own = cx.files.iter().filter(|file| !cx.listing.is_fetched(file.path(db)));
    let mut modules =
        own.filter(|&&file| !is_header(db, file) && !super::is_test(cx, file.path(db)));
    // A library may come with a command, but a workspace of many libraries is no program for that.
    let is_one =
        cx.listing.applications.iter().filter(|it| !cx.listing.is_fetched(it)).count() <= 1;
    let has_script =
        |root: &std::path::PathBuf| rebar_config(db, root).property("escript_main_app").is_some();
    cx.roots.iter().any(has_release)
        || ((is_one || cx.roots.iter().any(has_script))
            && modules.any(|&file| exports_main(index(db, file))))
}

/// Whether there is Gleam or Elixir code, whose calls are not read.
fn has_foreign_callers(cx: &Analysis) -> bool {
    let manifests =
        cx.roots.iter().flat_map(|root| ["gleam.toml", "mix.exs"].map(|it| root.join(it)));
    manifests.into_iter().any(|path| cx.db.file(&path).contents(&cx.db).is_some())
}

#[derive(PartialEq, Eq)]
enum Documentation {
    None,
    Hidden,
    Written,
}

/// What the `-doc` attributes of a declaration say, or the EDoc tags in the comments before it.
fn documentation(db: &dyn Db, file: File, declaration: &Declaration) -> Documentation {
    let (source, t) = (text(db, file), structure(db, file));
    let value =
        |doc: &std::ops::Range<u32>| t.text(t.first_argument(t.form_of(t.token_from(doc.start))));
    let starts = declaration.spec.iter().chain([&declaration.range]).map(|range| range.start);
    let gap_before = |start| t.token_before(start).map_or(0, |last| t.range(last).end)..start;
    let comments: String = starts.map(|start| slice(source, &gap_before(start))).collect();
    if declaration.docs.iter().any(|doc| matches!(value(doc), "false" | "hidden"))
        || comments.contains("@private")
        || comments.contains("@hidden")
    {
        Documentation::Hidden
    } else if !declaration.docs.is_empty()
        || comments.contains("@doc")
        || comments.contains("@equiv")
    {
        Documentation::Written
    } else {
        Documentation::None
    }
}
