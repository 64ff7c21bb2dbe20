%% Starts Elixir and the program's applications, and calls its `main`, as Mix's escripts do.
-module(erlcast_run_elixir).
-export([main/1]).

-spec main([string()]) -> ok.
main(Words) ->
    start(elixir),
    Arguments = [unicode:characters_to_binary(Word) || Word <- Words],
    'Elixir.System':argv(Arguments),
    erlcast_run_config:load(),
    erlcast_run_config:provide(),
    lists:foreach(fun start/1, ?ERLCAST_APPLICATIONS),
    %% It reports an exception in Elixir's way, and halts unless `System.no_halt/1` was called.
    'Elixir.Kernel.CLI':run(fun(_) -> call(Arguments) end),
    receive after infinity -> ok end.

call(Arguments) ->
    _ = code:ensure_loaded(?ERLCAST_MAIN),
    case erlang:function_exported(?ERLCAST_MAIN, main, 1) of
        true -> apply(?ERLCAST_MAIN, main, [Arguments]);
        false -> apply(?ERLCAST_MAIN, main, [])
    end.

start(Application) ->
    case application:ensure_all_started(Application) of
        {ok, _} ->
            ok;
        {error, {Name, Reason}} ->
            io:format(standard_error, "ERROR! Could not start application ~ts: ~ts~n",
                      [Name, 'Elixir.Application':format_error(Reason)]),
            halt(1)
    end.
