%% Expressions that leave the small integers, or fail, at any of their operators.
-module(formulas).
-export([main/1, id/1]).

main(_) ->
    Edges = [Sign * (1 bsl Bits) + Step || Bits <- [29, 61], Sign <- [1, -1], Step <- [-1, 0]],
    Values = ?MODULE:id([0, 3, -7, 2.5, x | Edges]),
    [io:format("~w~n", [[outcome(fun() -> F(A, {B, [A]}) end) || A <- Values, B <- Values]])
     || F <- [fun triangle/2, fun bits/2, fun lines/2, fun extremes/2]].

outcome(F) ->
    try F() catch error:Reason:Trace ->
        {Reason, hd([Line || {?MODULE, _, _, Place} <- Trace, {line, Line} <- Place])}
    end.

triangle(A, {B, _}) -> (A + B) * (A + B + 1) div 2 - A.

bits(A, {B, [C]}) -> bnot ((A bsl 3) bxor (B bsr 1)) band -C.

lines(A, Pair) ->
    Sum = A + element(1, Pair),
    Rest = 1000 rem Sum,
    {Sum, Rest * Sum}.

extremes(A, {B, _}) -> {min(A, B), max(A, B), min(A, 3.0), abs(B)}.

id(Term) -> Term.
