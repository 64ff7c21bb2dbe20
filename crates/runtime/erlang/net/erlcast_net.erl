%% The one fact that `prim_net:on_load/0` stores. Its natives are always there.
-module(erlcast_net).
-erlcast_overrides(prim_net).
-export([p_get/1]).

-spec p_get(load_nif_result) -> ok.
p_get(load_nif_result) ->
    ok.
