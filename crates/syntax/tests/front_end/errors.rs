//! One message for one mistake, and what is left of the form.

use expect_test::expect;

use crate::check;

#[test]
fn a_broken_clause_spares_the_others() {
    check(
        "f(1) -> {a, ;\nf(2) -> b.\ng() -> c.",
        expect![[r#"
        f(1) -> {a, ?MISSING}; f(2) -> b.
        g() -> c.
        1:13 Error at `;`: expected an expression, found `;`
    "#]],
    );
}

#[test]
fn a_missing_full_stop_loses_no_form() {
    check(
        "-module(m)\n-export([f/0]).\nf() -> one\n\ng() -> two",
        expect![[r#"
        -module(m).
        -export([f/0]).
        f() -> one.
        g() -> two.
        2:1 Error at `-`: expected `.`, found `-`
        5:1 Error at `g`: expected `,`, `;` or `.`, found `g`
          hint: `.` may be missing after `one`
    "#]],
    );
}

#[test]
fn brackets_name_their_opening() {
    check(
        "f() -> [{a, b].\ng() -> case a of b -> c.\nh() -> a(1) b(2).",
        expect![[r#"
        f() -> [{a, b}].
        g() -> case a of b -> c end.
        h() -> a(1).
        1:14 Error at `]`: expected `,` or `}`, found `]`
          `{`: this `{` is still open
        2:24 Error at `.`: expected `,`, `;` or `end`, found `.`
          `case`: this `case` is still open
          hint: `end` may be missing after `c`
        3:13 Error at `b`: expected `,`, `;` or `.`, found `b`
          hint: `,` may be missing after `)`
    "#]],
    );
}

#[test]
fn common_slips_get_hints() {
    check(
        "a() -> 1 <= 2.\nb() -> 1 != 2.\nc() -> [maybe].\nd() -> {1,}.\ne() -> 1 < 2 < 3.",
        expect![[r#"
            a() -> 1.
            b() -> 1 ! ?MISSING.
            c() -> [maybe ?MISSING end].
            d() -> {1, ?MISSING}.
            e() -> 1 < 2.
            1:10 Error at `<=`: expected `,`, `;` or `.`, found `<=`
              hint: "less than or equal" is `=<`
            2:11 Error at `=`: expected an expression, found `=`
              hint: "not equal" is `/=` or `=/=`
            3:14 Error at `]`: expected an expression, found `]`
              hint: `maybe` is a reserved word; the atom is written `'maybe'`
            4:11 Error at `}`: expected an expression, found `}`
              hint: `,` separates things, so none follows the last one
            5:14 Error at `<`: expected the end of the comparison, found `<`
        "#]],
    );
}

#[test]
fn clauses_must_share_their_head() {
    check(
        "f(1) -> a;\ng(2) -> b.\nh() -> fun () -> a; (_) -> b end.",
        expect![[r#"
        f(1) -> a.
        h() -> fun () -> a end.
        2:1 Error at `g`: a clause of `g/1` stands among those of `f/1`
          `f`: the first clause is here
          hint: if this begins another function, end the one before with `.`
        3:21 Error at `(`: a clause of `fun/1` stands among those of `fun/0`
          `(`: the first clause is here
    "#]],
    );
}

#[test]
fn bad_tokens_are_reported_once() {
    check(
        "a() -> “x”.\nb() -> 0x1f.\nc() -> 37#1.\nd() -> \"\\xZ\".\ne() -> ~r\"x\".\nf() -> \"open).\ng() -> ok.",
        expect![[r#"
            a() -> ?MISSING.
            b() -> ?MISSING.
            c() -> ?MISSING.
            d() -> ?MISSING.
            e() -> <<"x"/utf8>>.
            f() -> ?MISSING.
            g() -> ok.
            1:8 Error at `“`: illegal character `“` (U+201C)
              hint: write a string in straight quotes: "text"
            2:8 Error at `0x1f`: this is not how Erlang writes a base
              hint: put the base before `#`, as in 16#ff or 2#101
            3:8 Error at `37#1`: the base of a number must be from 2 to 36
            4:9 Error at `"\xZ"`: `\x` is no escape sequence
            5:8 Error at `~r`: there is no sigil `~r`, only `~b`, `~B`, `~s` and `~S`
            6:9 Error at `"open).`: this string has no closing `"`
        "#]],
    );
}

#[test]
fn broken_attributes_keep_what_they_define() {
    check(
        "-export([f/0, g]).\n-record(r, {a, 1}).\n-type t() :: .\n-vsn(X).\n-spec f(...) -> a.",
        expect![[r#"
            -export([f/0]).
            -record(r, {a}).
            -type t() :: ?MISSING.
            1:15 Error at `g`: expected a function as `name/Arity`
            2:16 Error at `1`: expected a field's name, found `1`
            3:14 Error at `.`: expected a type, found `.`
            4:6 Error at `X`: malformed `-vsn` attribute
              hint: its form is `-name(ConstantTerm).`
            5:8 Error at `(...) -> a`: a spec must list its parameters
        "#]],
    );
}

#[test]
fn a_wrong_first_export_is_reported_at_its_bracket() {
    check(
        "-export([\n    start]).",
        expect![[r#"
        -export([]).
        1:9 Error at `start`: expected a function as `name/Arity`
    "#]],
    );
}
