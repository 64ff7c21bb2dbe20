%% Starts an application as a release does, and then only waits: `init` ends the program.
%% Each `-config FILE` among the arguments is applied after the configuration that was built in.
-module(erlcast_run_service).
-export([main/1]).

-spec main([string()]) -> no_return().
main(Arguments) ->
    Config = ?ERLCAST_CONFIG ++ [Entry || File <- files(Arguments), Entry <- read(File, true)],
    _ = [application:set_env(Application, Key, Value, [{persistent, true}])
         || {Application, Settings} <- Config, {Key, Value} <- Settings],
    lists:keymember(kernel, 1, Config) andalso configure_logger(),
    case application:ensure_all_started(?ERLCAST_APPLICATION, permanent) of
        {ok, _} -> receive after infinity -> ok end;
        {error, {Name, Reason}} -> fail("`~tw` did not start: ~0tp", [Name, Reason])
    end.

files(["-config", File | Rest]) -> [File | files(Rest)];
files(["-config"]) -> fail("`-config` needs the name of a file", []);
files([_ | Rest]) -> files(Rest);
files([]) -> [].

read(Name, MayInclude) ->
    File = case filelib:is_regular(Name) of true -> Name; false -> with_extension(Name) end,
    case file:consult(File) of
        {ok, [Entries]} when length(Entries) >= 0 ->
            lists:flatmap(fun(Entry) -> entries(Entry, File, MayInclude) end, Entries);
        {ok, _} -> malformed(File);
        {error, Reason} -> fail("cannot read `~ts`: ~ts", [File, file:format_error(Reason)])
    end.

entries({Application, Settings} = Entry, File, _) when is_atom(Application), length(Settings) >= 0 ->
    IsSetting = fun({Key, _}) -> is_atom(Key); (_) -> false end,
    lists:all(IsSetting, Settings) orelse malformed(File),
    [Entry];
entries(Name, File, MayInclude) ->
    MayInclude andalso io_lib:char_list(Name) orelse malformed(File),
    Beside = filename:join(filename:dirname(File), with_extension(Name)),
    read(case filelib:is_regular(Beside) of true -> Beside; false -> Name end, false).

with_extension(Name) ->
    filename:rootname(Name, ".config") ++ ".config".

configure_logger() ->
    case logger:reconfigure() of
        ok -> ok;
        {error, Reason} -> fail("the logger cannot be configured: ~0tp", [Reason])
    end.

malformed(File) ->
    fail("`~ts` does not hold `[{Application, [{Key, Value}]}].`", [File]).

%% Stops in order, so that what has been logged is written.
fail(Format, Arguments) ->
    io:format(standard_error, "error: " ++ Format ++ "~n", Arguments),
    init:stop(1),
    receive after infinity -> ok end.
