%% A `receive` that times out leaves the mailbox as it was, and a message does not cut a sleep short.
-module(poll_and_sleep).
-export([main/1, sleep/1]).

sleep(Time) -> receive after Time -> slept end.

main(_) ->
    self() ! first,
    Missed = receive other -> other after 0 -> missed end,
    erlang:send_after(5, self(), second),
    Slept = ?MODULE:sleep(50),
    io:format("~w~n", [[Missed, Slept | [receive Any -> Any end || _ <- [1, 2]]]]).
