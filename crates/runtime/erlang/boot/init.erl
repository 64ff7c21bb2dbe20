%% What OTP's library asks of `init`. OTP's own reads a boot script and loads each module that it
%% names, which takes longer than most programs run.
-module(init).
-export([archive_extension/0, code_path_choice/0, ensure_loaded/1, fetch_loaded/0, get_argument/1,
         get_arguments/0, get_plain_arguments/0, get_status/0, notify_when_started/1,
         objfile_extension/0, reboot/0, run_on_load_handlers/0, script_id/0, stop/0, stop/1,
         wait_until_started/0]).
-export([get_configfd/1, launch/0, script_name/0, set_configfd/2]).
-export_type([launch/0]).

%% What the runtime has made of the program's arguments.
-type launch() :: #{life := program | service | node,
                    kernel := late | now | needed,
                    arguments := [string()],
                    flags := [{atom(), [string()]}],
                    plain := [string()],
                    actions := [{atom(), [string()]}],
                    script_id := {string(), string()} | none,
                    root := string() | none,
                    script := {Name :: string(), Path :: string(), Folder :: string()} | none}.

%% For the other shipped modules.
-spec launch() -> launch().
launch() ->
    fact(launch).

-spec get_argument(atom()) -> {ok, [[string()]]} | error.
get_argument(Name) ->
    %% Only these two need the manifest, which takes a while to decode.
    Flags = if Name =:= root; Name =:= mode -> get_arguments(); true -> map_get(flags, launch()) end,
    case [Values || {Flag, Values} <- Flags, Flag =:= Name] of
        [] -> error;
        All -> {ok, All}
    end.

-spec get_arguments() -> [{atom(), [string()]}].
get_arguments() ->
    #{otp_root := Root, is_closed := IsClosed} = erlcast:manifest(),
    Given = [Flag || {Name, _} = Flag <- map_get(flags, launch()), not IsClosed orelse Name =/= mode],
    [{root, [name(Root)]} | Given] ++ [{mode, ["embedded"]} || IsClosed].

-spec get_plain_arguments() -> [string()].
get_plain_arguments() ->
    map_get(plain, launch()).

-spec get_status() -> {starting | started | stopping, starting | started}.
get_status() ->
    fact(status).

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

-spec notify_when_started(pid()) -> started | ok.
notify_when_started(Pid) ->
    case get_status() of
        {_, started} -> started;
        _ -> init ! {notify_when_started, Pid}, ok
    end.

-spec wait_until_started() -> ok.
wait_until_started() ->
    receive {init, started} -> ok end.

-spec script_id() -> {string(), string()}.
script_id() ->
    case launch() of
        #{script_id := none} -> {"Erlang/OTP", erlang:system_info(otp_release)};
        #{script_id := Id} -> Id
    end.

%% The files that a `-configfd` names are looked for beside this.
-spec script_name() -> string().
script_name() -> erlcast:program_name().

%% OTP keeps what a `-configfd` held only for the sake of a restart.
-spec get_configfd(integer()) -> none.
get_configfd(_) -> none.

-spec set_configfd(integer(), term()) -> ok.
set_configfd(_, _) -> ok.

-spec archive_extension() -> string().
archive_extension() -> ".ez".

-spec objfile_extension() -> string().
objfile_extension() -> ".beam".

%% It is `heart` that starts a node again, if it is not told of the end.
-spec reboot() -> ok.
reboot() -> init ! {heart, none}, stop().

-spec stop() -> ok.
stop() -> stop(0).

-spec stop(non_neg_integer() | string()) -> ok.
stop(Status) ->
    case (is_integer(Status) andalso Status >= 0) orelse io_lib:latin1_char_list(Status) of
        true -> init ! {stop, Status}, ok;
        false -> error(badarg, [Status])
    end.
