%% Other processes run while one is in a native that takes long, however few schedulers there are.
-module(long_natives).
-export([main/1]).

main(_) ->
    Ticks = counters:new(1, []),
    Ticker = spawn_link(fun() -> tick(Ticks) end),
    Workers = [spawn_monitor(fun() -> exit(ticks_meanwhile(Ticks, 12)) end)
               || _ <- lists:seq(1, erlang:system_info(schedulers_online))],
    Verdicts = [receive {'DOWN', Ref, _, _, Verdict} -> Verdict end || {_, Ref} <- Workers],
    unlink(Ticker),
    io:format("~p~n", [lists:usort(Verdicts)]).

tick(Ticks) ->
    receive after 1 -> counters:add(Ticks, 1, 1) end,
    tick(Ticks).

%% The term grows until one call lasts for several ticks.
ticks_meanwhile(_, 29) ->
    starved;
ticks_meanwhile(Ticks, Depth) ->
    Tree = lists:foldl(fun(_, Half) -> {Half, Half} end, leaf, lists:seq(1, Depth)),
    Before = counters:get(Ticks, 1),
    _ = put(hash, erlang:phash2(Tree)),
    case counters:get(Ticks, 1) - Before >= 5 of
        true -> ticked;
        false -> ticks_meanwhile(Ticks, Depth + 1)
    end.
