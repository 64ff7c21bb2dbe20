%% The file functions of OTP's loader, which have one answer for every failure.
-module(erl_prim_loader).
-export([get_cwd/0, get_cwd/1, get_file/1, get_path/0, list_dir/1, read_file/1, read_file_info/1,
         read_link_info/1]).

-spec get_cwd() -> {ok, file:filename()} | error.
get_cwd() -> plain(prim_file:get_cwd()).

-spec get_cwd(string()) -> {ok, file:filename()} | error.
get_cwd(Drive) -> plain(prim_file:get_cwd(Drive)).

-spec get_file(file:name()) -> {ok, binary(), file:name()} | error.
get_file(Name) when is_atom(Name) ->
    get_file(atom_to_list(Name));
get_file(Name) ->
    maybe {ok, Bytes} ?= read_file(Name), {ok, Bytes, Name} end.

-spec get_path() -> {ok, [file:filename()]}.
get_path() -> {ok, []}.

-spec list_dir(file:name()) -> {ok, [file:filename()]} | error.
list_dir(Name) -> plain(prim_file:list_dir(Name)).

-spec read_file(file:name()) -> {ok, binary()} | error.
read_file(Name) -> plain(prim_file:read_file(Name)).

-spec read_file_info(file:name()) -> {ok, file:file_info()} | error.
read_file_info(Name) -> plain(prim_file:read_file_info(Name)).

-spec read_link_info(file:name()) -> {ok, file:file_info()} | error.
read_link_info(Name) -> plain(prim_file:read_link_info(Name)).

plain({error, _}) -> error;
plain(Result) -> Result.
