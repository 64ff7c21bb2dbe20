%% What a script asks about its own file, which is now an executable.
-module(erlcast_escript).
-erlcast_overrides(escript).
-export([extract/2, script_name/0]).

%% A program that is no script has no name among its plain arguments.
-spec script_name() -> string().
script_name() ->
    case init:launch() of
        #{script := none} -> erlcast:program_name();
        #{script := {Name, _, _}} -> Name
    end.

%% The program's own archive is made again from the files that it carries.
-spec extract(file:filename(), [compile_source]) -> {ok, [tuple()]} | {error, term()}.
extract(File, Options) ->
    maybe
        #{script := {_, Path, Folder}} ?= init:launch(),
        true ?= is_list(File) andalso filename:absname(File) =:= filename:absname(Path),
        true ?= is_list(erlcast:carried(list_to_binary(Folder))),
        Files = lists:ukeysort(1, files(Folder, "") ++ applications(Folder)),
        {ok, {_, Archive}} = zip:create("script.zip", Files, [memory, {compress, []}]),
        {ok, [{shebang, default}, {comment, undefined}, {emu_args, undefined}, {archive, Archive}]}
    else
        _ -> escript:extract(File, Options)
    end.

%% Those of a project are not in the script's folder, but where they were built.
applications(Folder) ->
    [File || {Bytes, Name} <- map_get(names, erlcast:manifest()), not lists:member($/, Name),
             Ebin <- [prim_file:internal_native2name(Bytes)], not lists:prefix(Folder, Ebin),
             File <- files(Ebin, Name ++ "/ebin/")].

files(Folder, Prefix) ->
    [File || Name <- erlcast:carried(prim_file:internal_name2native(Folder)),
             File <- file(Folder ++ "/" ++ Name, Prefix ++ Name)].

file(Path, Name) ->
    case erlcast:carried(prim_file:internal_name2native(Path)) of
        Bytes when is_binary(Bytes) ->
            {ok, Info} = prim_file:read_file_info(Path),
            %% An archive has no times before 1980.
            Time = max(element(6, Info), {{1980, 1, 1}, {0, 0, 0}}),
            [{Name, Bytes, setelement(6, Info, Time)}];
        _ ->
            files(Path, Name ++ "/")
    end.
