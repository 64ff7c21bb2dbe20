//! The files in `priv`, once the folder that a program was built in has gone.

use expect_test::expect;

use crate::linking::unshare;
use crate::project::Project;

const TOOL: &str = r#"
    %%- app/src/m.app.src
    {application, m, [{vsn, "1"}]}.
    %%- app/src/m.erl
    -module(m).
    -export([main/1]).
    -include_lib("kernel/include/file.hrl").
    main(["facts"]) ->
        Priv = code:priv_dir(m),
        Found = filename:join(filename:dirname(filename:dirname(code:which(?MODULE))), "priv"),
        [io:format("~s ~w ~.8b ~w~n", [Name, Type, Mode band 8#777, Time])
         || Name <- filelib:wildcard("**", Found),
            {ok, #file_info{type = Type, mode = Mode, mtime = Time}}
                <- [file:read_file_info(filename:join(Priv, Name), [{time, posix}])]],
        io:format("~w~n", [[file:write_file(Priv ++ "/note", "new"), file:delete(Priv ++ "/note")]]);
    main(["ports"]) ->
        Priv = code:priv_dir(m),
        Tool = filename:join(Priv, "bin/tool"),
        run({spawn_executable, Tool}, [{args, ["executable"]}]),
        run({spawn, "\"" ++ Tool ++ "\" spawn"}, []),
        run({spawn_executable, "/bin/sh"}, [{args, [filename:dirname(code:which(m)) ++ "/../priv/bin/tool", "argument"]}]),
        run({spawn, "./bin/tool cd"}, [{cd, Priv}]),
        run({spawn_executable, os:find_executable("tool", Priv ++ "/bin")}, [{args, ["found"]}]),
        io:put_chars(os:cmd([Tool, " cmd; echo /elsewhere", Priv, " | grep -c /elsewhere/.*/m*.*priv$"])),
        io:format("~w~n", [[try open_port({spawn_executable, Priv ++ Name}, []) catch error:Why -> Why end
                            || Name <- ["/note", "/nothing"]]]);
    main(["once"]) ->
        try run({spawn_executable, code:priv_dir(m) ++ "/bin/tool"}, [{args, ["once"]}])
        catch error:Why -> io:format("~w~n", [Why])
        end.
    run(Name, Options) ->
        Port = open_port(Name, [exit_status, {line, 200} | Options]),
        receive {Port, {data, {eol, Line}}} -> io:format("~s~n", [Line]) end,
        receive {Port, {exit_status, 0}} -> ok end.
    %%- app/priv/bin/tool
    #!/bin/sh
    echo "$1 $(cat "${0%/*}/../note")"
    %%- app/priv/note
    beside
"#;

#[test]
fn programs_in_priv_run_and_files_keep_their_modes_and_times() {
    let script = r#"exec 2>&1; umask 022
        mkdir app/priv/empty; chmod 755 app/priv/*/ ; chmod 750 app/priv/bin/tool; chmod 640 app/priv/note
        find app/priv -exec touch -d @1700000000 {} +
        erlcast build -O0 app -o m; rm -r app
        unset XDG_CACHE_HOME; export HOME=$PWD
        ./m facts; ./m ports
        echo '- on the disk'; cd .cache/erlcast-priv-*; stat -c %a .; stat -c '%n %a %Y' */priv/* */priv/bin/* | cut -d/ -f3-
        echo '- mended'; rm */priv/note; : > "$(echo */priv/bin/tool)"; ~/m once; cd
        echo '- swept'; (cd .cache/erlcast-priv-*; mkdir -p old/priv held recent; touch -d '2 days ago' old held
            flock -s held ~/m once; ls -d old held recent 2>/dev/null || true)
        echo '- together'; rm -r .cache; for _ in 1 2 3 4 5 6 7 8; do ./m once & done | uniq -c | tr -s ' '
        echo '- not where others can write'; rm -r .cache; mkdir -m 777 .cache; mkdir -m 700 tmp
        TMPDIR=$PWD/tmp ./m once; ls .cache | wc -l; ls tmp | wc -l
        ERLCAST_UNPACK_DIR=$PWD/.cache ./m once 2>&1 | sed "s|$PWD||""#;
    expect![[r#"
        bin directory 755 1700000000
        bin/tool regular 750 1700000000
        empty directory 755 1700000000
        note regular 640 1700000000
        [{error,erofs},{error,erofs}]
        executable beside
        spawn beside
        argument beside
        cd beside
        found beside
        cmd beside
        1
        [eacces,enoent]
        - on the disk
        700
        bin 755 1700000000
        empty 755 1700000000
        note 640 1700000000
        bin/tool 750 1700000000
        - mended
        once beside
        - swept
        once beside
        held
        recent
        - together
         8 once beside
        - not where others can write
        once beside
        0
        1
        erlcast: cannot unpack `/app/priv`: permission denied. Set ERLCAST_UNPACK_DIR to a folder with a plain name, in which only this user can write, and programs can run.
        eacces
    "#]]
    .assert_eq(&Project::new(TOOL).shell(script).transcript());
}

#[test]
fn port_programs_of_otp_run_where_it_is_not_installed() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(_) ->
            logger:set_primary_config(level, error),
            application:set_env(os_mon, start_disksup, false, [{persistent, true}]),
            {ok, _} = application:ensure_all_started(os_mon),
            #{total_memory := Total} = maps:from_list(memsup:get_system_memory_data()),
            io:format("~w", [[Total > 0, is_number(cpu_sup:util())]]),
            application:stop(os_mon).
        "#,
    );
    project.output("build -O0 m.erl");
    let Some(unshare) = unshare(&project) else { return };
    let otp = erlcast::project::Otp::find().unwrap();
    let hidden = format!("mount -t tmpfs none \"{}\"; ./m 2>/dev/null", otp.root().display());
    let script = format!(
        "ERLCAST_UNPACK_DIR=$PWD/u {unshare} --mount sh -ec '{hidden}'; echo; ls u/*/*/priv/bin"
    );
    assert_eq!(project.shell(&script).transcript(), "[true,true]\ncpu_sup\nmemsup\n");
}
