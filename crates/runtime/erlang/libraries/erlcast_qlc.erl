%% To evaluate a query with `erl_eval` takes `qlc_pt`, and that takes all of OTP's compiler. Only a
%% program that has `qlc_pt` for another reason, such as `--keep qlc_pt`, can do so.
-module(erlcast_qlc).
-erlcast_overrides(qlc).
-export([transform_from_evaluator/2]).

-spec transform_from_evaluator(erl_parse:abstract_expr(), erl_eval:binding_struct()) -> tuple().
transform_from_evaluator(Query, Bindings) ->
    case lists:keyfind(qlc_pt, 1, map_get(modules, erlcast:manifest())) of
        {Module, _} ->
            Module:transform_from_evaluator(Query, Bindings);
        false ->
            error_handler:raise_undef_exception(qlc_pt, transform_from_evaluator, [Query, Bindings])
    end.
