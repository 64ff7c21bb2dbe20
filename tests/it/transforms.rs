//! Parse transforms, which can read anything: when they run again, and what they see.

use crate::process::finish;
use crate::project::Project;

/// A project whose `main` prints the value of `expression` as its transform works it out.
fn project(expression: &str) -> Project {
    Project::new(&format!(
        r#"
        %%- src/m.app.src
        {{application, m, []}}.
        %%- src/m.erl
        -module(m).
        -export([main/1]).
        -compile({{parse_transform, pt}}).
        main(_) -> io:format("~p", [data()]).
        data() -> none.
        %%- src/pt.erl
        -module(pt).
        -export([parse_transform/2]).
        parse_transform(Forms, _Options) ->
            Value = erl_parse:abstract({expression}),
            [case Form of
                 {{function, A, data, 0, _}} -> {{function, A, data, 0, [{{clause, A, [], [], [Value]}}]}};
                 _ -> Form
             end || Form <- Forms].
        "#
    ))
}

/// How many VMs a check of `project` starts.
fn vms(project: &Project) -> usize {
    let ended = finish(project.command("check").env("ERLCAST_LOG", "debug"), b"");
    assert_eq!(ended.status, Some(0), "{}", ended.stderr);
    ended.stderr.matches("asked OTP").count()
}

#[test]
fn transform_that_reads_a_file_gives_each_checkout_its_own_and_follows_a_change() {
    let [one, two] = [(); 2].map(|()| project(r#"element(2, file:read_file("secret"))"#));
    for (project, secret) in [(&one, "one"), (&two, "two"), (&one, "three")] {
        project.write("secret", secret);
        assert_eq!(project.output("run"), format!("<<\"{secret}\">>"));
    }
}

#[test]
fn transform_that_reads_a_variable_in_another_process_follows_it() {
    let project = project(
        r#"begin Self = self(), spawn(fun() -> Self ! os:getenv("WORD") end), receive W -> W end end"#,
    );
    for word in ["one", "two"] {
        let ended = finish(project.command("run").env("WORD", word), b"");
        assert_eq!(ended.transcript(), format!("\"{word}\""));
    }
}

#[test]
fn transform_that_only_computes_runs_once() {
    let project =
        project("lists:sum(lists:seq(1, erl_syntax:integer_value(erl_syntax:integer(4))))");
    project.write("src/e.erl", r#"-module(e). -include_lib("eunit/include/eunit.hrl")."#);
    // The cache outlasts a run of the tests, and must not know this transform.
    project.edit("src/pt.erl", "-export(", &format!("-folder({:?}). -export(", project.folder()));
    assert!(vms(&project) >= 1);
    assert_eq!(vms(&project), 0);

    // However it names the function.
    project.edit("src/pt.erl", "lists:sum(", r#"(list_to_atom("o" ++ "s")):getenv("A", "#);
    vms(&project);
    assert_eq!(vms(&project), 1);
}

#[test]
fn transform_finds_its_application_and_its_source_from_any_folder() {
    let project = project(
        r#"begin
               [{attribute, _, file, {Source, _}} | _] = Forms,
               {ok, Again} = epp:parse_file(Source, []),
               {ok, {pt, _}} = beam_lib:chunks(code:which(pt), [abstract_code]),
               ok = application:load(m),
               {[Word || {attribute, _, word, Word} <- Again], code:priv_dir(m)}
           end"#,
    );
    project.write("include/m.hrl", "-word(included).");
    project.write("priv/n", "7");
    project.edit("src/m.erl", "-compile", "-include_lib(\"m/include/m.hrl\").\n-compile");
    project.edit(
        "src/m.erl",
        "[data()]",
        r#"[{?FILE, element(1, data()), file:list_dir(element(2, data()))}]"#,
    );
    let ended = project.shell("mkdir p; mv src include priv p; erlcast run -O0 p");
    assert_eq!(ended.transcript(), r#"{"p/src/m.erl",[included],{ok,["n"]}}"#);
}

#[test]
fn transform_has_its_options_its_folder_and_the_modules_that_it_works_out() {
    let project = project(
        r#"{[D || {d, 'A', D} <- _Options], [filename:basename(I) || {i, I} <- _Options, lists:suffix("inc", I)],
            filename:basename(proplists:get_value(outdir, _Options)),
            file:read_file(filename:dirname(filename:dirname(code:which(?MODULE))) ++ "/priv/n"),
            (list_to_atom("hel" ++ "per")):value()}"#,
    );
    project.write("rebar.config", r#"{erl_opts, [{d, 'A', 1}, {i, "inc"}]}."#);
    project.write("priv/n", "7");
    project.write("src/helper.erl", "-module(helper). -export([value/0]). value() -> 8.");
    let output = project.output("run").replace([' ', '\n'], "");
    assert_eq!(output, r#"{[1],["inc"],"ebin",{ok,<<"7">>},8}"#);
}
