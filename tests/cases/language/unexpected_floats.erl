%% Operators that give no sign of floats, on floats beside every other operand.
-module(unexpected_floats).
-export([main/1, add/2, subtract/2, multiply/2]).

main(_) ->
    Values = [0, -3, (1 bsl 59) + 1, 1 bsl 70, 0.0, -0.0, 2.5, 1.7e308, -1.7e308, a, {2.5}, [2.5]],
    [io:format("~0p~n", [[outcome(Name, A, B) || B <- Values]]) || Name <- [add, subtract, multiply], A <- Values],
    %% The heap fills up in the midst of these.
    io:format("~p~n", [lists:foldl(fun ?MODULE:add/2, 0, lists:duplicate(100000, 0.25))]).

outcome(Name, A, B) ->
    try ?MODULE:Name(A, B)
    catch error:badarith:Trace -> [{erlang, Operator, [A, B], _} | _] = Trace, Operator
    end.

add(A, B) -> A + B.
subtract(A, B) -> A - B.
multiply(A, B) -> A * B.
