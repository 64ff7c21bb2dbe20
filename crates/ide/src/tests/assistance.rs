use expect_test::{Expect, expect};

use super::fixture;

#[track_caller]
fn complete(source: &str, expect: Expect) {
    let it = fixture(source);
    let items = it.analysis.completions(it.file, it.offset).unwrap().items.into_iter();
    let texts = items.map(|item| match item.arguments {
        Some(arguments) => format!("{}({})", item.text, arguments.join(", ")),
        None => item.text,
    });
    expect.assert_eq(&Vec::from_iter(texts).join("  "));
}

#[track_caller]
fn hover(source: &str, expect: Expect) {
    let it = fixture(source);
    expect.assert_eq(&it.analysis.hover(it.file, it.offset).unwrap().unwrap().markdown);
}

#[track_caller]
fn signature(source: &str, expect: Expect) {
    let it = fixture(source);
    let help = it.analysis.signature_help(it.file, it.offset).unwrap().unwrap();
    let mut shown = String::new();
    for (index, signature) in help.signatures.iter().enumerate() {
        let active = signature.parameters.get(help.argument).filter(|_| index == help.active);
        let active = active.map(|range| format!("  at `{}`", &signature.label[range.clone()]));
        shown += &format!("{}{}\n", signature.label, active.unwrap_or_default());
    }
    expect.assert_eq(&shown);
}

#[track_caller]
fn highlight(source: &str, expect: Expect) {
    let it = fixture(source);
    let mut shown = String::new();
    for found in it.analysis.highlights(it.file).unwrap() {
        let definition = if found.is_definition { " definition" } else { "" };
        let inactive = if found.is_inactive { " inactive" } else { "" };
        shown += &format!("{} {:?}{definition}{inactive}\n", it.text(found.span), found.style);
    }
    expect.assert_eq(&shown);
}

#[track_caller]
fn fold(source: &str, expect: Expect) {
    let it = fixture(source);
    let folds = it.analysis.folds(it.file).unwrap().into_iter();
    let shown = folds.map(|fold| format!("{:?} {:?}\n", fold.kind, it.text(fold.span)));
    expect.assert_eq(&shown.collect::<String>());
}

#[test]
fn hover_reads_the_documentation_of_otp() {
    let it = fixture("f(L) -> lists:sort$0(L).");
    let text = it.analysis.hover(it.file, it.offset).unwrap().unwrap().markdown;
    let (code, prose) = text.split_once("\n```\n\n").unwrap();
    assert!(code.starts_with("`lists:sort/1`\n\n```erlang\n-spec sort("), "{code}");
    assert!(prose.contains("sorted"), "{prose}");
}

#[test]
fn exports_follow_a_module() {
    complete(
        "
        f() ->
            n:$0

        g() -> ok.
        %- n.erl
        -export([put/2, 'a b'/0]).
        -spec put(Key :: atom(), term()) -> ok.
        put(_, {_} = Value) -> ok.
        hidden() -> ok.
        'a b'() -> ok.
        ",
        expect!["put(Key, Value)  'a b'()"],
    );
    complete("f() -> lists:keyfi$0", expect!["keyfind(Key, N, TupleList)"]);
    complete("f() -> fun lists:keyfi$0", expect!["keyfind/3"]);
    complete("f() -> lists:keyfi$0(a, 1, []).", expect!["keyfind"]);
    complete("-spec f() -> gen_server:server_re$0", expect!["server_ref()"]);
}

#[test]
fn words_in_an_expression() {
    complete(
        "tuple_fold(F, 0) -> F. f() -> tuple_$0",
        expect!["tuple_fold(F, Arg2)  tuple_size(Tuple)  tuple_to_list(Tuple)"],
    );
    complete("f() -> recei$0", expect!["receive"]);
    complete("f() -> gen_stat$0", expect!["gen_statem"]);
    complete(
        "-type nonsense() :: 1. -spec f() -> non_$0",
        expect![
            "non_neg_integer()  nonempty_binary()  nonempty_bitstring()  nonempty_improper_list(ContentType, TerminationType)  nonempty_list()  nonempty_list(ContentType)  nonempty_maybe_improper_list()  nonempty_maybe_improper_list(ContentType, TerminationType)  nonempty_string()"
        ],
    );
}

#[test]
fn variables_of_the_clause() {
    complete("f(Absent) -> 1; f(Alpha, Beta) -> [A$0 || Also <- Alpha].", expect!["Alpha  Also"]);
}

#[test]
fn macros_records_and_fields() {
    complete(
        "-define(LIMIT, 1). -define(LOG(Text), ok). f() -> ?L$0",
        expect!["LIMIT  LOG(Text)  LINE"],
    );
    complete("-record(r, {}). -record(q, {}). f() -> #$0", expect!["r  q"]);
    complete("-record(r, {a, b}). f(R) -> R#r.$0", expect!["a  b"]);
    complete("-record(r, {a, b, c}). f() -> #r{b = 1, $0}.", expect!["a  c"]);
}

#[test]
fn attributes_and_their_lists() {
    complete(
        "
        -module(m).
        -exp$0
        ",
        expect!["export  export_record  export_type"],
    );
    complete("-export([f/0, $0]). f() -> 1. g(_) -> 2.", expect!["g/1"]);
    complete("-import(lists, [keyfi$0]).", expect!["keyfind/3"]);
    complete(
        "
        -spec $0
        -spec g() -> ok.
        f(X) -> X.
        g() -> ok.
        ",
        expect!["f(X)"],
    );
}

#[test]
fn nothing_in_text() {
    complete("f() -> ok. % f$0", expect![""]);
    complete(r#"f() -> "f$0"."#, expect![""]);
    complete("f() -> 1.5$0", expect![""]);
}

#[test]
fn hover_shows_spec_and_documentation() {
    hover(
        r#"
        -doc "Doubles `N`.".
        -spec f(integer()) -> integer().
        f(N) -> 2 * N.
        g() -> f$0(1).
        "#,
        expect![[r#"
            `m:f/1`

            ```erlang
            -spec f(integer()) -> integer().
            ```

            Doubles `N`."#]],
    );
    hover(
        "
        -doc #{equiv => f(1)}.
        g$0() -> f(1).
        ",
        expect![[r#"
            `m:g/0`

            ```erlang
            g()
            ```

            Equivalent to `f(1)`."#]],
    );
    hover(
        r#"
        -moduledoc {file, "m.md"}.
        -module(m$0).
        %- m.md
        All about it.
        "#,
        expect![[r#"
            ```erlang
            -module(m).
            ```

            All about it."#]],
    );
}

#[test]
fn hover_falls_back_on_the_head_and_a_comment() {
    hover(
        "
        %%------
        %% @doc Halves.
        f$0(N) when N > 0 ->
            N div 2.
        ",
        expect![[r#"
            `m:f/1`

            ```erlang
            f(N) when N > 0
            ```

            Halves."#]],
    );
}

#[test]
fn hover_on_other_names() {
    hover(
        "-record(r, {a = 1 :: integer()}). f(R) -> R#r.a$0.",
        expect![[r#"
        `#r.a`

        ```erlang
        a = 1 :: integer()
        ```"#]],
    );
    hover(
        "-define(TWICE(X), 2 * X). f() -> ?TWI$0CE(4).",
        expect![[r#"
        ```erlang
        -define(TWICE(X), 2 * X).
        ```

        ---

        Expands to

        ```erlang
        2 * 4
        ```"#]],
    );
    hover(
        "
        f() ->
            Size = 1,
            Size$0.
        ",
        expect![[r#"
            ```erlang
            Size = 1,
            ```"#]],
    );
}

#[test]
fn signature_follows_the_cursor() {
    signature(
        "f() -> lists:seq(1, [a, $0",
        expect![[r#"
        seq(From, To) -> Seq  at `To`
        seq(From, To, Incr) -> Seq
    "#]],
    );
    signature(
        "
        g(A) -> A.
        -spec g(atom(), % Any.
            [T]) -> T when T :: t(); (1, 2) -> 3.
        g(Name, _) -> Name.
        f() -> g($0, g(1)).
        ",
        expect![[r#"
            g(A)
            g(Name :: atom(), [T]) -> T  at `Name :: atom()`
        "#]],
    );
    signature(
        "-define(A(X, Y), X). f() -> ?A(1, $0).",
        expect![[r#"
        A(X, Y)  at `Y`
    "#]],
    );
}

#[test]
fn names_are_coloured_by_what_they_mean() {
    highlight(
        r#"
        -ifdef(A). % Off.
        f(X) -> n:g(#r{a = "s"}, ?A, {m, none, []}, 1).
        -endif.
        "#,
        expect![[r#"
            ifdef Name(Keyword)
            A Name(Macro)
            % Off. Comment
            f Name(Function) definition inactive
            X Name(Variable) inactive
            n Name(Module) inactive
            g Name(Function) inactive
            r Name(Record) inactive
            a Name(Field) inactive
            "s" String inactive
            A Name(Macro) inactive
            m Atom inactive
            none Atom inactive
            1 Number inactive
            endif Name(Keyword)
        "#]],
    );
}

#[test]
fn folds_nest() {
    fold(
        "
        % One,
        % two.
        -ifdef(A).
        f(1) ->
            case 1 of
                _ -> 1
            end;
        f(2) ->
            2.
        -endif.
        ",
        expect![[r#"
            Comment "% One,\n% two."
            Condition "-ifdef(A).\nf(1) ->\n    case 1 of\n        _ -> 1\n    end;\nf(2) ->\n    2."
            Code "f(1) ->\n    case 1 of\n        _ -> 1\n    end;\nf(2) ->\n    2."
            Code "case 1 of\n        _ -> 1"
            Code "f(2) ->\n    2."
        "#]],
    );
}
