%% What `code` has in C, a step of its start that a program can do without, and a release's root.
-module(erlcast_code).
-erlcast_overrides(code).
-export([coverage_support/0, load_code_server_prerequisites/0, root_dir/0]).

%% So `cover` counts with `counters`.
-spec coverage_support() -> false.
coverage_support() ->
    false.

%% The runtime reads carried modules without the code server's help.
-spec load_code_server_prerequisites() -> ok.
load_code_server_prerequisites() ->
    ok.

%% The code server keeps OTP's root, below which it finds OTP's applications.
-spec root_dir() -> file:filename().
root_dir() ->
    case init:launch() of
        #{root := none} -> code:root_dir();
        #{root := Root} -> Root
    end.
