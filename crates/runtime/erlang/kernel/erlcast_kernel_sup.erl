%% `kernel_sup` and `kernel_safe_sup`, which start without children.
-module(erlcast_kernel_sup).
-behaviour(supervisor).
-export([init/1]).

-spec init([]) -> {ok, {supervisor:sup_flags(), []}}.
init([]) ->
    {ok, {#{strategy => one_for_one, intensity => 4, period => 3600}, []}}.
