use expect_test::{Expect, expect};

use super::fixture;
use crate::{Calls, Item};

#[track_caller]
fn definition(source: &str, expect: Expect) {
    let it = fixture(source);
    expect.assert_eq(&it.show(it.analysis.definition(it.file, it.offset).unwrap()));
}

#[track_caller]
fn references(source: &str, expect: Expect) {
    let it = fixture(source);
    let found = it.analysis.references(it.file, it.offset).unwrap();
    expect.assert_eq(&it.show(found.iter().map(|it| it.span)));
}

#[track_caller]
fn hierarchy(source: &str, expect: Expect) {
    let it = fixture(source);
    let list =
        |all: Vec<Calls>| Vec::from_iter(all.iter().map(|it| (label(&it.item), it.spans.len())));
    let callers = list(it.analysis.callers(it.file, it.offset).unwrap());
    let callees = list(it.analysis.callees(it.file, it.offset).unwrap());
    expect.assert_eq(&format!("from {callers:?}\nto {callees:?}\n"));
}

#[track_caller]
fn outline(source: &str, expect: Expect) {
    let it = fixture(source);
    let items = it.analysis.outline(it.file).unwrap();
    let all = items.iter().flat_map(|item| [item].into_iter().chain(&item.children));
    let lines =
        all.map(|item| format!("{:?} {} {:?}\n", item.kind, item.label, it.text(item.span)));
    expect.assert_eq(&lines.collect::<String>());
}

fn label(item: &Item) -> String {
    format!("{}:{}", item.container, item.label)
}

#[test]
fn search_puts_the_closest_match_first() {
    let it = fixture(
        "read_all() -> 1. thread() -> 2. read() -> 3. reload() -> 4.\n%- n.erl\nread(_) -> 5.",
    );
    let search = |query| Vec::from_iter(it.analysis.search(query).unwrap().iter().map(label));
    assert_eq!(
        search("read"),
        ["m:read/0", "n:read/1", "m:read_all/0", "m:thread/0", "m:reload/0"]
    );
    assert_eq!(search("n:rd"), ["n:read/1"]);
    assert_eq!(search("read/1"), ["n:read/1"]);
}

#[test]
fn function_is_told_by_its_arity() {
    definition(
        "
        f(A) -> A.
        f(A, B) -> {A, B}.
        g() -> f$0(fun(X, Y) when X, Y -> X, Y end).
        ",
        expect![[r#"
            m.erl: «f»(A) -> A.
        "#]],
    );
    definition(
        "
        f(A) -> A.
        f(A, B) -> {A, B}.
        g() -> $0f(case 1 of _ -> a, b end, <<1, 2>>).
        ",
        expect![[r#"
            m.erl: «f»(A, B) -> {A, B}.
        "#]],
    );
}

#[test]
fn call_with_wrong_arity_leads_to_the_others() {
    definition(
        "f(A) -> A. g() -> f$0().",
        expect![[r#"
        m.erl: «f»(A) -> A. g() -> f().
    "#]],
    );
}

#[test]
fn function_of_another_module() {
    definition(
        "
        f() -> n:g$0().
        %- n.erl
        g() -> ok.
        ",
        expect![[r#"
            n.erl: «g»() -> ok.
        "#]],
    );
    definition(
        "
        -import(n, [g/0]).
        f() -> g$0().
        %- n.erl
        g() -> ok.
        ",
        expect![[r#"
            n.erl: «g»() -> ok.
        "#]],
    );
    definition(
        "
        f() -> n$0:g().
        %- n.erl
        -module(n).
        ",
        expect![[r#"
            n.erl: -module(«n»).
        "#]],
    );
}

#[test]
fn into_otp() {
    definition(
        "f(L) -> lists:rev$0erse(L).",
        expect![[r#"
        lists.erl: «reverse»
    "#]],
    );
    definition(
        "f(L) -> len$0gth(L).",
        expect![[r#"
        erlang.erl: «length»
    "#]],
    );
    definition(
        "-type t() :: io$0data().",
        expect![[r#"
        erlang.erl: «iodata»
    "#]],
    );
    definition(
        r#"-include_lib("kernel/include/file.hrl"). f(I) -> I#file_info.si$0ze."#,
        expect![[r#"
            file.hrl: «size»
        "#]],
    );
    definition(
        "-behaviour(gen_$0server).",
        expect![[r#"
        gen_server.erl: «gen_server»
    "#]],
    );
}

#[test]
fn function_behind_a_macro() {
    definition(
        "
        -define(STORE, n).
        f() -> ?STORE:g$0().
        %- n.erl
        g() -> ok.
        ",
        expect![[r#"
            n.erl: «g»() -> ok.
        "#]],
    );
}

#[test]
fn record_and_field_in_a_header() {
    definition(
        r#"
        -include("r.hrl").
        f() -> $0#r{}.
        %- r.hrl
        -record(r, {a, b}).
        "#,
        expect![[r#"
            r.hrl: -record(«r», {a, b}).
        "#]],
    );
    definition(
        r#"
        -include("r.hrl").
        f() -> #r{a = #q{b = 1}, b$0 = 2}.
        %- r.hrl
        -record(q, {b}).
        -record(r, {a = {1, b} :: t(), b}).
        "#,
        expect![[r#"
            r.hrl: -record(r, {a = {1, b} :: t(), «b»}).
        "#]],
    );
}

#[test]
fn native_record_of_another_module() {
    definition(
        "
        f(P) -> P#n:point.x$0.
        %- n.erl
        -record #point{x, y}.
        ",
        expect![[r#"
            n.erl: -record #point{«x», y}.
        "#]],
    );
    definition(
        "
        -import_record(n, [point]).
        f() -> #point{y$0 = 1}.
        %- n.erl
        -record #point{x, y}.
        ",
        expect![[r#"
            n.erl: -record #point{x, «y»}.
        "#]],
    );
}

#[test]
fn record_named_after_its_module() {
    definition(
        "-record(?MODULE, {a}). f(S) -> S#?MODULE.a$0.",
        expect![[r#"
        m.erl: -record(?MODULE, {«a»}). f(S) -> S#?MODULE.a.
    "#]],
    );
}

#[test]
fn macro_is_the_one_in_force() {
    definition(
        "
        -ifdef(DEBUG).
        -define(LOG(X), X).
        -else.
        -define(LOG(X), ok).
        -endif.
        -define(LOG(X, Y), ok).
        f() -> ?LO$0G(1).
        ",
        expect![[r#"
            m.erl: -define(«LOG»(X), ok).
        "#]],
    );
}

#[test]
fn type_is_not_the_function_of_its_name() {
    definition(
        "
        t() -> ok.
        -type t() :: ok.
        -record(r, {a = t() :: t$0()}).
        ",
        expect![[r#"
            m.erl: -type «t»() :: ok.
        "#]],
    );
    definition(
        "
        t() -> ok.
        -type t() :: ok.
        -record(r, {a :: t(), b = t$0()}).
        ",
        expect![[r#"
            m.erl: «t»() -> ok.
        "#]],
    );
}

#[test]
fn variable_has_a_binding_in_each_branch() {
    definition(
        "f(X) -> case X of {Y} -> 1; [Y] -> 2 end, Y$0.",
        expect![[r#"
        m.erl: f(X) -> case X of {«Y»} -> 1; [«Y»] -> 2 end, Y.
    "#]],
    );
}

#[test]
fn include_leads_to_its_file() {
    definition(
        r#"
        -include("../project/r$0.hrl").
        %- r.hrl
        -record(r, {}).
        "#,
        expect![[r#"
            r.hrl: «»-record(r, {}).
        "#]],
    );
}

#[test]
fn header_sees_its_includer() {
    definition(
        r#"
        -include("h.hrl").
        log(_) -> ok.
        %- h.hrl
        -define(LOG(X), lo$0g(X)).
        "#,
        expect![[r#"
            m.erl: «log»(_) -> ok.
        "#]],
    );
}

#[test]
fn broken_text_is_followed() {
    definition(
        "
        f(X) ->
            g$0(X, [case X of

        g(A, B) -> {A, B}.
        ",
        expect![[r#"
            m.erl: «g»(A, B) -> {A, B}.
        "#]],
    );
    definition(
        "f(X) -> 1 2, X$0.",
        expect![[r#"
        m.erl: f(«X») -> 1 2, X.
    "#]],
    );
}

#[test]
fn references_to_a_function() {
    references(
        "
        -module(m).
        -export([f/1, f/0]).
        -compile({inline, [{f, 1}]}).
        -define(CALL, f(0)).
        -spec f(_) -> f.
        f$0(0) -> f;
        f(N) -> {fun f/1, fun ?MODULE:f/1, f(), ?MODULE:f(N), ?CALL}.
        f() -> spawn(?MODULE, f, [1]).
        -ifdef(TEST).
        t() -> f(2).
        -endif.
        %- n.erl
        -import(m, [f/1]).
        g(M) -> {f(1), m:f(1), M:f(1), {m, f, [1]}, {m, f, []}}.
        %- o.erl
        f(_) -> f(1).
        ",
        expect![[r#"
            m.erl: -export([«f»/1, f/0]).
            m.erl: -compile({inline, [{«f», 1}]}).
            m.erl: -define(CALL, «f»(0)).
            m.erl: -spec «f»(_) -> f.
            m.erl: «f»(0) -> f;
            m.erl: «f»(N) -> {fun «f»/1, fun ?MODULE:«f»/1, f(), ?MODULE:«f»(N), ?CALL}.
            m.erl: f() -> spawn(?MODULE, «f», [1]).
            m.erl: t() -> «f»(2).
            n.erl: -import(m, [«f»/1]).
            n.erl: g(M) -> {«f»(1), m:«f»(1), M:f(1), {m, «f», [1]}, {m, f, []}}.
        "#]],
    );
}

#[test]
fn references_that_a_macro_makes() {
    references(
        "
        -define(APPLY(F), F(1)).
        -define(NAME, f).
        f$0(_) -> {?APPLY(f), ?NAME(2), f}.
        ",
        expect![[r#"
            m.erl: «f»(_) -> {?APPLY(«f»), «?NAME»(2), f}.
        "#]],
    );
}

#[test]
fn references_to_a_field() {
    references(
        "
        -record(r, {a$0, b}).
        -record(q, {a}).
        -type t() :: #r{a :: a}.
        f(#r{a = a} = R) -> {R#r.a, #r.a, R#q.a, R#r{b = a}}.
        ",
        expect![[r#"
            m.erl: -record(r, {«a», b}).
            m.erl: -type t() :: #r{«a» :: a}.
            m.erl: f(#r{«a» = a} = R) -> {R#r.«a», #r.«a», R#q.a, R#r{b = a}}.
        "#]],
    );
}

#[test]
fn references_to_a_record() {
    references(
        "-record(r$0, {}). f(R) when is_record(R, r) -> {r, #r{}, record_info(size, r)}.",
        expect![[r#"
            m.erl: -record(«r», {}). f(R) when is_record(R, «r») -> {r, #«r»{}, record_info(size, «r»)}.
        "#]],
    );
}

#[test]
fn references_to_a_header() {
    references(
        r#"
        -include("h$0.hrl").
        %- n.erl
        -include("./h.hrl").
        %- h.hrl
        -define(A, 1).
        "#,
        expect![[r#"
            m.erl: -include(«"h.hrl"»).
            n.erl: -include(«"./h.hrl"»).
        "#]],
    );
}

#[test]
fn variable_is_not_what_shadows_it() {
    references(
        "f(X$0) -> {fun(X) -> X end, [X || X <- X], X}; f(X) -> X.",
        expect![[r#"
        m.erl: f(«X») -> {fun(X) -> X end, [X || X <- «X»], «X»}; f(X) -> X.
    "#]],
    );
    references(
        "f() -> fun Loop(0) -> 0; Loop(N) -> Loop$0(N - 1) end.",
        expect![[r#"
        m.erl: f() -> fun «Loop»(0) -> 0; «Loop»(N) -> «Loop»(N - 1) end.
    "#]],
    );
    references(
        "-spec f(A$0) -> B when A :: [B]. f(A) -> A.",
        expect![[r#"
        m.erl: -spec f(«A») -> B when «A» :: [B]. f(A) -> A.
    "#]],
    );
}

#[test]
fn callers_and_callees() {
    hierarchy(
        "
        -define(AGAIN, f(1)).
        f$0(X) -> g(), g(), lists:map(fun f/1, X), undefined().
        g() -> ok.
        %- n.erl
        h() -> m:f(1), m:f(2).
        ",
        expect![[r#"
            from [("m:?AGAIN", 1), ("m:f/1", 1), ("n:h/0", 2)]
            to [("m:g/0", 2), ("lists:map/2", 1), ("m:f/1", 1)]
        "#]],
    );
}

#[test]
fn outline_of_a_broken_file() {
    outline(
        "
        -module(m).
        -define(A(X), X).
        -record(r, {a = 1, b :: t()}).
        -opaque t() :: 1.
        -callback c(_) -> ok.
        f(1) -> (;
        f(2) -> [
        'a b'() -> ok.
        ",
        expect![[r#"
            Module m "-module(m)."
            Macro ?A/1 "-define(A(X), X)."
            Record #r "-record(r, {a = 1, b :: t()})."
            Field a "a = 1"
            Field b "b :: t()"
            Type t/0 "-opaque t() :: 1."
            Callback c/1 "-callback c(_) -> ok."
            Function f/1 "f(1) -> (;\nf(2) -> ["
            Function 'a b'/0 "'a b'() -> ok."
        "#]],
    );
}
