use erlcast_syntax::Span;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::fixture;
use crate::View;
use crate::lines::Lines;

pub(super) const PIECES: &str = "f g m r X Y _ 1 'é' \"s\" ' ( ) ( ) { } [ ] << >> , , ; . .\n \n \n- - -> : :: \
    = / | # ? ?? ?MODULE #r fun end case of if when %\n \n-define(A \n-record(r,{a \n-spec \n-type \
    \n-export([ \n-import(m, \n-doc \n-include( \nf(X)-> \n-module(m).\n";

fn config(cases: u32) -> Config {
    Config { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() }
}

fn soup() -> impl Strategy<Value = String> {
    let piece = (prop::sample::select(Vec::from_iter(PIECES.split(' '))), any::<bool>());
    let spaced = piece.prop_map(|(text, blank)| format!("{text}{}", if blank { " " } else { "" }));
    prop::collection::vec(spaced, 1..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn any_cursor_in_any_text_gets_spans_of_that_text(text in soup()) {
        let mut workspace = crate::Workspace::new(crate::Config::default(), Vec::new());
        workspace.set_text("/project/m.erl".as_ref(), &text);
        let cx = workspace.analysis();
        let file = cx.file("/project/m.erl".as_ref());
        let mut spans = Vec::from_iter(cx.diagnostics(file)?.iter().map(|it| it.primary.span));
        spans.extend(cx.highlights(file)?.iter().map(|it| it.span));
        spans.extend(cx.remarks(file)?.iter().map(|it| it.primary.span));
        spans.extend(cx.folds(file)?.iter().map(|it| it.span));
        spans.extend(cx.hints(Span { file, start: 0, end: u32::MAX })?.iter().map(|it| it.span));
        for item in cx.outline(file)? {
            prop_assert_eq!(item.span.cover(item.name_span), item.span);
        }
        for offset in 0..text.len() as u32 + 2 {
            spans.extend(cx.definition(file, offset)?);
            spans.extend(cx.references(file, offset)?.iter().map(|it| it.span));
            spans.extend(cx.rename(file, offset, "z")?.iter().flat_map(|it| &it.edits).map(|it| it.span));
            spans.extend(cx.implementations(file, offset)?);
            spans.extend(cx.type_definition(file, offset)?);
            spans.extend(cx.selections(file, offset)?);
            for end in [offset, offset + 3] {
                let assists = cx.assists(Span { file, start: offset, end })?;
                spans.extend(assists.iter().flat_map(|it| &it.edits).map(|it| it.span));
            }
            spans.extend(cx.hover(file, offset)?.map(|it| it.span));
            spans.extend(cx.callees(file, offset)?.iter().flat_map(|it| &it.spans));
            cx.completions(file, offset)?;
            cx.signature_help(file, offset)?;
            _ = cx.view(file, offset, View::Expansion)?;
        }
        for span in spans {
            prop_assert!(text.get(span.range()).is_some(), "{span:?}");
        }
    }

    #[test]
    fn positions_count_utf16_units(text in "[a\u{e9}\u{20ac}\u{1f600}\n]{0,24}", crlf: bool) {
        let text = if crlf { text.replace('\n', "\r\n") } else { text };
        let lines = Lines::new(text.as_str());
        for (offset, _) in text.char_indices().filter(|it| !text[..it.0].ends_with('\r')) {
            let before = Vec::from_iter(text[..offset].split('\n'));
            let line = before.len() - 1;
            let position = (line as u32, before[line].encode_utf16().count() as u32);
            prop_assert_eq!(lines.position(offset as u32), position);
            prop_assert_eq!(lines.offset(position.0, position.1), offset as u32);
            prop_assert!(text.is_char_boundary(lines.offset(position.0, position.1 + 1) as usize));
        }
    }
}

/// The index reads tokens and the compiler a tree, so OTP's sources can show where they differ.
#[test]
fn index_has_each_name_that_the_tree_has() {
    use erlcast_db::Db;

    let it = fixture("f() -> ok.");
    let db = &it.analysis.db;
    for module in ["gen_server", "erl_tar", "supervisor", "logger"] {
        let file = crate::resolve::module_from(db, db.file_by_id(it.file), &module.into()).unwrap();
        let index = crate::index::index(db, file);
        let uses = crate::expanded::items(db, file).iter().flat_map(crate::expanded::uses);
        let is_written = |it: &crate::expanded::Use| {
            it.span.file == file.id(db) && crate::text_at(db, it.span) == it.name.text
        };
        let written = Vec::from_iter(uses.filter(is_written));
        assert!(written.len() > 100);
        for found in written {
            let indexed = index.occurrence_at(found.span.start).map(|it| index.name(it));
            let is_known = indexed
                .map_or(index.has_loose_atom(&found.name.text), |it| found.name.can_mean(it));
            assert!(is_known, "{module}: {:?} at {:?} is {indexed:?}", found.name, found.span);
        }
    }
}

#[test]
fn deep_code_needs_little_stack() {
    let ask = |open: &str, close: &str| {
        let (before, after) = (open.repeat(1_000), close.repeat(1_000));
        let it =
            fixture(&format!("-module(m). -define(M, X). f(X) -> {before}{{X, $0?M}}{after}."));
        let (cx, file, offset) = (it.analysis, it.file, it.offset);
        assert!(cx.diagnostics(file)?.iter().all(|found| !found.is_error()));
        assert_eq!(
            cx.references(file, offset - 3)?.iter().filter(|it| it.is_definition).count(),
            1
        );
        assert_eq!(
            cx.view(file, offset + 1, View::Expansion)?.map(|it| it.contains('X')),
            Ok(true)
        );
        cx.hints(Span { file, start: 0, end: u32::MAX })?;
        cx.completions(file, offset)?;
        cx.signature_help(file, offset)?;
        cx.highlights(file)?;
        cx.folds(file).map(drop)
    };
    let nestings = [("{", "}"), ("f(", ")"), ("fun() -> ", " end"), ("case X of _ -> ", " end")];
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    let all = move || nestings.into_iter().try_for_each(|(open, close)| ask(open, close));
    thread.spawn(all).unwrap().join().unwrap().unwrap();
}
