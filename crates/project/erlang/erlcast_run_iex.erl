%% Starts IEx, which ends the program. In a project it is as under `iex -S mix`.
-module(erlcast_run_iex).
-export([main/1, prepare/0]).

-spec main([string()]) -> no_return().
main(_) ->
    _ = [application:load(Name) || Name <- [eex, ex_unit, iex, mix]],
    Options = [{dot_iex, nil}, {on_eof, halt}],
    ok = shell:start_interactive({iex, start, [Options, {?MODULE, prepare, []}]}),
    receive after infinity -> ok end.

%% What IEx runs before its first prompt.
-spec prepare() -> term().
prepare() ->
    {ok, _} = application:ensure_all_started(logger),
    'Elixir.System':no_halt(true),
    'Elixir.Kernel.CLI':run(fun(_) -> start_project() end).

-ifdef(ERLCAST_MIX).
start_project() ->
    ok = file:set_cwd(?ERLCAST_FOLDER),
    'Elixir.Mix.CLI':main([~"run", ~"--no-deps-check"]).
-else.
start_project() ->
    ok.
-endif.
