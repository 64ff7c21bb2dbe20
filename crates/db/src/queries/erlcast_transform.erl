%% Runs parse transforms for the compiler, in a VM of the installed OTP.
%%
%% The file `request` holds `{Transforms, Options, Forms, Code}`, where `Code` has the user's modules
%% that the transforms may need, as `{Module, Forms | Beam}`. The file `reply` gets `{Forms | error,
%% Messages}`, where a message is `{error | warning, Line, Column, Text}`.
-module(erlcast_transform).
-export([main/1]).

-spec main(file:filename()) -> no_return().
main(Folder) ->
    {ok, Request} = file:read_file(filename:join(Folder, "request")),
    {Transforms, Options, Forms, Code} = binary_to_term(Request),
    lists:foreach(fun load/1, Code),
    Reply = run(Transforms, Options, Forms, []),
    ok = file:write_file(filename:join(Folder, "reply"), term_to_binary(Reply)),
    halt().

%% A module that does not compile is left out: its own check reports why.
load({Module, Beam}) when is_binary(Beam) ->
    code:load_binary(Module, "", Beam);
load({Module, Forms}) ->
    case compile:noenv_forms(Forms, []) of
        {ok, _, Beam} -> load({Module, Beam});
        error -> ok
    end.

run([], _, Forms, Messages) ->
    {Reports, Rest} = lists:partition(fun is_report/1, Forms),
    {Rest, Messages ++ [message(Severity, Info) || {Severity, Info} <- Reports]};
run([Transform | Rest], Options, Forms, Messages) ->
    try Transform:parse_transform(with_locations(Transform, Forms), Options) of
        {error, Errors, Warnings} ->
            {error, Messages ++ messages(error, Errors) ++ messages(warning, Warnings)};
        {warning, New, Warnings} ->
            run(Rest, Options, New, Messages ++ messages(warning, Warnings));
        New when is_list(New) ->
            run(Rest, Options, New, Messages);
        Other ->
            failure("the parse transform `~ts` returned ~tP", [Transform, Other, 10])
    catch
        Class:Reason:Trace ->
            case code:ensure_loaded(Transform) of
                {module, _} ->
                    Own = lists:takewhile(fun(Frame) -> element(1, Frame) =/= erl_eval end, Trace),
                    Exception = erl_error:format_exception(Class, Reason, Own),
                    failure("the parse transform `~ts` failed with ~ts", [Transform, Exception]);
                {error, _} ->
                    failure("the parse transform `~ts` was not found: "
                            "give its source as an input, or its folder with -pa", [Transform])
            end
    end.

%% A transform can ask for lines without columns.
with_locations(Transform, Forms) ->
    try Transform:parse_transform_info() of
        #{error_location := line} -> [without_columns(Form) || Form <- Forms];
        _ -> Forms
    catch
        error:undef -> Forms
    end.

without_columns({eof, {Line, _}}) ->
    {eof, Line};
without_columns(Form) ->
    erl_parse:map_anno(fun(Anno) -> erl_anno:set_location(erl_anno:line(Anno), Anno) end, Form).

is_report({Severity, {_, _, _}}) -> Severity =:= error orelse Severity =:= warning;
is_report(_) -> false.

messages(Severity, Files) ->
    [message(Severity, Info) || {_File, Infos} <- Files, Info <- Infos].

message(Severity, {Location, Module, Reason}) ->
    {Line, Column} =
        case Location of
            {_, _} -> Location;
            _ when is_integer(Location) -> {Location, 1};
            _ -> {0, 0}
        end,
    {Severity, Line, Column, unicode:characters_to_binary(Module:format_error(Reason))}.

failure(Format, Arguments) ->
    {error, [{error, 0, 0, unicode:characters_to_binary(io_lib:format(Format, Arguments))}]}.
