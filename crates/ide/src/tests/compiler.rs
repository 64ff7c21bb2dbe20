use erlcast_syntax::Span;
use expect_test::{Expect, expect};

use super::fixture;
use crate::View;

#[track_caller]
fn diagnose(source: &str, expect: Expect) {
    let it = fixture(source);
    let mut shown = String::new();
    for found in it.analysis.diagnostics(it.file).unwrap() {
        shown += &format!("{}\n{}", found.title, it.show([found.primary.span]));
        shown.extend(found.secondary.iter().map(|label| format!("see {}", it.show([label.span]))));
        shown.extend(found.fixes.iter().map(|fix| format!("fix: {}\n", fix.title)));
    }
    expect.assert_eq(&shown);
}

#[track_caller]
fn hints(source: &str, expect: Expect) {
    let it = fixture(source);
    let found = it.analysis.hints(Span { file: it.file, start: 0, end: u32::MAX }).unwrap();
    let lines = found.iter().map(|hint| format!("{}: {}\n", it.text(hint.span), hint.label));
    expect.assert_eq(&lines.collect::<String>());
}

#[track_caller]
fn view(source: &str, view: View, expect: Expect) {
    let it = fixture(source);
    let result = it.analysis.view(it.file, it.offset, view).unwrap();
    expect.assert_eq(&result.unwrap_or_else(|why| format!("refused: {why}")));
}

#[test]
fn diagnostics_have_fixes() {
    diagnose(
        "-module(m). -export([f/1]). f(Count) -> Count + Cuont.",
        expect![[r#"
        variable `Cuont` is unbound
        m.erl: -module(m). -export([f/1]). f(Count) -> Count + «Cuont».
        fix: Write `Count`
    "#]],
    );
}

#[test]
fn mistake_in_a_header_shows_in_both_files() {
    diagnose(
        r#"
        -module(m).
        -include("h.hrl").
        %- h.hrl
        -type t() :: none(1).
        -export_type([t/0]).
        "#,
        expect![[r#"
            in h.hrl: type `none/1` is undefined
            m.erl: -include(«"h.hrl"»).
            see h.hrl: -type t() :: «none(1)».
        "#]],
    );
    diagnose(
        r#"
        -module(m).
        -include("h.hrl").
        %- h.hrl
        $0-type t() :: none(1).
        -export_type([t/0]).
        "#,
        expect![[r#"
            type `none/1` is undefined
            h.hrl: -type t() :: «none(1)».
        "#]],
    );
}

#[test]
fn header_that_nothing_includes_is_only_parsed() {
    diagnose(
        "
        %- h.hrl
        -record(r, {a = ?ELSEWHERE}).
        -record(q, {a b}).
        ",
        expect![[r#"
            expected `,` or `}`, found `b`
            h.hrl: -record(q, {a «b»}).
            see h.hrl: -record(q, «{»a b}).
            fix: Insert `,`
        "#]],
    );
}

#[test]
fn buffer_is_not_decoded_again() {
    diagnose(
        "
        % coding: latin-1
        -module(m). -export([é/0]). é() -> Ü.
        ",
        expect![[r#"
            variable `Ü` is unbound
            m.erl: -module(m). -export([é/0]). é() -> «Ü».
        "#]],
    );
}

#[test]
fn tail_positions_are_marked() {
    hints(
        "
        -module(m).
        f(X) ->
            g(1),
            case X of
                1 -> X andalso g(2);
                2 -> try X of _ -> g(3) catch _ -> g(4) end;
                3 -> receive _ -> X(5) after 0 -> length(X) end;
                4 -> fun() -> apply(X, X) end;
                5 -> 1 + lists:nth(1, X)
            end.
        g(X) -> X.
        ",
        expect![[r#"
            g(1): frame 3 words, 1 saved
            g(2): tail
            g(3): tail
            g(4): tail
            X(5): tail
            length(X): frame 3 words, 0 saved
            apply(X, X): tail
            lists:nth(1, X): frame 3 words, 0 saved
        "#]],
    );
}

#[test]
fn macro_expands_to_its_expressions() {
    view(
        "-define(ONE, 1). -define(PAIR(X), {X, ?ONE}). f(A) -> [?PA$0IR(A + 2)].",
        View::Expansion,
        expect!["{A + 2, 1}"],
    );
    view("-define(F, g). f() -> $0?F(1).", View::Expansion, expect!["g"]);
}

#[test]
fn macro_that_is_no_expression_shows_its_form() {
    view(
        "-define(SUM(A, B), A + B). f() -> 2 * ?SUM$0(1, 2).",
        View::Expansion,
        expect![[r#"
        f() ->
            2 * 1 + 2."#]],
    );
    view(
        "-define(T, atom()). -type t() :: [?T$0].",
        View::Expansion,
        expect!["-type t() :: [atom()]."],
    );
}

#[test]
fn code_of_the_function_at_the_cursor() {
    view(
        "-module(m). f() -> 1. g(X) -> {X$0}.",
        View::Ir,
        expect![[r#"
        body0 m:g/1 {
        b0(%0):
          %1 = tuple(%0)
          return %1
        }
    "#]],
    );
    view(
        "-module(m). f() -> 1. g(X) -> {X$0}.",
        View::Frames,
        expect![[r#"
        body0 m:g/1 {  ; 0 term slots, 0 raw slots, safepoint
        b0(%0):
          %1 = tuple(%0)
          return %1
        }
    "#]],
    );
    view("-module(m). g(X) -> {X$0.", View::Ir, expect!["refused: this form has a syntax error"]);
    view(
        "-module$0(m).",
        View::Ir,
        expect!["refused: the cursor is not in a function that is compiled"],
    );
}
