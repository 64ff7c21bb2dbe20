%% The code server of a program whose modules are all linked in: each is loaded, or does not exist.
-module(code).
-export([all_loaded/0, ensure_loaded/1, ensure_modules_loaded/1, get_mode/0, is_loaded/1,
         load_file/1, which/1]).

-spec all_loaded() -> [{module(), preloaded}].
all_loaded() ->
    [{Module, preloaded} || Module <- erlang:loaded()].

-spec ensure_loaded(module()) -> {module, module()} | {error, nofile}.
ensure_loaded(Module) when is_atom(Module) ->
    case erlang:module_loaded(Module) of
        true -> {module, Module};
        false -> {error, nofile}
    end.

%% A module that is only ever called directly leaves no name in the program, so none is missed.
-spec ensure_modules_loaded([module()]) -> ok.
ensure_modules_loaded(Modules) when is_list(Modules) ->
    ok.

-spec get_mode() -> embedded.
get_mode() ->
    embedded.

-spec is_loaded(module()) -> {file, preloaded} | false.
is_loaded(Module) when is_atom(Module) ->
    erlang:module_loaded(Module) andalso {file, preloaded}.

-spec load_file(module()) -> {module, module()} | {error, nofile}.
load_file(Module) ->
    ensure_loaded(Module).

-spec which(module()) -> preloaded | non_existing.
which(Module) when is_atom(Module) ->
    case erlang:module_loaded(Module) of
        true -> preloaded;
        false -> non_existing
    end.
