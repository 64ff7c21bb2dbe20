-module(undefined_remote).
-compile(warn_undefined_remote_function).
-export([run/0]).

run() ->
    neighbour:present(),
    neighbour:private(),
    lists:revrse(lists:reverse([])),
    nowhere:run(erlang:self()).
