//! Exports the function at the cursor, or the one that a call there cannot reach.

use erlcast_db::{Db, File};

use super::editing::add_exports;
use super::{AssistKind, Context, Offers};
use crate::index::{Kind, Name, index};
use crate::resolve::{is_header, module_from};
use crate::structure::structure;

pub(super) fn export(cx: &Context, offers: &mut Offers) -> Option<()> {
    if let Some(diagnostic) = cx.diagnostic(&["unexported_function", "undefined_remote_function"]) {
        let (name, _) = cx.name_in(diagnostic, Kind::Function)?;
        let file =
            name.module.as_ref().map_or(Some(cx.file), |it| module_from(cx.db, cx.file, it))?;
        let name = name.clone().in_module(None);
        if !cx.analysis.is_own(file) || !can_export(cx.db, file, &name) {
            return None;
        }
        let title = format!("Export `{name}`");
        return offers.fix("export", title, diagnostic, vec![add_exports(cx.db, file, &[name])]);
    }

    let name = &cx.function_named_here()?.name;
    if !can_export(cx.db, cx.file, name) {
        return None;
    }
    let (title, edits) =
        (format!("Export `{name}`"), vec![add_exports(cx.db, cx.file, std::slice::from_ref(name))]);
    match cx.diagnostic(&["unused_function"]) {
        Some(diagnostic) => offers.fix("export", title, diagnostic, edits),
        None => offers.add("export", AssistKind::Rewrite, title, edits),
    }
}

/// An export of a function that only some configurations have would break the others.
fn can_export(db: &dyn Db, file: File, name: &Name) -> bool {
    let (t, index) = (structure(db, file), index(db, file));
    let Some(function) = index.declarations.iter().find(|it| it.name == *name) else {
        return false;
    };
    let is_its_form =
        |form: &crate::structure::Form| t.range(form.tokens.start).start == function.range.start;
    !is_header(db, file) && !index.exports(name) && t.unconditional_forms().any(is_its_form)
}
