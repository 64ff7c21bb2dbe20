%% A pid that an earlier run stored may have the number that a port has now, and is not that port.
-module(pid_with_number_of_port).
-export([main/1]).

main(_) ->
    Ports = [open_port({spawn, "cat"}, [binary]) || _ <- lists:seq(1, 20)],
    Numbers = [lists:droplast(Rest) || Port <- Ports, "#Port<0." ++ Rest <- [port_to_list(Port)]],
    Stale = [list_to_pid("<0." ++ Number ++ ".0>") || Number <- Numbers] -- processes(),
    io:format("~w~n", [[Pid || Pid <- Stale, is_process_alive(Pid)]]),
    [{Pid ! hello, exit(Pid, kill)} || Pid <- Stale],
    io:format("~w~n", [lists:usort(lists:map(fun echo/1, Ports))]),

    {Pid, Monitor} = spawn_monitor(fun() -> receive Reason -> exit(Reason) end end),
    ["<0", Number, _] = string:split(pid_to_list(Pid), ".", all),
    [exit(Port, kill) || Port <- [list_to_port("#Port<0." ++ Number ++ ">")] -- erlang:ports()],
    Pid ! untouched,
    receive {'DOWN', Monitor, _, _, Why} -> io:format("~w~n", [Why]) end.

echo(Port) ->
    port_command(Port, "x"),
    receive {Port, {data, Data}} -> Data end.
