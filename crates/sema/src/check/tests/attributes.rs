//! Attributes, and the module as a whole.

use expect_test::expect;

use super::{check, check_module};

#[test]
fn empty_file() {
    check_module(
        "",
        expect![[r#"
            1: error[missing_module] at ``: the module has no name
        "#]],
    );
}

#[test]
fn no_module() {
    check_module(
        "-export([]).",
        expect![[r#"
            1: error[missing_module] at `-export([]).`: the module has no name
        "#]],
    );
}

#[test]
fn two_modules() {
    check_module(
        "-module(m, [A]).
         -module('日本').",
        expect![[r#"
            1: error[parameterized_module] at `-module(m, [A]).`: a module cannot have parameters
            2: error[duplicate_module] at `-module('日本').`: the module already has a name
            2: error[bad_module_name] at `'日本'`: the name of a module can only have Latin-1 characters
        "#]],
    );
}

#[test]
fn exports() {
    check_module(
        "-module(m).
         -export([f/0, f/0,
             g/1]).
         -compile(export_all).
         f() -> ok.
         -author(me).",
        expect![[r#"
            2: warning[duplicate_export] at `f/0`: function `f/0` is already exported
            2: error[undefined_function] at `g/1`: function `g/1` is undefined
            4: warning[export_all] at `export_all`: `export_all` exports every function
            6: error[late_attribute] at `-author(me).`: `-author` comes after a function
        "#]],
    );
}

#[test]
fn unused_functions() {
    check_module(
        "-module(m). -export([f/0]). -on_load(init/0).
         -compile([{nowarn_unused_function, [kept/0]}, warn_unused_import]).
         -import(lists, [sort/1]).
         f() -> m:g(), fun g/0.
         g() -> ok.
         h() -> i().
         i() -> h().
         init() -> ok. kept() -> ok.",
        expect![[r#"
            3: warning[unused_import] at `sort/1`: the import of `sort/1` is unused
            4: warning[unexported_function] at `m:g()`: function `m:g/0` is not exported
            6: warning[unused_function] at `h`: function `h/0` is unused
            7: warning[unused_function] at `i`: function `i/0` is unused
        "#]],
    );
}

#[test]
fn duplicate_functions() {
    check(
        "-import(a, [g/0]).
         -import(b, [g/0]).
         f() -> 1.
         g() -> 2.
         f() -> 3.
         module_info() -> 4.",
        expect![[r#"
            2: error[duplicate_import] at `g/0`: function `g/0` is already imported
            4: error[duplicate_import] at `g`: function `g/0` is defined here, and imported from `a`
            5: error[duplicate_function] at `f`: function `f/0` is already defined
            6: error[duplicate_function] at `module_info`: every module already has a function `module_info/0`
        "#]],
    );
}

#[test]
fn malformed_attributes() {
    check(
        r#"-export_type(t).
           -on_load(f).
           -on_load(f/1).
           -on_load(f/0).
           -dialyzer([no_retrun, {nowarn_function, g/0}]).
           -dialyzer(1).
           -compile(nowarn_bif_clash).
           -compile({inline, [h/0]}).
           -doc "a".
           -doc "b".
           f() -> ok."#,
        expect![[r#"
            1: error[bad_attribute] at `-export_type(t).`: `-export_type` takes a list of `name/arity`
            2: error[bad_attribute] at `-on_load(f).`: `-on_load` takes `name/0`
            3: error[bad_attribute] at `-on_load(f/1).`: `-on_load` takes a function without arguments
            4: error[duplicate_on_load] at `-on_load(f/0).`: the module already has an `-on_load` function
            5: error[unknown_dialyzer_option] at `no_retrun`: Dialyzer has no option `no_retrun`
               did you mean `no_return`?
            5: error[undefined_function] at `{nowarn_function, g/0}`: function `g/0` is undefined
            6: error[bad_attribute] at `-dialyzer(1).`: `-dialyzer` takes options, or `{Options, Functions}`
            7: error[forbidden_option] at `nowarn_bif_clash`: the option `nowarn_bif_clash` no longer exists
            8: error[undefined_function] at `{inline, [h/0]}`: function `h/0` is undefined
            10: error[duplicate_doc] at `-doc "b".`: this is a second `-doc` text for the same thing
        "#]],
    );
}

#[test]
fn notices() {
    check(
        r#"-deprecated([{f, 0, eventually}, {f, '_'}, module]).
           -deprecated({g, 0}).
           -deprecated({f, 0, soon}).
           -removed([{f, 0, "gone"}, {g, 0}]).
           -unsafe([{f, 0, possibly}, {g, '_'}]).
           f() -> ok."#,
        expect![[r#"
            2: error[not_exported] at `{g, 0}`: `g/0` is deprecated, but not exported
            3: error[bad_attribute] at `{f, 0, soon}`: `-deprecated` takes `module`, `{Name, Arity}` or `{Name, Arity, "advice"}`
            4: error[still_exported] at `{f, 0, "gone"}`: `f/0` is removed, but still exported
            5: error[not_exported] at `{g, '_'}`: `g/'_'` is unsafe, but not exported
        "#]],
    );
}

#[test]
fn nifs_without_loading() {
    check(
        "-nifs([f/0, g/0]).
         f() -> ok.",
        expect![[r#"
            1: warning[missing_load_nif] at `-nifs([f/0, g/0]).`: the module has NIFs, but never calls `erlang:load_nif/2`
            1: error[undefined_function] at `g/0`: function `g/0` is undefined
        "#]],
    );
}

#[test]
fn nifs_with_inlining() {
    check(
        r#"-compile(inline).
           f() -> erlang:load_nif("a", 0)."#,
        expect![[r#"
            2: warning[nif_inline] at `erlang:load_nif("a", 0)`: with inlining on, a call of a NIF may run its Erlang stub
        "#]],
    );
}

#[test]
fn keywords_are_opt_in() {
    check_module(
        "-module(m). -feature(maybe_expr, disable). -export([f/0]).
         -compile(warn_keywords).
         f() -> else.",
        expect![[r#"
            3: warning[future_keyword] at `else`: `else` is a keyword of the feature `maybe_expr`
               fix: `else` to `'else'`
        "#]],
    );
}

#[test]
fn warnings_as_errors() {
    check(
        "-compile(warnings_as_errors).
         f(X) -> ok.",
        expect![[r#"
            2: error[unused_variable] at `X`: variable `X` is unused
               fix: `X` to `_X`
        "#]],
    );
}

#[test]
fn a_broken_form_leaves_the_rest_checked() {
    check_module(
        "-module(m). -export([f/1, g/0]).
         f(X) -> helper(X) + .
         helper(_) -> ok.
         g() -> f(Y).",
        expect![[r#"
            4: error[unbound_variable] at `Y`: variable `Y` is unbound
        "#]],
    );
}

#[test]
fn too_many_arguments() {
    let parameters = vec!["_"; 256].join(",");
    check(
        &format!("f({parameters}) -> ok."),
        expect![[r#"
        1: error[too_many_arguments] at `f`: a function can have at most 255 arguments
    "#]],
    );
    for callee in ["other:g", "F"] {
        let arguments = vec!["F"; 256].join(",");
        let text = format!("-module(m). -export([f/1]). f(F) -> {callee}({arguments}).");
        let titles: Vec<_> = super::diagnostics(&text).into_iter().map(|it| it.title).collect();
        assert_eq!(titles, ["a call can have at most 255 arguments"]);
    }
}

#[test]
fn function_too_large() {
    let filled = format!("{}1{}", "#r{_ = ".repeat(99), "}".repeat(99));
    check(
        &format!("-record(r, {{a, b}}). f() -> {filled}."),
        expect![[r#"
        1: error[function_too_large] at `f`: a function can have at most 10000000 expressions
    "#]],
    );
}
