//! What a program keeps for dynamic calls, and what it leaves out.

use erlcast::codegen::Target;
use erlcast::driver::Request;
use expect_test::expect;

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
    assert_eq!(project.output("run m.erl"), "[[a,b]]");
}

#[test]
fn natives_and_operators_are_reached_dynamically() {
    let calls = "[{'+', [1, 2]}, {is_atom, [a]}, {length, [[a]]}, {'<', [2, 1]}]";
    let project = program("", &format!("[apply(erlang, F, A) || {{F, A}} <- id({calls})]"));
    assert_eq!(project.output("run m.erl"), "[3,true,1,false]");
}

#[test]
fn computed_name_needs_a_keep() {
    let project = program("", COMPUTED);
    assert_eq!(project.output("run m.erl -O0"), "undef");
    assert_eq!(project.output("run m.erl -O0 --keep ordsets:size/1"), "2");
    assert_eq!(project.output("run m.erl -O0 --keep ordsets"), "2");
    assert_eq!(program("-erlcast_keep([ordsets]).", COMPUTED).output("run m.erl -O0"), "2");
}

#[test]
fn application_is_kept_whole() {
    let project = program("", r#"(list_to_atom("far")):(list_to_atom("away"))()"#);
    project.write("ebin/far.erl", "-module(far). -export([away/0]). away() -> here.");
    project.write("ebin/distance.app", "{application, distance, [{modules, [far]}]}.");
    project.erlc("+debug_info -o ebin ebin/far.erl");
    assert_eq!(project.output("run m.erl -O0 -pa ebin"), "undef");
    assert_eq!(project.output("run m.erl -O0 -pa ebin --keep-app distance"), "here");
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
    assert_eq!(shown, "m:main/1 > ordsets:size/1\nxmerl is not kept\n");
}

#[test]
fn missing_native_links_and_names_itself() {
    let project = program("", "erl_ddll:loaded_drivers()");
    assert_eq!(project.output("run m.erl"), r#"{missing_native,"erl_ddll:loaded_drivers/0"}"#);
}

#[test]
fn common_atoms_do_not_bring_the_rest_of_otp() {
    let project =
        program("", "{m:module_info(), [a, b, c, i, int, kernel, shell, compile, start]}");
    let request = Request::new(Target::host().unwrap());
    let functions = project.compiler("m.erl", 0).build(&request, &|_| {}).unwrap().functions;
    for module in ["compile", "erl_eval", "erl_lint", "kernel", "shell", "int"] {
        assert!(functions.keys().all(|function| function.module != module), "{module} is kept");
    }
}

#[test]
fn revocation_lists_of_ssl_bring_no_http_client() {
    let project = program("", "ssl_crl_cache:lookup(id(point), id(issuer), id(cache))");
    let shown = project.output("build m.erl -O0 --why httpc --why snmp");
    assert_eq!(shown, "httpc is not kept\nsnmp is not kept\n");
}
