%% Opening a named pipe waits for its other end. Meanwhile other processes, their timers and their
%% files go on, and the one that waits can be inspected and killed.
-module(blocked_in_a_file).
-export([main/1]).

main(_) ->
    [] = os:cmd("mkfifo a b c"),
    Readers = [{Name, spawn_monitor(fun() -> exit(read(Name)) end)} || Name <- ["a", "b", "c"]],
    timer:sleep(50),
    ok = file:write_file("plain", "text", [raw]),
    io:format("~p~n", [read("plain")]),

    [{_, {Killed, Monitor}} | _] = Readers,
    io:format("~p~n", [process_info(Killed, message_queue_len)]),
    exit(Killed, kill),
    receive {'DOWN', Monitor, _, _, Why} -> io:format("~p~n", [Why]) end,

    os:cmd(": > a; printf second > b; printf third > c"),
    [receive {'DOWN', M, _, _, Read} -> io:format("~p~n", [Read]) end || {_, {_, M}} <- tl(Readers)].

read(Name) ->
    {ok, File} = file:open(Name, [read, raw]),
    file:read(File, 100).
