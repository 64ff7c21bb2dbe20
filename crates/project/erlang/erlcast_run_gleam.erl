%% Starts a Gleam program in the surroundings that `gleam run` gives it.
-module(erlcast_run_gleam).
-export([main/0]).

-spec main() -> term().
main() ->
    ok = io:setopts(standard_io, [binary, {encoding, utf8}]),
    ok = io:setopts(standard_error, [{encoding, utf8}]),
    start_applications(),
    ?ERLCAST_MAIN:main().

-ifdef(ERLCAST_APPLICATION).
start_applications() ->
    {ok, _} = application:ensure_all_started(?ERLCAST_APPLICATION).
-else.
start_applications() ->
    ok.
-endif.
