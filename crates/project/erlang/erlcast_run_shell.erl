%% Starts applications and then OTP's shell, which ends the program.
-module(erlcast_run_shell).
-export([main/1, names/0]).

-spec main([string()]) -> no_return().
main(_) ->
    lists:foreach(fun start/1, ?ERLCAST_APPLICATIONS),
    ok = shell:start_interactive(),
    receive after infinity -> ok end.

%% The names in the configuration, which count as if the code had them.
-spec names() -> [atom() | function()].
names() ->
    ?ERLCAST_NAMES.

%% As under rebar3, a failure leaves the shell to look into it.
start(Application) ->
    Result = case Application of
                 {Name, load} -> application:load(Name);
                 {Name, _Version} -> application:ensure_all_started(Name);
                 Name -> application:ensure_all_started(Name)
             end,
    case Result of
        {error, Why} -> io:format(standard_error, "error: `~tw` did not start: ~0tp~n", [Name, Why]);
        _ -> ok
    end.
