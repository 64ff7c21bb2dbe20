%% `user` runs from the start: see `erlcast_stdio`.
-module(erlcast_user_sup).
-erlcast_overrides(user_sup).
-export([start/0]).

-spec start() -> ignore.
start() ->
    ignore.
