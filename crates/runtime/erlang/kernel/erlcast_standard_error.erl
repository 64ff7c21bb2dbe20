%% `standard_error` runs from the start: see `erlcast_stdio`.
-module(erlcast_standard_error).
-erlcast_overrides(standard_error).
-export([start_link/0]).

-spec start_link() -> ignore.
start_link() ->
    ignore.
