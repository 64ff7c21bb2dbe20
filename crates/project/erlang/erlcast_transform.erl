%% Runs parse transforms for the compiler, in a VM of the installed OTP.
%%
%% The request is `{Transforms, Options, Forms, Code, Surroundings}`. `Code` has the user's modules
%% that the transforms may need, as `{Module, BeamPath, Forms | Beam}`. `Surroundings` is `inert` for
%% transforms of OTP's that only compute, and else `{Folder, Applications}`: where they run, and each
%% application as `{Name, Folder, built | Properties}`. The answer is `{Forms | error, Messages}`,
%% where a message is `{error | warning, Line, Column, Text}`.
-module(erlcast_transform).
-include("erlcast_vm.hrl").

answer({Transforms, Options, Forms, [], inert}, _) ->
    run(Transforms, Options, Forms, []);
answer({Transforms, Options, Forms, Code, {Folder, Applications}}, Scratch) ->
    Places = [{place(Application, Scratch), filename:absname(Own)}
              || {_, Own, _} = Application <- Applications],
    Ebins = #{filename:join(Own, "ebin") => filename:join(Place, "ebin")
              || {Place, Own} <- Places, Place =/= Own},
    Given = [{Module, filename:absname(Path), Text} || {Module, Path, Text} <- Code],
    Told = [absolute(Option, Ebins) || Option <- Options],
    Files = #{File => filename:absname(File) || {attribute, _, file, {File, _}} <- Forms},
    ok = file:set_cwd(Folder),
    [load(Module, installed(Path, Ebins), Text, Scratch) || {Module, Path, Text} <- Given],
    Run = fun() -> run(Transforms, Told, rename_files(Forms, Files), []) end,
    {Result, Messages} = observed([Module || {Module, _, _} <- Code], Run),
    Named = rename_files(Result, #{Whole => File || File := Whole <- Files}),
    {without_scratch(Named, Places, Scratch), Messages}.

%% Puts an application on the code path, and returns its `code:lib_dir/1`. One that is not built gets
%% a folder such as rebar3 makes in `_build`: an `ebin`, and links to the rest.
place({_, Own, built}, _) ->
    code:add_pathz(filename:absname(filename:join(Own, "ebin"))),
    filename:absname(Own);
place({Name, Own, Properties}, Scratch) ->
    Place = filename:join([Scratch, "lib", Name]),
    Ebin = filename:join(Place, "ebin"),
    ok = filelib:ensure_path(Ebin),
    Resource = io_lib:format("~0tp.~n", [{application, Name, Properties}]),
    ok = file:write_file(filename:join(Ebin, [Name, ".app"]), unicode:characters_to_binary(Resource)),
    Entries = case file:list_dir(Own) of {ok, Names} -> Names; {error, _} -> [] end,
    [file:make_symlink(filename:absname(filename:join(Own, Entry)), filename:join(Place, Entry))
     || Entry <- Entries, Entry =/= "ebin"],
    code:add_pathz(Ebin),
    Place.

installed(Path, Ebins) ->
    Ebin = filename:dirname(Path),
    filename:join(maps:get(Ebin, Ebins, Ebin), filename:basename(Path)).

absolute({i, Path}, _) -> {i, filename:absname(Path)};
absolute({outdir, Path}, Ebins) -> {outdir, maps:get(filename:absname(Path), Ebins, filename:absname(Path))};
absolute(Option, _) -> Option.

rename_files(error, _) ->
    error;
rename_files(Forms, Names) ->
    [case Form of
         {attribute, At, file, {File, Line}} -> {attribute, At, file, {maps:get(File, Names, File), Line}};
         _ -> Form
     end || Form <- Forms].

%% A path that a transform puts into its result must outlast this VM. Only one that has looked
%% outside can know of such a path, and the search is slow.
without_scratch(Forms, Places, Scratch) ->
    case get(erlcast_seen) =/= [] andalso binary:match(term_to_binary(Forms), unicode:characters_to_binary(Scratch)) of
        {_, _} -> relocate(Forms, [{Place ++ "/", Own ++ "/"} || {Place, Own} <- Places]);
        _ -> Forms
    end.

relocate({string, At, Text}, Places) ->
    case [lists:droplast(Own ++ Rest) || {Place, Own} <- Places, Rest <- [string:prefix(Text ++ "/", Place)],
                                         Rest =/= nomatch] of
        [Path | _] -> {string, At, Path};
        [] -> {string, At, Text}
    end;
relocate(Node, Places) when is_tuple(Node) ->
    list_to_tuple(relocate(tuple_to_list(Node), Places));
relocate([Node | Rest], Places) ->
    [relocate(Node, Places) | relocate(Rest, Places)];
relocate(Leaf, _) ->
    Leaf.

%% A module that does not compile is left out: its own check reports why.
load(Module, Path, Beam, Scratch) when is_binary(Beam) ->
    %% A transform may read the file of a module.
    [file:write_file(Path, Beam) || lists:prefix(Scratch, Path)],
    case code:load_binary(Module, Path, Beam) of
        {module, _} -> note([outside || Module:module_info(nifs) =/= []]);
        {error, _} -> note([outside])
    end;
load(Module, Path, Forms, Scratch) ->
    %% What runs while it is compiled or loaded is not observed.
    Options = lists:flatten([Option || {attribute, _, compile, Option} <- Forms]),
    note([outside || {parse_transform, Transform} <- Options, Transform =/= ms_transform,
                     Transform =/= eunit_autoexport, Transform =/= eunit_striptests]),
    note([outside || {attribute, _, on_load, _} <- Forms]),
    case compile:noenv_forms(Forms, [debug_info]) of
        {ok, _, Beam} -> load(Module, Path, Beam, Scratch);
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
