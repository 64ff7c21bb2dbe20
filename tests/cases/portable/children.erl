%% Child programs, with the answers that every system gives. Windows has no `cat`, so there this
%% program is its own child.
-module(children).
-export([main/1]).

main(["cat"]) ->
    copy(open_port({fd, 0, 1}, [binary, eof]));
main(_) ->
    show(command, string:trim(os:cmd("echo one"))),
    show(status, collect(open_port({spawn, shell("exit 7")}, [exit_status]))),
    show(merged, words(open_port({spawn, shell("echo two 1>&2")}, [exit_status, stderr_to_stdout]))),
    true = os:putenv("OUTER", "three"),
    Echo = choose("echo $OUTER $INNER", "echo %outer% %INNER%"),
    show(variables, words(open_port({spawn, shell(Echo)}, [exit_status, {env, [{"INNER", "four"}]}]))),
    ok = file:make_dir("inner"),
    {_, 0} = collect(open_port({spawn, shell("echo five> made")}, [exit_status, {cd, "inner"}])),
    show(folder, file:list_dir("inner")),
    show(missing, try open_port({spawn_executable, "none"}, []) catch error:Reason -> Reason end),
    show(found, is_list(os:find_executable(choose("sh", "cmd")))),
    packets().

packets() ->
    {Path, Arguments} = cat(),
    Port = open_port({spawn_executable, Path}, [{args, Arguments}, binary, {packet, 4}]),
    Packets = [binary:copy(<<Size, $\n, 26>>, Size * Size) || Size <- lists:seq(0, 600, 25)],
    [true = port_command(Port, Packet) || Packet <- Packets],
    show(packets, [receive {Port, {data, Packet}} -> Packet end || _ <- Packets] =:= Packets),
    show(closed, port_close(Port)).

cat() ->
    case os:type() of
        {unix, _} -> {os:find_executable("cat"), []};
        {win32, _} -> {ok, [[Self]]} = init:get_argument(progname), {Self, ["cat"]}
    end.

copy(Port) ->
    receive
        {Port, {data, Bytes}} -> port_command(Port, Bytes), copy(Port);
        {Port, eof} -> ok
    end.

shell(Command) -> choose("sh -c '" ++ Command ++ "'", "cmd /c " ++ Command).

choose(Unix, Windows) ->
    case os:type() of {unix, _} -> Unix; {win32, _} -> Windows end.

words(Port) ->
    {Text, 0} = collect(Port),
    string:lexemes(Text, [$\s, $\n, "\r\n"]).

collect(Port) ->
    receive
        {Port, {data, Text}} -> {Rest, Status} = collect(Port), {Text ++ Rest, Status};
        {Port, {exit_status, Status}} -> {[], Status}
    end.

show(Name, Value) -> io:format("~w: ~p~n", [Name, Value]).
