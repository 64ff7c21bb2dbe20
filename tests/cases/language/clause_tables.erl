%% Long runs of constant clauses behave as the clauses do, although they become tables.
-module(clause_tables).
-export([main/1, id/1]).

-define(ID(X), ?MODULE:id(X)).
-define(TEN(Clause, N),
        ?Clause(N); ?Clause(N + 1); ?Clause(N + 2); ?Clause(N + 3); ?Clause(N + 4);
        ?Clause(N + 5); ?Clause(N + 6); ?Clause(N + 7); ?Clause(N + 8); ?Clause(N + 9)).
-define(FIFTY(Clause),
        ?TEN(Clause, 0); ?TEN(Clause, 10); ?TEN(Clause, 20); ?TEN(Clause, 30); ?TEN(Clause, 40)).

-define(DENSE(N), dense((N) * 2 - 6) -> {square, (N) * (N)}).
-define(RANGE(N), range(X) when is_integer(X, (N) * 100, (N) * 100 + 10) -> (N) rem 3).
-define(PAIR(N), pair((N) rem 7, _, {(N) rem 45, "x"}) -> N).

main(_) ->
    Odd = ?ID([2.0, 1 bsl 70, -1 bsl 70, a, []]),
    check("dense", fun() -> [dense(X) || X <- [-7, -6, -5, 0, 2, 91, 92, 93, 200 | Odd]] end),
    check("range", fun() -> [range(X) || X <- [-1, 0, 10, 11, 50, 99, 100, 2510, 4910, 4911, 7000 | Odd]] end),
    check("pair", fun() -> [pair(A, A, {B, "x"}) || A <- ?ID([0, 3, 3.0]), B <- [0, 3, 10, 44]] end),
    check("no clause", fun() -> pair(?ID(0), 0, none) end),
    ok.

dense(2) -> early;
?FIFTY(DENSE);
dense(X) -> {other, X}.

range(-5) -> first;
range(50) -> ?ID(computed);
?FIFTY(RANGE);
range(X) when is_integer(X), X >= 4900, 8000 > X -> overlapping;
range(_) -> none.

?FIFTY(PAIR);
pair(_, _, {_, _}) -> none.

check(Label, Fun) ->
    try Fun() of
        Value -> io:format("~s: ~0tkp~n", [Label, Value])
    catch
        Class:Reason -> io:format("~s: raised ~w ~0tkp~n", [Label, Class, Reason])
    end.

id(X) -> X.
