%% The code server of a program whose modules are all linked in. It answers from the manifest, and
%% loads nothing.
-module(code).
-export([all_available/0, all_loaded/0, ensure_loaded/1, ensure_modules_loaded/1, get_mode/0,
         is_loaded/1, load_file/1, module_status/1, modified_modules/0, which/1]).
-export([delete/1, get_doc/1, get_doc/2, get_object_code/1, is_sticky/1, load_abs/1, load_binary/3,
         objfile_extension/0, purge/1, soft_purge/1, stick_dir/1, stick_mod/1, unstick_dir/1,
         unstick_mod/1, coverage_support/0]).
-export([compiler_dir/0, lib_dir/0, lib_dir/1, lib_dir/2, priv_dir/1, root_dir/0]).
-export([add_path/1, add_path/2, add_patha/1, add_patha/2, add_pathz/1, add_pathz/2, add_paths/1,
         add_paths/2, add_pathsa/1, add_pathsa/2, add_pathsz/1, add_pathsz/2, clear_cache/0,
         del_path/1, del_paths/1, get_path/0, set_path/1, set_path/2, where_is_file/1,
         where_is_file/2]).

-type added() :: true | {error, bad_directory}.
-type caching() :: cache | nocache.

%%% Modules

-spec all_loaded() -> [{module(), file:filename() | preloaded}].
all_loaded() ->
    [{Module, which(Module)} || Module <- erlang:loaded(), is_listed(Module)].

-spec all_available() -> [{string(), file:filename() | preloaded, true}].
all_available() ->
    [{atom_to_list(Module), File, true} || {Module, File} <- all_loaded()].

%% A module of OTP exists even if none of its functions was kept.
-spec ensure_loaded(module()) -> {module, module()} | {error, nofile}.
ensure_loaded(Module) when is_atom(Module) ->
    case erlang:module_loaded(Module) orelse is_listed(Module) orelse is_left_out(Module) of
        true -> {module, Module};
        false -> {error, nofile}
    end.

-spec ensure_modules_loaded([module()]) -> ok | {error, [{module(), nofile}]}.
ensure_modules_loaded(Modules) ->
    case [{Module, Why} || Module <- Modules, {error, Why} <- [ensure_loaded(Module)]] of
        [] -> ok;
        Missing -> {error, Missing}
    end.

-spec load_file(module()) -> {module, module()} | {error, nofile}.
load_file(Module) -> ensure_loaded(Module).

-spec get_mode() -> embedded.
get_mode() -> embedded.

-spec is_loaded(module()) -> {file, file:filename() | preloaded} | false.
is_loaded(Module) when is_atom(Module) ->
    case ensure_loaded(Module) of
        {module, _} -> {file, which(Module)};
        {error, _} -> false
    end.

%% The file that the module was compiled from.
-spec which(module()) -> file:filename() | preloaded | non_existing.
which(Module) when is_atom(Module) ->
    case {lists:keyfind(Module, 1, manifest(modules)), ensure_loaded(Module)} of
        {_, {error, _}} -> non_existing;
        {{_, [First | _] = File}, _} when First =/= $<, Module =/= erlang -> File;
        _ -> preloaded
    end.

-spec module_status(module()) -> loaded | not_loaded.
module_status(Module) ->
    case is_loaded(Module) of false -> not_loaded; _ -> loaded end.

-spec modified_modules() -> [].
modified_modules() -> [].

is_listed(Module) -> lists:keymember(Module, 1, manifest(modules)).

is_left_out(Module) -> lists:member(Module, manifest(left_out)).

manifest(Key) -> map_get(Key, erlcast:manifest()).

%%% Object code, of which there is none

-spec load_binary(module(), file:filename() | atom(), binary()) -> {error, notsup}.
load_binary(Module, _, Code) when is_atom(Module), is_binary(Code) -> {error, notsup}.

-spec load_abs(file:filename()) -> {error, notsup}.
load_abs(_) -> {error, notsup}.

-spec get_object_code(module()) -> error.
get_object_code(Module) when is_atom(Module) -> error.

-spec get_doc(module()) -> {error, missing | non_existing}.
get_doc(Module) ->
    {error, case is_loaded(Module) of false -> non_existing; _ -> missing end}.

-spec get_doc(module(), map()) -> {error, missing | non_existing}.
get_doc(Module, #{}) -> get_doc(Module).

-spec delete(module()) -> false.
delete(Module) when is_atom(Module) -> false.

-spec purge(module()) -> false.
purge(Module) when is_atom(Module) -> false.

-spec soft_purge(module()) -> true.
soft_purge(Module) when is_atom(Module) -> true.

%% No module can be replaced.
-spec is_sticky(module()) -> boolean().
is_sticky(Module) -> is_loaded(Module) =/= false.

-spec stick_dir(file:filename()) -> ok.
stick_dir(_) -> ok.

-spec unstick_dir(file:filename()) -> ok.
unstick_dir(_) -> ok.

-spec stick_mod(module()) -> true.
stick_mod(Module) when is_atom(Module) -> true.

-spec unstick_mod(module()) -> true.
unstick_mod(Module) when is_atom(Module) -> true.

-spec objfile_extension() -> string().
objfile_extension() -> ".beam".

-spec coverage_support() -> false.
coverage_support() -> false.

%%% Folders, as they were when the program was built

-spec root_dir() -> file:filename().
root_dir() -> manifest(otp_root).

-spec lib_dir() -> file:filename().
lib_dir() -> root_dir() ++ "/lib".

%% Whoever knows an application's folder can then read the files that the program carries from it.
-spec lib_dir(atom() | string()) -> file:filename() | {error, bad_name}.
lib_dir(Name) when is_list(Name) ->
    lib_dir(list_to_atom(Name));
lib_dir(Name) when is_atom(Name) ->
    case lists:keyfind(Name, 1, manifest(folders)) of
        {_, {Folder, Files}} ->
            _ = [erlcast:embed_file(prim_file:internal_name2native([Folder, $/, File]), Bytes)
                 || not persistent_term:get({?MODULE, Name}, false), {File, Bytes} <- Files],
            persistent_term:put({?MODULE, Name}, true),
            Folder;
        false ->
            {error, bad_name}
    end.

-spec lib_dir(atom(), atom()) -> file:filename() | {error, bad_name}.
lib_dir(Name, Subfolder) when is_atom(Subfolder) ->
    case lib_dir(Name) of
        {error, _} = Error -> Error;
        Folder -> Folder ++ [$/ | atom_to_list(Subfolder)]
    end.

-spec priv_dir(atom()) -> file:filename() | {error, bad_name}.
priv_dir(Name) -> lib_dir(Name, priv).

-spec compiler_dir() -> file:filename() | {error, bad_name}.
compiler_dir() -> lib_dir(compiler).

%%% The path, which serves only to find files

-spec get_path() -> [file:filename()].
get_path() ->
    case persistent_term:get(erlcast_code_path, first) of
        first -> ["." | [Folder ++ "/ebin" || {_, {Folder, _}} <- manifest(folders)]];
        Path -> Path
    end.

-spec set_path([file:filename()]) -> added().
set_path(Folders) -> change_path(Folders, fun(New, _) -> New end).

-spec set_path([file:filename()], caching()) -> added().
set_path(Folders, _) -> set_path(Folders).

-spec add_patha(file:filename()) -> added().
add_patha(Folder) -> change_path([Folder], fun(New, Path) -> New ++ (Path -- New) end).

-spec add_patha(file:filename(), caching()) -> added().
add_patha(Folder, _) -> add_patha(Folder).

-spec add_pathz(file:filename()) -> added().
add_pathz(Folder) -> change_path([Folder], fun(New, Path) -> Path ++ (New -- Path) end).

-spec add_pathz(file:filename(), caching()) -> added().
add_pathz(Folder, _) -> add_pathz(Folder).

-spec add_path(file:filename()) -> added().
add_path(Folder) -> add_pathz(Folder).

-spec add_path(file:filename(), caching()) -> added().
add_path(Folder, _) -> add_pathz(Folder).

-spec add_pathsa([file:filename()]) -> ok.
add_pathsa(Folders) -> lists:foreach(fun add_patha/1, Folders).

-spec add_pathsa([file:filename()], caching()) -> ok.
add_pathsa(Folders, _) -> add_pathsa(Folders).

-spec add_pathsz([file:filename()]) -> ok.
add_pathsz(Folders) -> lists:foreach(fun add_pathz/1, Folders).

-spec add_pathsz([file:filename()], caching()) -> ok.
add_pathsz(Folders, _) -> add_pathsz(Folders).

-spec add_paths([file:filename()]) -> ok.
add_paths(Folders) -> add_pathsz(Folders).

-spec add_paths([file:filename()], caching()) -> ok.
add_paths(Folders, _) -> add_pathsz(Folders).

-spec del_path(atom() | file:filename()) -> boolean().
del_path(Name) ->
    Folder = case is_atom(Name) of true -> lib_dir(Name, ebin); false -> filename:join([Name]) end,
    lists:member(Folder, get_path()) andalso change_path([], fun(_, Path) -> Path -- [Folder] end).

-spec del_paths([atom() | file:filename()]) -> ok.
del_paths(Names) -> lists:foreach(fun del_path/1, Names).

-spec clear_cache() -> ok.
clear_cache() -> ok.

change_path(Folders, Change) ->
    case lists:all(fun filelib:is_dir/1, Folders) of
        true ->
            Normal = [filename:join([Folder]) || Folder <- Folders],
            persistent_term:put(erlcast_code_path, Change(Normal, get_path())),
            persistent_term:put(erlcast_application_reader, fun read_application/1),
            true;
        false ->
            {error, bad_directory}
    end.

%% The application controller gets this from programs that change the path, since it takes a parser
%% that the others can do without.
read_application(Name) ->
    maybe
        [_ | _] = File ?= where_is_file(atom_to_list(Name) ++ ".app"),
        {ok, [{application, _, _} = Specification]} ?= file:consult(File),
        Specification
    else
        _ -> none
    end.

-spec where_is_file(file:filename()) -> file:filename() | non_existing.
where_is_file(Name) -> where_is_file(get_path(), Name).

-spec where_is_file([file:filename()], file:filename()) -> file:filename() | non_existing.
where_is_file([], _) ->
    non_existing;
where_is_file([Folder | Rest], Name) ->
    File = filename:join(Folder, Name),
    case filelib:is_file(File) of true -> File; false -> where_is_file(Rest, Name) end.
