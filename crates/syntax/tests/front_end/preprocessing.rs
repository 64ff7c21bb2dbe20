//! Directives and headers. The oracle tests cover expansion itself.

use erlcast_syntax::{Options, print_form};
use erlcast_term::Term;
use expect_test::expect;

use crate::{Fixture, check};

#[test]
fn headers_define_macros_and_name_their_file() {
    check(
        "-include(\"a.\" \"hrl\").\nf() -> {?A, ?FILE}.\n-file(\"g.yrl\", 70).\ng() -> {?FILE, ?LINE}.\n\
         -doc {file, \"d.md\"}.\n-include_lib(\"no/such.hrl\").\n\
         %%- a.hrl\n-define(A, ?LINE).\nh() -> ?FILE.\n%%- d.md\nIt's text.",
        expect![[r#"
            h() -> "a.hrl".
            f() -> {2, "main.erl"}.
            g() -> {"g.yrl", 71}.
            -doc("It's text.").
            73:14 Error at `"no/such.hrl"`: cannot find the header "no/such.hrl"
              hint: the path must begin with an application's name
        "#]],
    );
}

#[test]
fn a_header_that_includes_itself_gives_one_error() {
    check(
        "-include(\"a\").\n%%- a\n-include(\"a\").\n-include(\"a\").",
        expect![[r#"
        1:10 Error at `"a"`: headers include each other more than 8 deep
          hint: if a header includes itself, guard its text with `-ifndef` and `-define`
    "#]],
    );
}

#[test]
fn conditions_nest_and_must_balance() {
    check(
        "-ifdef(NO).\n-if(true).\na() -> 1.\n-else.\nb() -> 1.\n-endif.\n-elif(?OTP_RELEASE > 28).\n\
         c() -> 1.\n-else.\nd() -> 1.\n-endif.\n-endif.\n-if(f()).\n-endif.\n-ifndef(NO).",
        expect![[r#"
            c() -> 1.
            12:2 Error at `endif`: this `-endif` has no `-if`, `-ifdef` or `-ifndef` before it
            13:2 Error at `f()`: the condition of `-if` must be a guard expression
            15:13 Error at `ifndef`: this `-ifndef` has no `-endif`
        "#]],
    );
}

#[test]
fn macro_mistakes_show_the_definition() {
    check(
        "-define(LOG(X), X).\n-define(A, ?B).\n-define(B, ?A).\n-define(A, 1).\n-define(C, ?LOGG).\n\
         f() -> ?LOG(1, 2).\ng() -> ?A.\nh() -> ?C.\n-x(?FUNCTION_NAME).\n-warning({a, 1}).",
        expect![[r#"
            f() -> ?MISSING(1, 2).
            g() -> ?MISSING.
            h() -> ?MISSING.
            4:9 Error at `A`: macro `?A` is already defined
              `-define(A, ?B).`: first defined here
            6:9 Error at `?LOG`: macro `?LOG` is not defined with 2 arguments
              `-define(LOG(X), X).`: defined with 1 argument
            7:9 Error at `?A`: macro `?A` is defined in terms of itself
              `-define(A, ?B).`: defined here
            8:9 Error at `?C`: macro `?LOGG` is undefined
              `-define(C, ?LOGG).`: in the body of `?C`
              hint: did you mean `?LOG`?
            9:5 Error at `?FUNCTION_NAME`: `?FUNCTION_NAME` can be used only inside a function
            10:2 Warning at `-warning({a, 1}).`: {a,1}
        "#]],
    );
}

#[test]
fn features_change_reserved_words() {
    check(
        "-feature(maybe_expr, disable).\nf() -> maybe.\n-feature(compr_assign, enable).",
        expect![[r#"
            f() -> 'maybe'.
            3:2 Error at `feature`: `-feature` must come before exports, records and other definitions
        "#]],
    );
}

#[test]
fn options_define_macros_and_the_editor_sees_them_used() {
    let mut fixture = Fixture::new("-define(B, ?A).\n-ifndef(B).\nx.\n-endif.\nf() -> ?B.");
    let defines = vec![("A".into(), Term::tuple([Term::Int(-1), Term::string("s")]))];
    let parse = fixture.parse(&Options { defines, ..Options::default() });
    assert_eq!(print_form(&parse.module.items[1].form), "f() ->\n    {-1, \"s\"}.\n");
    let uses = parse.directives.uses.iter();
    let uses: Vec<_> =
        uses.map(|u| (fixture.text(u.span), u.definition.map(|d| fixture.text(d)))).collect();
    assert_eq!(uses, [("A", None), ("B", Some("-define(B, ?A).")), ("B", Some("-define(B, ?A)."))]);
    assert_eq!(fixture.text(parse.directives.inactive[0]), "x.");
}

#[test]
fn a_bad_token_in_a_macro_breaks_the_forms_that_use_it() {
    check(
        "-define(A, 1x).\nf() -> ?A.",
        expect![[r#"
        f() -> ?MISSING.
        1:12 Error at `1x`: `x` is no digit in base 10
        2:9 Error at `?A`: this macro's definition is broken
          `-define(A, 1x).`: in the body of `?A`
    "#]],
    );
}
