//! What a program says of its processes on SIGUSR1.

use std::process::Command;

use expect_test::expect;

use crate::project::Project;
use crate::running::Running;

/// Starts a program that runs `setup`, says so, and then runs `rest`.
fn start(
    setup: &str,
    rest: &str,
    schedulers: &str,
) -> (Running, impl Iterator<Item = String> + use<>) {
    let project = Project::new(&format!(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1, idle/0, spin/0]).
        main(_) -> {setup}, io:format("ready~n"), {rest}.
        idle() -> receive never -> ok end.
        spin() -> spin().
        "#
    ));
    project.output("build -O0 m.erl");
    let mut running =
        Running::start(Command::new(project.path("m")).env("ERLCAST_SCHEDULERS", schedulers));
    let mut stdout = running.stdout();
    assert_eq!(stdout.next().as_deref(), Some("ready"));
    (running, stdout)
}

fn dump(running: &Running, stderr: &mut impl Iterator<Item = String>) -> Vec<String> {
    running.signal(libc::SIGUSR1);
    stderr.take_while(|line| line != "erlcast: end of the dump").collect()
}

#[test]
fn idle_program_dumps_its_processes_and_goes_on() {
    let setup = "register(idler, spawn(m, idle, [])), idler ! one, idler ! two, timer:sleep(1)";
    let (mut running, _stdout) = start(setup, "idle()", "1");
    let mut stderr = running.stderr();
    let (first, second) = (dump(&running, &mut stderr), dump(&running, &mut stderr));
    assert_eq!([&first[0], &second[0]], ["erlcast: dump of 6 processes"; 2]);
    let idler = second.iter().skip_while(|line| !line.contains("(idler)"));
    let idler: Vec<_> = idler.filter_map(|line| line.split(", heap ").next()).collect();
    expect![[r#"
        <0.5.0> (idler) waiting
          messages 2
          started as m:idle/0
          in m:idle/0 (m.erl:4)"#]]
    .assert_eq(&idler.join("\n"));
    assert_eq!(running.terminate(), Some(0));
}

#[test]
fn busy_program_dumps_the_processes_that_run() {
    for schedulers in ["1", "2"] {
        let setup = "[spawn(m, spin, []) || _ <- [1, 2, 3]], timer:sleep(1)";
        let (mut running, _stdout) = start(setup, "idle()", schedulers);
        let mut stderr = running.stderr();
        let lines = dump(&running, &mut stderr);
        let spinning = lines.iter().filter(|line| *line == "  in m:spin/0");
        assert_eq!(spinning.count(), 3, "{lines:#?}");
    }
}

#[test]
fn program_can_take_the_signal_over() {
    let setup = "os:set_signal(sigusr1, handle), unregister(erl_signal_server), \
                 register(erl_signal_server, self())";
    let (mut running, stdout) = start(setup, r#"receive Any -> io:format("~w", [Any]) end"#, "1");
    running.signal(libc::SIGUSR1);
    assert_eq!(Vec::from_iter(stdout.chain(running.stderr())), ["{notify,sigusr1}"]);
}
