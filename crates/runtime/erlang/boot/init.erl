%% What OTP's library asks of `init`. OTP's own reads a boot script and loads each module that it
%% names, which takes longer than most programs run.
-module(init).
-export([archive_extension/0, code_path_choice/0, ensure_loaded/1, fetch_loaded/0, get_argument/1,
         get_arguments/0, get_plain_arguments/0, get_status/0, notify_when_started/1,
         objfile_extension/0, reboot/0, run_on_load_handlers/0, script_id/0, stop/0, stop/1,
         wait_until_started/0]).

-spec get_argument(atom()) -> {ok, [[string()]]} | error.
get_argument(root) -> {ok, [[name(map_get(otp_root, erlcast:manifest()))]]};
get_argument(progname) -> {ok, [[erlcast:program_name()]]};
get_argument(home) -> case os:getenv("HOME") of false -> error; Home -> {ok, [[Home]]} end;
get_argument(noshell) -> {ok, [[]]};
get_argument(mode) ->
    case erlcast:manifest() of #{is_closed := true} -> {ok, [["embedded"]]}; #{} -> error end;
get_argument(_) -> error.

-spec get_arguments() -> [{atom(), [string()]}].
get_arguments() ->
    [{Flag, Values}
     || Flag <- [root, progname, home, noshell, mode], {ok, [Values]} <- [get_argument(Flag)]].

-spec get_plain_arguments() -> [string()].
get_plain_arguments() ->
    fact(arguments).

-spec get_status() -> {started | stopping, started}.
get_status() ->
    {case fact(is_stopping) of true -> stopping; undefined -> started end, started}.

%% Read from the first process's dictionary, since that does not answer while it stops the program.
fact(Key) ->
    {_, Value} = process_info(whereis(init), {dictionary, Key}),
    Value.

%% The modules that the program was built with, each with the place of its file.
-spec fetch_loaded() -> [{module(), file:filename()}].
fetch_loaded() ->
    [{Module, Prefix ++ atom_to_list(Module) ++ ".beam"}
     || {Folder, Modules} <- map_get(folders, erlcast:manifest()),
        Prefix <- [name(Folder) ++ "/"], Module <- Modules].

name(Bytes) -> prim_file:internal_native2name(Bytes).

%% For a call while there is no code server.
-spec ensure_loaded(module()) -> {module, module()} | {error, nofile}.
ensure_loaded(Module) ->
    case erlang:module_loaded(Module) of true -> {module, Module}; false -> {error, nofile} end.

%% The main process has run them.
-spec run_on_load_handlers() -> ok.
run_on_load_handlers() -> ok.

-spec code_path_choice() -> strict.
code_path_choice() -> strict.

-spec notify_when_started(pid()) -> started.
notify_when_started(_) -> started.

-spec wait_until_started() -> ok.
wait_until_started() -> ok.

-spec script_id() -> {string(), string()}.
script_id() -> {"Erlang/OTP", erlang:system_info(otp_release)}.

-spec archive_extension() -> string().
archive_extension() -> ".ez".

-spec objfile_extension() -> string().
objfile_extension() -> ".beam".

%% Without `heart`, nothing starts a node again.
-spec reboot() -> ok.
reboot() -> stop().

-spec stop() -> ok.
stop() -> stop(0).

-spec stop(non_neg_integer() | string()) -> ok.
stop(Status) ->
    case (is_integer(Status) andalso Status >= 0) orelse io_lib:latin1_char_list(Status) of
        true -> init ! {stop, Status}, ok;
        false -> error(badarg, [Status])
    end.
