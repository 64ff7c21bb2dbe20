//! The arguments of `erl`, in a built program. OTP's own `erl` and `escript` say what they mean.

use std::process::Command;

use erlcast::project::Otp;
use expect_test::expect;

use crate::process::finish;
use crate::project::Project;

/// Prints what the flags have done. The flags that `erl` itself adds are left out.
const SHOW: &str = r#"
    %%- show.escript
    #!/usr/bin/env escript
    %% The line of arguments may come third.
    %%! +sbtu +A1 +K true -built in "plainly" -env BUILT yes
    main(Arguments) ->
        _ = application:load({application, myapp, []}),
        Own = [root, bindir, progname, home, boot, noshell, no_dot_erlang],
        Keys = [schedulers, schedulers_online, process_limit, port_limit, atom_limit, max_heap_size,
                min_heap_size, message_queue_data],
        io:format("~0tp~n", [[Arguments, tl(init:get_plain_arguments()),
                              [Flag || {Name, _} = Flag <- init:get_arguments(), not lists:member(Name, Own)],
                              lists:sort(application:get_all_env(myapp)),
                              maps:get(level, logger:get_primary_config()),
                              [os:getenv(Name) || Name <- ["BUILT", "LEVEL"]],
                              [erlang:system_info(Key) || Key <- Keys],
                              io:printable_range(), file:native_name_encoding(),
                              code:ensure_loaded(list_to_atom("outside"))]]).
    %%- outside.erl
    -module(outside).
    %%- one.config
    [{myapp, [{a, one}, {b, one}]}].
    %%- two.config
    [{myapp, [{b, two}, {c, two}]}, {kernel, [{logger_level, error}]}].
    %%- inner.args
    -inner 'a # b' c#comment
    %%- outer.args
    # A comment with 'one quote.
    -outer 1 -args_file inner.args -extra from file
"#;

#[test]
fn flags_mean_what_they_do_to_escript() {
    let project = Project::new(SHOW);
    project.write("crlf.args", "-myapp d 4\r\n+pc unicode\r\n-last");
    project.write("ebin/.keep", "");
    project.erlc("-o ebin outside.erl");
    project.output("build -O0 show.escript");

    let settings: [&[(&str, &str)]; 4] = [
        &[("ERL_FLAGS", "+S 2:1 +Q 2000")],
        &[
            ("ERL_AFLAGS", "-order a -config one +S3:2 +Q1024"),
            (
                "ERL_FLAGS",
                r#"-order "b c"'d' e\ f '' -config two.config -myapp c '{1, "x"}' -pa ebin"#,
            ),
            ("ERL_ZFLAGS", "-order z -env LEVEL -3 +P 3000000 +t 2000000 +fnl"),
        ],
        &[(
            "ERL_FLAGS",
            "+S1 +Q 4096 +P 5000 -args_file crlf.args +hms 1000 +hmax 9000000 +hmaxk false",
        )],
        &[(
            "ERL_ZFLAGS",
            "+S 4:4 +SP 50:25 +Q 4096 +fnu +sbwt none +MBas aobf -args_file outer.args",
        )],
    ];
    for variables in settings {
        let run = |command: &mut Command| {
            command.current_dir(project.folder()).envs(variables.iter().copied());
            let said = finish(command.args(["-x", "y"]), b"").transcript();
            // `escript` gives `main` all the plain arguments, whatever their source.
            said.replacen(
                r#""y","from","file"]"#,
                r#""y"]"#,
                usize::from(said.matches("from").count() == 2),
            )
        };
        let escript = Otp::find().unwrap().erl().with_file_name("escript");
        let theirs = run(Command::new(escript).arg("show.escript"));
        assert_eq!(run(&mut Command::new(project.path("show"))), theirs, "{variables:?}");
    }
}

#[test]
fn wrong_flags_are_errors_and_limits_hold() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1, tell/0, tell/1]).
        main([]) -> io:format("main~n");
        main(["spawn"]) -> io:format("~w~n", [count(0) div 100]).
        count(N) -> try spawn(timer, sleep, [infinity]) of _ -> count(N + 1) catch error:system_limit -> N end.
        tell() -> tell(none).
        tell(Words) -> io:format("~p~n", [Words]).
        %%- loop.args
        -args_file loop.args
        "#,
    );
    let script = r#"erlcast build -O0 m.erl; set +e; exec 2>&1
        for flags in -heart '+C no_time_warp' '+P 5' +Y '-env A' '-args_file loop.args' \
            '-args_file nothing' '-config nothing' '+W w +C multi_time_warp -mode embedded' \
            '-s m tell -s m tell a -run m tell a -eval m:tell(1+1) -S m tell -x'
        do ERL_FLAGS=$flags ./m || echo "status $?"; done
        ERL_FLAGS='+P 1024' ./m spawn | grep '^[0-9]'"#;
    expect![[r#"
        error: `-heart`: only a service that is built with this flag in its `vm.args` carries `heart`
        status 1
        error: `+C`: system time follows the host's clock. Leave the flag out, and measure with monotonic time
        status 1
        error: `+P`: its value is missing, or is not one that `erl` takes
        status 1
        error: `+Y`: `erl` has no such flag
        status 1
        error: `-env`: it needs a name and a value
        status 1
        error: `loop.args`: it names itself with `-args_file`
        status 1
        error: `nothing`: cannot read it: No such file or directory (os error 2)
        status 1
        error: error in config file "./nothing.config" (none): configuration file not found
        status 1
        main
        none
        [a]
        ["a"]
        2
        ["-x"]
        main
        10
    "#]]
    .assert_eq(&project.shell(script).transcript());
}
