%% Timers fire at whole milliseconds, and those of one millisecond in the order of their deadlines.
-module(timer_ticks).
-export([main/1]).

main(_) ->
    {Sleeping, _} = timer:tc(fun() -> [timer:sleep(1) || _ <- lists:seq(1, 20)] end, millisecond),
    {Sending, _} = timer:tc(fun() -> [at_once() || _ <- lists:seq(1, 20)] end, millisecond),
    io:format("~p ~p~n", [Sleeping >= 38, Sending >= 18]),
    [erlang:send_after(5, self(), N) || N <- lists:seq(1, 10)],
    io:format("~w~n", [[receive N -> N end || _ <- lists:seq(1, 10)]]).

at_once() ->
    erlang:send_after(0, self(), now),
    receive now -> ok end.
