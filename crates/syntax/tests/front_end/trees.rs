//! Trees, their source maps, and text that is not a module.

use erlcast_syntax::{
    FileId, abstract_format, decode_source, parse_term, parse_terms, parse_text, print_module,
};
use expect_test::expect;

use crate::{TOUR, check};

#[test]
fn every_construct_parses_prints_and_converts() {
    let parse = parse_text(TOUR);
    assert_eq!(parse.diagnostics, []);
    let terms = abstract_format::to_terms(&parse.module).unwrap();
    let back = abstract_format::from_terms(FileId(0), &terms).unwrap();
    assert_eq!(abstract_format::to_terms(&back).unwrap(), terms);
    let printed = print_module(&parse.module);
    assert!(print_module(&parse_text(&printed).module).ends_with(&printed));
}

#[test]
fn operators_group_as_in_erlang() {
    check(
        "f() -> (1 + (2 * 3)) - (4 - 5), (a ++ b) ++ (c ++ d), X = (catch (-(m:f()))), (a < b) == c.",
        expect![[r#"
            f() -> 1 + 2 * 3 - (4 - 5), (a ++ b) ++ c ++ d, X = (catch -m:f()), (a < b) == c.
        "#]],
    );
}

#[test]
fn a_function_that_moves_stays_equal() {
    let last = |text| parse_text(text).module.items.pop().unwrap();
    let (a, b) =
        (last("f(X) -> [X, #r{a = 1}]."), last("g() -> 1.\n\nf( X ) -> % why\n [X, #r{a=1}]."));
    assert_eq!(a.form, b.form);
    assert_ne!(a.source, b.source);
}

#[test]
fn nodes_know_their_text_and_their_macros() {
    let text = "-define(ONE, 1).\n-define(INC(X), X + ?ONE).\nf(N) -> g(?INC(N)).";
    let module = parse_text(text).module;
    let (function, source) = module.functions().next().unwrap();
    let show = |(id, _)| {
        let at: &erlcast_syntax::ast::Position = &source[id];
        let macros: Vec<_> = source.expansions(at).map(|expansion| &expansion.name).collect();
        format!("{}:{} {} {macros:?}\n", at.line, at.column, &text[at.span.range()])
    };
    let shown: String = function.nodes.exprs.iter().map(show).collect();
    expect![[r#"
        3:3 N []
        3:9 g []
        3:16 N []
        3:16 ?INC(N) ["ONE", "INC"]
        3:16 ?INC(N) ["INC"]
        3:9 g(?INC(N)) []
    "#]]
    .assert_eq(&shown);
}

#[test]
fn encodings_are_read_or_named() {
    let sources: [&[u8]; 5] = [
        b"\xef\xbb\xbfa.",
        b"%% -*- coding: Latin-1 -*-\r\n'\xe9'.",
        b"a.\n'\xe9'.",
        b"\xff\xfea\0.\0",
        b"\0a\0.",
    ];
    let show = |bytes| match decode_source(FileId(0), bytes) {
        Ok(text) => format!("{text:?}\n"),
        Err(error) => {
            format!("{:?} {}; {}\n", error.location.unwrap(), error.title, error.hint.unwrap())
        }
    };
    expect![[r#"
        "a."
        "%% -*- coding: Latin-1 -*-\r\n'é'."
        (2, 2) the file is not UTF-8, and may be Latin-1: byte 0xE9 is invalid here; save it as UTF-8, or make its first line `%% coding: latin-1`
        (1, 1) the file is encoded in UTF-16, which Erlang does not read; save it as UTF-8
        (1, 1) the file is encoded in UTF-16, which Erlang does not read; save it as UTF-8
    "#]].assert_eq(&sources.map(show).concat());
}

#[test]
fn a_comment_does_not_swallow_lines_that_end_in_carriage_returns() {
    let read = |text| match parse_terms(FileId(0), text) {
        Ok(terms) => format!("{} terms\n", terms.len()),
        Err(error) => format!("{}\n", error.title),
    };
    let texts = ["% a\rb.\r", "a.\r% b\rc.\r", "a.\r\"5%\".\r% b\r% c\r", "a.\n% b\rc."];
    expect![[r#"
        the lines end in carriage returns alone, so this comment never ends
        the lines end in carriage returns alone, so this comment never ends
        2 terms
        1 terms
    "#]]
    .assert_eq(&texts.map(read).concat());
}

#[test]
fn a_script_header_is_a_comment() {
    check(
        "#!/usr/bin/env escript\nmain(_) -> ?LINE.",
        expect![[r#"
        main(_) -> 2.
    "#]],
    );
}

#[test]
fn terms_are_read_from_text() {
    let terms =
        parse_terms(FileId(0), "% deps\n{deps, [a, \"b\"]}.\n#{k => <<1:4/little, -2>>}.").unwrap();
    expect![[r#"[{deps,[a,"b"]},#{k => <<31,14:4>>}]"#]]
        .assert_eq(&erlcast_term::Term::list(terms).to_string());
    let show = |text| parse_term(FileId(0), text).map_or_else(|e| e.title, |term| term.to_string());
    expect![[r#"
        -1
        a
        expected an expression, found `.`
        this is not a plain term
        this is not a plain term
        expected only one term"#]]
    .assert_eq(&["-1", "a.", "", "X", "1 + 1", "a. b"].map(show).join("\n"));
}
