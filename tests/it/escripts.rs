//! Escripts of every form give what `escript` gives.

use erlcast::project::Otp;

use crate::project::Project;

/// Runs the file `script` under `escript`, and then built, from another folder and without the file.
#[track_caller]
fn check(project: &Project, script: &str, expected: &str) {
    let escript = Otp::find().unwrap().erl().with_file_name("escript");
    let theirs = project.shell(&format!("'{}' '{script}' a -b", escript.display()));
    assert_eq!(theirs.transcript(), expected, "under escript");
    let ours = project.shell(&format!(
        "mkdir -p bin; erlcast build -O0 '{script}' -o bin/tool; rm '{script}'
         PATH=$PWD/bin:$PATH; cd /; tool a -b"
    ));
    assert_eq!(ours.transcript(), expected);
}

#[test]
fn script_has_any_name_and_any_first_line() {
    let project = Project::new("");
    let main = "main(Words) -> io:put_chars(json:encode(length(Words))).";
    project.write("json.escript", format!("#!/usr/bin/env escript\n{main}"));
    check(&project, "json.escript", "2");
    project.write("my tool.txt", format!("@echo off & escript \"%~f0 %*\r\n\r\n{main}\r\n"));
    check(&project, "my tool.txt", "2");
    project.write(
        "plain",
        "\n%%! -env LEVEL 3\r\nmain(_) -> io:put_chars(string:trim(os:getenv(\"LEVEL\"))).",
    );
    check(&project, "plain", "3");
}

/// Makes escripts of modules that have no debug information.
const PACK: &str = r#"
    %%- tool.erl
    -module(tool).
    -export([main/1]).
    main(Words) -> io:format("~p ~p", [Words, init:get_argument(mine)]).
    %%- cli.erl
    -module(cli).
    -export([main/1]).
    main(_) ->
        ok = application:start(app),
        {ok, Carried, _} = erl_prim_loader:get_file(filename:join(code:priv_dir(app), "note")),
        {ok, Named, _} = erl_prim_loader:get_file(escript:script_name() ++ "/top.txt"),
        {ok, Listed} = erl_prim_loader:list_dir(code:priv_dir(app)),
        {ok, Sections} = escript:extract(escript:script_name(), []),
        {ok, Files} = zip:extract(proplists:get_value(archive, Sections), [memory]),
        io:format("~0p", [{application:get_env(app, key), Carried, Named, Listed,
                           lists:sort([Name || {Name, <<_, _/binary>>} <- Files])}]),
        tool:main([]).
    %%- pack.escript
    #!/usr/bin/env escript
    main(_) ->
        [{ok, _, Tool}, {ok, _, Cli}] = [compile:file(Name, [binary]) || Name <- [tool, cli]],
        ok = escript:create("module", [shebang, comment, {emu_args, "-mine 1"}, {beam, Tool}]),
        ok = escript:create("tool.zip", [{archive, [{"tool.beam", Tool}], []}]),
        Files = [{"app/", <<>>}, {"app/ebin/", <<>>}, {"app/priv/", <<>>},
                 {"app/ebin/app.app", <<"{application, app, [{env, [{key, 7}]}]}.">>},
                 {"app/ebin/cli.beam", Cli}, {"app/priv/note", <<"in priv">>},
                 {"tool.beam", Tool}, {"top.txt", <<"on top">>}],
        ok = escript:create("archive", [shebang, {emu_args, "-escript main cli"}, {archive, Files, []}]).
"#;

#[test]
fn compiled_scripts_run_and_read_their_archives() {
    let project = Project::new(PACK);
    let escript = Otp::find().unwrap().erl().with_file_name("escript");
    assert_eq!(project.shell(&format!("'{}' pack.escript", escript.display())).transcript(), "");
    check(&project, "module", r#"["a","-b"] {ok,[["1"]]}"#);
    check(&project, "tool.zip", r#"["a","-b"] error"#);
    let files = r#"["app/ebin/app.app","app/ebin/cli.beam","app/priv/note","tool.beam","top.txt"]"#;
    let said = format!(r#"{{{{ok,7}},<<"in priv">>,<<"on top">>,["note"],{files}}}[] error"#);
    check(&project, "archive", &said);

    project.write("damaged", b"#!\nPK\x03\x04 and no more");
    let said = project.erlcast("build damaged -o out").transcript();
    assert!(said.starts_with("error: the archive in `damaged` is damaged"), "{said}");
}

#[test]
fn project_has_its_emulator_arguments_and_its_extra_files() {
    let project = Project::new(
        r#"
        %%- rebar.config
        {escript_name, cli}.
        {escript_emu_args, "%%! +sbtu +pc unicode -m mode strict -pz m/m/ebin\n"}.
        {escript_incl_priv, [{m, "*.{txt,md}"}]}.
        {escript_incl_extra, [{"docs/**", "."}]}.
        {relx, [{release, {m, "1"}, [m]}]}.
        %%- src/m.app.src
        {application, m, [{vsn, "1"}]}.
        %%- src/m.erl
        -module(m).
        -export([main/1]).
        main(_) -> error(not_this_one).
        %%- src/cli.erl
        -module(cli).
        -export([main/1]).
        main(_) ->
            ok = application:load(m),
            {ok, Sections} = escript:extract(escript:script_name(), []),
            {ok, Files} = zip:extract(proplists:get_value(archive, Sections), [memory]),
            Names = [Name || {Name, _} <- Files],
            io:format("~0p", [{application:get_env(m, mode), io:printable_range(),
                               init:get_plain_arguments(), lists:sort(Names)}]).
        %%- priv/a.txt
        a
        %%- priv/b.dat
        b
        %%- docs/deep/c
        c
        "#,
    );
    assert_eq!(
        project.shell("erlcast build -O0 2>log || cat log; rm -r priv docs; ./cli x").transcript(),
        r#"{{ok,strict},unicode,["./cli","x"],["docs/deep/c","m/ebin/cli.beam","m/ebin/m.app","m/ebin/m.beam","m/priv/a.txt"]}"#
    );
}
