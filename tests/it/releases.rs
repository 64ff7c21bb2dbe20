//! A project with a `relx` section builds as that release.

use std::net::TcpListener;
use std::process::Command;

use expect_test::expect;

use crate::linking::unshare;
use crate::process::finish;
use crate::project::{Project, checkout};
use crate::running::Running;

/// Applications that print their environment when they start.
fn project(relx: &str, more: &str) -> Project {
    let project = Project::new(more);
    project.write("rebar.config", format!("{{relx, [{relx}]}}."));
    project.write(
        "apps/a/src/part.erl",
        r#"-module(part).
           -export([start/2, stop/1, init/1]).
           start(_, Name) ->
               io:format("~w ~0tp~n", [Name, lists:sort(application:get_all_env(Name))]),
               supervisor:start_link(?MODULE, []).
           init([]) -> {ok, {#{}, []}}.
           stop(_) -> ok."#,
    );
    let needs = [("c", "{applications, [d]}, {included_applications, [e]}")];
    for name in ["a", "b", "c", "d", "e", "f"] {
        let needs =
            needs.iter().find(|row| row.0 == name).map_or("{applications, []}", |row| row.1);
        let properties = format!(
            r#"{{vsn, "2.5"}}, {{mod, {{part, {name}}}}}, {{env, [{{auth, off}}]}}, {needs}"#
        );
        project.write(
            &format!("apps/{name}/src/{name}.app.src"),
            format!("{{application, {name}, [{properties}]}}."),
        );
    }
    project
}

/// Runs `script`, in which `$STOP` has a service stop once it has started.
fn run(project: &Project, script: &str) -> String {
    project.shell(&format!("exec 2>&1; set +e; STOP='-s init stop'\n{script}\ntrue")).transcript()
}

#[test]
fn release_has_its_configuration_and_takes_more() {
    let project = project(
        r#"{release, {a, "1"}, [a, b]}, {sys_config, "config/sys.config"}, {vm_args, "config/vm.args"}"#,
        r#"
        %%- config/sys.config
        [{a, [{auth, on}]}, "more"].
        %%- config/more.config
        [{b, [{more, 1}]}].
        %%- config/vm.args
        -a level 3 # and no -b
        %%- x.config
        [{a, [{x, 1}, {auth, x}]}].
        %%- y.config
        [{b, [{y, 2}]}].
        "#,
    );
    let said = run(
        &project,
        r#"erlcast build -O0; erlcast build -O0 --app a -o same; cmp a same
        erlcast build -O0 --app b --app a -o two; rm -r apps config
        ./a $STOP; ./two foreground $STOP
        echo '- more'; ./a -config x y -a auth late $STOP; ./a --config x.config $STOP
        echo '- flags'; ERL_FLAGS='-b auth on' ./a $STOP
        echo '- text'; ./a --version; ./two --version; ERL_FLAGS=-heart ./a --help | head -3
        echo '- mistakes'; ./a -a auth '{' | grep -v '^=\|^$\|^application_c'; ./a daemon; ./a ping"#,
    );
    expect![[r#"
        a [{auth,on},{level,3}]
        b [{auth,off},{more,1}]
        b [{auth,off},{more,1}]
        a [{auth,on},{level,3}]
        - more
        a [{auth,late},{level,3},{x,1}]
        b [{auth,off},{more,1},{y,2}]
        a [{auth,x},{level,3},{x,1}]
        b [{auth,off},{more,1}]
        - flags
        a [{auth,on},{level,3}]
        b [{auth,on},{more,1}]
        - text
        a 1
        b 2.5
        a 1

        Usage: a [foreground | console] [FLAG...]
        - mistakes
        error: `{` after `-a` is not an Erlang term
        error: `daemon`: this service has no such command. `--help` lists those that it has
        error: the service has no `-name` or `-sname`, in its `vm.args` or in ERL_FLAGS, so there is no node to talk to
    "#]]
    .assert_eq(&said);
}

#[test]
fn release_is_chosen_and_has_start_types_and_a_version() {
    let project = project(
        r#"{release, {base, "1.9"}, [a]}, {release, {base, "1.10"}, [a, {b, load}]},
           {release, {full, git, {extend, {base, "1.10"}}}, [{c, transient}, {f, none}, sasl]},
           {release, {lean, {file, "VERSION"}}, [c], [{exclude_apps, [d]}]},
           {release, {wrong, "1"}, [nothing]}"#,
        "%%- VERSION\n4.5.6",
    );
    let said = run(
        &project,
        r#"git init -q .; git add VERSION; git -c user.name=n -c user.email=e@x commit -qm one; git tag v3.1.0
        erlcast build -O0; erlcast build -O0 --release other; erlcast build -O0 --release wrong
        for name in base full lean; do erlcast build -O0 --release $name; ./$name --version; done
        ./lean $STOP
        ./full -eval 'io:format("~w~n~w~n~p~n", [lists:sort(proplists:get_value(started, application:info())),
            lists:sort([N || {N, _, _} <- application:loaded_applications()]),
            {init:get_status(), os:getenv("RELEASE_VSN"), release_handler:which_releases()}])' $STOP"#,
    );
    expect![[r#"
        error: `relx` has the releases `base`, `full`, `lean`, `wrong`: choose one with `--release`
        error: there is no release `other`: `relx` has `base`, `full`, `lean`, `wrong`
        error: the release needs the application `nothing`, which is not in the project, its dependencies or OTP
        base 1.10
        full 3.1.0
        lean 4.5.6
        c [{auth,off}]
        a [{auth,off}]
        d [{auth,off}]
        c [{auth,off}]
        [{a,permanent},{c,transient},{d,permanent},{kernel,permanent},{sasl,permanent},{stdlib,permanent}]
        [a,b,c,d,e,kernel,sasl,stdlib]
        {{starting,started},"3.1.0",[{"full","3.1.0",[],permanent}]}
    "#]]
    .assert_eq(&said);
}

#[test]
fn templates_are_filled_in_at_the_start_and_not_at_the_build() {
    let project = project(
        r#"{release, {a, "1"}, [a]}"#,
        r#"
        %%- config/sys.config.src
        [{a, [{password, "${DB_PASSWORD}"}, {port, ${PORT:-80}}, {name, <<"é ${RELEASE_NAME}"/utf8>>}]}].
        %%- config/vm.args.src
        -a level ${LEVEL:-1} +S ${THREADS:-1}
        %%- other.config.src
        [{a, [{port, ${PORT}}]}].
        "#,
    );
    let said = run(
        &project,
        r#"DB_PASSWORD=of-the-builder PORT=1 erlcast build -O0; grep -c of-the-builder a
        ./a $STOP; DB_PASSWORD='p&$x' PORT=8080 LEVEL=3 ./a $STOP
        RELX_CONFIG_PATH=other.config PORT=9 ./a $STOP; PORT=, ./a | cut -c1-70"#,
    );
    expect![[r#"
        0
        a [{auth,off},{level,1},{name,<<"é a"/utf8>>},{password,[]},{port,80}]
        a [{auth,off},{level,3},{name,<<"é a"/utf8>>},{password,"p&$x"},{port,8080}]
        a [{auth,off},{level,1},{port,9}]
        error: error in config file "/erlcast/release/sys.config" (1): ["syntax error before: ","','"]
    "#]]
    .assert_eq(&said);
}

#[test]
fn what_an_executable_cannot_be_is_refused() {
    let project = project(
        r#"{release, {a, "1"}, [a]}, {overlay, [{copy, "x.beam", "lib/a-2.5/ebin/"}]}"#,
        "%%- config/vm.args\n-a level 3\n-make",
    );
    let said = run(
        &project,
        "erlcast check; erlcast build -O0 --ignore rebar3; erlcast build -O0 --ignore overlay,vm_args; ./a $STOP",
    );
    expect![[r#"
        error: rebar.config: `overlay` needs relx to carry it out. Build with rebar3 on the PATH, or go on with `--ignore overlay`.
        rebar.config: `overlay` has {copy,"x.beam","lib/a-2.5/ebin/"}, and an application's code is compiled in. Make the change in the application, or go on with `--ignore overlay`.
        config/vm.args: `-make`: that takes `erl` itself. Remove the flag, or go on with `--ignore vm_args`.
        a [{auth,off}]
    "#]]
    .assert_eq(&said);
}

#[test]
fn heart_acts_on_any_end_but_a_stop() {
    let project = project(r#"{release, {a, "1"}, [a]}"#, "%%- config/vm.args\n-heart");
    // `heart` has the service's standard error, so `cat` ends when it does.
    let said = run(
        &project,
        r#"erlcast build -O0; export ERLCAST_UNPACK_DIR=$PWD/unpacked HEART_COMMAND='echo again >&2'
        for end in 'init:stop()' 'init:reboot()' 'halt()'; do
            echo "$end $(./a -eval "{ok, _} = heart:get_cmd(), $end" 2>&1 | cat | grep -c ^again)"
        done"#,
    );
    assert_eq!(said, "init:stop() 0\ninit:reboot() 1\nhalt() 1\n");
}

/// The commands of the guide, with an empty root in the place of the container.
#[test]
fn example_runs_in_an_empty_root() {
    let project = Project::new("");
    project.copy("examples/clock");
    let read = |name| std::fs::read_to_string(checkout().join(name)).unwrap();
    assert!(read("docs/guide/services.md").contains(&read("examples/clock/Dockerfile")));
    let script = "mkdir root; cd examples/clock
        erlcast build -O0 --static --timings 2>&1 | grep ^applications; mv clock ../../root";
    assert_eq!(project.shell(script).transcript(), "applications: clock, erts, kernel, stdlib\n");
    let Some(unshare) = unshare(&project) else { return };
    let script = format!(
        r#"rm -r examples; env -i CLOCK_SECONDS=7 "$(command -v unshare)" {} --net --root=root /clock \
           -eval 'erlang:display(application:get_env(clock, seconds)), init:stop()' | grep -v :; ls -A root"#,
        unshare.trim_start_matches("unshare")
    );
    assert_eq!(project.shell(&script).transcript().replace('\r', ""), "{ok,7}\nstopped\nclock\n");
}

#[test]
fn commands_reach_a_running_service() {
    let project = project(
        r#"{release, {a, "1"}, [a]}"#,
        "%%- config/vm.args\n-name a@127.0.0.1\n-setcookie secret\n-kernel inet_dist_use_interface {127,0,0,1}",
    );
    project.output("build -O0");
    // On a fixed port, it needs no epmd.
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let command = |arguments: &[&str]| {
        let mut command = Command::new(project.path("a"));
        command
            .env("ERL_DIST_PORT", port.to_string())
            .env("HOME", project.folder())
            .args(arguments);
        command
    };
    let say = |arguments: &[&str]| finish(&mut command(arguments), b"").transcript();
    let down = say(&["ping"]);

    let mut service =
        Running::start(&mut command(&["-eval", r#"io:format("~s~n", [os:getpid()])"#]));
    let mut lines = service.stdout();
    let pid = lines.nth(1).unwrap();
    assert_eq!(say(&["pid"]).trim(), pid);
    let said = [
        down,
        say(&["ping"]),
        say(&["rpc", "erlang", "node"]),
        say(&["rpc", "lists", "seq", "[-1, 1]"]),
        say(&["eval", "X = application:get_env(a, auth),", "{X, nodes()}."]),
        say(&["eval", "1 div 0"]),
        say(&["eval", "1 +"]),
        finish(command(&["ping"]).env("RELX_COOKIE", "wrong"), b"").transcript(),
    ];
    expect![[r#"
        error: `a@127.0.0.1` is not running, or has another cookie
        status 1
        pong
        'a@127.0.0.1'
        [-1,0,1]
        {{ok,off},[]}
        error: the call raised error:badarith
        status 1
        error: `1 +`: syntax error before: '.'
        status 1
        error: `a@127.0.0.1` is not running, or has another cookie
        status 1
    "#]]
    .assert_eq(&said.concat());

    let console = finish(&mut command(&["remote_console"]), b"{at, node()}.\n").transcript();
    assert!(console.contains("{at,'a@127.0.0.1'}"), "{console}");
    assert_eq!(say(&["stop"]), "");
    lines.for_each(drop);
    assert_eq!(service.terminate(), Some(0));

    let console = finish(&mut command(&["console"]), b"{own, node()}.\n").transcript();
    assert!(console.contains("{own,'a@127.0.0.1'}"), "{console}");
}
