//! The compiler's diagnostics, each at a place in the file that is asked about.

use erlcast_db::{Db, File, queries};
use erlcast_syntax::{Diagnostic, Label, Span, parse_terms};

use crate::Analysis;
use crate::content::Content;
use crate::grammars::grammar_of;
use crate::lines::lines;
use crate::resolve::{includers, is_header, scope};
use crate::workspace::discover::is_in_priv;

pub(crate) fn diagnostics(cx: &Analysis, file: File) -> Vec<Diagnostic> {
    let db = &cx.db;
    if Content::of(file.path(db)) == Content::Terms {
        // What is in `priv` may be a template, whatever it is called.
        let is_data = cx.roots.iter().any(|root| is_in_priv(root, file.path(db)));
        return if is_data { Vec::new() } else { Vec::from_iter(in_terms(db, file)) };
    }
    // One of OTP's files, read but not worked on: how it is compiled is not known.
    if !cx.files.contains(&file) {
        return Vec::new();
    }
    if is_header(db, file) {
        return in_header(db, file);
    }
    let undefined = queries::undefined_calls(db, file).iter();
    let undefined =
        undefined.filter(|warning| cx.is_own(file) && !may_be_out_of_sight(cx, warning));
    let found = queries::diagnostics(db, file);
    // A header that is missing may well define them, and each use would be one more error.
    let lacks_header = found.iter().any(|it| it.code == "missing_include");
    let found = found.iter().filter(|it| !(lacks_header && it.code == "undefined_macro"));
    let found = found.chain(undefined);
    found.map(|diagnostic| placed(db, file, diagnostic.clone())).collect()
}

/// Whether `warning` is about a module that the build would fetch or generate.
fn may_be_out_of_sight(cx: &Analysis, warning: &Diagnostic) -> bool {
    if warning.code != queries::UNDEFINED_MODULE {
        return false;
    }
    let is_misspelled = warning.hint.is_some();
    let module = crate::structure::unquoted(crate::text_at(&cx.db, warning.primary.span));
    (cx.lacks_dependencies && !is_misspelled) || grammar_of(cx, &module).is_some()
}

fn in_terms(db: &dyn Db, file: File) -> Option<Diagnostic> {
    let error = match queries::text(db, file) {
        Ok(text) => parse_terms(file.id(db), text).err()?,
        Err(error) => error.clone(),
    };
    Some(placed(db, file, *error))
}

fn in_header(db: &dyn Db, header: File) -> Vec<Diagnostic> {
    let reads_it = |&&module: &&File| queries::parse(db, module).headers.contains(&header);
    let mut found = match includers(db, header).iter().find(reads_it) {
        Some(&module) => queries::diagnostics(db, module).to_vec(),
        None => {
            let alone = queries::parse(db, header).parse.diagnostics.iter();
            alone.filter(|it| it.code != "undefined_macro").cloned().collect()
        }
    };
    found.retain(|it| it.primary.span.file == header.id(db));
    found
}

fn placed(db: &dyn Db, file: File, mut diagnostic: Diagnostic) -> Diagnostic {
    let span = diagnostic.primary.span;
    if span.file != file.id(db) {
        let header = db.file_by_id(span.file);
        let includes = &queries::parse(db, file).parse.directives.includes;
        let include = includes.iter().filter(|it| it.span.file == file.id(db)).find(|it| {
            it.file.is_some_and(|included| scope(db, db.file_by_id(included)).contains(&header))
        });
        let span = include.map_or(crate::span(db, file, &(0..0)), |include| include.span);
        let name = header.path(db).file_name().unwrap_or_default();
        let mut origin =
            std::mem::replace(&mut diagnostic.primary, Label { span, message: String::new() });
        if origin.message.is_empty() {
            origin.message.clone_from(&diagnostic.title);
        }
        diagnostic.title = format!("in {}: {}", name.display(), diagnostic.title);
        diagnostic.secondary.insert(0, origin);
    } else if let (0, Some((line, column))) = (span.end, diagnostic.location) {
        // A tree that a parse transform has made has lines and columns, but no spans.
        let start = lines(db, file).offset(line.saturating_sub(1), column.saturating_sub(1));
        let t = crate::structure::structure(db, file);
        let end = t.word_at(start).map_or(start, |word| t.range(word).end);
        diagnostic.primary.span = Span { start, end, ..span };
        diagnostic.secondary.retain(|label| label.span.end > 0);
        diagnostic.fixes.clear();
    }
    diagnostic
}
