use expect_test::{Expect, expect};

use super::fixture;

#[track_caller]
fn check(source: &str, new: &str, expect: Expect) {
    let it = fixture(source);
    expect.assert_eq(&match it.analysis.rename(it.file, it.offset, new).unwrap() {
        Ok(crate::Change { edits, .. }) => {
            assert!(edits.iter().all(|edit| edit.text == new));
            it.show(edits.iter().map(|edit| edit.span))
        }
        Err(refusal) => refusal,
    });
}

#[test]
fn function_across_modules() {
    check(
        "
        -export([f/0]).
        f$0() -> 'f'().
        %- n.erl
        g() -> m:f().
        ",
        "g",
        expect![[r#"
            m.erl: -export([«f»/0]).
            m.erl: «f»() -> «'f'»().
            n.erl: g() -> m:«f»().
        "#]],
    );
}

#[test]
fn macro_in_all_its_branches() {
    check(
        r#"
        -include("h.hrl").
        f() -> ?A$0.
        %- h.hrl
        -ifndef(A).
        -define(A, 1).
        -endif.
        -define(B, ?A).
        "#,
        "C",
        expect![[r#"
            h.hrl: -ifndef(«A»).
            h.hrl: -define(«A», 1).
            h.hrl: -define(B, ?«A»).
            m.erl: f() -> ?«A».
        "#]],
    );
}

#[test]
fn variable_in_an_argument_that_a_macro_drops() {
    check(
        "-define(LOG(X), ok). f(X$0) -> ?LOG(X), X.",
        "Y",
        expect![[r#"
        m.erl: -define(LOG(X), ok). f(«X») -> ?LOG(«X»), «X».
    "#]],
    );
    check(
        "-define(LOG(X), ok). f(X$0) -> fun(X) -> ?LOG(X) end.",
        "Y",
        expect!["this variable cannot be renamed: a macro ignores an argument that has this name"],
    );
}

#[test]
fn parameter_of_a_macro() {
    check(
        "-define(A(X$0), {X, ??X, Y}).",
        "Z",
        expect![[r#"
        m.erl: -define(A(«X»), {«X», ??«X», Y}).
    "#]],
    );
    check(
        "-define(A(X), {X, Y$0}).",
        "Z",
        expect!["this variable cannot be renamed: the callers of the macro may share it"],
    );
}

#[test]
fn name_must_be_of_the_right_sort() {
    check("f$0() -> ok.", "F", expect!["`F` is not an atom"]);
    check("f$0() -> ok.", "case", expect!["`case` is not an atom"]);
    check("f$0() -> ok.", "a b", expect!["`a b` is not an atom"]);
    check("f(X$0) -> X.", "_", expect!["`_` is not a variable"]);
}

#[test]
fn name_must_be_free() {
    check("f$0() -> ok. g() -> ok.", "g", expect!["`g` is already in use"]);
    check("f$0(_) -> ok.", "length", expect!["`length` is already in use"]);
    check("f(X$0) -> fun(Y) -> {X, Y} end.", "Y", expect!["`Y` is already in use"]);
    check("-record(r, {a$0, b}).", "b", expect!["`b` is already in use"]);
    check("-define(BIND, Y = 1). f(X$0) -> ?BIND, X.", "Y", expect!["`Y` is already in use"]);
}

#[test]
fn what_is_named_elsewhere_is_refused() {
    check("f() -> lists:sort$0([]).", "x", expect!["`sort/1` is defined in a library"]);
    check(
        "-behaviour(gen_server). init$0(_) -> ok.",
        "x",
        expect!["`init/1` is a callback of `gen_server`"],
    );
    check("f() -> g$0().", "x", expect!["`g/0` is not defined"]);
}

#[test]
fn doubt_is_refused() {
    check(
        "f$0(A) -> apply(?MODULE, f, A).",
        "x",
        expect!["the `f` at m.erl:1 may mean something else"],
    );
    check("-define(NAME, f). f$0() -> ?NAME().", "x", expect!["a macro names `f/0` at m.erl:1"]);
    check(
        "-define(GET, X). f(X$0) -> ?GET.",
        "Y",
        expect!["this variable cannot be renamed: the body of a macro has it too"],
    );
    check(
        "f(X$0) -> X X.",
        "Y",
        expect!["this variable cannot be renamed: its function has a syntax error"],
    );
    check(
        r#"
        -include("h.hrl").
        log$0() -> ok.
        %- n.erl
        -include("h.hrl").
        log() -> ok.
        %- h.hrl
        -define(LOG, log()).
        "#,
        "x",
        expect!["the `log` at h.hrl:1 may mean something else"],
    );
}

/// Renames the module `old` in a workspace on disk.
#[track_caller]
fn check_module(files: &str, old: &str, new: &str, expect: Expect) {
    let root = super::workspace::on_disk(files);
    let analysis = crate::Workspace::new(super::config(), vec![root.path().into()]).analysis();
    let file = analysis.file(&root.path().join(format!("src/{old}.erl")));
    let it = super::Fixture { analysis, file, offset: "-module(".len() as u32, end: 0 };
    expect.assert_eq(&match it.analysis.rename(file, it.offset, new).unwrap() {
        Ok(change) => {
            assert_eq!(change.moved, Some((file, root.path().join(format!("src/{new}.erl")))));
            it.edited(&change.edits)
        }
        Err(refusal) => refusal,
    });
}

#[test]
fn module_with_its_file_and_the_data_that_names_it() {
    let files = "
        %- src/shop.app.src
        {application, shop, [{mod, {shop, []}}]}.
        %- src/shop.erl
        -module(shop).
        shop() -> application:get_env(shop, key).
        %- src/shop_sup.erl
        -module(shop_sup).
        -spec f() -> shop:t().
        f() -> shop:shop(), spawn(shop, shop, []), #{id => shop_sup, start => {shop_sup, f, []}}.
    ";
    check_module(
        files,
        "shop_sup",
        "store_sup",
        expect![[r#"
        -module(store_sup).
        -spec f() -> shop:t().
        f() -> shop:shop(), spawn(shop, shop, []), #{id => store_sup, start => {store_sup, f, []}}.
    "#]],
    );
    check_module(files, "shop_sup", "lists", expect!["`lists` is already in use"]);
    check_module(
        files,
        "shop",
        "store",
        expect![[r#"
        -module(store).
        shop() -> application:get_env(shop, key).
        %- shop_sup.erl
        -module(shop_sup).
        -spec f() -> store:t().
        f() -> store:shop(), spawn(store, shop, []), #{id => shop_sup, start => {shop_sup, f, []}}.
        %- shop.app.src
        {application, shop, [{mod, {store, []}}]}.
    "#]],
    );
    check_module(
        "%- src/item.erl\n-module(item).\nf() -> #{item => 1}.",
        "item",
        "thing",
        expect!["the `item` at item.erl:2 may mean something else"],
    );
}
