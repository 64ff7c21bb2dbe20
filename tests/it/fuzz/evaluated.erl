%% Runs a generated program in OTP's evaluator.
-module(evaluated).
-export([report/2]).

report(File, Name) ->
    {ok, Forms} = epp:parse_file(File, []),
    Functions = #{{F, A} => Clauses
                  || {function, _, F, A, Clauses} <- erl_expand_records:module(Forms, [])},
    batch:report(fun(Input) -> call(Functions, Name, [Input]) end, 1 bsl 40).

call(Functions, Name, Arguments) ->
    Local = {value, fun(F, As) -> call(Functions, F, As) end},
    Clauses = map_get({Name, length(Arguments)}, Functions),
    {value, Fun, _} = erl_eval:expr({'fun', 0, {clauses, Clauses}}, #{}, Local),
    apply(Fun, Arguments).
