%% Starts Elixir and the program's applications, and calls its `main`, as Mix's escripts do.
%%
%% To start them takes kernel, and many times as long as a short program runs. So where that would run
%% none of the user's code, it is put off until the program looks for something that it makes.
-module(erlcast_run_elixir).
-export([main/1]).

-spec main([string()]) -> ok.
main(Words) ->
    run(?ERLCAST_LANGUAGE, Words).

run(erlang, Words) ->
    erlcast_run_config:load(),
    lists:foreach(fun start/1, ?ERLCAST_APPLICATIONS),
    call(Words);
run(elixir, Words) ->
    Arguments = [unicode:characters_to_binary(Word) || Word <- Words],
    %% With Latin-1 names, Elixir's start prints a warning.
    case ?ERLCAST_MAY_START_LATE andalso file:native_name_encoding() =:= utf8
        andalso erlcast_boot:defer(fun() -> start_late(Arguments) end) of
        true -> ok = io:setopts([binary]);
        false -> start(elixir), start_program(Arguments)
    end,
    %% It reports an exception in Elixir's way, and halts unless `System.no_halt/1` was called.
    'Elixir.Kernel.CLI':run(fun(_) -> call(Arguments) end),
    receive after infinity -> ok end.

%% Elixir's start sets the options of standard I/O, which has had those all along. By now the program
%% may have changed them again, or its output may be closed.
start_late(Arguments) ->
    Controller = whereis(application_controller),
    {group_leader, Leader} = process_info(Controller, group_leader),
    group_leader(spawn(fun() -> ignore_options(Leader) end), Controller),
    start(elixir),
    group_leader(Leader, Controller),
    start_program(Arguments).

ignore_options(Leader) ->
    receive {io_request, From, Tag, {setopts, _}} -> From ! {io_reply, Tag, ok} end,
    relay(Leader).

relay(Leader) ->
    receive Request -> Leader ! Request end,
    relay(Leader).

start_program(Arguments) ->
    'Elixir.System':argv(Arguments),
    erlcast_run_config:load(),
    erlcast_run_config:provide(),
    lists:foreach(fun start/1, ?ERLCAST_APPLICATIONS).

call(Arguments) ->
    _ = erlang:module_loaded(?ERLCAST_MAIN) orelse code:ensure_loaded(?ERLCAST_MAIN),
    case erlang:function_exported(?ERLCAST_MAIN, main, 1) of
        true -> apply(?ERLCAST_MAIN, main, [Arguments]);
        false -> apply(?ERLCAST_MAIN, main, [])
    end.

start(Application) ->
    erlcast_kernel:load(Application),
    case application:ensure_all_started(Application) of
        {ok, _} ->
            ok;
        {error, {Name, Reason}} ->
            io:format(standard_error, "ERROR! Could not start application ~ts: ~ts~n",
                      [Name, 'Elixir.Application':format_error(Reason)]),
            halt(1)
    end.
