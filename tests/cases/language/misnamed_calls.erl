%% A call whose module or function is no atom shows its arguments in the trace.
-module(misnamed_calls).
-export([main/1, id/1]).

main(_) ->
    [show(Call, ?MODULE:id(Name))
     || Call <- [fun module/1, fun function/1, fun last/1, fun applied/1],
        Name <- [3, "lists", {lists, 1, 2}]].

module(Name) -> {Name:f(1, [two])}.
function(Name) -> {lists:Name()}.
last(Name) -> Name:Name(1, 2, 3, 4, 5, 6, 7, 8, {Name}).
applied(Name) -> {apply(Name, f, [Name])}.

show(Call, Name) ->
    try Call(Name) catch
        error:Reason:Trace ->
            Own = lists:takewhile(fun(Entry) -> element(2, Entry) =/= show end, Trace),
            io:format("~w ~w~n", [Reason, [{M, F, A, lists:keyfind(error_info, 1, Location)}
                                           || {M, F, A, Location} <- Own]])
    end.

id(Term) -> Term.
