%% Does for the compiler what reading a project needs OTP for.
%%
%% The file `request` holds `{yecc | leex, Grammar, Options}`, `{script, File, Config}` or
%% `{platform, Patterns}`. The file `reply` gets `{ok, Answer}` or `{error, Text}`.
-module(erlcast_tools).
-export([main/1]).

-spec main(file:filename()) -> no_return().
main(Folder) ->
    {ok, Request} = file:read_file(filename:join(Folder, "request")),
    Reply =
        try
            {ok, answer(binary_to_term(Request), Folder)}
        catch
            throw:{failed, Text} -> {error, unicode:characters_to_binary(Text)}
        end,
    ok = file:write_file(filename:join(Folder, "reply"), term_to_binary(Reply)),
    halt().

answer({platform, Patterns}, _) ->
    Bits = integer_to_list(8 * erlang:system_info({wordsize, external})),
    Release = erlang:system_info(otp_release),
    Path = filename:join([code:root_dir(), "releases", Release, "OTP_VERSION"]),
    {ok, Version} = file:read_file(Path),
    Architecture = erlang:system_info(system_architecture),
    Platform = [string:trim(Version, trailing, "*\n"), $-, Architecture, $-, Bits],
    [matches(Platform, Pattern) || Pattern <- Patterns];
answer({script, File, Config}, _) ->
    ok = file:set_cwd(filename:dirname(File)),
    case file:script(File, [{'CONFIG', Config}, {'SCRIPT', File}]) of
        {ok, Value} -> Value;
        {error, {Line, _, {_, undef, [{Module, Function, _, _} | _]}}} ->
            fail("~ts:~w: the script calls `~ts:~ts`, which is not part of OTP",
                 [File, Line, Module, Function]);
        {error, {_, _, _} = Reason} -> fail("~ts:~ts", [File, file:format_error(Reason)]);
        {error, Reason} -> fail("~ts: ~ts", [File, file:format_error(Reason)])
    end;
answer({Tool, Grammar, Options}, Folder) ->
    Output = filename:join(Folder, filename:rootname(filename:basename(Grammar)) ++ ".erl"),
    Key = case Tool of yecc -> parserfile; leex -> scannerfile end,
    try Tool:file(Grammar, Options ++ [{Key, Output}, {report, false}, {return, true}]) of
        {ok, _, _Warnings} ->
            %% The module names its own file, which must not be this temporary one.
            {ok, Text} = file:read_file(Output),
            binary:replace(Text, quoted(Output), quoted(filename:rootname(Grammar) ++ ".erl"),
                           [global]);
        {error, Errors, Warnings} ->
            Lines = [message(File, Info) || {File, Infos} <- Errors ++ Warnings, Info <- Infos],
            fail("~ts", [lists:join($\n, Lines)])
    catch
        error:badarg -> fail("~ts: ~w does not take the options ~0tp", [Grammar, Tool, Options])
    end.

matches(Platform, Pattern) ->
    try
        re:run(Platform, Pattern, [{capture, none}]) =:= match
    catch
        error:badarg -> fail("~0tp in `platform_define` is not a regular expression", [Pattern])
    end.

quoted(Name) ->
    unicode:characters_to_binary(io_lib:write_string(Name)).

message(File, {Location, Module, Reason}) ->
    Place =
        case Location of
            {Line, Column} -> io_lib:format(":~w:~w", [Line, Column]);
            Line when is_integer(Line) -> io_lib:format(":~w", [Line]);
            _ -> ""
        end,
    [File, Place, ": ", string:trim(Module:format_error(Reason))].

fail(Format, Arguments) ->
    throw({failed, io_lib:format(Format, Arguments)}).
