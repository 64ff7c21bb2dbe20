%% Does for the compiler what reading a project needs OTP for.
%%
%% The request is `{yecc | leex, Grammar, Options}` or `{platform, Machine, Patterns}`. The answer
%% is `{ok, Value}` or `{error, Text}`.
-module(erlcast_tools).
-include("erlcast_vm.hrl").
%% None of the user's code runs, so nothing is observed.
-compile(nowarn_unused_function).

answer(Request, Folder) ->
    try
        {ok, value(Request, Folder)}
    catch
        throw:{failed, Text} -> {error, unicode:characters_to_binary(Text)}
    end.

value({platform, Machine, Patterns}, _) ->
    Platform = platform(Machine),
    [matches(Platform, Pattern) || Pattern <- Patterns];
value({Tool, Grammar, Options}, Folder) ->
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

platform(host) ->
    Bits = integer_to_list(8 * erlang:system_info({wordsize, external})),
    platform([erlang:system_info(system_architecture), $-, Bits]);
platform(Machine) ->
    Release = erlang:system_info(otp_release),
    Path = filename:join([code:root_dir(), "releases", Release, "OTP_VERSION"]),
    {ok, Version} = file:read_file(Path),
    [string:trim(Version, trailing, "*\n"), $-, Machine].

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
