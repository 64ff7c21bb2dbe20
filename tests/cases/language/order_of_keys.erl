%% `<` and `==` on terms that the compiler cannot see, and the list natives that become loops.
-module(order_of_keys).
-export([main/1, id/1]).

id(Term) -> Term.

main(_) ->
    Made = [list_to_atom(Name) || Name <- ["made_at_run_time_b", "made_at_run_time_a", "m", "a\0"]],
    Plain = Made ++ ['', a, ab, 'ä', abcdefgh, abcdefghi, -1, 0, 1, 1.0, 1 bsl 70, [], "a", [a | b], <<1>>],
    Terms = ?MODULE:id(Plain ++ [{} | [{X} || X <- Plain]] ++ [{X, Y} || X <- [1, 1.0, a], Y <- Plain]),
    io:format("~w~n", [erlang:phash2([{X < Y, X == Y, X =:= Y} || X <- Terms, Y <- Terms])]),
    io:format("~w~n", [lists:sort(Plain)]),
    [io:format("~w~n", [walks(List)])
     || List <- ?MODULE:id([[], [{1.0, a}, b, {}, {b, 1}], [{1, x} | tail], [b | tail], tail])],
    ok.

walks(List) ->
    [try Walk() catch error:badarg:Trace -> {badarg, top(Trace)} end
     || Walk <- [fun() -> length(List) end,
                 fun() -> List ++ [z] end,
                 fun() -> lists:reverse(List, [z]) end,
                 fun() -> lists:member(b, List) end,
                 fun() -> lists:keyfind(1, 1, List) end,
                 fun() -> lists:keymember(a, 2, List) end,
                 fun() -> lists:keysearch(1.0, 2, List) end,
                 fun() -> lists:member(List, [tail, 1]) end]].

top([{Module, Function, Arguments, _} | _]) -> {Module, Function, Arguments}.
