//! The standard streams when their reader is slow, stalled or gone, and what the end of a program
//! waits for.

use std::fs;
use std::io::{PipeReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use expect_test::expect;

use crate::process::spawn;
use crate::project::Project;

const PROGRAM: &str = r#"%%- m.erl
-module(m).
-export([main/1]).

main(["flood"]) -> flood(standard_io);
main(["outlive"]) ->
    Outcome = try flood(standard_io) catch error:Reason -> Reason end,
    ok = file:write_file("result", io_lib:format("~w ~w", [Outcome, whereis(user)])),
    halt(5);
main(["outlive errors"]) ->
    io:format("~w~n", [try flood(standard_error) catch error:Reason -> Reason end]);
main(["hello"]) -> io:format("hello~n");
main(["data"]) ->
    {ok, File} = file:open("data", [write, raw]),
    [io:format(Device, "~s", [lists:duplicate(100000, $x)]) || Device <- [user, standard_error]],
    ok = file:write(File, io_lib:format("~w", [io:get_line("")]));
main(["lines"]) ->
    [io:format(element(N rem 2 + 1, {user, standard_error}), "~w~n", [N]) || N <- lists:seq(1, 40000)];
main(["stalled", End]) ->
    Count = counters:new(1, []),
    Writer = spawn(fun Again() ->
                       io:put_chars(binary:copy(<<"x">>, 1000)),
                       counters:add(Count, 1, 1000),
                       Again()
                   end),
    await_stall(Writer),
    io:format(standard_error, "~s~w~n", [os:cmd("echo ran"), counters:get(Count, 1)]),
    finish(End);
main(["port", End]) ->
    port_command(open_port({fd, 0, 1}, [out]), binary:copy(<<"x">>, 1000000)),
    finish(End);
main(["descriptor", End]) ->
    open_port({fd, 7, 7}, [out]) ! {self(), {command, binary:copy(<<"x">>, 1000000)}},
    finish(End);
main(["reading"]) ->
    Tags = [make_ref() || _ <- [1, 2]],
    [user ! {io_request, self(), Tag, {get_line, unicode, ""}} || Tag <- Tags],
    ok = io:setopts([{encoding, latin1}]),
    ok = io:requests([{put_chars, unicode, "served\n"}]),
    [receive {io_reply, Tag, Line} -> io:put_chars(Line) end || Tag <- Tags];
main(["group"]) ->
    io:format("~s~s", [os:cmd("kill 0"), os:cmd("ls /proc/self/fd; grep SigIgn /proc/self/status")]),
    Port = open_port({spawn, "sh -c 'exit 9'"}, [exit_status]),
    receive {Port, Status} -> io:format("~w~n", [Status]) end.

finish("return") -> ok;
finish("halt") -> halt(3);
finish("stop") -> init:stop(4), timer:sleep(infinity);
finish("wait") -> timer:sleep(infinity);
finish("no flush") -> halt(3, [{flush, false}]);
finish("timeout") -> halt(3, [{flush_timeout, 10}]).

flood(Device) -> io:put_chars(Device, "y\n"), flood(Device).

await_stall(Writer) ->
    Before = process_info(Writer, [status, reductions]),
    timer:sleep(50),
    case process_info(Writer, [status, reductions]) of
        [{status, waiting}, _] = Before -> ok;
        _ -> await_stall(Writer)
    end."#;

/// A folder with the program in it.
fn project() -> Project {
    static EXECUTABLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let project = Project::new(PROGRAM);
        project.output("build -O0 m.erl");
        fs::read(project.path("m")).unwrap()
    });
    let project = Project::new("");
    project.write("bytes", &*EXECUTABLE);
    // A file that this process has written may still be open in another test's child.
    assert_eq!(project.shell("cp bytes m; chmod +x m").transcript(), "");
    project
}

/// Starts the program with a pipe for each stream, of which nothing reads standard output yet.
fn start(project: &Project, arguments: &[&str]) -> (Child, PipeReader) {
    let (reader, writer) = std::io::pipe().unwrap();
    let mut command = Command::new(project.path("m"));
    (spawn(command.args(arguments).stdout(writer).stderr(Stdio::piped())), reader)
}

fn text(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn closed_reader_makes_output_raise() {
    let script = "
        { ./m outlive || echo status $? >&2; } | head -1; cat result; echo
        { ./m 'outlive errors' 2>&1 >&3 | head -1 > /dev/null; } 3>&1
        { ./m flood 2> /dev/null || echo status $? >&2; } | true
        { ./m flood 2>&1 || echo status $? >&2; } | true";
    expect![[r#"
        y
        terminated undefined
        badarg
        erlcast: cannot write to standard output: epipe
        status 5
        status 127
        status 127
    "#]]
    .assert_eq(&project().shell(script).transcript());
}

#[test]
fn lost_output_is_no_success() {
    expect![[r#"
        erlcast: cannot write to standard output: No space left on device (os error 28)
        status 1
    "#]]
    .assert_eq(&project().shell("./m hello > /dev/full").transcript());
}

#[test]
fn messages_stay_out_of_files_when_streams_are_closed() {
    assert_eq!(project().shell("./m data <&- >&- 2>&-; cat data").transcript(), "eof");
}

#[test]
fn both_streams_keep_their_order_for_a_slow_reader() {
    let script = "./m lines 2>&1 | while read n; do echo $n; done > got; seq 40000 | cmp - got";
    assert_eq!(project().shell(script).transcript(), "");
}

#[test]
fn other_requests_are_served_while_a_read_waits() {
    let script = "
        mkfifo input
        ./m reading < input | { exec 4> input; read line; printf '%s\\nsecond\\n' $line >&4; cat; }";
    assert_eq!(project().shell(script).transcript(), "served\nsecond\n");
}

#[test]
fn stalled_reader_holds_up_only_its_writers_and_loses_nothing() {
    let project = project();
    for (end, status) in [("return", 0), ("halt", 3), ("no flush", 3), ("stop", 4)] {
        let (mut child, output) = start(&project, &["stalled", end]);
        assert_eq!(child.wait().unwrap().code(), Some(status), "{end}");
        let errors = text(child.stderr.take().unwrap());
        let acknowledged = errors.strip_prefix("ran\n").unwrap().trim().parse().unwrap();
        assert!(text(output).len() >= acknowledged, "{end}");
    }
}

#[test]
fn sigterm_ends_a_program_whose_reader_has_stalled() {
    let project = project();
    let (mut child, _output) = start(&project, &["stalled", "wait"]);
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    // SAFETY: `kill` has no preconditions.
    assert_eq!(unsafe { libc::kill(child.id() as _, libc::SIGTERM) }, 0);
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn every_end_writes_what_a_port_has_accepted() {
    let script = "
        for end in return halt stop; do
            { ./m port $end || true; } | wc -c
            { ./m descriptor $end 7>&1 || true; } | wc -c
        done";
    assert_eq!(project().shell(script).transcript(), "1000000\n".repeat(6));
}

#[test]
fn options_of_halt_cut_the_wait_for_a_port_short() {
    let project = project();
    for (end, status) in [("no flush", 3), ("timeout", 255)] {
        let (mut child, _output) = start(&project, &["port", end]);
        assert_eq!(child.wait().unwrap().code(), Some(status), "{end}");
    }
}

#[test]
fn child_inherits_no_group_signal_or_file() {
    // In a session of its own, the program is all that a failure could signal.
    let script = "setsid -w env --ignore-signal=CHLD,HUP ./m group 7< /dev/null";
    expect![[r#"
        0
        1
        2
        3
        SigIgn:	0000000000000000
        {exit_status,9}
    "#]]
    .assert_eq(&project().shell(script).transcript());
}
