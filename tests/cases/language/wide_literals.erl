%% Literals with hundreds of parts, whose constants the compiler keeps apart from the rest.
-module(wide_literals).
-export([main/1, id/1]).

-define(X4(F, N), ?F(N), ?F(N + 1), ?F(N + 2), ?F(N + 3)).
-define(X20(F, N), ?X4(F, N), ?X4(F, N + 4), ?X4(F, N + 8), ?X4(F, N + 12), ?X4(F, N + 16)).
-define(X100(F, N), ?X20(F, N), ?X20(F, N + 20), ?X20(F, N + 40), ?X20(F, N + 60), ?X20(F, N + 80)).
-define(X300(F), ?X100(F, 0), ?X100(F, 100), ?X100(F, 200)).
-define(ITEM(N), N).
-define(PAIR(N), N => constant).
-define(NEW(N), N => X).
-define(OLD(N), N := X).
-define(SEGMENT(N), (N):9/little).
-define(FIELD(N), X:7).

main(_) ->
    X = ?MODULE:id(7),
    show(tuple, {note(1), ?X300(ITEM), X, note(2), last}),
    show(list, [X, ?X300(ITEM), note(3)]),
    show(tail, [?X300(ITEM) | X]),
    show(both, [note(4), ?X300(ITEM) | note([5])]),
    show(append, [X, ?X300(ITEM)] ++ [X]),
    show(guard, [in_guard(X, [?X300(ITEM) | X]), in_guard(X, [X, ?X300(ITEM)]), in_guard(X, [])]),
    show(map, #{1 => note(6), ?X300(PAIR), 2 => X, X => variable, 3 => late}),
    show(variable_key, #{X => early, ?X300(PAIR)}),
    Map = #{?X300(NEW)},
    show(update, (?MODULE:id(#{?X300(PAIR)}))#{?X300(OLD)} =:= Map),
    show(missing, failure(fun() -> (maps:remove(299, Map))#{?X300(OLD)} end)),
    show(bits, <<X, ?X300(SEGMENT), "text", X:X, 1.0/float, ?X300(FIELD), <<1:3>>/bits, 2>>),
    show(comprehension, <<<<?X300(FIELD), Y>> || Y <- [1, 2]>>),
    show(bad_bits, failure(fun() -> <<?X300(FIELD), X/binary>> end)).

in_guard(X, List) when List =:= [?X300(ITEM) | X] -> improper;
in_guard(X, List) when List =:= [X, ?X300(ITEM)] -> proper;
in_guard(_, _) -> other.

failure(Fun) ->
    try Fun() catch error:Reason -> Reason end.

note(Value) ->
    io:format("~w ", [Value]),
    Value.

show(Name, Map) when is_map(Map) ->
    io:format("~w ~w ~w~n", [Name, map_size(Map), [maps:get(Key, Map) || Key <- [1, 2, 3, 4, 7]]]);
show(Name, Value) ->
    io:format("~w ~W ~w~n", [Name, Value, 6, erlang:phash2(Value)]).

id(X) -> X.
