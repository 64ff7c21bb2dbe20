//! What the editor says beyond `erlc`.

use erlcast_syntax::Diagnostic;
use expect_test::{Expect, expect};

use super::{Fixture, fixture};

fn show(it: &Fixture, found: &[Diagnostic]) -> String {
    let line = |found: &Diagnostic| {
        let hint = found.hint.as_ref().map_or(String::new(), |hint| format!(" ({hint})"));
        format!("{} at `{}`: {}{hint}\n", found.code, it.text(found.primary.span), found.title)
    };
    found.iter().map(line).collect()
}

/// The diagnostics of a module that exports all its functions.
#[track_caller]
fn check(forms: &str, expect: Expect) {
    let it = fixture(&format!("-module(m). -compile([export_all, nowarn_export_all]).\n{forms}"));
    expect.assert_eq(&show(&it, &it.analysis.diagnostics(it.file).unwrap()));
}

#[track_caller]
fn check_remarks(source: &str, expect: Expect) {
    let it = fixture(source);
    let errors = it.analysis.diagnostics(it.file).unwrap().into_iter().filter(|it| it.is_error());
    assert_eq!(errors.collect::<Vec<_>>(), []);
    expect.assert_eq(&show(&it, &it.analysis.remarks(it.file).unwrap()));
}

#[test]
fn undefined_remote_calls_come_with_the_likely_spelling() {
    check(
        "-import(lists, [nothing/0]).
        f() -> lists:revrse([]), lists:sort(), fun list:sort/1, nowhere:f(), n:private(), nothing().
        g() -> n:public(), erlang:'+'(1, 2), try n:pubilc() catch _:_ -> ok end.
        h() -> n:module_info().
%- n.erl
-module(n). -export([public/0]). public() -> private(). private() -> ok.",
        expect![[r#"
            undefined_remote_function at `revrse`: function `lists:revrse/1` does not exist (did you mean `reverse`?)
            undefined_remote_function at `sort`: function `lists:sort/0` does not exist (did you mean `lists:sort/1` or `lists:sort/2`?)
            undefined_module at `list`: module `list` does not exist (did you mean `lists`?)
            undefined_module at `nowhere`: module `nowhere` does not exist
            undefined_remote_function at `private`: function `n:private/0` is not exported
            undefined_remote_function at `nothing()`: function `lists:nothing/0` does not exist
            undefined_remote_function at `pubilc`: function `n:pubilc/0` does not exist (did you mean `public`?)
        "#]],
    );
}

#[test]
fn code_that_expects_a_missing_function_gets_no_warning() {
    for forms in [
        "f() -> erlang:function_exported(lists, new, 0) andalso lists:new().",
        "f() -> case code:ensure_loaded(optional) of {module, _} -> optional:f(); _ -> ok end.",
        "has() -> erlang:function_exported(lists, new, 0). f() -> has() andalso lists:new().",
        "f() -> erlang:function_exported(logger, info, 1) orelse error_logger:swap_handler(tty).",
        "f() -> try lists:new() catch error:undef -> ok end.",
        "make(Code) -> code:load_binary(made, \"\", Code). f() -> made:f().",
        "-ignore_xref([{lists, new, 0}]). f() -> lists:new().",
        "-compile(nowarn_undefined_remote_function). f() -> lists:new().",
        "f() -> n:g().\n%- n.erl\n-module(n). -export([g/0]. g() -> ok.",
    ] {
        check(forms, expect![""]);
    }
}

#[test]
fn a_header_does_not_hide_the_module_of_its_name() {
    check("f() -> lists:sort([]).\n%- lists.hrl\n-define(A, 1).", expect![""]);
}

#[test]
fn no_option_makes_an_error_of_an_undefined_call() {
    let it =
        fixture("-module(m). -compile(warnings_as_errors). -export([f/0]). f() -> lists:new().");
    let found = it.analysis.diagnostics(it.file).unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (it.code, it.is_error()))),
        [("undefined_remote_function", false)]
    );
}

#[test]
fn test_code_is_checked_with_its_spans() {
    check_remarks("-module(m).\n-define(TEST, 1).\n-a(?TEST).", expect![""]);
    let it = fixture(
        r#"
        -module(m).
        f() -> ok.
        -ifdef(TEST).
        -include_lib("eunit/include/eunit.hrl").
        f_test() -> Result = f(), ?assertEqual(ok, Reslut).
        -endif.
        "#,
    );
    let found = it.analysis.diagnostics(it.file).unwrap();
    assert!(found.iter().all(|diagnostic| !diagnostic.fixes.is_empty()));
    expect![[r#"
        unused_variable at `Result`: variable `Result` is unused (write `_Result` if that is intended)
        unbound_variable at `Reslut`: variable `Reslut` is unbound (did you mean `Result`?)
    "#]].assert_eq(&show(&it, &found));
}

#[test]
fn editor_exports_the_tests_that_eunit_would() {
    use erlcast_db::{Database, Db, queries};

    let text = r#"-module(m). -export([a_test/0]). -include_lib("eunit/include/eunit.hrl").
        a_test() -> ok. b_test_() -> []. c_exported_() -> ok. d_test(_) -> ok. eunit_wrapper_(_) -> ok."#;
    let otp = || super::config().otp;
    let [editor, mut build] =
        [Database::for_editor(otp(), None), Database::new(otp(), None)].map(|mut db| {
            db.set_overlay("m.erl".as_ref(), Some(text.as_bytes().into()));
            queries::interface(&db, db.file("m.erl".as_ref())).exports.clone()
        });
    build.retain(|function| function.name != "test");
    assert_eq!(editor, build);
}

#[test]
fn files_of_terms_are_read_as_terms() {
    for name in ["rebar.config", "rebar.lock", "src/shop.app.src", "config/sys.config"] {
        let it = fixture(&format!(
            "%- {name}\n{{deps, [{{a, <<\"1\">>}}, #{{b => fun m:f/1}}]}}.\n[].\n"
        ));
        assert_eq!(it.analysis.diagnostics(it.file).unwrap(), []);
    }
    for source in [
        "%- rebar.config.script\nA = CONFIG, A.",
        "%- sys.config.src\n[{port, ${PORT}}].",
        "%- p.yrl\nRootsymbol a.\na -> b : '$1'.",
    ] {
        let it = fixture(source);
        assert_eq!(it.analysis.diagnostics(it.file).unwrap(), []);
    }
    let it = fixture("%- rebar.config\n{deps, [a b]}.");
    expect![[r#"
        syntax_error at `b`: expected `,` or `]`, found `b` (`,` may be missing after `a`)
    "#]]
    .assert_eq(&show(&it, &it.analysis.diagnostics(it.file).unwrap()));
}

#[test]
fn exports_of_a_program_that_nothing_uses() {
    check_remarks(
        r#"
        -module(m).
        -behaviour(supervisor).
        -export([init/1, called/0, called/1, local/0, as_data/0, dynamic/0, documented/0, in_macro/0]).
        init(_) -> local().
        called() -> ok.
        called(N) -> called(N - 1).
        local() -> ok.
        as_data() -> ok.
        dynamic() -> ok.
        -doc "For the shell.".
        documented() -> ok.
        in_macro() -> ok.
        %- main.erl
        -module(main). -export([main/1]). -define(A, m:in_macro()).
        main([Module]) -> m:called(), spawn(m, as_data, []), Module:dynamic().
        "#,
        expect![[r#"
            unused_export at `called`: function `called/1` is exported, but nothing uses it
            unused_export at `local`: function `local/0` is exported, but only its own module uses it
        "#]],
    );
}

#[test]
fn exports_that_others_may_call_are_left_alone() {
    let user = "\n%- n.erl\n-module(n). -export([f/1]). f(Name) -> m:a()";
    let module = "-export([a/0, b/0]). a() -> ok. b() -> ok.";
    check_remarks(&format!("-module(m). {module}{user}."), expect![""]);
    check_remarks(
        &format!("-module(m). -moduledoc false. -callback c() -> ok. {module}{user}."),
        expect![""],
    );
    check_remarks(&format!("-module(m). -moduledoc false. {module}{user}, m:Name()."), expect![""]);
    check_remarks(&format!("-module(m). -moduledoc false. {module}{user}, Name ! m."), expect![""]);
    check_remarks(
        &format!("-module(m). -moduledoc false. {module}{user}."),
        expect![[r#"
        unused_export at `b`: function `b/0` is exported, but nothing uses it
    "#]],
    );
}

#[test]
fn clauses_matches_and_calls_that_never_succeed() {
    check_remarks(
        "
        -module(m). -compile(export_all).
        kind(X) when is_atom(X) -> atom; kind(_) -> {other, 1}.
        a(X) -> case kind(X) of atom -> 1; {other, _} -> 2; error -> 3; _ -> 4 end.
        b(X) -> {ok, Y} = kind(X), Y.
        c(X) when is_list(X) -> X + 1.
        d(_) -> 1; d(0) -> 2.
        e() -> n:area({cirlce, 1}).
        f() -> case n:area({square, 1}) of none -> 0 end.
        g(X) when is_integer(X) -> [tuple_size(X)].
        %- n.erl
        -module(n). -export([area/1]).
        area({circle, R}) -> 3.14 * R * R; area({square, A}) -> A * A.
        ",
        expect![[r#"
            impossible_clause at `error`: this clause can never match
            impossible_match at `{ok, Y} = kind(X)`: this pattern can never match its value
            impossible_call at `X + 1`: this operator always fails, for the type of an operand
            impossible_clause at `d(0)`: this clause can never match, since an earlier one always does
            impossible_call at `n:area({cirlce, 1})`: no clause of `area/1` can match these arguments
            impossible_match at `case n:area({square, 1})`: no clause can match this value
            impossible_call at `tuple_size(X)`: this call always fails, for the type of an argument
        "#]],
    );
}

#[test]
fn what_depends_on_the_configuration_or_is_caught_proves_nothing() {
    check_remarks(
        "
        -module(m). -compile(export_all). -define(DEBUG, false).
        debug() -> ?DEBUG.
        -ifdef(FAST).
        mode() -> fast.
        -else.
        mode() -> slow.
        -endif.
        stub() -> erlang:nif_error(not_loaded).
        one(a) -> ok.
        a() -> case debug() of true -> 1; false -> 2 end.
        b() -> case mode() of fast -> 1; slow -> 2 end.
        c(X) -> case X of 1 -> case stub() of ok -> 1; error -> 2 end; _ -> 3 end.
        e(A, B) -> [A || not lists:member(A, B), A =:= 1 orelse not is_process_alive(A)].
        d() -> try one(b) catch error:function_clause -> expected end.
        ",
        expect![""],
    );
}
