%% A process pays for the questions about it that it has to answer itself, and for no others.
%% It pays in reductions only, and not in memory.
-module(cost_of_being_observed).
-export([main/1]).

main(_) ->
    Pid = spawn(fun() -> receive stop -> ok end end),
    Questions = [reductions, status, [heap_size, priority], links, [status, dictionary], {dictionary, key}],
    [io:format("~w: ~w~n", [Items, costs(Pid, fun() -> process_info(Pid, Items) end)])
     || Items <- Questions],
    io:format("summary: ~w~n", [costs(Pid, fun() -> process_info(Pid) end)]),
    Before = process_info(Pid, memory),
    [process_info(Pid, [current_stacktrace, current_function, backtrace]) || _ <- lists:seq(1, 1000)],
    io:format("keeps its size: ~w~n", [process_info(Pid, memory) =:= Before]).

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
