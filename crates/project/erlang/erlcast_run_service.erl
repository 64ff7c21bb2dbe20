%% Starts an application as a release does, and then only waits: `init` ends the program.
%% As with `erl`, the arguments and `ERL_FLAGS` may have `-config FILE...`, which is applied after the
%% configuration that was built in, and `-APPLICATION KEY VALUE...`, which is applied last.
-module(erlcast_run_service).
-export([main/1]).

-spec main([string()]) -> no_return().
main(Arguments) ->
    Flags = flags(Arguments) ++ flags(string:lexemes(os:getenv("ERL_FLAGS", ""), " \t")),
    lists:member({config, []}, Flags) andalso fail("`-config` needs the name of a file", []),
    Config = ?ERLCAST_CONFIG
        ++ [Entry || {config, Files} <- Flags, File <- Files, Entry <- read(File, true)]
        ++ [{Name, settings(Name, Words)} || {Name, Words} <- Flags, is_list(code:lib_dir(Name))],
    _ = [application:set_env(Application, Key, Value, [{persistent, true}])
         || {Application, Settings} <- Config, {Key, Value} <- Settings],
    lists:keymember(kernel, 1, Config) andalso configure_logger(),
    case application:ensure_all_started(?ERLCAST_APPLICATION, permanent) of
        {ok, _} -> receive after infinity -> ok end;
        {error, {Name, Reason}} -> fail("`~tw` did not start: ~0tp", [Name, Reason])
    end.

flags([End | _]) when End =:= "-extra"; End =:= "--" ->
    [];
flags([[$- | Name] | Rest]) ->
    {Words, Others} = lists:splitwith(fun(Word) -> not lists:prefix("-", Word) end, Rest),
    [{list_to_atom(Name), Words} | flags(Others)];
flags([_ | Rest]) ->
    flags(Rest);
flags([]) ->
    [].

settings(Application, [Key, Value | Rest]) ->
    [{term(Application, Key), term(Application, Value)} | settings(Application, Rest)];
settings(_, _) ->
    [].

term(Application, Text) ->
    maybe
        {ok, Tokens, End} ?= erl_scan:string(Text),
        {ok, Term} ?= erl_parse:parse_term(Tokens ++ [{dot, End}]),
        Term
    else
        _ -> fail("`~ts` after `-~tw` is not an Erlang term", [Text, Application])
    end.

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
