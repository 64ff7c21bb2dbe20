%% Kernel's supervisors start when they get their first child.
-module(erlcast_supervisor).
-erlcast_overrides(supervisor).
-export([start_child/2]).

-spec start_child(supervisor:sup_ref(), term()) -> supervisor:startchild_ret().
start_child(Supervisor, Child) when Supervisor =:= kernel_sup; Supervisor =:= kernel_safe_sup ->
    erlcast_kernel:start_supervisors(),
    supervisor:start_child(Supervisor, Child);
start_child(Supervisor, Child) ->
    supervisor:start_child(Supervisor, Child).
