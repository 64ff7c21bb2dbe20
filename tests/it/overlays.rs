//! What relx and hooks put around a release. The expected results are those of the release that
//! `rebar3 release` assembles, run with `bin/m foreground`.

use expect_test::expect;

use crate::project::Project;
use crate::rebar3::{command, outcome};
use crate::recorded;

/// A project with an application `m`, whose module of that name has `run/0`.
fn project(fixture: &str) -> Project {
    let project = Project::new(fixture);
    let properties = r#"{description, "x"}, {vsn, "2"}, {applications, [kernel, stdlib]}"#;
    project.write("src/m.app.src", format!("{{application, m, [{properties}]}}."));
    recorded::provide(&project, "rebar3");
    project
}

#[test]
fn overlay_is_carried_and_appears_in_the_root() {
    let project = project(
        r#"
        %%- rebar.config
        {relx, [{release, {m, "1"}, [m]},
                {overlay_vars, "vars.config"},
                {overlay, [{mkdir, "log/old"},
                           {copy, "files/*.txt", "etc/"},
                           {copy, "files/tool", "bin/tool"},
                           {chmod, 8#755, "bin/tool"},
                           {copy, "files/a.txt", "lib/m-2/priv/added.txt"},
                           {template, "files/more.config", "etc/more.config"},
                           {template, "files/sys.config", "releases/{{release_version}}/sys.config"},
                           {template, "files/vm.args", "releases/{{release_version}}/vm.args"}]}]}.
        %%- vars.config
        {port, 8080}.
        %%- files/sys.config
        [{m, [{port, {{port}}}]}, "etc/more"].
        %%- files/more.config
        [{m, [{release, "{{release_name}}"}]}].
        %%- files/vm.args
        -m level {{port}}
        %%- files/a.txt
        a
        %%- files/b.txt
        b
        %%- files/tool
        #!/bin/sh
        cat "$1" "${0%/*}/../etc/b.txt"
        %%- priv/own.txt
        own
        %%- src/m.erl
        -module(m).
        -export([run/0]).
        run() ->
            Root = code:root_dir(),
            List = fun(Folder) -> lists:sort(element(2, file:list_dir(Folder))) end,
            show(lists:sort(application:get_all_env(m))),
            show([file:get_cwd() =:= {ok, Root}, os:getenv("ROOTDIR") =:= Root, List("etc"), List(Root ++ "/log")]),
            show([file:read_file(Name) || Name <- ["etc/a.txt", Root ++ "/etc/b.txt", "etc/c.txt"]]),
            show([List(code:priv_dir(m)), file:read_file(code:priv_dir(m) ++ "/added.txt")]),
            show(os:cmd("bin/tool '" ++ Root ++ "/etc/a.txt'; touch log/old/x")),
            show([file:write_file("etc/a.txt", "more", [append]), file:read_file("etc/a.txt"),
                  file:delete("etc/b.txt"), file:read_file("etc/b.txt"), List("etc")]),
            init:stop().
        show(Term) -> io:format("~0p~n", [Term]).
        "#,
    );
    let build = || outcome(&mut command(&project, "build -O0 -o .m")).1;
    assert!(build());
    project.edit("src/m.erl", "~0p", "~0tp");
    assert!(!build());
    project.edit("vars.config", "8080", "80");
    assert!(build());

    let script = r#"rm -r files priv src _build; export ERLCAST_UNPACK_DIR=$PWD/unpacked
        mkdir 'a root'; cd 'a root'; ../.m -s m run; find . -type f | sort
        echo '[{m, [{release, replaced}]}].' > etc/more.config; ../.m -s m run | grep release"#;
    expect![[r#"
        [{level,80},{port,80},{release,"m"}]
        [true,true,["a.txt","b.txt","more.config"],["old"]]
        [{ok,<<"a\n">>},{ok,<<"b\n">>},{error,enoent}]
        [["added.txt","own.txt"],{ok,<<"a\n">>}]
        "a\nb\n"
        [ok,{ok,<<"a\nmore">>},ok,{error,enoent},["a.txt","more.config"]]
        ./etc/a.txt
        ./log/old/x
        [{level,80},{port,80},{release,replaced}]
    "#]]
    .assert_eq(&project.shell(script).transcript());
}

#[test]
fn hooks_of_a_release_change_what_is_carried_and_not_an_earlier_release() {
    let project = project(
        r#"
        %%- rebar.config
        {relx, [{release, {m, "1"}, [m]}, {release, {other, "1"}, [m]},
                {include_erts, false}, {system_libs, false}]}.
        {pre_hooks, [{release, "echo before >> notes"}]}.
        {post_hooks, [{release, "cp notes _build/default/rel/m/notes"}]}.
        %%- _build/default/rel/m/secret
        left by a run
        %%- src/m.erl
        -module(m).
        -export([run/0]).
        run() -> io:format("~0p", [[node(), file:list_dir("."), file:read_file("notes")]]), init:stop().
        "#,
    );
    outcome(&mut command(&project, "build -O0 --release m"));
    expect![[r#"
        m/secret
        [nonode@nohost,{ok,["notes"]},{ok,<<"before\n">>}]"#]]
    .assert_eq(
        &project
            .shell("(cd _build/default/rel; echo */*); mkdir root; cd root; ../m -s m run")
            .transcript(),
    );
}
