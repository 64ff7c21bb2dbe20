use expect_test::{Expect, expect};

use super::{Fixture, fixture};
use crate::{apply_edits, safe_fixes};

/// Applies the first assist called `id`, and shows the files that it changes.
#[track_caller]
fn check(id: &str, before: &str, after: Expect) {
    let it = fixture(before);
    let assists = it.analysis.assists(it.selection()).unwrap();
    let assist = assists.iter().find(|assist| assist.id == id);
    after.assert_eq(&assist.map_or("not offered".into(), |assist| it.edited(&assist.edits)));
}

/// Each of `functions` is the only one of a module.
#[track_caller]
fn check_refused(id: &str, functions: &[&str]) {
    for function in functions {
        let it = fixture(&format!(
            "-module(m). -record(r, {{a, b}}). -define(DROP(X), ok). -define(SUM, 1 + 2).\n{function}"
        ));
        let assists = it.analysis.assists(it.selection()).unwrap();
        let offered = assists.iter().find(|assist| assist.id == id);
        assert_eq!(offered.map(|assist| it.edited(&assist.edits)), None, "{function}");
    }
}

impl Fixture {
    pub(super) fn edited(&self, edits: &[erlcast_syntax::Edit]) -> String {
        let files: std::collections::BTreeSet<_> =
            edits.iter().map(|edit| edit.span.file).collect();
        let mut shown = String::new();
        for file in files {
            if file != self.file {
                shown +=
                    &format!("%- {}\n", self.analysis.path(file).file_name().unwrap().display());
            }
            let own = edits.iter().filter(|edit| edit.span.file == file);
            shown += &apply_edits(self.analysis.text(file).unwrap(), own);
        }
        shown
    }
}

#[test]
fn export_keeps_the_layout_of_the_list() {
    check(
        "export",
        "-module(m).\n-export([a/0]).\na() -> ok.\nb$0(X) -> X.\n",
        expect![[r#"
        -module(m).
        -export([a/0, b/1]).
        a() -> ok.
        b(X) -> X.
    "#]],
    );
    check(
        "export",
        "-module(m).\n-export([\n    a/0\n]).\na() -> ok.\nb$0(X) -> X.\n",
        expect![[r#"
            -module(m).
            -export([
                a/0,
                b/1
            ]).
            a() -> ok.
            b(X) -> X.
        "#]],
    );
    check(
        "export",
        "-module(m). % Note.\n-ifdef(TEST).\n-export([]).\n-endif.\nb$0(X) -> X.\n",
        expect![[r#"
            -module(m). % Note.

            -export([b/1]).
            -ifdef(TEST).
            -export([]).
            -endif.
            b(X) -> X.
        "#]],
    );
    check("export", "-module(m).\n-ifdef(TEST).\nb$0(X) -> X.\n-endif.\n", expect!["not offered"]);
}

#[test]
fn export_from_a_call_in_another_module() {
    check(
        "export",
        "-module(m).\nf() -> n:g$0().\n%- n.erl\n-module(n).\n-export([]).\ng() -> ok.\n",
        expect![[r#"
            %- n.erl
            -module(n).
            -export([g/0]).
            g() -> ok.
        "#]],
    );
}

#[test]
fn unexport() {
    check(
        "unexport",
        "-module(m).\n-export([a$0/0, b/0]).\na() -> ok.\nb() -> a().\n",
        expect![[r#"
            -module(m).
            -export([b/0]).
            a() -> ok.
            b() -> a().
        "#]],
    );
    check(
        "unexport",
        "-module(m).\n-export([a/0, % First.\n         b/0]).\na() -> b().\nb$0() -> ok.\n",
        expect![[r#"
            -module(m).
            -export([a/0 % First.
                     ]).
            a() -> b().
            b() -> ok.
        "#]],
    );
    check(
        "unexport",
        "-module(m).\n-export([a/0]).\n\na$0() -> ok.\n",
        expect![[r#"
        -module(m).

        a() -> ok.
    "#]],
    );
    check_refused(
        "unexport",
        &[
            "-export([a/0]). a$0() -> ?MODULE:a().",
            "-export([a/0]). a$0() -> spawn(m, a, []).",
            "-export([a/0]). a$0() -> ok.\n%- n.erl\nf() -> m:a().",
            "-behaviour(supervisor). -export([init/1]). init$0(_) -> ignore.",
        ],
    );
}

#[test]
fn callbacks_are_defined_and_exported() {
    check(
        "implement_callbacks",
        "-module(m).\n-behaviour(gen_$0server).\n\ninit(_) -> ignore.\n",
        expect![[r#"
            -module(m).
            -behaviour(gen_server).

            -export([init/1, handle_call/3, handle_cast/2]).

            init(_) -> ignore.

            handle_call(_Request, _From, _State) ->
                erlang:error(not_implemented).

            handle_cast(_Request, _State) ->
                erlang:error(not_implemented).
        "#]],
    );
}

#[test]
fn missing_function_is_created_here_or_in_its_module() {
    check(
        "create_function",
        "-module(m).\nf(A) -> g$0(A, 1, A).\n\nh() -> ok.\n",
        expect![[r#"
        -module(m).
        f(A) -> g(A, 1, A).

        g(_A, _Arg2, _A3) ->
            erlang:error(not_implemented).

        h() -> ok.
    "#]],
    );
    check(
        "create_function",
        "-module(m).\nf(A) -> n:g$0(A).\n%- n.erl\n-module(n).\n",
        expect![[r#"
            %- n.erl
            -module(n).

            -export([g/1]).

            g(_A) ->
                erlang:error(not_implemented).
        "#]],
    );
    check_refused("create_function", &["f() -> lists:nothing$0()."]);
}

#[test]
fn header_is_included_for_a_record_or_a_macro() {
    check(
        "add_include",
        "-module(m).\n-export([f/0]).\nf() -> #file_$0info{}.\n",
        expect![[r#"
            -module(m).
            -export([f/0]).

            -include_lib("kernel/include/file.hrl").
            f() -> #file_info{}.
        "#]],
    );
    check(
        "add_include",
        "-module(m).\n-include(\"a.hrl\").\nf() -> ?$0B.\n%- a.hrl\n% A.\n%- b.hrl\n-define(B, 1).\n",
        expect![[r#"
            -module(m).
            -include("a.hrl").
            -include("b.hrl").
            f() -> ?B.
        "#]],
    );
}

#[test]
fn spec_has_the_types_of_patterns_guards_and_results() {
    check(
        "add_spec",
        r#"
        -module(m).
        -record(r, {a}).
        -doc "Text.".
        f$0(N, {tag, Name}, #r{} = R) when is_integer(N), is_atom(Name) -> {ok, N + 1, R};
        f(_, none, _) -> g().
        g() -> case self() > 1 of true -> #r{}; false -> {error, "why"} end.
        "#,
        expect![[r#"
            -module(m).
            -record(r, {a}).
            -doc "Text.".
            -spec f(term(), {tag, atom()} | none, term()) -> {ok, integer(), #r{}} | #r{} | {error, string()}.
            f(N, {tag, Name}, #r{} = R) when is_integer(N), is_atom(Name) -> {ok, N + 1, R};
            f(_, none, _) -> g().
            g() -> case self() > 1 of true -> #r{}; false -> {error, "why"} end.
        "#]],
    );
    check(
        "add_spec",
        "-module(m).\nf$0([]) -> true;\nf([_ | T]) -> not f(T).\n",
        expect![[r#"
        -module(m).
        -spec f(list()) -> boolean().
        f([]) -> true;
        f([_ | T]) -> not f(T).
    "#]],
    );
    check(
        "add_spec",
        "-module(m).\nf$0() -> exit(now).\n",
        expect![[r#"
        -module(m).
        -spec f() -> no_return().
        f() -> exit(now).
    "#]],
    );
}

#[test]
fn unused_function_goes_with_its_spec_comments_and_unused_callers() {
    check(
        "remove_unused",
        "
        -module(m).
        -export([a/0]).

        %% About b.
        -spec b() -> ok.
        b$0() -> ok.

        a() -> ok.

        c() -> b().
        ",
        expect![[r#"
            -module(m).
            -export([a/0]).

            a() -> ok.
        "#]],
    );
    check(
        "remove_unused",
        "-module(m).\n-record(r$0, {}).\n-record(s, {}).\n",
        expect![[r#"
        -module(m).
        -record(s, {}).
    "#]],
    );
    check(
        "remove_unused",
        "-module(m).\n-compile(warn_unused_import).\n-import(lists, [sum/1, max$0/1]).\n",
        expect![[r#"
            -module(m).
            -compile(warn_unused_import).
            -import(lists, [sum/1]).
        "#]],
    );
    check_refused("remove_unused", &["b$0() -> ok.\n-ifdef(DEBUG).\na() -> b().\n-endif."]);
}

#[test]
fn extract_variable() {
    check(
        "extract_variable",
        "f(A) ->\n    g(A),\n    h(A * 2, $0(A + 1)$0).\n",
        expect![[r#"
        f(A) ->
            g(A),
            Value = A + 1,
            h(A * 2, Value).
    "#]],
    );
    check(
        "extract_variable",
        "f(Value) -> case $0g(Value)$0 of _ -> ok end.\n",
        expect![[r#"
        f(Value) -> Value2 = g(Value), case Value2 of _ -> ok end.
    "#]],
    );
    check(
        "extract_variable",
        "f(A) ->\r\n    $0g(A)$0 + 1.\r\n",
        expect!["f(A) ->\r\n    Value = g(A),\r\n    Value + 1.\r\n"],
    );
}

#[test]
fn extract_variable_keeps_the_order_of_effects() {
    check(
        "extract_variable",
        "f() ->\n    {first(), 2, $0second()$0}.\n",
        expect![[r#"
        f() ->
            Value = first(),
            Value2 = second(),
            {Value, 2, Value2}.
    "#]],
    );
    check_refused(
        "extract_variable",
        &[
            "f(A) -> A andalso $0g()$0.",
            "f(L) -> [$0g(X)$0 || X <- L].",
            "f() -> catch $0g()$0.",
            "f(A) when $0A > 1$0 -> ok.",
            "f($0{a, b}$0) -> ok.",
            "f() -> #r{b = g(), a = $0h()$0}.",
            "f() -> ?DROP($0g()$0).",
            "f() -> $0?SUM$0 * 3.",
            "f() -> <<$0\"ab\"$0>>.",
            "f() -> $0g$0().",
            "f(A) -> $0A + 1$0 * 2.",
            "f() -> {$0g(X = 1)$0, fun() -> X = 2 end}.",
        ],
    );
}

#[test]
fn extract_function() {
    check(
        "extract_function",
        "
        f(A, B) ->
            case A of
                ok ->
                    $0C = B + 1,
                    % Keep me.
                    {D, _} = g(C, A),$0
                    C + D
            end.
        ",
        expect![[r#"
            f(A, B) ->
                case A of
                    ok ->
                        {C, D} = extracted(B, A),
                        C + D
                end.

            extracted(B, A) ->
                C = B + 1,
                % Keep me.
                {D, _} = g(C, A),
                {C, D}.
        "#]],
    );
    check(
        "extract_function",
        "f(A, N) -> <<A:N, $0(A + N)$0:8>>.\nextracted() -> ok.\n",
        expect![[r#"
            f(A, N) -> <<A:N, (extracted2(A, N)):8>>.

            extracted2(A, N) ->
                A + N.
            extracted() -> ok.
        "#]],
    );
    check_refused(
        "extract_function",
        &[
            "f(L) -> [X || X <- L, $0X + 1 > 0$0].",
            "f() -> maybe $0ok ?= g(), h()$0 end.",
            "f() -> $0{?FUNCTION_NAME}$0.",
            "f(A) -> $0?DROP(A), g()$0.",
            "f(A) -> case A of _ -> $0X = 1$0 end, X.",
        ],
    );
}

#[test]
fn inline_variable() {
    check(
        "inline_variable",
        "f(A) ->\n    B$0 = A + 1,\n    % Square.\n    B * B + g(B).\n",
        expect![[r#"
            f(A) ->
                % Square.
                (A + 1) * (A + 1) + g(A + 1).
        "#]],
    );
    check(
        "inline_variable",
        "f(A) ->\n    B = g(A),\n    C = {A, A},\n    h(C, B$0).\n",
        expect![[r#"
            f(A) ->
                C = {A, A},
                h(C, g(A)).
        "#]],
    );
    check_refused(
        "inline_variable",
        &[
            "f() -> A$0 = g(), h(), A.",
            "f() -> A$0 = g(), {A, A}.",
            "f() -> A$0 = self(), spawn(fun() -> A ! hello end).",
            "f(B) -> A$0 = {B}, fun(B) -> A end.",
            "f(B) -> A$0 = 1 / B, B > 0 andalso A.",
            "f(B) -> A$0 = {1}, A = B.",
            "f() -> A$0 = 1, ?DROP(A), A.",
            "f() -> A$0 = name, A().",
        ],
    );
}

#[test]
fn safe_fixes_leave_what_another_configuration_may_need() {
    let it = fixture(
        "
        -module(m).
        -export([f/3, g/1, f/3]).
        -compile(warn_unused_import).
        -import(lists, [sum/1, max/1, min/1]).
        -define(LOG(X), ok).
        f(Unused, Logged, 0.0) -> ?LOG(Logged), max([]).
        g(A) when integer(A) -> fun(B, _B) -> Typo end.
        ",
    );
    let db = &it.analysis.db;
    let fixes = safe_fixes(db, erlcast_db::Db::file_by_id(db, it.file));
    let edits: Vec<_> = fixes.into_iter().flat_map(|fix| fix.edits).collect();
    expect![[r#"
        -module(m).
        -export([f/3, g/1]).
        -compile(warn_unused_import).
        -import(lists, [max/1]).
        -define(LOG(X), ok).
        f(_Unused, Logged, +0.0) -> ?LOG(Logged), max([]).
        g(A) when is_integer(A) -> fun(B, _B) -> Typo end.
    "#]]
    .assert_eq(&it.edited(&edits));
}
