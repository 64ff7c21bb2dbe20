//! Defines and exports the callbacks that a behaviour needs.

use erlcast_db::queries::{self, ModuleId};
use erlcast_sema::check::Behaviour;

use super::editing::{add_exports, after_form, stub};
use super::{Context, Offers};
use crate::index::{Kind, Name};
use crate::resolve::{declared, module_from};
use crate::signature::Head;

pub(super) fn implement_callbacks(cx: &Context, offers: &mut Offers) -> Option<()> {
    let db = cx.db;
    let diagnostic = cx.diagnostic(&["missing_callback"])?;
    let behaviour = &cx.name_in(diagnostic, Kind::Module)?.0.text;
    let Behaviour::Callbacks { all, optional } =
        queries::behaviour(db, ModuleId::new(db, behaviour))
    else {
        return None;
    };
    let exports = &queries::interface(db, cx.file).exports;
    let missing = all
        .iter()
        .filter(|it| !exports.contains(it) && !optional.iter().flatten().any(|other| other == *it));
    let missing: Vec<_> =
        missing.map(|it| Name::new(Kind::Function, it.name.clone()).with_arity(it.arity)).collect();

    let source = module_from(db, cx.file, behaviour);
    let mut stubs = String::new();
    for function in missing.iter().filter(|function| declared(db, cx.file, function).is_empty()) {
        let callback = Name { kind: Kind::Callback, ..function.clone() };
        let symbol = source.and_then(|source| declared(db, source, &callback).pop());
        let head = symbol.and_then(|it| Some(Head::of(db, it.file, it.declarations(db).next()?)));
        let names = head.into_iter().flat_map(|head| head.parameters).map(|it| it.name);
        let parameters = names.chain(std::iter::repeat(None)).take(function.arity? as usize);
        stubs += &format!("\n\n{}", stub(function, parameters));
    }
    let unlisted: Vec<_> =
        missing.into_iter().filter(|function| !cx.index.exports(function)).collect();
    let mut edits =
        Vec::from_iter((!unlisted.is_empty()).then(|| add_exports(db, cx.file, &unlisted)));
    edits.push(cx.insert(after_form(cx.t, cx.t.tokens.len() - 1), stubs));
    offers.fix(
        "implement_callbacks",
        format!("Add the callbacks of `{behaviour}`"),
        diagnostic,
        edits,
    )
}
