%% Of several float operations, the first that overflows is the one that raises.
-module(float_runs).
-export([main/1, id/1]).

main(_) ->
    Values = ?MODULE:id([0.0, -1.5, 1.0e154, 1.0e200, 1.7e308, 1.0e-320]),
    [io:format("~w~n", [[outcome(fun() -> F(A, B) end) || A <- Values, B <- Values]])
     || F <- [fun chain/2, fun quotient/2, fun apart/2, fun unused/2, fun effect/2, fun root/2]],
    io:format("~w~n", [[outcome(fun() -> mixed(A, B) end) || A <- Values, B <- ?MODULE:id([2, 1 bsl 2000, x])]]),
    io:format("~w~n", [[outcome(fun() -> math:sqrt(X) end) || X <- ?MODULE:id([-0.0, 4, -4, 6.25, x])]]).

outcome(F) ->
    try F() catch error:Reason:Trace ->
        {Reason, hd([Line || {?MODULE, _, _, Place} <- Trace, {line, Line} <- Place]), erase(seen)}
    end.

chain(A, B) when is_float(A), is_float(B) ->
    C = A * A,
    D = C + B,
    E = D * 0.0,
    E - B * B.

quotient(A, B) when is_float(A), is_float(B) ->
    C = A * A,
    B / C.

apart(A, B) when is_float(A), is_float(B) ->
    C = A * A,
    D = B * B,
    {C, D}.

unused(A, B) when is_float(A), is_float(B) ->
    C = A * B,
    if A > 1.0e160 -> large; true -> C end.

effect(A, B) when is_float(A), is_float(B) ->
    C = A * A,
    put(seen, C),
    D = C * B,
    erase(seen),
    D.

root(A, B) when is_float(A), is_float(B) ->
    C = A * B,
    D = math:sqrt(C),
    {D * A}.

mixed(A, B) when is_float(A) ->
    C = A * A,
    C + B.

id(Term) -> Term.
