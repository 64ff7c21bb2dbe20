//! What kernel's services do where OTP has no counterpart, or needs a signal from outside.

use std::process::Command;

use erlcast::project::Otp;
use expect_test::expect;

use crate::process::finish;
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
        let stderr = project.erlcast("run -O0 --closed m.erl").stderr;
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
fn closed_program_has_no_kernel_unless_it_can_use_it() {
    let project = Project::new(
        "%%- m.erl\n-module(m).\n-export([main/1]).\n\
         main(Names) -> io:format(\"~p\", [lists:sort(Names)]).",
    );
    project.check(
        "build -O0 --closed m.erl --why gen_server --why logger --why zlib --why erl_parse",
        expect![[r#"
            gen_server is not native
            logger is not native
            zlib is not native
            erl_parse is not native
        "#]],
    );
}

#[test]
fn each_service_answers_a_first_act_as_on_otp() {
    let project = Project::new("");
    project.write("first_acts.erl", include_str!("services/first_acts.erl"));
    project.erlc("first_acts.erl");
    let acts = project.output("run -O0 first_acts.erl");
    let applications =
        acts.lines().filter(|name| Otp::find().unwrap().application_folder(name).is_some());
    let kept: String = applications.map(|name| format!(" --keep-app {name}")).collect();
    project.output(&format!("build -O0 first_acts.erl{kept}"));

    let result = |command: &mut Command, act: &str| {
        let folder = tempfile::tempdir().unwrap();
        let ended = finish(command.current_dir(&folder), b"");
        std::fs::read_to_string(folder.path().join(act))
            .unwrap_or_else(|_| panic!("{act}: {}", ended.transcript()))
    };
    let mut differences = String::new();
    for act in acts.lines() {
        let mut erl = Command::new(Otp::find().unwrap().erl());
        erl.args(["+S1", "+sbwt", "none", "-noshell", "-pa"]).arg(project.folder());
        let theirs =
            result(erl.arg("-eval").arg(format!("first_acts:main([\"{act}\"]), halt().")), act);
        let ours = result(Command::new(project.path("first_acts")).arg(act), act);
        if ours != theirs {
            differences += &format!("{act}\n  erlcast {ours}  OTP     {theirs}");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// A name that the runtime does not know would be missing until something else had started kernel.
#[test]
fn runtime_knows_each_name_that_kernel_makes() {
    let project = program(
        r#"Bare = [init, user, standard_error, file_server_2],
           Names = registered() ++ ets:all() ++ [Key || {Key, _} <- persistent_term:get()],
           [io:format("~s~n", [Name]) || Name <- Names -- Bare, is_atom(Name)]"#,
    );
    let names = project.output("run -O0 m.erl");
    assert!(names.lines().any(|name| name == "ac_tab"));
    let unknown: Vec<_> =
        names.lines().filter(|name| !erlcast::abi::kernel::is_service(name)).collect();
    assert!(unknown.is_empty(), "{unknown:?}");
}
