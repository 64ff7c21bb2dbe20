%% Runs parse transforms for the compiler, in a VM of the installed OTP.
%%
%% The request is `{Transforms, Options, Forms, Code, Folder}`. `Code` has the user's modules that the
%% transforms may need, as `{Module, BeamPath, Forms | Beam}`, and `Folder` is where they run, or is
%% `inert` for transforms of OTP's that only compute. The answer is `{Forms | error, Messages}`, where
%% a message is `{error | warning, Line, Column, Text}`.
-module(erlcast_transform).
-include("erlcast_vm.hrl").

answer({Transforms, Options, Forms, [], inert}, _) ->
    run(Transforms, Options, Forms, []);
answer({Transforms, Options, Forms, Code, Folder}, _) ->
    Given = [{Module, filename:absname(Path), Text} || {Module, Path, Text} <- Code],
    Absolute = lists:map(fun absolute/1, Options),
    ok = file:set_cwd(Folder),
    lists:foreach(fun load/1, Given),
    observed([Module || {Module, _, _} <- Code], fun() -> run(Transforms, Absolute, Forms, []) end).

absolute({Key, Path}) when Key =:= i; Key =:= outdir -> {Key, filename:absname(Path)};
absolute(Option) -> Option.

%% A module that does not compile is left out: its own check reports why.
load({Module, Path, Beam}) when is_binary(Beam) ->
    case code:load_binary(Module, Path, Beam) of
        {module, _} -> note([outside || Module:module_info(nifs) =/= []]);
        {error, _} -> note([outside])
    end;
load({Module, Path, Forms}) ->
    %% What runs while it is compiled or loaded is not observed.
    Options = lists:flatten([Option || {attribute, _, compile, Option} <- Forms]),
    note([outside || {parse_transform, Transform} <- Options, Transform =/= ms_transform,
                     Transform =/= eunit_autoexport, Transform =/= eunit_striptests]),
    note([outside || {attribute, _, on_load, _} <- Forms]),
    case compile:noenv_forms(Forms, []) of
        {ok, _, Beam} -> load({Module, Path, Beam});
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
