//! Defines a function that is called and does not exist, here or in another of the user's modules.

use erlcast_syntax::TokenKind as K;

use super::editing::{add_exports, after_form, replace, stub};
use super::{Context, Offers};
use crate::index::{Kind, Name};
use crate::resolve::{declared, is_built_in, is_header, module_from};
use crate::structure::structure;

pub(super) fn create_function(cx: &Context, offers: &mut Offers) -> Option<()> {
    let codes = ["undefined_function", "unexported_function", "undefined_remote_function"];
    let diagnostic = cx.diagnostic(&codes)?;
    let (called, at) = cx.name_in(diagnostic, Kind::Function)?;
    let file =
        called.module.as_ref().map_or(Some(cx.file), |it| module_from(cx.db, cx.file, it))?;
    let name = Name { module: None, ..called.clone() };
    let exists = !declared(cx.db, file, &name).is_empty() || is_built_in(&name);
    if exists || !cx.analysis.is_own(file) || is_header(cx.db, file) {
        return None;
    }

    let t = cx.t;
    let arguments = if t.kind(at + 1) == K::LParen { t.items(at + 1) } else { Vec::new() };
    let parameters = (0..name.arity? as usize).map(|position| {
        let argument =
            arguments.get(position).filter(|it| it.len() == 1 && t.is_variable(it.start));
        argument.map(|argument| t.text(argument.start).to_owned())
    });
    let text = format!("\n\n{}", stub(&name, parameters));

    // A helper follows its caller, under the same conditions.
    let is_remote = diagnostic.code != "undefined_function";
    let end = match structure(cx.db, file) {
        _ if !is_remote && !t.form_of(at).heads.is_empty() => after_form(t, at),
        target => after_form(target, target.tokens.len().checked_sub(1)?),
    };
    let mut edits =
        Vec::from_iter(is_remote.then(|| add_exports(cx.db, file, std::slice::from_ref(&name))));
    edits.push(replace(cx.db, file, end..end, text));
    let title = match &called.module {
        Some(module) => format!("Create `{name}` in `{module}`"),
        None => format!("Create `{name}`"),
    };
    offers.fix("create_function", title, diagnostic, edits)
}
