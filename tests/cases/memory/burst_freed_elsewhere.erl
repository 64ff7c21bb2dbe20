%% Memory goes back to the system though it was freed by another thread than the one that took it.
-module(burst_freed_elsewhere).
-export([main/1]).

main(_) ->
    Before = megabytes(),
    Table = ets:new(rows, [public]),
    [ets:insert(Table, {Key, lists:seq(1, 100)}) || Key <- lists:seq(1, 150_000)],
    Peak = megabytes(),
    Workers = [spawn_monitor(fun() -> [ets:delete(Table, Key) || Key <- lists:seq(First, 150_000, 8)] end)
               || First <- lists:seq(1, 8)],
    [receive {'DOWN', Monitor, _, _, normal} -> ok end || {_, Monitor} <- Workers],
    garbage_collect(),
    io:format("most came back: ~p~n", [falls_below(Before + (Peak - Before) div 4, 5)]).

falls_below(_, 0) ->
    false;
falls_below(Limit, Tries) ->
    timer:sleep(2000),
    megabytes() < Limit orelse falls_below(Limit, Tries - 1).

megabytes() ->
    {ok, Status} = file:read_file("/proc/self/status"),
    [_, Rest] = binary:split(Status, ~"VmRSS:"),
    element(1, string:to_integer(string:trim(Rest))) div 1024.
