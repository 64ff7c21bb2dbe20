//! Programs under gdb and perf.

use std::process::Command;

use expect_test::{Expect, expect};

use crate::process::finish;
use crate::project::Project;

/// Its lines are numbered from `-module`, which is 1.
const SHAPES: &str = r#"
    %%- m.erl
    -module(m).
    -export([main/1]).

    main(Arguments) ->
        Shapes = [{square, 2 + length(Arguments)}, {circle, 1.5}],
        Total = total(Shapes),
        Label = {total, Total},
        io:format("~p of ~p~n", [Label, Shapes]).

    total([]) -> 0;
    total([Shape | Rest]) ->
        Others = total(Rest),
        Area = area(Shape),
        Area + Others.

    area({square, Side}) ->
        Side * Side;
    area({circle, Radius}) ->
        Square = Radius * Radius,
        3 * Square.
"#;

/// What gdb says to `commands`, which are separated by `;`, with `m` built by `flags`.
#[track_caller]
fn session(project: &Project, flags: &str, commands: &str) -> String {
    project.output(&format!("build m.erl {flags}"));
    let mut gdb = Command::new("sh");
    gdb.current_dir(project.folder()).env("LC_ALL", "C.UTF-8").env_remove("DEBUGINFOD_URLS");
    gdb.args([
        "-c",
        r#"exec gdb -q -nx -batch -iex "add-auto-load-safe-path $PWD" "$@" m 2>&1"#,
        "gdb",
    ]);
    gdb.args(commands.split(';').flat_map(|command| ["-ex", command.trim()]));
    let text = String::from_utf8(finish(&mut gdb, b"").stdout).unwrap();
    // These depend on the machine, or on addresses.
    let noise = ["[", "Using host", "Saved", "Core was", "Program terminated"];
    let is_kept = |line: &&str| {
        !(line.is_empty() || line.contains(" 0x") || noise.iter().any(|it| line.starts_with(it)))
    };
    text.lines().filter(is_kept).map(|line| line.replace('\t', " ") + "\n").collect()
}

#[track_caller]
fn check(flags: &str, commands: &str, expect: Expect) {
    expect.assert_eq(&session(&Project::new(SHAPES), flags, commands));
}

#[test]
fn backtrace_shows_every_frame_with_its_variables() {
    let commands = "break m.erl:20; run; erlang-backtrace 4; print Square; erlang-term 20";
    let project = Project::new(SHAPES);
    let text = session(&project, "-g -O0", commands);
    expect![[r#"
        Breakpoint 1, m:area/1 () at m.erl:20
        20     3 * Square.
        Process <0.4.0>
        #0  m:area/1 at m.erl:20
              Radius = 1.5
              Square = 2.25
        #1  m:total/1 at m.erl:13
              Shape = {circle,1.5}
              Rest = []
              Others = 0
        #2  m:total/1 at m.erl:12
              Shape = {square,2}
              Rest = [{circle,1.5}]
        #3  m:main/1 at m.erl:6
              Arguments = []
              Shapes = [{square,2},{circle,1.5}]
        (more frames follow)
        $1 = 2.25
        5
    "#]]
    .assert_eq(&text);
    for flag in ["--transfers plain", "--static"] {
        assert_eq!(session(&project, &format!("-g -O0 {flag}"), commands), text, "{flag}");
    }
}

#[test]
fn step_follows_calls_and_returns() {
    let commands = "break m.erl:13; run; delete".to_owned() + &"; step".repeat(8);
    let text = session(&Project::new(SHAPES), "-g -O0", &commands);
    let mut lines: Vec<u32> =
        text.lines().filter_map(|it| it.split(' ').next()?.parse().ok()).collect();
    // How often gdb stops on one line depends on the order of its machine code.
    lines.dedup();
    assert_eq!(lines[..5], [13, 16, 19, 20, 14], "{text}");
}

#[test]
fn erlang_next_stays_in_the_function_and_then_its_callers() {
    check(
        "-g -O0",
        "tbreak m.erl:12; run; erlang-next; print Others; erlang-next; erlang-next; print Total",
        expect![[r#"
            Temporary breakpoint 1, m:total/1 () at m.erl:12
            12     Others = total(Rest),
            #0  m:total/1 () at m.erl:13
            13     Area = area(Shape),
            $1 = 6.75
            #0  m:total/1 () at m.erl:14
            14     Area + Others.
            #0  m:main/1 () at m.erl:7
            7     Label = {total, Total},
            $2 = 10.75
        "#]],
    );
}

#[test]
fn clause_on_the_first_line_stops_only_when_it_is_chosen() {
    check(
        "-g -O0",
        "break m.erl:10; run; erlang-backtrace 2; continue",
        expect![[r#"
        Breakpoint 1.2, m:total/1 () at m.erl:10
        10 total([]) -> 0;
        Process <0.4.0>
        #0  m:total/1 at m.erl:10
              argument 1 = []
        #1  m:total/1 at m.erl:12
              Shape = {circle,1.5}
              Rest = []
        (more frames follow)
        {total,10.75} of [{square,2},{circle,1.5}]
    "#]],
    );
}

#[test]
fn breakpoint_on_a_function_is_not_hit_by_returns() {
    check(
        "-g -O0",
        "break -function m:total/1; run; erlang-backtrace 1; continue; continue; erlang-backtrace 1; continue",
        expect![[r#"
            Breakpoint 1, m:total/1 () at m.erl:10
            10 total([]) -> 0;
            Process <0.4.0>
            #0  m:total/1 at m.erl:10
                  argument 1 = [{square,2},{circle,1.5}]
            (more frames follow)
            Breakpoint 1, m:total/1 () at m.erl:10
            10 total([]) -> 0;
            Breakpoint 1, m:total/1 () at m.erl:10
            10 total([]) -> 0;
            Process <0.4.0>
            #0  m:total/1 at m.erl:10
                  argument 1 = []
            (more frames follow)
            {total,10.75} of [{square,2},{circle,1.5}]
        "#]],
    );
}

#[test]
fn backtrace_starts_below_a_native() {
    check(
        "-g -O0",
        "break *'transfer.erlang:length/1.'; run; erlang-backtrace 2",
        expect![[r#"
            Process <0.4.0>
            #0  erlang:length/1 (native)
            #1  m:main/1 at m.erl:5
                  Arguments = []
            (more frames follow)
        "#]],
    );
}

#[test]
fn optimised_code_stops_in_what_was_inlined() {
    check(
        "-g",
        "break m.erl:20; run; erlang-backtrace 4; erlang-next",
        expect![[r#"
            Breakpoint 1, m:area/1 () at m.erl:20
            20     3 * Square.
            Process <0.4.0>
            #0  m:area/1 at m.erl:20 (inlined)
            #1  m:total/1 at m.erl:13
                  slot 0 = {circle,1.5}
            #2  m:total/1 at m.erl:12
                  slot 0 = {square,2}
            #3  m:main/1 at m.erl:6
                  slot 0 = [{square,2},{circle,1.5}]
            (more frames follow)
            #0  m:total/1 () at m.erl:14
            14     Area + Others.
        "#]],
    );
}

#[test]
fn fun_shows_what_it_has_captured() {
    let project = Project::new(
        "
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(Outer) ->
            lists:map(fun(Inner) ->
                              {Inner, Outer}
                      end, [one]).
        ",
    );
    expect![[r#"
        Breakpoint 1.2, m:'-main/1-fun-0-'/1 () at m.erl:5
        5                       {Inner, Outer}
        Process <0.4.0>
        #0  m:'-main/1-fun-0-'/1 at m.erl:5
              Inner = one
              Outer = []
        (more frames follow)
    "#]]
    .assert_eq(&session(&project, "-g -O0", "break m.erl:5; run; erlang-backtrace 1"));
}

#[test]
fn core_file_has_the_same_backtrace() {
    let project = Project::new(SHAPES);
    let live = session(&project, "-g -O0", "break m.erl:20; run; erlang-backtrace; gcore core");
    let dead = session(&project, "-g -O0", "core-file core; erlang-backtrace");
    let frames = |text: &str| text.split_once("Process <").expect(text).1.to_owned();
    assert_eq!(frames(&dead), frames(&live));
}

#[test]
fn terms_are_written_as_the_program_writes_them() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1, id/1]).
        -record #point{x, y}.
        main(_) ->
            <<_:3, Odd:21/bits, _/bits>> = m:id(binary:copy(<<"slice">>, 20)),
            Big = maps:from_list([{N, -N} || N <- lists:seq(1, 40)]),
            All = [-7, 1 bsl 70, -(1 bsl 64), 2.5, 1.0e100, ok, 'Not plain', 'end', [], "a \"text\"\n",
                   [1, 2 | 3], {}, {a, {b}}, #{}, #{k => [v]}, <<>>, <<"bytes">>, <<0, 255>>, Odd,
                   self(), make_ref(), fun lists:sum/1, #point{x = 1, y = 2}],
            io:format("All = ~0p~n", [All]),
            {All, Big}.
        id(X) -> X.
        "#,
    );
    let text = session(&project, "-g -O0", "break m.erl:11; run; info locals; continue");
    let value = |name| text.lines().filter_map(|line| line.strip_prefix(name)).collect::<Vec<_>>();
    assert!(matches!(value("All = ")[..], [one, other] if one == other), "{text}");
    let mut pairs: Vec<_> = value("Big = #{")[0].trim_end_matches('}').split(',').collect();
    pairs.sort_by_key(|pair| (pair.len(), *pair));
    assert_eq!(pairs, Vec::from_iter((1..=40).map(|n| format!("{n} => -{n}"))));
}

#[test]
fn lines_follow_a_function_that_moves() {
    let project = Project::new(SHAPES);
    project.output("build -g -O0 m.erl");
    project.edit("m.erl", "area({square", "\n\n\narea({square");
    expect![[r#"
        Breakpoint 1, m:area/1 () at m.erl:23
        23     3 * Square.
    "#]]
    .assert_eq(&session(&project, "-g -O0", "break m.erl:23; run"));
}

#[test]
fn marks_keep_a_returned_call_in_tail_position() {
    let project = Project::new(
        "
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(_) -> io:format(\"~w\", [element(2, loop(10000)) < 100]).
        loop(0) -> process_info(self(), stack_size);
        loop(N) ->
            Result = loop(N - 1),
            Result.
        ",
    );
    assert_eq!(project.output("run -g -O0 m.erl"), "true");
}

#[test]
fn only_a_build_with_g_has_debug_sections() {
    let project = Project::new(SHAPES);
    let sections = |flags| {
        project.output(&format!("build -O0 m.erl {flags}"));
        let listing = String::from_utf8(project.shell("readelf --wide -S m").stdout).unwrap();
        [".debug_line", ".debug_gdb_scripts"].map(|name| listing.contains(name))
    };
    assert_eq!([sections(""), sections("-g")], [[false; 2], [true; 2]]);
}

/// A profiler names an address by the function symbol whose size covers it.
#[test]
fn functions_and_funs_have_symbols_with_sizes() {
    let project = Project::new(
        "%%- m.erl\n-module(m).\n-export([main/1]).\nmain(X) -> lists:map(fun(Y) -> {X, Y} end, X).",
    );
    project.output("build -O0 --closed m.erl");
    let nm = project.shell("nm --print-size m");
    let listing = String::from_utf8(nm.stdout).unwrap();
    let sized = listing.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, _, "t" | "T", name] => Some(name),
        _ => None,
    });
    let names: Vec<_> = sized.filter(|it| it.starts_with("m:") || *it == "lists:map/2").collect();
    expect!["lists:map/2 m:-main/1-fun-0-/1 m:main/1 m:module_info/0 m:module_info/1"]
        .assert_eq(&names.join(" "));
}
