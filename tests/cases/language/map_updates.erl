%% Updates with constant keys, on maps that have them, lack them, are large, or are no maps.
-module(map_updates).
-export([main/1]).

main(_) ->
    Sized = [maps:from_list([{N, N} || N <- lists:seq(1, Size)] ++ [{a, 1}, {b, 2}, {[], 3}])
             || Size <- [0, 5, 29, 30]],
    Maps = [#{}, #{a => 1}, #{b => 1, c => 2}, no_map, {a}, [a] | Sized],
    Updates = [fun(Map) -> Map#{a := x} end,
               fun(Map) -> Map#{a => {x}, b := y} end,
               fun(Map) -> Map#{b := 1, b := 2, [] => 4, 1 => 5} end,
               fun(Map) when map_size(Map#{a := 0}) > 0 -> Map; (_) -> #{guard => failed} end],
    [io:format("~w~n", [[outcome(Update, Map) || Map <- Maps]]) || Update <- Updates],
    Count = fun(N, #{a := Sum} = Map) -> Map#{a := Sum + N, b := [N]} end,
    io:format("~w~n", [outcome(fun(Map) -> lists:foldl(Count, Map, lists:seq(1, 100000)) end,
                               lists:nth(3, Sized))]).

outcome(Update, Map) ->
    Before = erlang:phash2(Map),
    try Update(Map) of
        New -> {map_size(New), [maps:get(Key, New, none) || Key <- [a, b, [], 1, 2]],
                erlang:phash2(Map) =:= Before}
    catch
        error:Reason -> Reason
    end.
