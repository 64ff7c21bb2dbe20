%% A call whose result is only named and then returned is a tail call.
-module(returned_results).
-export([main/1, named/1, renamed/1, matched/1, joined/1, exported/1, paired/1, compared/1]).

divide(X) -> 1 / X.

named(X) -> R = divide(X), R.
renamed(X) -> R = divide(X), S = R, S.
matched(X) -> case divide(X) of R -> R end.
joined(X) -> R = case X of 0 -> divide(X); _ -> 1 end, R.
exported(X) -> case X of 0 -> R = divide(X); _ -> R = 1 end, R.
paired(X) -> {a, R} = {a, divide(X)}, R.
compared(X) -> X = divide(X), X.

main(_) ->
    lists:foreach(fun show/1, [named, renamed, matched, joined, exported, paired, compared]).

show(Function) ->
    try ?MODULE:Function(0)
    catch error:badarith:Trace ->
        io:format("~w has a frame: ~w~n", [Function, lists:keymember(Function, 2, Trace)])
    end.
