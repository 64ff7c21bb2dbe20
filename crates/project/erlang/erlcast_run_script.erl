%% Starts an escript whose modules are compiled, and so may have no abstract code to make native.
-module(erlcast_run_script).
-export([main/1]).

-spec main([string()]) -> term().
main(Arguments) ->
    ?ERLCAST_MAIN:main(Arguments).
