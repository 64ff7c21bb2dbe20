%% Configures an Elixir program's applications, as Mix's escripts and releases do when they start.
-module(erlcast_run_config).
-export([load/0, provide/0]).

%% Applies the configuration of the time of the build. A service has it as its `sys.config`.
-spec load() -> ok.
load() ->
    application:set_env(?ERLCAST_CONFIGURATION, [{persistent, true}]).

%% Applies what `config/runtime.exs` and the other providers change.
-spec provide() -> ok.
provide() ->
    provide(?ERLCAST_PROVIDERS, ?ERLCAST_CONFIGURATION).

provide([], _) ->
    ok;
provide(Providers, Built) ->
    {ok, _} = application:ensure_all_started(elixir),
    Provided = lists:foldl(fun apply_provider/2, Built, Providers),
    %% What is unchanged may have been set otherwise by the command line.
    Changes = [{Name, Settings -- proplists:get_value(Name, Built, [])} || {Name, Settings} <- Provided],
    application:set_env(Changes, [{persistent, true}]),
    case 'Elixir.Config.Provider':validate_compile_env(?ERLCAST_COMPILE_ENV) of
        ok -> ok;
        {error, Message} -> fail(["ERROR! ", Message])
    end.

apply_provider(Provider, Configuration) ->
    try
        run(Provider, Configuration)
    catch
        Class:Reason:Trace ->
            fail(["ERROR! The configuration could not be read:\n",
                  'Elixir.Exception':format(Class, Reason, Trace)])
    end.

run({runtime, File, Text, Options}, Configuration) ->
    'Elixir.Config.Reader':merge(Configuration, 'Elixir.Config.Reader':'eval!'(File, Text, Options));
run({Module, State}, Configuration) ->
    Module:load(Configuration, State).

-spec fail(unicode:chardata()) -> no_return().
fail(Message) ->
    io:format(standard_error, "~ts~n", [Message]),
    halt(1).
