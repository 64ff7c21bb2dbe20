//! The compiler's diagnostics, each at a place in the file that is asked about.

use erlcast_db::{Db, File, queries};
use erlcast_syntax::{Diagnostic, Label, Span};

use crate::Analysis;
use crate::lines::lines;
use crate::resolve::{includers, is_header, scope};

pub(crate) fn diagnostics(cx: &Analysis, file: File) -> Vec<Diagnostic> {
    let db = &cx.db;
    // One of OTP's files, read but not worked on: how it is compiled is not known.
    if !cx.files.contains(&file) {
        return Vec::new();
    }
    if is_header(db, file) {
        return in_header(db, file);
    }
    queries::diagnostics(db, file).iter().map(|it| placed(db, file, it.clone())).collect()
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
