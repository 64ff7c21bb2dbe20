%% A process pays for the questions about it that it has to answer itself, and for no others.
-module(cost_of_being_observed).
-export([main/1]).

main(_) ->
    Pid = spawn(fun() -> receive stop -> ok end end),
    Questions = [reductions, status, [heap_size, priority], links, [status, dictionary], {dictionary, key}],
    [io:format("~w: ~w~n", [Items, costs(Pid, fun() -> process_info(Pid, Items) end)])
     || Items <- Questions],
    io:format("summary: ~w~n", [costs(Pid, fun() -> process_info(Pid) end)]).

costs(Pid, Question) ->
    Before = reductions(Pid),
    Question(),
    reductions(Pid) > Before.

reductions(Pid) ->
    timer:sleep(10),
    case process_info(Pid, [status, reductions]) of
        [{status, waiting}, {reductions, Count}] -> Count;
        _ -> reductions(Pid)
    end.
