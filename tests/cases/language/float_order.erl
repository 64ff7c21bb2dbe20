%% Floats in the order of terms, alone and in tuples, beside what they may equal.
-module(float_order).
-export([main/1, id/1]).

main(_) ->
    Numbers = [-1.5, -0.0, 0.0, 0, 1, 1.0, 1.0e300, 1 bsl 70],
    Terms = ?MODULE:id(Numbers ++ [a, <<1:64>>, [1.0]] ++ [{N, Tag} || N <- Numbers, Tag <- [a, b]]),
    [io:format("~s ~w~n", [[if A < B -> $<; true -> $. end || B <- Terms], A]) || A <- Terms],
    Texts = [0.0, -0.0, 0.001, 0.0099, 0.01, -0.25, 1.0, 10.0, 100.0, 1000.0, 1230.5, 9007199254740991.0, 9007199254740992.0],
    io:format("~p~n", [[float_to_list(F, [short]) || F <- ?MODULE:id(Texts)]]).

id(Term) -> Term.
