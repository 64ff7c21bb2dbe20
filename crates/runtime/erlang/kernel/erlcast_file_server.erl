%% The file server runs from the start: see `erlcast_files`.
-module(erlcast_file_server).
-erlcast_overrides(file_server).
-export([start_link/0]).

-spec start_link() -> {ok, pid()} | {error, term()}.
start_link() ->
    erlcast_files:adopt().
