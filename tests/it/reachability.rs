//! What is compiled for dynamic calls, and what is left out. Only in a closed program does that
//! change a result.

use std::collections::{BTreeMap, BTreeSet};

use erlcast::codegen::Target;
use erlcast::driver::{Executable, Request};
use expect_test::expect;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

use crate::project::Project;

/// A program that prints the value of `expression`, or the reason that it raises.
fn program(attributes: &str, expression: &str) -> Project {
    Project::new(&format!(
        "%%- m.erl\n-module(m).\n-export([main/1, id/1]).\n{attributes}\nid(X) -> X.\n\
         main(_) -> io:format(\"~p\", [try {expression} catch error:Reason -> Reason end])."
    ))
}

const COMPUTED: &str = r#"(list_to_atom("ordsets")):(list_to_atom("size"))([a, b])"#;

#[test]
fn named_module_is_open_to_any_name() {
    let project = program("", "[M:F([b, a]) || M <- id([ordsets]), F <- id([from_list])]");
    assert_eq!(project.output("run m.erl --closed"), "[[a,b]]");
}

#[test]
fn pretty_printer_is_native_only_for_a_format_that_needs_it() {
    let has_printer = |format: &str| {
        let project = Project::new(&format!(
            "%%- m.erl\n-module(m).\n-export([main/1]).\nmain(_) -> io:format({format}, [\"a\"])."
        ));
        assert_eq!(project.output("run m.erl"), "\"a\"");
        let request = Request::new(Target::host().unwrap());
        let built = project.compiler("m.erl", 0).build(&request, &|_| {}).unwrap();
        built.functions.keys().any(|module| module == "io_lib_pretty")
    };
    assert!(has_printer(r#""~0tp""#));
    assert!(!has_printer(r#"[$~ | os:getenv("NO_SUCH_VARIABLE", "p")]"#));
}

#[test]
fn module_that_many_clauses_choose_is_open() {
    let clauses: String = (0..80).map(|number| format!("pick(k{number}) -> ordsets; ")).collect();
    let project = program(
        &format!("-export([pick/1]). {clauses} pick(other) -> sets."),
        "(pick(id(list_to_atom(\"k7\")))):from_list([b, a])",
    );
    assert_eq!(project.output("run m.erl -O0 --closed"), "[a,b]");
}

#[test]
fn natives_and_operators_are_reached_dynamically() {
    let calls = "[{'+', [1, 2]}, {is_atom, [a]}, {length, [[a]]}, {'<', [2, 1]}]";
    let project = program("", &format!("[apply(erlang, F, A) || {{F, A}} <- id({calls})]"));
    assert_eq!(project.output("run m.erl --closed"), "[3,true,1,false]");
}

#[test]
fn computed_name_needs_a_keep_only_in_a_closed_program() {
    let project = program("", COMPUTED);
    assert_eq!(project.output("run m.erl"), "2");
    assert_eq!(project.output("run m.erl -O0 --closed"), "undef");
    assert_eq!(project.output("run m.erl -O0 --closed --keep ordsets:size/1"), "2");
    assert_eq!(project.output("run m.erl -O0 --closed --keep ordsets"), "2");
    assert_eq!(
        program("-erlcast_keep([ordsets]).", COMPUTED).output("run m.erl -O0 --closed"),
        "2"
    );
}

#[test]
fn application_is_kept_whole() {
    let project = program("", r#"(list_to_atom("far")):(list_to_atom("away"))()"#);
    project.write("ebin/far.erl", "-module(far). -export([away/0]). away() -> here.");
    project.write("ebin/distance.app", "{application, distance, [{modules, [far]}]}.");
    project.erlc("+debug_info -o ebin ebin/far.erl");
    assert_eq!(project.output("run m.erl -O0 --closed -pa ebin"), "undef");
    assert_eq!(project.output("run m.erl -O0 --closed -pa ebin --keep-app distance"), "here");
}

#[test]
fn keeping_nothing_is_an_error() {
    let project = program("-erlcast_keep([{lists, 3}]).", "ok");
    project.check(
        "check --message-format short m.erl",
        expect![[r#"
        m.erl:3:16: error: `{lists,3}` names nothing to keep
        status 1
    "#]],
    );
    let project = program("", "ok");
    project.check(
        "build m.erl --keep lists:nothing/1",
        expect![[r#"
        error: cannot keep `lists:nothing/1`: no such code is exported
        status 1
    "#]],
    );
    project.check(
        "build m.erl --keep-app nothing",
        expect![[r#"
        error: cannot keep `nothing`: there is no such application
        status 1
    "#]],
    );
}

#[test]
fn why_names_the_chain() {
    let project = program("", "ordsets:size(id([]))");
    let shown = project.output("build m.erl --why ordsets --why xmerl");
    assert_eq!(shown, "m:main/1 > ordsets:size/1\nxmerl is not native\n");
}

#[test]
fn tool_is_native_only_if_it_does_its_own_computing() {
    let project = program("", "{erl_types:t_is_any(id(a)), eunit:test(id([]))}");
    let shown = project.output("build m.erl --why erl_types:t_is_any/1 --why eunit");
    assert_eq!(shown, "m:main/1 > erl_types:t_is_any/1\neunit is not native\n");
}

#[test]
fn missing_native_links_and_names_itself() {
    let project = program("", "erl_ddll:loaded_drivers()");
    assert_eq!(project.output("run m.erl"), r#"{missing_native,"erl_ddll:loaded_drivers/0"}"#);
}

#[test]
fn common_atoms_do_not_bring_the_rest_of_otp() {
    let project = program("", "{m:module_info(), [a, b, c, i, int, kernel, compile, start]}");
    let request = Request::new(Target::host().unwrap());
    let Executable { functions, applications, .. } =
        project.compiler("m.erl", 0).build(&request, &|_| {}).unwrap();
    assert_eq!(applications, ["erts", "kernel", "stdlib"]);
    for module in ["compile", "erl_eval", "erl_lint", "kernel", "shell", "int"] {
        assert!(!functions.contains_key(module), "{module} is kept");
    }
}

#[test]
fn input_as_a_whole_reaches_what_its_functions_do() {
    let project = program(
        "-export([a/1, b/0, c/0]). -on_load(start/0). start() -> ok.
         a(F) -> queue:F(). b() -> [make, new]. c() -> {all, ordsets, fun dict:new/0, d()}.
         d() -> union. -compile(nowarn_unused_function). unused() -> gb_trees:empty().",
        "lists:sort(id([]))",
    );
    let (compiler, request) = (project.compiler("m.erl", 0), Request::new(Target::host().unwrap()));
    let mut one_by_one = BTreeMap::new();
    for function in compiler.native_functions(&request).unwrap().into_keys() {
        *one_by_one.entry(function.module).or_insert(0) += 1;
    }
    let built = compiler.build(&request, &|_| {}).unwrap();
    assert_eq!(built.functions, one_by_one);
    assert_eq!(built.applications, ["erts", "kernel", "stdlib"]);
}

#[test]
fn revocation_lists_of_ssl_bring_no_http_client() {
    let project = program("", "ssl_crl_cache:lookup(id(point), id(issuer), id(cache))");
    let shown = project.output("build m.erl -O0 --closed --why httpc --why snmp");
    assert_eq!(shown, "httpc is not native\nsnmp is not native\n");
}

#[test]
fn application_of_otp_compiles_another_only_if_the_program_uses_that() {
    let is_native = |expression: &str| {
        let project = program("", expression);
        let request = Request::new(Target::host().unwrap());
        let native = project.compiler("m.erl", 2).native_functions(&request).unwrap();
        ["httpc_handler", "tls_connection_sup", "ssl_handshake", "mnesia", "dets"]
            .map(|module| native.keys().any(|it| it.module == module))
    };
    let request = "inets:start(), httpc:request(id(url))";
    assert_eq!(is_native(request), [true, false, false, false, false]);
    assert_eq!(is_native(&format!("ssl:start(), {request}")), [true, true, true, false, false]);
}

/// The ways in which one function can lead to another.
const WAYS: [&str; 5] = [
    "M:F(Seen)",
    "(m:id(fun M:F/1))(Seen)",
    "apply(m:id(M), m:id(F), [Seen])",
    "begin {A, B} = m:id({M, F}), A:B(Seen) end",
    "lists:foldl(fun(_, In) -> M:F(In) end, Seen, [once])",
];

/// In a library of functions that lead to one another at random, a closed program has all that its
/// `main` comes to run, and no function whose name is nowhere in what it has.
#[test]
fn closed_program_has_what_it_runs_and_no_more() {
    const FUNCTIONS: usize = 12;
    let name = |at: usize| (format!("lib{}", at % 3), format!("step{at}"));
    let edges = prop::collection::vec((0..FUNCTIONS, 0..WAYS.len()), 0..3);
    let graphs = prop::collection::vec(edges, FUNCTIONS);
    let quick = Config {
        cases: 6,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let check = |graph: Vec<Vec<(usize, usize)>>| {
        let project = program("", "lists:sort(lib0:step0([]))");
        project.write("rebar.config", "{deps, [lib]}.");
        project.write("_checkouts/lib/src/lib.app.src", "{application, lib, []}.");
        let mut texts = [0, 1, 2]
            .map(|at| format!("-module(lib{at}).\n-compile([export_all, nowarn_export_all]).\n"));
        for (at, edges) in graph.iter().enumerate() {
            let call = |&(to, way): &(usize, usize)| {
                let (module, function) = name(to);
                format!(
                    "fun(Seen) -> {} end",
                    WAYS[way].replace('M', &module).replace('F', &function)
                )
            };
            let calls = edges.iter().map(call).collect::<Vec<_>>().join(", ");
            texts[at % 3] += &format!(
                "step{at}(Done) -> case lists:member({at}, Done) of true -> Done;\n\
                 false -> lists:foldl(fun(Next, Now) -> Next(Now) end, [{at} | Done], [{calls}]) end.\n"
            );
        }
        for (at, text) in texts.iter().enumerate() {
            project.write(&format!("_checkouts/lib/src/lib{at}.erl"), text);
        }

        let (mut reached, mut pending) = (BTreeSet::new(), vec![0]);
        while let Some(at) = pending.pop() {
            if reached.insert(at) {
                pending.extend(graph[at].iter().map(|edge| edge.0));
            }
        }
        let printed = format!("{:?}", Vec::from_iter(&reached)).replace(' ', "");
        prop_assert_eq!(project.output("run . -O0 --closed").replace(['\n', ' '], ""), printed);

        let asked = (0..FUNCTIONS)
            .map(name)
            .map(|(module, function)| format!(" --why {module}:{function}/1"));
        let answers = project.output(&format!("build . -O0 --closed{}", asked.collect::<String>()));
        let kept = answers.lines().enumerate().filter(|(_, line)| !line.ends_with("is not native"));
        prop_assert_eq!(kept.map(|(at, _)| at).collect::<BTreeSet<_>>(), reached);
        Ok(())
    };
    TestRunner::new(contextualize_config(quick)).run(&graphs, check).unwrap();
}
