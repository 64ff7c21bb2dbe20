%% OTP counts the users of `scheduler_wall_time` in `kernel_refc`, which then calls this. Here the
%% flag counts them itself, and that server is one more.
-module(erlcast_wall_time).
-erlcast_overrides(erts_internal).
-export([scheduler_wall_time/1]).

-spec scheduler_wall_time(boolean()) -> boolean().
scheduler_wall_time(Enable) ->
    erlang:system_flag(scheduler_wall_time, Enable).
