%% Functions of `erlang` that the compiler knows, called directly and through `apply`.
-module(primitive_calls).
-export([main/1, id/1]).

-define(ID(X), ?MODULE:id(X)).

main(_) ->
    Zero = ?ID(-0.0),
    io:format("~w~n", [{+Zero, apply(erlang, ?ID('+'), [Zero]), +(-0.0)}]),
    io:format("~w~n", [[apply(erlang, F, [a]) || F <- ?ID([is_atom, is_list, is_record])]]),
    io:format("~w~n", [try erlang:nif_error(?ID(direct)) catch error:A -> A end]),
    io:format("~w~n", [try apply(erlang, ?ID(nif_error), [applied, []]) catch error:B -> B end]).

id(X) -> X.
