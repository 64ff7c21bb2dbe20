%% How the code server reads files. OTP's loader is a server that knows only the disk, and a built
%% program finds its own folders as it carries them, whatever the disk has there now.
-module(erl_prim_loader).
-export([get_cwd/0, get_cwd/1, get_file/1, get_path/0, is_basename/1, list_dir/1, read_file/1,
         read_file_info/1, read_link_info/1]).

-spec get_cwd() -> {ok, file:filename()} | error.
get_cwd() -> plain(prim_file:get_cwd()).

-spec get_cwd(string()) -> {ok, file:filename()} | error.
get_cwd(Drive) -> plain(prim_file:get_cwd(Drive)).

-spec get_file(file:name()) -> {ok, binary(), file:name()} | error.
get_file(Name) when is_atom(Name) ->
    get_file(atom_to_list(Name));
get_file(Name) ->
    maybe {ok, Bytes} ?= read_file(Name), {ok, Bytes, Name} end.

%% The code server adds OTP's applications itself.
-spec get_path() -> {ok, [file:filename()]}.
get_path() ->
    #{names := Own, folders := Loaded, is_closed := IsClosed} = erlcast:manifest(),
    Flags = init:get_arguments(),
    Given = fun(Name) -> [Folder || {Flag, Folders} <- Flags, Flag =:= Name, Folder <- Folders] end,
    Names = fun(Folders) -> [prim_file:internal_native2name(Folder) || {Folder, _} <- Folders] end,
    case lists:keyfind(mode, 1, Flags) of
        _ when IsClosed -> {ok, Names(Loaded)};
        %% In that mode it adds nothing.
        {_, ["embedded"]} -> {ok, lists:uniq(Given(pa) ++ Names(Own ++ Loaded) ++ Given(pz))};
        _ -> {ok, Names(Own)}
    end.

-spec is_basename(string()) -> boolean().
is_basename(Name) -> not lists:member($/, Name).

-spec list_dir(file:name()) -> {ok, [file:filename()]} | error.
list_dir(Name) ->
    case {carried(Name), map_get(sees_disk, erlcast:manifest())} of
        {Names, false} when is_list(Names) ->
            {ok, Names};
        {Names, true} when is_list(Names) ->
            {ok, Found} = prim_file:list_dir(Name),
            {ok, Found ++ (Names -- Found)};
        _ ->
            on_disk(fun prim_file:list_dir/1, Name)
    end.

-spec read_file(file:name()) -> {ok, binary()} | error.
read_file(Name) ->
    case {carried(Name), map_get(sees_disk, erlcast:manifest())} of
        {Bytes, false} when is_binary(Bytes) -> {ok, Bytes};
        _ -> on_disk(fun prim_file:read_file/1, Name)
    end.

-spec read_file_info(file:name()) -> {ok, file:file_info()} | error.
read_file_info(Name) -> on_disk(fun prim_file:read_file_info/1, Name).

-spec read_link_info(file:name()) -> {ok, file:file_info()} | error.
read_link_info(Name) -> on_disk(fun prim_file:read_link_info/1, Name).

carried(Name) ->
    try erlcast:carried(prim_file:internal_name2native(Name)) catch error:badarg -> none end.

%% Under `escript`, a path may lead through the script's file into its archive.
on_disk(Read, Name) ->
    Result = Read(Name),
    maybe
        {error, enotdir} ?= Result,
        #{script := {_, Script, Folder}} ?= init:launch(),
        {ok, Here} ?= prim_file:get_cwd(),
        [Outer, Parts] = [filename:split(filename:absname(Path, Here)) || Path <- [Script, Name]],
        true ?= lists:prefix(Outer, Parts),
        plain(Read(filename:join([Folder | lists:nthtail(length(Outer), Parts)])))
    else
        _ -> plain(Result)
    end.

plain({error, _}) -> error;
plain(Result) -> Result.
