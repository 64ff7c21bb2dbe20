%% A traversal of a hashed table stays with its table, whatever becomes of the name.
-module(continuation_after_rename).
-export([main/1]).

main(_) ->
    [traverse(Type) || Type <- [set, bag, duplicate_bag, ordered_set]].

traverse(Type) ->
    fill(first, Type, 9),
    {Some, Continuation} = ets:match(first, '$1', 2),
    ets:rename(first, second),
    io:format("~w renamed: ~w~n", [Type, rest(Continuation, length(Some))]),
    ets:delete(second),
    fill(first, Type, 5),
    io:format("~w replaced: ~w~n", [Type, rest(Continuation, length(Some))]),
    ets:delete(first).

fill(Name, Type, Size) ->
    ets:insert(ets:new(Name, [named_table, Type]), [{Key} || Key <- lists:seq(1, Size)]).

rest(Continuation, Count) ->
    try ets:match(Continuation) of
        '$end_of_table' -> Count;
        {More, Next} -> rest(Next, Count + length(More))
    catch
        error:Reason -> Reason
    end.
