//! What is wrong with a file.

use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::{Attribute, Form};

use super::files::{Kind, decoded, kind, parse, stem, syntax};
use super::transform::transformed;
use crate::{Db, File, Keep};

/// The errors and warnings for the module in `file` and its headers.
///
/// A build skips this for a file that had none, while neither that file nor the modules in its
/// outline's `related` have changed. A check that reads other modules must see to that list.
#[salsa::tracked(returns(deref))]
pub fn diagnostics(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    let mut found = syntax_diagnostics(db, file);
    if kind(db, file) != Kind::Beam {
        found.extend(super::lints::lints(db, file));
        found.extend(attribute_diagnostics(db, file));
        // The headers come first, since their mistakes can explain the module's.
        found.sort_by_key(|it| {
            let span = it.primary.span;
            (span.file == file.id(db), span.file, span.start)
        });
    }
    found
}

/// What went wrong on the way to the file's [`syntax`].
pub fn syntax_diagnostics(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    match kind(db, file) {
        Kind::Beam => {
            decoded(db, file).as_ref().err().map(|it| (**it).clone()).into_iter().collect()
        }
        Kind::Source | Kind::Script => {
            [&parse(db, file).parse.diagnostics[..], &transformed(db, file).diagnostics].concat()
        }
    }
}

/// The mistakes in attributes that concern the build and not the language.
fn attribute_diagnostics(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    let module = syntax(db, file);
    let expected = stem(file.path(db));
    let mut found = Vec::new();
    for item in module.items.iter().filter(|item| !item.recovered) {
        let Form::Attribute(attribute) = &item.form else { continue };
        let place = item.source.entries.first().unwrap_or(&item.source.form);
        let diagnostic = match &**attribute {
            Attribute::Module { name, .. }
                if kind(db, file) == Kind::Source
                    && module.name() == Some(name)
                    && *name != expected =>
            {
                let title = format!("the module `{name}` is not named after its file");
                Diagnostic::error("module_name_mismatch", title, place.span)
                    .with_hint(format!("call the module `{expected}`, or the file `{name}.erl`"))
            }
            Attribute::Other { name, value } if name == "erlcast_keep" => {
                let entries = value.as_list().unwrap_or(std::slice::from_ref(value));
                let Some(bad) = entries.iter().find(|it| Keep::from_term(it).is_none()) else {
                    continue;
                };
                Diagnostic::error("bad_keep", format!("`{bad}` names nothing to keep"), place.span)
                    .with_hint("list modules, or functions as `{Module, Function, Arity}`")
            }
            _ => continue,
        };
        found.push(diagnostic.at(place, &item.source));
    }
    found
}
