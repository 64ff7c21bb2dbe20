%% One timer serves all the timeouts of a process, which must still each last as long as it says.
-module(timeouts).
-export([main/1]).

main(_) ->
    show("short after long", [answered(60000), lasts(20)]),
    show("long after short", [answered(5), lasts(60)]),
    show("infinite after short", [answered(5), begin erlang:send_after(40, self(), late), wait(infinity) end]),
    show("a timeout before a message wins", begin
        erlang:send_after(300, self(), late),
        [wait(5), wait(infinity)]
    end),
    show("after 0 under a flood", begin
        {Flood, Monitor} = spawn_monitor(fun() -> receive Pid -> [Pid ! N || N <- lists:seq(1, 50000)] end end),
        Flood ! self(),
        Polls = lists:usort([receive never -> never after 0 -> timeout end || _ <- lists:seq(1, 200)]),
        receive {'DOWN', Monitor, _, _, _} -> {Polls, drain(0)} end
    end),
    show("timers of dead processes", begin
        Self = self(),
        [spawn(fun() -> Self ! erlang:send_after(600000, self(), never) end) || _ <- lists:seq(1, 20000)],
        Timers = [receive Timer -> Timer end || _ <- lists:seq(1, 20000)],
        Kept = erlang:send_after(600000, self(), kept),
        timer:sleep(50),
        {lists:usort(lists:map(fun erlang:read_timer/1, Timers)), is_integer(erlang:cancel_timer(Kept))}
    end),
    show("hibernation outlasts a stale timer", begin
        Parent = self(),
        Sleeper = spawn(fun() -> answered(5), erlang:hibernate(), Parent ! {woke, wait(0)} end),
        Early = wait(50),
        Sleeper ! wake,
        {Early, wait(infinity)}
    end),
    show("too long", try wait(1 bsl 32) catch error:Reason -> Reason end).

answered(Timeout) ->
    Self = self(),
    spawn(fun() -> Self ! answer end),
    receive answer -> ok after Timeout -> receive answer -> ok end end.

lasts(Timeout) ->
    Start = erlang:monotonic_time(microsecond),
    {wait(Timeout), erlang:monotonic_time(microsecond) - Start >= Timeout * 1000}.

wait(Timeout) -> receive Message -> Message after Timeout -> timeout end.

drain(Count) -> receive _ -> drain(Count + 1) after 0 -> Count end.

show(Label, Term) -> io:format("~s: ~0p~n", [Label, Term]).
