%% What `code` has in C, and a step of its start that a program can do without.
-module(erlcast_code).
-erlcast_overrides(code).
-export([coverage_support/0, load_code_server_prerequisites/0]).

%% So `cover` counts with `counters`.
-spec coverage_support() -> false.
coverage_support() ->
    false.

%% The runtime reads carried modules without the code server's help.
-spec load_code_server_prerequisites() -> ok.
load_code_server_prerequisites() ->
    ok.
