%% `apply` with lists of any length, and with what is no list.
-module(apply_lists).
-export([main/1, id/1, id/3]).

main(_) ->
    Lists = ?MODULE:id([[], [a], [a, b, c], [a | b], [a, b, c | d], x, lists:seq(1, 255)]),
    [io:format("~w ~w ~w~n", [outcome(fun() -> apply(fun id/3, List) end),
                              outcome(fun() -> apply(?MODULE, id, List) end),
                              outcome(fun() -> apply(?MODULE:id(1), id, List) end)])
     || List <- Lists].

outcome(F) ->
    try F() catch
        error:{badarity, {_, Arguments}} -> {badarity, length(Arguments)};
        error:Reason -> Reason
    end.

id(Term) -> Term.
id(A, B, C) -> {A, B, C}.
