%% A function that is declared inline shows in a trace as its caller, at its own lines.
-module(declared_inlining).
-export([main/1, id/1, direct/1, unmatched/1, nested/1, in_fun/1, as_fun/1, guarded/1, closure/1]).
-compile({inline, [reject/1, pick/1, {outer, 1}]}).
-compile({inline, adder/1}).

id(X) -> X.

reject(Arguments) -> erlang:error(badarg, Arguments, [{error_info, #{module => ?MODULE}}]).
pick(a) -> 1;
pick(b) -> 2.
outer(X) -> {X, [X, X], X =:= 0 andalso reject([X]), X + 1}.
adder(X) -> fun(Y) -> X + Y end.

direct(X) -> reject([X]).
unmatched(X) -> {pick(X)}.
nested(X) -> {outer(X)}.
in_fun(X) -> (?MODULE:id(fun(Y) -> {pick(a), outer(Y)} end))(X).
as_fun(X) -> (?MODULE:id(fun pick/1))(X).
guarded(X) -> try pick(X) catch error:function_clause -> none end.
closure(X) -> lists:map(adder(X), [(adder(1))(X)]).

main(_) ->
    show(direct, 1),
    show(unmatched, b),
    show(unmatched, c),
    show(nested, 0),
    show(nested, 1),
    show(in_fun, 0),
    show(as_fun, c),
    show(guarded, c),
    show(closure, 5),
    explain(maps, to_list, [0]),
    explain(maps, fold, [x, 0, #{}]),
    explain(binary, decode_hex, [<<"x">>]),
    explain(erlang, fun_info, [0]).

show(Function, Argument) ->
    Outcome = try ?MODULE:Function(Argument)
              catch error:Reason:Trace ->
                  {Reason, [{F, A, lists:keydelete(file, 1, Where)}
                            || {?MODULE, F, A, Where} <- Trace, F =/= show, F =/= main]}
              end,
    io:format("~w: ~0p~n", [Function, Outcome]).

explain(Module, Function, Arguments) ->
    try apply(Module, Function, Arguments)
    catch error:Reason:Trace ->
        io:format("~ts~n", [erl_error:format_exception(error, Reason,
                                                       [strip(hd(Trace))])])
    end.

strip({M, F, A, Where}) -> {M, F, A, [Info || {error_info, _} = Info <- Where]}.
