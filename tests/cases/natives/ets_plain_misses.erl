%% Patterns that no object can match, in tables that are empty or lack the key.
-module(ets_plain_misses).
-export([main/1]).

main(_) ->
    [try_all(Type, Objects) || Type <- [set, bag, ordered_set], Objects <- [[], [{1, a}, {{k, 2}, #{x => 1}}]]].

try_all(Type, Objects) ->
    Table = ets:new(table, [Type]),
    ets:insert(Table, Objects),
    Patterns = [{1, '_'}, {1.0, '_'}, {2, '$1'}, {{k, '$2'}, #{x => '$1'}}, {{k, 2}, '_'}, {}, none,
                {2, #{'$1' => 1}}, {'_', [{#{'_' => 1}}]}],
    [io:format("~w ~w: ~w~n", [Type, Pattern, [attempt(Name, Table, Pattern) || Name <- [match, match_object]]])
     || Pattern <- Patterns].

attempt(Name, Table, Pattern) ->
    try ets:Name(Table, Pattern) catch error:Reason -> Reason end.
