%% Does for the compiler what reading a project needs OTP for.
%%
%% The request is `{yecc | leex, Grammar, Options}`, `{script, File, Config, Folder}` or
%% `{platform, Patterns}`. The answer is `{ok, Value}` or `{error, Text}`.
-module(erlcast_tools).
-include("erlcast_vm.hrl").

answer(Request, Folder) ->
    try
        {ok, value(Request, Folder)}
    catch
        throw:{failed, Text} -> {error, unicode:characters_to_binary(Text)}
    end.

value({platform, Patterns}, _) ->
    Platform = platform(),
    [matches(Platform, Pattern) || Pattern <- Patterns];
value({script, File, Config, Folder}, _) ->
    ok = file:set_cwd(Folder),
    {ok, Device} = file:open(File, [read]),
    _ = epp:set_encoding(Device),
    Expressions = expressions(Device, File, 1),
    Platform = platform(),
    Handler = {value, fun(Function, Arguments) -> call(Function, Arguments, File, Platform) end},
    Bindings = #{'CONFIG' => Config, 'SCRIPT' => File},
    observed([], fun() -> evaluate(Expressions, Bindings, Handler, File) end);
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

platform() ->
    Bits = integer_to_list(8 * erlang:system_info({wordsize, external})),
    Release = erlang:system_info(otp_release),
    Path = filename:join([code:root_dir(), "releases", Release, "OTP_VERSION"]),
    {ok, Version} = file:read_file(Path),
    [string:trim(Version, trailing, "*\n"), $-, erlang:system_info(system_architecture), $-, Bits].

expressions(Device, File, Line) ->
    case io:parse_erl_exprs(Device, '', Line) of
        {ok, Expressions, Next} -> [Expressions | expressions(Device, File, Next)];
        {error, Reason, _} -> fail("~ts", [message(File, Reason)]);
        {eof, _} -> []
    end.

evaluate([], _, _, File) ->
    fail("~ts: the script is empty", [File]);
evaluate([[First | _] = Expressions | Rest], Bindings, Handler, File) ->
    Line = erl_anno:line(element(2, First)),
    try erl_eval:exprs(Expressions, Bindings, none, Handler) of
        {value, Value, _} when Rest =:= [] -> Value;
        {value, _, More} -> evaluate(Rest, More, Handler, File)
    catch
        throw:{failed, _} = Failure ->
            throw(Failure);
        Class:Reason:Trace ->
            case {Reason, Trace} of
                {undef, [{Module, Function, _, _} | _]} ->
                    fail("~ts:~w: the script calls `~ts:~ts`, which is not part of OTP",
                         [File, Line, Module, Function]);
                _ ->
                    fail("~ts:~w: the script failed with ~w:~0tp", [File, Line, Class, Reason])
            end
    end.

%% A script runs inside rebar3, and many ask whether they do.
call({erlang, function_exported}, [rebar3, main, 1], _, _) ->
    true;
call({code, ensure_loaded}, [rebar3], _, _) ->
    {module, rebar3};
call({rebar_utils, is_arch}, [Pattern], _, Platform) ->
    matches(Platform, Pattern);
call({Module, Function}, Arguments, File, _) ->
    Asks = lists:member(Module, [application, code])
        orelse lists:member(Function, [function_exported, module_loaded]),
    Subjects = [Name || Asks, Name <- lists:sublist(Arguments, 1), is_atom(Name),
                        lists:prefix("rebar", atom_to_list(Name))],
    [fail("~ts: the script asks `~w:~w` about `~w`, which only rebar3 can answer. "
          "Put the settings that it would choose into the file beside it.",
          [File, Module, Function, Subject]) || Subject <- Subjects],
    apply(Module, Function, Arguments);
call(Fun, Arguments, _, _) ->
    apply(Fun, Arguments).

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
