//! What kernel's services do where OTP has no counterpart, or needs a signal from outside.

use std::process::Command;

use expect_test::expect;

use crate::project::Project;
use crate::running::Running;

/// A program whose `main` is `body`, and which is an application's callback module too.
fn program(body: &str) -> Project {
    Project::new(&format!(
        r#"%%- m.erl
-module(m).
-export([main/1, start/2, stop/1, init/1]).
main(_) -> {body}.
start(_, _) -> supervisor:start_link(m, []).
stop(_) -> io:format("stopped~n").
init(_) -> {{ok, {{#{{}}, []}}}}."#
    ))
}

/// What a program writes after its first line, on which it is sent SIGTERM, and its status.
fn terminate(project: &Project) -> (String, Option<i32>) {
    project.output("build -O0 m.erl");
    let mut running = Running::start(&mut Command::new(project.path("m")));
    let mut lines = running.stdout();
    lines.next().unwrap();
    let status = running.terminate();
    (lines.collect::<Vec<_>>().join("\n"), status)
}

#[test]
fn sigterm_stops_the_applications() {
    let project = program(
        r#"logger:update_formatter_config(default, #{template => [msg]}),
           ok = application:start({application, a, [{mod, {m, []}}]}),
           io:format("ready~n"),
           timer:sleep(infinity)"#,
    );
    let (output, status) = terminate(&project);
    let mut lines: Vec<_> = output.lines().collect();
    lines.sort_unstable();
    assert_eq!((lines, status), (vec!["SIGTERM received - shutting down", "stopped"], Some(0)));
}

#[test]
fn sigterm_stops_a_program_without_services_in_order() {
    for rest in ["timer:sleep(infinity)", "(fun Spin() -> Spin() end)()"] {
        let (output, status) = terminate(&program(&format!(r#"io:format("ready~n"), {rest}"#)));
        // The notice goes through the same buffer as the program's own last output.
        assert_eq!(output.lines().nth(1), Some("SIGTERM received - shutting down"), "{rest}");
        assert_eq!(status, Some(0));
    }
}

#[test]
fn what_is_logged_last_is_written() {
    let project = program(
        r#"logger:update_formatter_config(default, #{template => [level, " "]}),
           logger:warning("first"),
           {_, Monitor} = spawn_monitor(fun() -> error(second) end),
           receive {'DOWN', Monitor, _, _, _} -> ok end"#,
    );
    assert_eq!(project.output("run -O0 m.erl"), "warning error ");
}

#[test]
fn undef_names_the_keep_only_for_code_that_was_left_out() {
    let hints = |module: &str| {
        let project = program(&format!(r#"(list_to_atom("{module}")):(list_to_atom("f"))()"#));
        let stderr = project.erlcast("run -O0 m.erl").stderr;
        stderr.lines().filter(|line| line.contains("--keep")).collect::<String>()
    };
    expect!["erlcast: `xmerl:f/0` is not in this program. If it exists, build with `--keep xmerl:f/0`, or `--keep xmerl` for the whole module."]
        .assert_eq(&hints("xmerl"));
    assert_eq!(hints("nowhere") + &hints("m"), "");
}

#[test]
fn priv_files_travel_with_the_program() {
    let project = program(
        r#"Priv = code:priv_dir(carrier),
           {ok, File} = file:open(Priv ++ "/deep/note", []),
           io:format("~p", [{filelib:wildcard("**", Priv), io:get_line(File, "")}])"#,
    );
    project.write("carrier/ebin/carrier.app", "{application, carrier, []}.");
    project.write("carrier/priv/deep/note", "here");
    project.output("build -O0 m.erl -pa carrier/ebin");
    std::fs::remove_dir_all(project.path("carrier")).unwrap();
    let output = Command::new(project.path("m")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), r#"{["deep","deep/note"],"here"}"#);
}

#[test]
fn program_has_only_the_services_that_it_can_use() {
    let project = Project::new(
        "%%- m.erl\n-module(m).\n-export([main/1]).\n\
         main([Name]) -> io:format(\"~p\", [{file:read_file(Name), application:get_env(a, b)}]).",
    );
    project.check(
        "build -O0 m.erl --why gen_server --why logger --why zlib --why erl_parse",
        expect![[r#"
            gen_server is not kept
            logger is not kept
            zlib is not kept
            erl_parse is not kept
        "#]],
    );
}
