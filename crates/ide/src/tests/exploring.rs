//! Implementations, types, selections, grammars and tests.

use erlcast_syntax::{FileId, Span};
use expect_test::{Expect, expect};

use super::fixture;
use super::workspace::on_disk;
use crate::{Analysis, Cancelled, Workspace};

type Query = fn(&Analysis, FileId, u32) -> Result<Vec<Span>, Cancelled>;

#[track_caller]
fn check(query: Query, source: &str, expect: Expect) {
    let it = fixture(source);
    expect.assert_eq(&it.show(query(&it.analysis, it.file, it.offset).unwrap()));
}

#[test]
fn implementations_of_a_callback_and_of_a_behaviour() {
    let others = "\n%- a.erl\n-module(a).\n-behaviour(m).\nrun(_) -> a.\n%- b.erl\n-module(b).\nrun(_) -> b.\n";
    for text in
        ["-callback run$0(term()) -> ok.", "-callback run(term()) -> ok. f(M) -> M:run$0(1)."]
    {
        check(
            Analysis::implementations,
            &format!("{text}{others}"),
            expect!["a.erl: «run»(_) -> a.\n"],
        );
    }
    check(
        Analysis::implementations,
        &format!("-module(m$0).{others}"),
        expect![[r#"
        a.erl: -module(«a»).
    "#]],
    );
}

#[test]
fn type_definition_goes_by_specs_patterns_and_fields() {
    let head = "-type id() :: integer().\n-type name() :: binary().\n-record(r, {a :: id()}).\n";
    let spec = "-spec f(integer(), Id) -> {ok, name()} when Id :: id().\n";
    let check = |text: &str, expect| {
        check(Analysis::type_definition, &format!("{head}{spec}{text}"), expect)
    };
    check(
        "f(_, B) -> B$0.",
        expect![[r#"
        m.erl: -type «id»() :: integer().
    "#]],
    );
    check(
        "f(A, B) -> C = f(A, B), C$0.",
        expect![[r#"
        m.erl: -type «name»() :: binary().
    "#]],
    );
    check(
        "f(#r{} = A, _) -> A$0.",
        expect![[r#"
        m.erl: -record(«r», {a :: id()}).
    "#]],
    );
    check(
        "f(#r{a = A}, _) -> A$0.",
        expect![[r#"
        m.erl: -type «id»() :: integer().
    "#]],
    );
    check("f(A, _) -> A$0.", expect![""]);
}

#[test]
fn selection_grows_by_precedence() {
    let it = fixture("f(0) -> 0;\nf(A) -> g(1 + A$0 * 2, x), ok.\n");
    let spans = it.analysis.selections(it.file, it.offset).unwrap();
    expect![[r#"
        "A"
        "A * 2"
        "1 + A * 2"
        "1 + A * 2, x"
        "(1 + A * 2, x)"
        "g(1 + A * 2, x)"
        "g(1 + A * 2, x), ok"
        "f(A) -> g(1 + A * 2, x), ok"
        "f(A) -> g(1 + A * 2, x), ok."
        "f(0) -> 0;\nf(A) -> g(1 + A * 2, x), ok."
        "f(0) -> 0;\nf(A) -> g(1 + A * 2, x), ok.\n"
    "#]]
    .assert_eq(&spans.iter().map(|&span| format!("{:?}\n", it.text(span))).collect::<String>());
}

#[test]
fn definitions_lead_into_grammars() {
    let root = on_disk(
        r#"
        %- src/m.erl
        -module(m). -export([f/1]). f(Text) -> p:parse(l:string(Text)), l:helper().
        %- src/grammar/p.yrl
        Nonterminals list item.
        Rootsymbol list.
        list -> item list : ['$1' | '$2'].
        item -> atom : '$1'.
        %- src/l.xrl
        Definitions.
        QUOTE = ["]
        Rules.
        {QUOTE} : helper().
        Erlang code.
        helper() -> skip_token.
        "#,
    );
    let analysis = Workspace::new(super::config(), vec![root.path().into()]).analysis();
    let file = |name: &str| analysis.file(&root.path().join("src").join(name));
    assert_eq!(analysis.diagnostics(file("m.erl")).unwrap(), []);
    let places = [
        ("m.erl", "parse"),
        ("m.erl", "string"),
        ("m.erl", "helper"),
        ("grammar/p.yrl", "item list"),
        ("l.xrl", "QUOTE}"),
        ("l.xrl", "helper"),
    ];
    let mut shown = String::new();
    for (name, word) in places {
        let offset = analysis.text(file(name)).unwrap().find(word).unwrap() as u32;
        for span in analysis.definition(file(name), offset).unwrap() {
            let line =
                analysis.text(span.file).unwrap()[span.start as usize..].lines().next().unwrap();
            shown += &format!(
                "{word}: {}: {line}\n",
                analysis.path(span.file).file_name().unwrap().display()
            );
        }
    }
    expect![[r#"
        parse: p.yrl: Rootsymbol list.
        string: l.xrl: Rules.
        helper: l.xrl: helper() -> skip_token.
        item list: p.yrl: item -> atom : '$1'.
        QUOTE}: l.xrl: QUOTE = ["]
        helper: l.xrl: helper() -> skip_token.
    "#]]
    .assert_eq(&shown);
}

#[test]
fn tests_are_found_with_their_commands() {
    let commands = |source: &str| {
        let it = fixture(source);
        let tests = it.analysis.tests(it.file).unwrap();
        tests.iter().map(|test| test.arguments.join(" ") + "\n").collect::<String>()
    };
    let unit = "-module(m).\n-include_lib(\"eunit/include/eunit.hrl\").\na_test() -> ok.\nb_test_() -> [].\nc_test(_) -> ok.";
    expect![[r#"
        test . --module m
        test . --module m --case a_test
        test . --module m --case b_test_
    "#]]
    .assert_eq(&commands(unit));
    let suite = "%- m_SUITE.erl\n-module(m_SUITE).\n-compile(export_all).\nall() -> [one, {group, g}].\n\
        groups() -> [{g, [], [two]}].\ninit_per_suite(C) -> C.\none(_) -> ok.\ntwo(_) -> ok.\nhelper(_) -> ok.";
    expect![[r#"
        test . --suite m_SUITE
        test . --suite m_SUITE --case one
        test . --suite m_SUITE --case two
    "#]]
    .assert_eq(&commands(suite));
}
