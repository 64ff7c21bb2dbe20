%% A loop that the optimiser could empty is still seen from outside.
-module(busy_loops).
-export([main/1]).

main(_) ->
    Main = self(),
    Spinner = spawn(fun spin/0),
    Limit = {max_heap_size, #{size => 100000, error_logger => false}},
    {_, Monitor} = spawn_opt(fun() -> grow([Main]) end, [monitor, Limit]),
    receive {'DOWN', Monitor, _, _, Reason} -> io:format("~w~n", [Reason]) end,
    io:format("~w~n", [started(Spinner)]).

started(Pid) ->
    case process_info(Pid, [reductions, current_function]) of
        [{reductions, Count}, Function] when Count > 1000 -> Function;
        _ -> started(Pid)
    end.

spin() -> spin().

grow(Acc) -> grow([self() | Acc]).
