%% Starts applications and then OTP's shell, which ends the program.
-module(erlcast_run_shell).
-export([main/1]).

-spec main([string()]) -> no_return().
main(_) ->
    Config = ?ERLCAST_CONFIG,
    application:set_env(Config, [{persistent, true}]),
    _ = lists:keymember(kernel, 1, Config) andalso logger:reconfigure(),
    lists:foreach(fun start/1, ?ERLCAST_APPLICATIONS),
    ok = shell:start_interactive(),
    receive after infinity -> ok end.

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
